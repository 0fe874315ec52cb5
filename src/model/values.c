/* A register's value is the join of everything assigned to it, found by iterating until nothing changes.
 * PTX assigns most registers once, so ignoring the order of assignments loses little. */
#include "model/values.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static Value unknown(Spread spread)
{
    return (Value){.defined = true, .spread = spread};
}

/* All that survives an operation that we do not follow. */
static Value derived(Spread spread, Value source)
{
    return (Value){.defined = true, .spread = spread, .inputs = source.inputs};
}

static const Value anything = {
    .defined = true, .spread = SPREAD_DATA, .inputs = INPUT_THREAD | INPUT_BLOCK | INPUT_MEMORY};

static Value with_low_bits(Value value, unsigned known_bits, uint64_t low)
{
    value.known_bits = (uint8_t)MIN_OF(known_bits, VALUE_LOW_BITS);
    value.low = (uint8_t)(low & ((1u << value.known_bits) - 1));
    return value;
}

static unsigned trailing_zeros(Value value)
{
    return (unsigned)__builtin_ctz(value.low | 1u << value.known_bits);
}

static Value special_value(const char *name)
{
    static const struct {
        const char *prefix;
        Spread spread;
        Input inputs;
    } specials[] = {
        {"%tid.x", SPREAD_ORDERED, INPUT_THREAD_X}, {"%tid.y", SPREAD_ORDERED, INPUT_THREAD_Y},
        {"%tid.z", SPREAD_ORDERED, INPUT_THREAD_Z}, {"%tid", SPREAD_ORDERED, INPUT_THREAD},
        {"%laneid", SPREAD_ORDERED, INPUT_THREAD},  {"%lanemask", SPREAD_INDEXED, INPUT_THREAD},
        {"%warpid", SPREAD_NONE, INPUT_THREAD},     {"%ctaid.x", SPREAD_NONE, INPUT_BLOCK_X},
        {"%ctaid", SPREAD_NONE, INPUT_BLOCK_YZ},    {"%ntid", SPREAD_NONE, INPUT_BLOCK_DIM},
        {"%nctaid", SPREAD_NONE, INPUT_GRID_DIM},
    };
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (string_starts_with(name, specials[i].prefix))
            return (Value){.defined = true, .spread = specials[i].spread, .inputs = (uint8_t)specials[i].inputs};
    return unknown(SPREAD_NONE);
}

Value value_of(const Values *values, const PtxOperand *operand)
{
    Value value = unknown(SPREAD_NONE);
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER: return values->registers[operand->reg];
    case PTX_OPERAND_SPECIAL: return special_value(operand->name);
    case PTX_OPERAND_INTEGER: return with_low_bits(value, VALUE_LOW_BITS, operand->value);
    case PTX_OPERAND_VARIABLE:
        if (operand->variable->space == PTX_GLOBAL)
            value.origin.variable = operand->variable;
        if (operand->variable->space != PTX_SHARED)
            return value;
        value.variable = operand->variable;
        return with_low_bits(value, VALUE_LOW_BITS, values->shared_offsets[operand->variable->index] + operand->value);
    case PTX_OPERAND_ADDRESS:
        if (operand->item_count != 1)
            break;
        value = value_of(values, &operand->items[0]);
        return with_low_bits(value, value.known_bits, value.low + operand->value);
    default: break;
    }
    for (uint32_t i = 0; i < operand->item_count; i++) {
        const Value item = value_of(values, &operand->items[i]);
        value.spread = MAX_OF(value.spread, item.spread);
        value.inputs |= item.inputs;
    }
    return value;
}

static Value join(Value a, Value b)
{
    if (!a.defined || !b.defined)
        return a.defined ? a : b;
    const unsigned agreed =
        (unsigned)__builtin_ctz((unsigned)(a.low ^ b.low) | 1u << MIN_OF(a.known_bits, b.known_bits));
    Value value = with_low_bits(unknown(MAX_OF(a.spread, b.spread)), agreed, a.low);
    value.inputs = a.inputs | b.inputs;
    value.origin = origin_equals(a.origin, b.origin) ? a.origin : (Origin){0};
    value.variable = a.variable == b.variable ? a.variable : NULL;
    return value;
}

