#include "exec/check/survey.h"

#include <string.h>

#include "base/alloc.h"
#include "ptx/flow.h"

#define SEVERAL (PTX_NONE - 1)

enum { MOST_DEPTH = 12 };

static uint64_t sources_in(const PtxOperand *operand, const uint64_t *sources)
{
    uint64_t found = operand->kind == PTX_OPERAND_REGISTER ? sources[operand->reg] : 0;
    if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_GLOBAL)
        found = SOURCE_VARIABLE;
    for (uint32_t i = 0; i < operand->item_count; i++)
        found |= sources_in(&operand->items[i], sources);
    return found;
}

static bool add_sources(const PtxOperand *operand, uint64_t *sources, uint64_t added)
{
    bool grew = operand->kind == PTX_OPERAND_REGISTER && added & ~sources[operand->reg];
    if (grew)
        sources[operand->reg] |= added;
    for (uint32_t i = 0; i < operand->item_count; i++)
        grew |= add_sources(&operand->items[i], sources, added);
    return grew;
}

static uint64_t sources_of_load(const PtxFunction *kernel, const PtxInsn *insn)
{
    const uint32_t bits = ptx_type_bits(insn->types[0]);
    const PtxOperand *address = insn->operand_count > 1 ? &insn->operands[1] : NULL;
    if (address && address->kind == PTX_OPERAND_ADDRESS && address->item_count &&
        address->items->kind == PTX_OPERAND_VARIABLE)
        for (uint32_t i = 0; i < kernel->parameter_count; i++)
            if (kernel->parameters[i] == address->items->variable) {
                const uint64_t offset = ptx_parameter_offset(kernel, i) + address->value + address->items->value;
                uint64_t found = 0;
                for (uint64_t at = 0; at < (uint64_t)insn->vector * bits / 8; at += MAX_OF(bits / 8, 1u))
                    found |= source_of_word((offset + at) / 8);
                return found;
            }
    return bits >= 64 ? SOURCE_UNKNOWN : 0;
}

static uint64_t sources_of_result(const PtxFunction *kernel, const PtxInsn *insn, const uint64_t *sources)
{
    if (ptx_op_properties(insn->op) & PTX_READS)
        return sources_of_load(kernel, insn);
    if (insn->op == PTX_OP_CALL ||
        (insn->op == PTX_OP_MOV && insn->operand_count == 2 && insn->operands[1].kind == PTX_OPERAND_VECTOR))
        return SOURCE_UNKNOWN;
    uint64_t found = 0;
    for (uint32_t i = 1; i < insn->operand_count; i++)
        found |= sources_in(&insn->operands[i], sources);
    return found;
}

static bool may_write_global(const PtxInsn *insn)
{
    return ptx_op_properties(insn->op) & PTX_WRITES &&
           (insn->spaces[0] == PTX_GENERIC || insn->spaces[0] == PTX_GLOBAL);
}

static bool callees_write_global(const PtxModule *module, const PtxFunction *kernel, Arena *arena)
{
    const PtxReach reach = ptx_reach(module, kernel, arena);
    for (uint32_t i = 0; i < module->function_count; i++)
        for (uint32_t at = 0; reach.functions[i] && i != kernel->index && at < module->functions[i]->insn_count; at++)
            if (may_write_global(&module->functions[i]->insns[at]))
                return true;
    return false;
}

uint64_t survey_stores(const PtxModule *module, const PtxFunction *kernel)
{
    Arena arena = {0};
    uint64_t *sources = ARENA_NEW(&arena, uint64_t, kernel->register_count + 1);
    const PtxInsn *end = kernel->insns + kernel->insn_count;
    for (bool grew = true; grew;) {
        grew = false;
        for (const PtxInsn *insn = kernel->insns; insn < end; insn++)
            if (insn->has_result)
                grew |= add_sources(insn->operands, sources, sources_of_result(kernel, insn, sources));
    }
    uint64_t found = callees_write_global(module, kernel, &arena) ? SOURCE_UNKNOWN : 0;
    for (const PtxInsn *insn = kernel->insns; insn < end; insn++)
        for (uint32_t i = 0; may_write_global(insn) && i < insn->operand_count; i++)
            if (insn->operands[i].kind == PTX_OPERAND_ADDRESS)
                found |= sources_in(&insn->operands[i], sources);
    arena_free(&arena);
    return found;
}

static unsigned uses_in(const PtxOperand *operand, const uint8_t *uses)
{
    unsigned found = operand->kind == PTX_OPERAND_REGISTER ? uses[operand->reg] : 0;
    for (uint32_t i = 0; i < operand->item_count; i++)
        found |= uses_in(&operand->items[i], uses);
    return found;
}

