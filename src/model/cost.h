/* The machine instructions that ptxas makes of one PTX instruction, on any GPU. */
#pragma once

#include "ptx/ir.h"

typedef enum Pipe {
    PIPE_FP32,
    PIPE_FP16, /* in packed pairs */
    PIPE_FP64,
    PIPE_LOGIC, /* with shifts, comparisons and selections, of floats too */
    PIPE_MULTIPLY,
    PIPE_SPECIAL,
    PIPE_CONVERT,
    PIPE_CONVERT64,
    PIPE_SHUFFLE,
    PIPE_TENSOR, /* in dense FP16 FMAs a lane */
    PIPE_COUNT
} Pipe;

/* What an instruction's result has to pass through, one after the other. */
typedef enum Step { STEP_ALU, STEP_FP64, STEP_SPECIAL, STEP_SHUFFLE, STEP_BRANCH, STEP_COUNT } Step;

typedef struct Cost {
    float issues;
    float pipes[PIPE_COUNT];
    float steps[STEP_COUNT];
    bool branches; /* to a slow path, so that nothing is scheduled past it */
} Cost;

typedef struct CostContext {
    bool as_fp32;        /* double precision is taken for single */
    bool steady_divisor; /* the reciprocal of an integer divisor is at hand from an earlier division */
} CostContext;

/* For an access to memory, the cost without the memory's. */
Cost cost_of(const PtxInsn *insn, CostContext context);
/* With -G, ptxas folds nothing, and moves each value in and out of registers of its own. */
Cost cost_unoptimized(Cost cost);
