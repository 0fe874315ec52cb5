/* Walks a function's instructions, and hands each to the code that knows it. */
#include "exec/decode/lower.h"

#include "exec/run/atomic.h"
#include "exec/run/paths.h"
#include "exec/run/special.h"

static void lower_fence(Builder *builder)
{
    allow_modifiers(builder, "sc acq_rel acquire release cta gl gpu sys cluster proxy alias async mbarrier_init "
                             "sync_restrict::* tensormap::*");
    const bool within_block = ptx_has_modifier(builder->insn, "cta") || ptx_has_modifier(builder->insn, "proxy");
    if (!within_block || builder->program->kernel->check) /* a block runs on one host thread */
        add_step(builder, op_fence, 0, 0, NULL)->op.immediate = memory_order_seq_cst;
}

static void lower_active_mask(Builder *builder)
{
    allow_modifiers(builder, "");
    if (expect_operands(builder, 1, 1))
        copy_value(builder, result_for(builder, &builder->insn->operands[0], PTX_B32, true),
                   special_value(builder, &special_active_mask));
}

static void lower_sleep(Builder *builder)
{
    if (!expect_operands(builder, 1, 1))
        return;
    add_step(builder, op_nanosleep, 1, 0, VALUES(read_operand(builder, builder->insn->operands, PTX_U32)));
    add_step(builder, op_sleep, 0, 0, NULL)->role = STEP_POLL_NOTE;
}

static void lower_operation(Builder *builder)
{
    switch (builder->insn->op) {
    case PTX_OP_MOV: lower_move(builder); break;
    case PTX_OP_CVTA: lower_address_conversion(builder); break;
    case PTX_OP_ISSPACEP: lower_space_test(builder); break;
    case PTX_OP_ACTIVEMASK: lower_active_mask(builder); break;
    case PTX_OP_LD:
    case PTX_OP_LDU:
    case PTX_OP_ST: lower_transfer(builder); break;
    case PTX_OP_ATOM:
    case PTX_OP_RED: lower_atomic(builder); break;
    case PTX_OP_FENCE:
    case PTX_OP_MEMBAR: lower_fence(builder); break;
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: lower_barrier(builder); break;
    case PTX_OP_BRX: lower_jump_table(builder); break;
    case PTX_OP_CALL: lower_call(builder); break;
    case PTX_OP_RET: lower_return(builder); break;
    case PTX_OP_EXIT: lower_exit(builder); break;
    case PTX_OP_TRAP: end_with_fault(builder, EXEC_TRAP, "the kernel trapped"); break;
    case PTX_OP_BRKPT: end_with_fault(builder, EXEC_TRAP, "the kernel reached a breakpoint"); break;
    case PTX_OP_ALLOCA:
    case PTX_OP_STACKSAVE:
    case PTX_OP_STACKRESTORE: lower_stack(builder); break;
    case PTX_OP_NANOSLEEP: lower_sleep(builder); break;
    /* Hints change no result. A kernel starts only after those that it depends on have ended. */
    case PTX_OP_PREFETCH:
    case PTX_OP_PREFETCHU:
    case PTX_OP_APPLYPRIORITY:
    case PTX_OP_DISCARD:
    case PTX_OP_PMEVENT:
    case PTX_OP_SETMAXNREG:
    case PTX_OP_GRIDDEPCONTROL: break;
    default: lower_by_reference(builder);
    }
    convert_results(builder);
}

/* A refused instruction leaves nothing but the fault. */
static void lower_or_refuse(Builder *builder)
{
    const uint32_t segment = builder->segment;
    const size_t steps = builder->steps.count;
    builder->refused = false;
    lower_operation(builder);
    if (!builder->refused)
        return;
    builder->steps.count = steps;
    builder->segment = segment;
    const char *message = builder->refusal.message;
    end_with_fault(builder, EXEC_UNSUPPORTED, arena_string(builder->kept, message, strlen(message)));
}

/* Any guard but a branch's becomes a branch around the instruction. */
static void lower_instruction(Builder *builder)
{
    const PtxInsn *insn = builder->insn;
    if (builder->segment == PTX_NONE)
        begin_segment(builder, new_segment(builder)); /* after a refusal: nothing leads here */
    if (insn->op == PTX_OP_BRA) {
        lower_branch(builder);
        return;
    }
    if (insn->guard == PTX_NONE) {
        lower_or_refuse(builder);
        return;
    }
    const uint32_t body = new_segment(builder), after = new_segment(builder);
    builder->counted->guard = end_with_guard(builder, body, after);
    if (insn->op == PTX_OP_RET || insn->op == PTX_OP_EXIT)
        builder->counted->outcome = builder->counted->guard;
    begin_segment(builder, body);
    lower_or_refuse(builder);
    if (builder->segment != PTX_NONE)
        end_with_jump(builder, after);
    begin_segment(builder, after);
}

