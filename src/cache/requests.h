/* What single requests look like, from a few of each instruction's: their lines, their turns, and what L1 sends on. */
#pragma once

#include "base/map.h"
#include "cache/launch.h"
#include "record/totals.h"

/* One instruction's requests, by the warps that run it together. */
typedef struct CacheAccess {
    const BlockSeat *seat;
    uint64_t issued; /* instructions of those warps so far */
    uint32_t insn;
    GlobalUse use;
    bool uniform;  /* the code shows that all lanes have one address */
    uint32_t turn; /* 0, or scattered_turn for an access that has many lines for few bytes */
} CacheAccess;

enum { TURN_BITS = 4 };

/* Scattered accesses can fill a cache within one moment, so there the warps of a multiprocessor take turns. */
static inline uint32_t scattered_turn(const BlockSeat *seat, uint32_t first_warp)
{
    return 1 + (seat->round + first_warp / 4) % 8;
}

/* Sums over some of an instruction's requests. `lines` and `turns` are those of CacheRow. */
typedef struct RequestShapes {
    uint32_t insn;
    uint64_t requests, sectors, lines, turns;
    uint64_t sent;          /* of a store or an atomic: the sectors that go to L2 */
    uint64_t texel_sectors; /* over all its requests */
    uint64_t local_lanes, local_lines, local_sectors;
} RequestShapes;

enum { ATOMIC_COUNTERS = 1024, WAITING_LINES = 8 };

/* The lines that the warps of one access have stored to, while they wait to go to L2. */
typedef struct WaitingStores {
    uint64_t block, issued;
    uint32_t insn, count;
    uint64_t lines[WAITING_LINES];
    uint8_t sectors[WAITING_LINES];
} WaitingStores;

/* A zeroed one is empty. */
typedef struct Requests {
    Map positions; /* by instruction: its position in `shapes`, plus 1 */
    VEC(RequestShapes) shapes;
    uint64_t *atomics; /* ATOMIC_COUNTERS counts of requests, by the hash of the line; or NULL */
    WaitingStores waiting;
} Requests;

/* Whether this access is among the few whose requests should go to requests_add. The first of each instruction in a
 * block is, so that the rare ones are not missed. */
static inline bool requests_want(BlockSeat *seat, const CacheAccess *access)
{
    enum { LATER_ONE_IN = 64 };
    if (seat->depth != DEEPEST)
        return false;
    const uint32_t bit = access->insn % (COUNT_OF(seat->seen) * 64);
    const bool seen = seat->seen[bit / 64] >> bit % 64 & 1;
    if (seen && seat->latest_insn == access->insn && seat->latest_issued == access->issued)
        return true;
    if (seen && ((uint32_t)(access->issued + seat->block) + access->insn) * LINE_HASH_STEP >= UINT32_MAX / LATER_ONE_IN)
        return false;
    seat->seen[bit / 64] |= UINT64_C(1) << bit % 64;
    seat->latest_insn = access->insn;
    seat->latest_issued = access->issued;
    return true;
}

/* These two take the places of one warp's request. The second is for every atomic request. */
void requests_add(Requests *requests, const PtxInsn *insn, const CacheAccess *access, const uint64_t places[WARP_LANES],
                  LaneMask lanes);
void requests_add_atomic(Requests *requests, const uint64_t places[WARP_LANES], LaneMask lanes);
/* A request to local memory, with each lane's address in its own stack. */
void requests_add_local(Requests *requests, uint32_t insn, const uint64_t addresses[WARP_LANES], LaneMask lanes,
                        uint32_t size);
/* For every request of a texture or surface instruction, which the engine's counts leave out. */
void requests_add_texels(Requests *requests, uint32_t insn, uint32_t sectors);
void requests_merge(Requests *sum, const Requests *part);
void requests_free(Requests *requests);

/* NULL if none of the instruction's were added. */
const RequestShapes *request_shapes_of(const Requests *requests, uint32_t insn);
/* The atomic requests to the line that had most, less what other lines add to its counter. */
uint64_t requests_at_hottest_line(const Requests *requests);
