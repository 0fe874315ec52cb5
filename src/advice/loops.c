#include "advice/loops.h"

#include <math.h>

#include "base/vec.h"

enum { MOST_STRIDES = 1 << 23, MOST_LOOPS = 2048, MOST_CARRIED = 512 }; /* they only bound our own time and memory */

typedef VEC(const PtxInsn *) InsnList;

/* One loop, while it is worked out. */
typedef struct Body {
    const PtxFunction *function;
    InsnList insns;           /* in the order of the text */
    const uint32_t *in_all;   /* by register: the instructions of the function that assign it */
    uint32_t *in_loop;        /* likewise, of the loop */
    const PtxInsn **assigner; /* by register: the last of those */
    double *strides;
} Body;

static void count_assignments(const PtxInsn *insn, const PtxOperand *target, uint32_t *counts, const PtxInsn **assigner)
{
    for (uint32_t i = 0; i < target->item_count; i++)
        count_assignments(insn, &target->items[i], counts, assigner);
    if (target->kind != PTX_OPERAND_REGISTER)
        return;
    counts[target->reg]++;
    if (assigner)
        assigner[target->reg] = insn;
}

static double stride_in(const double *strides, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        return strides[operand->reg];
    if (operand->item_count == 1)
        return stride_in(strides, &operand->items[0]);
    for (uint32_t i = 0; i < operand->item_count; i++)
        if (stride_in(strides, &operand->items[i]) != 0)
            return NAN;
    return 0;
}

double loop_stride(const Loop *loop, const PtxOperand *operand)
{
    return stride_in(loop->strides, operand);
}

static bool is_register(const PtxOperand *operand, uint32_t reg)
{
    return operand->kind == PTX_OPERAND_REGISTER && operand->reg == reg;
}

static double constant_in(const PtxInsn *insn, uint32_t position)
{
    const bool is_constant = position < insn->operand_count && insn->operands[position].kind == PTX_OPERAND_INTEGER;
    return is_constant ? (double)(int64_t)insn->operands[position].value : NAN;
}

/* The addition by which the loop advances a register, directly or through a copy; or NULL. */
static const PtxInsn *increment_of(const Body *body, uint32_t reg)
{
    const PtxInsn *insn = body->in_loop[reg] == 1 ? body->assigner[reg] : NULL;
    if (insn && insn->op == PTX_OP_MOV && insn->operand_count == 2 && insn->operands[1].kind == PTX_OPERAND_REGISTER)
        insn = body->assigner[insn->operands[1].reg];
    const bool adds = insn && insn->op == PTX_OP_ADD && insn->operand_count == 3;
    return adds && is_register(&insn->operands[1], reg) ? insn : NULL;
}

static double stride_of_result(const Body *body, const PtxInsn *insn)
{
    double in[3] = {0};
    bool varies = false;
    for (uint32_t i = 1; i < insn->operand_count; i++) {
        const double stride = stride_in(body->strides, &insn->operands[i]);
        varies |= stride != 0;
        if (i <= COUNT_OF(in))
            in[i - 1] = stride;
    }
    const bool reads_parameter = insn->op == PTX_OP_LD && insn->spaces[0] == PTX_PARAM && body->function->is_kernel;
    if (!(ptx_op_properties(insn->op) & PTX_PURE) && !reads_parameter)
        return NAN;
    if (!varies)
        return 0;
    const double product = in[0] == 0 && in[1] == 0 ? 0 : in[0] * constant_in(insn, 2);
    switch (insn->op) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA: return in[0];
    case PTX_OP_ADD: return in[0] + in[1];
    case PTX_OP_SUB: return in[0] - in[1];
    case PTX_OP_SHL: return in[0] * exp2(constant_in(insn, 2));
    case PTX_OP_MUL: return product;
    case PTX_OP_MAD: return product + in[2];
    default: return NAN;
    }
}

static void find_strides(const Body *body)
{
    for (uint32_t reg = 0; reg < body->function->register_count; reg++) {
        const PtxInsn *increment = increment_of(body, reg);
        body->strides[reg] = !body->in_loop[reg] ? 0 : increment ? constant_in(increment, 2) : NAN;
    }
    /* The second pass is for blocks that are not in the order in which they run. */
    for (int pass = 0; pass < 2; pass++) {
        VEC_EACH (each, body->insns) {
            const PtxOperand *target = (*each)->has_result ? &(*each)->operands[0] : NULL;
            if (target && target->kind == PTX_OPERAND_REGISTER && body->in_all[target->reg] == 1)
                body->strides[target->reg] = stride_of_result(body, *each);
        }
    }
}

