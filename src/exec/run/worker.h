/* One host thread's share of a launch. Its frames and plans are kept for the kernel's next launch. */
#pragma once

#include "exec/run/plan.h"

typedef struct Printed {
    uint64_t block;
    char *text;
} Printed;

typedef struct Worker {
    Plan passing_plan; /* for a shape that is not worth keeping */
    Plan *plans[PLAN_CACHE];
    uint64_t plans_made;
    IsaRow inputs[ISA_MAX_INPUTS], outputs[ISA_MAX_OUTPUTS];

    Program *program;
    Launch *launch;
    struct WorkerCheck *check;
    struct Worker *next;
    RoutineState **routines; /* by function index */
    VEC(RoutineState *) known_routines;
    Block *spare_block;
    VEC(Block *) waiting;
    VEC(Printed) printed;
    uint64_t next_block, end_block; /* claimed, and not yet begun */
    uint64_t blocks_run, blocks_reported, weight_run;
    uint64_t block_lengths, longest_block; /* see CacheFigures.block_weight */
    struct Watch *watch;                   /* only during a watched launch */
    size_t kept_bytes;

    AddressRange ranges[4]; /* the latest found */
    uint32_t oldest_range;
    uint64_t texture_handle;
    const struct IsaTexture *texture;
} Worker;

Worker *worker_take(Launch *launch);
/* Keeps a worker whose counts have been collected, or frees it. */
void worker_return(Worker *worker);
void workers_free(Program *program);

RoutineState *worker_routine(Worker *worker, const PtxFunction *function);
/* The accessible range that holds a global address, or an empty one. */
AddressRange worker_range_of(Worker *worker, uint64_t address);
