/* What the checker keeps beside each part of the machine. */
#pragma once

#include "check/footprint.h"
#include "exec/check/check.h"
#include "exec/check/order.h"
#include "exec/check/shadow.h"
#include "exec/check/takers.h"
#include "exec/run/worker.h"
#include "ptx/flow.h"

enum { GANG_LANES = GANG_WARPS * WARP_LANES };

/* Builds a function for each kind of vector unit, and has the loader choose. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTOR_CLONES
#endif

/* How an op's result depends on bits that have no value. */
typedef enum Flow {
    FLOW_WHOLE,   /* on all of them */
    FLOW_MOVED,   /* it moves or masks them, which is still copying */
    FLOW_BITWISE, /* each bit on those in its place */
    FLOW_CARRIED, /* each bit on those in and below its place */
    FLOW_SELECTED,
    FLOW_EQUALITY, /* on all of them, unless the other bits already differ */
} Flow;

/* An op's part in asynchronous copying. */
typedef enum CopyStep { COPY_NONE, COPY_ISSUE, COPY_COMMIT, COPY_WAIT, COPY_WAIT_FOR_ALL } CopyStep;

typedef struct OpCheck {
    OpRun *run; /* the op's own */
    OpMove *move;
    const PtxFunction *function;
    _Atomic(Trace) trace;
    atomic_uint reports; /* of unset values that it has read */
    atomic_bool muted;   /* what it reads counts as set, since that finding has been made often enough */
    uint32_t code;       /* a VectorOp */
    uint32_t number;     /* among the kernel's accesses to global and shared memory; 0 if it is none */
    uint8_t inputs, outputs;
    uint8_t flow, copy_step;
    uint8_t unread;   /* a bit for each element of a vector load that is dropped */
    uint8_t controls; /* a bit for each input that says how the others move */
    uint8_t exchange; /* the Exchange of a shuffle or a ballot */

    bool in_library;  /* none of its lines is the user's */
    bool is_access;   /* a load, store or atomic, whose Access is filled in */
    bool strong[2];   /* by IN_GLOBAL or IN_SHARED: it is meant to meet other threads' accesses */
    bool acquires[2]; /* a thread may learn from it that others are done */
    bool fences;      /* it releases, with no fence before it */
    bool block_scope, system_scope;
    bool steers;    /* a load whose value decides a branch */
    bool uncached;  /* a volatile load, which expects the host or other streams to write meanwhile */
    bool skippable; /* an atomic that programs skip after a plain look at the value, such as a max */
    bool blind;     /* an atomic whose result decides no branch, so it is no poll */
    bool is_volatile_store;
    Taker taker;
    OpRun *wrapper; /* of a taker: what else it would run */
} OpCheck;

static inline OpCheck *op_check(const Op *op)
{
    return (OpCheck *)op->all_operands - 1;
}

/* A shared variable, or all of dynamic shared memory. */
typedef struct SharedArray {
    char *name;
    uint32_t base, size;
    uint32_t zone_end; /* lower addresses that no earlier array claims are its overruns */
    bool dynamic;
} SharedArray;

/* An access as a cell names it. One in a library's function has a number for each call in the user's code. */
typedef struct Numbered {
    const Op *op, *call; /* the second may be NULL */
    _Atomic(Trace) trace;
} Numbered;

typedef struct KernelCheck {
    VEC(SharedArray) arrays;
    uint32_t dynamic_base;
    uint64_t written_through; /* a set of Sources, from survey.h */
    Map number_of_call;
    Numbered *accesses; /* by number */
    uint32_t access_count;
    PtxFlow *flows; /* by function index; made when needed, under the kernel's lock */
} KernelCheck;

/* Where a value that was never set was first read. */
typedef struct Origin {
    Kind kind;
    Trace trace;     /* NULL for a register */
    OpCheck *reader; /* the first op at that trace; NULL likewise */
    Object *object;
    const SharedArray *array;
    bool in_library;
} Origin;

enum { MAX_ORIGINS = 126 };

typedef struct LaunchCheck {
    pthread_mutex_t lock;
    Map shadow_of_object;
    VEC(Shadow *) shadows;
    ShadowBudget budget;
    VEC(Object *) written; /* those that the kernel's stores can reach, unless that is all */
    unsigned tools;        /* a bit for each */
    uint32_t time_bits;    /* of a stamp in global memory; the rest hold the block */
    Flags flags;
    Origin origins[MAX_ORIGINS + 1];
    uint32_t origin_count;
} LaunchCheck;

typedef enum Intent { INTENT_READ, INTENT_WRITE, INTENT_ATOMIC, INTENT_COUNT } Intent;

/* What has touched a shared array since the last barrier, each a bit for a 64th of it. */
typedef struct Activity {
    uint64_t in_cells[INTENT_COUNT], postponed[INTENT_COUNT];
    uint64_t retired;
    uint64_t under_way; /* asynchronous copies, which may be from before that barrier */
    uint32_t part_shift;
} Activity;

/* Memory that may be accessed, as one worker sees it. */
typedef struct Target {
    uint64_t base, size;
    char *bytes;
    Marks *marks;
    Shadow *shadow; /* NULL if races are not looked for */
    bool shared;

    Object *object; /* a reference, or NULL */
    Ledger *ledger; /* NULL in shared memory, or without a shadow */
    Runs runs[CONTACT_KINDS];
    bool changed;

    const SharedArray *array;
    Marks own_marks;
    Activity activity;
    struct CopiedWord *copied; /* NULL until an asynchronous copy comes */
    size_t copied_words;
    struct Retired *retired; /* or NULL */
} Target;

static inline bool target_holds(const Target *target, uint64_t address, uint64_t size)
{
    return address - target->base < target->size && size <= target->size - (address - target->base);
}

