#include "runtime/signalling.h"

#include "base/alloc.h"
#include "ptx/flow.h"

static void mark_read(const PtxOperand *operand, bool *read)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        read[operand->reg] = true;
    for (uint32_t i = 0; i < operand->item_count; i++)
        mark_read(&operand->items[i], read);
}

static const bool *registers_read(const PtxFunction *function, Arena *arena)
{
    bool *read = ARENA_NEW(arena, bool, function->register_count + 1);
    for (const PtxInsn *insn = function->insns; insn < function->insns + function->insn_count; insn++)
        for (uint32_t i = insn->has_result; i < insn->operand_count; i++)
            mark_read(&insn->operands[i], read);
    return read;
}

static bool bypasses_l1(const PtxInsn *insn)
{
    static const char *const MODIFIERS[] = {"volatile", "relaxed", "acquire", "release", "mmio", "cv", "cg", "wt"};
    for (size_t i = 0; i < COUNT_OF(MODIFIERS); i++)
        if (ptx_has_modifier(insn, MODIFIERS[i]))
            return true;
    return false;
}

static bool signals_by_memory(const PtxInsn *insn, const bool *read)
{
    const bool global = insn->spaces[0] == PTX_GLOBAL || insn->spaces[0] == PTX_GENERIC;
    switch (insn->op) {
    case PTX_OP_FENCE:
    case PTX_OP_MEMBAR: return true;
    case PTX_OP_LD:
    case PTX_OP_ST: return global && bypasses_l1(insn);
    case PTX_OP_ATOM:
        return global && insn->operand_count &&
               (insn->operands[0].kind != PTX_OPERAND_REGISTER || read[insn->operands[0].reg]);
    default: return false;
    }
}

Signalling kernel_signalling(const PtxModule *module, const PtxFunction *kernel)
{
    Arena arena = {0};
    const PtxReach reach = ptx_reach(module, kernel, &arena);
    Signalling found = SIGNALS_NEVER;
    for (uint32_t f = 0; f < module->function_count && found != SIGNALS_BY_MEMORY; f++) {
        const PtxFunction *function = module->functions[f];
        const bool *read = reach.functions[f] ? registers_read(function, &arena) : NULL;
        for (uint32_t i = 0; read && i < function->insn_count && found != SIGNALS_BY_MEMORY; i++)
            if (signals_by_memory(&function->insns[i], read))
                found = SIGNALS_BY_MEMORY;
            else if (function->insns[i].op == PTX_OP_NANOSLEEP)
                found = SIGNALS_PERHAPS;
    }
    arena_free(&arena);
    return found;
}
