/* Chooses each op's wrapper, and works out what the wrapper needs to know. */
#include "exec/check/access.h"
#include "exec/check/blame.h"
#include "exec/check/copies.h"
#include "exec/check/guess.h"
#include "exec/check/local.h"
#include "exec/check/survey.h"
#include "exec/check/sync.h"
#include "exec/check/taint.h"
#include "exec/run/atomic.h"
#include "exec/run/barrier.h"
#include "exec/run/collective.h"
#include "exec/run/frames.h"
#include "exec/run/paths.h"
#include "exec/run/reference.h"
#include "exec/vector/vector.h"

static const Op *checked_compute(Gang *gang, const Op *op)
{
    return is_tainted(gang) ? taint_compute(gang, op) : op_check(op)->run(gang, op);
}

static const Op *checked_branch(Gang *gang, const Op *op)
{
    if (is_tainted(gang))
        taint_report_operand(gang, op, op->operands[0], "decides a branch");
    return op_check(op)->run(gang, op);
}

static const Op *checked_landmark(Gang *gang, const Op *op)
{
    sync_note_landmark(gang, op, &gang->lanes);
    return checked_branch(gang, op);
}

static const Op *checked_fence(Gang *gang, const Op *op)
{
    sync_fence(gang, op);
    return op_check(op)->run(gang, op);
}

/* For what gives results that count as set. */
static const Op *checked_other(Gang *gang, const Op *op)
{
    if (op_check(op)->fences)
        sync_fence(gang, op);
    if (is_tainted(gang))
        taint_clear_outputs(gang, op, &gang->lanes);
    return op_check(op)->run(gang, op);
}

/* A function with a body replaces the marks of its results when it returns. */
static const Op *checked_call(Gang *gang, const Op *op)
{
    const Call *call = op->detail;
    if (!call->callee && is_tainted(gang))
        taint_report_operand(gang, op, op->operands[0], "decides which function is called");
    for (uint32_t i = 0; i < call->result_count; i++)
        local_mark(gang, &gang->lanes, gang->frame->local_base + call->results[i].offset, call->results[i].size,
                   MARK_SET);
    return op_check(op)->run(gang, op);
}

Operand *check_new_operands(Arena *arena, uint8_t inputs, uint8_t outputs, uint32_t code)
{
    OpCheck *check = arena_alloc(arena, 1, sizeof *check + ((size_t)inputs + outputs) * sizeof(Operand));
    check->inputs = inputs;
    check->outputs = outputs;
    check->code = code;
    return (Operand *)(check + 1);
}

static bool has_any(const PtxInsn *insn, const char *first, const char *second, const char *third)
{
    return ptx_has_modifier(insn, first) || ptx_has_modifier(insn, second) || ptx_has_modifier(insn, third);
}

static bool is_integer(PtxType type)
{
    return ptx_type_kind(type) != PTX_KIND_FLOAT;
}

/* For a step that the decoder has made up. */
static Flow flow_of_code(VectorOp code)
{
    switch (code) {
    case VECTOR_SELECT32: return FLOW_SELECTED;
    case VECTOR_ADD32:
    case VECTOR_ADD64:
    case VECTOR_SUB64: return FLOW_CARRIED;
    case VECTOR_XOR32:
    case VECTOR_XOR64: return FLOW_BITWISE;
    case VECTOR_NE32:
    case VECTOR_GE_U64:
    case VECTOR_LT_U64: return FLOW_WHOLE;
    default: return FLOW_MOVED;
    }
}

static Flow flow_of_insn(const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_SELP: return FLOW_SELECTED;
    case PTX_OP_SETP:
        return is_integer(insn->types[0]) && insn->operand_count == 3 &&
                       (ptx_has_modifier(insn, "eq") || ptx_has_modifier(insn, "ne"))
                   ? FLOW_EQUALITY
                   : FLOW_WHOLE;
    case PTX_OP_XOR: return FLOW_BITWISE;
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_MAD: return is_integer(insn->types[0]) && !has_any(insn, "hi", "sat", "cc") ? FLOW_CARRIED : FLOW_WHOLE;
    case PTX_OP_CVT:
        return is_integer(insn->types[0]) && is_integer(insn->types[1]) && !insn->modifier_count ? FLOW_MOVED
                                                                                                 : FLOW_WHOLE;
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_NOT:
    case PTX_OP_SHL:
    case PTX_OP_SHR:
    case PTX_OP_SHF:
    case PTX_OP_PRMT:
    case PTX_OP_BFE:
    case PTX_OP_BFI: return FLOW_MOVED;
    default: return FLOW_WHOLE;
    }
}

