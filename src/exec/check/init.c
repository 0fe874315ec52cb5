#include "exec/check/init.h"

#include "exec/check/taint.h"
#include "exec/run/atomic.h"

enum { SCANNED_BYTES = 2048 }; /* up to this extent, testing all marks is quicker than testing each lane's */

#define STORED "enters arithmetic that is stored"

void init_load_lane(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, const uint8_t *marks)
{
    const uint32_t bytes = op->access.element_bytes;
    for (uint32_t i = 0; i < op->access.elements; i++)
        taint_set(gang, op->operands[OPERAND_DATA + i], warp, lane,
                  unset_of_marks(gang, op, NULL, marks + (size_t)i * bytes, bytes));
}

void init_store_lane(const Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint8_t *marks)
{
    const uint32_t bytes = op->access.element_bytes;
    for (uint32_t i = 0; i < op->access.elements; i++)
        marks_of_unset(taint_get(gang, op->operands[OPERAND_DATA + i], warp, lane), marks + (size_t)i * bytes, bytes);
}

LaneMask init_tainted_data(const Gang *gang, const Op *op, uint32_t warp)
{
    LaneMask lanes = 0;
    for (uint32_t i = 0; is_tainted(gang) && i < op->access.elements; i++)
        lanes |= taint_lanes(gang, op->operands[OPERAND_DATA + i], warp);
    return lanes;
}

static inline bool is_set(const uint8_t *marks, uint32_t size)
{
    uint32_t word;
    if (size != sizeof word)
        return marks_run(marks, size) == size;
    memcpy(&word, marks, sizeof word);
    return word == UINT32_MAX;
}

static LaneMask unset_lanes(const Span *span, uint32_t warp)
{
    const uint8_t *marks = span->target->marks->bytes;
    const size_t row = (size_t)span->size * WARP_LANES;
    const uint8_t *first = marks + span_offset(span, warp, 0);
    if (span->contiguous_warps >> warp & 1 && memcmp(first, first + 1, row - 1) == 0)
        return *first == MARK_SET ? 0 : ALL_LANES;
    LaneMask unset = 0;
    EACH_LANE (lane, span->lanes->warp[warp])
        unset |= (LaneMask)!is_set(marks + span_offset(span, warp, lane), span->size) << lane;
    return unset;
}

static bool is_asynchronous_copy(const Span *span)
{
    return span->op->insn->op == PTX_OP_CP && !span->strong;
}

static void carry_unset_lane(const Span *span, uint32_t warp, uint32_t lane)
{
    const uint8_t *marks = span->target->marks->bytes + span_offset(span, warp, lane);
    uint8_t *carried = span->gang->worker->check->carried_marks[lane];
    for (uint32_t i = 0; i < span->size; i++)
        carried[i] =
            marks[i] == MARK_SET ? MARK_SET : unset_of_marks(span->gang, span->op, span->target, marks + i, 1).mark;
}

/* Those of some lanes, which are not none, whose marks equal the first's. */
static LaneMask lanes_marked_alike(const Span *span, uint32_t warp, LaneMask lanes)
{
    const uint8_t *marks = span->target->marks->bytes, *first = marks + span_offset(span, warp, first_lane(lanes));
    const size_t size = span->size;
    if (lanes == ALL_LANES && span->contiguous_warps >> warp & 1 &&
        memcmp(first, first + size, size * (WARP_LANES - 1)) == 0)
        return lanes;
    LaneMask alike = 0;
    EACH_LANE (lane, lanes) {
        const uint8_t *own = marks + span_offset(span, warp, lane);
        alike |= (LaneMask)((size == 4 ? memcmp(own, first, 4) : memcmp(own, first, size)) == 0) << lane;
    }
    return alike;
}

static void load_unset_lanes(const Span *span, uint32_t warp, LaneMask lanes)
{
    if (is_asynchronous_copy(span)) {
        EACH_LANE (lane, lanes)
            carry_unset_lane(span, warp, lane);
        return;
    }
    const Op *op = span->op;
    const uint32_t bytes = op->access.element_bytes;
    for (LaneMask alike; lanes; lanes &= ~alike) {
        alike = lanes_marked_alike(span, warp, lanes);
        const uint8_t *marks = span->target->marks->bytes + span_offset(span, warp, first_lane(lanes));
        for (uint32_t i = 0; i < op->access.elements; i++) {
            const Unset unset = unset_of_marks(span->gang, op, span->target, marks + (size_t)i * bytes, bytes);
            taint_set_lanes(span->gang, op->operands[OPERAND_DATA + i], warp, alike, unset);
            if (!span->target->shared && taint_is_stale(span->gang, unset.mark))
                atomic_store_explicit(&op_check(op)->muted, true, memory_order_relaxed);
        }
    }
}

static void visit_load(const Span *span)
{
    if (atomic_load_explicit(&op_check(span->op)->muted, memory_order_relaxed))
        return;
    BlockCheck *block = span->gang->block->check;
    const Target *target = span->target;
    const uint64_t key = (uint64_t)block->generation << 32 | (uint32_t)(target->base + span->start);
    const size_t slot = (key / 4 + key / 1024 + span->plan * 37) % KNOWN_SET_SLOTS;
    const bool memorable = target->shared && span->plan;
    if (memorable && block->known_set[slot].plan == span->plan && block->known_set[slot].key == key)
        return;
    const size_t extent = (size_t)(span->high - span->low);
    LaneMask any = 0;
    if (extent > SCANNED_BYTES || marks_run(target->marks->bytes + span_low(span), extent) != extent)
        EACH_WARP (warp, span->warps) {
            const LaneMask unset = unset_lanes(span, warp);
            load_unset_lanes(span, warp, unset);
            any |= unset;
        }
    if (memorable && !any) {
        block->known_set[slot].plan = span->plan;
        block->known_set[slot].key = key;
    }
}