static Value sum(Value result, Value a, Value b, bool subtract)
{
    result.variable = a.variable || subtract ? a.variable : b.variable;
    result.origin = a.origin.variable || subtract ? a.origin : b.origin;
    return with_low_bits(result, MIN_OF(a.known_bits, b.known_bits),
                         (uint64_t)(subtract ? a.low - b.low : a.low + b.low));
}

static Value product(Value result, Value a, Value b)
{
    return with_low_bits(result, MIN_OF(a.known_bits + trailing_zeros(b), b.known_bits + trailing_zeros(a)),
                         (uint64_t)a.low * b.low);
}

/* The integer that an instruction has as its second source, or UINT64_MAX. */
static uint64_t constant_of(const PtxInsn *insn)
{
    return insn->operand_count > 2 && insn->operands[2].kind == PTX_OPERAND_INTEGER ? insn->operands[2].value
                                                                                    : UINT64_MAX;
}

/* Adds the low bits and the array, which ptxas can work out too. */
static Value with_alignment(Value result, const PtxInsn *insn, const Value in[3])
{
    if (ptx_type_kind(insn->types[0]) == PTX_KIND_FLOAT || ptx_type_kind(insn->types[1]) == PTX_KIND_FLOAT ||
        ptx_has_modifier(insn, "hi"))
        return result;
    switch (insn->op) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA:
        result.variable = in[0].variable;
        result.origin = in[0].origin;
        return with_low_bits(result, in[0].known_bits, in[0].low);
    case PTX_OP_ADD:
    case PTX_OP_SUB: return sum(result, in[0], in[1], insn->op == PTX_OP_SUB);
    case PTX_OP_MUL: return product(result, in[0], in[1]);
    case PTX_OP_MAD: return sum(result, product(result, in[0], in[1]), in[2], false);
    case PTX_OP_SHL:
        if (constant_of(insn) < 64)
            return product(result, in[0], with_low_bits(result, VALUE_LOW_BITS, UINT64_C(1) << constant_of(insn)));
        return with_low_bits(result, trailing_zeros(in[0]), 0);
    case PTX_OP_AND: return with_low_bits(result, MAX_OF(trailing_zeros(in[0]), trailing_zeros(in[1])), 0);
    case PTX_OP_OR: return with_low_bits(result, MIN_OF(in[0].known_bits, in[1].known_bits), in[0].low | in[1].low);
    case PTX_OP_XOR: return with_low_bits(result, MIN_OF(in[0].known_bits, in[1].known_bits), in[0].low ^ in[1].low);
    case PTX_OP_SELP: return with_low_bits(result, join(in[0], in[1]).known_bits, in[0].low);
    default: return result;
    }
}

/* The spread of a result whose most spread source is ordered. */
static Spread spread_from_ordered(const PtxInsn *insn, const Value in[3])
{
    const uint64_t constant = constant_of(insn);
    const bool is_constant = constant != UINT64_MAX;
    const bool one_varies = in[0].spread < SPREAD_ORDERED || in[1].spread < SPREAD_ORDERED;
    if (insn->types[0] == PTX_PRED || insn->op == PTX_OP_SETP)
        return SPREAD_ORDERED;
    switch (insn->op) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA:
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_NEG:
    case PTX_OP_NOT:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SELP:
    case PTX_OP_OR: /* `x < 0 || y < 0` is compiled to an `or` */ return SPREAD_ORDERED;
    case PTX_OP_MUL:
    case PTX_OP_MUL24:
    case PTX_OP_MAD:
    case PTX_OP_MAD24:
    case PTX_OP_SHL: return one_varies ? SPREAD_ORDERED : SPREAD_INDEXED;
    case PTX_OP_SHR: return is_constant && constant >= 5 ? SPREAD_COARSE : SPREAD_ORDERED;
    case PTX_OP_DIV:
        return in[1].inputs & (INPUT_BLOCK_DIM | INPUT_GRID_DIM) || (is_constant && constant >= WARP_LANES)
                   ? SPREAD_COARSE
                   : SPREAD_ORDERED;
    case PTX_OP_REM: return is_constant && constant % WARP_LANES == 0 ? SPREAD_ORDERED : SPREAD_INDEXED;
    case PTX_OP_AND: /* a mask that keeps a lane's number, or drops only low bits */
        return is_constant && ((constant & 31) == 31 || (constant & 0x70000000) == 0x70000000) ? SPREAD_ORDERED
                                                                                               : SPREAD_INDEXED;
    default: return SPREAD_INDEXED;
    }
}

