#include "timeline/timeline.h"

#include <math.h>

#include "timeline/parts.h"
#include "timeline/rule.h"

const char *run_bound_name(RunBound bound)
{
    static const char *const names[RUN_BOUND_COUNT] = {"compute", "memory", "kernels", "transfers", "launches", "host"};
    return names[bound];
}

const char *host_part_name(HostPart part)
{
    static const char *const names[HOST_PART_COUNT] = {"code", "calls", "mpi", "held"};
    return names[part];
}

int compare_times(double a_ns, double b_ns, const char *a_name, const char *b_name)
{
    return a_ns != b_ns ? (a_ns < b_ns) - (a_ns > b_ns) : strcmp(a_name, b_name);
}

/* The spans, process by process and then by start. Those of process i end at ends[i]. */
static const Span **spans_by_process(const History *history, size_t *ends)
{
    const Span **spans = (const Span **)alloc_zeroed(history->spans.count + 1, sizeof(Span *));
    VEC_EACH (span, history->spans)
        ends[span->what->process->index + 1]++;
    for (size_t i = 1; i < history->processes.count; i++)
        ends[i] += ends[i - 1];
    VEC_EACH (span, history->spans)
        spans[ends[span->what->process->index]++] = span;
    return spans;
}

static Timeline unknown_timeline(void)
{
    return (Timeline){.modelled_ns = NAN,
                      .utilisation = NAN,
                      .kernel_utilisation = NAN,
                      .overlap = NAN,
                      .concurrency = NAN,
                      .imbalance = NAN,
                      .gpu_imbalance = NAN};
}

/* An older profile has only launches, with no word of what lay between them. */
static bool has_events(const History *history)
{
    VEC_EACH (activity, history->activities)
        if ((*activity)->kind != EVENT_LAUNCH)
            return true;
    return false;
}

Timeline timeline_of(const Profile *profile, Analysis *analysis)
{
    const History *history = &profile->history;
    Timeline timeline = unknown_timeline();
    if (!has_events(history))
        return timeline;
    timeline.modelled_ns = 0;
    size_t *ends = alloc_zeroed(history->processes.count + 1, sizeof *ends);
    const Span **spans = spans_by_process(history, ends);
    Verdict verdict = {.analysis = analysis};
    Usage usage = {0};
    Map range_rows = {0};
    Case cases[RULE_COUNT] = {0};
    for (size_t i = 0, first = 0; i < history->processes.count; first = ends[i++]) {
        if (ends[i] == first)
            continue;
        Track track = track_of(profile, analysis, spans + first, ends[i] - first);
        ranks_add(&timeline, &track);
        verdict_add(&timeline, &verdict, &track);
        usage_add(&timeline, &usage, &track);
        ranges_add(&timeline, &range_rows, &track);
        rules_examine(cases, &track);
        track_free(&track);
    }
    ranks_finish(&timeline);
    usage_finish(&timeline, &usage);
    ranges_finish(&timeline, &range_rows);
    rules_finish(cases, &timeline, history);
    verdict_finish(&timeline, &verdict);
    free((void *)spans);
    free(ends);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    VEC_FREE(timeline->processes);
    VEC_FREE(timeline->ranks);
    VEC_FREE(timeline->devices);
    VEC_FREE(timeline->streams);
    VEC_FREE(timeline->copies);
    VEC_FREE(timeline->calls);
    VEC_FREE(timeline->ranges);
    VEC_FREE(timeline->findings);
    arena_free(&timeline->arena);
}
