/* For the few instructions whose speed decides a program's: code that works on all lanes at once, active or not, in
 * loops that the compiler turns into vector instructions. */
#pragma once

#include <stddef.h>

#include "base/warp.h"

/* Builds a function, with all that it calls in its file, once per kind of vector unit. A sanitized build has only the
 * portable kind, which is how that gets tested. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

// NOLINTNEXTLINE(bugprone-macro-parentheses): `lane` is a declarator
#define EVERY_LANE(lane) for (uint32_t lane = 0; lane < WARP_LANES; lane++)

typedef uint32_t WordRow[WARP_LANES];
typedef int32_t IntegerRow[WARP_LANES];
typedef double RealRow[WARP_LANES];

static inline LaneMask lanes_equal_to(const uint64_t row[WARP_LANES], uint64_t value)
{
    LaneMask equal = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        equal |= (LaneMask)(row[lane] == value) << lane;
    return equal;
}
