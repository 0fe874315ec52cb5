/* Floating-point arithmetic. Types narrower than .f64 are computed in double, which holds their products exactly,
 * and are then rounded once. .f64 is computed by the host, in the instruction's rounding mode. */
#include <math.h>

#include "isa/scalar.h"

static bool is_double(const Lane *x)
{
    return x->op->format == &FORMAT_F64;
}

static uint64_t rounded_sum(const Lane *x, double a, double b)
{
    if (is_double(x))
        return double_result(a + b, x->b, x->a, 0);
    /* An exact zero is negative when rounding down, unless both terms are +0. */
    return scalar_round(x->op, x->op->rounding == ROUND_DOWN ? -float_sticky_sum(-a, -b) : float_sticky_sum(a, b));
}

static uint64_t add(const Lane *x)
{
    return rounded_sum(x, lane_float(x, x->a), lane_float(x, x->b));
}

static uint64_t subtract(const Lane *x)
{
    return rounded_sum(x, lane_float(x, x->a), -lane_float(x, x->b));
}

static uint64_t multiply(const Lane *x)
{
    const double product = lane_float(x, x->a) * lane_float(x, x->b);
    return is_double(x) ? double_result(product, x->b, x->a, 0) : scalar_round(x->op, product);
}

static uint64_t multiply_add(const Lane *x)
{
    if (is_double(x))
        return double_multiply_add(x->a, x->b, x->c);
    return rounded_sum(x, lane_float(x, x->a) * lane_float(x, x->b), lane_float(x, x->c));
}

/* .oob: a factor that is the NaN which marks an out-of-bounds tensor element makes the result zero. */
static uint64_t multiply_add_in_bounds(const Lane *x)
{
    const uint64_t marker = 0x7ff7;
    const FloatFormat *format = x->op->format;
    return float_magnitude(format, x->a) == marker || float_magnitude(format, x->b) == marker ? 0 : multiply_add(x);
}

/* An inexact quotient or root of 24-bit numbers is too far from any 25-bit number for a double to round onto it. */
static uint64_t finish_function(const Lane *x, double result)
{
    return is_double(x) ? double_result(result, x->a, x->b, 0) : scalar_round(x->op, result);
}

static uint64_t divide(const Lane *x)
{
    return finish_function(x, lane_float(x, x->a) / lane_float(x, x->b));
}

/* a * (1 / b), in which the reciprocal of a divisor above 2^126 is flushed to zero. */
static uint64_t divide_approximately(const Lane *x)
{
    const double b = lane_float(x, x->b);
    return fabs(b) > 0x1p126 ? scalar_round(x->op, lane_float(x, x->a) * copysign(0, b)) : divide(x);
}

static uint64_t reciprocal(const Lane *x)
{
    return finish_function(x, 1 / lane_float(x, x->a));
}

static uint64_t square_root(const Lane *x)
{
    return finish_function(x, sqrt(lane_float(x, x->a)));
}

static uint64_t reciprocal_root(const Lane *x)
{
    return finish_function(x, 1 / sqrt(lane_float(x, x->a)));
}

/* rcp and rsqrt.approx.ftz.f64 read and write only the upper word. */
static double upper_word_value(const Lane *x)
{
    return lane_float(x, x->a >> 32 << 32);
}

static uint64_t upper_word_result(double result)
{
    const uint64_t rounded = float_flush(&FORMAT_F64, bits_of_double(result)) + 0x80000000;
    return (isnan(result) ? FORMAT_F32.nan : rounded >> 32) << 32;
}

static uint64_t coarse_reciprocal(const Lane *x)
{
    return upper_word_result(1 / upper_word_value(x));
}

static uint64_t coarse_reciprocal_root(const Lane *x)
{
    return upper_word_result(1 / sqrt(upper_word_value(x)));
}

static uint64_t sine(const Lane *x)
{
    return scalar_round(x->op, sin(lane_float(x, x->a)));
}

static uint64_t cosine(const Lane *x)
{
    return scalar_round(x->op, cos(lane_float(x, x->a)));
}

static uint64_t logarithm(const Lane *x)
{
    return scalar_round(x->op, log2(lane_float(x, x->a)));
}

static uint64_t exponential(const Lane *x)
{
    return scalar_round(x->op, exp2(lane_float(x, x->a)));
}

static uint64_t hyperbolic_tangent(const Lane *x)
{
    return scalar_round(x->op, tanh(lane_float(x, x->a)));
}