/* Origins last for a launch, so global memory is only set or unset. */
static void store_marks(const Span *span, uint32_t warp, LaneMask lanes, uint8_t *marks)
{
    Target *target = span->target;
    uint8_t computed = 0;
    for (uint32_t i = 0; !target->shared && i < span->size; i++)
        if (marks[i] != MARK_SET) {
            computed = marks[i] & MARK_COMPUTED ? marks[i] : computed;
            marks[i] = marks[i] & MARK_COMPUTED ? MARK_SET : MARK_UNSET;
        }
    EACH_LANE (lane, computed ? lanes : 0)
        taint_report(span->gang, span->op, warp, lane, computed, STORED);
    span->gang->block->check->generation += target->shared;
    if (is_set(marks, span->size) || !target->marks->bytes)
        return;
    const bool is_row =
        lanes == ALL_LANES && span->contiguous_warps >> warp & 1 && memcmp(marks, marks + 1, span->size - 1) == 0;
    uint64_t lowest = span_offset(span, warp, first_lane(lanes));
    if (is_row)
        memset(target->marks->bytes + lowest, *marks, (size_t)span->size * WARP_LANES);
    EACH_LANE (lane, is_row ? 0 : lanes) {
        const uint64_t offset = span_offset(span, warp, lane);
        request_copy(target->marks->bytes + offset, marks, span->size);
        lowest = MIN_OF(lowest, offset);
    }
    marks_write(target->marks, lowest, marks, span->size);
}

static void store_unset_lanes(const Span *span, uint32_t warp)
{
    const Op *op = span->op;
    for (LaneMask alike, lanes = span->lanes->warp[warp] & init_tainted_data(span->gang, op, warp); lanes;
         lanes &= ~alike) {
        alike = lanes;
        for (uint32_t i = 0; i < op->access.elements; i++)
            alike = taint_lanes_alike(span->gang, op->operands[OPERAND_DATA + i], warp, alike);
        uint8_t marks[MAX_ACCESS_BYTES];
        init_store_lane(span->gang, op, warp, first_lane(lanes), marks);
        if (!is_set(marks, span->size))
            store_marks(span, warp, alike, marks);
    }
}

static void visit_store(const Span *span, bool plain)
{
    Marks *marks = span->target->marks;
    const bool all_set = marks_set_below(marks, span_high(span));
    EACH_WARP (warp, span->warps) {
        const LaneMask lanes = span->lanes->warp[warp];
        if (!all_set && span->contiguous_warps >> warp & 1)
            memset(marks->bytes + span_offset(span, warp, 0), MARK_SET, (size_t)span->size * WARP_LANES);
        else
            EACH_LANE (lane, all_set ? 0 : lanes)
                if (span->size == 4)
                    memset(marks->bytes + span_offset(span, warp, lane), MARK_SET, 4);
                else
                    memset(marks->bytes + span_offset(span, warp, lane), MARK_SET, span->size);
    }
    EACH_WARP (warp, plain && is_tainted(span->gang) ? span->warps : 0)
        store_unset_lanes(span, warp);
    EACH_WARP (warp, is_asynchronous_copy(span) ? span->warps : 0)
        EACH_LANE (lane, span->lanes->warp[warp]) {
            uint8_t own[MAX_ACCESS_BYTES];
            memcpy(own, span->gang->worker->check->carried_marks[lane], span->size);
            if (!is_set(own, span->size))
                store_marks(span, warp, 1u << lane, own);
        }
}

static void update_unset_lane(const Span *span, uint32_t warp, uint32_t lane)
{
    const Op *op = span->op;
    const OpCheck *check = op_check(op);
    const Atomic *atomic = op->detail;
    uint8_t *marks = span->target->marks->bytes + span_offset(span, warp, lane);
    const Unset old = unset_of_marks(span->gang, op, span->target, marks, MIN_OF(span->size, 8u));
    const bool exchanges = ptx_has_modifier(op->insn, "exch");
    if (!old.bits)
        return;
    if (check->outputs && (exchanges || span->target->shared))
        taint_set(span->gang, op->all_operands[check->inputs], warp, lane, old);
    if (!exchanges && span->target->shared && !atomic->compares) {
        memset(marks, old.mark | MARK_COMPUTED, span->size);
        return;
    }
    /* A compare-and-swap of a word may be after only some of its bytes. */
    if (!exchanges && (!atomic->compares || (uint32_t)__builtin_popcountll(old.bits) == 8 * span->size))
        taint_report(span->gang, op, warp, lane, old.mark, "is updated by an atomic");
    memset(marks, MARK_SET, span->size);
}

void init_visit(const Span *span)
{
    const PtxOp kind = span->op->insn->op;
    const bool plain = kind == PTX_OP_LD || kind == PTX_OP_LDU || kind == PTX_OP_ST;
    if (span->stores && !span->op->access.atomic) {
        visit_store(span, plain);
    } else if (marks_set_below(span->target->marks, span_high(span))) {
        return;
    } else if (span->stores) {
        EACH_WARP (warp, span->warps)
            EACH_LANE (lane, unset_lanes(span, warp))
                update_unset_lane(span, warp, lane);
    } else if (plain || is_asynchronous_copy(span)) {
        visit_load(span);
    }
}
