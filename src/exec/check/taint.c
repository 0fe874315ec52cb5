#include "exec/check/taint.h"

#include "exec/check/blame.h"

enum { MOST_REPORTS = 4096 };

Unset taint_get(const Gang *gang, Operand operand, uint32_t warp, uint32_t lane)
{
    if (!(taint_lanes(gang, operand, warp) >> lane & 1))
        return (Unset){0, MARK_SET};
    return gang->frame->taint->values[operand.offset / PLACE_BYTES][warp * WARP_LANES + lane];
}

static Taint *taint_of(Frame *frame)
{
    if (!frame->taint) {
        const uint32_t places = frame->state->routine->register_bytes / PLACE_BYTES + 1;
        frame->taint = alloc_zeroed(1, sizeof *frame->taint);
        *frame->taint =
            (Taint){0, places, alloc_zeroed(places, sizeof(GangMask)), alloc_zeroed(places, sizeof(Unset *))};
    }
    return frame->taint;
}

static uint64_t width_mask(Operand operand)
{
    return operand.width == WIDTH_PREDICATE ? 1 : operand.width == WIDTH_32 ? UINT32_MAX : UINT64_MAX;
}

static Unset *taint_add(Frame *frame, Operand operand, uint32_t warp, LaneMask lanes)
{
    Taint *taint = taint_of(frame);
    const uint32_t place = operand.offset / PLACE_BYTES;
    if (!taint->values[place])
        taint->values[place] = alloc_zeroed(GANG_LANES, sizeof(Unset));
    taint->tainted_places += !taint->lanes[place].warp[warp] && !mask_any(&taint->lanes[place]);
    taint->lanes[place].warp[warp] |= lanes;
    return taint->values[place] + (size_t)warp * WARP_LANES;
}

void taint_set_lanes(Gang *gang, Operand operand, uint32_t warp, LaneMask lanes, Unset unset)
{
    unset.bits &= width_mask(operand);
    Unset *row = unset.bits && lanes ? taint_add(gang->frame, operand, warp, lanes) : NULL;
    for (uint32_t lane = 0; row && lanes == ALL_LANES && lane < WARP_LANES; lane++)
        row[lane] = unset;
    EACH_LANE (lane, row && lanes != ALL_LANES ? lanes : 0)
        row[lane] = unset;
}

LaneMask taint_lanes_alike(const Gang *gang, Operand operand, uint32_t warp, LaneMask lanes)
{
    const LaneMask tainted = taint_lanes(gang, operand, warp);
    const uint32_t first = first_lane(lanes);
    if (!(tainted >> first & 1))
        return lanes & ~tainted;
    const Unset *row = gang->frame->taint->values[operand.offset / PLACE_BYTES] + (size_t)warp * WARP_LANES;
    LaneMask alike = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        alike |= (LaneMask)((row[lane].bits == row[first].bits) & (row[lane].mark == row[first].mark)) << lane;
    return alike & lanes & tainted;
}

void taint_clear(Gang *gang, Operand operand, const GangMask *lanes)
{
    if (!is_tainted(gang))
        return;
    GangMask *tainted = &gang->frame->taint->lanes[operand.offset / PLACE_BYTES];
    if (!mask_any(tainted))
        return;
    mask_remove(tainted, lanes);
    gang->frame->taint->tainted_places -= !mask_any(tainted);
}

void taint_clear_outputs(Gang *gang, const Op *op, const GangMask *lanes)
{
    const OpCheck *check = op_check(op);
    for (uint32_t i = 0; i < check->outputs; i++)
        taint_clear(gang, op->all_operands[check->inputs + i], lanes);
}

void taint_begin_frame(Gang *gang, const GangMask *lanes)
{
    Frame *frame = gang->frame;
    const Routine *routine = frame->state->routine;
    if (is_tainted(gang)) {
        memset(frame->taint->lanes, 0, frame->taint->place_count * sizeof(GangMask));
        frame->taint->tainted_places = 0;
    }
    for (uint32_t i = 0; i < routine->undefined_count; i++)
        for (uint32_t warp = 0; warp < gang->width; warp++) {
            Unset *row = lanes->warp[warp] ? taint_add(frame, routine->undefined[i], warp, lanes->warp[warp]) : NULL;
            for (uint32_t lane = 0; row && lane < WARP_LANES; lane++)
                row[lane] = (Unset){width_mask(routine->undefined[i]), MARK_OF_REGISTER};
        }
}

void check_frame_free(Frame *frame)
{
    if (!frame->taint)
        return;
    for (uint32_t place = 0; place < frame->taint->place_count; place++)
        free(frame->taint->values[place]);
    free(frame->taint->values);
    free(frame->taint->lanes);
    free(frame->taint);
}

