#include "exec/check/access.h"

#include "exec/check/claims.h"
#include "exec/check/copies.h"
#include "exec/check/guess.h"
#include "exec/check/init.h"
#include "exec/check/local.h"
#include "exec/check/postpone.h"
#include "exec/check/race.h"
#include "exec/check/sample.h"
#include "exec/check/sync.h"
#include "exec/check/taint.h"
#include "exec/run/atomic.h"
#include "exec/run/fault.h"

static Flags *flags_of(const Span *span)
{
    return span->target->shared ? &span->gang->block->check->order.flags : &launch_of(span->gang)->check->flags;
}

static void note_hand_over(WorkerCheck *check, const Object *flag)
{
    check->hands_over = true;
    check->signals_host |= flag->kind == OBJECT_PINNED;
}

static void describe_signal(const Span *span, uint32_t warp, bool with_all_lanes, Signal *signal)
{
    const LaneMask lanes = span->lanes->warp[warp];
    signal->flags = flags_of(span);
    signal->warp = span->gang->first_warp + warp;
    signal->lanes = with_all_lanes ? lanes : lanes & -lanes;
    signal->is_unanimous = signal->lanes == span->gang->live.warp[warp];
    signal->is_volatile_shared = span->target->shared && op_check(span->op)->uncached;
    EACH_LANE (lane, signal->lanes) {
        signal->addresses[lane] = span->target->base + span_offset(span, warp, lane);
        signal->is_unanimous &= signal->addresses[lane] == signal->addresses[first_lane(lanes)];
    }
}

static void signal_flags(const Span *span, bool releases)
{
    Gang *gang = span->gang;
    BlockOrder *order = &gang->block->check->order;
    Flags *flags = flags_of(span);
    if (releases ? !order->fenced[SCOPE_BLOCK] : span->target->shared && !flags->any)
        return;
    EACH_WARP (warp, span->warps) {
        Signal signal;
        describe_signal(span, warp, releases || flags->any, &signal);
        if (!releases)
            order_acquire(order, &signal);
        else if (order_release(order, &signal) && span->target->object)
            note_hand_over(gang->worker->check, span->target->object);
    }
    if (!releases && span->target->shared && order_is_level(order))
        sync_level(gang->block->check);
}

/* A constant that is stored straight after a fence sets a flag or opens a lock, even if it is not volatile. */
static bool is_plain_flag(const Span *span)
{
    const BlockOrder *order = &span->gang->block->check->order;
    const uint32_t warp = first_lane(span->warps);
    return order->fenced[SCOPE_BLOCK] && span->op->insn->op == PTX_OP_ST && !span->op->operands[OPERAND_DATA].stride &&
           order_just_fenced(order, thread_of(span->gang, warp, first_lane(span->lanes->warp[warp])));
}

/* A loop that updates one element finds nothing new in its later rounds. */
static bool was_just_visited(const Span *span)
{
    SiteCheck *site = site_check(span->gang, span->op);
    const BlockOrder *order = &span->gang->block->check->order;
    const uint64_t stamp = order->past + order->now;
    if (span->plan && site->visited.plan == span->plan && site->visited.start == span->start &&
        site->visited.stamp == stamp && site->visited.gang == span->gang && site->visited.target == span->target)
        return true;
    site->visited.plan = span->plan;
    site->visited.start = span->start;
    site->visited.stamp = stamp;
    site->visited.gang = span->gang;
    site->visited.target = span->target;
    return false;
}

/* Volatile alone makes no store safe. Only a block that polls an array may be taking turns there. */
void span_look_for_races(Span *span)
{
    Shadow *shadow = span->target->shadow;
    if (!atomic_load_explicit(&shadow->watches_reads, memory_order_relaxed)) {
        if (!span->stores)
            return;
        shadow->watches_reads = true;
    }
    if ((span->target->shared && postpone(span)) || was_just_visited(span))
        return;
    if (op_check(span->op)->is_volatile_store && !has_polled(span->gang->block->check, shadow))
        span->strong = false;
    if (!claims_take(span))
        race_visit(span);
    span->written = span->stores && !span->strong;
}

void span_begin(Span *span)
{
    const OpCheck *check = op_check(span->op);
    const Target *target = span->target;
    const unsigned tools = launch_of(span->gang)->check->tools;
    span->strong = span->strong || check->strong[target->shared] || (span->stores && is_plain_flag(span));
    span->number = check->in_library ? number_in_use(span->gang, span->op) : check->number;
    if (tools & 1u << TOOL_INIT)
        init_visit(span);
    if (span->stores && tools & 1u << TOOL_SYNC)
        sync_note_landmark(span->gang, span->op, span->lanes);
    if (target->object && tools & 1u << TOOL_HOST)
        sample_visit(span);
    if (span->strong && span->stores)
        signal_flags(span, true);
    if (!target->shadow || !span->number)
        return;
    BlockOrder *order = &span->gang->block->check->order;
    EACH_WARP (warp, order->eventful && (check->is_access || !span->strong) ? span->warps : 0)
        order->warps[span->gang->first_warp + warp].accessed = order->now;
    if (target->activity.under_way || (target->shared && check->copy_step == COPY_ISSUE))
        copies_visit(span);
    if (check->taker.is_guess && !span->strong)
        guess_note(span);
    else
        span_look_for_races(span);
}

