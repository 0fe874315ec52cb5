/* Lowers loads, stores and atomics. */
#include "exec/decode/lower.h"

#include "exec/run/atomic.h"
#include "exec/run/paths.h"
#include "exec/run/request.h"

enum { MAX_ATOMIC_ELEMENTS = 2 * MAX_ELEMENTS };

uint32_t new_site(Builder *builder, bool counted)
{
    if (counted)
        builder->counted->site = builder->routine->site_count;
    return builder->routine->site_count++;
}

static uint32_t log2_of(uint32_t power)
{
    return (uint32_t)__builtin_ctz(power);
}

void choose_access_code(const Builder *builder, Step *step)
{
    Access *access = &step->op.access;
    const uint32_t size = log2_of(access->element_bytes), count = log2_of(access->elements);
    access->shape = access->scale | size << 16 | count << 18 | (uint32_t)access->form << 20 |
                    (uint32_t)access->bank_rule << 22 | (uint32_t)access->stores << 24;
    if (step->op.run == op_transfer)
        return;
    step->op.run = access->space == PTX_LOCAL ? builder->code->access_local : builder->code->access[access->form];
    if (!access->atomic)
        access->move = builder->code->moves[access->stores][size][count];
}

static Width address_width(PtxSpace space)
{
    return space == PTX_SHARED || space == PTX_LOCAL ? WIDTH_32 : WIDTH_64;
}

/* `values` has the address at OPERAND_ADDRESS and the data from OPERAND_DATA. */
static Step *add_access(Builder *builder, Access access, Value *values, uint32_t inputs, uint32_t outputs)
{
    values[OPERAND_BASE] = constant(builder, address_width(access.space), 0);
    access.scale = 1;
    access.leader = NO_SITE;
    access.form = address_width(access.space) == WIDTH_32 ? ADDRESS_WRAPPING : ADDRESS_WIDE;
    Step *step = add_step(builder, NULL, OPERAND_DATA + inputs, outputs, values);
    step->role = STEP_ADDRESSED;
    step->op.access = access;
    return step;
}

void transfer_slot(Builder *builder, LocalSlot slot, Value value, bool stores)
{
    const bool is_predicate = value_info(builder, value)->width == WIDTH_PREDICATE;
    const Value zero = constant(builder, WIDTH_32, 0), number = is_predicate ? new_value(builder, WIDTH_32) : value;
    if (is_predicate && stores)
        compute_into(builder, VECTOR_SELECT32, number, constant(builder, WIDTH_32, 1), zero, value);
    Value values[] = {builder->local_base, 0, number};
    const Access access = {.offset = slot.offset,
                           .site = new_site(builder, false),
                           .space = PTX_LOCAL,
                           .elements = 1,
                           .element_bytes = value_info(builder, number)->width == WIDTH_64 ? 8 : 4,
                           .stores = stores};
    add_access(builder, access, values, stores, !stores);
    if (is_predicate && !stores)
        compute_into(builder, VECTOR_NE32, value, number, zero, 0);
}

/* Notes what a load or atomic returned, in case a loop is waiting for it to change. */
static void note_poll(Builder *builder, Value address, Value seen, PtxSpace space)
{
    Step *step = add_step(builder, op_note_poll, 2, 0, VALUES(address, seen));
    step->role = STEP_POLL_NOTE;
    step->op.immediate = space;
}

static bool has_any_modifier(const PtxInsn *insn, const char *const *modifiers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ptx_has_modifier(insn, modifiers[i]))
            return true;
    return false;
}

/* Whether it is meant to be seen by, or to see, threads that run at the same time. */
static bool is_communicating(const PtxInsn *insn)
{
    static const char *const modifiers[] = {"volatile", "relaxed", "acquire", "release", "mmio", "cg", "cv"};
    return has_any_modifier(insn, modifiers, COUNT_OF(modifiers));
}

static void add_ordering(Builder *builder, const char *semantics)
{
    if (ptx_has_modifier(builder->insn, semantics))
        add_step(builder, op_fence, 0, 0, NULL)->op.immediate = memory_order_acq_rel;
}

