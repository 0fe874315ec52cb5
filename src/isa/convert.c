/* cvt. The Scalar describes the result, and its Conversion the source. */
#include <math.h>

#include "isa/scalar.h"

#define ANY_INTEGER (INTEGERS | ONLY(U8) | ONLY(S8))
#define SINGLE_FLOATS (FLOATS | ONLY(F16) | ONLY(BF16))
#define HALF_PAIRS (ONLY(F16X2) | ONLY(BF16X2))
#define BYTE_PAIRS (ONLY(E4M3X2) | ONLY(E5M2X2))

typedef struct Conversion {
    Scalar from;
    bool to_integral; /* .rni and the like */
    bool stays_finite;
} Conversion;

static const Scalar *source_of(const Lane *x)
{
    return &((const Conversion *)x->op->extra)->from;
}

static Int128 source_integer(const Lane *x)
{
    return lane_integer(&(Lane){.op = source_of(x)}, x->a);
}

static double source_float(const Lane *x, uint64_t bits)
{
    return lane_float(&(Lane){.op = source_of(x)}, bits);
}

static double round_to_integral(double value, Rounding rounding)
{
    switch (rounding) {
    case ROUND_TO_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return rint(value);
    }
}

static uint64_t integer_to_integer(const Lane *x)
{
    const Int128 value = source_integer(x);
    return (uint64_t)(x->op->saturate ? saturate_integer(value, x->op->bits, x->op->is_signed) : value);
}

static uint64_t integer_to_float(const Lane *x)
{
    const Int128 value = source_integer(x);
    const uint64_t bits =
        float_pack(x->op->format, value < 0, (uint64_t)(value < 0 ? -value : value), 0, x->op->rounding);
    return x->op->saturate ? float_saturate(x->op->format, bits) : bits;
}

static uint64_t float_to_integer(const Lane *x)
{
    const Scalar *op = x->op;
    const double value = round_to_integral(source_float(x, x->a), op->rounding);
    if (isnan(value))
        return op->bits == 64 || source_of(x)->bits == 64 ? (uint64_t)1 << (op->bits - 1) : 0;
    const Int128 magnitude = fabs(value) < 0x1p64 ? (uint64_t)fabs(value) : UINT64_MAX;
    return (uint64_t)saturate_integer(value < 0 ? -magnitude : magnitude, op->bits, op->is_signed);
}

/* The double-precision unit keeps the sign of a NaN and as much of its payload as fits. */
static uint64_t convert_nan(const Scalar *source, const FloatFormat *to, uint64_t bits)
{
    const FloatFormat *from = source->format;
    if (from != &FORMAT_F64 && to != &FORMAT_F64)
        return to->nan;
    if (source->flush)
        bits = from->nan;
    const uint64_t payload = bits << (64 - from->fraction_bits) >> (64 - to->fraction_bits);
    return (bits & from->sign ? to->sign : 0) | (to->largest + 1) | float_quiet_bit(to) | payload;
}

static uint64_t convert_element(const Lane *x, uint64_t source)
{
    const Scalar *op = x->op;
    const Conversion *conversion = op->extra;
    const double value = source_float(x, source);
    if (isnan(value))
        return op->saturate ? 0 : convert_nan(&conversion->from, op->format, source);
    if (op->rectify && value < 0)
        return 0;
    const uint64_t bits = scalar_round(op, conversion->to_integral ? round_to_integral(value, op->rounding) : value);
    if (conversion->stays_finite && float_magnitude(op->format, bits) > op->format->largest)
        return (bits & op->format->sign) | op->format->largest;
    return bits;
}

static uint64_t float_to_float(const Lane *x)
{
    return convert_element(x, x->a);
}

/* A copy, or .bf16 to .f32: the bits stay as they are, those of a NaN too. */
static uint64_t pad_float(const Lane *x)
{
    return x->a << (x->op->bits - source_of(x)->bits);
}

static uint64_t float_to_tf32(const Lane *x)
{
    if (x->op->rounding != ROUND_NEAREST_AWAY || !float_is_nan(&FORMAT_F32, x->a))
        return convert_element(x, x->a) << TF32_PADDING;
    /* .rna is done in integer arithmetic, which takes NaN for one more kind of infinity. */
    const Conversion *conversion = x->op->extra;
    return ((x->a >> TF32_PADDING) - conversion->stays_finite) << TF32_PADDING;
}

static uint64_t two_floats_to_pair(const Lane *x)
{
    return convert_element(x, x->a) << x->op->bits | convert_element(x, x->b);
}

static uint64_t pair_to_pair(const Lane *x)
{
    const uint32_t bits = source_of(x)->bits;
    return convert_element(x, x->a >> bits) << x->op->bits | convert_element(x, x->a & low_mask(bits));
}

