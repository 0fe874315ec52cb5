#include "diff/diff.h"

#include <math.h>

#include "diff/gate.h"
#include "diff/identity.h"

bool figures_differ(double old, double new)
{
    return fabs(new - old) > 1e-12 * fmax(old, new);
}

double percent_change(double old, double new)
{
    return isnan(old + new) || figures_differ(old, new) ? 100 * (new - old) / old : 0;
}

static bool counts_differ(const double old[FIGURE_COUNT], const double new[FIGURE_COUNT])
{
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (figures_differ(old[i], new[i]))
            return true;
    return false;
}

static double time_moved(const LineChange *line)
{
    return fabs((line->new ? line->new->time_ns : 0) - (line->old ? line->old->time_ns : 0));
}

static int by_time_moved(const void *left, const void *right)
{
    const LineChange *a = left, *b = right;
    if (time_moved(a) != time_moved(b))
        return time_moved(a) > time_moved(b) ? -1 : 1;
    if (!a->new != !b->new)
        return a->new ? -1 : 1;
    return a->new ? place_compare(a->new->place, b->new->place) : place_compare(a->old->place, b->old->place);
}

static void compare_lines(KernelChange *change)
{
    const SideKernel *old = change->old, *new = change->new;
    Matches matches = match_lines(old, new);
    for (size_t i = 0; i < new->lines.count; i++) {
        const size_t partner = matches.new.items[i].partner;
        const LineChange line = {partner == NO_PARTNER ? NULL : &old->lines.items[partner], &new->lines.items[i]};
        if (line.old)
            change->moved[partner] = line.new;
        if (change->differs && (!line.old || counts_differ(line.old->counts, line.new->counts)))
            VEC_PUSH(change->lines, line);
    }
    for (size_t i = 0; i < old->lines.count; i++)
        if (change->differs && !change->moved[i])
            VEC_PUSH(change->lines, (LineChange){.old = &old->lines.items[i]});
    matches_free(&matches);
    if (change->lines.count)
        qsort(change->lines.items, change->lines.count, sizeof(LineChange), by_time_moved);
}

/* Waiting and retrying compute and store next to nothing. Well more of either is more work, as on a larger input. */
static bool produces_more(const SideKernel *old, const SideKernel *new)
{
    static const Figure products[] = {FIGURE_flops_fp16, FIGURE_flops_fp32, FIGURE_flops_fp64, FIGURE_flops_tensor,
                                      FIGURE_global_store_sectors_ideal};
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (new->counts[products[i]] > 1.25 * old->counts[products[i]])
            return true;
    return false;
}

static KernelChange compare_kernel(const SideKernel *old, const SideKernel *new)
{
    KernelChange change = {.old = old, .new = new, .percent = NAN, .differs = true};
    change.depends_on_scheduling = (old && old->depends_on_scheduling) || (new != NULL &&new->depends_on_scheduling);
    if (!old || !new)
        return change;
    const bool counted = old->counted && new->counted;
    change.percent = percent_change(old->total_ns, new->total_ns);
    change.differs = figures_differ(old->total_ns, new->total_ns) || old->launches != new->launches ||
                     (counted && counts_differ(old->counts, new->counts));
    change.excused = change.depends_on_scheduling && is_same_work(old, new) && !produces_more(old, new);
    change.moved = alloc_zeroed(old->lines.count + 1, sizeof *change.moved);
    if (counted)
        compare_lines(&change);
    return change;
}

/* The first changes are those of the old kernels, in their order. */
static void compare_kernels(Diff *diff)
{
    Matches matches = match_kernels(&diff->old, &diff->new);
    for (size_t i = 0; i < matches.old.count; i++) {
        const size_t partner = matches.old.items[i].partner;
        VEC_PUSH(diff->kernels, compare_kernel(&diff->old.kernels.items[i],
                                               partner == NO_PARTNER ? NULL : &diff->new.kernels.items[partner]));
    }
    for (size_t i = 0; i < matches.new.count; i++)
        if (matches.new.items[i].partner == NO_PARTNER)
            VEC_PUSH(diff->kernels, compare_kernel(NULL, &diff->new.kernels.items[i]));
    matches_free(&matches);
}

