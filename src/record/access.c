#include "record/access.h"

#include <stdbool.h>

#include "base/alloc.h"

enum { ROW_BYTES = SHARED_BANKS * BANK_BYTES };

/* A set of up to a warp's worth of values. */
typedef struct Distinct {
    uint64_t used; /* a bit per slot */
    uint64_t slots[64];
} Distinct;

/* Whether the value is new. */
static inline bool distinct_add(Distinct *set, uint64_t value)
{
    uint64_t at = value * 0x9e3779b97f4a7c15u >> 58;
    for (; set->used >> at & 1; at = (at + 1) % COUNT_OF(set->slots))
        if (set->slots[at] == value)
            return false;
    set->used |= UINT64_C(1) << at;
    set->slots[at] = value;
    return true;
}

AccessCost access_sectors(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t size)
{
    Distinct seen;
    seen.used = 0;
    uint32_t sectors = 0;
    EACH_LANE (lane, lanes)
        sectors += distinct_add(&seen, addresses[lane] / SECTOR_BYTES);
    const uint32_t packed = (lane_count(lanes) * size + SECTOR_BYTES - 1) / SECTOR_BYTES;
    return (AccessCost){sectors, MIN_OF(sectors, packed)};
}

static bool partners_agree(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t flip)
{
    EACH_LANE (lane, lanes)
        if ((lanes >> (lane ^ flip) & 1) && addresses[lane] != addresses[lane ^ flip])
            return false;
    return true;
}

/* The most distinct words that the lanes want from one bank. An aligned wide access meets another in all of
 * its banks or in none, so its first word stands for it. */
static uint32_t deepest_bank(const uint64_t addresses[WARP_LANES], LaneMask lanes, BankRule rule)
{
    Distinct seen;
    seen.used = 0;
    uint8_t depth[SHARED_BANKS] = {0};
    uint32_t deepest = 0;
    EACH_LANE (lane, lanes) {
        const uint64_t word = addresses[lane] / BANK_BYTES;
        if ((rule == BANKS_ATOMIC || distinct_add(&seen, word)) && ++depth[word % SHARED_BANKS] > deepest)
            deepest++;
    }
    return deepest;
}

/* Adding the constant 1 has a machine instruction of its own, which counts the lanes that want each word. */
static bool is_increment(const PtxInsn *insn)
{
    const PtxOperand *addend = &insn->operands[insn->operand_count - 1];
    return ptx_has_modifier(insn, "add") && (insn->types[0] == PTX_U32 || insn->types[0] == PTX_S32) &&
           addend->kind == PTX_OPERAND_INTEGER && addend->value == 1;
}

BankRule access_bank_rule(const PtxInsn *insn)
{
    if (insn->op == PTX_OP_ATOM || insn->op == PTX_OP_RED)
        return insn->operand_count && is_increment(insn) ? BANKS_STORE : BANKS_ATOMIC;
    const bool loads = insn->op == PTX_OP_LD || insn->op == PTX_OP_LDU;
    return loads ? BANKS_LOAD : BANKS_STORE;
}

/* 8-byte accesses go by half-warps and 16-byte ones by quarter-warps. A load's groups merge in pairs when every
 * lane has the address of lane^1, or every lane that of lane^2. */
uint32_t access_group_lanes(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t size, BankRule rule)
{
    uint32_t group_lanes = ROW_BYTES / MAX_OF(size, BANK_BYTES);
    if (rule == BANKS_LOAD && size > BANK_BYTES &&
        (partners_agree(addresses, lanes, 1) || partners_agree(addresses, lanes, 2)))
        group_lanes *= 2;
    return group_lanes;
}

AccessCost access_wavefronts(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t size, BankRule rule)
{
    const uint32_t group_lanes = access_group_lanes(addresses, lanes, size, rule);
    uint32_t wavefronts = 0;
    for (uint32_t first = 0; first < WARP_LANES; first += group_lanes)
        wavefronts += deepest_bank(addresses, lanes & (ALL_LANES >> (WARP_LANES - group_lanes) << first), rule);
    const uint32_t packed = (lane_count(lanes) * size + ROW_BYTES - 1) / ROW_BYTES;
    return (AccessCost){wavefronts, MIN_OF(wavefronts, packed)};
}
