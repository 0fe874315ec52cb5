#include "cache/traffic.h"

#include <math.h>

#include "cache/estimate.h"
#include "record/access.h"
#include "record/totals.h"

/* These are fitted to what an H100 does with tests/cache/probes.cu. */
static const double LOCAL_OVERLAP = 0.4;
static const double WHOLE_SECTORS_SHARE = 0.75, PARTIAL_SECTORS_SHARE = 0.12;
enum { LAUNCH_BYTES = 2560, INSN_BYTES = 16 }; /* a cold launch reads its parameters and its code */

static double total_of(Misses misses)
{
    return misses.compulsory + misses.capacity + misses.conflict;
}

static void add_misses(Misses *misses, CacheShape cache, double distance, double bytes)
{
    *(distance > cache.reach ? &misses->capacity : &misses->conflict) += bytes * miss_chance(cache, distance);
}

typedef struct Reused {
    double bytes;
    Misses misses;
} Reused;

static Reused reused(const Traffic *traffic, ReuseKind kind, CacheShape cache)
{
    Reused sum = {0};
    VEC_EACH (reuse, traffic->counts->reuses)
        if (reuse->kind == kind) {
            const double bytes = (double)reuse->sectors * SECTOR_BYTES * traffic->per_modelled_launch;
            sum.bytes += bytes;
            add_misses(&sum.misses, cache, reuse_bin_bytes(reuse->bin), bytes);
        }
    return sum;
}

static void set_footprints(Traffic *traffic, double launches)
{
    const CacheFigures *figures = &traffic->counts->figures;
    traffic->footprint = (double)figures->footprint * SECTOR_BYTES / launches;
    traffic->footprint_read = (double)figures->footprint_read * SECTOR_BYTES / launches;
    traffic->footprint_written = (double)figures->footprint_written * SECTOR_BYTES / launches;
}

/* A sample can overshoot, and that of L2 also holds the reads that L1 served. */
static void bound_repeated_misses(Misses *misses, double most)
{
    const double repeated = misses->capacity + misses->conflict, room = fmax(most - misses->compulsory, 0);
    if (repeated > room) {
        misses->capacity *= room / repeated;
        misses->conflict *= room / repeated;
    }
}

static void read_model(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l1, CacheShape l2)
{
    const CacheFigures *figures = &traffic->counts->figures;
    const double each = SECTOR_BYTES * traffic->per_modelled_launch;
    const CacheShape written = l2_written_shape(query->device);
    set_footprints(traffic, 1 / traffic->per_modelled_launch);

    traffic->l1_misses = reused(traffic, REUSE_L1_READ, l1).misses;
    traffic->l1_misses.compulsory = fmin((double)figures->l1_first_reads * each + demand->bypassing, demand->loaded);
    bound_repeated_misses(&traffic->l1_misses, demand->loaded);
    if (merges_reads(query->device) && demand->rows_merged > 0)
        traffic->merged_scale = fmin(total_of(traffic->l1_misses) / (demand->rows_l1_missed + demand->bypassing), 1);

    traffic->l2_misses = reused(traffic, REUSE_L2_READ, l2).misses;
    traffic->l2_misses.compulsory = (double)figures->footprint_fetched * each;
    bound_repeated_misses(&traffic->l2_misses, (total_of(traffic->l1_misses) + demand->atomic) *
                                                   traffic->l2_misses.compulsory / fmax(traffic->footprint_read, 1));
    traffic->dram_written = total_of(reused(traffic, REUSE_L2_WRITE, written).misses);
    if (query->cold) {
        traffic->dram_written += traffic->footprint_written * cold_written_share(query->device, traffic->footprint);
        return;
    }
    const Reused inherited = reused(traffic, REUSE_INHERITED, l2);
    traffic->inherited = fmin(inherited.bytes - total_of(inherited.misses), traffic->l2_misses.compulsory);
    traffic->l2_misses.compulsory -= traffic->inherited;
    traffic->dram_written += total_of(reused(traffic, REUSE_REWRITTEN, written).misses);
}

/* A thread comes back to its frame after a part of the others on its multiprocessor have used theirs. */
static void add_local(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l1, CacheShape l2)
{
    const double resident =
        fmin((double)query->blocks, (double)MAX_OF(query->blocks_per_sm, 1u) * query->device->multiprocessors);
    const double block_frames = (double)query->block_threads * query->local_bytes, frames = resident * block_frames;
    const double own_frames = ceil(resident / query->device->multiprocessors) * block_frames;
    add_misses(&traffic->l1_misses, l1, LOCAL_OVERLAP * own_frames, demand->local_loaded);
    traffic->local_read_share = miss_chance(l1, LOCAL_OVERLAP * own_frames);
    const double missed = traffic->local_read_share * demand->local_loaded;
    traffic->l2_read += missed;
    traffic->l2_written += demand->local_stored;
    add_misses(&traffic->l2_misses, l2, LOCAL_OVERLAP * frames, missed);
    traffic->local_fetch_share = miss_chance(l2, LOCAL_OVERLAP * frames);
    traffic->dram_written +=
        miss_chance(l2_written_shape(query->device), LOCAL_OVERLAP * frames) * demand->local_stored;
}

