/* Decoded code. A routine is one PTX function as an array of ops, each of which works on a gang: up to eight
 * warps of a block that run in lockstep, so that one dispatch serves them all. */
#pragma once

#include <pthread.h>

#include "exec/exec.h"
#include "isa/isa.h"

enum {
    GANG_WARPS = 8,
    MAX_ELEMENTS = 4, /* of a vector access */
    INLINE_OPERANDS = 2 + MAX_ELEMENTS,
};

/* Where the spaces lie among generic addresses: above any that the host can have. */
#define SHARED_WINDOW UINT64_C(0x0000800100000000)
#define LOCAL_WINDOW UINT64_C(0x0000800200000000)
#define WINDOW_BYTES UINT64_C(0x0000000001000000)

enum {
    SHARED_START = 1024, /* where a kernel's variables start; as on sm_80 and later, CUDA keeps what is below */
    LOCAL_START = 64,
};

/* A value is stored as a row per warp: 32 lanes of 32 or 64 bits, or for a predicate one LaneMask.
 * Narrower values live in 32 bits, of which the rest is undefined. */
typedef enum Width { WIDTH_PREDICATE, WIDTH_32, WIDTH_64, WIDTH_COUNT } Width;

enum { ROW32_BYTES = 4 * WARP_LANES, ROW64_BYTES = 8 * WARP_LANES };

typedef struct Operand {
    uint32_t offset; /* of warp 0's row in the frame's registers */
    uint16_t stride; /* from one warp's row to the next; 0 if the value is uniform, and all share one */
    uint8_t width;
} Operand;

typedef struct Gang Gang;
typedef struct Op Op;
struct Plan;

/* Runs an op for the gang's current lanes. Returns the next op, or NULL to have the scheduler choose. */
typedef const Op *OpRun(Gang *gang, const Op *op);
/* Moves an access's data. `first` is the memory of the gang's first active lane. */
typedef void OpMove(Gang *gang, const Op *op, const struct Plan *plan, char *first);

typedef enum AddressForm {
    ADDRESS_WIDE,     /* base + a 64-bit value */
    ADDRESS_SIGNED,   /* base + scale * a 32-bit value, sign-extended */
    ADDRESS_UNSIGNED, /* the same, zero-extended */
    ADDRESS_WRAPPING, /* the same, modulo 2^32: for shared and local memory */
} AddressForm;

#define NO_SITE UINT32_MAX

/* A memory op's operands are the per-lane part of the address, its uniform base, and then the data. */
enum { OPERAND_ADDRESS, OPERAND_BASE, OPERAND_DATA };

typedef struct Access {
    OpMove *move;
    int64_t offset;
    uint32_t site;   /* in the routine's sites */
    uint32_t scale;  /* up to UINT16_MAX */
    uint32_t shape;  /* all that a plan depends on in the op; never 0 */
    uint32_t leader; /* the site of an earlier access that had this shape, lanes and address operand; or NO_SITE */
    uint8_t form, space, bank_rule;
    uint8_t element_bytes, elements;
    bool stores, atomic;
} Access;

static inline uint32_t access_size(const Access *access)
{
    return (uint32_t)access->element_bytes * access->elements;
}

struct Op {
    OpRun *run;
    Operand operands[INLINE_OPERANDS]; /* inputs, then outputs */
    union {
        Access access;
        struct {
            const Op *taken, *otherwise;
            uint32_t outcome; /* the tally of lanes that take it, and of warps that disagree */
        } branch;
        uint64_t immediate;
    };
    uint32_t tally;  /* counts the warps and lanes that arrive here; 0, which nobody reads, within a block */
    uint16_t weight; /* PTX instructions in the block that starts here */
    bool uniform;    /* its result has one row for all warps */
    const void *detail;
    const Operand *all_operands; /* also those that do not fit inline */
    const PtxInsn *insn;
};

/* Bytes of a frame's local memory. */
typedef struct LocalSlot {
    uint32_t offset, size;
} LocalSlot;

/* The detail of a call. Arguments and results pass through local memory. */
typedef struct Call {
    const PtxFunction *callee; /* NULL if the op's first operand holds its address */
    const LocalSlot *arguments, *results;
    uint32_t argument_count, result_count;
} Call;

/* The detail of a brx. */
typedef struct JumpTable {
    const Op **targets;
    uint32_t count;
} JumpTable;

typedef enum BarrierKind { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_POPC, BARRIER_AND, BARRIER_OR } BarrierKind;

/* A barrier op's immediate is its kind. A count of 0 means the whole block. */
enum { OPERAND_BARRIER, OPERAND_THREADS, OPERAND_VOTE, OPERAND_VERDICT };

typedef struct Constant {
    Operand place;
    uint64_t bits;
} Constant;

/* Where the counts of one PTX instruction come from. */
typedef struct Counted {
    uint32_t tally;   /* of its block; 0 if that cannot be reached */
    uint32_t guard;   /* the tally of lanes whose guard held; 0 if it has none */
    uint32_t outcome; /* the tally of warps that went different ways; 0 if it is no branch */
    uint32_t site;    /* or NO_SITE */
} Counted;

typedef struct Routine {
    const PtxFunction *function;
    const Op *entry;
    /* A kernel's invariant ops, run ahead of the entry: once per launch, and once per block. */
    const Op *launch_ops, *block_ops;
    uint32_t launch_op_count, block_op_count;
    const Constant *constants;
    uint32_t constant_count;
    const Operand *undefined; /* may be read before they are written, so they start as zero */
    uint32_t undefined_count;
    uint32_t register_bytes;

    uint32_t local_bytes;
    const LocalSlot *parameters, *results;
    Operand local_base; /* uniform: where the frame's local memory starts */
    bool allocates;     /* uses alloca, and so has a stack_top per lane */
    Operand stack_top;
    const struct Depot *depot; /* only under `lanewise check` */

    const Counted *counted; /* by position in the function */
    uint32_t tally_count;
    uint32_t site_count;
    bool polls; /* may wait for another block */
} Routine;

/* A kernel decoded for gangs of one width. */
typedef struct Program {
    ExecKernel *kernel;
    uint32_t gang_warps;
    _Atomic(const Routine *) *routines; /* by function index; decoded when first called */
    struct Worker *idle_workers;        /* under the kernel's lock */
    atomic_uint_fast64_t block_weight;  /* warp instructions per block in the last launch; 0 before the first */
} Program;

struct ExecKernel {
    ExecModule *module;
    const PtxFunction *function;
    uint64_t serial;                /* no other kernel has had it */
    const uint32_t *shared_offsets; /* by variable index */
    const bool *reachable_variables;
    uint32_t static_shared_bytes, dynamic_shared_offset;
    struct KernelCheck *check; /* NULL unless under `lanewise check` */
    pthread_mutex_t lock;
    Arena arena;
    Program programs[4]; /* for 1, 2, 4 and 8 warps */
};

const Routine *program_routine(Program *program, const PtxFunction *function);
