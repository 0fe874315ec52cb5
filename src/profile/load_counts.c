/* Reads each count set once, and adds it to the entries whose launches refer to it. */
#include <endian.h>

#include "profile/loader.h"
#include "profile/sum.h"
#include "record/access.h"

static void read_rows(Row *row, const ProfileModule *module, CountSet *set)
{
    while (row_next(row)) {
        CountRow counted = {.insn = row_small(row)};
        InsnCounts *counts = &counted.counts;
#define READ(name) counts->name = row_integer(row);
        SCHEMA_COUNTS(READ)
        const bool in_order = !set->rows.count || set->rows.items[set->rows.count - 1].insn < counted.insn;
        if (!module || counted.insn >= module->ptx->insn_count || !in_order)
            reader_damaged(row->reader, "it counts an instruction that its PTX lacks");
        VEC_PUSH(set->rows, counted);
    }
}

static void read_samples(Row *row, CountSet *set)
{
    while (row_next(row)) {
        AccessSample sample = {.insn = row_small(row)};
        sample.space = (PtxSpace)row_word(row, &space_words);
        sample.size = row_small(row);
        sample.lanes = row_small(row);
        sample.cost = row_small(row);
        sample.ideal = row_small(row);
        row_blob(row, sample.addresses, sizeof sample.addresses);
        for (size_t lane = 0; lane < WARP_LANES; lane++)
            sample.addresses[lane] = le64toh(sample.addresses[lane]);
        if (__builtin_popcount(sample.size) != 1 || sample.size > SECTOR_BYTES || !sample.lanes ||
            sample.cost < sample.ideal)
            reader_damaged(row->reader, "a sample is not of a possible access");
        VEC_PUSH(set->samples, sample);
    }
}

static void read_cache_figures(Row *row, CacheCounts *cache)
{
#define READ_FIGURE(name) cache->figures.name = row_optional_integer(row);
    if (row_next(row)) {
        CACHE_FIGURES(READ_FIGURE)
    }
}

static void read_cache_rows(Row *row, const ProfileModule *module, CacheCounts *cache)
{
    while (row_next(row)) {
        CacheRow counted = {.insn = row_integer(row)};
#define READ_ROW_FIGURE(name) counted.name = row_optional_integer(row);
        CACHE_ROW_FIGURES(READ_ROW_FIGURE)
        if (!module || counted.insn >= module->ptx->insn_count)
            reader_damaged(row->reader, "it counts an instruction that its PTX lacks");
        VEC_PUSH(cache->rows, counted);
    }
}

static void read_reuses(Row *row, CacheCounts *cache)
{
    while (row_next(row)) {
        ReuseBin reuse = {.kind = row_word(row, &reuse_words)};
        reuse.bin = row_small(row);
        reuse.sectors = row_integer(row);
        if (reuse.bin < REUSE_BINS)
            cache_counts_add_reuse(cache, reuse);
        else
            reader_damaged(row->reader, "a reuse is too distant");
    }
}

/* Each takes the id of a count set. */
typedef struct SetQueries {
    Row rows, samples;
    bool has_cache;
    Row figures, cache_rows, reuses;
} SetQueries;

#define LISTED(name) ", " #name
#define OF_SET "WHERE count_set = ?"

static SetQueries prepare_queries(Reader *reader)
{
    SetQueries queries = {.has_cache = reader_has_table(reader, "cache")};
    queries.rows = reader_select(reader, "instruction" SCHEMA_COUNTS(LISTED), "", "counts", OF_SET " ORDER BY 1");
    queries.samples = reader_select(reader, "instruction, space, size, lanes, cost, ideal, addresses", "", "sample",
                                    OF_SET " ORDER BY 1, 2");
    if (queries.has_cache) {
        queries.figures = reader_select(reader, "", CACHE_FIGURES(LISTED), "cache", OF_SET);
        queries.cache_rows =
            reader_select(reader, "instruction", CACHE_ROW_FIGURES(LISTED), "cache_counts", OF_SET " ORDER BY 1");
        queries.reuses = reader_select(reader, "kind, bin, sectors", "", "reuse", OF_SET);
    }
    return queries;
}

static CountSet read_set(SetQueries *queries, uint64_t id, const ProfileModule *module)
{
    CountSet set = {0};
    read_rows(row_restart(&queries->rows, id), module, &set);
    read_samples(row_restart(&queries->samples, id), &set);
    if (queries->has_cache) {
        read_cache_figures(row_restart(&queries->figures, id), &set.cache);
        read_cache_rows(row_restart(&queries->cache_rows, id), module, &set.cache);
        read_reuses(row_restart(&queries->reuses, id), &set.cache);
    }
    return set;
}

void load_counts(Loader *self)
{
    SetQueries queries = prepare_queries(&self->reader);
    VEC_EACH (use, self->file.uses) {
        const ProfileKernel *kernel = self->profile->entries.items[use->entry].kernel;
        if (loader_look_up(self, &self->file.sets, use->set) != kernel)
            reader_damaged(&self->reader, "a launch has another kernel's counts");
        const uint64_t *pool_size = map_find(&self->file.pool_sizes, &use->set, sizeof use->set);
        if (pool_size && *pool_size != use->times)
            reader_damaged(&self->reader, "some counts are the sum of other launches than those that have them");
        CountSet set = read_set(&queries, use->set, kernel->module);
        LaunchSum *sum = loader_sum(self, use->entry, use->partial);
        count_set_add(&sum->counts, &set, pool_size ? 1 : use->times);
        if (!set.rows.count) /* stopped before its first instruction */
            sum->counted -= use->times;
        count_set_free(&set);
    }
}
