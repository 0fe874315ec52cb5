#include "cache/simulate.h"

#include <math.h>

#include "cache/reuse.h"

/* Lines that multiprocessors all over the chip gather from take room in both partitions of L2. */
static const double SCATTERED_STRETCH = 1.3;
static const double MATCHING_SHARE = 0.15; /* of requests for parts of a line */

/* One instruction's sectors, as the samples have them. */
typedef struct Charge {
    double l1_missed, first_read, l2_missed;
    double shared_reads, merged_reads; /* among those that Touch.readers knows of */
} Charge;

typedef struct Simulation {
    CacheObserver *observer;
    const CacheLaunch *launch;
    CountSet *counts;
    Charge *charges; /* for each row of the counts, and one more for whatever has none */
    double reuses[REUSE_KINDS][REUSE_BINS];
    double l1_first_reads;
} Simulation;

static uint64_t bypassing_reads(const PtxModule *module, const CountSet *counts)
{
    uint64_t sectors = 0;
    VEC_EACH (row, counts->rows) {
        const PtxInsn *insn = &module->insns[row->insn];
        if (row->counts.global_sectors && global_use_of(insn) == GLOBAL_LOAD && bypasses_l1(insn))
            sectors += row->counts.global_sectors;
    }
    return sectors;
}

CacheRow unobserved_row(const CountRow *row)
{
    const InsnCounts *counts = &row->counts;
    const uint64_t waste = counts->global_sectors - counts->global_sectors_ideal;
    return (CacheRow){.insn = row->insn,
                      .l1_missed = counts->global_sectors,
                      .lines =
                          MAX_OF(counts->global_requests, counts->global_sectors_ideal / LINE_SECTORS + waste / 2)};
}

static uint64_t whole(double value)
{
    return (uint64_t)llround(value);
}

static double weight_of(uint32_t halvings)
{
    return ldexp(1, (int)halvings);
}

static Charge *charge_for(const Simulation *simulation, Stamp stamp)
{
    const uint32_t insn = stamp_insn(stamp);
    const CountRow *rows = simulation->counts->rows.items;
    size_t low = 0, high = simulation->counts->rows.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (rows[middle].insn == insn)
            return &simulation->charges[middle];
        if (rows[middle].insn < insn)
            low = middle + 1;
        else
            high = middle;
    }
    return &simulation->charges[simulation->counts->rows.count];
}

/* The access that brings a sector in: its own, or else that of the other in its pair. */
static Stamp fetcher_of(const Touch *touch, uint32_t sector)
{
    return stamp_reads(touch->first[sector]) ? touch->first[sector] : touch->first[sector ^ 1];
}

static void measure_footprint(Simulation *simulation)
{
    const Sample *sample = &simulation->observer->lines;
    const uint64_t weight = whole(weight_of(sample->level));
    CacheFigures *figures = &simulation->counts->cache.figures;
    VEC_EACH (touch, sample->touches) {
        const uint32_t read = touch_first_reads(touch);
        figures->footprint += weight * lane_count(touch_sectors(touch));
        figures->footprint_read += weight * lane_count(read);
        figures->footprint_written += weight * lane_count(touch->written);
        figures->footprint_fetched += weight * lane_count(l2_fetched(read));
        EACH_LANE (sector, read)
            charge_for(simulation, touch->first[sector])->first_read += (double)weight;
        EACH_LANE (sector, l2_fetched(read))
            charge_for(simulation, fetcher_of(touch, sector))->l2_missed += (double)weight;
    }
}

/* One cache's view of the sample. */
typedef struct Replay {
    double line_weight, weight;      /* what a line of the sample stands for: in a distance, and in a count */
    double miss_chances[REUSE_BINS]; /* negative until needed */
    CacheShape shape;
} Replay;

static Replay replay_of(CacheShape shape, double line_weight, double weight)
{
    Replay replay = {.line_weight = line_weight, .weight = weight, .shape = shape};
    for (size_t bin = 0; bin < REUSE_BINS; bin++)
        replay.miss_chances[bin] = -1;
    return replay;
}

/* Counts one sector's reuse, and returns the misses to expect of it. */
static double count_reuse(Simulation *simulation, Replay *replay, ReuseKind kind, double gap)
{
    const uint32_t bin = reuse_bin_of((gap + 0.5) * replay->line_weight * LINE_BYTES);
    simulation->reuses[kind][bin] += replay->weight;
    if (replay->miss_chances[bin] < 0)
        replay->miss_chances[bin] = miss_chance(replay->shape, reuse_bin_bytes(bin));
    return replay->miss_chances[bin] * replay->weight;
}

/* Whether one request takes all that an instruction wants of the line. If warps take a part each, multiprocessors ask
 * for the parts in different orders, and few requests match. */