/* How a value depends on what a register held when the iteration began. */
typedef enum Dependence { INDEPENDENT, BY_COUNTING, BY_SUMMING, OTHERWISE } Dependence;

static Dependence dependence_in(const uint8_t *known, const PtxOperand *operand)
{
    Dependence most = operand->kind == PTX_OPERAND_REGISTER ? known[operand->reg] : INDEPENDENT;
    for (uint32_t i = 0; i < operand->item_count; i++)
        if (dependence_in(known, &operand->items[i]) != INDEPENDENT)
            most = OTHERWISE;
    return most;
}

static Dependence passed_on(const Body *body, const PtxInsn *insn, uint32_t position, Dependence source)
{
    switch (insn->op) {
    case PTX_OP_MOV:
    case PTX_OP_CVT: return source;
    case PTX_OP_ADD:
    case PTX_OP_SUB: {
        const bool is_step =
            insn->operand_count == 3 && position < 3 && stride_in(body->strides, &insn->operands[3 - position]) == 0;
        return MAX_OF(source, is_step ? BY_COUNTING : BY_SUMMING);
    }
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SETP: /* with the next, a minimum or maximum that is written as an `if` */
    case PTX_OP_SELP: return MAX_OF(source, BY_SUMMING);
    case PTX_OP_FMA:
    case PTX_OP_MAD: return position == 3 ? MAX_OF(source, BY_SUMMING) : OTHERWISE;
    default: return OTHERWISE;
    }
}

static void set_dependence(uint8_t *known, const PtxOperand *target, Dependence dependence)
{
    for (uint32_t i = 0; i < target->item_count; i++)
        set_dependence(known, &target->items[i], dependence);
    if (target->kind == PTX_OPERAND_REGISTER)
        known[target->reg] = (uint8_t)dependence;
}

/* Follows a register through one iteration. A running sum that is stored at each step is a scan, and no sum. */
static Dependence carried_by(const Body *body, uint32_t reg, uint8_t *known)
{
    memset(known, INDEPENDENT, body->function->register_count);
    known[reg] = BY_COUNTING;
    bool is_stored = false;
    VEC_EACH (each, body->insns) {
        const PtxInsn *insn = *each;
        Dependence result = INDEPENDENT;
        for (uint32_t i = 1; i < insn->operand_count; i++) {
            const Dependence source = dependence_in(known, &insn->operands[i]);
            is_stored |=
                source != INDEPENDENT && insn->op == PTX_OP_ST && stride_in(body->strides, &insn->operands[0]) != 0;
            const Dependence passed = source == INDEPENDENT ? source : passed_on(body, insn, i, source);
            result = MAX_OF(result, passed);
        }
        if (insn->has_result)
            set_dependence(known, &insn->operands[0], result);
    }
    return known[reg] == BY_SUMMING && is_stored ? OTHERWISE : known[reg];
}

static void classify(const Body *body, Loop *loop)
{
    uint8_t *known = alloc_zeroed(body->function->register_count + 1, 1);
    uint32_t carried = 0;
    for (uint32_t reg = 0; reg < body->function->register_count && !loop->recurs; reg++) {
        if (!body->in_loop[reg] || body->in_loop[reg] == body->in_all[reg])
            continue;
        const Dependence dependence = ++carried > MOST_CARRIED ? OTHERWISE : carried_by(body, reg, known);
        loop->sums |= dependence == BY_SUMMING;
        loop->recurs |= dependence == OTHERWISE;
    }
    free(known);
}

