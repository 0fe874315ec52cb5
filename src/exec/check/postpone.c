#include "exec/check/postpone.h"

#include "exec/check/retire.h"

enum {
    MOST_REQUESTS = 1 << 16,
    MOST_SHAPES = 1 << 11,
    RECENT_SHAPES = 64,
    SHORT_LIST = 64, /* a longer one is cut down by parts, so that searching it stays cheap */
};

/* None of the requests can race with another, or with any that has cells. */
typedef struct Postponed {
    VEC(Waiting) lists[INTENT_COUNT];
    VEC(Shape) shapes;
    uint32_t recent_shapes[RECENT_SHAPES]; /* by plan; positions that may be stale */
    VEC(uint8_t) seen;                     /* scratch */
} Postponed;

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
    shape->low = span->low;
    shape->high = span->high;
    shape->overlap = OVERLAP_UNKNOWN;
    shape->has_extents = false;
    EACH_WARP (warp, span->warps)
        memcpy(shape->offsets[warp], span->offsets[warp], sizeof shape->offsets[warp]);
    return *recent = (uint32_t)postponed->shapes.count++;
}

static bool has_lanes_apart(Postponed *postponed, Shape *shape, uint32_t size)
{
    if (shape->overlap != OVERLAP_UNKNOWN)
        return shape->overlap == LANES_APART;
    const uint32_t shift = (uint32_t)__builtin_ctz(size);
    const size_t bytes = ((size_t)(shape->high - shape->low) >> shift) / 8 + 1;
    VEC_RESERVE(postponed->seen, bytes);
    uint8_t *seen = memset(postponed->seen.items, 0, bytes);
    unsigned twice = 0;
    EACH_WARP (warp, shape->warps)
        EACH_LANE (lane, shape->lanes.warp[warp]) {
            const uint32_t element = (uint32_t)(shape->offsets[warp][lane] - shape->low) >> shift;
            twice |= seen[element / 8] & 1u << element % 8;
            seen[element / 8] |= (uint8_t)(1u << element % 8);
        }
    shape->overlap = twice ? LANES_OVERLAP : LANES_APART;
    return !twice;
}

/* Whether each thread comes back to just the bytes that it alone had. */
static bool is_revisited(Postponed *postponed, const Waiting *earlier, const Span *span)
{
    Shape *shape = &postponed->shapes.items[earlier->shape];
    if (!span->plan || earlier->gang != span->gang || earlier->start != span->start || shape->warps != span->warps ||
        access_size(&earlier->op->access) != span->size)
        return false;
    EACH_WARP (warp, shape->plan == span->plan ? 0 : span->warps)
        if (shape->lanes.warp[warp] != span->lanes->warp[warp] ||
            memcmp(shape->offsets[warp], span->offsets[warp], sizeof shape->offsets[warp]) != 0)
            return false;
    return has_lanes_apart(postponed, shape, span->size);
}

static VECTOR_CLONES bool extents_meet(const Shape *first, int32_t first_size, const Shape *second, int32_t second_size,
                                       int32_t second_ahead)
{
    int32_t meet = 0;
    for (size_t i = 0; i < GANG_WARPS; i++)
        for (size_t j = 0; j < GANG_WARPS; j++)
            meet |= (first->lows[i] < second->highs[j] + second_ahead + second_size) &
                    (second->lows[j] + second_ahead < first->highs[i] + first_size);
    return meet;
}

/* Whether no warp of one request comes between the lowest and highest bytes of any warp of the other. */
static bool has_warps_apart(Postponed *postponed, const Waiting *earlier, const Span *span)
{
    if (!span->plan)
        return false;
    const uint32_t position = shape_of(postponed, span);
    Shape *own = &postponed->shapes.items[position], *other = &postponed->shapes.items[earlier->shape];
    shape_find_extents(own);
    shape_find_extents(other);
    return !extents_meet(other, (int32_t)access_size(&earlier->op->access), own, (int32_t)span->size,
                         (int32_t)span->start - (int32_t)earlier->start);
}

static void make_cells(const Postponed *postponed, const Waiting *request, Intent intent)
{
    retired_recall(request->target, postponed->shapes.items);
    waiting_make_cells(request, &postponed->shapes.items[request->shape], intent);
}

/* Gives cells to the requests of one list that a span may race with. One that a plain write revisits is dropped, since
 * whatever races with it races with that write. */
