#include "record/totals.h"

#include <stdlib.h>

static bool is_branch(const PtxInsn *insn)
{
    return insn->op == PTX_OP_BRX || (insn->op == PTX_OP_BRA && insn->guard != PTX_NONE);
}

static bool is_atomic(const PtxInsn *insn)
{
    return insn->op == PTX_OP_ATOM || insn->op == PTX_OP_RED || insn->op == PTX_OP_SURED;
}

static bool is_block_barrier(const PtxInsn *insn)
{
    return (insn->op == PTX_OP_BAR || insn->op == PTX_OP_BARRIER) && !ptx_has_modifier(insn, "warp") &&
           !ptx_has_modifier(insn, "cluster");
}

static bool stores_to_global(const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_ST:
    case PTX_OP_SUST: return true;
    case PTX_OP_CP: return insn->spaces[0] == PTX_GLOBAL; /* the destination is written first */
    case PTX_OP_WMMA: return ptx_has_modifier(insn, "store");
    default: return false;
    }
}

/* Reads a part of a shape such as "m16n8k8". 0 if the text does not go on with that letter and a number. */
static uint64_t take_extent(const char **at, char letter)
{
    if (**at != letter)
        return 0;
    char *end;
    const uint64_t extent = strtoull(*at + 1, &end, 10);
    *at = end;
    return extent;
}

/* 2mnk for the shape of a floating-point matrix instruction, per warp. */
static uint64_t tensor_flops(const PtxInsn *insn)
{
    if (ptx_type_kind(insn->types[0]) != PTX_KIND_FLOAT)
        return 0;
    for (uint32_t i = 0; i < insn->modifier_count; i++) {
        const char *at = insn->modifiers[i];
        const uint64_t m = take_extent(&at, 'm'), n = take_extent(&at, 'n'), k = take_extent(&at, 'k');
        const uint64_t flops = 2 * m * n * k;
        if (!flops)
            continue;
        if (insn->op == PTX_OP_WGMMA) /* four warps share one product */
            return flops / 4;
        const bool four_products = m == 8 && n == 8 && k == 4 && insn->types[0] != PTX_F64;
        return four_products ? 4 * flops : flops;
    }
    return 0;
}

static void add_scalar_flops(Totals *totals, PtxType type, uint64_t flops)
{
    switch (type) {
    case PTX_F16:
    case PTX_BF16: totals->flops_fp16 += flops; break;
    case PTX_F16X2:
    case PTX_BF16X2: totals->flops_fp16 += 2 * flops; break;
    case PTX_F32: totals->flops_fp32 += flops; break;
    case PTX_F64: totals->flops_fp64 += flops; break;
    default: break;
    }
}

static void add_flops(Totals *totals, const PtxInsn *insn, uint64_t lanes)
{
    switch (insn->op) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL: add_scalar_flops(totals, insn->types[0], lanes); break;
    case PTX_OP_FMA:
    case PTX_OP_MAD: add_scalar_flops(totals, insn->types[0], 2 * lanes); break;
    case PTX_OP_MMA:
    case PTX_OP_WMMA:
    case PTX_OP_WGMMA:
        if (insn->op != PTX_OP_WMMA || ptx_has_modifier(insn, "mma"))
            totals->flops_tensor += lanes / WARP_LANES * tensor_flops(insn);
        break;
    default: break;
    }
}

GlobalUse global_use_of(const PtxInsn *insn)
{
    return is_atomic(insn) ? GLOBAL_ATOMIC : stores_to_global(insn) ? GLOBAL_STORE : GLOBAL_LOAD;
}

static void add_global(Totals *totals, const PtxInsn *insn, const InsnCounts *counts)
{
    if (is_atomic(insn)) {
        totals->global_atomic_sectors += counts->global_sectors;
    } else if (stores_to_global(insn)) {
        totals->global_store_requests += counts->global_requests;
        totals->global_store_sectors += counts->global_sectors;
        totals->global_store_sectors_ideal += counts->global_sectors_ideal;
    } else {
        totals->global_load_requests += counts->global_requests;
        totals->global_load_sectors += counts->global_sectors;
        totals->global_load_sectors_ideal += counts->global_sectors_ideal;
    }
}

void totals_add(Totals *totals, const PtxInsn *insn, const InsnCounts *counts)
{
    totals->warp_instructions += counts->warps;
    totals->thread_instructions += counts->lanes;
    if (is_branch(insn)) {
        totals->branches += counts->warps;
        totals->divergent_branches += counts->divergent;
    }
    add_flops(totals, insn, counts->enabled);
    if (counts->global_requests)
        add_global(totals, insn, counts);
    totals->shared_requests += counts->shared_requests;
    totals->shared_wavefronts += counts->shared_wavefronts;
    totals->shared_wavefronts_ideal += counts->shared_wavefronts_ideal;
    if (counts->local_lanes)
        totals->local_bytes += counts->local_lanes * (ptx_type_bits(insn->types[0]) / 8 * insn->vector);
    if (is_atomic(insn))
        totals->atomics += counts->enabled;
    if (is_block_barrier(insn) && counts->enabled)
        totals->barriers += counts->warps;
}

Totals totals_of(const PtxModule *module, const CountSet *set)
{
    Totals totals = {0};
    for (size_t i = 0; i < set->rows.count; i++)
        totals_add(&totals, &module->insns[set->rows.items[i].insn], &set->rows.items[i].counts);
    return totals;
}