static bool is_read_whole(const Simulation *simulation, const Touch *touch, Stamp stamp)
{
    const RequestShapes *shapes = request_shapes_of(&simulation->observer->requests, stamp_insn(stamp));
    uint32_t wanted = 0;
    for (size_t i = 0; i < LINE_SECTORS; i++)
        wanted += touch->first[i] == stamp;
    return !touch_is_scattered(touch) && (!shapes || 2 * wanted * shapes->lines <= 3 * shapes->sectors);
}

static void count_merges(Simulation *simulation, const Touch *touch)
{
    EACH_LANE (sector, touch_first_reads(touch)) {
        if (!touch->readers[sector])
            continue;
        const Stamp stamp = touch->first[sector];
        const bool early = stamp_in_first_wave(stamp);
        const double rounds = early ? 1 : simulation->launch->blocks_per_sm; /* see BlockSeat.reader */
        const double matching = is_read_whole(simulation, touch, stamp) ? 1 : MATCHING_SHARE;
        Charge *charge = charge_for(simulation, stamp);
        for (uint32_t left = touch->readers[sector]; left; left >>= CLUSTER_SMS) {
            const uint32_t readers = lane_count(left & ((1u << CLUSTER_SMS) - 1));
            charge->shared_reads += rounds * readers;
            if (readers > 1)
                charge->merged_reads += rounds * matching * merged_reads(readers, early, stamp_issued(stamp));
        }
    }
}

static void replay_l2(Simulation *simulation)
{
    Sample *sample = &simulation->observer->l2;
    const double weight = weight_of(sample->level);
    Replay replay = replay_of(l2_shape(simulation->launch->device), weight, weight);
    LineState *states = alloc_zeroed(sample->touches.count, sizeof *states);
    sample_sort_by_time(sample);
    reuse_replay(sample->touches.items, sample->touches.count, l2_fetched, states);
    for (size_t i = 0; i < sample->touches.count; i++) {
        const Touch *touch = &sample->touches.items[i];
        const double stretch = touch_is_scattered(touch) ? SCATTERED_STRETCH : 1;
        EACH_LANE (sector, l2_fetched(touch_first_reads(touch)) & states[i].present)
            charge_for(simulation, fetcher_of(touch, sector))->l2_missed +=
                count_reuse(simulation, &replay, REUSE_L2_READ, states[i].gaps[sector] * stretch);
        count_merges(simulation, touch);
        EACH_LANE (sector, touch->written & states[i].dirty)
            count_reuse(simulation, &replay, REUSE_L2_WRITE, states[i].gaps[sector]);
    }
    free(states);
}

/* The launch's loads over those of the blocks in the L1 sample. */
static double block_weight_of(const CacheObserver *observer)
{
    uint64_t all = 0, sampled = 0;
    for (uint32_t depth = 0; depth <= DEEPEST; depth++) {
        all += observer->loaded_sectors[depth];
        sampled += depth >= observer->l1.level ? observer->loaded_sectors[depth] : 0;
    }
    return sampled ? (double)all / (double)sampled : 1;
}

static uint32_t only_those(uint32_t sectors)
{
    return sectors;
}

static void replay_one_l1(Simulation *simulation, Replay *replay, const Touch *touches, size_t count, LineState *states)
{
    reuse_replay(touches, count, only_those, states);
    for (size_t i = 0; i < count; i++)
        EACH_LANE (sector, touch_first_reads(&touches[i])) {
            const Stamp stamp = touches[i].first[sector];
            if (bypasses_l1(&simulation->launch->module->insns[stamp_insn(stamp)]))
                continue;
            const bool is_first = !(states[i].present >> sector & 1);
            simulation->l1_first_reads += is_first ? replay->weight : 0;
            charge_for(simulation, stamp)->l1_missed +=
                is_first ? replay->weight : count_reuse(simulation, replay, REUSE_L1_READ, states[i].gaps[sector]);
        }
}

static void replay_l1(Simulation *simulation)
{
    const CacheLaunch *launch = simulation->launch;
    Sample *sample = &simulation->observer->l1;
    const double line_weight = weight_of(l1_line_halvings(launch, sample->level));
    Replay replay = replay_of(l1_shape(launch->device, launch->shared_bytes, launch->blocks_per_sm), line_weight,
                              line_weight * block_weight_of(simulation->observer));
    LineState *states = alloc_zeroed(sample->touches.count, sizeof *states);
    sample_sort_by_time(sample);
    const Touch *touches = sample->touches.items;
    for (size_t begin = 0, end = 0; begin < sample->touches.count; begin = end) {
        while (end < sample->touches.count && touch_sm(&touches[end]) == touch_sm(&touches[begin]))
            end++;
        replay_one_l1(simulation, &replay, touches + begin, end - begin, states);
    }
    free(states);
}

static uint64_t texel_sectors(const Simulation *simulation, uint32_t insn)
{
    const RequestShapes *shapes = request_shapes_of(&simulation->observer->requests, insn);
    return shapes ? shapes->texel_sectors : 0;
}

