/* Which of a launch's threads can hold different values in a register. */
#pragma once

#include "ptx/ir.h"

enum {
    VARIES_THREAD_X = 1 << 0,
    VARIES_THREAD_YZ = 1 << 1,
    VARIES_BLOCK_X = 1 << 2,
    VARIES_BLOCK_YZ = 1 << 3,
    VARIES_LOADED = 1 << 4, /* made from data in memory; the other bits are then those of its address */
    VARIES_THREAD = VARIES_THREAD_X | VARIES_THREAD_YZ,
    VARIES_BLOCK = VARIES_BLOCK_X | VARIES_BLOCK_YZ,
    VARIES_ANYHOW = VARIES_THREAD | VARIES_BLOCK | VARIES_LOADED,
};

typedef uint8_t Variation;

/* One for each register of the function. */
const Variation *variations_of(const PtxFunction *function, Arena *arena);
Variation variation_of(const Variation *registers, const PtxOperand *operand);
