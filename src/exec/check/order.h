/* Which accesses happen before which, by barriers, warp-wide instructions, and fences with flags.
 *
 * A block has one clock, which ticks at each of those. An access is stamped with its reading, and is ordered before a
 * thread's next one if that thread has since been told of a later reading. */
#pragma once

#include "base/map.h"
#include "exec/check/knowledge.h"
#include "exec/run/machine.h"

typedef enum Scope { SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_COUNT } Scope;

/* Who has released at a flag in shared memory. Once all have, with no access since, the flag works as a barrier. */
typedef struct Attendance {
    uint64_t since[MAX_BLOCK_WARPS]; /* the fence before a warp's last release, if all its threads took part; or 0 */
    uint64_t complete;               /* when all last had; or 0 */
} Attendance;

typedef struct Flag {
    Knowledge *released;
    Attendance *attendance; /* or NULL */
} Flag;

/* By address. */
typedef struct Flags {
    pthread_mutex_t lock;
    Map positions;
    VEC(Flag) all;
    atomic_bool any;
} Flags;

typedef struct WarpOrder {
    uint64_t synced;                  /* when all its lanes last met */
    uint64_t met;                     /* when any last did */
    uint64_t accessed;                /* when any last touched memory, an mbarrier aside */
    uint64_t floor;                   /* all that the block did earlier precedes this warp, by a complete flag */
    uint64_t (*pairs)[WARP_LANES];    /* what each lane knows of each other, if only some have met */
    uint64_t fenced[SCOPE_COUNT];     /* when any lane last fenced */
    uint64_t all_fenced[SCOPE_COUNT]; /* when all did at once */
    uint64_t lane_fenced[SCOPE_COUNT][WARP_LANES];
    Knowledge *knows, *lane_knows[WARP_LANES];
    Knowledge *lane_polled[WARP_LANES]; /* what it has learnt from volatile shared memory since its last fence */
    uint64_t horizons[MAX_BLOCK_WARPS]; /* what `knows` says of each warp of the block, as far as it has been asked */
    bool lanes_know;
    bool echoed; /* it has stored a value that another thread also stored */
} WarpOrder;

enum { RECENT_TICKETS = 4 };

typedef struct BlockOrder {
    uint64_t block;               /* its number, as far as a stamp holds it */
    uint64_t now;                 /* from 1 */
    uint64_t past;                /* the ticks of earlier blocks in this memory, so that their stamps are older */
    uint64_t barrier;             /* when all threads last met */
    uint64_t fenced[SCOPE_COUNT]; /* when any thread last fenced */
    uint64_t fenced_barrier[SCOPE_COUNT]; /* the last barrier that followed a fence */
    Knowledge *knows, *at_barrier[BARRIERS];
    Flags flags;                      /* in shared memory */
    uint64_t tickets[RECENT_TICKETS]; /* global addresses from which it has acquired */
    uint32_t ticket_count;
    bool echoed;
    bool eventful; /* something but barriers and whole warps' meetings has happened */
    uint32_t threads, warp_count;
    WarpOrder warps[MAX_BLOCK_WARPS];
} BlockOrder;

void order_begin(BlockOrder *order, uint64_t block, uint32_t threads);
void order_free(BlockOrder *order);
void flags_clear(Flags *flags);

/* An earlier access. */
typedef struct Moment {
    uint64_t block, time;
    uint32_t thread;
    bool strong;
} Moment;

bool order_precedes(const BlockOrder *order, Moment earlier, uint32_t thread);
/* The same for a plain read of shared memory, which ptxas may move ahead of a volatile one that no fence follows. */
bool order_precedes_plain_read(const BlockOrder *order, Moment earlier, uint32_t thread);
/* Whether the block has read from a global address with an atomic or a poll lately. */
bool order_holds_ticket(const BlockOrder *order, uint64_t address);

void order_barrier(BlockOrder *order);
/* For a numbered barrier that only some warps take part in. All that take part arrive before any leave. */
void order_arrive(BlockOrder *order, uint32_t number, uint32_t warps);
void order_leave(BlockOrder *order, uint32_t number, uint32_t warps);
/* `live` has the warp's lanes that have not exited. */
void order_meet(BlockOrder *order, uint32_t warp, LaneMask lanes, LaneMask live);
void order_fence(BlockOrder *order, uint32_t warp, LaneMask lanes, LaneMask live, Scope scope);

/* Whether a thread's last step of synchronisation was a fence. */
bool order_just_fenced(const BlockOrder *order, uint32_t thread);
/* The time before which all of the block's accesses precede some warps'. */
uint64_t order_floor(const BlockOrder *order, uint32_t first_warp, uint32_t warps);
/* Whether flags have just done all that a barrier does. */
bool order_is_level(const BlockOrder *order);

/* One warp's access to flags. */
typedef struct Signal {
    Flags *flags;
    uint32_t warp;
    LaneMask lanes;
    bool is_unanimous; /* all lanes that have not exited take part, at one address */
    bool is_volatile_shared;
    uint64_t addresses[WARP_LANES];
} Signal;

/* A strong write hands on what fences have covered, and a strong read takes that in. Call the first ahead of its
 * access, and the second after. The first returns whether there was anything. */
bool order_release(BlockOrder *order, const Signal *signal);
void order_acquire(BlockOrder *order, const Signal *signal);
