#include "twin/dataflow.h"

#include <string.h>

#include "twin/requests.h"
#include "twin/survey.h"

static bool uses_any(const PtxOperand *operands, uint32_t count, const bool *registers)
{
    for (const PtxOperand *operand = operands; count--; operand++)
        if (operand->kind == PTX_OPERAND_REGISTER ? registers[operand->reg]
                                                  : uses_any(operand->items, operand->item_count, registers))
            return true;
    return false;
}

static void mark(const PtxOperand *operands, uint32_t count, bool *registers)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        if (operand->kind == PTX_OPERAND_REGISTER)
            registers[operand->reg] = true;
        mark(operand->items, operand->item_count, registers);
    }
}

static void mark_sources(const PtxInsn *insn, bool *registers)
{
    if (insn->operand_count)
        mark(insn->operands + insn->has_result, insn->operand_count - insn->has_result, registers);
}

bool dataflow_defines(const PtxInsn *insn, const bool *registers)
{
    return insn->has_result && uses_any(insn->operands, 1, registers);
}

bool dataflow_defines_register(const PtxInsn *insn, uint32_t reg)
{
    if (!insn->has_result)
        return false;
    const PtxOperand *result = insn->operands;
    bool found = result->kind == PTX_OPERAND_REGISTER && result->reg == reg;
    for (uint32_t i = 0; i < result->item_count; i++)
        found |= result->items[i].kind == PTX_OPERAND_REGISTER && result->items[i].reg == reg;
    return found;
}

const bool *dataflow_read_registers(const PtxFunction *function, Arena *arena)
{
    bool *read = ARENA_NEW(arena, bool, function->register_count);
    for (uint32_t at = 0; at < function->insn_count; at++)
        mark_sources(&function->insns[at], read);
    return read;
}

/* What the probes of an instruction look at. */
static void mark_probed(const PtxInsn *insn, bool *registers)
{
    if (insn->guard != PTX_NONE)
        registers[insn->guard] = true;
    Requests requests;
    requests_of(insn, &requests);
    for (const Request *request = requests.items; request < requests.items + requests.count; request++) {
        if (request->space != PTX_LOCAL)
            mark(request->address, 1, registers);
        mark(request->source_size, request->source_size != NULL, registers);
        mark(&request->tile.stride, request->tile.lines != 0, registers);
    }
}

static bool steers(const PtxInsn *insn)
{
    return (ptx_op_properties(insn->op) & PTX_ENDS_BLOCK) || insn->op == PTX_OP_BAR || insn->op == PTX_OP_BARRIER ||
           (insn->op == PTX_OP_CALL && survey_callee(insn) != CALLEE_PRINTF && survey_callee(insn) != CALLEE_ASSERT);
}

static bool loads_launch_input(const PtxFunction *kernel, const PtxInsn *insn)
{
    if (insn->op != PTX_OP_LD || insn->spaces[0] != PTX_PARAM || insn->operand_count < 2 ||
        !insn->operands[1].item_count)
        return false;
    const PtxVariable *variable = insn->operands[1].items[0].variable;
    bool found = !variable; /* only a kernel's own parameters can be read through a register */
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        found |= kernel->parameters[i] == variable;
    return found && kernel->is_kernel;
}

static bool runs_without_memory(const PtxFunction *kernel, const PtxInsn *insn)
{
    const unsigned properties = ptx_op_properties(insn->op);
    if (insn->op == PTX_OP_LD)
        return insn->spaces[0] == PTX_CONST || loads_launch_input(kernel, insn);
    if (insn->op == PTX_OP_CALL || insn->op == PTX_OP_WMMA || insn->op == PTX_OP_WGMMA)
        return false;
    return properties == PTX_PURE || properties == PTX_WARP_WIDE || steers(insn);
}

/* Whether the result is a product that ptxas may fuse, or such a one negated or copied. If so, it is marked. */
static bool passes_on_product(const PtxInsn *insn, bool *products)
{
    const bool passes = (insn->op == PTX_OP_NEG || insn->op == PTX_OP_MOV) && insn->operand_count == 2 &&
                        uses_any(&insn->operands[1], 1, products);
    if (!passes && !survey_may_fuse(insn))
        return false;
    mark(insn->operands, insn->has_result, products);
    return true;
}

static bool reads_carry(const PtxInsn *insn)
{
    return insn->op == PTX_OP_ADDC || insn->op == PTX_OP_SUBC || insn->op == PTX_OP_MADC;
}