static uint8_t controls_of(PtxOp op)
{
    switch (op) {
    case PTX_OP_SHL:
    case PTX_OP_SHR: return 1 << 1;
    case PTX_OP_SHF:
    case PTX_OP_PRMT: return 1 << 2;
    case PTX_OP_BFE: return 1 << 1 | 1 << 2;
    case PTX_OP_BFI: return 1 << 2 | 1 << 3;
    default: return 0;
    }
}

static void describe_compute(const Op *op, OpCheck *check)
{
    check->flow = (uint8_t)(op->detail ? flow_of_insn(op->insn) : flow_of_code((VectorOp)check->code));
    check->controls = check->flow == FLOW_SELECTED ? 1 << 2 : op->detail ? controls_of(op->insn->op) : 0;
}

/* Volatile says only that the compiler must make the access. A load is taken for a poll if it acts like one, and not
 * if it is the data of code that assumes lockstep, or of a hand-off that lacks its fence. */
static void describe_load(const Survey *survey, const PtxInsn *insn, OpCheck *check)
{
    const unsigned uses = survey_uses(survey, insn);
    check->steers = uses & USE_BRANCH;
    check->unread = survey_unread_elements(survey, insn);
    if (has_any(insn, "relaxed", "acquire", "mmio")) {
        check->acquires[IN_GLOBAL] = check->acquires[IN_SHARED] = true;
    } else if (has_any(insn, "volatile", "cg", "cv")) {
        check->uncached = true;
        const Steadiness address = survey_address(survey, insn);
        check->acquires[IN_SHARED] = address == ADDRESS_REPEATS || (address == ADDRESS_FIXED && check->steers);
        check->acquires[IN_GLOBAL] = check->acquires[IN_SHARED] || check->steers;
    }
    for (size_t space = 0; space < COUNT_OF(check->strong); space++)
        check->strong[space] = check->acquires[space] || uses & USE_SWAP;
}

static void describe_access(const Survey *survey, const Op *op, OpCheck *check)
{
    const PtxInsn *insn = op->insn;
    check->is_access = true;
    check->move = op->access.move;
    if (op->access.space == PTX_LOCAL)
        return;
    check->block_scope = ptx_has_modifier(insn, "cta");
    check->fences = ptx_has_modifier(insn, "release") || ptx_has_modifier(insn, "acq_rel");
    if (!op->access.stores) {
        describe_load(survey, insn, check);
        return;
    }
    check->strong[IN_GLOBAL] = check->strong[IN_SHARED] =
        op->access.atomic || has_any(insn, "volatile", "relaxed", "release") || has_any(insn, "mmio", "cg", "wt");
    check->acquires[IN_GLOBAL] = check->acquires[IN_SHARED] = op->access.atomic && check->outputs;
    check->blind = op->access.atomic && !(survey_uses(survey, insn) & USE_BRANCH);
    check->is_volatile_store = !op->access.atomic && ptx_has_modifier(insn, "volatile");
    check->skippable = op->access.atomic && (has_any(insn, "cas", "exch", "min") || has_any(insn, "max", "or", "and"));
}

static void describe_exchange(const PtxInsn *insn, OpCheck *check)
{
    check->exchange = ptx_has_modifier(insn, "up")       ? SHUFFLE_UP
                      : ptx_has_modifier(insn, "down")   ? SHUFFLE_DOWN
                      : ptx_has_modifier(insn, "bfly")   ? SHUFFLE_BUTTERFLY
                      : ptx_has_modifier(insn, "ballot") ? VOTE_BALLOT
                                                         : SHUFFLE_INDEX;
}