/* A sample can stray past what is certain. */
static void bound_figures(Simulation *simulation)
{
    const CountSet *counts = simulation->counts;
    const PtxModule *module = simulation->launch->module;
    CacheFigures *figures = &simulation->counts->cache.figures;
    uint64_t sectors[GLOBAL_ATOMIC + 1] = {0};
    VEC_EACH (row, counts->rows)
        sectors[global_use_of(&module->insns[row->insn])] +=
            row->counts.global_sectors + texel_sectors(simulation, row->insn);
    const uint64_t loads = sectors[GLOBAL_LOAD], atomics = sectors[GLOBAL_ATOMIC];
    figures->footprint_read = MIN_OF(figures->footprint_read, loads + atomics);
    figures->footprint_fetched = MIN_OF(figures->footprint_fetched, 2 * figures->footprint_read);
    figures->footprint_written = MIN_OF(figures->footprint_written, sectors[GLOBAL_STORE] + atomics);
    figures->footprint = MIN_OF(figures->footprint, figures->footprint_read + figures->footprint_written);
    const uint64_t bypassing = bypassing_reads(module, counts);
    const uint64_t least = figures->footprint_read - MIN_OF(figures->footprint_read, bypassing + atomics);
    figures->l1_first_reads = MIN_OF(MAX_OF(whole(simulation->l1_first_reads), least), loads - bypassing);
}

static void add_row(Simulation *simulation, const CountRow *counted, const Charge *charge)
{
    const PtxInsn *insn = &simulation->launch->module->insns[counted->insn];
    const RequestShapes *shapes = request_shapes_of(&simulation->observer->requests, counted->insn);
    const InsnCounts *counts = &counted->counts;
    const bool has_local = counts->local_lanes && shapes && shapes->local_lanes;
    if (!counts->global_requests && !has_local && !(shapes && (shapes->requests || shapes->texel_sectors)))
        return;
    CacheRow row = unobserved_row(counted);
    row.texel_sectors = texel_sectors(simulation, counted->insn);
    row.l1_missed += row.texel_sectors;
    if (global_use_of(insn) == GLOBAL_LOAD && !bypasses_l1(insn))
        row.l1_missed = MIN_OF(whole(fmax(charge->l1_missed, charge->first_read)), row.l1_missed);
    row.l2_missed = MIN_OF(whole(charge->l2_missed), 2 * row.l1_missed);
    if (charge->shared_reads > 0)
        row.merged = whole((double)row.l1_missed * charge->merged_reads / charge->shared_reads);
    row.merged = MIN_OF(row.merged, row.l1_missed - MIN_OF(row.l1_missed, whole(charge->first_read)));
    if (shapes && shapes->requests) {
        const uint64_t requests = counts->global_requests ? counts->global_requests : counts->warps;
        const uint64_t lines = whole((double)counts->global_sectors * (double)shapes->lines / (double)shapes->sectors);
        row.lines = MAX_OF(lines, counts->global_requests);
        if (global_use_of(insn) != GLOBAL_LOAD)
            row.l1_missed = whole((double)counts->global_sectors * (double)shapes->sent / (double)shapes->sectors);
        row.turns = whole((double)requests * (double)shapes->turns / (double)shapes->requests);
    }
    if (has_local) {
        const double weight = (double)counts->local_lanes / (double)shapes->local_lanes;
        row.local_sectors = whole(weight * (double)shapes->local_sectors);
        row.lines += whole(weight * (double)shapes->local_lines);
    }
    VEC_PUSH(simulation->counts->cache.rows, row);
}

void simulate(CacheObserver *observer, CountSet *counts)
{
    Simulation simulation = {.observer = observer,
                             .launch = observer->launch,
                             .counts = counts,
                             .charges = alloc_zeroed(counts->rows.count + 1, sizeof(Charge))};
    CacheFigures *figures = &counts->cache.figures;
    figures->sampled_launches = observer->lines.level || observer->l2.level || observer->l1.level;
    figures->simulated_launches = !figures->sampled_launches;
    figures->hottest_atomics = requests_at_hottest_line(&observer->requests);
    measure_footprint(&simulation);
    replay_l2(&simulation);
    replay_l1(&simulation);
    bound_figures(&simulation);
    for (size_t i = 0; i < counts->rows.count; i++)
        add_row(&simulation, &counts->rows.items[i], &simulation.charges[i]);
    for (uint32_t kind = 0; kind < REUSE_KINDS; kind++)
        for (uint32_t bin = 0; bin < REUSE_BINS; bin++)
            if (simulation.reuses[kind][bin] > 0)
                cache_counts_add_reuse(&counts->cache, (ReuseBin){kind, bin, whole(simulation.reuses[kind][bin])});
    free(simulation.charges);
}
