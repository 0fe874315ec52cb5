/* A function's machine code in outline: stretches that are scheduled as one, and the loops and branches between them.
 */
#pragma once

#include "model/schedule.h"

enum { LONGEST_STRETCH = 1024, UNROLLED_TURNS = 4 };

/* Stretches are named by their place in Outline.stretches. */
typedef struct Stretch {
    uint32_t begin, end; /* positions in the function */
    const uint32_t *successors;
    uint32_t successor_count;
    float issues;       /* machine instructions */
    uint32_t entries;   /* edges into it that do not close a loop */
    uint32_t dominator; /* the nearest; PTX_NONE for the first */
    uint32_t loop;      /* the head of the innermost loop that holds it, itself included; or PTX_NONE */
    /* For the head of a loop. */
    uint32_t outer_loop;
    Variation trips_vary;
    bool has_barrier;
    /* The last two have no nodes unless ptxas unrolls the loop, and unless stores hold loads back. */
    Schedule once, unrolled, unfenced;
} Stretch;

/* A `head` of PTX_NONE stands for the whole function. */
static inline bool loop_holds(const Stretch *stretches, uint32_t head, uint32_t index)
{
    uint32_t loop = stretches[index].loop;
    while (loop != PTX_NONE && loop != head)
        loop = stretches[loop].outer_loop;
    return loop == head;
}

typedef struct Outline {
    const PtxFunction *function;
    const Site *sites;
    const Stretch *stretches; /* those that can be reached, each after all that lead to it other than by a loop */
    uint32_t stretch_count;
    bool calls;
} Outline;

/* `shared_offsets` are those of ptx_shared_layout. The function has instructions. */
Outline outline_of(const PtxModule *module, const PtxFunction *function, const uint32_t *shared_offsets, Arena *arena);
