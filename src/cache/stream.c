#include "cache/stream.h"

#include "cache/history.h"
#include "cache/scale.h"
#include "cache/simulate.h"

/* Costs are in warp instructions of the executor, and not in time, so that every run makes the same choices. */
enum {
    SIMULATION_COST = 4000,
    TOUCH_COST = 200,
    ACCESS_COST = 8,
    REQUEST_COST = 1,
    EARNING_SHARE = 32, /* a launch earns the model this fraction of its own cost */
    LAUNCH_COST = 1000,
    ALLOWANCE = 10000000, /* what a kernel may spend ahead on launches that differ */
    SHAPE_ALLOWANCES = 4, /* and on launches of new shapes */
    PRECEDENTS = 4,
};

typedef struct Known {
    uint64_t shape, arguments, blocks;
    Precedent precedent;
    Patches patches;
} Known;

typedef struct Ledger {
    int64_t debt;
    bool varies;      /* launches with the same arguments have done different work */
    VEC(Known) known; /* the latest is last */
} Ledger;

struct CacheStream {
    History history;
    uint64_t changes, leader_changes;
    Map ledger_positions; /* by kernel: its position in `ledgers`, plus 1 */
    VEC(Ledger) ledgers;
};

CacheStream *cache_stream_create(void)
{
    return alloc_zeroed(1, sizeof(CacheStream));
}

static void known_free(Known *known)
{
    precedent_free(&known->precedent);
    VEC_FREE(known->patches);
}

void cache_stream_destroy(CacheStream *stream)
{
    VEC_EACH (ledger, stream->ledgers) {
        VEC_EACH (known, ledger->known)
            known_free(known);
        VEC_FREE(ledger->known);
    }
    VEC_FREE(stream->ledgers);
    map_free(&stream->ledger_positions);
    history_free(&stream->history);
    free(stream);
}

void cache_stream_follow(CacheStream *stream, const CacheStream *leader)
{
    if (stream->leader_changes != leader->changes)
        history_copy(&stream->history, &leader->history);
    stream->leader_changes = leader->changes;
}

void cache_stream_transfer(CacheStream *stream, uint64_t place, uint64_t bytes)
{
    const uint64_t low = place / LINE_BYTES, high = (place + bytes - 1) / LINE_BYTES + 1;
    history_add(&stream->history, &(Patch){.low = low, .high = high, .lines = (double)(high - low)}, 1, NULL);
    stream->changes++;
}

typedef enum Likeness { OTHER_SHAPE, SAME_SHAPE, SAME_LAUNCH } Likeness;

static Likeness likeness_of(const Known *known, const CacheLaunch *launch)
{
    return known->shape != launch->shape           ? OTHER_SHAPE
           : known->arguments != launch->arguments ? SAME_SHAPE
                                                   : SAME_LAUNCH;
}

/* The latest of those most like the launch; NULL if there is none. */
static Known *likest(const Ledger *ledger, const CacheLaunch *launch)
{
    Known *best = NULL;
    VEC_EACH (known, ledger->known)
        if (!best || likeness_of(known, launch) >= likeness_of(best, launch))
            best = known;
    return best;
}

bool cache_stream_wants(const CacheStream *stream, const CacheLaunch *launch)
{
    const uint64_t *position = map_find(&stream->ledger_positions, &launch->kernel, sizeof launch->kernel);
    if (!position)
        return true;
    const Ledger *ledger = &stream->ledgers.items[*position - 1];
    const Known *known = likest(ledger, launch);
    switch (likeness_of(known, launch)) {
    case OTHER_SHAPE: return ledger->debt < SHAPE_ALLOWANCES * ALLOWANCE || launch->blocks > 2 * known->blocks;
    case SAME_SHAPE: return ledger->debt < ALLOWANCE;
    default: return ledger->debt < (ledger->varies ? ALLOWANCE : 0);
    }
}

static Ledger *ledger_for(CacheStream *stream, uint64_t kernel)
{
    uint64_t *position = map_entry(&stream->ledger_positions, &kernel, sizeof kernel);
    if (!*position) {
        VEC_PUSH(stream->ledgers, (Ledger){0});
        *position = stream->ledgers.count;
    }
    return &stream->ledgers.items[*position - 1];
}

static int64_t cost_of(const Sample *sample)
{
    return (int64_t)(sample->touches.count * TOUCH_COST + sample->accesses * ACCESS_COST);
}

static void settle(Ledger *ledger, const CacheObserver *observer, const CountSet *counts)
{
    uint64_t instructions = LAUNCH_COST, requests = 0;
    VEC_EACH (row, counts->rows) {
        instructions += row->counts.warps;
        requests += row->counts.global_requests;
    }
    ledger->debt = MAX_OF(ledger->debt - (int64_t)(instructions / EARNING_SHARE), -1);
    if (observer)
        ledger->debt += SIMULATION_COST + (int64_t)(requests * REQUEST_COST) + cost_of(&observer->lines) +
                        cost_of(&observer->l2) + cost_of(&observer->l1);
}

static void finish_observed(CacheStream *stream, Ledger *ledger, CacheObserver *observer, CountSet *counts)
{
    const CacheLaunch *launch = observer->launch;
    Known added = {.shape = launch->shape, .arguments = launch->arguments, .blocks = launch->blocks};
    simulate(observer, counts);
    patches_of(&observer->lines, &added.patches);
    history_add(&stream->history, added.patches.items, added.patches.count, &counts->cache);
    added.precedent = precedent_of(counts);

    Known *like = likest(ledger, launch);
    const bool repeats = like && likeness_of(like, launch) == SAME_LAUNCH;
    if (repeats || ledger->known.count == PRECEDENTS) {
        const size_t at = repeats ? (size_t)(like - ledger->known.items) : 0;
        known_free(&ledger->known.items[at]);
        VEC_REMOVE(ledger->known, at);
    }
    VEC_PUSH(ledger->known, added);
}

/* A repeat touches the same memory, so what it inherits can be worked out anew. Another launch is taken to inherit as
 * much as the known one did. */
static void finish_scaled(CacheStream *stream, Ledger *ledger, const CacheLaunch *launch, CountSet *counts)
{
    const Known *known = likest(ledger, launch);
    const bool same_arguments = likeness_of(known, launch) == SAME_LAUNCH;
    const bool repeats = same_arguments && precedent_fits(&known->precedent, counts);
    ledger->varies |= same_arguments && !repeats;
    precedent_scale(&known->precedent, !repeats, counts);
    history_add(&stream->history, known->patches.items, known->patches.count, repeats ? &counts->cache : NULL);
}

void cache_stream_finish(CacheStream *stream, const CacheLaunch *launch, CacheObserver *observer, CountSet *counts)
{
    Ledger *ledger = ledger_for(stream, launch->kernel);
    settle(ledger, observer, counts);
    if (observer)
        finish_observed(stream, ledger, observer, counts);
    else
        finish_scaled(stream, ledger, launch, counts);
    stream->changes++;
}
