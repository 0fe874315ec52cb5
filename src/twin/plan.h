/* What a twin counts, and where in its buffer.
 *
 *   stop | thinning | bound addresses | worsts[replicas] | counters[replicas][slots] | footprint[read, written]
 *
 * where each replica of the worsts is ranks[sites] | samples[sites][2][32].
 *
 * Multiprocessors add to different replicas, so that they seldom meet. Counters hold what departs from the
 * common case (idle lanes, wasted sectors), because a zero need not be added. */
#pragma once

#include "ptx/flow.h"
#include "ptx/fusion.h"
#include "twin/requests.h"
#include "twin/twin.h"

typedef uint32_t Slot; /* a counter's place in a replica, or PTX_NONE */

/* A request's rank is one more than its waste, and `ranks` has the highest so far. A request that beats it
 * raises a word per lane and half of the address:
 *
 *   rank (6 bits) | number of the warp (26 bits) | half of the lane's address (32 bits)
 *
 * So the words with the highest upper half are of one request, with no need for a lock. Where all lanes have the
 * same upper half of an address, only the first writes it. */
enum { WARP_NUMBER_BITS = 26, SAMPLE_WORDS = 2 * WARP_LANES, FOOTPRINT_PLACES = 1 << 16 };

/* Measures one request in one space. Later requests of its block that must cost the same use it too. */
typedef struct Site {
    Request request;
    const PtxInsn *insn; /* before which it is measured */
    PtxSpace space;      /* global, shared or local */
    bool always;         /* each pass of its block makes a request, so `requests` is the block's `warps` */
    Slot requests;       /* for local memory, lanes */
    Slot cost, waste;    /* consecutive, after its own `requests` */
    uint32_t routine;    /* that measures its wavefronts, or PTX_NONE where its probe stands in line */
} Site;

typedef struct SiteUse {
    uint32_t site;
    uint64_t displacement;          /* from the site's addresses to this instruction's */
    bool marks_read, marks_written; /* in the footprint, unless an earlier use has */
} SiteUse;

typedef struct InsnPlan {
    Slot enabled, divergent;
    uint32_t first_use, use_count;
} InsnPlan;

/* The warps that pass a place, and the lanes missing from them. */
typedef struct Passes {
    Slot warps, idle_lanes;
} Passes;

enum { EDGE_TAKEN, EDGE_FALLS, EDGE_COUNT };

typedef struct BareEdge {
    uint32_t block; /* PTX_NONE if the edge leads to no bare block */
    bool exits;     /* and from there to the kernel's end */
    Passes passes;
} BareEdge;

typedef struct BlockPlan {
    uint32_t begin, end;       /* positions */
    Slot first_slot, slot_end; /* its own counters */
    Passes passes;
    uint32_t loop_depth;
    bool in_registers; /* until the function returns */
    bool checks_stop;
    bool is_bare; /* see exits.h */
    BareEdge to_bare[EDGE_COUNT];
} BlockPlan;

typedef struct FunctionPlan {
    const PtxFunction *function;
    const bool *kept;             /* by position; NULL keeps all */
    const bool *unbroken;         /* by position: no probe may stand before it */
    const PtxFusion *far_fusions; /* by position: those that span blocks; a multiply of one names itself */
    InsnPlan *insns;
    BlockPlan *blocks;
    uint32_t block_count;
    bool uses_registers; /* for any block's counters */
} FunctionPlan;

typedef struct Replicated {
    size_t first_word, words; /* of one replica */
    uint32_t replicas;        /* a power of two */
} Replicated;

typedef struct TwinPlan {
    const PtxModule *module;
    TwinOptions options;
    TwinTraits traits;
    PtxReach reach;
    uint32_t target_sm;
    bool skips_probes;           /* warps outside the sample must run too, and jump past them */
    VEC(FunctionPlan) functions; /* in the order of their instructions */
    VEC(Site) sites;
    VEC(SiteUse) uses;
    VEC(uint32_t) routines; /* for each, the first site that calls it */
    uint32_t slot_count;
    Replicated worsts, counters;
    size_t sample_word; /* within a replica of the worsts */
    size_t footprint_word, buffer_words;
    Arena arena;
} TwinPlan;

/* Fills in everything from `functions` on, for a buffer whose first `header_words` are taken. */
void plan_counters(TwinPlan *plan, size_t header_words);