static void describe_reference(const Op *op, OpCheck *check)
{
    const PtxInsn *insn = op->insn;
    const bool polls = ((const IsaForm *)op->detail)->polls;
    check->acquires[IN_SHARED] = polls;
    check->block_scope = true;
    check->copy_step = (uint8_t)copy_step_of(insn);
    check->fences =
        !polls && (insn->op == PTX_OP_MBARRIER || (insn->op == PTX_OP_CP && strstr(insn->mnemonic, "mbarrier")));
}

/* NULL if the op needs none. */
static OpRun *choose_wrapper(const Survey *survey, Op *op, OpCheck *check)
{
    const VectorCode *code = vector_code();
    const unsigned properties = op->insn ? ptx_op_properties(op->insn->op) : 0;
    bool is_access = op->run == op_transfer || op->run == code->access_local;
    for (size_t form = 0; form < COUNT_OF(code->access); form++)
        is_access |= op->run == code->access[form];
    if (is_access) {
        describe_access(survey, op, check);
        op->access.move = checked_move;
        return checked_access;
    }
    if (op->run == code->branch || op->run == code->branch_unless || op->run == op_jump_table)
        return op->insn && survey_is_test_after_barrier(survey, op->insn) ? checked_landmark : checked_branch;
    if (op->run == op_call)
        return checked_call;
    if (op->run == op_fence) {
        check->block_scope = ptx_has_modifier(op->insn, "cta") || ptx_has_modifier(op->insn, "proxy");
        return properties & PTX_SYNCS ? checked_fence : NULL;
    }
    if (op->run == op_collective || op->run == code->shuffle || op->run == code->vote) {
        describe_exchange(op->insn, check);
        return checked_collective;
    }
    if (check->code || op->run == code->rounded || (op->run == op_reference && properties & PTX_PURE)) {
        describe_compute(op, check);
        return checked_compute;
    }
    if (op->run == op_reference)
        describe_reference(op, check);
    if (check->copy_step > COPY_ISSUE)
        return checked_copy_step;
    return check->outputs || check->fences ? checked_other : NULL;
}

/* An instruction may have become several steps. A gate is read only in the one that has the instruction's inputs. */
static void wrap_taker(Op *op, const Taker *taker)
{
    OpCheck *check = op_check(op);
    check->taker.is_guess = taker->is_guess;
    for (uint32_t i = 0; i < taker->count; i++)
        if (taker->takings[i].gate == NO_GATE || check->inputs + 1u == op->insn->operand_count)
            check->taker.takings[check->taker.count++] = taker->takings[i];
    if (!check->taker.count)
        return;
    check->wrapper = op->run;
    op->run = checked_taker;
}

void check_instrument(ExecKernel *kernel, const PtxFunction *function, Op *ops, size_t count)
{
    Arena scratch = {0};
    const Survey survey = survey_registers(function, &scratch);
    const Taker *takers = takers_find(&survey, &scratch);
    for (Op *op = ops; op < ops + count; op++) {
        OpCheck *check = op_check(op);
        check->run = op->run;
        check->function = function;
        check->in_library = !function->is_kernel && op->insn && !blame_has_user_line(kernel->module->ptx, op->insn);
        check->system_scope = op->insn && ptx_has_modifier(op->insn, "sys");
        OpRun *wrapper = choose_wrapper(&survey, op, check);
        const bool by_reference = (op->run == op_reference || op->run == op_collective) &&
                                  (ptx_op_properties(op->insn->op) & (PTX_READS | PTX_WRITES) ||
                                   op->insn->op == PTX_OP_MBARRIER || op->insn->op == PTX_OP_WMMA);
        if (by_reference || wrapper == checked_landmark || (check->is_access && op->access.space != PTX_LOCAL))
            check->number = number_access(kernel->check, op, NULL);
        if (wrapper)
            op->run = wrapper;
        if (op->insn)
            wrap_taker(op, &takers[op->insn - function->insns]);
    }
    arena_free(&scratch);
}
