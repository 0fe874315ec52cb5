/* From a twin's buffer to counts per instruction. */
#include "twin/footprint.h"

typedef struct Reader {
    const TwinPlan *plan;
    const uint64_t *buffer;
    const uint64_t *sums; /* by slot */
    CountSet *set;
} Reader;

/* The site's words in the replica with the highest rank. */
static const uint64_t *find_sample(const Reader *reader, uint32_t site)
{
    const Replicated *worsts = &reader->plan->worsts;
    const uint64_t *best = &reader->buffer[worsts->first_word];
    uint32_t best_rank = 0;
    for (size_t i = 0; i < worsts->replicas; i++) {
        const uint64_t *replica = &reader->buffer[worsts->first_word + i * worsts->words];
        const uint32_t rank = (uint32_t)(replica[site / 2] >> site % 2 * 32);
        best = rank > best_rank ? replica : best;
        best_rank = MAX_OF(best_rank, rank);
    }
    return best + reader->plan->sample_word + site * (size_t)SAMPLE_WORDS;
}

static AccessSample read_sample(const Reader *reader, const PtxInsn *insn, const SiteUse *use)
{
    const TwinPlan *plan = reader->plan;
    const Site *site = &plan->sites.items[use->site];
    const uint64_t *words = find_sample(reader, use->site);
    const bool shared = site->space == PTX_SHARED;
    AccessSample sample = {.insn = insn->index, .space = site->space, .size = site->request.size};
    uint64_t highest = 0, upper = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        highest = MAX_OF(highest, words[lane] >> 32);
    for (uint32_t lane = 0; highest && lane < WARP_LANES; lane++)
        if (words[lane] >> 32 == highest) {
            upper = words[WARP_LANES + lane] >> 32 == highest ? words[WARP_LANES + lane] : upper;
            const uint64_t address = (upper << 32 | (uint32_t)words[lane]) + use->displacement;
            sample.lanes |= 1u << lane;
            sample.addresses[lane] = shared ? (uint32_t)address : address;
        }
    if (sample.lanes) {
        const AccessCost cost = shared
                                    ? access_wavefronts(sample.addresses, sample.lanes, sample.size, site->request.rule)
                                    : access_sectors(sample.addresses, sample.lanes, sample.size);
        sample.cost = cost.actual;
        sample.ideal = cost.ideal;
    }
    return sample;
}

static void read_worst_sample(const Reader *reader, const PtxInsn *insn, const InsnPlan *plan, PtxSpace space)
{
    AccessSample worst = {0};
    for (uint32_t i = 0; i < plan->use_count; i++) {
        const SiteUse *use = &reader->plan->uses.items[plan->first_use + i];
        if (reader->plan->sites.items[use->site].space != space)
            continue;
        const AccessSample sample = read_sample(reader, insn, use);
        if (!worst.lanes || sample.cost - sample.ideal > worst.cost - worst.ideal)
            worst = sample;
    }
    if (worst.lanes)
        VEC_PUSH(reader->set->samples, worst);
}

static void add_site(const uint64_t *sums, const Site *site, InsnCounts *counts)
{
    if (site->space == PTX_LOCAL) {
        counts->local_lanes += sums[site->requests];
    } else if (site->space == PTX_GLOBAL) {
        counts->global_requests += sums[site->requests];
        counts->global_sectors += sums[site->cost];
        counts->global_sectors_ideal += sums[site->cost] - sums[site->waste];
    } else {
        counts->shared_requests += sums[site->requests];
        counts->shared_wavefronts += sums[site->cost];
        counts->shared_wavefronts_ideal += sums[site->cost] - sums[site->waste];
    }
}

static void read_insn(const Reader *reader, const FunctionPlan *function, const BlockPlan *block, uint32_t at)
{
    const PtxInsn *insn = &function->function->insns[at];
    const InsnPlan *plan = &function->insns[at];
    const uint64_t *sums = reader->sums;
    InsnCounts counts = {.warps = sums[block->passes.warps]};
    counts.lanes = counts.warps * WARP_LANES - sums[block->passes.idle_lanes];
    counts.warps = counted_warps(function->function, insn, counts.warps, sums[function->blocks[0].passes.warps]);
    counts.enabled = plan->enabled == PTX_NONE ? counts.lanes : sums[plan->enabled];
    counts.divergent = plan->divergent == PTX_NONE ? 0 : sums[plan->divergent];
    Requests requests;
    requests_of(insn, &requests);
    if (requests.count && requests.items[0].space == PTX_LOCAL)
        counts.local_lanes = counts.enabled;
    for (uint32_t i = 0; i < plan->use_count; i++)
        add_site(sums, &reader->plan->sites.items[reader->plan->uses.items[plan->first_use + i].site], &counts);
    VEC_PUSH(reader->set->rows, (CountRow){insn->index, counts});
    read_worst_sample(reader, insn, plan, PTX_GLOBAL);
    read_worst_sample(reader, insn, plan, PTX_SHARED);
}

static uint64_t scale_of(Sampling sampling, Dim3 grid, Dim3 block)
{
    const uint64_t warps = ROUND_UP(dim3_volume(block), WARP_LANES) / WARP_LANES;
    return sampling == SAMPLING_GRID ? 1 : dim3_volume(grid) * (sampling == SAMPLING_WARP ? warps : 1);
}

void twin_read(const Twin *twin, const uint64_t *buffer, Dim3 grid, Dim3 threads, CountSet *counts)
{
    const TwinPlan *plan = twin->plan;
    const uint64_t scale = scale_of(plan->options.sampling, grid, threads);
    uint64_t *sums = alloc_zeroed(plan->slot_count, sizeof *sums);
    for (size_t replica = 0; replica < plan->counters.replicas; replica++)
        for (Slot slot = 0; slot < plan->slot_count; slot++)
            sums[slot] += scale * buffer[plan->counters.first_word + replica * plan->counters.words + slot];

    counts->rows.count = counts->samples.count = 0;
    const Reader reader = {plan, buffer, sums, counts};
    VEC_EACH (function, plan->functions)
        for (const BlockPlan *block = function->blocks; block < function->blocks + function->block_count; block++)
            for (uint32_t at = block->begin; sums[block->passes.warps] && at < block->end; at++)
                read_insn(&reader, function, block, at);
    free(sums);
    cache_counts_free(&counts->cache);
    if (plan->options.sampling == SAMPLING_GRID)
        footprint_read(plan, buffer, counts);
}
