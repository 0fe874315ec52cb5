/* bank-conflict: lanes want different words of one shared-memory bank, and are served in turns. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "advice/accesses.h"
#include "advice/hints.h"
#include "base/label.h"
#include "model/machine.h"
#include "record/access.h"
#include "symbol/symbol.h"

enum { ALL_BANKS_BYTES = SHARED_BANKS * BANK_BYTES };

static const double MILD_RATIO = 2.5, LEAST_SPEEDUP_IF_MILD = 1.05;
static const double LEAST_RATIO = 1.2; /* of an access's passes to its ideal */

/* The fix for one line. Lines that get the same words share a remedy. */
typedef struct Cure {
    Text fix;
    uint64_t pitch;   /* of the rows that it pads */
    uint32_t padding; /* 0 for any other fix */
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

/* The passes that its worst request would take with a gap of `padding` bytes after every `pitch`. */
static uint32_t padded_cost(const Access *access, uint64_t pitch, uint32_t padding)
{
    const AccessSample *sample = &access->sample;
    /* Where rows start is not known, so they are counted from the lowest address. */
    uint64_t first = UINT64_MAX, moved[WARP_LANES] = {0};
    EACH_LANE (lane, sample->lanes)
        first = MIN_OF(first, sample->addresses[lane]);
    EACH_LANE (lane, sample->lanes)
        moved[lane] = sample->addresses[lane] + (sample->addresses[lane] - first) / pitch * padding;
    return access_wavefronts(moved, sample->lanes, sample->size, access_bank_rule(access->insn)).actual;
}

typedef VEC(Access) Accesses;

static bool same_array(const Access *a, const Access *b)
{
    return a->address.variable ? a->address.variable == b->address.variable : a->step == b->step;
}

/* A diagonal steps from row to row by its own stride, whatever column it starts in. */
static uint64_t pitch_seen_by(const Access *access, uint64_t pitch)
{
    const uint64_t stride = access->layout.stride, element = step_bytes(access->step);
    return stride + element == pitch || stride == pitch + element ? stride : pitch;
}

/* The passes of all of an access's requests, with that gap. */
static double padded_passes(const Access *access, uint64_t pitch, uint32_t padding)
{
    if (!access->sampled || !access->sample.cost)
        return access->cost.actual;
    const double worst = access->sample.cost, padded = padded_cost(access, pitch_seen_by(access, pitch), padding);
    /* Rows that are no longer aligned undo the merging of neighbouring words. */
    const double unmerged = padding % access->sample.size ? (double)access->sample.size / step_bytes(access->step) : 1;
    return fmax(access->cost.ideal, access->cost.actual * padded / worst) * fmax(1, unmerged / 2);
}

/* The fewest bytes to add to each row that leave the least conflict in all uses of the array; 0 if none helps. */
static uint32_t best_padding(const Accesses *all, const Access *access, uint64_t pitch)
{
    const uint32_t unit = MAX_OF(access->sample.size, (uint32_t)BANK_BYTES);
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t padding = 0; pitch && padding <= MIN_OF(pitch, ALL_BANKS_BYTES / 2); padding += unit) {
        double passes = 0;
        VEC_EACH (other, *all)
            passes += same_array(access, other) ? padded_passes(other, pitch, padding) : 0;
        if (passes < 0.98 * least) {
            least = passes;
            best = padding;
        }
    }
    return best;
}

static void name_array(Text *text, const Access *access)
{
    if (!access->address.variable) {
        text_add(text, "the shared array");
        return;
    }
    char *name = symbol_variable_name(access->address.variable->name);
    text_printf(text, "`%s`", name);
    free(name);
}

/* The length of the array's rows, if the access goes from row to row; else 0. A diagonal misses it by an element. */
static uint64_t row_pitch(const AccessLine *line)
{
    const Access *access = &line->worst;
    const uint64_t stride = access->layout.stride, element = step_bytes(access->step);
    const uint64_t size = access->address.variable ? access->address.variable->size : 0;
    if (!access->address.variable && access->insn->spaces[0] == PTX_SHARED && access->layout.kind == LAYOUT_ROWS)
        return 0; /* its lanes may be in different arrays */
    if (!line_mentions(line->place, "]["))
        return access_is_steady(access) && stride >= 8 * element && size % stride == 0 ? stride : 0;
    const uint64_t pitches[] = {stride, stride + element, stride - element};
    for (size_t i = 0; i < COUNT_OF(pitches); i++)
        if (pitches[i] && size % pitches[i] == 0)
            return pitches[i];
    return 0;
}