/* How well a new finding stands for an old one: 2 on the same line, 1 on a line that cannot be told, else 0. */
static int kinship(const Diff *diff, const Finding *old, const Finding *new)
{
    if (strcmp(old->rule, new->rule) != 0 || !old->entry != !new->entry)
        return 0;
    if (!old->entry) /* on the timeline */
        return old->place.line == new->place.line ? 2 : 1;
    const KernelChange *change = &diff->kernels.items[diff->old.kernel_at[old->kernel->index] - 1];
    if (!change->new || change->new != side_kernel(&diff->new, new->kernel))
        return 0;
    const SideLine *before = old->insn && old->place.source ? side_line(change->old, old->place) : NULL;
    const SideLine *after = before ? change->moved[before - change->old->lines.items] : NULL;
    if (after)
        return place_compare(after->place, new->place) == 0 ? 2 : 0;
    return 1;
}

/* The cpu engine measures the host's own code, so a finding on the timeline can come and go between equal runs.
 * One counts as new or fixed only if a modelled time changed; idle time, which is all measured, never does. */
static bool may_be_noise(const Diff *diff, const Finding *finding)
{
    const Side *old = &diff->old, *new = &diff->new;
    if (finding->entry || !((old->digest.profile->engines | new->digest.profile->engines) & 1u << ENGINE_CPU))
        return false;
    return strcmp(finding->rule, "gpu-idle") == 0 ||
           !(figures_differ(side_run_ns(old), side_run_ns(new)) || figures_differ(old->elapsed_ns, new->elapsed_ns));
}

static FindingList findings_of(const Side *side)
{
    FindingList list = {0};
    VEC_EACH (finding, side->digest.findings)
        VEC_PUSH(list, *finding);
    return list;
}

static const Finding *silenced_as(const Diff *diff, const Finding *old)
{
    VEC_EACH (finding, diff->new.digest.advice.silenced)
        if (kinship(diff, old, finding))
            return finding;
    return NULL;
}

static void compare_findings(Diff *diff)
{
    FindingList olds = findings_of(&diff->old), news = findings_of(&diff->new);
    bool *kept = alloc_zeroed(news.count + 1, sizeof *kept);
    for (int wanted = 2; wanted; wanted--)
        for (size_t i = 0; i < news.count; i++)
            for (size_t j = 0; j < olds.count && !kept[i]; j++)
                if (olds.items[j] && kinship(diff, olds.items[j], news.items[i]) == wanted) {
                    kept[i] = true;
                    olds.items[j] = NULL;
                }
    for (size_t i = 0; i < news.count; i++) {
        const FindingState state = kept[i] || may_be_noise(diff, news.items[i]) ? FINDING_KEPT : FINDING_NEW;
        VEC_PUSH(diff->findings[state], news.items[i]);
    }
    VEC_EACH (old, olds) {
        const Finding *silenced = *old ? silenced_as(diff, *old) : NULL;
        if (silenced || (*old && !may_be_noise(diff, *old)))
            VEC_PUSH(diff->findings[silenced ? FINDING_SILENCED : FINDING_FIXED], silenced ? silenced : *old);
    }
    free(kept);
    VEC_FREE(olds);
    VEC_FREE(news);
}

static double time_or_zero(const SideKernel *kernel)
{
    return kernel ? fmax(kernel->total_ns, 0) : 0;
}

static int by_importance(const void *left, const void *right)
{
    const KernelChange *a = left, *b = right;
    const double a_ns = fabs(time_or_zero(a->new) - time_or_zero(a->old));
    const double b_ns = fabs(time_or_zero(b->new) - time_or_zero(b->old));
    if (a->fails != b->fails)
        return a->fails ? -1 : 1;
    if (a_ns != b_ns)
        return a_ns > b_ns ? -1 : 1;
    if (a->differs != b->differs)
        return a->differs ? -1 : 1;
    return strcmp(latest_kernel(a)->kernel->symbol, latest_kernel(b)->kernel->symbol);
}

Diff *diff_of(Side old, Side new, double limit)
{
    Diff *diff = alloc_zeroed(1, sizeof *diff);
    *diff = (Diff){.old = old, .new = new, .limit = limit};
    compare_kernels(diff);
    compare_findings(diff);
    gate_judge(diff);
    if (diff->kernels.count)
        qsort(diff->kernels.items, diff->kernels.count, sizeof(KernelChange), by_importance);
    return diff;
}

static void sentences_free(Sentences *sentences)
{
    VEC_EACH (sentence, *sentences)
        free(*sentence);
    VEC_FREE(*sentences);
}

void diff_free(Diff *diff)
{
    VEC_EACH (change, diff->kernels) {
        VEC_FREE(change->lines);
        free(change->moved);
    }
    VEC_FREE(diff->kernels);
    for (size_t i = 0; i < FINDING_STATES; i++)
        VEC_FREE(diff->findings[i]);
    sentences_free(&diff->warnings);
    sentences_free(&diff->failures);
    side_free(&diff->old);
    side_free(&diff->new);
    free(diff);
}
