#include "advice/splits.h"

#include <string.h>

enum { DEEPEST_CALL = 64 };

typedef struct BlockCounts {
    double warps, lanes;
    double length; /* instructions, with those of the functions that it calls */
    double issues; /* `warps`, less what the regions weighed so far lose */
} BlockCounts;

typedef struct Region {
    Split split;
    VEC(uint32_t) blocks;
} Region;

/* One function's part of the work. */
typedef struct Survey {
    const Subject *subject;
    const FunctionCode *code;
    double *call_lengths; /* by function; 0 until known */
    BlockCounts *blocks;
    bool *inside; /* of the region at hand, and all false between regions */
} Survey;

static double call_length(const Survey *self, const PtxFunction *function, unsigned depth);

/* The warp instructions that an instruction stands for, each time it is issued. */
static double insn_length(const Survey *self, const PtxInsn *insn, unsigned depth)
{
    const PtxFunction *callee = insn_callee(insn);
    return 1 + (callee && callee->insn_count && depth < DEEPEST_CALL ? call_length(self, callee, depth + 1) : 0);
}

/* The mean over all calls. */
static double call_length(const Survey *self, const PtxFunction *function, unsigned depth)
{
    double *length = &self->call_lengths[function->index];
    const CountRow *first = entry_row(self->subject->entry, function->insns[0].index);
    if (*length > 0 || !first || !first->counts.warps)
        return *length;
    *length = 1; /* for a call to itself */
    double issued = 0;
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const CountRow *row = entry_row(self->subject->entry, function->insns[i].index);
        if (row)
            issued += (double)row->counts.warps * insn_length(self, &function->insns[i], depth);
    }
    return *length = issued / (double)first->counts.warps;
}

static void count_blocks(Survey *self)
{
    const PtxInsn *insns = self->code->function->insns;
    for (uint32_t b = 0; b < self->code->flow.block_count; b++) {
        const PtxBlock *block = &self->code->flow.blocks[b];
        const CountRow *row =
            block->begin < block->end ? entry_row(self->subject->entry, insns[block->begin].index) : NULL;
        if (!row)
            continue;
        BlockCounts *counts = &self->blocks[b];
        counts->issues = counts->warps = (double)row->counts.warps;
        counts->lanes = (double)row->counts.lanes;
        for (uint32_t at = block->begin; at < block->end; at++)
            counts->length += insn_length(self, &insns[at], 0);
    }
}

static void mark(const Survey *self, const Region *region, bool inside)
{
    VEC_EACH (block, region->blocks)
        self->inside[*block] = inside;
}

/* Adds the blocks that ran on the way from `start` to the post-dominator, and stops at the branch's own block.
 * Returns whether it came back to that one. */
static bool explore(const Survey *self, Region *region, uint32_t start)
{
    const uint32_t own = region->split.block, end = self->code->flow.blocks[own].post_dominator;
    bool returns = false;
    Region way = {0};
    VEC(uint32_t) pending = {0};
    VEC_PUSH(pending, start);
    while (pending.count) {
        const uint32_t block = pending.items[--pending.count];
        returns |= block == own;
        if (block == own || block == end || self->inside[block] || self->blocks[block].warps == 0)
            continue;
        self->inside[block] = true;
        VEC_PUSH(way.blocks, block);
        for (uint32_t i = 0; i < self->code->flow.blocks[block].successor_count; i++)
            VEC_PUSH(pending, self->code->flow.blocks[block].successors[i]);
    }
    mark(self, &way, false);
    mark(self, region, true);
    VEC_EACH (block, way.blocks)
        if (!self->inside[*block])
            VEC_PUSH(region->blocks, *block);
    mark(self, region, false);
    VEC_FREE(way.blocks);
    VEC_FREE(pending);
    return returns;
}

