/* The few operations on whole rows that a compiler cannot find in a plain loop. */
#pragma once

#include "exec/vector/parts.h"
#include "isa/rows.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A row is made of host vectors of VECTOR_WORDS words. Where that is defined, so are:
 *   vector_store   writes the words of a mask, and touches no others
 *   vector_pick    reads the words of a mask, touching no others, and arranges them by `picks`
 *   vector_signs32, vector_signs64   the top bit of each element */
#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_WORDS 16

ALWAYS_INLINE void vector_store(void *target, const void *values, uint32_t words)
{
    _mm512_mask_storeu_epi32(target, (__mmask16)words, _mm512_loadu_si512(values));
}

ALWAYS_INLINE void vector_pick(void *values, const void *source, uint32_t words, const uint32_t *picks)
{
    const __m512i window = _mm512_maskz_loadu_epi32((__mmask16)words, source);
    _mm512_storeu_si512(values, _mm512_permutexvar_epi32(_mm512_loadu_si512(picks), window));
}

ALWAYS_INLINE uint32_t vector_signs32(const void *values)
{
    return _mm512_movepi32_mask(_mm512_loadu_si512(values));
}

ALWAYS_INLINE uint32_t vector_signs64(const void *values)
{
    return _mm512_movepi64_mask(_mm512_loadu_si512(values));
}

#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_WORDS 8

ALWAYS_INLINE __m256i vector_load(const void *values)
{
    return _mm256_loadu_si256((const __m256i *)values);
}

/* Each word's top bit is its bit of the mask. */
ALWAYS_INLINE __m256i vector_mask(uint32_t words)
{
    return _mm256_sllv_epi32(_mm256_set1_epi32((int)words), _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
}

ALWAYS_INLINE void vector_store(void *target, const void *values, uint32_t words)
{
    if ((words & 0xff) == 0xff)
        _mm256_storeu_si256((__m256i *)target, vector_load(values));
    else
        _mm256_maskstore_epi32((int *)target, vector_mask(words), vector_load(values));
}

ALWAYS_INLINE void vector_pick(void *values, const void *source, uint32_t words, const uint32_t *picks)
{
    const __m256i window = _mm256_maskload_epi32((const int *)source, vector_mask(words));
    _mm256_storeu_si256((__m256i *)values, _mm256_permutevar8x32_epi32(window, vector_load(picks)));
}

ALWAYS_INLINE uint32_t vector_signs32(const void *values)
{
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(vector_load(values)));
}

ALWAYS_INLINE uint32_t vector_signs64(const void *values)
{
    return (uint32_t)_mm256_movemask_pd(_mm256_castsi256_pd(vector_load(values)));
}

#endif

/* Keeps an array's elements in memory, where picking one is free. A compiler would shuffle them between vectors. */
ALWAYS_INLINE void keep_in_memory(const void *values)
{
    __asm__("" : : "r"(values) : "memory");
}

/* Writes the given lanes of a row whose elements have `size` bytes: 4 or 8. */
ALWAYS_INLINE void row_store(void *row, const void *values, LaneMask lanes, size_t size)
{
#if defined(__AVX512F__)
    if (size == 8) {
        for (uint32_t at = 0; at < WARP_LANES; at += 8)
            _mm512_mask_storeu_epi64((uint64_t *)row + at, (__mmask8)(lanes >> at),
                                     _mm512_loadu_si512((const uint64_t *)values + at));
        return;
    }
    for (uint32_t at = 0; at < WARP_LANES; at += VECTOR_WORDS)
        vector_store((uint32_t *)row + at, (const uint32_t *)values + at, lanes >> at);
#elif defined(__AVX2__)
    const uint32_t per_vector = (uint32_t)(32 / size);
    const __m256i shifts = size == 4 ? _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24)
                                     : _mm256_setr_epi32(31, 31, 30, 30, 29, 29, 28, 28);
    for (uint32_t at = 0; lanes == ALL_LANES && at < WARP_LANES / per_vector; at++)
        _mm256_storeu_si256((__m256i *)row + at, vector_load((const __m256i *)values + at));
    for (uint32_t at = 0; lanes != ALL_LANES && at < WARP_LANES / per_vector; at++) {
        const __m256i chosen = _mm256_sllv_epi32(_mm256_set1_epi32((int)(lanes >> at * per_vector)), shifts);
        float *place = (float *)row + at * VECTOR_WORDS;
        _mm256_storeu_ps(place, _mm256_blendv_ps(_mm256_loadu_ps(place),
                                                 _mm256_loadu_ps((const float *)values + at * VECTOR_WORDS),
                                                 _mm256_castsi256_ps(chosen)));
    }
#else
    if (lanes == ALL_LANES)
        memmove(row, values, WARP_LANES * size);
    else
        EACH_LANE (lane, lanes)
            memmove((char *)row + lane * size, (const char *)values + lane * size, size);
#endif
}

