#include "advice/rules/padding.h"

#include <inttypes.h>
#include <math.h>

#include "advice/hints.h"
#include "base/label.h"

uint32_t padded_cost(const Access *access, uint64_t pitch, uint32_t padding)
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
    add_shared_array(fix, access);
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

Padding padding_for(const Accesses *all, const AccessLine *line)
{
    const uint64_t pitch = has_one_stride(line) || line_mentions(line->place, "][") ? row_pitch(line) : 0;
    return (Padding){pitch, best_padding(all, &line->worst, pitch)};
}

void padding_word(Padding padding, const AccessLine *line, Text *fix)
{
    const Access *access = &line->worst;
    describe_padding(fix, line, padding.pitch, padding.bytes);
    const bool cures = padded_cost(access, access->layout.stride, padding.bytes) <= access->sample.ideal;
    text_add(fix, cures ? ", so that the rows start in different banks." : ", which leaves a smaller conflict.");
}

void padding_apply(Padding padding, const Subject *subject, const Accesses *all, const Access *worst, Remedy *remedy)
{
    const uint64_t rows = worst->address.variable ? worst->address.variable->size / padding.pitch : 0;
    remedy->after.shape.shared_bytes = subject->shape.shared_bytes + (uint32_t)rows * padding.bytes;
    VEC_EACH (access, *all)
        if (same_array(worst, access) && access->cost.actual > 0)
            remedy_row(remedy, access->step)->wavefronts = access->step->work->wavefronts *
                                                           padded_passes(access, padding.pitch, padding.bytes) /
                                                           access->cost.actual;
}
