#include "timeline/rule.h"

#include <math.h>

enum { LEAST_SAVED_NS = 20000, MOST_OTHER_LINES = 3 };
static const double LEAST_SHARE_OF_SPAN = 0.01, LEAST_SHARE_OF_CASE = 0.05;

static const TimelineRule *const RULES[RULE_COUNT] = {
    &pageable_copy_rule,   &small_copies_rule,   &no_overlap_rule, &managed_thrash_rule,     &launch_bound_rule,
    &low_concurrency_rule, &default_stream_rule, &gpu_idle_rule,   &allocation_in_loop_rule,
};

static void tally_add(Tally *sum, Tally tally)
{
    sum->count += tally.count;
    sum->bytes += tally.bytes;
    sum->time_ns += tally.time_ns;
    sum->saved_ns += tally.saved_ns;
}

static void add_suspect(Case *found, const Suspect *more)
{
    const Activity *call = more->call;
    const void *key = !call ? NULL : call->site ? (const void *)call->site : call->name;
    uint64_t *number = map_entry(&found->numbers, (const void *)&key, sizeof key);
    if (!*number) {
        VEC_PUSH(found->suspects, (Suspect){call, .worst = more->worst});
        *number = found->suspects.count;
    }
    Suspect *suspect = &found->suspects.items[*number - 1];
    tally_add(&suspect->tally, more->tally);
    tally_add(&found->total, more->tally);
    if (more->worst_ns > suspect->worst_ns) {
        suspect->worst = more->worst;
        suspect->worst_ns = more->worst_ns;
    }
}

void case_add(Case *found, const Call *call, Tally tally)
{
    add_suspect(found, &(Suspect){call ? call->span->what : NULL, tally, call ? call->span : NULL, tally.saved_ns});
}

static void case_free(Case *found)
{
    VEC_FREE(found->suspects);
    map_free(&found->numbers);
}

void case_admit(Case *found, Case *side, const Track *track, double least_share)
{
    if (side->total.saved_ns >= least_share * (double)track_steady_ns(track)) {
        VEC_EACH (suspect, side->suspects)
            add_suspect(found, suspect);
        for (size_t i = 0; i < CASE_FIGURES; i++)
            found->figures[i] += side->figures[i];
    }
    case_free(side);
}

void rules_examine(Case cases[RULE_COUNT], const Track *track)
{
    for (size_t i = 0; track->ops.count && i < RULE_COUNT; i++)
        RULES[i]->examine(track, &cases[i]);
}

static bool is_raised(const TimelineRule *rule, const Tally *total, const Timeline *timeline)
{
    const double *host_ns = timeline->host_ns;
    const double base_ns =
        timeline->span_ns - (rule->is_about_host ? 0 : host_ns[HOST_CODE] + host_ns[HOST_MPI] + host_ns[HOST_HELD]);
    /* What is raised for a modelled run must not depend on how busy the machine was. */
    const double floor_ns = isnan(timeline->modelled_ns) ? LEAST_SHARE_OF_SPAN * timeline->span_ns : 0;
    return total->count >= rule->least_count && total->saved_ns >= LEAST_SAVED_NS &&
           total->saved_ns >= fmax(rule->least_share * base_ns, floor_ns);
}

static Place place_of(const Suspect *suspect)
{
    const HostSite *site = suspect->call ? suspect->call->site : NULL;
    return site && site->source ? (Place){site->source, site->line} : (Place){0};
}

/* Ties go to the earlier call. */
static int compare_suspects(const void *left, const void *right)
{
    const Suspect *a = left, *b = right;
    if (a->tally.saved_ns != b->tally.saved_ns)
        return a->tally.saved_ns < b->tally.saved_ns ? 1 : -1;
    return ((uintptr_t)a->worst > (uintptr_t)b->worst) - ((uintptr_t)a->worst < (uintptr_t)b->worst);
}

/* The innermost of its thread's, or NULL. */
static const char *range_around(const History *history, const Span *call)
{
    const char *name = NULL;
    uint64_t shortest_ns = UINT64_MAX;
    for (const Span *span = history->spans.items;
         span < history->spans.items + history->spans.count && span->start_ns <= call->start_ns; span++)
        if (span->what->kind == EVENT_RANGE && span->what->process == call->what->process &&
            span->what->thread == call->what->thread && span_end_ns(span) > call->start_ns &&
            span->duration_ns < shortest_ns) {
            name = span->what->name;
            shortest_ns = span->duration_ns;
        }
    return name;
}

static void add_other_lines(const Case *found, Text *evidence)
{
    size_t named = 0;
    for (size_t i = 1; i < found->suspects.count && named < MOST_OTHER_LINES; i++) {
        const Suspect *suspect = &found->suspects.items[i];
        const Place place = place_of(suspect);
        if (place.source && suspect->tally.saved_ns >= LEAST_SHARE_OF_CASE * found->total.saved_ns)
            text_printf(evidence, "%s%s:%u", named++ ? ", " : "; also at ", place.source->name, place.line);
    }
}

static void add_whereabouts(const Case *found, const History *history, Text *evidence)
{
    const Suspect *main = found->suspects.items;
    if (!main->call)
        return;
    const HostSite *site = main->call->site;
    const char *range = range_around(history, main->worst);
    text_printf(evidence, main->tally.count < found->total.count ? "; the costliest call is %s" : "; the call is %s",
                main->worst->what->name);
    if (site && site->function && !site->source)
        text_printf(evidence, " in %s", site->function);
    if (range)
        text_printf(evidence, ", in the NVTX range \"%.*s\"", (int)strcspn(range, "\n"), range);
    add_other_lines(found, evidence);
}

static void raise_finding(const TimelineRule *rule, Case *found, Timeline *timeline, const History *history)
{
    Text evidence = {0}, fix = {0};
    qsort(found->suspects.items, found->suspects.count, sizeof(Suspect), compare_suspects);
    rule->describe(found, timeline, &evidence, &fix);
    add_whereabouts(found, history, &evidence);
    const Activity *call = found->suspects.items->call;
    if (call && call->site && !call->site->source)
        text_add(&fix, " Build the host code with -g to see the line.");
    const double saved_ns = fmin(found->total.saved_ns, timeline->span_ns - 1);
    VEC_PUSH(timeline->findings,
             (TimelineFinding){.rule = rule->name,
                               .place = place_of(found->suspects.items),
                               .evidence = arena_string(&timeline->arena, evidence.bytes, evidence.length),
                               .fix = arena_string(&timeline->arena, fix.bytes, fix.length),
                               .saved_ns = saved_ns,
                               .speedup = timeline->span_ns / (timeline->span_ns - saved_ns)});
    text_free(&evidence);
    text_free(&fix);
}

static int compare_findings(const void *left, const void *right)
{
    const TimelineFinding *a = left, *b = right;
    return a->saved_ns != b->saved_ns ? (a->saved_ns < b->saved_ns) - (a->saved_ns > b->saved_ns)
                                      : strcmp(a->rule, b->rule);
}

void rules_finish(Case cases[RULE_COUNT], Timeline *timeline, const History *history)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (is_raised(RULES[i], &cases[i].total, timeline))
            raise_finding(RULES[i], &cases[i], timeline, history);
        case_free(&cases[i]);
    }
    if (timeline->findings.count)
        qsort(timeline->findings.items, timeline->findings.count, sizeof(TimelineFinding), compare_findings);
}