static void describe_padding(Text *fix, const AccessLine *line, uint64_t pitch, uint32_t padding)
{
    const Access *access = &line->worst;
    const uint32_t element = step_bytes(access->step), added = padding / element;
    const uint64_t size = access->address.variable ? access->address.variable->size : 0;
    const uint64_t before = pitch / element, after = (pitch + padding) / element;
    const bool counts_bytes =
        access->insn->vector > 1 || pitch % element || padding % element || line_mentions_field(line->place);
    /* A column of [33][32] and a diagonal of [32][33] look alike. */
    const bool length_is_certain = !size || size % (pitch + element) != 0;
    const bool is_flat = !line_mentions(line->place, "][");
    text_add(fix, is_flat ? "Pad " : "Pad each row of ");
    name_array(fix, access);
    if (is_flat && counts_bytes)
        text_printf(fix, " with %u bytes after every %" PRIu64, padding, pitch);
    else if (is_flat)
        text_printf(fix,
                    " with %u element%s after every %" PRIu64 " (rows of that length grow to %" PRIu64
                    "; otherwise index it with i + i / %" PRIu64 "%s)",
                    added, added == 1 ? "" : "s", before, after, before,
                    added == 1 ? "" : label_printf(" * %u", added).text);
    else if (counts_bytes)
        text_printf(fix, " by %u bytes", padding);
    else if (!length_is_certain)
        text_printf(fix, " by %u element%s", added, added == 1 ? "" : "s");
    else
        text_printf(fix, " from %" PRIu64 " to %" PRIu64 " elements, as in [][%" PRIu64 " + %u]", before, after, before,
                    added);
}

static bool has_one_stride(const AccessLine *line)
{
    VEC_EACH (access, line->accesses)
        if (access->layout.stride != line->worst.layout.stride && same_array(access, &line->worst))
            return false;
    return true;
}

static bool advise_padding(const Accesses *all, const AccessLine *line, Cure *cure)
{
    const Access *access = &line->worst;
    cure->pitch = has_one_stride(line) || line_mentions(line->place, "][") ? row_pitch(line) : 0;
    cure->padding = best_padding(all, access, cure->pitch);
    if (!cure->padding)
        return false;

    describe_padding(&cure->fix, line, cure->pitch, cure->padding);
    const bool cures = padded_cost(access, access->layout.stride, cure->padding) <= access->sample.ideal;
    text_add(&cure->fix, cures ? ", so that the rows start in different banks." : ", which leaves a smaller conflict.");
    return true;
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
    name_array(fix, access);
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
    if (cure.rough) {
        text_add(&cure.fix, "Padding cannot help here. Reorder the accesses so that a warp's indices differ modulo 32, "
                            "or, if ");
        name_array(&cure.fix, access);
        text_add(&cure.fix, " is small, keep a copy per lane and index it with i * 32 + lane.");
    } else if (advise_padding(all, line, &cure)) {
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

static void pad(const Subject *subject, const Accesses *all, const Access *worst, const Cure *cure, Remedy *remedy)
{
    const uint64_t rows = worst->address.variable ? worst->address.variable->size / cure->pitch : 0;
    remedy->after.shape.shared_bytes = subject->shape.shared_bytes + (uint32_t)rows * cure->padding;
    VEC_EACH (access, *all)
        if (same_array(worst, access) && access->cost.actual > 0)
            remedy_row(remedy, access->step)->wavefronts = access->step->work->wavefronts *
                                                           padded_passes(access, cure->pitch, cure->padding) /
                                                           access->cost.actual;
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
        if (!cure.padding || !line->worst.address.variable)
            remedy_row(remedy, access->step)->wavefronts *= access->cost.ideal / access->cost.actual;
    if (cure.padding)
        pad(subject, all, &line->worst, &cure, remedy);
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
