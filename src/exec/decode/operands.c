#include "exec/decode/operands.h"

enum { LOCAL_BYTES_CAP = 1 << 24 }; /* far beyond what a frame may have, and safe to add to */

Value read_register(Builder *builder, uint32_t reg)
{
    if (!builder->registers[reg])
        builder->registers[reg] = new_value(builder, width_of(builder->function->registers[reg].type));
    return builder->registers[reg];
}

Value upper_half(Builder *builder, const PtxOperand *operand)
{
    if (operand->kind != PTX_OPERAND_REGISTER || builder->function->registers[operand->reg].type != PTX_B128) {
        refuse(builder, "a .b128 operand must be a .b128 register");
        return new_value(builder, WIDTH_64);
    }
    if (!builder->upper_halves[operand->reg])
        builder->upper_halves[operand->reg] = new_value(builder, WIDTH_64);
    return builder->upper_halves[operand->reg];
}

Value resize(Builder *builder, Value value, Width width)
{
    const ValueInfo info = *value_info(builder, value);
    if (info.width == width)
        return value;
    if (info.width == WIDTH_PREDICATE || width == WIDTH_PREDICATE) {
        refuse(builder, "a predicate and a number stand in each other's place");
        return constant(builder, width, 0);
    }
    if (info.constant)
        return constant(builder, width, info.bits);
    return compute(builder, width == WIDTH_32 ? VECTOR_NARROW : VECTOR_WIDEN_UNSIGNED, width, value, 0);
}

Value add_offset(Builder *builder, Value value, uint64_t offset)
{
    const ValueInfo info = *value_info(builder, value);
    if (!offset)
        return value;
    if (info.constant)
        return constant(builder, info.width, info.bits + offset);
    return compute(builder, info.width == WIDTH_32 ? VECTOR_ADD32 : VECTOR_ADD64, info.width, value,
                   constant(builder, info.width, offset));
}

/* One that cannot change during a call is read once, at the entry. */
Value special_value(Builder *builder, const Special *special)
{
    if (special->varies & BY_TIME) {
        const Value value = new_value(builder, special->width);
        add_step(builder, op_special, 0, 1, &value)->op.detail = special;
        return value;
    }
    uint64_t *known = map_entry(&builder->specials, &special, sizeof special);
    if (!*known) {
        *known = new_value(builder, special->width);
        VEC_PUSH(builder->used_specials, special);
    }
    return (Value)*known;
}

uint32_t kernel_parameter_offset(const Builder *builder, const PtxVariable *variable)
{
    const PtxFunction *function = builder->function;
    for (uint32_t i = 0; function->is_kernel && i < function->parameter_count; i++)
        if (function->parameters[i] == variable)
            return ptx_parameter_offset(function, i);
    return PTX_NONE;
}

LocalSlot new_local_slot(Builder *builder, uint64_t size, uint32_t align)
{
    const uint32_t unit = MIN_OF(MAX_OF(align, 4u), (uint32_t)LOCAL_START);
    const LocalSlot slot = {ROUND_UP(builder->routine->local_bytes, unit),
                            ROUND_UP((uint32_t)MIN_OF(size, (uint64_t)LOCAL_BYTES_CAP), 4)};
    builder->routine->local_bytes = MIN_OF(slot.offset + slot.size, (uint32_t)LOCAL_BYTES_CAP);
    return slot;
}

LocalSlot local_slot_of(Builder *builder, const PtxVariable *variable)
{
    const uint64_t size = variable->reg == PTX_NONE ? variable->size : (ptx_type_bits(variable->type) + 7) / 8;
    uint64_t *known = map_entry(&builder->local_offsets, &variable->index, sizeof variable->index);
    if (!*known) {
        const LocalSlot slot = new_local_slot(builder, size, variable->reg == PTX_NONE ? variable->align : 8);
        *known = ((uint64_t)slot.size << 32 | slot.offset) + 1;
    }
    return (LocalSlot){(uint32_t)(*known - 1), (uint32_t)(*known >> 32)};
}

uint64_t window_of(PtxSpace space)
{
    return space == PTX_SHARED ? SHARED_WINDOW : space == PTX_LOCAL ? LOCAL_WINDOW : 0;
}

/* Within the variable's own space. The parameters of a call are in local memory. */
static Value variable_address(Builder *builder, const PtxVariable *variable)
{
    const ExecKernel *kernel = builder->program->kernel;
    if (variable->space == PTX_SHARED) {
        if (!kernel->reachable_variables[variable->index])
            refuse(builder, "the shared variable %s is not among its kernel's", variable->name);
        return constant(builder, WIDTH_32, SHARED_START + kernel->shared_offsets[variable->index]);
    }
    if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) {
        const void *address = exec_variable_address(builder->module, variable);
        if (!address)
            refuse(builder, "the program's PTX does not define the variable %s", variable->name);
        return constant(builder, WIDTH_64, (uintptr_t)address);
    }
    const uint32_t offset = kernel_parameter_offset(builder, variable);
    if (offset != PTX_NONE)
        return add_offset(builder, special_value(builder, &special_parameters), offset);
    if (variable->owner != builder->routine->function)
        refuse(builder, "the variable %s is in local memory, but not its function's", variable->name);
    return add_offset(builder, builder->local_base, local_slot_of(builder, variable).offset);
}

