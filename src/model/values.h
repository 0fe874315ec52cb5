/* What can be said of a register's value from the code alone, at any point of its function. */
#pragma once

#include "ptx/ir.h"

/* How a value differs between the lanes of a warp, from least to most. */
typedef enum Spread {
    SPREAD_NONE,
    SPREAD_COARSE,  /* changes at most once across a warp: threadIdx.x / 32 */
    SPREAD_ORDERED, /* rises or falls with the thread's index; or compares such a value, as a bounds check does */
    SPREAD_INDEXED, /* any other function of the thread's index */
    SPREAD_DATA,    /* depends on what each lane loaded */
} Spread;

enum { VALUE_LOW_BITS = 4 }; /* enough to tell the alignment of the widest access */

/* The built-in variables that a value is made from, also by way of a load's address. */
typedef enum Input {
    INPUT_THREAD_X = 1 << 0,
    INPUT_THREAD_Y = 1 << 1,
    INPUT_THREAD_Z = 1 << 2,
    INPUT_BLOCK_X = 1 << 3,
    INPUT_BLOCK_YZ = 1 << 4,
    INPUT_BLOCK_DIM = 1 << 5,
    INPUT_GRID_DIM = 1 << 6,
    INPUT_MEMORY = 1 << 7, /* anything loaded, but for a kernel's parameters */
    INPUT_THREAD = INPUT_THREAD_X | INPUT_THREAD_Y | INPUT_THREAD_Z,
    INPUT_BLOCK = INPUT_BLOCK_X | INPUT_BLOCK_YZ,
    INPUT_YZ = INPUT_THREAD_Y | INPUT_THREAD_Z | INPUT_BLOCK_YZ,
} Input;

/* Where a pointer into global memory came from. */
typedef struct Origin {
    const PtxVariable *variable; /* a kernel's parameter or a __device__ array; NULL if unknown */
    uint32_t offset;             /* within a parameter that is a struct */
} Origin;

static inline bool origin_equals(Origin a, Origin b)
{
    return a.variable == b.variable && a.offset == b.offset;
}

typedef struct Value {
    bool defined;
    Spread spread;
    uint8_t inputs; /* of Input */
    Origin origin;
    uint8_t known_bits, low;     /* it equals `low` modulo 2^known_bits */
    const PtxVariable *variable; /* the shared array that it points into, if that is certain */
} Value;

typedef struct Values {
    Value *registers;
    const uint32_t *shared_offsets; /* by variable */
} Values;

Values values_of(const PtxFunction *function, const uint32_t *shared_offsets, Arena *arena);
/* For an address, the value includes its offset. */
Value value_of(const Values *values, const PtxOperand *operand);
