#include "exec/check/init.h"

#include "exec/check/taint.h"
#include "exec/run/atomic.h"

enum { SCANNED_BYTES = 2048 }; /* up to this extent, testing all marks is quicker than testing each lane's */

#define STORED "enters arithmetic that is stored"

void init_load_lane(Gang *gang, const Op *op, const Target *target, uint32_t warp, uint32_t lane, const uint8_t *marks)
{
    const uint32_t bytes = op->access.element_bytes;
    for (uint32_t i = 0; i < op->access.elements; i++)
        taint_set(gang, op->operands[OPERAND_DATA + i], warp, lane,
                  unset_of_marks(gang, op, target, marks + (size_t)i * bytes, bytes));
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
    if (span->contiguous_warps >> warp & 1 && marks_run(marks + span_offset(span, warp, 0), row) == row)
        return 0;
    LaneMask unset = 0;
    EACH_LANE (lane, span->lanes->warp[warp])
        unset |= (LaneMask)!is_set(marks + span_offset(span, warp, lane), span->size) << lane;
    return unset;
}

static bool is_asynchronous_copy(const Span *span)
{
    return span->op->insn->op == PTX_OP_CP && !span->strong;
}

static void load_unset_lane(const Span *span, uint32_t warp, uint32_t lane)
{
    const uint8_t *marks = span->target->marks->bytes + span_offset(span, warp, lane);
    if (!is_asynchronous_copy(span)) {
        init_load_lane(span->gang, span->op, span->target, warp, lane, marks);
        return;
    }
    uint8_t *carried = span->gang->worker->check->carried_marks[lane];
    for (uint32_t i = 0; i < span->size; i++)
        carried[i] =
            marks[i] == MARK_SET ? MARK_SET : unset_of_marks(span->gang, span->op, span->target, marks + i, 1).mark;
}

static void visit_load(const Span *span)
{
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
        EACH_WARP (warp, span->warps)
            EACH_LANE (lane, unset_lanes(span, warp)) {
                any = 1;
                load_unset_lane(span, warp, lane);
            }
    if (memorable && !any) {
        block->known_set[slot].plan = span->plan;
        block->known_set[slot].key = key;
    }
}

/* Origins last for a launch, so global memory is only set or unset. */
static void store_marks(const Span *span, uint32_t warp, uint32_t lane, uint8_t *marks)
{
    Target *target = span->target;
    uint8_t computed = 0;
    for (uint32_t i = 0; !target->shared && i < span->size; i++)
        if (marks[i] != MARK_SET) {
            computed = marks[i] & MARK_COMPUTED ? marks[i] : computed;
            marks[i] = marks[i] & MARK_COMPUTED ? MARK_SET : MARK_UNSET;
        }
    if (computed)
        taint_report(span->gang, span->op, warp, lane, computed, STORED);
    span->gang->block->check->generation += target->shared;
    marks_write(target->marks, span_offset(span, warp, lane), marks, span->size);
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
    EACH_WARP (warp, plain || is_asynchronous_copy(span) ? span->warps : 0)
        EACH_LANE (lane,
                   span->lanes->warp[warp] & (plain ? init_tainted_data(span->gang, span->op, warp) : ALL_LANES)) {
            uint8_t own[MAX_ACCESS_BYTES];
            if (plain)
                init_store_lane(span->gang, span->op, warp, lane, own);
            else
                memcpy(own, span->gang->worker->check->carried_marks[lane], span->size);
            if (!is_set(own, span->size))
                store_marks(span, warp, lane, own);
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
