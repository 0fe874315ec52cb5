/* What PTX instructions compute, for one warp, with no control flow and no concern for speed: the reference
 * that is checked against hardware. The executor has vector code for the common forms, and comes here for the
 * rest. It keeps for itself: branches and calls, bar and barrier, fences, ld and st, cvta, isspacep, mov,
 * activemask, nanosleep, the stack instructions and cache hints. */
#pragma once

#include "base/error.h"
#include "ptx/ir.h"

/* One operand in every lane. An input is zero-extended from the width of its type, and a predicate is 0 or 1.
 * The executor narrows or extends an output, by its type, to fit the register. */
typedef uint64_t IsaRow[WARP_LANES];

enum { ISA_MAX_INPUTS = 32, ISA_MAX_OUTPUTS = 8 };

typedef enum IsaAccess { ISA_LOAD, ISA_STORE } IsaAccess;

/* The executor's services. When one returns false the launch has faulted, and `run` returns false too. */
typedef struct IsaContext IsaContext;
struct IsaContext {
    /* Moves `size` bytes (a power of two up to 16) per lane, to or from data[lane]. `counted` makes it one request. */
    bool (*access)(IsaContext *context, IsaAccess access, PtxSpace space, LaneMask lanes, const IsaRow addresses,
                   uint32_t size, uint8_t data[WARP_LANES][16], bool counted);
    /* Ends the launch with an illegal-instruction fault. */
    bool (*fault)(IsaContext *context, uint32_t lane, const char *message);
    /* The description behind a texture or surface handle, or NULL. */
    const struct IsaTexture *(*texture)(IsaContext *context, uint64_t handle);
    /* Hears of the texels that lanes read or write; may be NULL. */
    void (*texels)(IsaContext *context, LaneMask lanes, const uint8_t *const texels[WARP_LANES]);
    uint32_t sm;
};

typedef struct IsaForm IsaForm;
/* `out` does not overlap `in`. In lanes that are not named, inputs may hold anything, and so may outputs. */
typedef bool IsaRun(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in, IsaRow *out);

/* Operands are flattened in the order written: vectors and pairs give a row per item, sinks too, and an
 * address gives one row with its offset added (a texture's gives a row per item). If the instruction
 * has_result, the first operand's rows are the outputs. `!p` arrives negated. The carry flag, if used,
 * is one more PTX_PRED row at the end of the inputs or outputs. */
struct IsaForm {
    IsaRun *run;
    uint8_t input_count, output_count;
    PtxType input_types[ISA_MAX_INPUTS], output_types[ISA_MAX_OUTPUTS];
    bool carry_in, carry_out;
    /* The lanes that must arrive before it runs: its own, those that the last input names, or the whole warp.
     * With ISA_MEMBERS, `lanes` may hold several groups, each with a mask of its own. */
    enum { ISA_ALONE, ISA_MEMBERS, ISA_WHOLE_WARP } waits_for;
    bool polls;         /* its result depends on other threads' progress, so a loop on it must yield */
    const void *detail; /* for `run` alone */
};

/* Refuses, by name, an instruction or modifier that it does not know. */
bool isa_decode(const PtxInsn *insn, Arena *arena, IsaForm *form, Error *error);

/* The read-modify-write of an atom or red, per element of a vector. */
typedef struct IsaAtomic {
    /* The new contents of memory. `c` is the second operand of cas. */
    uint64_t (*combine)(uint64_t old, uint64_t b, uint64_t c, PtxSpace space);
    uint32_t size; /* bytes */
} IsaAtomic;

bool isa_decode_atomic(const PtxInsn *insn, IsaAtomic *atomic, Error *error);
