#include "cache/traffic.h"

#include <math.h>

#include "cache/geometry.h"
#include "cache/simulate.h"
#include "record/access.h"
#include "record/totals.h"

/* Where only a footprint is known: of the reads that repeat others, L2 sees this power of their number. */
static const double UNSEEN_REUSE_POWER = 0.35;

/* What a launch asks of L1, in bytes. */
typedef struct Demand {
    double loaded, loaded_ideal, bypassing, stored, stored_ideal, atomic;
    double local_loaded, local_stored;
} Demand;

static double local_bytes_of(const PtxInsn *insn, const InsnCounts *counts)
{
    Totals totals = {0};
    if (counts->local_lanes)
        totals_add(&totals, insn, counts);
    return (double)totals.local_bytes;
}

static Demand demand_of(const TrafficQuery *query, double per_launch)
{
    Demand demand = {.bypassing = (double)bypassing_reads(query->module, query->counts) * SECTOR_BYTES * per_launch};
    VEC_EACH (row, query->counts->rows) {
        if (!row->counts.global_sectors && !row->counts.local_lanes)
            continue;
        const PtxInsn *insn = &query->module->insns[row->insn];
        const double bytes = (double)row->counts.global_sectors * SECTOR_BYTES * per_launch;
        const double ideal = (double)row->counts.global_sectors_ideal * SECTOR_BYTES * per_launch;
        const double local = local_bytes_of(insn, &row->counts) * per_launch;
        switch (global_use_of(insn)) {
        case GLOBAL_LOAD:
            demand.loaded += bytes;
            demand.loaded_ideal += ideal;
            demand.local_loaded += local;
            break;
        case GLOBAL_STORE:
            demand.stored += bytes;
            demand.stored_ideal += ideal;
            demand.local_stored += local;
            break;
        case GLOBAL_ATOMIC: demand.atomic += bytes; break;
        }
    }
    return demand;
}

static double total_of(Misses misses)
{
    return misses.compulsory + misses.capacity + misses.conflict;
}

