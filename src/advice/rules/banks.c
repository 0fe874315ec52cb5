/* bank-conflict: lanes want different words of one shared-memory bank, and are served in turns. */
#include <inttypes.h>

#include "advice/hints.h"
#include "advice/rules/padding.h"
#include "model/machine.h"

static const double MILD_RATIO = 2.5, LEAST_SPEEDUP_IF_MILD = 1.05;
static const double LEAST_RATIO = 1.2; /* of an access's passes to its ideal */

/* The fix for one line. Lines that get the same words share a remedy. */
typedef struct Cure {
    Text fix;
    Padding padding;
    bool rough;
} Cure;

/* Turns a PTX access into its share of the wide access that ptxas makes of it, judged by its worst request. */
static void merge_as_machine(Access *access)
{
    if (!access->sampled || !access->sample.cost || !access->sample.ideal)
        return;
    const Merge merge = machine_merge(access->step->code, access->insn, access->sample.size);
    if (merge.members == 1)
        return;
    AccessSample *sample = &access->sample;
    EACH_LANE (lane, sample->lanes)
        sample->addresses[lane] -= sample->addresses[lane] % merge.size;
    const AccessCost wide =
        access_wavefronts(sample->addresses, sample->lanes, merge.size, access_bank_rule(access->insn));
    access->cost.requests /= merge.members;
    access->cost.actual *= (double)wide.actual / sample->cost / merge.members;
    access->cost.ideal *= (double)wide.ideal / sample->ideal / merge.members;
    sample->size = merge.size;
    sample->cost = wide.actual;
    sample->ideal = wide.ideal;
}

/* Idle lanes in a wide access, and atomics on one word, also take extra passes, but no layout would save those. */
static bool has_conflict(const Access *access)
{
    const AccessSample *sample = &access->sample;
    uint64_t word_in_bank[SHARED_BANKS] = {0}, used = 0;
    const uint32_t group_lanes = ALL_BANKS_BYTES / MAX_OF(sample->size, (uint32_t)BANK_BYTES);
    uint32_t group = 0;
    EACH_LANE (lane, sample->lanes) {
        if (lane / group_lanes != group)
            used = 0;
        group = lane / group_lanes;
        const uint64_t word = sample->addresses[lane] / BANK_BYTES, bank = word % SHARED_BANKS;
        if (used >> bank & 1 && word_in_bank[bank] != word)
            return true;
        used |= UINT64_C(1) << bank;
        word_in_bank[bank] = word;
    }
    return !access->sampled;
}

/* A stride that changes from step to step is the mark of a tree. */
static bool is_reduction(const Access *access)
{
    return !access_is_steady(access) && access->layout.kind == LAYOUT_STRIDED &&
           (line_mentions(access->step->place, "+=") || line_mentions(access->step->place, "] +"));
}

static void advise_reindexing(const Access *access, Text *fix)
{
    const uint32_t element = step_bytes(access->step);
    text_add(fix, "Let the 32 threads of a warp use consecutive elements of ");
    add_shared_array(fix, access);
    if (is_reduction(access))
        text_add(fix, " (in a reduction: s[tid] += s[tid + half], halving each step)");
    if (element >= BANK_BYTES && element == access->sample.size &&
        padded_cost(access, ALL_BANKS_BYTES, element) < access->sample.cost)
        text_printf(fix, ", or leave a gap after every %u: index it with i + i / %u", ALL_BANKS_BYTES / element,
                    ALL_BANKS_BYTES / element);
    text_add(fix, ".");
}

static bool has_stride(const Access *access)
{
    return access_has_pattern(access) && access->layout.stride;
}

static Cure cure_for(const Subject *subject, const Accesses *all, const AccessLine *line)
{
    const Access *access = &line->worst;
    const Layout layout = access->layout;
    const Dim3 block = subject->entry->block;
    Cure cure = {.rough = !has_stride(access)};
    if (!cure.rough)
        cure.padding = padding_for(all, line);
    if (cure.rough) {
        text_add(&cure.fix, "Padding cannot help here. Reorder the accesses so that a warp's indices differ modulo 32, "
                            "or, if ");
        add_shared_array(&cure.fix, access);
        text_add(&cure.fix, " is small, keep a copy per lane and index it with i * 32 + lane.");
    } else if (cure.padding.bytes) {
        padding_word(cure.padding, line, &cure.fix);
        if (layout.kind == LAYOUT_ROWS && block.x == layout.run_lanes)
            text_add(&cure.fix, " Or make blockDim.x 32, so that a warp stays in one row.");
    } else if (layout.kind == LAYOUT_STRIDED && line_mentions_field(line->place)) {
        text_add(&cure.fix, "Keep one shared array per field instead of an array of structs.");
    } else if (layout.kind == LAYOUT_ROWS && block.x < WARP_LANES && block.y > 1) {
        text_printf(&cure.fix, "Make blockDim.x 32 instead of %u, so that a warp stays in one row.", block.x);
    } else {
        advise_reindexing(access, &cure.fix);
        cure.rough = layout.kind == LAYOUT_ROWS || (!access_is_steady(access) && !is_reduction(access));
    }
    return cure;
}

static void describe(const Access *access, Text *evidence)
{
    if (!has_stride(access)) {
        text_printf(evidence, "the addresses %s, and some fall in one bank",
                    access->address.spread == SPREAD_DATA ? "come from data" : "are scattered");
        return;
    }
    if (access->layout.kind == LAYOUT_ROWS)
        text_printf(evidence, "runs of %u", access->layout.run_lanes);
    else
        text_add(evidence, "neighbouring");
    text_printf(evidence, " threads are %" PRIu64 " bytes apart%s", access->layout.stride,
                access_is_steady(access) ? "" : " at worst");
}

static void advise(const Subject *subject, const Accesses *all, const AccessLine *line, Remedies *remedies)
{
    Cure cure = cure_for(subject, all, line);
    Remedy *remedy = remedy_with(remedies, subject, cure.fix.bytes);
    text_free(&cure.fix);
    remedy->rough = cure.rough;
    /* Such conflicts come with histograms, sorts and searches, and have no simple cure. */
    if (cure.rough && (step_is_atomic(line->worst.step) || line->cost.actual < MILD_RATIO * line->cost.ideal))
        remedy->least_speedup = LEAST_SPEEDUP_IF_MILD;
    describe(&line->worst, &blame_access_line(remedy, line, PTX_SHARED)->evidence);
    VEC_EACH (access, line->accesses)
        if (!cure.padding.bytes || !line->worst.address.variable)
            remedy_row(remedy, access->step)->wavefronts *= access->cost.ideal / access->cost.actual;
    if (cure.padding.bytes)
        padding_apply(cure.padding, subject, all, &line->worst, remedy);
}

void find_bank_conflicts(const Subject *subject, Remedies *remedies)
{
    AccessLines lines = {0};
    Accesses all = {0};
    VEC_EACH (step, subject->steps) {
        Access access;
        if (!access_of(subject, step, PTX_SHARED, &access))
            continue;
        merge_as_machine(&access);
        VEC_PUSH(all, access);
        if (access.cost.actual > LEAST_RATIO * access.cost.ideal && has_conflict(&access))
            access_lines_add(&lines, &access);
    }
    const double least = least_line_waste(&lines, (double)subject->entry->totals.shared_wavefronts);
    VEC_EACH (line, lines)
        if (line->cost.actual - line->cost.ideal >= least)
            advise(subject, &all, line, remedies);
    access_lines_free(&lines);
    VEC_FREE(all);
}
