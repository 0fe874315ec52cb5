/* What both engines count, per PTX instruction. The named counts of a report are derived from these. */
#pragma once

#include "base/vec.h"
#include "base/warp.h"
#include "ptx/ir.h"
#include "record/cache.h"

/* Sums over a launch. A request is one warp's execution with at least one enabled lane in that space;
 * a generic access can make one in each. Atomics make requests too. */
typedef struct InsnCounts {
    uint64_t warps;     /* times a warp issued it */
    uint64_t lanes;     /* active lanes */
    uint64_t enabled;   /* active lanes whose guard held: for a branch, those that took it */
    uint64_t divergent; /* warps whose active lanes went different ways */
    uint64_t global_requests, global_sectors, global_sectors_ideal;
    uint64_t shared_requests, shared_wavefronts, shared_wavefronts_ideal;
    uint64_t local_lanes; /* enabled lanes that touched local memory */
} InsnCounts;

/* A kernel's final ret is issued once by each warp, however many groups its lanes leave in. No probe can stand
 * there to tell more: see twin/exits.h. `entry_warps` are those of the kernel's first instruction. */
static inline uint64_t counted_warps(const PtxFunction *function, const PtxInsn *insn, uint64_t warps,
                                     uint64_t entry_warps)
{
    const bool is_final = function->is_kernel && insn->op == PTX_OP_RET && insn->guard == PTX_NONE;
    return is_final ? MIN_OF(warps, entry_warps) : warps;
}

typedef struct CountRow {
    uint32_t insn; /* PtxInsn.index */
    InsnCounts counts;
} CountRow;

/* A request with the most waste (cost less ideal) that an instruction made. */
typedef struct AccessSample {
    uint32_t insn;
    PtxSpace space; /* PTX_GLOBAL or PTX_SHARED */
    uint32_t size;  /* bytes per lane */
    LaneMask lanes;
    uint32_t cost, ideal;           /* sectors or wavefronts */
    uint64_t addresses[WARP_LANES]; /* within the space; 0 for the other lanes */
} AccessSample;

/* The counts of one launch, in order of instruction. Instructions that never ran have no row. */
typedef struct CountSet {
    VEC(CountRow) rows;
    VEC(AccessSample) samples;
    CacheCounts cache;
} CountSet;

static inline void count_set_free(CountSet *set)
{
    VEC_FREE(set->rows);
    VEC_FREE(set->samples);
    cache_counts_free(&set->cache);
}
