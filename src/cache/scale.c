#include "cache/scale.h"

#include <math.h>

#include "cache/simulate.h"

static const double FITTING_DIFFERENCE = 0.05;

static uint64_t scaled(uint64_t value, uint64_t now, uint64_t before)
{
    return now == before ? value : (uint64_t)llround((double)value * (double)now / (double)MAX_OF(before, 1u));
}

static CacheRow scale_row(const Precedent *precedent, const CountRow *row)
{
    const CacheRow *known = cache_counts_row(&precedent->cache, row->insn);
    if (!known)
        return unobserved_row(row);
    const InsnCounts *before = &precedent->counts.items[known - precedent->cache.rows.items], *now = &row->counts;
    const bool by_lanes = !before->global_sectors;
    const uint64_t is = by_lanes ? now->enabled : now->global_sectors;
    const uint64_t was = by_lanes ? before->enabled : before->global_sectors;
    CacheRow result = {.insn = row->insn};
#define SCALE(name) result.name = scaled(known->name, is, was);
    CACHE_ROW_FIGURES(SCALE)
#undef SCALE
    result.turns = scaled(known->turns, now->enabled, before->enabled);
    return result;
}

static uint64_t sectors_of(const Precedent *precedent, const CountSet *counts)
{
    uint64_t sectors = 0;
    VEC_EACH (row, counts->rows)
        sectors += row->counts.global_sectors + (precedent->has_texels ? scale_row(precedent, row).texel_sectors : 0);
    return sectors;
}

Precedent precedent_of(const CountSet *counts)
{
    Precedent precedent = {0};
    cache_counts_add(&precedent.cache, &counts->cache, 1);
    VEC_EACH (row, counts->rows)
        if (cache_counts_row(&counts->cache, row->insn))
            VEC_PUSH(precedent.counts, row->counts);
    VEC_EACH (row, counts->cache.rows)
        precedent.has_texels |= row->texel_sectors != 0;
    precedent.sectors = sectors_of(&precedent, counts);
    return precedent;
}

void precedent_free(Precedent *precedent)
{
    cache_counts_free(&precedent->cache);
    VEC_FREE(precedent->counts);
}

bool precedent_fits(const Precedent *precedent, const CountSet *counts)
{
    const double before = (double)precedent->sectors;
    return fabs((double)sectors_of(precedent, counts) - before) <= FITTING_DIFFERENCE * before;
}

void precedent_scale(const Precedent *precedent, bool with_inherited, CountSet *counts)
{
    CacheCounts *cache = &counts->cache;
    const uint64_t now = sectors_of(precedent, counts), before = precedent->sectors;
#define SCALE(name) cache->figures.name = scaled(precedent->cache.figures.name, now, before);
    CACHE_FIGURES(SCALE)
#undef SCALE
    cache->figures.simulated_launches = cache->figures.sampled_launches = 0;
    cache->figures.scaled_launches = before || !now; /* a launch that touched nothing tells nothing */
    VEC_EACH (row, counts->rows)
        if (row->counts.global_requests || cache_counts_row(&precedent->cache, row->insn))
            VEC_PUSH(cache->rows, scale_row(precedent, row));
    VEC_EACH (reuse, precedent->cache.reuses)
        if (with_inherited || (reuse->kind != REUSE_INHERITED && reuse->kind != REUSE_REWRITTEN))
            cache_counts_add_reuse(cache, (ReuseBin){reuse->kind, reuse->bin, scaled(reuse->sectors, now, before)});
}