/* One worker's memory of one access. */
typedef struct SiteCheck {
    Target *target; /* its last in global memory */
    struct {
        uint64_t plan, start, stamp;
        const Gang *gang;
        const Target *target;
    } visited; /* its last request, which need not be looked at again */
    struct {
        const Runs *runs_of;
        uint32_t runs;
        size_t latest, lowest, highest; /* positions there, plus 1 */
    } sample;
} SiteCheck;

typedef struct WorkerCheck {
    VEC(SiteCheck) sites; /* by number */
    Map target_of_object;
    VEC(Target *) targets;
    Target mapped; /* all that is no object's, such as the launch's parameters */
    PageQueue pages;
    bool hands_over, signals_host;
    struct {
        const Op *op, *call;
        uint8_t mark;
    } recent_origins[16];
    Map number_of_call;
    Map skipping; /* by a barrier and a store: what is known of their order */
    VEC(char) spare_registers;
    uint8_t carried_marks[WARP_LANES][16]; /* from the load of an asynchronous copy to its store */
} WorkerCheck;

enum { KNOWN_SET_SLOTS = 256, MOST_POLLED = 16 };

typedef struct BlockCheck {
    BlockOrder order;
    VEC(Target) targets; /* as the kernel's arrays */
    Target reserved;
    struct Postponed *postponed;
    struct Copies *copies;
    /* Requests whose shared memory was found to be set, as of a generation that each unset store ends. */
    struct {
        uint64_t plan, key;
    } known_set[KNOWN_SET_SLOTS];
    uint32_t generation;
    const Shadow *polled[MOST_POLLED]; /* of the arrays that it has polled; when this is full, all count */
    uint32_t polled_count;
} BlockCheck;

static inline bool has_polled(const BlockCheck *block, const Shadow *shadow)
{
    for (uint32_t i = 0; i < block->polled_count; i++)
        if (block->polled[i] == shadow)
            return true;
    return block->polled_count == MOST_POLLED;
}

/* A store or a test, which shows that some lanes have been there. */
typedef struct Landmark {
    uint32_t number;
    GangMask lanes;
} Landmark;

typedef struct Guess {
    const Op *load;
    Target *target;
    uint64_t start, stamp;
    uint64_t plan; /* 0 once the lanes are no longer its */
    uint32_t number;
    GangMask lanes; /* that have made it, and not taken it up yet */
} Guess;

typedef struct GangCheck {
    VEC(Guess) guesses;
    VEC(Landmark) landmarks;   /* since the block's last barrier */
    VEC(uint32_t) landmark_at; /* by number: a position in `landmarks`, which may be stale */
    uint32_t *local_marks;     /* laid out as local memory is */
    uint32_t local_capacity;   /* per lane */
} GangCheck;

/* The lanes of one request that fall on one target. */
typedef struct Span {
    Gang *gang;
    const Op *op;
    Target *target;
    uint64_t start;                       /* the offset in the target from which the rest count */
    const int32_t (*offsets)[WARP_LANES]; /* by warp */
    int32_t low, high;
    const GangMask *lanes;
    uint32_t warps, contiguous_warps;
    uint64_t plan;     /* its serial, or 0 */
    const Plan *mover; /* the plan itself, until the request is done; or NULL */
    uint32_t number;   /* of its Numbered */
    uint32_t size;
    bool stores, strong;
    bool written;        /* the race tool has made its writes */
    bool by_first_lane;  /* one thread makes all of a bulk copy */
    const uint8_t *data; /* what a plain store writes */
    size_t warp_stride, lane_stride;
} Span;

static inline uint64_t span_offset(const Span *span, uint32_t warp, uint32_t lane)
{
    return span->start + (uint64_t)(int64_t)span->offsets[warp][lane];
}

static inline uint64_t span_low(const Span *span)
{
    return span->start + (uint64_t)(int64_t)span->low;
}

static inline uint64_t span_high(const Span *span)
{
    return span->start + (uint64_t)(int64_t)span->high;
}

/* In shared memory, as an Activity has them. */
static inline uint64_t span_parts(const Span *span)
{
    const uint32_t shift = span->target->activity.part_shift;
    return (UINT64_MAX << (span_low(span) >> shift)) & (UINT64_MAX >> (63 - ((span_high(span) - 1) >> shift)));
}

static inline const uint8_t *span_data(const Span *span, uint32_t warp, uint32_t lane)
{
    return span->data + warp * span->warp_stride + lane * span->lane_stride;
}

/* Within the block. */
static inline uint32_t thread_of(const Gang *gang, uint32_t warp, uint32_t lane)
{
    return (gang->first_warp + warp) * WARP_LANES + lane;
}

static inline const Launch *launch_of(const Gang *gang)
{
    return gang->worker->launch;
}

SiteCheck *site_check_grow(WorkerCheck *check, uint32_t number);

static inline SiteCheck *site_check(const Gang *gang, const Op *op)
{
    WorkerCheck *check = gang->worker->check;
    const uint32_t number = op_check(op)->number;
    return number < check->sites.count ? &check->sites.items[number] : site_check_grow(check, number);
}

/* Call it with the kernel's lock. 0 once there are too many. */
uint32_t number_access(KernelCheck *kernel, const Op *op, const Op *call);
/* The number of an op as the running path has reached it. */
uint32_t number_in_use(Gang *gang, const Op *op);

/* The worker's view of the object whose bytes or margins hold an address, or else its `mapped`. */
Target *target_in_global(Gang *gang, const Op *op, uint64_t address);
/* The array that an address lies in, or else is nearest to. */
Target *target_in_shared(const Gang *gang, uint64_t address);