static bool add_uses(const PtxOperand *operand, uint8_t *uses, unsigned added)
{
    bool grew = operand->kind == PTX_OPERAND_REGISTER && added & ~(unsigned)uses[operand->reg];
    if (grew)
        uses[operand->reg] |= (uint8_t)added;
    for (uint32_t i = 0; operand->kind != PTX_OPERAND_ADDRESS && i < operand->item_count; i++)
        grew |= add_uses(&operand->items[i], uses, added);
    return grew;
}

static void note_definitions(const PtxOperand *operand, uint32_t *definitions, uint32_t position)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        definitions[operand->reg] = definitions[operand->reg] == PTX_NONE ? position : SEVERAL;
    for (uint32_t i = 0; i < operand->item_count; i++)
        note_definitions(&operand->items[i], definitions, position);
}

unsigned survey_uses(const Survey *survey, const PtxInsn *insn)
{
    return insn->has_result ? uses_in(insn->operands, survey->uses) : 0;
}

uint8_t survey_unread_elements(const Survey *survey, const PtxInsn *load)
{
    uint8_t unread = 0;
    for (uint32_t i = 0; load->has_result && i < load->operands->item_count; i++)
        unread |= (uint8_t)(!uses_in(&load->operands->items[i], survey->uses) << i);
    return unread;
}

static void note_reads(const PtxOperand *operand, uint8_t *uses)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        uses[operand->reg] |= USE_ANY;
    for (uint32_t i = 0; i < operand->item_count; i++)
        note_reads(&operand->items[i], uses);
}

static bool is_result(const PtxFunction *function, const PtxOperand *address)
{
    for (uint32_t i = 0; address->item_count && i < function->result_count; i++)
        if (address->items->variable == function->results[i])
            return true;
    return false;
}

/* What a function returns may be used in any way. */
static void seed_uses(const Survey *survey, const PtxInsn *insn)
{
    for (uint32_t i = insn->has_result; i < insn->operand_count; i++)
        note_reads(&insn->operands[i], survey->uses);
    if (insn->guard != PTX_NONE)
        survey->uses[insn->guard] |= USE_BRANCH;
    if (insn->op == PTX_OP_ATOM && insn->operand_count > 3 && ptx_has_modifier(insn, "cas"))
        add_uses(&insn->operands[2], survey->uses, USE_SWAP);
    if (insn->op == PTX_OP_ST && insn->operand_count > 1 && is_result(survey->function, insn->operands))
        add_uses(&insn->operands[1], survey->uses, USE_BRANCH);
}

Survey survey_registers(const PtxFunction *function, Arena *arena)
{
    const Survey survey = {function, ARENA_NEW(arena, uint8_t, function->register_count + 1),
                           ARENA_NEW(arena, uint32_t, function->register_count + 1)};
    for (uint32_t reg = 0; reg < function->register_count; reg++)
        survey.definitions[reg] = PTX_NONE;
    for (uint32_t at = 0; at < function->insn_count; at++) {
        seed_uses(&survey, &function->insns[at]);
        if (function->insns[at].has_result)
            note_definitions(function->insns[at].operands, survey.definitions, at);
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t at = function->insn_count; at-- > 0;) {
            const PtxInsn *insn = &function->insns[at];
            const unsigned uses = ptx_op_properties(insn->op) & PTX_READS ? 0 : survey_uses(&survey, insn);
            for (uint32_t i = 1; uses && i < insn->operand_count; i++)
                grew |= add_uses(&insn->operands[i], survey.uses, uses);
        }
    }
    return survey;
}

/* Positions from `first` to `last`, or none. */
typedef struct Loop {
    uint32_t first, last;
} Loop;

static Loop loop_around(const PtxFunction *function, uint32_t position)
{
    for (uint32_t at = position; at < function->insn_count; at++) {
        const PtxInsn *insn = &function->insns[at];
        if (insn->op == PTX_OP_BRA && insn->operand_count && insn->operands[0].value <= position)
            return (Loop){(uint32_t)insn->operands[0].value, at};
    }
    return (Loop){1, 0};
}

