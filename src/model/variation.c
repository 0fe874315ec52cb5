#include "model/variation.h"

#include "base/text.h"

static Variation special_variation(const char *name)
{
    const bool is_x = string_ends_with(name, ".x");
    if (string_starts_with(name, "%tid"))
        return is_x ? VARIES_THREAD_X : VARIES_THREAD_YZ;
    if (string_starts_with(name, "%ctaid") || string_starts_with(name, "%clusterid"))
        return is_x ? VARIES_BLOCK_X : VARIES_BLOCK_YZ;
    return string_starts_with(name, "%lane") || string_starts_with(name, "%warpid") ? VARIES_THREAD_X : 0;
}

Variation variation_of(const Variation *registers, const PtxOperand *operand)
{
    Variation variation = operand->kind == PTX_OPERAND_REGISTER  ? registers[operand->reg]
                          : operand->kind == PTX_OPERAND_SPECIAL ? special_variation(operand->name)
                                                                 : 0;
    for (uint32_t i = 0; i < operand->item_count; i++)
        variation |= variation_of(registers, &operand->items[i]);
    return variation;
}

/* What an instruction adds to the variation of its sources. */
static Variation own_variation(const PtxFunction *function, const PtxInsn *insn)
{
    const unsigned properties = ptx_op_properties(insn->op);
    if (insn->op == PTX_OP_ATOM || insn->op == PTX_OP_CALL)
        return VARIES_ANYHOW;
    if (!(properties & PTX_READS))
        return 0;
    switch (insn->spaces[0]) {
    case PTX_PARAM: return function->is_kernel ? 0 : VARIES_ANYHOW;
    case PTX_LOCAL: return VARIES_ANYHOW;
    case PTX_SHARED: return VARIES_LOADED | VARIES_BLOCK_X;
    default: return VARIES_LOADED;
    }
}

/* Returns whether any register changed. */
static bool widen(Variation *registers, const PtxOperand *target, Variation variation)
{
    bool changed = target->kind == PTX_OPERAND_REGISTER && variation & ~registers[target->reg];
    if (changed)
        registers[target->reg] |= variation;
    for (uint32_t i = 0; i < target->item_count; i++)
        changed |= widen(registers, &target->items[i], variation);
    return changed;
}

const Variation *variations_of(const PtxFunction *function, Arena *arena)
{
    Variation *registers = ARENA_NEW(arena, Variation, function->register_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (const PtxInsn *insn = function->insns; insn < function->insns + function->insn_count; insn++) {
            if (!insn->has_result)
                continue;
            Variation variation = own_variation(function, insn);
            for (uint32_t i = 1; i < insn->operand_count; i++)
                variation |= variation_of(registers, &insn->operands[i]);
            changed |= widen(registers, &insn->operands[0], variation);
        }
    }
    return registers;
}