static void study(const PtxFunction *function, const PtxFlow *flow, const uint32_t *in_all, Loop *loop, Arena *arena)
{
    const uint32_t registers = function->register_count + 1;
    Body body = {.function = function,
                 .in_all = in_all,
                 .in_loop = alloc_zeroed(registers, sizeof *body.in_loop),
                 .assigner = alloc_zeroed(registers, sizeof *body.assigner),
                 .strides = ARENA_NEW(arena, double, registers)};
    /* From the head on, and then the blocks that stand before it. */
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const uint32_t at = (flow->blocks[loop->head].begin + i) % function->insn_count;
        const PtxInsn *insn = &function->insns[at];
        if (!loop->has_block[flow->block_of[at]])
            continue;
        VEC_PUSH(body.insns, insn);
        if (insn->has_result)
            count_assignments(insn, &insn->operands[0], body.in_loop, body.assigner);
    }
    find_strides(&body);
    classify(&body, loop);
    loop->strides = body.strides;
    VEC_FREE(body.insns);
    free(body.in_loop);
    free(body.assigner);
}

/* By block: when a depth-first walk from the entry reached it and left it. Both are 0 if it never did. */
typedef struct Visit {
    uint32_t reached, left, next_successor;
} Visit;

static Visit *walk(const PtxFlow *flow)
{
    Visit *visits = alloc_zeroed(flow->block_count + 1, sizeof *visits);
    VEC(uint32_t) path = {0};
    uint32_t clock = visits[0].reached = 1;
    if (flow->block_count)
        VEC_PUSH(path, 0);
    while (path.count) {
        const uint32_t block = path.items[path.count - 1];
        if (visits[block].next_successor == flow->blocks[block].successor_count) {
            visits[block].left = ++clock;
            path.count--;
            continue;
        }
        const uint32_t next = flow->blocks[block].successors[visits[block].next_successor++];
        if (!visits[next].reached) {
            visits[next].reached = ++clock;
            VEC_PUSH(path, next);
        }
    }
    VEC_FREE(path);
    return visits;
}

static bool descends_from(const Visit *visits, uint32_t block, uint32_t ancestor)
{
    return visits[block].reached && visits[ancestor].reached <= visits[block].reached &&
           visits[block].left <= visits[ancestor].left;
}

/* The blocks below the head from which it is reached again. NULL if there are none. */
static Loop *loop_at(const PtxFlow *flow, const Visit *visits, uint32_t head, Arena *arena)
{
    bool *has_block = NULL;
    uint32_t count = 1;
    VEC(uint32_t) pending = {0};
    VEC_PUSH(pending, head);
    while (pending.count) {
        const PtxBlock *block = &flow->blocks[pending.items[--pending.count]];
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            const uint32_t before = block->predecessors[i];
            if (!descends_from(visits, before, head))
                continue;
            if (!has_block)
                (has_block = ARENA_NEW(arena, bool, flow->block_count))[head] = true;
            if (has_block[before])
                continue;
            has_block[before] = true;
            count++;
            VEC_PUSH(pending, before);
        }
    }
    VEC_FREE(pending);
    const Loop loop = {.head = head, .block_count = count, .has_block = has_block};
    return has_block ? arena_copy(arena, &loop, 1, sizeof loop) : NULL;
}

static int outer_first(const void *left, const void *right)
{
    const Loop *a = *(Loop *const *)left, *b = *(Loop *const *)right;
    return a->block_count != b->block_count ? (a->block_count < b->block_count ? 1 : -1) : a->head < b->head ? -1 : 1;
}

Loops loops_of(const PtxFunction *function, const PtxFlow *flow, Arena *arena)
{
    Visit *visits = walk(flow);
    VEC(Loop *) found = {0};
    const size_t most = MIN_OF(MOST_LOOPS, MOST_STRIDES / (function->register_count + flow->block_count + 1));
    for (uint32_t head = 0; head < flow->block_count && found.count < most; head++) {
        Loop *loop = loop_at(flow, visits, head, arena);
        if (loop)
            VEC_PUSH(found, loop);
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, outer_first);

    uint32_t *in_all = alloc_zeroed(function->register_count + 1, sizeof *in_all);
    for (const PtxInsn *insn = function->insns; insn < function->insns + function->insn_count; insn++)
        if (insn->has_result)
            count_assignments(insn, &insn->operands[0], in_all, NULL);
    const Loop **around = ARENA_NEW(arena, const Loop *, flow->block_count + 1);
    VEC_EACH (each, found) {
        Loop *loop = *each;
        loop->parent = around[loop->head];
        for (uint32_t block = 0; block < flow->block_count; block++)
            if (loop->has_block[block])
                around[block] = loop;
        study(function, flow, in_all, loop, arena);
    }
    free(in_all);
    free(visits);
    VEC_FREE(found);
    return (Loops){around};
}