/* abs and neg are additions to the hardware, and treat NaN as those do. */
static uint64_t with_bits(const Lane *x, uint64_t bits)
{
    if (!float_is_nan(x->op->format, x->a))
        return lane_float_bits(x, bits);
    return is_double(x) ? x->a | float_quiet_bit(&FORMAT_F64) : x->op->format->nan;
}

static uint64_t absolute(const Lane *x)
{
    return with_bits(x, float_magnitude(x->op->format, x->a));
}

static uint64_t negate(const Lane *x)
{
    return with_bits(x, x->a ^ x->op->format->sign);
}

static uint64_t copy_sign(const Lane *x)
{
    return (x->a & x->op->format->sign) | float_magnitude(x->op->format, x->b);
}

enum { WANTS_LARGER = 1, KEEPS_NAN = 2, XOR_SIGN_ABS = 4 };

static uint64_t extreme(const Lane *x)
{
    const FloatFormat *format = x->op->format;
    const unsigned mode = x->op->mode;
    uint64_t a = lane_float_bits(x, x->a), b = lane_float_bits(x, x->b), sign = 0;
    if (mode & XOR_SIGN_ABS) {
        sign = (a ^ b) & format->sign;
        a = float_magnitude(format, a);
        b = float_magnitude(format, b);
    }
    if (mode & KEEPS_NAN && (float_is_nan(format, a) || float_is_nan(format, b)))
        return format->nan;
    const uint64_t result = float_extreme(format, a, b, mode & WANTS_LARGER);
    return float_is_nan(format, result) ? result : sign | result;
}

#define TEST_MODIFIERS "finite infinite number notanumber normal subnormal"

static uint64_t test_class(const Lane *x)
{
    const FloatFormat *format = x->op->format;
    const bool finite = float_magnitude(format, x->a) <= format->largest, nan = float_is_nan(format, x->a);
    const bool subnormal = float_flush(format, x->a) != x->a;
    const bool answers[] = {finite, !finite && !nan, !nan, nan, finite && !subnormal, subnormal};
    return answers[x->op->mode];
}

/* The types that take .ftz and .sat. */
#define FLUSHABLE (ONLY(F16) | ONLY(F16X2) | ONLY(F32))

static Scalar take_flushable(IsaDecoder *decoder, TypeSet types)
{
    Scalar op = scalar_take_type(decoder, types);
    op.flush = type_in(op.type, FLUSHABLE) && isa_take(decoder, "ftz");
    return op;
}

static void set_rounding(Scalar *op, int rounding)
{
    op->rounding = rounding == ABSENT ? ROUND_NEAREST : (Rounding)rounding;
    op->host_rounds = op->type == PTX_F64 && op->rounding != ROUND_NEAREST;
}

static Scalar take_arithmetic(IsaDecoder *decoder, TypeSet types, bool needs_rounding)
{
    Scalar op = take_flushable(decoder, types);
    const char *choices = type_in(op.type, HALVES) ? "rn" : ROUNDING_MODIFIERS;
    set_rounding(&op, needs_rounding ? isa_require(decoder, choices) : isa_take_any(decoder, choices));
    op.saturate = type_in(op.type, FLUSHABLE) && isa_take(decoder, "sat");
    return op;
}

static void decode_binary(IsaDecoder *decoder, LaneFunction *function)
{
    const Scalar op = take_arithmetic(decoder, FLOATS | HALVES, false);
    scalar_install(decoder, &op, function, "t=tt");
}

static void decode_multiply_add(IsaDecoder *decoder, TypeSet types)
{
    Scalar op = take_arithmetic(decoder, types, decoder->insn->op == PTX_OP_FMA); /* old PTX has mad with none */
    const bool half = type_in(op.type, HALVES);
    op.rectify = half && !op.saturate && isa_take(decoder, "relu");
    const bool checks_bounds = half && isa_take(decoder, "oob");
    scalar_install(decoder, &op, checks_bounds ? multiply_add_in_bounds : multiply_add, "t=ttt");
}

static void decode_divide(IsaDecoder *decoder)
{
    Scalar op = take_flushable(decoder, FLOATS);
    const int approximation = op.type == PTX_F32 ? isa_take_any(decoder, "approx full") : ABSENT;
    if (approximation == ABSENT)
        set_rounding(&op, isa_require(decoder, ROUNDING_MODIFIERS));
    scalar_install(decoder, &op, approximation == 0 ? divide_approximately : divide, "t=tt");
}