static uint64_t float_bits(Builder *builder, const PtxOperand *operand, PtxType type)
{
    union {
        uint32_t bits;
        float real;
    } single = {(uint32_t)operand->value};
    union {
        uint64_t bits;
        double real;
    } wide = {operand->value};
    if (operand->kind == PTX_OPERAND_FLOAT64 && ptx_type_bits(type) == 32) {
        single.real = (float)wide.real;
        return single.bits;
    }
    if (operand->kind == PTX_OPERAND_FLOAT32 && type == PTX_F64) {
        wide.real = single.real;
        return wide.bits;
    }
    if (ptx_type_bits(type) < 32)
        refuse(builder, "a floating-point constant cannot be a .%s", ptx_type_name(type));
    return operand->value;
}

Value read_operand(Builder *builder, const PtxOperand *operand, PtxType type)
{
    const Width width = width_of(type);
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER: {
        const Value value = resize(builder, read_register(builder, operand->reg), width);
        return operand->negated && type == PTX_PRED ? compute(builder, VECTOR_NOT_PREDICATE, width, value, 0) : value;
    }
    case PTX_OPERAND_SPECIAL: {
        const Special *special = special_find(operand->name);
        if (special)
            return resize(builder, special_value(builder, special), width);
        refuse(builder, "the operand %s is not supported", operand->name);
        break;
    }
    case PTX_OPERAND_INTEGER: return constant(builder, width, operand->value);
    case PTX_OPERAND_FLOAT32:
    case PTX_OPERAND_FLOAT64: return constant(builder, width, float_bits(builder, operand, type));
    case PTX_OPERAND_VARIABLE:
        return add_offset(builder, resize(builder, variable_address(builder, operand->variable), width),
                          operand->value);
    case PTX_OPERAND_FUNCTION:
        if (operand->function)
            return constant(builder, width, module_function_address(builder->module, operand->function));
        /* fall through */
    default: refuse(builder, "one of its operands is not a value");
    }
    return constant(builder, width, 0);
}

Value read_address_base(Builder *builder, const PtxOperand *address, PtxSpace space, Width width)
{
    if (address->kind != PTX_OPERAND_ADDRESS || address->item_count != 1) {
        refuse(builder, "it has no address where one belongs");
        return constant(builder, width, 0);
    }
    const PtxOperand *base = &address->items[0];
    const Value value = read_operand(builder, base, width == WIDTH_32 ? PTX_B32 : PTX_B64);
    if (space == PTX_GENERIC && base->kind == PTX_OPERAND_VARIABLE)
        return add_offset(builder, value, window_of(base->variable->space));
    return value;
}

Value result_for(Builder *builder, const PtxOperand *operand, PtxType type, bool zero_extended)
{
    const Width width = width_of(type);
    if (operand->kind == PTX_OPERAND_SINK)
        return new_value(builder, width);
    if (operand->kind != PTX_OPERAND_REGISTER) {
        refuse(builder, "its result is not a register");
        return new_value(builder, width);
    }
    const PtxType held = builder->function->registers[operand->reg].type;
    const bool extends =
        ptx_type_bits(held) > ptx_type_bits(type) && (!zero_extended || ptx_type_kind(type) == PTX_KIND_SIGNED);
    if (width_of(held) == width && !(extends && width == WIDTH_32))
        return read_register(builder, operand->reg);
    const Value value = new_value(builder, width);
    VEC_PUSH(builder->conversions, (Conversion){value, operand->reg, type, zero_extended});
    return value;
}

static void convert(Builder *builder, const Conversion *conversion)
{
    const uint32_t bits = ptx_type_bits(conversion->type);
    const bool is_signed = ptx_type_kind(conversion->type) == PTX_KIND_SIGNED;
    const Value target = read_register(builder, conversion->reg);
    const Width width = value_info(builder, target)->width;
    Value value = conversion->from;
    if (bits == 8 && (is_signed || !conversion->zero_extended))
        value = compute(builder, is_signed ? VECTOR_EXTEND_S8 : VECTOR_EXTEND_U8, WIDTH_32, value, 0);
    if (bits == 16 && (is_signed || !conversion->zero_extended))
        value = compute(builder, is_signed ? VECTOR_EXTEND_S16 : VECTOR_EXTEND_U16, WIDTH_32, value, 0);
    if (is_signed && bits <= 32 && width == WIDTH_64)
        value = compute(builder, VECTOR_WIDEN_SIGNED, WIDTH_64, value, 0);
    value = resize(builder, value, width);
    Step *last = &builder->steps.items[builder->steps.count - 1];
    if (value != conversion->from && !builder->refused)
        last->values[last->inputs] = target;
    else
        copy_value(builder, target, value);
}

void convert_results(Builder *builder)
{
    VEC_EACH (conversion, builder->conversions)
        convert(builder, conversion);
    builder->conversions.count = 0;
}