static void lower_block(Builder *builder, uint32_t number, Counted *counted)
{
    const PtxBlock *block = &builder->flow.blocks[number];
    const uint32_t tally = builder->routine->tally_count++;
    builder->segments.items[number].tally = tally;
    builder->segments.items[number].weight = block->end - block->begin;
    begin_segment(builder, number);
    for (uint32_t at = block->begin; at < block->end; at++) {
        builder->insn = &builder->function->insns[at];
        builder->counted = &counted[at];
        *builder->counted = (Counted){.tally = tally, .site = NO_SITE};
        lower_instruction(builder);
    }
    if (builder->segment != PTX_NONE)
        end_with_jump(builder, number + 1);
}

static void mark_read(Builder *builder, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        builder->is_read[operand->reg] = true;
    for (uint32_t i = 0; i < operand->item_count; i++)
        mark_read(builder, &operand->items[i]);
}

static void survey_function(Builder *builder)
{
    const PtxFunction *function = builder->function;
    Arena *scratch = &builder->scratch;
    builder->flow = ptx_flow(function, scratch);
    builder->fusions = ptx_fusions(function, scratch);
    builder->factors = arena_alloc(scratch, function->insn_count, sizeof *builder->factors);
    builder->registers = ARENA_NEW(scratch, Value, function->register_count);
    builder->upper_halves = ARENA_NEW(scratch, Value, function->register_count);
    builder->is_read = ARENA_NEW(scratch, bool, function->register_count);
    for (uint32_t i = 0; i < function->result_count; i++)
        if (function->results[i]->reg != PTX_NONE)
            builder->is_read[function->results[i]->reg] = true;
    for (uint32_t at = 0; at < function->insn_count; at++) {
        const PtxInsn *insn = &function->insns[at];
        for (uint32_t i = insn->has_result; i < insn->operand_count; i++)
            mark_read(builder, &insn->operands[i]);
        const uint32_t multiply = builder->fusions[at].multiply;
        for (uint32_t i = 0; multiply != PTX_NONE && i < 2 && !builder->factors[multiply][1]; i++)
            builder->factors[multiply][i] = new_value(builder, width_of(insn->types[0]));
    }
}

static const LocalSlot *slots_of(Builder *builder, const PtxVariable *const *variables, uint32_t count)
{
    LocalSlot *slots = ARENA_NEW(builder->kept, LocalSlot, count);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = local_slot_of(builder, variables[i]);
    return slots;
}

static void set_up_frame(Builder *builder)
{
    const PtxFunction *function = builder->function;
    builder->carry = new_value(builder, WIDTH_PREDICATE);
    builder->stack_top = new_value(builder, WIDTH_32);
    if (function->is_kernel) {
        builder->local_base = constant(builder, WIDTH_32, LOCAL_START);
        return;
    }
    builder->local_base = new_value(builder, WIDTH_32);
    *value_info(builder, builder->local_base) = (ValueInfo){.width = WIDTH_32, .pinned = true, .uniform = true};
    builder->routine->parameters = slots_of(builder, function->parameters, function->parameter_count);
    builder->routine->results = slots_of(builder, function->results, function->result_count);
}

/* Comes last, when it is known which special registers the function reads. */
static void lower_entry(Builder *builder)
{
    const PtxFunction *function = builder->function;
    builder->insn = function->insn_count ? function->insns : NULL;
    builder->entry = new_segment(builder);
    begin_segment(builder, builder->entry);
    VEC_EACH (special, builder->used_specials) {
        Step *step = add_step(builder, op_special, 0, 1, VALUES(special_value(builder, *special)));
        if (function->is_kernel && string_starts_with((*special)->name, "%ctaid") && (*special)->varies)
            step->op.run = builder->code->block_index;
        step->op.immediate = (*special)->variant;
        step->op.detail = *special;
        step->role = STEP_PURE;
        step->varies = (uint8_t)(*special)->varies;
    }
    for (uint32_t i = 0; !function->is_kernel && i < function->parameter_count; i++)
        if (function->parameters[i]->reg != PTX_NONE)
            transfer_slot(builder, builder->routine->parameters[i],
                          read_register(builder, function->parameters[i]->reg), false);
    end_with_jump(builder, 0);
}

void lower_function(Builder *builder)
{
    new_value(builder, WIDTH_32); /* none */
    builder->routine->tally_count = 1;
    survey_function(builder);
    set_up_frame(builder);
    Counted *counted = ARENA_NEW(builder->kept, Counted, builder->function->insn_count);
    builder->routine->counted = counted;
    for (uint32_t i = 0; i <= builder->flow.block_count; i++)
        new_segment(builder);
    for (uint32_t i = 0; i < builder->flow.block_count; i++)
        lower_block(builder, i, counted);
    begin_segment(builder, builder->flow.block_count);
    lower_return(builder);
    lower_entry(builder);
}
