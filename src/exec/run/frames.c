#include "exec/run/frames.h"

#include "exec/check/check.h"
#include "exec/run/fault.h"
#include "exec/run/library.h"
#include "exec/run/paths.h"
#include "exec/run/worker.h"
#include "exec/vector/vector.h"

enum {
    MAX_LOCAL_BYTES = 512 << 10, /* per thread, as on the device */
    MAX_CALL_DEPTH = 4096,
    FRAME_ALIGN = 16,
    LOCAL_SLACK = 256, /* hardware lets a thread run a little past its arrays */
};

void frame_init(Frame *frame, RoutineState *state)
{
    const Routine *routine = state->routine;
    *frame = (Frame){.registers = alloc_aligned(routine->register_bytes), .state = state};
    for (uint32_t i = 0; i < routine->constant_count; i++) {
        const Constant *constant = &routine->constants[i];
        char *place = frame->registers + constant->place.offset;
        if (constant->place.width == WIDTH_PREDICATE) {
            memset(place, constant->bits ? 0xff : 0, sizeof(GangMask));
            continue;
        }
        for (uint32_t lane = 0; lane < WARP_LANES; lane++)
            if (constant->place.width == WIDTH_32)
                ((uint32_t *)place)[lane] = (uint32_t)constant->bits;
            else
                ((uint64_t *)place)[lane] = constant->bits;
    }
}

static bool reserve_local(Gang *gang, uint64_t bytes)
{
    if (bytes > MAX_LOCAL_BYTES + LOCAL_START)
        return false;
    if (bytes + LOCAL_SLACK <= gang->local_bytes)
        return true;
    const size_t lanes = (size_t)gang->width * WARP_LANES;
    const uint32_t grown = (uint32_t)ROUND_UP(bytes + LOCAL_SLACK + gang->local_bytes / 2, LOCAL_SLACK);
    uint32_t *local = alloc_aligned(grown * lanes);
    if (gang->local)
        memcpy(local, gang->local, gang->local_bytes * lanes);
    free(gang->local);
    gang->local = local;
    gang->local_bytes = grown;
    return true;
}

bool frame_begin(Gang *gang, uint32_t local_base)
{
    Frame *frame = gang->frame;
    const Routine *routine = frame->state->routine;
    frame->local_base = local_base;
    frame->state->entered = true;
    for (uint32_t i = 0; i < routine->undefined_count; i++) {
        const Operand value = routine->undefined[i];
        const size_t row_bytes = value.width == WIDTH_32 ? ROW32_BYTES : ROW64_BYTES;
        memset(frame->registers + value.offset, 0,
               value.width == WIDTH_PREDICATE ? sizeof(GangMask) : gang->width * row_bytes);
    }
    if (!routine->local_bytes && !routine->allocates)
        return true;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        row32(gang, routine->local_base, 0)[lane] = local_base;
    for (uint32_t warp = 0; routine->allocates && warp < gang->width; warp++)
        for (uint32_t lane = 0; lane < WARP_LANES; lane++)
            row32(gang, routine->stack_top, warp)[lane] = local_base + routine->local_bytes;
    return reserve_local(gang, (uint64_t)local_base + routine->local_bytes);
}

Frame *frame_leave(Frame *frame, uint32_t lanes)
{
    Frame *caller = frame->caller;
    frame->lanes_inside -= lanes;
    if (!frame->lanes_inside) {
        frame->caller = frame->state->spare_frames;
        frame->state->spare_frames = frame;
    }
    return caller;
}

void local_read(const Gang *gang, uint32_t warp, uint32_t lane, uint32_t address, void *bytes, uint32_t size)
{
    for (uint32_t done = 0, step; done < size; done += step) {
        const uint32_t at = address + done;
        step = MIN_OF(size - done, 4 - at % 4);
        memcpy((char *)bytes + done, (const char *)&local_row(gang, warp, at)[lane] + at % 4, step);
    }
}

void local_write(Gang *gang, uint32_t warp, uint32_t lane, uint32_t address, const void *bytes, uint32_t size)
{
    for (uint32_t done = 0, step; done < size; done += step) {
        const uint32_t at = address + done;
        step = MIN_OF(size - done, 4 - at % 4);
        memcpy((char *)&local_row(gang, warp, at)[lane] + at % 4, (const char *)bytes + done, step);
    }
}

/* Copies arguments or results between two frames. Slots are whole words. */
static void pass_values(Gang *gang, const GangMask *lanes, uint32_t count, uint32_t from_base, const LocalSlot *from,
                        uint32_t to_base, const LocalSlot *to)
{
    const VectorCode *code = vector_code();
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t bytes = MIN_OF(from[i].size, to[i].size);
        code->copy_local(gang, lanes, to_base + to[i].offset, from_base + from[i].offset, bytes);
        if (gang->check)
            check_local_copy(gang, lanes, to_base + to[i].offset, from_base + from[i].offset, bytes);
    }
}

