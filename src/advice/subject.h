/* What a rule is given: the launches of one kernel in one shape, with at least one row of counts. */
#pragma once

#include "advice/code.h"
#include "analysis/analysis.h"

/* An instruction that ran. */
typedef struct Step {
    size_t row; /* in the entry's counts, and in any copy of its Work */
    const PtxInsn *insn;
    const InsnCounts *counts; /* summed over the counted launches */
    const WorkRow *work;      /* of one launch */
    Place place;
    const FunctionCode *code;
    const Loop *loop; /* the innermost around it, or NULL */
} Step;

typedef VEC(Step) StepList;

/* Its figures are of one launch. */
typedef struct Subject {
    const ProfileEntry *entry;
    const EntryModel *model;
    const Device *device;
    const PtxFunction *kernel;
    StepList steps; /* in order of instruction */
    Place heading;  /* of the kernel: the line for findings about its launch */
    LaunchShape shape;
    double warps;                  /* that it starts */
    double instructions, requests; /* of warps; the second to any memory */
    unsigned inputs;               /* the built-in variables that it reads */
    bool cooperates;               /* a block's threads meet at barriers or in shared memory, so its size is not free */
} Subject;

Subject subject_of(const EntryModel *model, Code *code);
void subject_free(Subject *subject);

/* NULL if the instruction never ran. */
const Step *subject_step(const Subject *subject, const PtxInsn *insn);
/* The time that the model gives to an edited copy of the subject's work. */
double subject_time_ns(const Subject *subject, const Work *work);
/* Whether its threads do so little that the launch itself is most of what they cost, however they are grouped. */
static inline bool subject_is_slight(const Subject *subject)
{
    return subject->instructions < 64 * subject->warps;
}

/* How many of a block's threads do the same as one another, since the kernel never reads their y or z. */
uint32_t subject_repeats(const Subject *subject);

/* The value of the address through which a step reaches a space; undefined if it has none. */
Value step_address(const Step *step, PtxSpace space);
/* What an iteration of a loop around it adds to that address. */
double step_stride(const Step *step, const Loop *loop, PtxSpace space);
/* The bytes that a lane moves. */
uint32_t step_bytes(const Step *step);
bool step_is_barrier(const Step *step);
bool step_is_atomic(const Step *step);
/* Whether it is a load or store of global memory that a compiler or programmer may move or drop. */
bool step_is_plain_global(const Step *step, PtxOp op);

/* Marks, by row, the steps that work out the address of this one, as far back as the first load from memory. */
void mark_address_steps(const Subject *subject, const Step *access, PtxSpace space, bool *marks);

/* What a loop did in one launch. */
typedef struct LoopRun {
    double entries, entry_lanes; /* warps and threads that entered it */
    double trips;                /* per entry, of the loop as compiled */
    double iterations;           /* the same as written, before unrolling */
    double instructions;         /* warp instructions, with those of inner loops */
    const Step *end;             /* the branch that closes it most often; NULL if it never ran */
} LoopRun;

LoopRun loop_run(const Subject *subject, const FunctionCode *code, const Loop *loop);