/* Makes the instructions' figures add up to the launch's. */
static void scale_insns(Traffic *traffic, const Demand *demand)
{
    const double cached_missed = total_of(traffic->l1_misses) - demand->bypassing;
    traffic->l1_scale = demand->rows_l1_missed > 0 ? cached_missed / demand->rows_l1_missed : 0;
    traffic->l2_scale = demand->rows_l2_missed > 0 ? total_of(traffic->l2_misses) / demand->rows_l2_missed : 0;
}

/* What DRAM also delivers, which belongs to no load. */
static void add_other_reads(Traffic *traffic, const TrafficQuery *query, const Demand *demand)
{
    /* L2 keeps only so many sectors that are written in part. The others it completes from DRAM. */
    const double only_written = traffic->footprint - traffic->footprint_read;
    if (demand->stored_ideal > 0 && demand->stored_ideal < WHOLE_SECTORS_SHARE * only_written)
        traffic->l2_misses.capacity += fmax(only_written - PARTIAL_SECTORS_SHARE * traffic->l2_capacity, 0);
    if (query->cold)
        traffic->l2_misses.compulsory += LAUNCH_BYTES + INSN_BYTES * (double)query->counts->rows.count;
}

double hit_rate(double missed, double read)
{
    return read > 0 ? fmax(1 - missed / read, 0) : (double)NAN;
}

Traffic traffic_of(const TrafficQuery *query)
{
    const CacheFigures *figures = &query->counts->cache.figures;
    const CacheShape l1 = l1_shape(query->device, query->shared_bytes, query->blocks_per_sm);
    const CacheShape l2 = l2_shape(query->device);
    const double modelled =
        (double)figures->simulated_launches + (double)figures->sampled_launches + (double)figures->scaled_launches;
    Traffic traffic = {.counts = &query->counts->cache,
                       .per_launch = 1 / fmax((double)query->launches, 1),
                       .per_modelled_launch = modelled > 0 ? 1 / modelled : 0,
                       .l1_capacity = l1.size,
                       .l2_capacity = (double)query->device->l2_bytes};
    const Demand demand = demand_of(&traffic, query);
    if (modelled > 0) {
        traffic.source = figures->simulated_launches == query->launches ? TRAFFIC_SIMULATED : TRAFFIC_SAMPLED;
        read_model(&traffic, query, &demand, l1, l2);
    } else if (figures->footprint_launches) {
        traffic.source = TRAFFIC_ESTIMATED;
        set_footprints(&traffic, (double)figures->footprint_launches);
        estimate_from_footprint(&traffic, query, &demand, l1, l2);
    } else {
        traffic.source = TRAFFIC_GUESSED;
        traffic.footprint_read = demand.loaded_ideal;
        traffic.footprint_written = demand.stored_ideal;
        traffic.footprint = demand.loaded_ideal + demand.stored_ideal;
        estimate_from_footprint(&traffic, query, &demand, l1, l2);
    }
    traffic.l1_read = demand.loaded + demand.local_loaded;
    traffic.l1_written = demand.stored + demand.atomic + demand.local_stored;
    traffic.merged = demand.rows_merged * traffic.merged_scale;
    traffic.l2_read = total_of(traffic.l1_misses) - traffic.merged;
    traffic.l2_written = demand.sent;
    scale_insns(&traffic, &demand);
    add_local(&traffic, query, &demand, l1, l2);
    const double loads_missed = total_of(traffic.l2_misses);
    add_other_reads(&traffic, query, &demand);
    traffic.dram_read = total_of(traffic.l2_misses);
    traffic.l1_hit_rate = hit_rate(total_of(traffic.l1_misses), traffic.l1_read);
    traffic.l2_hit_rate = hit_rate(loads_missed, traffic.l2_read + demand.atomic);
    return traffic;
}

InsnTraffic traffic_of_insn(const Traffic *traffic, const PtxInsn *insn, const InsnCounts *counts)
{
    const CacheRow *row = row_of(traffic, insn->index);
    const double bytes = requested_bytes(traffic, counts, row);
    if (bytes <= 0 && !counts->local_lanes)
        return (InsnTraffic){0};
    const GlobalUse use = global_use_of(insn);
    const double local = local_bytes_of(traffic, insn, counts, row);
    double missed = row ? row_bytes(traffic, row->l1_missed) : bytes;
    if (use == GLOBAL_LOAD && !bypasses_l1(insn))
        missed = fmin(missed * traffic->l1_scale, bytes);
    const double merged = row ? fmin(row_bytes(traffic, row->merged) * traffic->merged_scale, missed) : 0;
    const double local_missed = local * (use == GLOBAL_LOAD ? traffic->local_read_share : 1);
    const double fetched = row ? row_bytes(traffic, row->l2_missed) : use == GLOBAL_STORE ? 0 : bytes;
    return (InsnTraffic){.l1 = bytes + local,
                         .l2 = missed - merged + local_missed,
                         .dram = fetched * traffic->l2_scale +
                                 (use == GLOBAL_LOAD ? local_missed * traffic->local_fetch_share : 0),
                         .l1_missed = missed + local_missed};
}

const char *traffic_source_name(TrafficSource source)
{
    static const char *const names[] = {"simulated", "sampled", "estimated", "guessed"};
    return names[source];
}