/* Fills in the data values, and the access's element size and count. */
static void lower_data(Builder *builder, const PtxOperand *data, Access *access, Value *values)
{
    const PtxType type = builder->insn->types[0];
    uint32_t count;
    const PtxOperand *items = operand_items(data, &count);
    if (ptx_type_bits(type) < 8 || count != builder->insn->vector || count > MAX_ELEMENTS ||
        (type == PTX_B128 && count > 1)) {
        refuse(builder, "an access to %u elements of this type is not supported", count);
        return;
    }
    const PtxType element = type == PTX_B128 ? PTX_B64 : type;
    for (uint32_t i = 0; i < count; i++)
        if (!access->stores)
            values[i] = result_for(builder, &items[i], element, true);
        else
            values[i] = items[i].kind == PTX_OPERAND_SINK ? constant(builder, width_of(element), 0)
                                                          : read_operand(builder, &items[i], element);
    if (type == PTX_B128)
        values[count++] = upper_half(builder, data);
    access->elements = (uint8_t)count;
    access->element_bytes = (uint8_t)(ptx_type_bits(element) / 8);
}

/* A load from a fixed place in the kernel's parameters or a constant variable cannot fail, and gives the same
 * throughout the launch. */
static bool lower_fixed_load(Builder *builder, const PtxOperand *address, const Access *access, const Value *results)
{
    const PtxOperand *base = address->items;
    if (access->stores || base->kind != PTX_OPERAND_VARIABLE || base->variable->space != access->space)
        return false;
    const uint64_t within = base->value + address->value, size = access_size(access);
    const uint32_t parameter = kernel_parameter_offset(builder, base->variable);
    const void *storage = access->space == PTX_CONST ? exec_variable_address(builder->module, base->variable) : NULL;
    if ((parameter == PTX_NONE && !storage) || !range_holds((AddressRange){0, base->variable->size}, within, size))
        return false;
    for (uint32_t i = 0; i < access->elements; i++) {
        Step *step = add_step(builder, storage ? op_constant : op_parameter, 0, 1, &results[i]);
        step->role = STEP_PURE;
        step->op.access.element_bytes = access->element_bytes;
        step->op.access.offset =
            (int64_t)((storage ? (uintptr_t)storage : parameter) + within + (uint64_t)i * access->element_bytes);
    }
    return true;
}

/* The kernel's parameters lie among global addresses, and those of calls in local memory. */
static PtxSpace space_of_parameter(const Builder *builder, const PtxOperand *base)
{
    const bool of_kernel = base->kind == PTX_OPERAND_VARIABLE
                               ? kernel_parameter_offset(builder, base->variable) != PTX_NONE
                               : builder->function->is_kernel;
    return of_kernel ? PTX_CONST : PTX_LOCAL;
}

void lower_transfer(Builder *builder)
{
    const PtxInsn *insn = builder->insn;
    allow_modifiers(builder, "weak volatile relaxed acquire release mmio cta cluster gpu sys nc ca cg cs lu cv wb wt "
                             "unified shared::cluster L1::* L2::*");
    if (!expect_operands(builder, 2, 2u + ptx_has_modifier(insn, "L2::cache_hint")))
        return;
    const PtxSpace space = insn->spaces[0];
    Access access = {
        .space = (uint8_t)space, .stores = insn->op == PTX_OP_ST, .bank_rule = (uint8_t)access_bank_rule(insn)};
    const PtxOperand *address = &insn->operands[access.stores ? 0 : 1];
    Value values[INLINE_OPERANDS] = {0};
    if (address->kind != PTX_OPERAND_ADDRESS || address->item_count != 1)
        refuse(builder, "it has no address");
    lower_data(builder, &insn->operands[access.stores ? 1 : 0], &access, values + OPERAND_DATA);
    if (builder->refused || lower_fixed_load(builder, address, &access, values + OPERAND_DATA))
        return;
    if (space == PTX_PARAM)
        access.space = (uint8_t)space_of_parameter(builder, address->items);
    access.offset = (int64_t)address->value;
    access.site = new_site(builder, space != PTX_PARAM && space != PTX_CONST);
    values[OPERAND_ADDRESS] = read_address_base(builder, address, space, address_width(access.space));

    add_ordering(builder, "release");
    Step *step =
        add_access(builder, access, values, access.stores ? access.elements : 0, access.stores ? 0 : access.elements);
    if (!is_communicating(insn))
        return;
    /* Other host threads must see all elements change at once: look-back scans pack a flag beside its value. */
    if (access.elements > 1 && address_width(access.space) == WIDTH_64)
        step->op.run = op_transfer;
    add_ordering(builder, "acquire");
    if (!access.stores && access.space != PTX_LOCAL)
        note_poll(builder, values[OPERAND_ADDRESS], values[OPERAND_DATA], access.space);
}

