/* The state of a running launch. Blocks, gangs and paths are plain data, so any of them can be left and resumed.
 *
 *   Launch -> Worker (a host thread's share) -> Block -> Gang -> Path (lanes at one op) -> Frame (one call)
 */
#pragma once

#include <stdalign.h>

#include "cache/launch.h"
#include "exec/memory.h"
#include "exec/module.h"
#include "exec/pool.h"
#include "record/access.h"

enum { MAX_BLOCK_WARPS = 32, BARRIERS = 16 };

typedef struct GangMask {
    LaneMask warp[GANG_WARPS];
} GangMask;

/* Visits the warps of a bit set. */
#define EACH_WARP(warp, warps) EACH_LANE (warp, warps)

/* At the start of a block, the warps and lanes that arrived. At a branch, the warps that disagreed and the
 * lanes that took it. */
typedef struct Tally {
    uint64_t warps, lanes;
} Tally;

typedef struct RequestTally {
    uint64_t requests, cost, ideal;
    uint32_t worst_waste; /* one more than the sample's waste; 0 without a sample */
    uint64_t worst_block;
    AccessSample *sample;
} RequestTally;

enum { IN_GLOBAL, IN_SHARED };

/* What one worker knows of one memory op. */
typedef struct Site {
    struct Plan *plan;        /* the lasting one that it used last, or NULL */
    struct Plan *latest_plan; /* for the accesses that it leads */
    uint64_t latest_serial;
    AddressRange range; /* that held its last global address */
    uint64_t last_address;
    uint32_t misses; /* requests whose shape was in no plan */
    RequestTally requests[2];
    uint64_t local_lanes;
} Site;

/* A routine's counts and spare frames in one worker. */
typedef struct RoutineState {
    const Routine *routine;
    Tally *tallies;
    Site *sites;
    VEC(struct Frame *) frames;
    struct Frame *spare_frames; /* those of them that no lane is in */
    bool entered;               /* in this launch */
} RoutineState;

typedef struct Frame {
    char *registers;
    RoutineState *state;
    struct Frame *caller; /* or the next spare one */
    const Op *call;
    uint32_t depth;
    uint32_t local_base;
    uint32_t lanes_inside;
    struct Taint *taint; /* the checker's */
} Frame;

typedef enum Wait { WAIT_BARRIER, WAIT_LANES, WAIT_POLL } Wait;

typedef struct Path {
    GangMask lanes;
    const Op *op; /* a parked path is at the op that it waits in */
    Frame *frame;
    Wait wait;
    uint64_t subject; /* the barrier's number, or the signature of what was polled */
} Path;

/* Tells a loop that waits for other threads from one that works, by what it reads. */
typedef struct PollWatch {
    uint64_t signature; /* of the reads since the last loop iteration ended; 0 if there were none */
    uint64_t remembered;
    uint32_t iterations;
} PollWatch;

struct Gang {
    /* The running path. */
    alignas(32) GangMask lanes;
    uint32_t warps;                /* a bit for each that has a lane */
    uint32_t warp_begin, warp_end; /* the range that holds those */
    uint32_t warp_count, lane_count;
    bool whole;    /* the lanes are all those of the first four warps, or of all eight */
    uint32_t fuel; /* loop iterations until the next look at the launch's stop flags */
    char *registers;
    Tally *tallies;
    Site *sites;
    Frame *frame;
    const Op *join;       /* the first op of this frame at which other lanes are ready */
    uint64_t issued;      /* PTX instructions, for the clock */
    uint64_t access_step; /* how far the running access has moved since it last ran, and so will likely move next */
    struct Watch *watch;  /* the worker's, while the cache model follows the launch */
    PollWatch poll;

    struct Worker *worker;
    struct Block *block;
    uint32_t first_warp; /* within the block */
    uint32_t width;      /* warps that its rows have room for */
    GangMask threads;    /* the lanes that the block has */
    GangMask live;       /* those that have not exited */
    VEC(Path) ready;     /* the next to run is last */
    VEC(Path) parked;
    bool parked_for_lanes;     /* some of those may have WAIT_LANES */
    VEC(uint64_t) known_waits; /* the signatures at which paths last gave way */
    Frame kernel_frame;
    uint64_t prepared_for; /* the serial number of the launch whose invariants the frame holds */
    uint32_t clock_reads;
    uint64_t slept_ns;
    Dim3 indexed_for; /* the block size behind thread_index */
    uint16_t thread_index[3][GANG_WARPS * WARP_LANES];

    /* Interleaved as on the device: the word at address 4i has a row per warp, starting at row i * width. */
    uint32_t *local;
    uint32_t local_bytes; /* per lane */

    struct GangCheck *check; /* NULL unless under `lanewise check`, as in Block, Launch and Worker */
};