static void catch_up(Postponed *postponed, Intent intent, const Span *span, uint64_t parts)
{
    const bool is_short = postponed->lists[intent].count <= SHORT_LIST;
    size_t kept = 0;
    uint64_t parts_left = 0;
    VEC_EACH (request, postponed->lists[intent]) {
        const Shape *shape = &postponed->shapes.items[request->shape];
        const bool near = request->target == span->target && request->parts & parts;
        const bool apart = (int64_t)request->start + shape->high <= (int64_t)span_low(span) ||
                           (int64_t)request->start + shape->low >= (int64_t)span_high(span);
        const bool own = near && !apart && !span->strong && is_revisited(postponed, request, span);
        if (own && span->stores)
            continue;
        if (near && !(is_short && (apart || own))) {
            if (retire(request, &postponed->shapes.items[request->shape], intent))
                continue;
            if (!is_short || !has_warps_apart(postponed, request, span)) {
                make_cells(postponed, request, intent);
                continue;
            }
        }
        parts_left |= request->target == span->target ? request->parts : 0;
        postponed->lists[intent].items[kept++] = *request;
    }
    postponed->lists[intent].count = kept;
    span->target->activity.postponed[intent] = parts_left;
}

static void catch_up_with_all(BlockCheck *check)
{
    Postponed *postponed = check->postponed;
    VEC_EACH (target, check->targets)
        retired_recall(target, postponed->shapes.items);
    for (Intent intent = 0; intent < INTENT_COUNT; intent++) {
        VEC_EACH (request, postponed->lists[intent]) {
            make_cells(postponed, request, intent);
            request->target->activity.postponed[intent] = 0;
        }
        postponed->lists[intent].count = 0;
    }
    postponed->shapes.count = 0;
}

static bool are_rivals(Intent a, Intent b)
{
    return a != b || a == INTENT_WRITE;
}

bool postpone(const Span *span)
{
    BlockCheck *check = span->gang->block->check;
    Postponed *postponed = check->postponed = check->postponed ? check->postponed : alloc_zeroed(1, sizeof *postponed);
    const Intent intent = !span->stores ? INTENT_READ : span->op->access.atomic ? INTENT_ATOMIC : INTENT_WRITE;
    if (postponed->lists[intent].count == MOST_REQUESTS || postponed->shapes.count >= MOST_SHAPES)
        catch_up_with_all(check);
    Activity *activity = &span->target->activity;
    const uint64_t parts = span_parts(span);
    bool may_wait = span->plan && span->strong == (intent == INTENT_ATOMIC);
    for (Intent rival = 0; rival < INTENT_COUNT; rival++)
        if (are_rivals(intent, rival) && activity->postponed[rival] & parts)
            catch_up(postponed, rival, span, parts);
    const uint32_t shape = may_wait ? shape_of(postponed, span) : 0;
    if (may_wait && activity->retired & parts && !retired_are_clear_of(span, &postponed->shapes.items[shape]))
        retired_recall(span->target, postponed->shapes.items);
    for (Intent rival = 0; rival < INTENT_COUNT; rival++)
        may_wait &= !are_rivals(intent, rival) || !(activity->in_cells[rival] & parts);
    if (!may_wait ||
        (intent == INTENT_WRITE && !has_lanes_apart(postponed, &postponed->shapes.items[shape], span->size))) {
        retired_recall(span->target, postponed->shapes.items);
        activity->in_cells[intent] |= parts;
        return false;
    }
    const Waiting request = {span->gang, span->op,    span->target, parts, check->order.now, (uint32_t)span->start,
                             shape,      span->number};
    VEC_PUSH(postponed->lists[intent], request);
    activity->postponed[intent] |= parts;
    return true;
}

void postponed_drop(BlockCheck *check)
{
    VEC_EACH (target, check->targets)
        retired_drop(target);
    VEC_EACH (target, check->targets)
        target->activity =
            (Activity){.under_way = target->activity.under_way, .part_shift = target->activity.part_shift};
    if (!check->postponed)
        return;
    for (Intent intent = 0; intent < INTENT_COUNT; intent++)
        check->postponed->lists[intent].count = 0;
    if (check->postponed->shapes.count > RECENT_SHAPES)
        check->postponed->shapes.count = 0;
}

void postponed_free(BlockCheck *check)
{
    if (!check->postponed)
        return;
    VEC_EACH (target, check->targets)
        retired_free(target);
    for (Intent intent = 0; intent < INTENT_COUNT; intent++)
        VEC_FREE(check->postponed->lists[intent]);
    VEC_FREE(check->postponed->shapes);
    VEC_FREE(check->postponed->seen);
    free(check->postponed);
}
