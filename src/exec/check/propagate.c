/* Which bits of a pure op's results are unset, given those of its inputs. */
#include "exec/check/taint.h"

static uint64_t input_mask(const Op *op, uint32_t input)
{
    const IsaForm *form = op->detail;
    const uint32_t bits = form && input < form->input_count ? ptx_type_bits(form->input_types[input]) : 64;
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static Unset input_of(const Gang *gang, const Op *op, uint32_t input, uint32_t warp, uint32_t lane)
{
    Unset unset = taint_get(gang, op->all_operands[input], warp, lane);
    unset.bits &= input_mask(op, input);
    return unset;
}

static void copy_rows(const Gang *gang, char *to, const char *from, Operand operand)
{
    const size_t row = operand.width == WIDTH_32 ? ROW32_BYTES : ROW64_BYTES;
    memcpy(to + operand.offset, from + operand.offset,
           operand.width == WIDTH_PREDICATE ? sizeof(GangMask) : row + (size_t)operand.stride * (gang->width - 1));
}

/* Runs the op on copies of its inputs whose unset bits are all 0, and then all 1. What differs came from them. */
static void try_both_ways(Gang *gang, const Op *op, const GangMask *lanes, uint64_t differing[GANG_LANES])
{
    enum { ALIGN = 64 };
    const OpCheck *check = op_check(op);
    WorkerCheck *worker = gang->worker->check;
    VEC_RESERVE(worker->spare_registers, gang->frame->state->routine->register_bytes + ALIGN);
    char *own = gang->registers, *spare = (char *)ROUND_UP((uintptr_t)worker->spare_registers.items, ALIGN);
    gang->registers = spare;
    for (int ones = 0; ones < 2; ones++) {
        for (uint32_t i = 0; i < check->inputs; i++) {
            const Operand input = op->all_operands[i];
            copy_rows(gang, spare, own, input);
            EACH_WARP (warp, gang->warps)
                EACH_LANE (lane, lanes->warp[warp] & taint_lanes(gang, input, warp)) {
                    const uint64_t bits = taint_get(gang, input, warp, lane).bits,
                                   value = lane_read(gang, input, warp, lane);
                    lane_write(gang, input, warp, lane, ones ? value | bits : value & ~bits);
                }
        }
        check->run(gang, op);
        EACH_WARP (warp, gang->warps)
            EACH_LANE (lane, lanes->warp[warp]) {
                uint64_t *place = &differing[warp * WARP_LANES + lane];
                *place = (ones ? *place : 0) ^ lane_read(gang, op->all_operands[check->inputs], warp, lane);
            }
    }
    gang->registers = own;
}

/* Compilers pack and unpack structures with the same instructions that programs compute with. They shift by whole
 * bytes, and never `or` into a value that is wholly unset. */
static bool is_arithmetic(const Gang *gang, const Op *op, Unset input, uint32_t warp, uint32_t lane)
{
    const PtxOp kind = op->detail ? op->insn->op : PTX_OP_MOV;
    const uint64_t whole = input_mask(op, 0) & (op->all_operands[0].width == WIDTH_64 ? UINT64_MAX : UINT32_MAX);
    if (kind == PTX_OP_SHL || kind == PTX_OP_SHR)
        return lane_read(gang, op->all_operands[1], warp, lane) % 8 != 0;
    return input.bits == whole && (kind == PTX_OP_OR || kind == PTX_OP_NOT);
}

static uint64_t differing_bits(const Gang *gang, const Op *op, uint32_t warp, uint32_t lane)
{
    const uint64_t first = lane_read(gang, op->all_operands[0], warp, lane);
    return (first ^ lane_read(gang, op->all_operands[1], warp, lane)) & input_mask(op, 0);
}

static Unset result_of(const Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint64_t moved)
{
    const OpCheck *check = op_check(op);
    Unset all = {0, MARK_UNSET};
    bool arithmetic = check->flow != FLOW_MOVED;
    for (uint32_t i = 0; i < check->inputs; i++) {
        const Unset input = input_of(gang, op, i, warp, lane);
        if (!input.bits)
            continue;
        if (check->controls >> i & 1)
            return (Unset){UINT64_MAX, input.mark | MARK_COMPUTED};
        all = (Unset){all.bits | input.bits, MAX_OF(all.mark, input.mark)};
        arithmetic = arithmetic || is_arithmetic(gang, op, input, warp, lane);
    }
    const uint8_t mark = all.mark | (arithmetic ? MARK_COMPUTED : 0);
    switch ((Flow)check->flow) {
    case FLOW_SELECTED: return input_of(gang, op, !lane_read(gang, op->all_operands[2], warp, lane), warp, lane);
    case FLOW_MOVED: return (Unset){all.bits ? moved : 0, mark};
    case FLOW_BITWISE: return (Unset){all.bits, mark};
    case FLOW_CARRIED: return (Unset){all.bits | -all.bits, mark};
    case FLOW_EQUALITY:
        return (Unset){all.bits && !(differing_bits(gang, op, warp, lane) & ~all.bits) ? UINT64_MAX : 0, mark};
    default: return (Unset){all.bits ? UINT64_MAX : 0, mark};
    }
}

const Op *taint_compute(Gang *gang, const Op *op)
{
    const OpCheck *check = op_check(op);
    GangMask tainted = {0};
    for (uint32_t i = 0; i < check->inputs; i++)
        mask_add(&tainted, &gang->frame->taint->lanes[op->all_operands[i].offset / PLACE_BYTES]);
    for (uint32_t warp = 0; warp < GANG_WARPS; warp++)
        tainted.warp[warp] &= gang->lanes.warp[warp];
    if (!mask_any(&tainted)) {
        taint_clear_outputs(gang, op, &gang->lanes);
        return check->run(gang, op);
    }
    uint64_t moved[GANG_LANES];
    Unset results[GANG_LANES];
    if (check->flow == FLOW_MOVED)
        try_both_ways(gang, op, &tainted, moved);
    EACH_WARP (warp, gang->warps)
        EACH_LANE (lane, tainted.warp[warp]) {
            const uint32_t at = warp * WARP_LANES + lane;
            results[at] = result_of(gang, op, warp, lane, check->flow == FLOW_MOVED ? moved[at] : 0);
        }
    taint_clear_outputs(gang, op, &gang->lanes);
    for (uint32_t i = 0; i < check->outputs; i++)
        EACH_WARP (warp, gang->warps)
            EACH_LANE (lane, tainted.warp[warp])
                taint_set(gang, op->all_operands[check->inputs + i], warp, lane, results[warp * WARP_LANES + lane]);
    return check->run(gang, op);
}
