#include "advice/code.h"

struct Code {
    const ProfileModule *module;
    uint32_t *shared_offsets;
    FunctionCode **functions;
    Loops *loops;
    Arena arena;
};

Code *code_open(const ProfileKernel *kernel)
{
    const PtxModule *ptx = kernel->module->ptx;
    Code *code = alloc_zeroed(1, sizeof *code);
    code->module = kernel->module;
    code->functions = ARENA_NEW(&code->arena, FunctionCode *, ptx->function_count);
    code->loops = ARENA_NEW(&code->arena, Loops, ptx->function_count);
    code->shared_offsets = ARENA_NEW(&code->arena, uint32_t, ptx->variable_count);
    const PtxFunction *function = ptx_find_function(ptx, kernel->symbol);
    if (function) {
        const PtxReach reach = ptx_reach(ptx, function, &code->arena);
        ptx_shared_layout(ptx, &reach, code->shared_offsets);
    }
    return code;
}

void code_close(Code *code)
{
    if (code)
        arena_free(&code->arena);
    free(code);
}

const FunctionCode *code_around(Code *code, const PtxInsn *insn)
{
    const PtxFunction *function = code->module->owner_of[insn->index];
    FunctionCode **known = &code->functions[function->index];
    if (!*known) {
        *known = ARENA_NEW(&code->arena, FunctionCode, 1);
        **known = (FunctionCode){function, ptx_flow(function, &code->arena),
                                 values_of(function, code->shared_offsets, &code->arena)};
        code->loops[function->index] = loops_of(function, &(*known)->flow, &code->arena);
    }
    return *known;
}

const Loop *loop_around(Code *code, const PtxInsn *insn)
{
    const FunctionCode *around = code_around(code, insn);
    return code->loops[around->function->index].around[around->flow.block_of[insn - around->function->insns]];
}
