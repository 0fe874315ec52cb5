/* divergence: the lanes of a warp go different ways, and each way runs with the other lanes idle. */
#include <math.h>

#include "advice/hints.h"
#include "advice/splits.h"
#include "model/machine.h"

typedef struct BranchLine {
    Place place;
    double lost;
    const Split *worst;
} BranchLine;

static Spread condition_spread(const Subject *subject, const Split *split)
{
    const PtxInsn *branch = subject_insn(subject, split->row);
    Spread spread = SPREAD_DATA;
    if (branch->op == PTX_OP_BRX && branch->operand_count)
        spread = value_of(&split->code->values, &branch->operands[0]).spread;
    else if (branch->guard != PTX_NONE)
        spread = split->code->values.registers[branch->guard].spread;
    /* The lanes did disagree, so earlier branches must have given them different values. */
    return spread == SPREAD_NONE ? SPREAD_DATA : spread;
}

/* The ways that are too long for a predicate. */
static uint32_t long_ways(const Split *split)
{
    const PtxBlock *block = &split->code->flow.blocks[split->block];
    uint32_t count = 0;
    for (uint32_t i = 0; i < block->successor_count; i++)
        count += !machine_predicates(split->code, block->successors[i], block->post_dominator);
    return count;
}

static bool is_worth_fixing(const Rule *rule, const Subject *subject, const Split *split)
{
    if (split->issued <= rule->least_ratio * (split->issued - split->lost))
        return false;
    /* A test of the index against a limit leaves the working lanes side by side, so there is nothing to regroup. */
    const bool tests_limit = condition_spread(subject, split) <= SPREAD_ORDERED;
    if (split->exits_loop)
        return !tests_limit || (double)split->row->counts.divergent > 2 * split->entries;
    return long_ways(split) >= (tests_limit ? 2 : 1);
}

static const char *fix_for(const Split *split, Spread spread, Place place)
{
    /* The math library's branches have no lines of their own. */
    if (line_shows_no_condition(place))
        return "The branch is inside a function or macro that this line uses. Give the 32 threads of a warp similar "
               "arguments, or use a version with one path, such as a float or __ intrinsic version of a math function.";
    if (split->exits_loop && spread <= SPREAD_ORDERED)
        return "The number of iterations depends on the thread's index, and a warp runs until its last lane is done. "
               "Let the lanes of a warp share one loop's iterations, or run the same range in each.";
    if (split->exits_loop)
        return "A warp runs until its last lane is done. Give a warp items that need about as many iterations (sort or "
               "bin them, or cover a compact patch), or let its lanes share one item's iterations.";
    if (spread == SPREAD_DATA)
        return "The condition depends on each thread's data. Sort or partition the items so that the 32 of a warp go "
               "the same way, or move the work that both ways share out of the branch.";
    return "The condition depends on the thread's index. Assign the work so that the 32 threads of a warp go the same "
           "way: branch on threadIdx.x / 32, or give the first threads all of one kind of work.";
}

static Waste describe(const Subject *subject, const BranchLine *line)
{
    const Split *split = line->worst;
    const InsnCounts *counts = &split->row->counts;
    Waste waste = {.place = line->place,
                   .insn = subject_insn(subject, split->row),
                   .excess.warp_instructions = count_from(line->lost)};
    if (split->exits_loop)
        text_add(&waste.evidence, "the lanes of a warp leave the loop at different times");
    else
        text_printf(&waste.evidence, "the lanes of a warp go different ways %.0f%% of the time",
                    ceil(100 * (double)counts->divergent / (double)counts->warps));
    text_printf(&waste.evidence,
                ": %.0f of %.0f lanes are active on average, and %.0f%% of the kernel's instructions "
                "are lost to it",
                split->entry_lanes * (1 - split->lost / split->issued), split->entry_lanes,
                fmin(100, 100 * line->lost / (double)subject->entry->totals.warp_instructions));
    text_add(&waste.fix, fix_for(split, condition_spread(subject, split), line->place));
    return waste;
}

void find_divergence(const Rule *rule, const Subject *subject, WasteList *found)
{
    SplitList splits = splits_of(subject);
    VEC(BranchLine) lines = {0};
    VEC_EACH (split, splits) {
        if (!is_worth_fixing(rule, subject, split))
            continue;
        const Place place = subject_place(subject, split->row);
        size_t at = 0;
        while (at < lines.count && place_compare(lines.items[at].place, place) != 0)
            at++;
        if (at == lines.count)
            VEC_PUSH(lines, (BranchLine){place, 0, split});
        lines.items[at].lost += split->lost;
        if (split->lost > lines.items[at].worst->lost)
            lines.items[at].worst = split;
    }
    VEC_EACH (line, lines)
        if (line->lost >= rule->least_share * (double)subject->entry->totals.warp_instructions)
            VEC_PUSH(*found, describe(subject, line));
    VEC_FREE(lines);
    VEC_FREE(splits);
}