/* Once the table is full, a finding can name only the use. */
static uint8_t find_origin(const Launch *launch, Origin origin)
{
    LaunchCheck *check = launch->check;
    pthread_mutex_lock(&check->lock);
    uint32_t mark = MARK_OF_REGISTER + 1;
    while (mark <= check->origin_count &&
           (check->origins[mark].trace != origin.trace || check->origins[mark].kind != origin.kind))
        mark++;
    if (mark > MAX_ORIGINS) {
        mark = MARK_OF_REGISTER;
    } else if (mark > check->origin_count) {
        check->origins[check->origin_count = mark] = origin;
        if (origin.object)
            object_retain(origin.object);
    }
    pthread_mutex_unlock(&check->lock);
    return (uint8_t)mark;
}

uint8_t taint_origin(Gang *gang, const Op *op, Kind kind, const Target *target)
{
    WorkerCheck *check = gang->worker->check;
    const size_t slot = (uintptr_t)op / sizeof *op % COUNT_OF(check->recent_origins);
    const Op *call = blame_user_call(gang->frame, op);
    if (check->recent_origins[slot].op != op || check->recent_origins[slot].call != call) {
        const Launch *launch = launch_of(gang);
        check->recent_origins[slot].op = op;
        check->recent_origins[slot].call = call;
        check->recent_origins[slot].mark =
            find_origin(launch, (Origin){.kind = kind,
                                         .trace = blame_call(launch->kernel, op, call),
                                         .reader = op_check(op),
                                         .object = target ? target->object : NULL,
                                         .array = target ? target->array : NULL,
                                         .in_library = blame_is_library(launch->kernel, op)});
    }
    return check->recent_origins[slot].mark;
}

bool taint_is_stale(const Gang *gang, uint8_t mark)
{
    const OpCheck *reader = launch_of(gang)->check->origins[mark & ~MARK_COMPUTED].reader;
    return reader && atomic_load_explicit(&reader->reports, memory_order_relaxed) >= MOST_REPORTS;
}

Unset unset_of_marks(Gang *gang, const Op *op, const Target *target, const uint8_t *marks, uint32_t size)
{
    Unset unset = {0, MARK_UNSET};
    for (uint32_t i = 0; i < size; i++)
        if (marks[i] != MARK_SET) {
            unset.bits |= UINT64_C(0xff) << 8 * i;
            unset.mark = MAX_OF(unset.mark, marks[i]);
        }
    if (unset.bits && unset.mark == MARK_UNSET)
        unset.mark = taint_origin(gang, op,
                                  !target          ? KIND_UNSET_VARIABLE
                                  : target->shared ? KIND_UNSET_SHARED
                                                   : KIND_UNSET_MEMORY,
                                  target);
    return unset;
}

/* Memory has a mark for each byte. One that is partly set, as by a bit-field, counts as set. */
void marks_of_unset(Unset unset, uint8_t *marks, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++) {
        const uint8_t bits = (uint8_t)(unset.bits >> 8 * i);
        marks[i] = bits == 0xff || (bits && unset.mark & MARK_COMPUTED) ? unset.mark : MARK_SET;
    }
}

static char *origin_describe(const Origin *origin)
{
    if (origin->kind == KIND_WRONG_MASK)
        return alloc_string("A shuffle reads from a lane that takes no part in it");
    if (!origin->trace)
        return alloc_string("A variable is read before it is set");
    if (origin->array)
        return string_printf("A part of the shared array `%s` that the block never wrote is read", origin->array->name);
    if (!origin->object)
        return alloc_string("A local variable is read before it is set");
    char *object = object_describe(origin->object),
         *words = string_printf("Bytes that nothing wrote are read from %s", object);
    free(object);
    return words;
}

void taint_report(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint8_t mark, const char *use)
{
    const Launch *launch = launch_of(gang);
    const Origin *origin = &launch->check->origins[mark & ~MARK_COMPUTED];
    /* CUB computes on the unset end of a partial tile, and then drops the result. */
    if (!origin->object && (origin->in_library || blame_is_library(launch->kernel, op)))
        return;
    if (origin->reader)
        atomic_fetch_add_explicit(&origin->reader->reports, 1, memory_order_relaxed);
    Draft draft;
    if (!(origin->trace ? draft_open(&draft, origin->kind, origin->trace, NULL)
                        : blame_open(&draft, origin->kind, gang, op, NULL)))
        return;
    char *words = origin_describe(origin);
    draft_say(&draft, launch->kernel->function->name, "%s, and the value %s.", words, use);
    free(words);
    if (origin->trace)
        blame_thread(&draft, launch, "read", origin->trace, thread_of(gang, warp, lane), gang->block->number);
    blame_lane(&draft, gang, "used", op, warp, lane);
    if (origin->object)
        draft_object(&draft, origin->object);
    else if (origin->array)
        draft_memory(&draft, "shared", origin->array->name, 0,
                     origin->array->dynamic ? launch->request.dynamic_shared_bytes : origin->array->size);
    blame_submit(&draft, launch);
}

void taint_report_operand(Gang *gang, const Op *op, Operand operand, const char *use)
{
    EACH_WARP (warp, gang->warps)
        EACH_LANE (lane, gang->lanes.warp[warp] & taint_lanes(gang, operand, warp))
            taint_report(gang, op, warp, lane, taint_get(gang, operand, warp, lane).mark, use);
}
