#include "record/cache.h"

#include <math.h>
#include <stdbool.h>

uint32_t reuse_bin_of(double bytes)
{
    const double bin = round(log2(fmax(bytes / REUSE_LEAST_BYTES, 1)) * REUSE_BINS_PER_DOUBLING);
    return (uint32_t)fmin(bin, REUSE_BINS - 1);
}

double reuse_bin_bytes(uint32_t bin)
{
    return REUSE_LEAST_BYTES * exp2((double)bin / REUSE_BINS_PER_DOUBLING);
}

static bool comes_after(const ReuseBin *a, const ReuseBin *b)
{
    return a->kind != b->kind ? a->kind > b->kind : a->bin > b->bin;
}

void cache_counts_add_reuse(CacheCounts *counts, ReuseBin reuse)
{
    if (!reuse.sectors)
        return;
    size_t at = counts->reuses.count;
    while (at && comes_after(&counts->reuses.items[at - 1], &reuse))
        at--;
    if (at && !comes_after(&reuse, &counts->reuses.items[at - 1])) {
        counts->reuses.items[at - 1].sectors += reuse.sectors;
        return;
    }
    VEC_INSERT(counts->reuses, at, reuse);
}

static size_t rows_before(const CacheCounts *counts, uint64_t insn)
{
    size_t low = 0, high = counts->rows.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (counts->rows.items[middle].insn < insn)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const CacheRow *cache_counts_row(const CacheCounts *counts, uint32_t insn)
{
    const size_t at = rows_before(counts, insn);
    return at < counts->rows.count && counts->rows.items[at].insn == insn ? &counts->rows.items[at] : NULL;
}

void cache_counts_add(CacheCounts *sum, const CacheCounts *counts, uint64_t times)
{
#define ADD(name) sum->figures.name += counts->figures.name * times;
    CACHE_FIGURES(ADD)
#undef ADD
    VEC_EACH (row, counts->rows) {
        const size_t at = rows_before(sum, row->insn);
        if (at == sum->rows.count || sum->rows.items[at].insn != row->insn)
            VEC_INSERT(sum->rows, at, (CacheRow){.insn = row->insn});
#define ADD(name) sum->rows.items[at].name += row->name * times;
        CACHE_ROW_FIGURES(ADD)
#undef ADD
    }
    VEC_EACH (reuse, counts->reuses)
        cache_counts_add_reuse(sum, (ReuseBin){reuse->kind, reuse->bin, reuse->sectors * times});
}

void cache_counts_free(CacheCounts *counts)
{
    VEC_FREE(counts->rows);
    VEC_FREE(counts->reuses);
}
