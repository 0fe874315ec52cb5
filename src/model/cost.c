/* The sequences are those that ptxas 13 makes for sm_90, along their fast paths. */
#include "model/cost.h"

#include "base/alloc.h"
#include "record/totals.h"

#define FP32(n) [PIPE_FP32] = (n)
#define FP64(n) [PIPE_FP64] = (n)
#define LOGIC(n) [PIPE_LOGIC] = (n)
#define MULTIPLY(n) [PIPE_MULTIPLY] = (n)
#define SPECIAL(n) [PIPE_SPECIAL] = (n)

/* Issues, pipes, and the steps of the ALU, FP64, special functions, shuffles and branches. */
static const Cost FREE = {0};
static const Cost PLAIN = {1, {0}, {1}, false};
static const Cost ONE_FP32 = {1, {FP32(1)}, {1}, false};
static const Cost ONE_FP16 = {1, {[PIPE_FP16] = 1}, {1.5f}, false};
static const Cost ONE_FP64 = {1, {FP64(1)}, {0, 1}, false};
static const Cost ONE_LOGIC = {1, {LOGIC(1)}, {1.2f}, false};
static const Cost ONE_ADD = {1, {LOGIC(0.5f), MULTIPLY(0.5f)}, {1.2f}, false}; /* ptxas uses either pipe */
static const Cost ONE_MULTIPLY = {1, {MULTIPLY(1)}, {1.1f}, false};
static const Cost WIDE_MULTIPLY = {1, {MULTIPLY(2)}, {1.5f}, false};
static const Cost MULTIPLY_64 = {4, {MULTIPLY(4.5f), LOGIC(0.5f)}, {3.5f}, false};
static const Cost HIGH_MULTIPLY_64 = {8, {MULTIPLY(9), LOGIC(3)}, {8}, false};
static const Cost ONE_SPECIAL = {1, {SPECIAL(1)}, {0, 0, 1}, false};
static const Cost SCALED_SPECIAL = {2, {SPECIAL(1), FP32(1)}, {1, 0, 1}, false};
static const Cost SUBNORMAL_SPECIAL = {4, {SPECIAL(1), FP32(2), LOGIC(1)}, {5, 0, 1}, false};
static const Cost CONVERSION = {1, {[PIPE_CONVERT] = 1}, {0, 0, 1}, false};
static const Cost CONVERSION_64 = {1, {[PIPE_CONVERT64] = 1}, {0, 0, 1}, false};
static const Cost SHUFFLE = {1, {[PIPE_SHUFFLE] = 1}, {0, 0, 0, 1}, false};
static const Cost VOTE = {1, {LOGIC(1)}, {3}, false};
static const Cost READ_SPECIAL = {1, {0}, {0, 0, 0, 1}, false};
static const Cost BRANCH = {1, {0}, {0, 0, 0, 0, 1}, true};
static const Cost CALL = {10, {LOGIC(2)}, {0, 0, 0, 0, 3}, true};

static const Cost DIVIDE_32 = {11, {SPECIAL(2), FP32(5), LOGIC(0.5f)}, {5, 0, 1, 0, 1.5f}, true};
static const Cost FAST_DIVIDE_32 = {5, {SPECIAL(1), FP32(3), LOGIC(1)}, {5, 0, 1}, false};
static const Cost ROOT_32 = {10, {SPECIAL(1), FP32(4), LOGIC(2)}, {4, 0, 1, 0, 1.5f}, true};
static const Cost DIVIDE_64 = {16, {SPECIAL(1), FP64(8), LOGIC(3), FP32(1)}, {4, 8, 1, 0, 1.5f}, true};
static const Cost RECIPROCAL_64 = {12, {SPECIAL(1), FP64(5), LOGIC(2)}, {1, 5, 1, 0, 1.5f}, true};
static const Cost ROOT_64 = {19, {SPECIAL(1), FP64(8), LOGIC(4), MULTIPLY(3)}, {0, 7, 1, 0, 1.5f}, true};
static const Cost DIVIDE_INTEGER = {19, {SPECIAL(1), [PIPE_CONVERT] = 2, MULTIPLY(9), LOGIC(8)}, {16, 0, 3}, false};
static const Cost DIVIDE_AGAIN = {9, {MULTIPLY(5), LOGIC(5)}, {12}, false};
static const Cost DIVIDE_CONSTANT = {3, {MULTIPLY(2), LOGIC(2)}, {4}, false};
static const Cost DIVIDE_INTEGER_64 = {
    68, {SPECIAL(1), [PIPE_CONVERT64] = 2, MULTIPLY(52), LOGIC(30)}, {48, 0, 3, 0, 3}, true};

static Cost times(Cost cost, float count, float in_a_row)
{
    cost.issues *= count;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        cost.pipes[pipe] *= count;
    for (Step step = 0; step < STEP_COUNT; step++)
        cost.steps[step] *= in_a_row;
    return cost;
}