/* A loop is entered from the blocks before it; any other region from the branch itself. */
static void count_entries(const Survey *self, Region *region)
{
    BlockCounts before = {0};
    mark(self, region, true);
    for (size_t i = 0; region->split.exits_loop && i < region->blocks.count; i++) {
        const PtxBlock *block = &self->code->flow.blocks[region->blocks.items[i]];
        for (uint32_t p = 0; p < block->predecessor_count; p++) {
            if (self->inside[block->predecessors[p]])
                continue;
            before.warps += self->blocks[block->predecessors[p]].warps;
            before.lanes += self->blocks[block->predecessors[p]].lanes;
        }
    }
    mark(self, region, false);
    if (before.warps == 0)
        before = self->blocks[region->split.block];
    region->split.entries = before.warps;
    region->split.entry_lanes = before.lanes / before.warps;
}

static Region region_of(const Survey *self, const Step *branch, uint32_t block)
{
    Region region = {.split = {.branch = branch, .code = self->code, .block = block}};
    const PtxBlock *own = &self->code->flow.blocks[block];
    uint32_t returning = 0;
    for (uint32_t i = 0; i < own->successor_count; i++)
        returning += explore(self, &region, own->successors[i]);
    region.split.exits_loop = returning > 0 && (returning < own->successor_count || own->successor_count == 1);
    if (region.split.exits_loop)
        VEC_PUSH(region.blocks, block);
    count_entries(self, &region);
    return region;
}

/* The exits of one loop share a region, whose loss goes to the one that splits the most warps. */
static int inner_first(const void *left, const void *right)
{
    const Region *a = left, *b = right;
    if (a->blocks.count != b->blocks.count)
        return a->blocks.count < b->blocks.count ? -1 : 1;
    if (a->split.branch->counts->divergent != b->split.branch->counts->divergent)
        return a->split.branch->counts->divergent > b->split.branch->counts->divergent ? -1 : 1;
    return a->split.block < b->split.block ? -1 : 1;
}

static void weigh(const Survey *self, Region *region)
{
    VEC_EACH (block, region->blocks) {
        BlockCounts *counts = &self->blocks[*block];
        const double if_full = counts->lanes / region->split.entry_lanes;
        region->split.issued += counts->issues * counts->length;
        if (if_full < counts->issues) {
            region->split.lost += (counts->issues - if_full) * counts->length;
            VEC_PUSH(region->split.losses, (BlockLoss){*block, (counts->issues - if_full) / counts->warps});
            counts->issues = if_full;
        }
    }
}

static void survey_function(Survey *self, SplitList *splits)
{
    const PtxFlow *flow = &self->code->flow;
    self->blocks = alloc_zeroed(flow->block_count, sizeof *self->blocks);
    self->inside = alloc_zeroed(flow->block_count, sizeof *self->inside);
    count_blocks(self);
    VEC(Region) regions = {0};
    for (uint32_t b = 0; b < flow->block_count; b++) {
        if (self->blocks[b].lanes == 0 || self->blocks[b].warps == 0)
            continue;
        const Step *last = subject_step(self->subject, &self->code->function->insns[flow->blocks[b].end - 1]);
        if (last && last->counts->divergent && last->counts->warps)
            VEC_PUSH(regions, region_of(self, last, b));
    }
    if (regions.count)
        qsort(regions.items, regions.count, sizeof(Region), inner_first);
    VEC_EACH (region, regions) {
        weigh(self, region);
        VEC_PUSH(*splits, region->split);
        VEC_FREE(region->blocks);
    }
    VEC_FREE(regions);
    free(self->blocks);
    free(self->inside);
}

SplitList splits_of(const Subject *subject)
{
    const uint32_t function_count = subject->entry->kernel->module->ptx->function_count;
    Survey self = {.subject = subject};
    SplitList splits = {0};
    VEC_EACH (step, subject->steps) {
        if (!step->counts->divergent || step->code == self.code)
            continue;
        if (!self.call_lengths)
            self.call_lengths = alloc_zeroed(function_count, sizeof *self.call_lengths);
        self.code = step->code;
        survey_function(&self, &splits);
    }
    free(self.call_lengths);
    return splits;
}

void splits_free(SplitList *splits)
{
    VEC_EACH (split, *splits)
        VEC_FREE(split->losses);
    VEC_FREE(*splits);
}