/* rcp, sqrt and rsqrt. `coarse` is the .approx.ftz.f64 form, if there is one. */
static void decode_root_or_reciprocal(IsaDecoder *decoder, LaneFunction *function, LaneFunction *coarse)
{
    Scalar op = take_flushable(decoder, FLOATS);
    const bool only_approximate = decoder->insn->op == PTX_OP_RSQRT;
    const bool approximate = (op.type == PTX_F32 || coarse) && isa_take(decoder, "approx");
    if (!approximate)
        set_rounding(&op, isa_require(decoder, only_approximate ? "approx" : ROUNDING_MODIFIERS));
    if (op.type == PTX_F64 && coarse && isa_take(decoder, "ftz")) {
        op.flush = approximate;
        function = approximate ? coarse : function;
    }
    scalar_install(decoder, &op, function, "t=t");
}

static void decode_approximate(IsaDecoder *decoder, TypeSet types, TypeSet flushable, LaneFunction *function)
{
    Scalar op = scalar_take_type(decoder, types);
    isa_require(decoder, "approx");
    op.flush = type_in(op.type, flushable) && isa_take(decoder, "ftz");
    scalar_install(decoder, &op, function, "t=t");
}

static void decode_sign_change(IsaDecoder *decoder, LaneFunction *function)
{
    const Scalar op = take_flushable(decoder, FLOATS | HALVES);
    scalar_install(decoder, &op, function, "t=t");
}

static void decode_extreme(IsaDecoder *decoder, uint8_t mode)
{
    Scalar op = take_flushable(decoder, FLOATS | HALVES);
    op.mode = mode;
    if (op.type != PTX_F64 && isa_take(decoder, "NaN"))
        op.mode |= KEEPS_NAN;
    if (op.type != PTX_F64 && isa_take(decoder, "xorsign")) {
        isa_require(decoder, "abs");
        op.mode |= XOR_SIGN_ABS;
    }
    scalar_install(decoder, &op, extreme, "t=tt");
}

static void decode_test(IsaDecoder *decoder)
{
    Scalar op = scalar_take_type(decoder, FLOATS);
    op.mode = isa_require(decoder, TEST_MODIFIERS);
    scalar_install(decoder, &op, test_class, "p=t");
}

bool isa_decode_floating(IsaDecoder *decoder)
{
    if (!float_format(decoder->insn->types[0]))
        return false;
    const TypeSet single = ONLY(F32);
    switch (decoder->insn->op) {
    case PTX_OP_ADD: decode_binary(decoder, add); break;
    case PTX_OP_SUB: decode_binary(decoder, subtract); break;
    case PTX_OP_MUL: decode_binary(decoder, multiply); break;
    case PTX_OP_FMA: decode_multiply_add(decoder, FLOATS | HALVES); break;
    case PTX_OP_MAD: decode_multiply_add(decoder, FLOATS); break;
    case PTX_OP_DIV: decode_divide(decoder); break;
    case PTX_OP_RCP: decode_root_or_reciprocal(decoder, reciprocal, coarse_reciprocal); break;
    case PTX_OP_SQRT: decode_root_or_reciprocal(decoder, square_root, NULL); break;
    case PTX_OP_RSQRT: decode_root_or_reciprocal(decoder, reciprocal_root, coarse_reciprocal_root); break;
    case PTX_OP_SIN: decode_approximate(decoder, single, single, sine); break;
    case PTX_OP_COS: decode_approximate(decoder, single, single, cosine); break;
    case PTX_OP_LG2: decode_approximate(decoder, single, single, logarithm); break;
    case PTX_OP_EX2:
        decode_approximate(decoder, single | HALVES, single | ONLY(BF16) | ONLY(BF16X2), exponential);
        break;
    case PTX_OP_TANH: decode_approximate(decoder, single | HALVES, 0, hyperbolic_tangent); break;
    case PTX_OP_ABS: decode_sign_change(decoder, absolute); break;
    case PTX_OP_NEG: decode_sign_change(decoder, negate); break;
    case PTX_OP_COPYSIGN: scalar_decode_plain(decoder, FLOATS, copy_sign, "t=tt"); break;
    case PTX_OP_MIN: decode_extreme(decoder, 0); break;
    case PTX_OP_MAX: decode_extreme(decoder, WANTS_LARGER); break;
    case PTX_OP_TESTP: decode_test(decoder); break;
    default: return false;
    }
    return true;
}
