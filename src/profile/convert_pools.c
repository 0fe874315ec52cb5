/* A kernel whose counts differ at every launch would make a profile of gigabytes. So only its first sets are stored one
 * by one. The rest are added up, in a pool for each shape, on a second reading of the logs. */
#include "base/order.h"
#include "profile/converter.h"
#include "profile/sum.h"

uint64_t converter_pool_launch(Converter *self, const LogLaunch *launch, uint64_t shape)
{
    const uint64_t key[] = {shape, launch->method == COUNT_PARTIAL};
    uint64_t position;
    if (intern(&self->pool_positions, key, sizeof key, &position))
        VEC_PUSH(self->pools, (Pool){.id = ++self->count_sets, .ids = self->log.kernels.items[launch->kernel]});
    Pool *pool = &self->pools.items[position - 1];
    pool->launches++;
    pool->awaited++;
    const Share share = {.log = self->log.number, .set = launch->counts, .pool = (uint32_t)position - 1, .times = 1};
    Share *last = self->shares.count ? &self->shares.items[self->shares.count - 1] : NULL;
    if (last && last->log == share.log && last->set == share.set && last->pool == share.pool &&
        last->times < UINT32_MAX)
        last->times++;
    else
        VEC_PUSH(self->shares, share);
    return pool->id;
}

static int by_set(const void *left, const void *right)
{
    const Share *a = left, *b = right;
    if (a->log != b->log)
        return ORDER(a->log, b->log);
    return a->set != b->set ? ORDER(a->set, b->set) : ORDER(a->pool, b->pool);
}

typedef struct Pooling {
    Converter *converter;
    uint32_t log;
    const Share *next, *end;
} Pooling;

static bool on_process(void *context, const LogProcess *process, Error *error)
{
    (void)process, (void)error;
    ((Pooling *)context)->log++;
    return true;
}

/* A pool is stored as soon as it is whole, so that few are in memory at a time. */
static bool add_share(Converter *self, Share share, const CountSet *set, Error *error)
{
    Pool *pool = &self->pools.items[share.pool];
    count_set_add(&pool->sum, set, share.times);
    pool->awaited -= share.times;
    if (pool->awaited)
        return true;
    const bool ok = converter_add_set(self, pool->id, pool->ids, pool->launches, &pool->sum, error);
    count_set_free(&pool->sum);
    return ok;
}

static bool on_counts(void *context, const LogCounts *counts, Error *error)
{
    Pooling *pooling = context;
    bool ok = true;
    while (ok && pooling->next < pooling->end && pooling->next->log == pooling->log &&
           pooling->next->set == counts->id) {
        Share share = *pooling->next++;
        for (; pooling->next < pooling->end && by_set(&share, pooling->next) == 0 &&
               pooling->next->times <= UINT32_MAX - share.times;
             pooling->next++)
            share.times += pooling->next->times;
        ok = add_share(pooling->converter, share, counts->set, error);
    }
    return ok;
}

bool converter_add_pools(Converter *self, const char *log_folder, Error *error)
{
    if (!self->shares.count)
        return true;
    qsort(self->shares.items, self->shares.count, sizeof(Share), by_set);
    Pooling pooling = {self, 0, self->shares.items, self->shares.items + self->shares.count};
    return log_read(log_folder, &(LogVisitor){.self = &pooling, .process = on_process, .counts = on_counts}, error) &&
           (pooling.next == pooling.end || error_set(error, "a log changed while it was being read"));
}
