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

static bool may_signal(const PtxInsn *insn, const bool *read)
{
    const bool global = insn->spaces[0] == PTX_GLOBAL || insn->spaces[0] == PTX_GENERIC;
    switch (insn->op) {
    case PTX_OP_FENCE:
    case PTX_OP_MEMBAR:
    case PTX_OP_NANOSLEEP: return true;
    case PTX_OP_LD:
    case PTX_OP_ST: return global && bypasses_l1(insn);
    case PTX_OP_ATOM:
        return global && insn->operand_count &&
               (insn->operands[0].kind != PTX_OPERAND_REGISTER || read[insn->operands[0].reg]);
    default: return false;
    }
}

bool kernel_may_signal(const PtxModule *module, const PtxFunction *kernel)
{
    Arena arena = {0};
    const PtxReach reach = ptx_reach(module, kernel, &arena);
    bool found = false;
    for (uint32_t f = 0; f < module->function_count && !found; f++) {
        const PtxFunction *function = module->functions[f];
        const bool *read = reach.functions[f] ? registers_read(function, &arena) : NULL;
        for (uint32_t i = 0; read && i < function->insn_count && !found; i++)
            found = may_signal(&function->insns[i], read);
    }
    arena_free(&arena);
    return found;
}
