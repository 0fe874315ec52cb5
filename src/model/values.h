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

typedef struct Value {
    bool defined;
    Spread spread;
    bool from_shape;             /* made from blockDim or gridDim */
    bool from_y;                 /* made from the y or z of threadIdx or blockIdx */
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
