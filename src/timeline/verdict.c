/* What bounds a run: each moment of its span goes to one cause. */
#include <math.h>

#include "base/label.h"
#include "base/text.h"
#include "timeline/library.h"
#include "timeline/parts.h"

enum { NOTABLE_SET_UP_NS = 100000000 };

static RunBound bound_of_latency(const EntryModel *model)
{
    Stalls *stalls = model_stalls(&model->work, model->target);
    double memory = 0, arithmetic = 0;
    for (size_t i = 0; i < model->work.rows.count; i++) {
        const double *share = stalls[i].share;
        memory += share[STALL_MEMORY] + share[STALL_SHARED] + share[STALL_ATOMIC];
        arithmetic += share[STALL_ISSUE] + share[STALL_DEPENDENCY] + share[STALL_PIPE] + share[STALL_BRANCH];
    }
    free(stalls);
    return memory > arithmetic ? RUN_MEMORY : RUN_COMPUTE;
}

typedef struct KernelBound {
    bool known, by_name;
    RunBound bound;
} KernelBound;

static KernelBound judge_entry(Analysis *analysis, const ProfileEntry *entry)
{
    const EntryModel *model = analysis_entry(analysis, entry);
    if (!model) {
        const RunBound bound = library_kernel_bound(entry->kernel->name);
        return (KernelBound){true, bound != RUN_KERNELS, bound};
    }
    if (model->estimate.bound == BOUND_LATENCY)
        return (KernelBound){true, false, bound_of_latency(model)};
    return (KernelBound){true, false, model->estimate.bound == BOUND_MEMORY ? RUN_MEMORY : RUN_COMPUTE};
}

static KernelBound bound_of_kernel(const Track *track, Verdict *verdict, const Op *op)
{
    const Activity *what = op->span->what;
    if (what->kind != EVENT_LAUNCH)
        return (KernelBound){true, false, RUN_KERNELS};
    if (!verdict->entries)
        verdict->entries = alloc_zeroed(track->profile->entries.count, sizeof(KernelBound));
    KernelBound *bound = &verdict->entries[what->entry];
    if (!bound->known)
        *bound = judge_entry(verdict->analysis, &track->profile->entries.items[what->entry]);
    return *bound;
}

/* Where work overlaps, a kernel comes first, and the earliest of those. */
static void add_busy_time(Timeline *timeline, Verdict *verdict, const Track *track)
{
    double *bound_ns = timeline->bound_ns;
    Intervals kernels = {0}, local = {0};
    VEC_EACH (op, track->ops) {
        if (!op_is_transfer(op))
            intervals_add(&local, op->start_ns, op->end_ns);
        if (op->kind != OP_KERNEL)
            continue;
        const uint64_t own_ns = intervals_add(&kernels, op->start_ns, op->end_ns);
        const uint64_t stalled_ns =
            intervals_within(&track->gpus.items[op->gpu].faults, op->end_ns - own_ns, op->end_ns);
        const double running_ns = (double)(own_ns - stalled_ns);
        const double fixed_ns = running_ns * fmin(1, track->ceilings.kernel_ns / fmax(1, (double)op_ns(op)));
        bound_ns[RUN_TRANSFERS] += (double)stalled_ns;
        bound_ns[RUN_LAUNCHES] += fixed_ns;
        const KernelBound kernel = bound_of_kernel(track, verdict, op);
        bound_ns[kernel.bound] += running_ns - fixed_ns;
        timeline->by_name_ns += kernel.by_name ? running_ns - fixed_ns : 0;
    }
    bound_ns[RUN_MEMORY] += (double)(intervals_length(&local) - intervals_length(&kernels));
    bound_ns[RUN_TRANSFERS] += (double)(track->busy_ns - intervals_length(&local));
    VEC_FREE(kernels);
    VEC_FREE(local);
}

/* A process that was killed has not logged its own figure. */
static double modelled_ns_of(const Track *track)
{
    if (track->process->engine != ENGINE_CPU)
        return track->ops.count ? NAN : 0;
    for (size_t i = 0; i < track->span_count; i++)
        if (track->spans[i]->what->kind == EVENT_MODELLED)
            return (double)track->spans[i]->duration_ns;
    return (double)track_steady_ns(track);
}

