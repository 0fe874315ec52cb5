/* A function's loops, and how values change from one iteration to the next. */
#pragma once

#include "ptx/flow.h"

typedef struct Loop {
    uint32_t head;             /* the block that each iteration starts in */
    uint32_t block_count;      /* with those of inner loops */
    const bool *has_block;     /* by block */
    const struct Loop *parent; /* NULL for an outermost loop */
    const double *strides;     /* by register: what an iteration adds; 0 if it never changes, NaN if that varies */
    bool sums;                 /* it carries a sum, minimum or maximum from one iteration to the next */
    bool recurs;               /* it carries something else than those and counters, so its order is fixed */
} Loop;

typedef struct Loops {
    const Loop *const *around; /* by block: the innermost, or NULL */
} Loops;

Loops loops_of(const PtxFunction *function, const PtxFlow *flow, Arena *arena);

/* What an iteration adds to an operand or address, as in Loop.strides. */
double loop_stride(const Loop *loop, const PtxOperand *operand);

/* Whether `inner`, which may be NULL, is `outer` or lies within it. */
static inline bool loop_is_within(const Loop *inner, const Loop *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}