static void add_misses(Misses *misses, CacheShape cache, double distance, double bytes)
{
    *(distance > cache.bytes ? &misses->capacity : &misses->conflict) += bytes * miss_chance(cache, distance);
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

/* Of a launch that finds L2 empty: what it writes stays there until its footprint has filled it. */
static double cold_writes(const Traffic *traffic, CacheShape l2)
{
    return traffic->footprint_written * fmax(1 - l2.bytes / fmax(traffic->footprint, 1), 0);
}

static void read_model(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l1, CacheShape l2)
{
    const CacheFigures *figures = &traffic->counts->figures;
    const double each = SECTOR_BYTES * traffic->per_modelled_launch;
    set_footprints(traffic, 1 / traffic->per_modelled_launch);

    traffic->l1_misses = reused(traffic, REUSE_L1_READ, l1).misses;
    traffic->l1_misses.compulsory = fmin((double)figures->l1_first_reads * each + demand->bypassing, demand->loaded);
    if (merges_reads(query->device) && figures->l1_first_reads)
        traffic->merged_share = fmin((double)figures->l1_merged_reads / (double)figures->l1_first_reads, 1);

    traffic->l2_misses = reused(traffic, REUSE_L2_READ, l2).misses;
    traffic->l2_misses.compulsory = (double)figures->footprint_fetched * each;
    traffic->dram_written = total_of(reused(traffic, REUSE_L2_WRITE, l2).misses);
    if (query->cold) {
        traffic->dram_written += cold_writes(traffic, l2);
        return;
    }
    const Reused inherited = reused(traffic, REUSE_INHERITED, l2);
    traffic->inherited = fmin(inherited.bytes - total_of(inherited.misses), traffic->l2_misses.compulsory);
    traffic->l2_misses.compulsory -= traffic->inherited;
    traffic->dram_written += total_of(reused(traffic, REUSE_REWRITTEN, l2).misses);
}

/* The order of accesses is unknown, so reuse is taken to be partly close and partly as far as the footprint. */
static void estimate_from_footprint(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l2)
{
    const double first = fmin(traffic->footprint_read, demand->loaded);
    const double repeats = fmax(demand->loaded_ideal / fmax(first, 1), 1);
    traffic->l1_misses.compulsory = fmax(first * pow(repeats, UNSEEN_REUSE_POWER), demand->bypassing);

    Misses whole_pass = {0};
    add_misses(&whole_pass, l2, traffic->footprint, 1);
    const double lost = total_of(whole_pass);
    traffic->inherited = query->cold ? 0 : traffic->footprint_read * (1 - lost);
    traffic->l2_misses.compulsory = traffic->footprint_read - traffic->inherited;
    traffic->dram_written = query->cold ? cold_writes(traffic, l2) : traffic->footprint_written * lost;
}

/* Each thread comes back to its frame after the others on its multiprocessor have used theirs. */
static void add_local(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l1)
{
    const double blocks_each = ceil((double)query->blocks / query->device->multiprocessors);
    const double threads = query->block_threads * fmin(MAX_OF(query->blocks_per_sm, 1u), blocks_each);
    Misses misses = {0};
    add_misses(&misses, l1, threads * query->local_bytes, 1);
    traffic->local_read_share = total_of(misses);
    traffic->local_write_share = 1;
    traffic->l1_misses.capacity += misses.capacity * demand->local_loaded;
    traffic->l1_misses.conflict += misses.conflict * demand->local_loaded;
    traffic->l2_read += traffic->local_read_share * demand->local_loaded;
    traffic->l2_written += traffic->local_write_share * demand->local_stored;
}

/* Makes the instructions' figures add up to the launch's. */
static void scale_insns(Traffic *traffic, const TrafficQuery *query, const Demand *demand)
{
    double l1_missed = demand->loaded - demand->bypassing, l2_missed = demand->loaded + demand->atomic;
    if (traffic->per_modelled_launch > 0) {
        l1_missed = l2_missed = 0;
        VEC_EACH (row, traffic->counts->rows) {
            if (row->insn >= query->module->insn_count)
                continue;
            const PtxInsn *insn = &query->module->insns[row->insn];
            const double each = SECTOR_BYTES * traffic->per_modelled_launch;
            l1_missed += global_use_of(insn) == GLOBAL_LOAD && !bypasses_l1(insn) ? (double)row->l1_missed * each : 0;
            l2_missed += (double)row->l2_missed * each;
        }
    }
    traffic->l1_scale = l1_missed > 0 ? (total_of(traffic->l1_misses) - demand->bypassing) / l1_missed : 0;
    traffic->l2_scale = l2_missed > 0 ? traffic->dram_read / l2_missed : 0;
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
                       .l1_capacity = l1.bytes,
                       .l2_capacity = (double)query->device->l2_bytes};
    const Demand demand = demand_of(query, traffic.per_launch);
    if (modelled > 0) {
        traffic.source = figures->simulated_launches == query->launches ? TRAFFIC_SIMULATED : TRAFFIC_SAMPLED;
        traffic.per_modelled_launch = 1 / modelled;
        read_model(&traffic, query, &demand, l1, l2);
    } else if (figures->footprint_launches) {
        traffic.source = TRAFFIC_ESTIMATED;
        set_footprints(&traffic, (double)figures->footprint_launches);
        estimate_from_footprint(&traffic, query, &demand, l2);
    } else {
        traffic.source = TRAFFIC_GUESSED;
        traffic.footprint_read = demand.loaded_ideal;
        traffic.footprint_written = demand.stored_ideal;
        traffic.footprint = demand.loaded_ideal + demand.stored_ideal;
        estimate_from_footprint(&traffic, query, &demand, l2);
    }
    traffic.l1_read = demand.loaded + demand.local_loaded;
    traffic.l1_written = demand.stored + demand.atomic + demand.local_stored;
    traffic.merged = total_of(traffic.l1_misses) * traffic.merged_share;
    traffic.l2_read = total_of(traffic.l1_misses) - traffic.merged;
    traffic.l2_written = demand.stored + demand.atomic;
    traffic.dram_read = total_of(traffic.l2_misses);
    scale_insns(&traffic, query, &demand);
    add_local(&traffic, query, &demand, l1);
    traffic.l1_hit_rate = hit_rate(total_of(traffic.l1_misses), traffic.l1_read);
    traffic.l2_hit_rate = hit_rate(traffic.dram_read, traffic.l2_read + demand.atomic);
    return traffic;
}

InsnTraffic traffic_of_insn(const Traffic *traffic, const PtxInsn *insn, const InsnCounts *counts)
{
    if (!counts->global_sectors && !counts->local_lanes)
        return (InsnTraffic){0};
    const GlobalUse use = global_use_of(insn);
    const double global = (double)counts->global_sectors * SECTOR_BYTES * traffic->per_launch;
    const double local = local_bytes_of(insn, counts) * traffic->per_launch;
    const CacheRow *row = traffic->per_modelled_launch > 0 ? cache_counts_row(traffic->counts, insn->index) : NULL;
    const double each = SECTOR_BYTES * traffic->per_modelled_launch;
    double missed = global;
    if (use == GLOBAL_LOAD && !bypasses_l1(insn))
        missed = fmin((row ? (double)row->l1_missed * each : global) * traffic->l1_scale, global);
    const double local_missed = local * (use == GLOBAL_LOAD ? traffic->local_read_share : traffic->local_write_share);
    const double fetched = row ? (double)row->l2_missed * each : use == GLOBAL_STORE ? 0 : global;
    return (InsnTraffic){.l1 = global + local,
                         .l2 = missed * (use == GLOBAL_LOAD ? 1 - traffic->merged_share : 1) + local_missed,
                         .dram = fetched * traffic->l2_scale,
                         .l1_missed = missed + local_missed};
}

const char *traffic_source_name(TrafficSource source)
{
    static const char *const names[] = {"simulated", "sampled", "estimated", "guessed"};
    return names[source];
}