static bool loads_kernel_parameter(const PtxFunction *function, const PtxInsn *insn)
{
    const PtxOperand *address = &insn->operands[insn->operand_count - 1];
    const PtxVariable *variable = address->item_count ? address->items[0].variable : NULL;
    for (uint32_t i = 0; variable && i < function->parameter_count; i++)
        if (function->parameters[i] == variable)
            return function->is_kernel;
    return !variable && function->is_kernel;
}

/* Lanes that load from one address get one value, unless each has its own memory there. */
static Value loaded_value(const PtxFunction *function, const PtxInsn *insn, Value address)
{
    const PtxSpace space = insn->spaces[0];
    if (space == PTX_LOCAL || (space == PTX_GENERIC && !address.origin.variable) ||
        (space == PTX_PARAM && !loads_kernel_parameter(function, insn)))
        return anything;
    Value value = derived(address.spread > SPREAD_COARSE ? SPREAD_DATA : address.spread, address);
    const PtxOperand *from = &insn->operands[insn->operand_count - 1];
    if (space == PTX_PARAM && ptx_type_bits(insn->types[0]) == 64 && from->item_count)
        value.origin = (Origin){from->items[0].variable, (uint32_t)from->value};
    if (space != PTX_PARAM)
        value.inputs |= space == PTX_SHARED ? INPUT_MEMORY | INPUT_BLOCK : INPUT_MEMORY;
    return value;
}

/* Not `defined` until all of its sources are. */
static Value result_of(const Values *values, const PtxFunction *function, const PtxInsn *insn)
{
    Value result = unknown(SPREAD_NONE), in[3] = {result, result, result};
    for (uint32_t i = 1; i < insn->operand_count; i++) {
        const Value source = value_of(values, &insn->operands[i]);
        if (!source.defined)
            return source;
        if (i <= COUNT_OF(in))
            in[i - 1] = source;
        result.spread = MAX_OF(result.spread, source.spread);
        result.inputs |= source.inputs;
    }
    if (insn->op == PTX_OP_LD || insn->op == PTX_OP_LDU)
        return loaded_value(function, insn, result);
    if (!(ptx_op_properties(insn->op) & PTX_PURE))
        return anything;
    if (result.spread == SPREAD_ORDERED)
        result.spread = spread_from_ordered(insn, in);
    return with_alignment(result, insn, in);
}

/* Returns whether any register changed. */
static bool assign(Values *values, const PtxOperand *target, Value value)
{
    bool changed = false;
    for (uint32_t i = 0; i < target->item_count; i++)
        changed |= assign(values, &target->items[i], derived(value.spread, value));
    if (target->kind != PTX_OPERAND_REGISTER)
        return changed;
    const Value old = values->registers[target->reg], joined = join(old, value);
    values->registers[target->reg] = joined;
    return !old.defined || old.spread != joined.spread || old.inputs != joined.inputs ||
           !origin_equals(old.origin, joined.origin) || old.known_bits != joined.known_bits ||
           old.variable != joined.variable;
}

static void mark_assigned(const PtxOperand *target, bool *assigned)
{
    for (uint32_t i = 0; i < target->item_count; i++)
        mark_assigned(&target->items[i], assigned);
    if (target->kind == PTX_OPERAND_REGISTER)
        assigned[target->reg] = true;
}

Values values_of(const PtxFunction *function, const uint32_t *shared_offsets, Arena *arena)
{
    Values values = {ARENA_NEW(arena, Value, function->register_count), shared_offsets};
    const PtxInsn *const end = function->insns + function->insn_count;
    /* The rest are parameters, or are read with no value, as on a path that the compiler knows is not taken. */
    bool *assigned = ARENA_NEW(arena, bool, function->register_count);
    for (const PtxInsn *insn = function->insns; insn < end; insn++)
        if (insn->has_result)
            mark_assigned(&insn->operands[0], assigned);
    for (uint32_t reg = 0; reg < function->register_count; reg++)
        if (!assigned[reg])
            values.registers[reg] = function->is_kernel ? unknown(SPREAD_NONE) : anything;

    for (bool changed = true; changed;) {
        changed = false;
        for (const PtxInsn *insn = function->insns; insn < end; insn++) {
            const Value result = insn->has_result ? result_of(&values, function, insn) : (Value){0};
            if (result.defined)
                changed |= assign(&values, &insn->operands[0], result);
        }
    }
    return values;
}