static bool is_constant(const PtxInsn *insn, uint32_t operand)
{
    return operand < insn->operand_count && insn->operands[operand].kind == PTX_OPERAND_INTEGER;
}

static Cost integer_division(const PtxInsn *insn, CostContext context)
{
    const bool is_wide = ptx_type_bits(insn->types[0]) == 64;
    if (is_constant(insn, 2))
        return is_wide ? times(HIGH_MULTIPLY_64, 1.5f, 1.5f) : DIVIDE_CONSTANT;
    Cost cost = is_wide ? DIVIDE_INTEGER_64 : context.steady_divisor ? DIVIDE_AGAIN : DIVIDE_INTEGER;
    if (ptx_type_kind(insn->types[0]) == PTX_KIND_SIGNED) {
        cost.issues += 4;
        cost.pipes[PIPE_LOGIC] += 3;
        cost.steps[STEP_ALU] += 2;
    }
    return cost;
}

static Cost integer_arithmetic(const PtxInsn *insn, CostContext context)
{
    const bool is_wide = ptx_type_bits(insn->types[0]) == 64;
    switch (insn->op) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_NEG: return is_wide ? times(ONE_ADD, 2, 1.5f) : ONE_ADD;
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_MADC:
        if (ptx_has_modifier(insn, "lo"))
            return is_wide ? MULTIPLY_64 : ONE_MULTIPLY;
        return is_wide ? HIGH_MULTIPLY_64 : WIDE_MULTIPLY;
    case PTX_OP_MUL24:
    case PTX_OP_MAD24: return times(ONE_ADD, 3, 2);
    case PTX_OP_DP2A:
    case PTX_OP_DP4A: return ONE_MULTIPLY;
    case PTX_OP_DIV:
    case PTX_OP_REM: return integer_division(insn, context);
    case PTX_OP_POPC:
    case PTX_OP_BREV:
    case PTX_OP_BFIND:
    case PTX_OP_CLZ: return is_wide ? times(ONE_SPECIAL, 2, 1.3f) : ONE_SPECIAL;
    case PTX_OP_SHL: return is_wide ? times(ONE_LOGIC, 2, 1) : ONE_ADD;
    case PTX_OP_MIN:
    case PTX_OP_MAX: return is_wide ? times(ONE_LOGIC, 4, 3) : ONE_LOGIC;
    case PTX_OP_BFE:
    case PTX_OP_BFI:
    case PTX_OP_SET: return times(ONE_LOGIC, 2, 2);
    default: return is_wide ? times(ONE_LOGIC, 2, 1) : ONE_LOGIC;
    }
}

static Cost single_arithmetic(const PtxInsn *insn)
{
    const bool flushes = ptx_has_modifier(insn, "ftz");
    const bool is_exact = !ptx_has_modifier(insn, "approx") && !ptx_has_modifier(insn, "full");
    switch (insn->op) {
    case PTX_OP_DIV: return is_exact ? DIVIDE_32 : flushes ? SCALED_SPECIAL : FAST_DIVIDE_32;
    case PTX_OP_RCP:
    case PTX_OP_SQRT: return is_exact ? ROOT_32 : flushes ? ONE_SPECIAL : SUBNORMAL_SPECIAL;
    case PTX_OP_RSQRT:
    case PTX_OP_EX2:
    case PTX_OP_LG2: return flushes ? ONE_SPECIAL : SUBNORMAL_SPECIAL;
    case PTX_OP_SIN:
    case PTX_OP_COS: return SCALED_SPECIAL;
    case PTX_OP_TANH: return ONE_SPECIAL;
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_FMA: return ONE_FP32;
    default: return ONE_LOGIC;
    }
}

static Cost double_arithmetic(const PtxInsn *insn)
{
    const bool is_rough = ptx_has_modifier(insn, "ftz") && ptx_has_modifier(insn, "approx");
    switch (insn->op) {
    case PTX_OP_DIV: return DIVIDE_64;
    case PTX_OP_RCP:
    case PTX_OP_RSQRT: return is_rough ? ONE_SPECIAL : RECIPROCAL_64;
    case PTX_OP_SQRT: return ROOT_64;
    case PTX_OP_SELP: return times(ONE_LOGIC, 2, 1);
    case PTX_OP_COPYSIGN: return ONE_LOGIC;
    case PTX_OP_MIN:
    case PTX_OP_MAX: return (Cost){5, {FP64(1), LOGIC(4)}, {3, 1.5f}, false};
    default: return ONE_FP64;
    }
}

