/* Random numbers that are the same on every host, so that training can be repeated. It is SplitMix64. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Random {
    uint64_t state; /* any seed */
} Random;

static inline uint64_t random_bits(Random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static inline size_t random_below(Random *random, size_t limit)
{
    return random_bits(random) % limit;
}

/* From 0 up to, but not including, 1. */
static inline double random_unit(Random *random)
{
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}
