#include "twin/survey.h"

#include <string.h>

#include "ptx/flow.h"
#include "ptx/source.h"
#include "twin/dataflow.h"
#include "twin/requests.h"
#include "twin/twin.h"

Callee survey_callee(const PtxInsn *call)
{
    static const struct {
        const char *name;
        Callee callee;
    } known[] = {
        {"vprintf", CALLEE_PRINTF}, {"__assertfail", CALLEE_ASSERT}, {"malloc", CALLEE_HEAP}, {"free", CALLEE_HEAP}};
    const PtxFunction *function = call->operands[1].function;
    if (function && function->has_body)
        return CALLEE_DEFINED;
    for (size_t i = 0; function && i < COUNT_OF(known); i++)
        if (strcmp(function->name, known[i].name) == 0)
            return known[i].callee;
    return CALLEE_UNKNOWN;
}

bool survey_fails(const PtxInsn *insn)
{
    return insn->op == PTX_OP_TRAP || (insn->op == PTX_OP_CALL && survey_callee(insn) == CALLEE_ASSERT);
}

static bool has_any_modifier(const PtxInsn *insn, const char *const *modifiers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ptx_has_modifier(insn, modifiers[i]))
            return true;
    return false;
}

bool survey_polls(const PtxInsn *insn, const bool *read)
{
    static const char *const fresh[] = {"volatile", "relaxed", "acquire", "mmio", "cv", "cg"};
    switch (insn->op) {
    case PTX_OP_LD: return has_any_modifier(insn, fresh, COUNT_OF(fresh));
    case PTX_OP_ATOM: return dataflow_defines(insn, read);
    case PTX_OP_FENCE:
    case PTX_OP_MEMBAR:
    case PTX_OP_MBARRIER:
    case PTX_OP_NANOSLEEP: return true;
    default: return false;
    }
}

bool survey_may_fuse(const PtxInsn *insn)
{
    static const char *const roundings[] = {"rn", "rz", "rm", "rp"};
    return insn->op == PTX_OP_MUL && ptx_type_kind(insn->types[0]) == PTX_KIND_FLOAT &&
           !has_any_modifier(insn, roundings, COUNT_OF(roundings));
}

bool survey_is_literal(const PtxVariable *variable)
{
    static const char *const marks[] = {"$str", "__unnamed", "__const_$", "__cudart_", "_$_str"};
    for (size_t i = 0; !variable->relocation_count && i < COUNT_OF(marks); i++)
        if (strstr(variable->name, marks[i]))
            return true;
    return false;
}

static bool refuse(const PtxModule *module, const PtxInsn *insn, const char *what, const char *name, Error *error)
{
    const PtxLocation *location = ptx_user_location(module, insn);
    if (location)
        return error_set(error, "the gpu engine cannot count %s%s (%s:%u)", what, name, location->file, location->line);
    return error_set(error, "the gpu engine cannot count %s%s (PTX line %u)", what, name, insn->ptx_line);
}

static bool survey_insn(const PtxModule *module, const PtxInsn *insn, TwinTraits *traits, Error *error)
{
    Requests requests;
    if (!requests_of(insn, &requests))
        return refuse(module, insn, "", insn->mnemonic, error);
    traits->may_fail |= survey_fails(insn);
    traits->irreversible |= insn->op == PTX_OP_SUST || insn->op == PTX_OP_SURED;
    if (insn->op != PTX_OP_CALL) {
        for (uint32_t i = 0; i < insn->operand_count; i++)
            traits->takes_code_address |= insn->operands[i].kind == PTX_OPERAND_FUNCTION;
        return true;
    }
    /* A pointer in memory leads to the original's code, which counts nothing. */
    const PtxFunction *callee = insn->operands[1].function;
    if (survey_callee(insn) == CALLEE_UNKNOWN)
        return refuse(module, insn, callee ? "a call to " : "a call through a pointer", callee ? callee->name : "",
                      error);
    traits->irreversible |= survey_callee(insn) == CALLEE_HEAP;
    return true;
}

static bool survey_function(const PtxModule *module, const PtxFunction *function, Arena *arena, TwinTraits *traits,
                            Error *error)
{
    const bool *read = dataflow_read_registers(function, arena);
    const uint32_t *depths = dataflow_loop_depths(function, arena);
    for (uint32_t at = 0; at < function->insn_count; at++) {
        const PtxInsn *insn = &function->insns[at];
        if (!survey_insn(module, insn, traits, error))
            return false;
        traits->loops |= depths[at] != 0;
        traits->has_barriers |= insn->op == PTX_OP_BAR || insn->op == PTX_OP_BARRIER;
        traits->may_wait |=
            (depths[at] || !function->is_kernel) && insn->spaces[0] != PTX_SHARED && survey_polls(insn, read);
    }
    traits->follows_pointers |= dataflow_follows_pointers(function, arena);
    return true;
}

static bool survey_variable(const PtxVariable *variable, Error *error)
{
    const bool lasts = variable->space == PTX_GLOBAL || variable->space == PTX_CONST;
    if (ptx_type_kind(variable->type) == PTX_KIND_OPAQUE)
        return error_set(error, "the gpu engine cannot count with the texture or surface reference %s", variable->name);
    if (lasts && variable->owner && !survey_is_literal(variable))
        return error_set(error, "the gpu engine cannot reach %s, a variable within a PTX function", variable->name);
    return true;
}

/* For an instruction of a dry twin. */
static bool gives_the_same_each_launch(const PtxInsn *insn)
{
    static const char *const steady[] = {"%tid", "%ntid", "%ctaid", "%nctaid", "%lane"};
    for (uint32_t i = 0; i < insn->operand_count; i++) {
        bool is_steady = insn->operands[i].kind != PTX_OPERAND_SPECIAL;
        for (size_t s = 0; !is_steady && s < COUNT_OF(steady); s++)
            is_steady = string_starts_with(insn->operands[i].name, steady[s]);
        if (!is_steady)
            return false;
    }
    return insn->op != PTX_OP_LD || insn->spaces[0] != PTX_CONST;
}

typedef enum Visit { UNVISITED, ON_THE_STACK, LEFT } Visit;

static bool recurses(const PtxFunction *function, Visit *visits)
{
    if (visits[function->index] != UNVISITED)
        return visits[function->index] == ON_THE_STACK;
    visits[function->index] = ON_THE_STACK;
    for (uint32_t at = 0; at < function->insn_count; at++)
        if (function->insns[at].op == PTX_OP_CALL && recurses(function->insns[at].operands[1].function, visits))
            return true;
    visits[function->index] = LEFT;
    return false;
}

bool twin_survey(const PtxModule *module, const PtxFunction *kernel, TwinTraits *traits, Error *error)
{
    Arena arena = {0};
    const PtxReach reach = ptx_reach(module, kernel, &arena);
    *traits = (TwinTraits){0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < module->function_count; i++)
        ok = !reach.functions[i] || survey_function(module, module->functions[i], &arena, traits, error);
    for (uint32_t i = 0; ok && i < module->variable_count; i++)
        ok = !reach.variables[i] || survey_variable(module->variables[i], error);
    traits->recurses = ok && recurses(kernel, ARENA_NEW(&arena, Visit, module->function_count));
    const bool *slice = ok ? dataflow_dry_slice(kernel, &arena) : NULL;
    traits->repeats = traits->runs_dry = slice != NULL;
    for (uint32_t at = 0; slice && at < kernel->insn_count; at++)
        traits->repeats &= !slice[at] || gives_the_same_each_launch(&kernel->insns[at]);
    arena_free(&arena);
    return ok;
}
