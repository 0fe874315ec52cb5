#include "diff/gate.h"

#include <math.h>

#include "base/text.h"
#include "report/page.h"

/* As a module's heading has it: "release 13.0, V13.0.88, for sm_90". NULL without PTX. The caller frees it. */
static char *compiler_of(const SideKernel *kernel)
{
    static const char lead[] = "Cuda compilation tools, ";
    if (!kernel || !kernel->kernel->module)
        return NULL;
    const PtxModule *ptx = kernel->kernel->module->ptx;
    const char *debug = ptx->debug ? " with -G" : "";
    const char *tools = memmem(ptx->text, MIN_OF(ptx->text_length, 1024), lead, strlen(lead));
    if (!tools)
        return string_printf("PTX %u.%u, for %s%s", ptx->version / 10, ptx->version % 10, ptx->target, debug);
    tools += strlen(lead);
    return string_printf("%.*s, for %s%s", (int)MIN_OF(strcspn(tools, "\r\n"), 80), tools, ptx->target, debug);
}

/* NULL stands for unknown, which differs from nothing. */
static bool warn_if_different(Diff *diff, const char *what, const char *old, const char *new)
{
    if (!old || !new || strcmp(old, new) == 0)
        return false;
    VEC_PUSH(diff->warnings, string_printf("The %s differs: it was %s, and is now %s.", what, old, new));
    return true;
}

static const char *or_several(const char *name)
{
    return name ? name : "several or unknown";
}

static const char *writer_of(const Side *side)
{
    const Profile *profile = side->digest.profile;
    return profile->commands.count ? profile->commands.items[0].writer : NULL;
}

static void warn_of_conditions(Diff *diff)
{
    const Digest *old = &diff->old.digest, *new = &diff->new.digest;
    if (old->entries.count && new->entries.count) {
        warn_if_different(diff, "engine", or_several(old->engine), or_several(new->engine));
        warn_if_different(diff, "GPU", or_several(old->gpu), or_several(new->gpu));
    }
    warn_if_different(diff, "release that made the profile", writer_of(&diff->old), writer_of(&diff->new));
    bool warned = false;
    for (size_t i = 0; i < diff->kernels.count && !warned; i++) {
        char *before = compiler_of(diff->kernels.items[i].old), *after = compiler_of(diff->kernels.items[i].new);
        warned = warn_if_different(diff, "compiler", before, after);
        free(before);
        free(after);
    }
    if ((old->profile->engines | new->profile->engines) & 1u << ENGINE_GPU)
        VEC_PUSH(diff->warnings, alloc_string("Times from the gpu engine are measured, so they vary from run to run. "
                                              "Those of the cpu engine do not."));
}

/* A run that stops early is faster, and must not pass for that. Nor may a gate that looked at nothing. */
static void judge_completeness(Diff *diff)
{
    const char *old = diff->old.shortfall, *new = diff->new.shortfall;
    if (old)
        VEC_PUSH(diff->warnings, string_printf("The old run %s.", old));
    if (new) {
        const bool fails = !isnan(diff->limit) && (!old || !diff->new.kernels.count);
        Sentences *sentences = fails ? &diff->failures : &diff->warnings;
        VEC_PUSH(*sentences, string_printf("The new run %s.", new));
    }
}

static void fail_for_time(Diff *diff, const char *what, double old_ns, double new_ns, double percent)
{
    const Label amount = isinf(percent) ? (Label){""} : label_printf("%.*f%% ", percent < 10 ? 2 : 0, percent);
    VEC_PUSH(diff->failures, string_printf("%s takes %slonger: %s, up from %s.", what, amount.text,
                                           label_time(round(new_ns)).text, label_time(round(old_ns)).text));
}

static double run_ns(const Side *side, bool with_transfers)
{
    return with_transfers ? side_run_ns(side) : side->kernels_ns;
}

/* Profiles of the first format have launches only. */
static bool has_events(const Side *side)
{
    VEC_EACH (activity, side->digest.profile->history.activities)
        if ((*activity)->kind != EVENT_LAUNCH)
            return true;
    return !side->kernels.count;
}

void gate_judge(Diff *diff)
{
    warn_of_conditions(diff);
    judge_completeness(diff);
    diff->with_transfers = has_events(&diff->old) == has_events(&diff->new);
    if (!diff->with_transfers)
        VEC_PUSH(diff->warnings,
                 alloc_string("One profile has no timeline, so the run's time is that of its kernels."));
    diff->old_ns = run_ns(&diff->old, diff->with_transfers);
    diff->new_ns = run_ns(&diff->new, diff->with_transfers);
    diff->percent = percent_change(diff->old_ns, diff->new_ns);

    double excused_ns = 0, excused_growth_ns = 0;
    VEC_EACH (change, diff->kernels) {
        if (change->excused && !isnan(change->percent)) {
            excused_ns += change->new->total_ns - change->old->total_ns;
            excused_growth_ns += fmax(change->new->total_ns - change->old->total_ns, 0);
        }
        change->fails = !change->excused && change->percent > diff->limit;
        if (change->fails) {
            char *what = string_printf("Kernel `%s`", change->new->label);
            fail_for_time(diff, what, change->old->total_ns, change->new->total_ns, change->percent);
            free(what);
        }
    }
    const double gated = percent_change(diff->old_ns, diff->new_ns - excused_ns);
    diff->run_fails = gated > diff->limit;
    if (diff->run_fails)
        fail_for_time(diff, "The run's GPU work", diff->old_ns, diff->new_ns - excused_ns, gated);

    /* The same work can take longer for want of overlap, or for more waiting and allocating. */
    const double elapsed_ns = diff->new.elapsed_ns - excused_growth_ns;
    const double delayed = percent_change(diff->old.elapsed_ns, elapsed_ns);
    diff->elapsed_fails = delayed > diff->limit;
    if (diff->elapsed_fails && !diff->run_fails)
        fail_for_time(diff, "From start to end, the run", diff->old.elapsed_ns, elapsed_ns, delayed);
}