static Cost conversion(const PtxInsn *insn, CostContext context)
{
    const PtxType to = insn->types[0], from = insn->types[1];
    const bool to_float = ptx_type_kind(to) == PTX_KIND_FLOAT, from_float = ptx_type_kind(from) == PTX_KIND_FLOAT;
    const uint32_t to_bits = ptx_type_bits(to), from_bits = ptx_type_bits(from);
    if (!to_float && !from_float) {
        const bool is_free = from_bits >= 32 && (to_bits <= from_bits || ptx_type_kind(from) != PTX_KIND_SIGNED);
        return is_free ? FREE : times(ONE_LOGIC, from_bits < 32 ? 0.5f : 1, 1); /* a load often extends it already */
    }
    if (context.as_fp32 && to_float && from_float && to_bits != from_bits)
        return FREE;
    if (!context.as_fp32 && (to_bits == 64 || from_bits == 64))
        return CONVERSION_64;
    if (to == PTX_F32 && from == PTX_F32 && ptx_has_modifier(insn, "sat") && insn->modifier_count == 1)
        return FREE;
    if (to_float && from_float && to != from)
        return ONE_FP16;
    return to_float && !from_float && from_bits == 32 ? times(ONE_LOGIC, 1, 1.2f) : CONVERSION;
}

static Cost matrix_product(const PtxInsn *insn)
{
    Totals totals = {0};
    totals_add(&totals, insn, &(InsnCounts){.enabled = WARP_LANES});
    const PtxType input = insn->op == PTX_OP_WMMA && !insn->types[2] ? PTX_F16 : insn->types[1];
    const float slowdown = input == PTX_F64 ? 16 : (float)ptx_type_bits(input) / 16;
    /* Integer products have no FLOPs, and take about as long as the commonest shape. */
    const float fmas = totals.flops_tensor ? (float)totals.flops_tensor / 2 / WARP_LANES * slowdown : 64;
    const float parts = insn->op == PTX_OP_WGMMA ? 1 : MAX_OF(1, fmas / 64);
    return (Cost){parts, {[PIPE_TENSOR] = insn->op == PTX_OP_WGMMA ? fmas * 0.65f : fmas}, {8}, false};
}

static Cost move(const PtxInsn *insn)
{
    const PtxOperand *source = &insn->operands[insn->operand_count - 1];
    if (source->kind == PTX_OPERAND_SPECIAL)
        return source->name[1] == 'n' ? times(PLAIN, 0.7f, 1) : READ_SPECIAL; /* %ntid is in the constant bank */
    if (source->kind == PTX_OPERAND_VARIABLE)
        return source->variable->space == PTX_SHARED ? times(PLAIN, 1.5f, 1) : times(PLAIN, 0.5f, 1);
    /* Only the high half of a double can be written into an instruction. */
    if (source->kind == PTX_OPERAND_FLOAT64 && (uint32_t)source->value)
        return times(PLAIN, 1.5f, 0);
    return FREE;
}

Cost cost_unoptimized(Cost cost)
{
    cost.issues = MAX_OF(cost.issues, 1) + 3;
    cost.pipes[PIPE_LOGIC] += 3;
    cost.steps[STEP_ALU] += 6;
    return cost;
}

Cost cost_of(const PtxInsn *insn, CostContext context)
{
    switch (insn->op) {
    case PTX_OP_MOV: return insn->operand_count ? move(insn) : FREE;
    case PTX_OP_CVTA: return FREE;
    case PTX_OP_CVT: return conversion(insn, context);
    case PTX_OP_LD:
    case PTX_OP_ST: return insn->spaces[0] != PTX_PARAM ? PLAIN : insn->op == PTX_OP_LD ? times(PLAIN, 0.8f, 1) : FREE;
    case PTX_OP_SHFL:
    case PTX_OP_REDUX:
    case PTX_OP_MOVMATRIX: return SHUFFLE;
    case PTX_OP_MATCH: return times(SHUFFLE, 8, 4);
    case PTX_OP_VOTE:
    case PTX_OP_ELECT:
    case PTX_OP_ACTIVEMASK: return VOTE;
    case PTX_OP_WMMA: return ptx_has_modifier(insn, "mma") ? matrix_product(insn) : times(PLAIN, 4, 1);
    case PTX_OP_WGMMA: return ptx_has_modifier(insn, "mma_async") ? matrix_product(insn) : PLAIN;
    case PTX_OP_MMA: return matrix_product(insn);
    case PTX_OP_CALL: return CALL;
    default: break;
    }
    const unsigned properties = ptx_op_properties(insn->op);
    if (!(properties & PTX_PURE))
        return properties & PTX_ENDS_BLOCK ? BRANCH : PLAIN;
    const PtxType type = insn->op == PTX_OP_SET ? insn->types[1] : insn->types[0];
    if (ptx_type_kind(type) != PTX_KIND_FLOAT)
        return integer_arithmetic(insn, context);
    if (insn->op == PTX_OP_NEG || insn->op == PTX_OP_ABS)
        return FREE; /* they modify an operand of the next instruction */
    if (type == PTX_F64 && !context.as_fp32)
        return double_arithmetic(insn);
    const Cost cost = single_arithmetic(insn);
    return type != PTX_F32 && type != PTX_F64 && cost.issues == 1 && cost.pipes[PIPE_FP32] ? ONE_FP16 : cost;
}
