/* Writing the PTX that counts. It leaves the carry flag alone, its branches part no lanes, and all its names start
 * with "lw$". */
#pragma once

#include "twin/plan.h"

typedef struct Emitter {
    Text *out;
    const Twin *twin;
    const TwinPlan *plan;
    const FunctionPlan *function;
    const BlockPlan *block;
    struct Tally *tally; /* the block's */
} Emitter;

enum { WORD_BYTES = sizeof(uint64_t) };

/* One line. */
void emit(const Emitter *emitter, const char *format, ...) PRINTF_LIKE(2, 3);
/* The registers that all probes use, at the start of a function. */
void emit_registers(const Emitter *emitter);
/* `result` = the linear index of a thread in its block ("tid"), or of a block in the grid ("ctaid"). */
void emit_linear_index(const Emitter *emitter, const char *result, const char *name);
