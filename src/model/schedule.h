/* The order in which ptxas issues a run of instructions: long chains first, and loads as early as stores allow. */
#pragma once

#include "model/site.h"

/* Values live in slots: first one for each register, as it stands on entry, and then one for each node. */
typedef struct Node {
    uint32_t site;                     /* its position in the function */
    uint32_t first_input, input_count; /* slots, in Schedule.inputs */
    uint32_t slot;
} Node;

/* A register that takes a node's value when the run ends. */
typedef struct Handover {
    uint32_t reg, slot;
} Handover;

typedef struct Schedule {
    const Node *nodes;
    const uint32_t *inputs;
    const Handover *handovers;
    uint32_t node_count, handover_count;
    uint32_t given_words; /* of registers that it reads before it writes them */
    uint32_t turns;       /* of a loop that it does at once */
    bool is_fenced;       /* a load from global memory waits for a store that might overlap it */
} Schedule;

typedef struct Scheduler Scheduler;

Scheduler *scheduler_open(const FunctionCode *code, const Site *sites);
void scheduler_close(Scheduler *scheduler);

/* The positions from `begin` up to `end`, repeated `turns` times. */
typedef struct Run {
    uint32_t begin, end, turns;
    bool unfenced; /* as if no store to global memory held a load back */
} Run;

Schedule scheduler_run(Scheduler *scheduler, Run run, Arena *arena);
