/* no-overlap: uploads, kernels and downloads that take turns, though each has an engine of its own. */
#include <math.h>

#include "timeline/rule.h"

enum { LEAST_BYTES = 64 << 10, MOST_CHUNKS = 16, LEAST_BATCHES = 3 };
static const double SET_UP_SHARE = 1.0 / 3;
static const double PIPELINED_FROM = 0.25; /* of the overlap that is possible */

enum { UPLOAD_NS, KERNEL_NS, DOWNLOAD_NS, PHASES };

/* A GPU's work from one upload that finds it idle to the next. */
typedef struct Phase {
    Intervals busy, of_kind[OP_KIND_COUNT];
    double staging_ns[OP_KIND_COUNT];
    const Op *largest; /* copy */
    uint64_t kernels, copies, bytes;
    bool computed;  /* it has got past its uploads */
    bool disturbed; /* lanewise held up a call in it */
    bool has_pageable;
    bool has_set_up;
} Phase;

/* The first chunk's upload and the last one's download stay exposed, and each chunk has its own calls to pay for. */
static double saved_by_chunks(const Ceilings *ceilings, double hidden_ns)
{
    double best_ns = 0;
    for (unsigned chunks = 2; chunks <= MOST_CHUNKS; chunks *= 2)
        best_ns = fmax(best_ns, hidden_ns * (chunks - 1) / chunks - (chunks - 1) * 3 * ceilings->launch_ns);
    return best_ns;
}

static void judge(const Phase *phase, const Track *track, Case *found)
{
    const double *staging_ns = phase->staging_ns;
    const double ns[] = {[UPLOAD_NS] = (double)intervals_length(&phase->of_kind[OP_UPLOAD]) + staging_ns[OP_UPLOAD],
                         [KERNEL_NS] = (double)intervals_length(&phase->of_kind[OP_KERNEL]),
                         [DOWNLOAD_NS] =
                             (double)intervals_length(&phase->of_kind[OP_DOWNLOAD]) + staging_ns[OP_DOWNLOAD]};
    const double serial_ns = ns[UPLOAD_NS] + ns[KERNEL_NS] + ns[DOWNLOAD_NS];
    const double busy_ns = (double)intervals_length(&phase->busy) + staging_ns[OP_UPLOAD] + staging_ns[OP_DOWNLOAD];
    const double longest_ns = fmax(ns[KERNEL_NS], fmax(ns[UPLOAD_NS], ns[DOWNLOAD_NS]));
    if (!phase->largest || !ns[KERNEL_NS] || serial_ns - busy_ns > PIPELINED_FROM * (serial_ns - longest_ns))
        return;
    const double saved_ns = saved_by_chunks(&track->ceilings, busy_ns - longest_ns);
    if (saved_ns <= 0)
        return;
    case_add(found, phase->largest->call, (Tally){phase->copies, phase->bytes, busy_ns, saved_ns});
    for (size_t i = 0; i < COUNT_OF(ns); i++)
        found->figures[i] += ns[i];
    found->figures[PHASES]++;
}

static void phase_free(Phase *phase)
{
    VEC_FREE(phase->busy);
    for (OpKind kind = 0; kind < OP_KIND_COUNT; kind++)
        VEC_FREE(phase->of_kind[kind]);
    *phase = (Phase){0};
}

static void phase_add(Phase *phase, const Op *op)
{
    intervals_add(&phase->busy, op->start_ns, op->end_ns);
    intervals_add(&phase->of_kind[op->kind], op->start_ns, op->end_ns);
    phase->computed |= op->kind != OP_UPLOAD;
    phase->disturbed |= op->call && op->call->disturbed;
    phase->kernels += op->kind == OP_KERNEL;
    if (op->kind == OP_KERNEL)
        return;
    phase->staging_ns[op->kind] += (double)op->staging_ns;
    phase->copies++;
    phase->bytes += op->span->bytes;
    phase->has_pageable |= op->span->what->memory == MEMORY_PAGEABLE;
    phase->has_set_up |= op->is_set_up;
    if (!phase->largest || op_ns(op) > op_ns(phase->largest))
        phase->largest = op;
}

static bool starts_phase(const Phase *phase, const Op *op)
{
    return op->kind == OP_UPLOAD && phase->computed && !intervals_within(&phase->busy, op->start_ns, UINT64_MAX);
}

/* Phases that are judged apart. */
typedef struct SideCases {
    Case set_up;
    Case iterating;   /* many kernels work on the same data, so only another batch's copies could overlap them */
    bool has_streams; /* the program spreads its copies over several */
} SideCases;

static void end_phase(Phase *phase, const Track *track, Case *found, SideCases *sides)
{
    const bool iterates = phase->kernels > 2 * phase->copies + 6;
    const bool is_our_doing = phase->disturbed && !phase->has_pageable && sides->has_streams;
    if (!is_our_doing)
        judge(phase, track, iterates ? &sides->iterating : phase->has_set_up ? &sides->set_up : found);
    phase_free(phase);
}

static bool is_large_copy(const Op *op)
{
    return op_is_transfer(op) && !op->is_fault && op->span->bytes > LEAST_BYTES;
}

static bool copies_in_several_streams(const Track *track)
{
    const Op *first = NULL;
    VEC_EACH (op, track->ops) {
        if (first && is_large_copy(op) && op->span->what->stream != first->span->what->stream)
            return true;
        first = !first && is_large_copy(op) ? op : first;
    }
    return false;
}

static void examine(const Track *track, Case *found)
{
    SideCases sides = {.has_streams = copies_in_several_streams(track)};
    Phase *phases = alloc_zeroed(track->gpus.count, sizeof *phases);
    VEC_EACH (op, track->ops) {
        if (op->kind != OP_KERNEL && !is_large_copy(op))
            continue;
        if (starts_phase(&phases[op->gpu], op))
            end_phase(&phases[op->gpu], track, found, &sides);
        phase_add(&phases[op->gpu], op);
    }
    for (size_t i = 0; i < track->gpus.count; i++)
        end_phase(&phases[i], track, found, &sides);
    free(phases);
    case_admit(found, &sides.set_up, track, SET_UP_SHARE);
    case_admit(found, &sides.iterating, track, sides.iterating.figures[PHASES] >= LEAST_BATCHES ? 0 : INFINITY);
}

static void describe(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const double *ns = found->figures;
    text_printf(evidence,
                "%s of uploads, %s of kernels and %s of downloads ran one after another, though the GPU can do all "
                "three at once",
                label_ns(ns[UPLOAD_NS]).text, label_ns(ns[KERNEL_NS]).text, label_ns(ns[DOWNLOAD_NS]).text);
    text_add(
        fix,
        "Split the data into chunks, and queue each chunk's cudaMemcpyAsync, kernel and copy back in one of "
        "several streams, from pinned memory. If a kernel needs all of its input, upload the next batch meanwhile.");
}

const TimelineRule no_overlap_rule = {"no-overlap", 1, 0.05, false, examine, describe};