void span_write(const Span *span)
{
    if (span->mover) {
        op_check(span->op)->move(span->gang, span->op, span->mover, span->target->bytes + span->start);
        return;
    }
    EACH_WARP (warp, span->warps)
        EACH_LANE (lane, span->lanes->warp[warp])
            request_copy(span->target->bytes + span_offset(span, warp, lane), span_data(span, warp, lane), span->size);
}

void span_end(const Span *span)
{
    if (!span->strong || !op_check(span->op)->acquires[span->target->shared])
        return;
    BlockCheck *block = span->gang->block->check;
    if (!has_polled(block, span->target->shadow))
        block->polled[block->polled_count++] = span->target->shadow;
    signal_flags(span, false);
}

static void gather_data(Span *span, uint8_t data[GANG_LANES * MAX_ACCESS_BYTES])
{
    const Gang *gang = span->gang;
    const Op *op = span->op;
    const uint32_t bytes = op->access.element_bytes, row_bytes = MAX_OF(bytes, 4u);
    if (op->access.elements == 1) {
        span->data = (const uint8_t *)row32(gang, op->operands[OPERAND_DATA], 0);
        span->warp_stride = op->operands[OPERAND_DATA].stride;
        span->lane_stride = row_bytes;
        return;
    }
    span->data = data;
    span->lane_stride = span->size;
    span->warp_stride = (size_t)span->size * WARP_LANES;
    EACH_WARP (warp, span->warps)
        for (size_t i = 0; i < op->access.elements; i++) {
            const uint8_t *row = (const uint8_t *)row32(gang, op->operands[OPERAND_DATA + i], warp);
            uint8_t *to = data + warp * span->warp_stride + i * bytes;
            for (size_t lane = 0; lane < WARP_LANES; lane++)
                if (bytes == 4)
                    memcpy(to + lane * span->size, row + lane * 4, 4);
                else
                    memcpy(to + lane * span->size, row + lane * row_bytes, bytes);
        }
}

static __attribute__((noinline)) void begin_store(Span *span)
{
    uint8_t data[GANG_LANES * MAX_ACCESS_BYTES];
    gather_data(span, data);
    span_begin(span);
    span->data = NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is an OpMove
void checked_move(Gang *gang, const Op *op, const Plan *plan, char *first)
{
    const bool shared = (plan->shape & SHAPE_SHARED) != 0;
    const uint64_t address = shared ? (uint64_t)(first - gang->block->shared) : (uintptr_t)first;
    Target *target = shared ? target_in_shared(gang, address) : target_in_global(gang, op, address);
    if (!target_holds(target, address + (uint64_t)(int64_t)plan->low, (uint64_t)((int64_t)plan->high - plan->low)) ||
        (target->object && target->object->freed)) {
        EACH_WARP (warp, gang->warps)
            if (!(op->access.atomic ? atomic_run : request_run)(gang, op, warp))
                return;
        return;
    }
    Span span = {.gang = gang,
                 .op = op,
                 .target = target,
                 .start = address - target->base,
                 .offsets = plan->offsets,
                 .low = plan->low,
                 .high = plan->high,
                 .lanes = &gang->lanes,
                 .warps = gang->warps,
                 .contiguous_warps = plan->contiguous_warps,
                 .plan = plan->serial,
                 .mover = plan,
                 .size = access_size(&op->access),
                 .stores = op->access.stores};
    if (span.stores && !op->access.atomic)
        begin_store(&span);
    else
        span_begin(&span);
    if (!span.written)
        op_check(op)->move(gang, op, plan, target->bytes + span.start);
    span_end(&span);
}

static void check_operands(Gang *gang, const Op *op)
{
    const OpCheck *check = op_check(op);
    taint_report_operand(gang, op, op->operands[OPERAND_ADDRESS], "decides an address");
    if (op->access.atomic && !((const Atomic *)op->detail)->compares && !ptx_has_modifier(op->insn, "exch"))
        for (uint32_t i = OPERAND_DATA; i < check->inputs; i++)
            taint_report_operand(gang, op, op->all_operands[i], "is the operand of an atomic");
    taint_clear_outputs(gang, op, &gang->lanes);
}

static bool is_local(const Gang *gang, const Op *op)
{
    if (op->access.space != PTX_GENERIC || op->access.atomic)
        return op->access.space == PTX_LOCAL;
    const uint32_t warp = gang->warp_begin;
    const uint64_t first = lane_read(gang, op->operands[OPERAND_ADDRESS], warp, first_lane(gang->lanes.warp[warp]));
    return request_address(&op->access, request_base(gang, op), first) >= SHARED_WINDOW + WINDOW_BYTES;
}

const Op *checked_access(Gang *gang, const Op *op)
{
    const OpCheck *check = op_check(op);
    if (is_tainted(gang))
        check_operands(gang, op);
    if (check->fences)
        sync_fence(gang, op);
    const Op *next = is_local(gang, op) ? local_access(gang, op) : check->run(gang, op);
    return launch_stopped(launch_of(gang)) ? NULL : next;
}
