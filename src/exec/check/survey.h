/* What the checker learns from a function's text alone. */
#pragma once

#include "ptx/ir.h"

/* Where a pointer may come from: a bit for some of the 8-byte words of a kernel's parameters, and these two. */
#define SOURCE_VARIABLE (UINT64_C(1) << 62)
#define SOURCE_UNKNOWN (UINT64_C(1) << 63)

static inline uint64_t source_of_word(uint64_t word)
{
    return UINT64_C(1) << word % 62;
}

/* The sources of all pointers through which a kernel may write to global memory. */
uint64_t survey_stores(const PtxModule *module, const PtxFunction *kernel);

/* How a function uses its registers. */
typedef struct Survey {
    const PtxFunction *function;
    uint8_t *uses;         /* by register: a set of the Uses that its value reaches */
    uint32_t *definitions; /* by register: the position that sets it, PTX_NONE, or SEVERAL */
} Survey;

typedef enum Use {
    USE_BRANCH = 1,
    USE_SWAP = 2, /* the expected value of a compare-and-swap */
    USE_ANY = 4,
} Use;

Survey survey_registers(const PtxFunction *function, Arena *arena);
bool survey_mentions(const PtxOperand *operand, uint32_t reg);
/* The Uses that an instruction's results reach. */
unsigned survey_uses(const Survey *survey, const PtxInsn *insn);
/* A bit for each element of a vector load that nothing reads. */
uint8_t survey_unread_elements(const Survey *survey, const PtxInsn *load);

/* Whether a branch is a test of the source's own, outside any loop and later than a barrier. The compiler also adds
 * tests of flags that it has set on the way, as for a return from within a loop. */
bool survey_is_test_after_barrier(const Survey *survey, const PtxInsn *branch);

typedef enum Steadiness {
    ADDRESS_MOVES,
    ADDRESS_REPEATS, /* a loop around the load keeps its address */
    ADDRESS_FIXED,   /* all threads have the same one, always */
} Steadiness;

/* Whether a load's address is ADDRESS_FIXED. This is the quicker test. */
bool survey_is_fixed(const Survey *survey, const PtxInsn *load);
Steadiness survey_address(const Survey *survey, const PtxInsn *load);