/* cvt.pack: a above b, and c fills the rest. */
static uint64_t saturate_and_pack(const Lane *x)
{
    const uint32_t bits = x->op->bits;
    const uint64_t a = (uint64_t)saturate_integer(sign_extend(x->a, 32), bits, x->op->is_signed) & low_mask(bits);
    const uint64_t b = (uint64_t)saturate_integer(sign_extend(x->b, 32), bits, x->op->is_signed) & low_mask(bits);
    return (x->c << bits | a) << bits | b;
}

static void decode_pack(IsaDecoder *decoder)
{
    const TypeSet narrow = ONLY(U2) | ONLY(S2) | ONLY(U4) | ONLY(S4) | ONLY(U8) | ONLY(S8);
    const Scalar op = scalar_take_type(decoder, narrow | ONLY(U16) | ONLY(S16));
    isa_require(decoder, "sat");
    isa_take_type(decoder, ONLY(S32));
    if (op.bits < 16)
        isa_take_type(decoder, ONLY(B32));
    scalar_install(decoder, &op, saturate_and_pack, op.bits < 16 ? "u=ssu" : "u=ss");
}

static void take_float_to_float_rounding(IsaDecoder *decoder, Scalar *to, Conversion *conversion)
{
    const FloatFormat *from = conversion->from.format;
    int rounding;
    if (to->format == from) {
        rounding = isa_take_any(decoder, INTEGER_ROUNDING_MODIFIERS);
        conversion->to_integral = rounding != ABSENT;
    } else if (to->type == PTX_TF32) {
        rounding = isa_take(decoder, "rna") ? ROUND_NEAREST_AWAY : isa_require(decoder, "rn rz");
    } else if (to->bits < conversion->from.bits) {
        rounding = isa_require(decoder, ROUNDING_MODIFIERS);
    } else {
        rounding = isa_take_any(decoder, ROUNDING_MODIFIERS);
    }
    to->rounding = rounding == ABSENT ? ROUND_NEAREST : (Rounding)rounding;
}

static LaneFunction *decode_float_to_float(IsaDecoder *decoder, Scalar *to, Conversion *conversion)
{
    take_float_to_float_rounding(decoder, to, conversion);
    if (!type_in(to->type, FLOATS)) {
        to->rectify = !to->saturate && isa_take(decoder, "relu");
        conversion->stays_finite = isa_take(decoder, "satfinite");
    }
    if (to->packed)
        return conversion->from.packed ? pair_to_pair : two_floats_to_pair;
    const bool same_range =
        conversion->from.type == to->type || (conversion->from.type == PTX_BF16 && to->type == PTX_F32);
    if (same_range && type_in(to->type, FLOATS) && !conversion->to_integral && !to->flush && !to->saturate)
        return pad_float;
    return to->type == PTX_TF32 ? float_to_tf32 : float_to_float;
}

static TypeSet sources_for(PtxType to)
{
    if (type_in(to, BYTE_PAIRS))
        return ONLY(F32) | ONLY(F16X2);
    if (type_in(to, HALF_PAIRS | ONLY(TF32)))
        return ONLY(F32) | (to == PTX_F16X2 ? BYTE_PAIRS : 0);
    return ANY_INTEGER | SINGLE_FLOATS;
}

static void decode_convert(IsaDecoder *decoder)
{
    Scalar to = scalar_take_type(decoder, ANY_INTEGER | SINGLE_FLOATS | HALF_PAIRS | BYTE_PAIRS | ONLY(TF32));
    Conversion conversion = {.from = scalar_take_type(decoder, sources_for(to.type))};
    Scalar *from = &conversion.from;
    if ((to.type == PTX_F32 || from->type == PTX_F32) && isa_take(decoder, "ftz")) {
        to.flush = to.type == PTX_F32;
        from->flush = from->type == PTX_F32 && to.type != PTX_F16;
    }
    to.saturate = isa_take(decoder, "sat");

    LaneFunction *function = integer_to_integer;
    if (to.format && from->format) {
        function = decode_float_to_float(decoder, &to, &conversion);
    } else if (to.format || from->format) {
        to.rounding = isa_require(decoder, to.format ? ROUNDING_MODIFIERS : INTEGER_ROUNDING_MODIFIERS);
        function = to.format ? integer_to_float : float_to_integer;
    }
    to.packed = false;
    to.extra = SCALAR_EXTRA(decoder, conversion);
    scalar_install(decoder, &to, function, "t=");
    isa_add_inputs(decoder, from->type, function == two_floats_to_pair ? 2 : 1);
}

bool isa_decode_conversion(IsaDecoder *decoder)
{
    if (decoder->insn->op != PTX_OP_CVT)
        return false;
    if (isa_take(decoder, "pack"))
        decode_pack(decoder);
    else
        decode_convert(decoder);
    return true;
}