const bool *dataflow_unbroken(const PtxFunction *function, const bool *kept, Arena *arena)
{
    bool *within = ARENA_NEW(arena, bool, function->insn_count);
    bool *products = ARENA_NEW(arena, bool, function->register_count);
    uint32_t *made_at = ARENA_NEW(arena, uint32_t, function->register_count), carry_at = 0;
    for (uint32_t at = 0; at < function->insn_count; at++) {
        const PtxInsn *insn = &function->insns[at];
        if (reads_carry(insn))
            memset(&within[carry_at + 1], true, at - carry_at);
        if (ptx_has_modifier(insn, "cc"))
            carry_at = at;
        for (uint32_t i = insn->has_result; i < insn->operand_count; i++) {
            const PtxOperand *source = &insn->operands[i];
            if (source->kind == PTX_OPERAND_REGISTER && products[source->reg])
                memset(&within[made_at[source->reg] + 1], true, at - made_at[source->reg]);
        }
        const bool is_product = (!kept || kept[at]) && passes_on_product(insn, products);
        if (insn->has_result && insn->operands[0].kind == PTX_OPERAND_REGISTER) {
            products[insn->operands[0].reg] = is_product;
            made_at[insn->operands[0].reg] = at;
        }
    }
    return within;
}

/* Whether ptxas fuses a product depends on all its uses, so a slice may not keep just some of them. */
static bool splits_a_product(const PtxFunction *kernel, const bool *kept, Arena *arena)
{
    bool *products = ARENA_NEW(arena, bool, kernel->register_count);
    for (uint32_t at = 0; at < kernel->insn_count; at++)
        if (kept[at])
            passes_on_product(&kernel->insns[at], products);
    for (uint32_t at = 0; at < kernel->insn_count; at++)
        if (!kept[at] && uses_any(kernel->insns[at].operands, kernel->insns[at].operand_count, products))
            return true;
    return false;
}

const bool *dataflow_dry_slice(const PtxFunction *kernel, Arena *arena)
{
    bool *kept = ARENA_NEW(arena, bool, kernel->insn_count), *needed = ARENA_NEW(arena, bool, kernel->register_count);
    for (uint32_t at = 0; at < kernel->insn_count; at++)
        mark_probed(&kernel->insns[at], needed);
    bool needs_carry = false;
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t at = kernel->insn_count; at--;) {
            const PtxInsn *insn = &kernel->insns[at];
            if (kept[at] ||
                !(steers(insn) || dataflow_defines(insn, needed) || (needs_carry && ptx_has_modifier(insn, "cc"))))
                continue;
            if (!runs_without_memory(kernel, insn))
                return NULL;
            kept[at] = grew = true;
            needs_carry |= reads_carry(insn);
            mark_sources(insn, needed);
        }
    }
    return splits_a_product(kernel, kept, arena) ? NULL : kept;
}

static bool may_give_loaded_pointer(const PtxFunction *function, const PtxInsn *insn, const bool *loaded)
{
    if (insn->op == PTX_OP_CALL)
        return true;
    if (ptx_type_bits(insn->types[0]) < 64)
        return false;
    switch (insn->op) {
    case PTX_OP_MUL:
    case PTX_OP_SHL: return false; /* what gets scaled is an index */
    case PTX_OP_MAD: return uses_any(&insn->operands[insn->operand_count - 1], 1, loaded);
    case PTX_OP_MOV:
        if (insn->operands[insn->operand_count - 1].kind == PTX_OPERAND_VECTOR)
            return true;
        break;
    default:
        if (ptx_op_properties(insn->op) & PTX_READS)
            return !loads_launch_input(function, insn);
    }
    return uses_any(insn->operands + 1, insn->operand_count - 1, loaded);
}

bool dataflow_follows_pointers(const PtxFunction *function, Arena *arena)
{
    bool *loaded = ARENA_NEW(arena, bool, function->register_count);
    bool *done = ARENA_NEW(arena, bool, function->insn_count);
    for (uint32_t i = 0; i < function->parameter_count; i++)
        if (function->parameters[i]->reg != PTX_NONE)
            loaded[function->parameters[i]->reg] = true;
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t at = 0; at < function->insn_count; at++) {
            const PtxInsn *insn = &function->insns[at];
            if (!done[at] && insn->has_result && may_give_loaded_pointer(function, insn, loaded)) {
                mark(insn->operands, 1, loaded);
                done[at] = grew = true;
            }
        }
    }
    for (uint32_t at = 0; at < function->insn_count; at++) {
        Requests requests;
        requests_of(&function->insns[at], &requests);
        for (const Request *request = requests.items; request < requests.items + requests.count; request++)
            if (request->writes && (request->space == PTX_GLOBAL || request->space == PTX_GENERIC) &&
                uses_any(request->address, 1, loaded))
                return true;
    }
    return false;
}

static void add_backward_jumps(const PtxOperand *operands, uint32_t count, uint32_t at, uint32_t *steps)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        if (operand->kind == PTX_OPERAND_LABEL && operand->value <= at) {
            steps[operand->value]++;
            steps[at + 1]--;
        }
        add_backward_jumps(operand->items, operand->item_count, at, steps);
    }
}

const uint32_t *dataflow_loop_depths(const PtxFunction *function, Arena *arena)
{
    uint32_t *depths = ARENA_NEW(arena, uint32_t, function->insn_count + 1);
    for (uint32_t at = 0; at < function->insn_count; at++)
        add_backward_jumps(function->insns[at].operands, function->insns[at].operand_count, at, depths);
    for (uint32_t at = 1; at < function->insn_count; at++)
        depths[at] += depths[at - 1];
    return depths;
}
