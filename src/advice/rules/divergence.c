/* divergence: the lanes of a warp go different ways, and each way runs with the other lanes idle. */
#include <math.h>

#include "advice/edits.h"
#include "advice/hints.h"
#include "advice/rule.h"
#include "advice/splits.h"
#include "model/machine.h"

enum { DEEPEST_CALL = 8, PATCH_WIDTH = 8 };

static const double LEAST_RATIO = 1.25; /* of a region's instructions to those that full warps would need */
static const double LONE_LOSS = 0.9;    /* of a region's instructions, when about one lane runs it */
static const double LEAST_SHARE = 0.10; /* of the kernel's instructions, that a line must lose */

typedef struct BranchLine {
    Place place;
    double lost;
    const Split *worst;
} BranchLine;

static Spread condition_spread(const Split *split)
{
    const PtxInsn *branch = split->branch->insn;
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

/* Whether one lane of a warp goes through a loop whose iterations the others could share. */
static bool is_lone_loop(const Subject *subject, const Split *split)
{
    if (split->exits_loop || split->lost < LONE_LOSS * split->issued || condition_spread(split) > SPREAD_ORDERED)
        return false;
    VEC_EACH (loss, split->losses) {
        const Step *step =
            subject_step(subject, &split->code->function->insns[split->code->flow.blocks[loss->block].begin]);
        const Loop *loop = step ? step->loop : NULL;
        if (loop && loop != split->branch->loop && loop->sums && !loop->recurs &&
            loop_run(subject, split->code, loop).instructions > LEAST_SHARE * subject->instructions)
            return true;
    }
    return false;
}

static bool is_worth_fixing(const Subject *subject, const Split *split)
{
    if (split->issued <= LEAST_RATIO * (split->issued - split->lost))
        return false;
    /* A test of the index against a limit leaves the working lanes side by side, so there is nothing to regroup. */
    const bool tests_limit = condition_spread(split) <= SPREAD_ORDERED;
    if (split->exits_loop)
        return !tests_limit || (double)split->branch->counts->divergent > 2 * split->entries;
    return long_ways(split) >= (tests_limit ? 2 : 1) || is_lone_loop(subject, split);
}

/* Whether each thread works out one point of a plane, with nothing but its coordinates to go on. */
static bool iterates_on_coordinates(const Subject *subject, const Split *split)
{
    const Loop *loop = split->branch->loop;
    if (!split->exits_loop || !loop || !loop->recurs || subject->entry->totals.global_load_requests)
        return false;
    return (subject->entry->block.y > 1 || subject->entry->grid.y > 1) && subject->inputs & INPUT_YZ;
}

typedef struct Cure {
    const char *fix; /* NULL if there is nothing to suggest */
    double removed;  /* the share of the loss */
    bool rough;
} Cure;

static Cure cure_for(const Subject *subject, const Split *split)
{
    const Spread spread = condition_spread(split);
    const double width = fmin(subject->entry->block.x, WARP_LANES);
    /* The math library's branches have no lines of their own. */
    if (line_shows_no_condition(split->branch->place))
        return (Cure){"The branch is inside a function or macro that this line uses. Give the 32 threads of a warp "
                      "similar arguments, or use a version with one path, such as a float or __ intrinsic version of a "
                      "math function.",
                      1, true};
    /* The loss grows about as the fourth root of the length of a warp's patch. */
    if (iterates_on_coordinates(subject, split))
        return (Cure){
            width <= PATCH_WIDTH
                ? NULL
                : "A warp runs until its last lane is done. Make blocks 8 threads wide, as 8 x 32 is, so that a "
                  "warp covers a compact patch of 8 x 4 points, which are more alike.",
            1 - pow(PATCH_WIDTH / width, 0.25), false};
    if (split->exits_loop && spread <= SPREAD_ORDERED)
        return (Cure){"The number of iterations depends on the thread's index, and a warp runs until its last lane is "
                      "done. Let the lanes of a warp share one loop's iterations, or run the same range in each.",
                      1, false};
    if (split->exits_loop && split->branch->loop && !split->branch->loop->recurs)
        return (Cure){"A warp runs until its last lane is done. Give a warp items that need about as many iterations "
                      "(sort or bin them), or let its lanes share one item's iterations.",
                      1, true};
    if (split->exits_loop)
        return (Cure){"A warp runs until its last lane is done. Give a warp items that need about as many iterations "
                      "(sort or bin them), or let a lane that is done take another item.",
                      1, true};
    if (is_lone_loop(subject, split))
        return (Cure){
            "One thread runs a loop while the others wait. Let the 32 lanes of its warp share the iterations, "
            "and combine their results with __shfl_down_sync.",
            1, false};
    if (spread == SPREAD_DATA)
        return (Cure){"The condition depends on each thread's data. Sort or partition the items so that the 32 of a "
                      "warp go the same way, or move the work that both ways share out of the branch.",
                      1, true};
    return (Cure){"The condition depends on the thread's index. Assign the work so that the 32 threads of a warp go "
                  "the same way: branch on threadIdx.x / 32, or give the first threads all of one kind of work.",
                  1, false};
}

/* Takes a share of their issues off some instructions, and off the functions that they call. */
static void thin_out(const Subject *subject, Remedy *remedy, const PtxInsn *begin, const PtxInsn *end, double share,
                     unsigned depth)
{
    for (const PtxInsn *insn = begin; insn < end; insn++) {
        const Step *step = subject_step(subject, insn);
        WorkRow *row = step ? remedy_row(remedy, step) : NULL;
        if (!row || row->warps <= 0)
            continue;
        const double saved = fmin(share * step->work->warps, row->warps * (1 - 1.0 / WARP_LANES));
        row_repack(row, 1 - saved / row->warps);
        const PtxFunction *callee = insn_callee(insn);
        const Step *first = callee && callee->insn_count ? subject_step(subject, callee->insns) : NULL;
        if (first && first->work->warps > 0 && depth < DEEPEST_CALL && callee != step->code->function)
            thin_out(subject, remedy, callee->insns, callee->insns + callee->insn_count, saved / first->work->warps,
                     depth + 1);
    }
}

static void describe(const Subject *subject, const BranchLine *line, Text *evidence)
{
    const Split *split = line->worst;
    const InsnCounts *counts = split->branch->counts;
    if (split->exits_loop)
        text_add(evidence, "the lanes of a warp leave the loop at different times");
    else
        text_printf(evidence, "the lanes of a warp go different ways %.0f%% of the time",
                    ceil(100 * (double)counts->divergent / (double)counts->warps));
    text_printf(evidence,
                ": %.0f of %.0f lanes are active on average, and %.0f%% of the kernel's instructions are lost to it",
                split->entry_lanes * (1 - split->lost / split->issued), split->entry_lanes,
                fmin(100, 100 * line->lost / (double)subject->entry->totals.warp_instructions));
}

static void advise(const Subject *subject, const SplitList *splits, const BranchLine *line, Remedies *remedies)
{
    const Cure cure = cure_for(subject, line->worst);
    if (!cure.fix)
        return;
    Remedy *remedy = remedy_with(remedies, subject, cure.fix);
    remedy->rough = cure.rough;
    describe(subject, line, &remedy_blame(remedy, line->worst->branch, line->lost)->evidence);
    VEC_EACH (split, *splits) {
        if (place_compare(split->branch->place, line->place) != 0 || !is_worth_fixing(subject, split))
            continue;
        remedy_row(remedy, split->branch)->divergent *= 1 - cure.removed;
        VEC_EACH (loss, split->losses) {
            const PtxBlock *block = &split->code->flow.blocks[loss->block];
            const PtxInsn *insns = split->code->function->insns;
            thin_out(subject, remedy, insns + block->begin, insns + block->end, loss->share * cure.removed, 0);
        }
    }
}

void find_divergence(const Subject *subject, Remedies *remedies)
{
    SplitList splits = splits_of(subject);
    VEC(BranchLine) lines = {0};
    VEC_EACH (split, splits) {
        if (!is_worth_fixing(subject, split))
            continue;
        size_t at = 0;
        while (at < lines.count && place_compare(lines.items[at].place, split->branch->place) != 0)
            at++;
        if (at == lines.count)
            VEC_PUSH(lines, (BranchLine){split->branch->place, 0, split});
        lines.items[at].lost += split->lost;
        if (split->lost > lines.items[at].worst->lost)
            lines.items[at].worst = split;
    }
    VEC_EACH (line, lines)
        if (line->lost >= LEAST_SHARE * (double)subject->entry->totals.warp_instructions)
            advise(subject, &splits, line, remedies);
    VEC_FREE(lines);
    splits_free(&splits);
}
