/* The vocabulary of arithmetic.def: one lane's arithmetic, free of branches so that it vectorises. */
#pragma once

#include "exec/vector/lanes.h"
#include "isa/number.h"

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

ALWAYS_INLINE u32 bits_of(f32 value)
{
    return (union {
               f32 real;
               u32 bits;
           }){.real = value}
        .bits;
}

ALWAYS_INLINE f32 real_of(u32 bits)
{
    return (union {
               u32 bits;
               f32 real;
           }){.bits = bits}
        .real;
}

/* A GPU's single-precision arithmetic has one NaN. */
ALWAYS_INLINE f32 canonical(f32 value)
{
    return real_of(value != value ? 0x7fffffffu : bits_of(value));
}

ALWAYS_INLINE f32 flushed(f32 value)
{
    const u32 bits = bits_of(value);
    return real_of(bits & 0x7f800000u ? bits : bits & 0x80000000u);
}

/* Not zero, and no larger than the least normal number. */
ALWAYS_INLINE bool is_tiny(f32 value)
{
    return (bits_of(value) & 0x7fffffffu) - 1 < 0x00800000u;
}

/* -0 is less than +0. */
ALWAYS_INLINE f32 lesser(f32 a, f32 b)
{
    return real_of(bits_of(a < b ? a : b) | bits_of(b < a ? b : a));
}

ALWAYS_INLINE f64 lesser_f64(f64 a, f64 b)
{
    return a == b ? (a == 0 ? -(-a - b) : a) : a < b ? a : b;
}

ALWAYS_INLINE bool fits_s32(f32 value)
{
    return __builtin_fabsf(value) < 0x1p31f;
}

ALWAYS_INLINE u32 upper_u16(u32 value)
{
    return value << 16;
}

/* A double holds every 32-bit quotient closely enough to truncate it. Divisors that could overflow become 1. */
ALWAYS_INLINE u32 quotient_u32(u32 a, u32 b)
{
    return (u32)((f64)a / (f64)MAX_OF(b, 1u));
}

ALWAYS_INLINE u32 quotient_s32(u32 a, u32 b)
{
    return (u32)(s32)((f64)(s32)a / (f64)(s32)(b + 1 <= 1 ? 1 : b));
}

ALWAYS_INLINE u32 ones_in(u32 bits)
{
    bits -= bits >> 1 & 0x55555555u;
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0fu;
    bits += bits >> 8;
    return (bits + (bits >> 16)) & 0x3f;
}

/* The exponent of a float that the top bit alone decides. */
ALWAYS_INLINE u32 leading_zeros(u32 bits)
{
    const u32 exponent = bits_of((f32)(s32)(bits & ~(bits >> 1))) >> 23;
    return (s32)bits < 0 ? 0 : bits ? 158 - exponent : 32;
}

ALWAYS_INLINE u32 reversed(u32 bits)
{
    bits = (bits >> 1 & 0x55555555u) | (bits & 0x55555555u) << 1;
    bits = (bits >> 2 & 0x33333333u) | (bits & 0x33333333u) << 2;
    bits = (bits >> 4 & 0x0f0f0f0fu) | (bits & 0x0f0f0f0fu) << 4;
    return __builtin_bswap32(bits);
}

/* Of the low 16 bits. */
ALWAYS_INLINE f32 real_of_half(u32 half)
{
    const u32 magnitude = half & 0x7fff;
    const u32 bits = magnitude < 0x400 ? bits_of((f32)(s32)magnitude * 0x1p-24f)
                                       : (magnitude << 13) + (magnitude < 0x7c00 ? 112u << 23 : 224u << 23);
    return real_of(bits | (half & 0x8000) << 16);
}

