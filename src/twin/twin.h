/* A twin is a copy of a kernel that counts what it does. It is a PTX module of its own, and takes the same
 * parameters, grid and block as the original. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "record/log.h"

#define TWIN_KERNEL "lanewise_twin"
#define TWIN_BUFFER "lanewise_twin_buffer" /* a global array of 64-bit words */

/* Before a launch the buffer is zero, but for these. */
enum {
    TWIN_STOP_WORD,     /* a TwinStop */
    TWIN_THINNING_WORD, /* from twin_thinning */
    TWIN_ADDRESS_WORD,  /* the first of one address per bound variable */
};

/* Why a rehearsal ended early. Its counts are then worthless. */
typedef enum TwinStop {
    TWIN_RUNNING,
    TWIN_CANCELLED, /* the host writes this to end a twin that may be waiting for something else */
    TWIN_FAILED,    /* it reached a trap or a failed assertion */
} TwinStop;

typedef enum TwinMode {
    TWIN_DRY,       /* computes only branches and addresses, and touches none of the program's memory */
    TWIN_REHEARSAL, /* does all the work, but neither prints nor traps, and can be cancelled */
    TWIN_STAND_IN,  /* does exactly what the kernel does */
} TwinMode;

typedef struct TwinTraits {
    bool runs_dry; /* no branch or address depends on what it loads */
    bool repeats;  /* it runs dry, and its counts depend on the launch's parameters and shape alone */
    bool loops, has_barriers;
    bool may_wait;           /* it may poll global memory in a loop */
    bool may_fail;           /* it has a trap or an assertion */
    bool follows_pointers;   /* it may write through a pointer that is neither a parameter nor a variable's address */
    bool irreversible;       /* it changes the device heap or a surface */
    bool recurses;           /* so its stack has no bound, and a twin's frames are larger */
    bool takes_code_address; /* a twin would store the addresses of its own functions */
} TwinTraits;

/* Fails, naming the instruction, for a kernel that no twin can count. */
bool twin_survey(const PtxModule *module, const PtxFunction *kernel, TwinTraits *traits, Error *error);

typedef struct TwinOptions {
    TwinMode mode;
    uint32_t sm;                /* of the GPU that will run it */
    uint32_t max_registers;     /* 0 for no limit; a kernel's own launch bounds come first */
    uint32_t register_counters; /* how many of a function's counters may live in registers, two each */
    uint32_t inline_probes;     /* more shared accesses than this share routines: ptxas is slow on large code */
    Sampling sampling;
} TwinOptions;

typedef VEC(const PtxVariable *) TwinVariables;

typedef struct Twin {
    Text ptx;
    size_t buffer_words;
    TwinVariables bound;  /* global variables: the twin uses the original's, through the buffer */
    TwinVariables copied; /* constant variables: the twin has its own, to be filled from the original's */
    struct TwinPlan *plan;
} Twin;

/* `module` outlives the twin. */
Twin *twin_create(const PtxModule *module, const PtxFunction *kernel, const TwinOptions *options, Error *error);
void twin_free(Twin *twin);

/* How thinly to sample the sectors of a launch that can touch about so much memory. 0 takes them all. */
uint32_t twin_thinning(const Twin *twin, uint64_t reachable_bytes);

/* Replaces `counts` by those in a finished launch's buffer, scaled from the sample to the whole launch. They refer to
 * the original module's instructions. */
void twin_read(const Twin *twin, const uint64_t *buffer, Dim3 grid, Dim3 threads, CountSet *counts);