typedef struct Block {
    uint64_t number; /* in order of launch */
    Dim3 index;
    BlockSeat seat; /* only in a watched launch */
    char *shared;   /* from address 0 */
    uint32_t shared_bytes, shared_capacity;
    uint32_t gang_count;
    Gang *gangs[MAX_BLOCK_WARPS];
    uint32_t arrivals[BARRIERS]; /* warps that passed bar.arrive */
    bool moved;                  /* since the last round of polling, some wait ended or read something new */
    bool waiting;                /* some lanes gave way while polling */
    bool impatient;              /* they had polled for very long */
    Text output;
    struct BlockCheck *check;
} Block;

typedef struct Launch {
    ExecLaunch request;
    ExecKernel *kernel;
    Program *program;
    ExecResult *result;
    uint64_t serial;
    uint64_t block_count;
    uint32_t block_threads, block_gangs, shared_bytes;
    uint32_t worker_limit;
    uint64_t resident_limit; /* blocks that the device would hold at once */
    AddressRange parameters; /* our copy, and after it the workspace of a grid-wide barrier */
    uint64_t workspace;
    CacheLaunch cached;
    bool watched; /* the cache model follows its accesses */
    struct LaunchCheck *check;
    PoolJob job;
    bool shared; /* the job has been offered */

    alignas(64) atomic_bool stopped;
    alignas(64) atomic_uint_fast64_t next_block;
    alignas(64) atomic_uint_fast64_t resident; /* blocks set aside while they wait */
    atomic_uint_fast64_t printed_bytes, clock_ns, slept_ns;
    pthread_mutex_t lock;
    struct Worker *finished_workers;
} Launch;

/* Invites the pool's threads, once. Until then only the launching thread is here to call it. */
static inline void launch_share(Launch *launch)
{
    if (!launch->shared && launch->worker_limit > 1) {
        launch->shared = true;
        pool_offer(&launch->job);
    }
}

/* Rows of an operand. */

static inline uint32_t *row32(const Gang *gang, Operand operand, uint32_t warp)
{
    return (uint32_t *)(gang->registers + operand.offset + warp * operand.stride);
}

static inline uint64_t *row64(const Gang *gang, Operand operand, uint32_t warp)
{
    return (uint64_t *)(gang->registers + operand.offset + warp * operand.stride);
}

/* A predicate always has a mask for each of GANG_WARPS. */
static inline LaneMask *predicate(const Gang *gang, Operand operand)
{
    return (LaneMask *)(gang->registers + operand.offset);
}

static inline uint64_t lane_read(const Gang *gang, Operand operand, uint32_t warp, uint32_t lane)
{
    if (operand.width == WIDTH_PREDICATE)
        return predicate(gang, operand)[warp] >> lane & 1;
    return operand.width == WIDTH_32 ? row32(gang, operand, warp)[lane] : row64(gang, operand, warp)[lane];
}

static inline void lane_write(Gang *gang, Operand operand, uint32_t warp, uint32_t lane, uint64_t value)
{
    if (operand.width == WIDTH_PREDICATE) {
        LaneMask *mask = &predicate(gang, operand)[warp];
        *mask = (*mask & ~(1u << lane)) | (uint32_t)(value & 1) << lane;
    } else if (operand.width == WIDTH_32) {
        row32(gang, operand, warp)[lane] = (uint32_t)value;
    } else {
        row64(gang, operand, warp)[lane] = value;
    }
}

/* The row of a warp's local memory that holds an address. */
static inline uint32_t *local_row(const Gang *gang, uint32_t warp, uint32_t address)
{
    return gang->local + ((size_t)(address / 4) * gang->width + warp) * WARP_LANES;
}

static inline uint32_t first_lane(LaneMask lanes)
{
    return (uint32_t)__builtin_ctz(lanes);
}

static inline bool mask_any(const GangMask *mask)
{
    LaneMask any = 0;
    for (uint32_t warp = 0; warp < GANG_WARPS; warp++)
        any |= mask->warp[warp];
    return any != 0;
}

static inline void mask_add(GangMask *mask, const GangMask *lanes)
{
    for (uint32_t warp = 0; warp < GANG_WARPS; warp++)
        mask->warp[warp] |= lanes->warp[warp];
}

static inline void mask_remove(GangMask *mask, const GangMask *lanes)
{
    for (uint32_t warp = 0; warp < GANG_WARPS; warp++)
        mask->warp[warp] &= ~lanes->warp[warp];
}

/* Counts the running path's arrival at an op. */
static inline const Op *gang_enter(Gang *gang, const Op *op)
{
    Tally *tally = &gang->tallies[op->tally];
    tally->warps += gang->warp_count;
    tally->lanes += gang->lane_count;
    gang->issued += op->weight;
    return op;
}

/* Folds something that another thread may change into the signature of the current loop iteration. */
static inline void gang_note_poll(Gang *gang, uint64_t seen)
{
    const uint64_t mixed = (gang->poll.signature + seen + 1) * UINT64_C(0x9e3779b97f4a7c15);
    gang->poll.signature = (mixed ^ mixed >> 32) | 1;
}
