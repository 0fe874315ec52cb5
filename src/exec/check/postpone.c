#include "exec/check/postpone.h"

#include "exec/check/race.h"

enum { MOST_READS = 1 << 16, MOST_SHAPES = 1 << 11, RECENT_SHAPES = 64 };

/* A plan's offsets, which its worker may reuse at any time. */
typedef struct Shape {
    uint64_t plan;
    GangMask lanes;
    uint32_t warps, contiguous_warps;
    int32_t offsets[GANG_WARPS][WARP_LANES];
} Shape;

typedef struct Read {
    Gang *gang;
    const Op *op;
    Target *target;
    uint64_t parts, time;
    uint32_t start, shape, number;
} Read;

typedef struct Postponed {
    VEC(Read) reads;
    VEC(Shape) shapes;
    uint32_t recent_shapes[RECENT_SHAPES]; /* by plan; positions that may be stale */
} Postponed;

static uint64_t parts_of(const Span *span)
{
    const uint32_t shift = span->target->activity.part_shift;
    return (UINT64_MAX << (span_low(span) >> shift)) & (UINT64_MAX >> (63 - ((span_high(span) - 1) >> shift)));
}

static uint32_t shape_of(Postponed *postponed, const Span *span)
{
    uint32_t *recent = &postponed->recent_shapes[span->plan % RECENT_SHAPES];
    if (*recent < postponed->shapes.count && postponed->shapes.items[*recent].plan == span->plan)
        return *recent;
    VEC_RESERVE(postponed->shapes, postponed->shapes.count + 1);
    Shape *shape = &postponed->shapes.items[postponed->shapes.count];
    shape->plan = span->plan;
    shape->lanes = *span->lanes;
    shape->warps = span->warps;
    shape->contiguous_warps = span->contiguous_warps;
    EACH_WARP (warp, span->warps)
        memcpy(shape->offsets[warp], span->offsets[warp], sizeof shape->offsets[warp]);
    return *recent = (uint32_t)postponed->shapes.count++;
}

/* Whether each thread now writes just what it read, so that whatever races with the read races with the write. */
static bool is_superseded(const Read *read, const Shape *shape, const Span *write)
{
    if (!write->plan || write->strong || read->gang != write->gang || read->start != write->start ||
        shape->warps != write->warps || access_size(&read->op->access) != write->size)
        return false;
    uint32_t bytes = 0;
    EACH_WARP (warp, write->warps) {
        if (shape->lanes.warp[warp] != write->lanes->warp[warp] ||
            memcmp(shape->offsets[warp], write->offsets[warp], sizeof shape->offsets[warp]) != 0)
            return false;
        bytes += lane_count(write->lanes->warp[warp]) * write->size;
    }
    return (int32_t)bytes == write->high - write->low;
}

/* Those that a write may meet, or all if that is NULL. */
static void catch_up(Postponed *postponed, const Span *write)
{
    Target *target = write ? write->target : NULL;
    const uint64_t parts = write ? parts_of(write) : 0;
    size_t kept = 0;
    uint64_t parts_left = 0;
    VEC_EACH (read, postponed->reads) {
        if (target && (read->target != target || !(read->parts & parts))) {
            parts_left |= read->target == target ? read->parts : 0;
            postponed->reads.items[kept++] = *read;
            continue;
        }
        const Shape *shape = &postponed->shapes.items[read->shape];
        if (write && is_superseded(read, shape, write))
            continue;
        race_remember(&(Span){.gang = read->gang,
                              .op = read->op,
                              .target = read->target,
                              .start = read->start,
                              .offsets = shape->offsets,
                              .lanes = &shape->lanes,
                              .warps = shape->warps,
                              .contiguous_warps = shape->contiguous_warps,
                              .number = read->number,
                              .size = access_size(&read->op->access)},
                      read->time);
    }
    postponed->reads.count = kept;
    if (target)
        target->activity.postponed = parts_left;
    else
        postponed->shapes.count = 0;
}

bool postpone(const Span *span)
{
    BlockCheck *check = span->gang->block->check;
    Activity *activity = &span->target->activity;
    const uint64_t parts = parts_of(span);
    if (span->stores) {
        if (activity->postponed & parts)
            catch_up(check->postponed, span);
        activity->written |= parts;
        return false;
    }
    if (activity->written & parts || !span->plan || span->strong)
        return false;
    Postponed *postponed = check->postponed = check->postponed ? check->postponed : alloc_zeroed(1, sizeof *postponed);
    if (postponed->reads.count == MOST_READS || postponed->shapes.count == MOST_SHAPES)
        catch_up(postponed, NULL);
    const Read read = {
        span->gang,  span->op, span->target, parts, check->order.now, (uint32_t)span->start, shape_of(postponed, span),
        span->number};
    VEC_PUSH(postponed->reads, read);
    activity->postponed |= parts;
    return true;
}

void postponed_drop(BlockCheck *check)
{
    VEC_EACH (target, check->targets)
        target->activity.written = target->activity.postponed = 0;
    if (!check->postponed)
        return;
    check->postponed->reads.count = 0;
    if (check->postponed->shapes.count > RECENT_SHAPES)
        check->postponed->shapes.count = 0;
}

void postponed_free(BlockCheck *check)
{
    if (!check->postponed)
        return;
    VEC_FREE(check->postponed->reads);
    VEC_FREE(check->postponed->shapes);
    free(check->postponed);
}