/* Whether a value is set in several places, or is a comparison or conversion of one that is. */
static bool is_flag(const Survey *survey, const PtxOperand *operand, uint32_t depth)
{
    if (operand->kind != PTX_OPERAND_REGISTER)
        return false;
    const uint32_t position = survey->definitions[operand->reg];
    if (position >= SEVERAL || depth == MOST_DEPTH)
        return true;
    const PtxInsn *insn = &survey->function->insns[position];
    bool found = insn->op == PTX_OP_LD && insn->spaces[0] != PTX_PARAM && insn->spaces[0] != PTX_GLOBAL;
    for (uint32_t i = 1; ptx_op_properties(insn->op) & PTX_PURE && i < insn->operand_count; i++)
        found = found || is_flag(survey, &insn->operands[i], depth + 1);
    return found;
}

bool survey_is_test_after_barrier(const Survey *survey, const PtxInsn *branch)
{
    const PtxInsn *earlier = survey->function->insns;
    while (earlier < branch && earlier->op != PTX_OP_BAR && earlier->op != PTX_OP_BARRIER)
        earlier++;
    if (earlier == branch || branch->guard == PTX_NONE || branch->merged)
        return false;
    const Loop loop = loop_around(survey->function, (uint32_t)(branch - survey->function->insns));
    return loop.first > loop.last &&
           !is_flag(survey, &(PtxOperand){.kind = PTX_OPERAND_REGISTER, .reg = branch->guard}, 0);
}

bool survey_mentions(const PtxOperand *operand, uint32_t reg)
{
    bool found = operand->kind == PTX_OPERAND_REGISTER && operand->reg == reg;
    for (uint32_t i = 0; i < operand->item_count; i++)
        found |= survey_mentions(&operand->items[i], reg);
    return found;
}

static Steadiness steadiness_of(const Survey *survey, const PtxOperand *operand, Loop loop, uint32_t depth);

static Steadiness steadiness_of_register(const Survey *survey, uint32_t reg, Loop loop, uint32_t depth)
{
    const PtxInsn *insns = survey->function->insns;
    const uint32_t position = survey->definitions[reg];
    const Steadiness at_least = position < loop.first || position > loop.last ? ADDRESS_REPEATS : ADDRESS_MOVES;
    if (position >= SEVERAL) {
        for (uint32_t at = loop.first; at <= loop.last; at++)
            if (insns[at].has_result && survey_mentions(insns[at].operands, reg))
                return ADDRESS_MOVES;
        return ADDRESS_REPEATS;
    }
    const PtxInsn *insn = &insns[position];
    if (depth == MOST_DEPTH || !(ptx_op_properties(insn->op) & PTX_PURE))
        return insn->spaces[0] == PTX_PARAM ? ADDRESS_REPEATS : at_least;
    Steadiness found = ADDRESS_FIXED;
    for (uint32_t i = 1; i < insn->operand_count && found > at_least; i++) {
        const Steadiness of_input = steadiness_of(survey, &insn->operands[i], loop, depth + 1);
        found = MIN_OF(found, of_input);
    }
    return MAX_OF(found, at_least);
}

static Steadiness steadiness_of(const Survey *survey, const PtxOperand *operand, Loop loop, uint32_t depth)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        return steadiness_of_register(survey, operand->reg, loop, depth);
    if (operand->item_count)
        return steadiness_of(survey, operand->items, loop, depth);
    return operand->kind == PTX_OPERAND_SPECIAL ? ADDRESS_REPEATS : ADDRESS_FIXED;
}

static Steadiness steadiness_of_load(const Survey *survey, const PtxInsn *load)
{
    const Loop loop = loop_around(survey->function, (uint32_t)(load - survey->function->insns));
    const Steadiness steadiness = steadiness_of(survey, &load->operands[1], loop, 0);
    return steadiness == ADDRESS_REPEATS && loop.first > loop.last ? ADDRESS_MOVES : steadiness;
}

bool survey_is_fixed(const Survey *survey, const PtxInsn *load)
{
    return steadiness_of(survey, &load->operands[1], (Loop){1, 0}, 0) == ADDRESS_FIXED;
}

/* A compiler may copy a loop's first test ahead of it. */
Steadiness survey_address(const Survey *survey, const PtxInsn *load)
{
    enum { REACH = 64 };
    const Steadiness own = steadiness_of_load(survey, load);
    const PtxInsn *end = survey->function->insns + survey->function->insn_count;
    for (const PtxInsn *later = load + 1; own == ADDRESS_MOVES && later < end && later < load + REACH; later++)
        if (strcmp(later->mnemonic, load->mnemonic) == 0 && later->operand_count > 1 && later->operands[1].item_count &&
            load->operands[1].item_count && later->operands[1].items->reg == load->operands[1].items->reg &&
            later->operands[1].value == load->operands[1].value && steadiness_of_load(survey, later) == ADDRESS_REPEATS)
            return ADDRESS_REPEATS;
    return own;
}