/* Takes the given lanes from `chosen`, and the rest from `others`. */
ALWAYS_INLINE void row_select(void *result, const void *chosen, const void *others, LaneMask lanes, size_t size)
{
#if defined(__AVX512F__)
    for (uint32_t at = 0; at < WARP_LANES; at += (uint32_t)(64 / size)) {
        const __m512i yes = _mm512_loadu_si512((const char *)chosen + at * size);
        const __m512i no = _mm512_loadu_si512((const char *)others + at * size);
        _mm512_storeu_si512((char *)result + at * size,
                            size == 4 ? _mm512_mask_blend_epi32((__mmask16)(lanes >> at), no, yes)
                                      : _mm512_mask_blend_epi64((__mmask8)(lanes >> at), no, yes));
    }
#else
    EVERY_LANE (lane)
        if (size == 4)
            ((uint32_t *)result)[lane] = ((const uint32_t *)others)[lane];
        else
            ((uint64_t *)result)[lane] = ((const uint64_t *)others)[lane];
    row_store(result, chosen, lanes, size);
#endif
}

/* Each lane takes the value of the lane that it names. */
ALWAYS_INLINE void row_permute(uint32_t *result, const uint32_t *values, const uint32_t *sources)
{
#if defined(__AVX512F__)
    const __m512i low = _mm512_loadu_si512(values), high = _mm512_loadu_si512(values + VECTOR_WORDS);
    for (uint32_t at = 0; at < WARP_LANES; at += VECTOR_WORDS)
        _mm512_storeu_si512(result + at, _mm512_permutex2var_epi32(low, _mm512_loadu_si512(sources + at), high));
#else
    EVERY_LANE (lane)
        result[lane] = values[sources[lane]];
#endif
}

/* The lanes whose element, of 4 or 8 bytes, is negative. */
ALWAYS_INLINE LaneMask row_signs(const void *values, size_t size)
{
    LaneMask signs = 0;
#ifdef VECTOR_WORDS
    for (uint32_t at = 0; at < WARP_LANES; at += (uint32_t)(VECTOR_WORDS * 4 / size))
        signs |=
            (size == 4 ? vector_signs32((const int32_t *)values + at) : vector_signs64((const int64_t *)values + at))
            << at;
#else
    EVERY_LANE (lane)
        signs |= (LaneMask)(size == 4 ? ((const int32_t *)values)[lane] < 0 : ((const int64_t *)values)[lane] < 0)
                 << lane;
#endif
    return signs;
}

/* An operand's rows, held in host registers while a loop walks them. */
typedef struct Rows {
    char *at;
    size_t stride;
} Rows;

/* Visits the range of warps that have lanes, through their masks. Some in between may have none. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `lanes` is a declarator
#define EVERY_WARP(lanes, gang)                                               \
    for (const LaneMask *lanes = (gang)->lanes.warp + (gang)->warp_begin,     \
                        *lanes##_end = (gang)->lanes.warp + (gang)->warp_end; \
         lanes != lanes##_end; lanes++)

enum { WHOLE_STEP = 4 };

/* Runs a statement for each warp, as EVERY_WARP does. With `whole`, a constant that promises gang->whole, it needs no
 * masks and is unrolled, which halves the instructions of a simple op. */
#define SWEEP(lanes, gang, whole, ...)                                                                       \
    if (whole) {                                                                                             \
        static const LaneMask all_lanes = ALL_LANES;                                                         \
        __attribute__((unused)) const LaneMask *lanes = &all_lanes; /* NOLINT(bugprone-macro-parentheses) */ \
        uint32_t left = (gang)->warp_end;                                                                    \
        do {                                                                                                 \
            _Pragma("GCC unroll 4") for (uint32_t step = 0; step < WHOLE_STEP; step++) __VA_ARGS__           \
        } while (left -= WHOLE_STEP);                                                                        \
    } else {                                                                                                 \
        EVERY_WARP (lanes, gang)                                                                             \
            __VA_ARGS__                                                                                      \
    }

/* Starts at the first warp that has lanes. */
ALWAYS_INLINE Rows rows_from(const Gang *gang, const Operand *operand, bool whole)
{
    return (Rows){gang->registers + (operand->offset + (whole ? 0 : gang->warp_begin * operand->stride)),
                  operand->stride};
}

ALWAYS_INLINE Rows rows_of(const Gang *gang, const Operand *operand)
{
    return rows_from(gang, operand, false);
}

ALWAYS_INLINE void *next_row(Rows *rows)
{
    rows->at += rows->stride;
    return rows->at - rows->stride;
}

/* row_store for a mask in memory, whose parts AVX-512 can load directly. */
ALWAYS_INLINE void row_store_by(void *row, const void *values, const LaneMask *lanes, size_t size)
{
#ifdef __AVX512F__
    if (__builtin_constant_p(*lanes)) {
        row_store(row, values, *lanes, size);
        return;
    }
    for (size_t i = 0; size == 4 && i < 2; i++)
        _mm512_mask_storeu_epi32((__m512i *)row + i, ((const uint16_t *)lanes)[i],
                                 _mm512_loadu_si512((const __m512i *)values + i));
    for (size_t i = 0; size == 8 && i < 4; i++)
        _mm512_mask_storeu_epi64((__m512i *)row + i, ((const uint8_t *)lanes)[i],
                                 _mm512_loadu_si512((const __m512i *)values + i));
#else
    row_store(row, values, *lanes, size);
#endif
}

/* Saves narrower vector code the work on a warp that has no lanes. With AVX-512 the test would cost more. */
ALWAYS_INLINE bool worth_skipping(const LaneMask *lanes)
{
#ifdef __AVX512F__
    (void)lanes;
    return false;
#else
    return !*lanes;
#endif
}