static bool is_any_read(const Builder *builder, const PtxOperand *items, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (items[i].kind == PTX_OPERAND_REGISTER && builder->is_read[items[i].reg])
            return true;
    return false;
}

static Atomic *decode_atomic(Builder *builder)
{
    const PtxInsn *insn = builder->insn;
    Atomic *atomic = ARENA_NEW(builder->kept, Atomic, 1);
    if (insn->types[0] == PTX_B128) {
        allow_modifiers(builder,
                        "exch cas relaxed acquire release acq_rel cta cluster gpu sys shared::cluster L2::cache_hint");
        if (insn->op != PTX_OP_ATOM || ptx_has_modifier(insn, "exch") == ptx_has_modifier(insn, "cas"))
            refuse(builder, "128 bits can only be exchanged, or compared and swapped");
        *atomic = (Atomic){.reference.size = sizeof(uint64_t), .kind = ATOMIC_SWAP128};
    } else if (!isa_decode_atomic(insn, &atomic->reference, &builder->refusal)) {
        builder->refused = true;
        return NULL;
    }
    atomic->compares = ptx_has_modifier(insn, "cas");
    if (ptx_has_modifier(insn, "add") && ptx_type_kind(insn->types[0]) != PTX_KIND_FLOAT)
        atomic->kind = atomic->reference.size == 4 ? ATOMIC_ADD32 : ATOMIC_ADD64;
    if (insn->spaces[0] != PTX_GENERIC && insn->spaces[0] != PTX_GLOBAL && insn->spaces[0] != PTX_SHARED)
        refuse(builder, "atomics work on global and shared memory only");
    const uint32_t operands = (insn->op == PTX_OP_ATOM ? 3u : 2u) + atomic->compares;
    return expect_operands(builder, operands, operands + ptx_has_modifier(insn, "L2::cache_hint")) ? atomic : NULL;
}

void lower_atomic(Builder *builder)
{
    const PtxInsn *insn = builder->insn;
    Atomic *atomic = decode_atomic(builder);
    if (!atomic)
        return;
    const PtxType type = insn->types[0];
    const PtxOperand *address = &insn->operands[insn->op == PTX_OP_ATOM];
    uint32_t count, result_count = 0, filled = OPERAND_DATA;
    const PtxOperand *operands = operand_items(address + 1, &count);
    const PtxOperand *results = insn->op == PTX_OP_ATOM ? operand_items(&insn->operands[0], &result_count) : NULL;
    if (count != insn->vector || count > MAX_ATOMIC_ELEMENTS || (results && result_count != count)) {
        refuse(builder, "its operands do not match");
        return;
    }
    const bool halves = atomic->kind == ATOMIC_SWAP128;
    atomic->returns = halves || is_any_read(builder, results, result_count);
    Value values[OPERAND_DATA + 2 * MAX_ATOMIC_ELEMENTS + 1];
    values[OPERAND_ADDRESS] = read_address_base(builder, address, insn->spaces[0], address_width(insn->spaces[0]));
    for (uint32_t i = 0; i < count; i++)
        values[filled++] = read_operand(builder, &operands[i], type);
    if (halves)
        values[filled++] = upper_half(builder, address + 1);
    if (atomic->compares)
        values[filled++] = read_operand(builder, address + 2, type);
    if (atomic->compares && halves)
        values[filled++] = upper_half(builder, address + 2);
    for (uint32_t i = 0; atomic->returns && i < count; i++)
        values[filled + i] = result_for(builder, &results[i], type, true);
    if (halves)
        values[filled + count++] = upper_half(builder, insn->operands);
    const Access access = {.move = atomic_move,
                           .offset = (int64_t)address->value,
                           .site = new_site(builder, true),
                           .space = (uint8_t)insn->spaces[0],
                           .bank_rule = (uint8_t)access_bank_rule(insn),
                           .element_bytes = (uint8_t)atomic->reference.size,
                           .elements = (uint8_t)count,
                           .stores = true,
                           .atomic = true};
    add_access(builder, access, values, filled - OPERAND_DATA, atomic->returns ? count : 0)->op.detail = atomic;
    if (atomic->returns)
        note_poll(builder, values[OPERAND_ADDRESS], values[filled], insn->spaces[0]);
}
