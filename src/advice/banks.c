/* bank-conflict: lanes want different words of one shared-memory bank, and are served in turns. */
#include <inttypes.h>
#include <string.h>

#include "advice/accesses.h"
#include "advice/hints.h"
#include "model/machine.h"
#include "record/access.h"
#include "symbol/symbol.h"

enum { ALL_BANKS_BYTES = SHARED_BANKS * BANK_BYTES };

/* Turns a PTX access into its share of the wide access that ptxas makes of it, judged by its worst request. */
static void merge_as_machine(const Subject *subject, Access *access)
{
    if (!access->sampled || !access->sample.cost || !access->sample.ideal)
        return;
    const Merge merge = machine_merge(code_around(subject->code, access->insn), access->insn, access->sample.size);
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

/* The fewest bytes to add to each row that leave the least conflict; 0 if none helps. */
static uint32_t best_padding(const Access *access, uint64_t pitch)
{
    const uint32_t unit = MAX_OF(access->sample.size, (uint32_t)BANK_BYTES);
    uint32_t best = 0, least = access->sample.cost;
    for (uint32_t padding = unit; padding <= MIN_OF(pitch, ALL_BANKS_BYTES / 2); padding += unit) {
        const uint32_t cost = padded_cost(access, access->layout.stride, padding);
        if (cost < least) {
            least = cost;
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

static uint32_t element_bytes(const Access *access)
{
    return MAX_OF(ptx_type_bits(access->insn->types[0]) / 8 * access->insn->vector, 1u);
}

/* The length of the array's rows, if the access goes from row to row; else 0. A diagonal misses it by an element. */
static uint64_t row_pitch(const AccessLine *line)
{
    const Access *access = &line->worst;
    const uint64_t stride = access->layout.stride, element = element_bytes(access);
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
    const uint32_t element = element_bytes(access);
    const uint64_t size = access->address.variable ? access->address.variable->size : 0;
    const uint64_t before = pitch / element, after = (pitch + padding) / element;
    /* A column of [33][32] and a diagonal of [32][33] look alike. */
    const bool length_is_certain = !size || size % (pitch + element) != 0;
    if (access->insn->vector > 1 || pitch % element || padding % element || line_mentions_field(line->place))
        text_printf(fix, " by %u bytes", padding);
    else if (!length_is_certain)
        text_printf(fix, " by %u element%s", padding / element, padding == element ? "" : "s");
    else if (line_mentions(line->place, "]["))
        text_printf(fix, " from %" PRIu64 " to %" PRIu64 " elements, as in [][%" PRIu64 " + %u]", before, after, before,
                    padding / element);
    else
        text_printf(fix, " from %" PRIu64 " to %" PRIu64 " elements (index it with row * %" PRIu64 " + column)", before,
                    after, after);
}

static bool advise_padding(const AccessLine *line, Text *fix)
{
    const Access *access = &line->worst;
    const uint64_t pitch = row_pitch(line);
    const uint32_t padding = best_padding(access, pitch);
    if (!padding)
        return false;
    text_add(fix, "Pad each row of ");
    name_array(fix, access);
    describe_padding(fix, line, pitch, padding);
    const bool cures = padded_cost(access, access->layout.stride, padding) <= access->sample.ideal;
    text_add(fix, cures ? ", so that the rows start in different banks." : ", which leaves a smaller conflict.");
    return true;
}

static void advise_reindexing(const Access *access, Text *fix)
{
    const uint32_t element = element_bytes(access);
    text_add(fix, "Let the 32 threads of a warp use consecutive elements of ");
    name_array(fix, access);
    /* A stride that changes from step to step is the mark of a tree. */
    if (!access_is_steady(access))
        text_add(fix, " (in a reduction: s[tid] += s[tid + half], halving each step)");
    if (element >= BANK_BYTES && element == access->sample.size &&
        padded_cost(access, ALL_BANKS_BYTES, element) < access->sample.cost)
        text_printf(fix, ", or leave a gap after every %u: index it with i + i / %u", ALL_BANKS_BYTES / element,
                    ALL_BANKS_BYTES / element);
    text_add(fix, ".");
}

static void advise_on_pattern(const Subject *subject, const AccessLine *line, Waste *waste)
{
    const Access *access = &line->worst;
    const Layout layout = access->layout;
    if (layout.kind == LAYOUT_ROWS)
        text_printf(&waste->evidence, "runs of %u", layout.run_lanes);
    else
        text_add(&waste->evidence, "neighbouring");
    text_printf(&waste->evidence, " threads are %" PRIu64 " bytes apart%s", layout.stride,
                access_is_steady(access) ? "" : " at worst");

    const Dim3 block = subject->entry->block;
    if (advise_padding(line, &waste->fix)) {
        if (layout.kind == LAYOUT_ROWS && block.x == layout.run_lanes)
            text_add(&waste->fix, " Or make blockDim.x 32, so that a warp stays in one row.");
    } else if (layout.kind == LAYOUT_STRIDED && line_mentions_field(line->place)) {
        text_add(&waste->fix, "Keep one shared array per field instead of an array of structs.");
    } else if (layout.kind == LAYOUT_ROWS && block.x < WARP_LANES && block.y > 1) {
        text_printf(&waste->fix, "Make blockDim.x 32 instead of %u, so that a warp stays in one row.", block.x);
    } else {
        advise_reindexing(access, &waste->fix);
    }
}

static void advise(const Subject *subject, const AccessLine *line, Waste *waste)
{
    const Access *access = &line->worst;
    describe_cost(&waste->evidence, line->cost, "passes through the banks");
    text_printf(&waste->evidence, ": in the shared %s, ", access_kind(access->insn, PTX_SHARED));
    if (access_has_pattern(access) && access->layout.stride) {
        advise_on_pattern(subject, line, waste);
        return;
    }
    const bool from_data = access->address.spread == SPREAD_DATA;
    text_add(&waste->evidence, from_data ? "the addresses come from data" : "the addresses are scattered");
    text_add(&waste->evidence, ", and some fall in one bank");
    text_add(&waste->fix, "Padding cannot help here. Reorder the accesses so that a warp's indices differ modulo 32, "
                          "or, if ");
    name_array(&waste->fix, access);
    text_add(&waste->fix, " is small, keep a copy per lane and index it with i * 32 + lane.");
}

void find_bank_conflicts(const Rule *rule, const Subject *subject, WasteList *found)
{
    AccessLines lines = {0};
    VEC_EACH (row, subject->entry->sum.counts.rows) {
        Access access;
        if (!access_of(subject, row, PTX_SHARED, &access))
            continue;
        merge_as_machine(subject, &access);
        if (access.cost.actual > rule->least_ratio * access.cost.ideal && has_conflict(&access))
            access_lines_add(&lines, subject_place(subject, row), &access);
    }
    VEC_EACH (line, lines) {
        const double excess = line->cost.actual - line->cost.ideal;
        if (excess < rule->least_share * (double)subject->entry->totals.shared_wavefronts)
            continue;
        Waste waste = {.place = line->place,
                       .insn = line->worst.insn,
                       .warp = line->worst.sample,
                       .excess.shared_wavefronts = count_from(excess)};
        advise(subject, line, &waste);
        VEC_PUSH(*found, waste);
    }
    VEC_FREE(lines);
}