void verdict_add(Timeline *timeline, Verdict *verdict, const Track *track)
{
    const uint64_t *idle_ns = track->idle_ns;
    add_busy_time(timeline, verdict, track);
    VEC_EACH (op, track->ops)
        timeline->bound_ns[op_is_transfer(op) ? RUN_TRANSFERS : RUN_LAUNCHES] += (double)op->lead_ns;
    timeline->bound_ns[RUN_TRANSFERS] += (double)idle_ns[CAUSE_STAGING];
    const uint64_t host_ns[] = {[HOST_CODE] = idle_ns[CAUSE_CODE],
                                [HOST_CALLS] = idle_ns[CAUSE_CALLS] + idle_ns[CAUSE_CHURN],
                                [HOST_MPI] = idle_ns[CAUSE_MPI],
                                [HOST_HELD] = idle_ns[CAUSE_HELD]};
    for (HostPart part = 0; part < HOST_PART_COUNT; part++) {
        timeline->host_ns[part] += (double)host_ns[part];
        timeline->bound_ns[RUN_HOST] += (double)host_ns[part];
    }
    timeline->span_ns += (double)track->span_ns;
    timeline->outside_ns += (double)track->outside_ns;
    timeline->removed_ns += (double)intervals_length(&track->cuts);
    timeline->modelled_ns += modelled_ns_of(track);
}

unsigned largest_of(const double *values, unsigned first, unsigned last)
{
    unsigned largest = first;
    for (unsigned i = first; i <= last; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

static const char *host_cause(const Timeline *timeline)
{
    static const char *const CAUSES[HOST_PART_COUNT] = {"the program's own code", "allocations and other calls", "MPI",
                                                        "callbacks or other processes"};
    return CAUSES[largest_of(timeline->host_ns, 0, HOST_PART_COUNT - 1)];
}

static void describe(Text *text, const Timeline *timeline, double kernels_ns)
{
    const RunBound verdict = timeline->verdict;
    const double ns = verdict == RUN_KERNELS ? kernels_ns : timeline->bound_ns[verdict];
    const Label part =
        label_printf("%s of %s", label_percent(ns / timeline->span_ns).text, label_time(round(timeline->span_ns)).text);
    const char *basis = timeline->by_name_ns > kernels_ns / 2 ? ", to judge by the kernels' names" : "";
    if (verdict == RUN_COMPUTE)
        text_printf(text, "Bound by compute%s: arithmetic sets the pace for %s.", basis, part.text);
    else if (verdict == RUN_MEMORY)
        text_printf(text, "Bound by memory%s: the GPU's memory sets the pace for %s.", basis, part.text);
    else if (verdict == RUN_KERNELS)
        text_printf(text, "Bound by kernels: they take %s, and too few have counts to tell compute from memory.",
                    part.text);
    else if (verdict == RUN_TRANSFERS)
        text_printf(text, "Bound by transfers: those that no kernel hides take %s.", part.text);
    else if (verdict == RUN_LAUNCHES)
        text_printf(text, "Bound by launches: starting work and waiting for it takes %s.", part.text);
    else
        text_printf(text, "Bound by the host: the GPU is idle for %s, and waits mostly for %s.", part.text,
                    host_cause(timeline));
}

/* Kernels compete with the other causes as one, so that a mix of compute and memory is not taken for something else. */
void verdict_finish(Timeline *timeline, Verdict *verdict)
{
    free(verdict->entries);
    timeline->known = timeline->span_ns > 0;
    if (!timeline->known) {
        timeline->modelled_ns = NAN;
        return;
    }
    const double *ns = timeline->bound_ns, kernels_ns = ns[RUN_COMPUTE] + ns[RUN_MEMORY] + ns[RUN_KERNELS];
    timeline->verdict = largest_of(ns, RUN_TRANSFERS, RUN_HOST);
    if (kernels_ns >= ns[timeline->verdict])
        timeline->verdict = ns[RUN_KERNELS] > kernels_ns / 2 ? RUN_KERNELS : largest_of(ns, RUN_COMPUTE, RUN_MEMORY);
    Text summary = {0};
    describe(&summary, timeline, kernels_ns);
    if (timeline->outside_ns > fmax(timeline->span_ns, NOTABLE_SET_UP_NS))
        text_printf(&summary, " Outside that, the host's set-up took %s.",
                    label_time(round(timeline->outside_ns)).text);
    timeline->summary = arena_string(&timeline->arena, summary.bytes, summary.length);
    text_free(&summary);
}