static uint32_t stack_end(const Gang *gang, const GangMask *lanes)
{
    const Routine *routine = gang->frame->state->routine;
    uint32_t end = gang->frame->local_base + routine->local_bytes;
    for (uint32_t warp = 0; routine->allocates && warp < gang->width; warp++)
        EACH_LANE (lane, lanes->warp[warp])
            end = MAX_OF(end, row32(gang, routine->stack_top, warp)[lane]);
    return ROUND_UP(end, FRAME_ALIGN);
}

static Frame *frame_take(RoutineState *state)
{
    Frame *frame = state->spare_frames;
    if (frame) {
        state->spare_frames = frame->caller;
    } else {
        frame = alloc_zeroed(1, sizeof *frame);
        frame_init(frame, state);
        VEC_PUSH(state->frames, frame);
    }
    return frame;
}

/* `warp` and `lane` name one of the lanes, for messages. */
static bool call_function(Gang *gang, const Op *op, const PtxFunction *callee, const GangMask *lanes, uint32_t warp,
                          uint32_t lane)
{
    const Call *call = op->detail;
    Frame *caller = gang->frame;
    if (!callee->has_body) {
        if (!library_call(gang, op, callee, lanes))
            return false;
        gang_ready(gang, caller, op + 1, lanes);
        return true;
    }
    const uint32_t local_base = stack_end(gang, lanes);
    Frame *frame = frame_take(worker_routine(gang->worker, callee));
    frame->caller = caller;
    frame->call = op;
    frame->depth = caller->depth + 1;
    frame->lanes_inside = 0;
    for (uint32_t i = 0; i < GANG_WARPS; i++)
        frame->lanes_inside += lane_count(lanes->warp[i]);
    gang_use_frame(gang, frame);
    const bool fits = frame->depth <= MAX_CALL_DEPTH && frame_begin(gang, local_base);
    if (fits && gang->check)
        check_frame_begin(gang, lanes);
    gang_use_frame(gang, caller);
    if (!fits) {
        frame_leave(frame, frame->lanes_inside);
        gang_fault(gang, op, warp, lane, EXEC_STACK_OVERFLOW, "the stack overflowed, %u calls deep", caller->depth + 1);
        return false;
    }
    const Routine *routine = frame->state->routine;
    pass_values(gang, lanes, MIN_OF(call->argument_count, callee->parameter_count), caller->local_base, call->arguments,
                local_base, routine->parameters);
    gang_ready(gang, frame, routine->entry, lanes);
    return true;
}

const Op *op_call(Gang *gang, const Op *op)
{
    const Call *call = op->detail;
    if (!launch_goes_on(gang, op))
        return NULL;
    GangMask left = gang->lanes;
    EACH_WARP (warp, gang->warps)
        while (left.warp[warp]) {
            const uint32_t lane = first_lane(left.warp[warp]);
            const PtxFunction *callee = call->callee;
            GangMask same = left;
            if (!callee) {
                const uint64_t address = row64(gang, op->operands[0], warp)[lane];
                callee = module_function_at(gang->worker->launch->kernel->module, address);
                if (!callee || callee->is_kernel)
                    return gang_fault(gang, op, warp, lane, EXEC_ILLEGAL_ADDRESS,
                                      "a call to 0x%llx, which is not a device function of the kernel's module",
                                      (unsigned long long)address);
                EACH_WARP (other, gang->warps)
                    EACH_LANE (at, left.warp[other])
                        same.warp[other] &= ~((LaneMask)(row64(gang, op->operands[0], other)[at] != address) << at);
            }
            if (!call_function(gang, op, callee, &same, warp, lane))
                return NULL;
            mask_remove(&left, &same);
        }
    return NULL;
}

const Op *op_return(Gang *gang, const Op *op)
{
    (void)op;
    Frame *frame = gang->frame;
    const Routine *routine = frame->state->routine;
    const Call *call = frame->call->detail;
    pass_values(gang, &gang->lanes, MIN_OF(call->result_count, routine->function->result_count), frame->local_base,
                routine->results, frame->caller->local_base, call->results);
    gang_ready(gang, frame->caller, frame->call + 1, &gang->lanes);
    frame_leave(frame, gang->lane_count);
    return NULL;
}

const Op *op_alloca(Gang *gang, const Op *op)
{
    const Operand top = gang->frame->state->routine->stack_top;
    EACH_WARP (warp, gang->warps)
        EACH_LANE (lane, gang->lanes.warp[warp]) {
            const uint64_t size = lane_read(gang, op->operands[0], warp, lane);
            const uint64_t address = ROUND_UP(lane_read(gang, top, warp, lane), op->immediate);
            if (size > MAX_LOCAL_BYTES || !reserve_local(gang, address + size))
                return gang_fault(gang, op, warp, lane, EXEC_STACK_OVERFLOW,
                                  "alloca of %llu bytes overflowed the stack", (unsigned long long)size);
            lane_write(gang, top, warp, lane, address + size);
            lane_write(gang, op->operands[1], warp, lane, address);
        }
    return op + 1;
}