/* Rounds to nearest even. Adding one half lets the host round a denormal into place. */
ALWAYS_INLINE u32 half_of(f32 value)
{
    const f32 size = __builtin_fabsf(value);
    const u32 bits = bits_of(size), normal = (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    const u32 magnitude = size < 0x1p-14f ? bits_of(size + 0.5f) - bits_of(0.5f) : MIN_OF(normal, 0x7c00u);
    return value != value ? 0x7fff : magnitude | (bits_of(value) >> 16 & 0x8000);
}

/* An inexact sum is rounded to odd first, so that rounding it to a half rounds only once. */
ALWAYS_INLINE u32 half_fma(u32 a, u32 b, u32 c)
{
    const f32 product = real_of_half(a) * real_of_half(b), addend = real_of_half(c), sum = product + addend;
    const f32 taken = sum - product, lost = (product - (sum - taken)) + (addend - taken);
    const u32 bits = bits_of(sum), odd = (bits - ((bits ^ bits_of(lost)) >> 31)) | 1;
    return half_of(real_of((lost < 0) | (lost > 0) ? odd : bits));
}

/* To .bf16, to nearest even. */
ALWAYS_INLINE u32 brain_of(f32 value)
{
    return value != value ? 0x7fff : (bits_of(value) + 0x7fff + (bits_of(value) >> 16 & 1)) >> 16;
}

/* Of the low 16 bits of each. A float lacks the range for the product. */
ALWAYS_INLINE u32 brain_fma(u32 a, u32 b, u32 c)
{
    const f64 product = (f64)real_of(a << 16) * (f64)real_of(b << 16);
    return (u32)float_round_nearest(&FORMAT_BF16, float_sticky_sum(product, real_of(c << 16)));
}

/* The byte of b:a that a selector's low three bits name, or with the fourth, its sign spread over a byte. */
ALWAYS_INLINE u32 permuted_byte(u32 a, u32 b, u32 selector)
{
    const u32 byte = (selector & 4 ? b : a) >> (selector & 3) * 8 & 0xff;
    return selector & 8 ? (u32)((s32)(byte << 24) >> 31) & 0xff : byte;
}

/* div.approx multiplies by a reciprocal, which is zero for a divisor above 2^126. */
ALWAYS_INLINE f32 quick_quotient(f32 a, f32 b)
{
    return __builtin_fabsf(b) > 0x1p126f ? a * __builtin_copysignf(0, b) : a / b;
}

/* Horner's rule. The highest power's coefficient comes first. */
#define POLYNOMIAL(x, ...) polynomial(x, (const f32[]){__VA_ARGS__}, COUNT_OF(((const f32[]){__VA_ARGS__})))

ALWAYS_INLINE f32 polynomial(f32 x, const f32 *coefficients, size_t count)
{
    f32 sum = coefficients[0];
#pragma GCC unroll 8
    for (size_t i = 1; i < count; i++)
        sum = __builtin_fmaf(sum, x, coefficients[i]);
    return sum;
}

/* The Taylor series about the nearest integer, scaled in two steps so that denormal results round once. */
ALWAYS_INLINE f32 two_to_the(f32 x)
{
    const f32 above = x > -160.0f ? x : -160.0f, bounded = above < 130.0f ? above : 130.0f;
    const f32 whole = __builtin_rintf(bounded);
    const f32 near_one = POLYNOMIAL(bounded - whole, 1.5252734e-5f, 1.5403530e-4f, 1.3333558e-3f, 9.6181291e-3f,
                                    5.5504109e-2f, 0.24022651f, 0.69314718f, 1.0f);
    const s32 exponent = (s32)whole, half = exponent >> 1;
    const f32 result = near_one * real_of((u32)(half + 127) << 23) * real_of((u32)(exponent - half + 127) << 23);
    return x != x ? x : result;
}

/* Base 2, by the series of atanh((m - 1) / (m + 1)) for a mantissa m between the roots of 1/2 and 2. */
ALWAYS_INLINE f32 logarithm(f32 x)
{
    enum { ROOT_OF_HALF = 0x3f3504f3 };
    const bool denormal = x < 0x1p-126f;
    const u32 bits = bits_of(denormal ? x * 0x1p24f : x) - ROOT_OF_HALF;
    const f32 exponent = (f32)(((s32)bits >> 23) - (denormal ? 24 : 0)),
              mantissa = real_of((bits & 0x7fffff) + ROOT_OF_HALF);
    const f32 s = (mantissa - 1) / (mantissa + 1);
    const f32 result =
        __builtin_fmaf(s, POLYNOMIAL(s * s, 0.32059890f, 0.41219858f, 0.57707802f, 0.96179669f, 2.8853901f), exponent);
    const f32 of_edge = x == 0 ? -__builtin_inff() : x < 0 ? __builtin_nanf("") : x;
    return (x > 0) & (x < __builtin_inff()) ? result : of_edge;
}

/* The Taylor series about the nearest multiple of pi. */
ALWAYS_INLINE f32 sine(f32 x, bool cosine)
{
    const f32 turns = __builtin_rintf(x * 0.31830987f), half = turns * 0.5f;
    const f32 rest = __builtin_fmaf(turns, 8.7422777e-8f, __builtin_fmaf(turns, -3.1415927f, x));
    const f32 r = __builtin_fabsf(rest) > 1.6f ? 0 : rest; /* where a float cannot tell turns apart */
    const f32 value = cosine ? POLYNOMIAL(r * r, 2.0876757e-9f, -2.7557319e-7f, 2.4801587e-5f, -1.3888889e-3f,
                                          4.1666667e-2f, -0.5f, 1.0f)
                             : r * POLYNOMIAL(r * r, 1.6059044e-10f, -2.5052108e-8f, 2.7557319e-6f, -1.9841270e-4f,
                                              8.3333333e-3f, -0.16666667f, 1.0f);
    const f32 bounded = value > 1 ? 1 : value < -1 ? -1 : value;
    return (x == 0) & !cosine ? x : __builtin_rintf(half) == half ? bounded : -bounded;
}
