#include "profile/sum.h"

#include <string.h>

#include "profile/schema.h"

static void add_rows(CountSet *sum, const CountSet *set, uint64_t times)
{
    size_t at = 0;
    VEC_EACH (row, set->rows) {
        while (at < sum->rows.count && sum->rows.items[at].insn < row->insn)
            at++;
        if (at == sum->rows.count || sum->rows.items[at].insn != row->insn) {
            VEC_RESERVE(sum->rows, sum->rows.count + 1);
            memmove(&sum->rows.items[at + 1], &sum->rows.items[at], (sum->rows.count++ - at) * sizeof(CountRow));
            sum->rows.items[at] = (CountRow){.insn = row->insn};
        }
#define ADD(name) sum->rows.items[at].counts.name += row->counts.name * times;
        SCHEMA_COUNTS(ADD)
    }
}

static void keep_worst_samples(CountSet *sum, const CountSet *set)
{
    size_t at = 0;
    VEC_EACH (sample, set->samples) {
        if (sample > set->samples.items && sample_order(sample - 1, sample) > 0)
            at = 0;
        while (at < sum->samples.count && sample_order(&sum->samples.items[at], sample) < 0)
            at++;
        const bool is_new = at == sum->samples.count || sample_order(&sum->samples.items[at], sample) != 0;
        if (is_new) {
            VEC_RESERVE(sum->samples, sum->samples.count + 1);
            memmove(&sum->samples.items[at + 1], &sum->samples.items[at], (sum->samples.count++ - at) * sizeof *sample);
        }
        AccessSample *kept = &sum->samples.items[at];
        if (is_new || kept->cost - kept->ideal < sample->cost - sample->ideal)
            *kept = *sample;
    }
}

int sample_order(const void *left, const void *right)
{
    const AccessSample *a = left, *b = right;
    if (a->insn != b->insn)
        return a->insn < b->insn ? -1 : 1;
    return (a->space == PTX_SHARED) - (b->space == PTX_SHARED);
}

void count_set_add(CountSet *sum, const CountSet *set, uint64_t times)
{
    add_rows(sum, set, times);
    keep_worst_samples(sum, set);
    cache_counts_add(&sum->cache, &set->cache, times);
}
