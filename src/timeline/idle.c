/* Why a process's GPUs were idle. */
#include "timeline/track.h"

enum {
    SET_UP_NS = 20000000,       /* more host time than this before a kernel's first launch is no mere preparation */
    LONGEST_WAKING_NS = 500000, /* a wait that outlasts the GPU's work by more is held up by something else */
    FIRST_START_NS = 10000,     /* a first call takes longer because it loads code, which is set-up */
};

static void find_gaps(Track *track)
{
    uint64_t busy_until = track->ops.items->start_ns, end_ns = 0;
    VEC_EACH (call, track->calls) {
        busy_until = MIN_OF(busy_until, call->start_ns);
        end_ns = MAX_OF(end_ns, call->end_ns);
    }
    Op *before = NULL;
    VEC_EACH (op, track->ops) {
        if (op->start_ns > busy_until)
            VEC_PUSH(track->gaps, (Gap){busy_until, op->start_ns, before, .after = op});
        if (op->end_ns >= busy_until) {
            track->busy_ns += op->end_ns - MAX_OF(op->start_ns, busy_until);
            busy_until = op->end_ns;
            before = op;
        }
    }
    if (end_ns > busy_until)
        VEC_PUSH(track->gaps, (Gap){busy_until, end_ns, .before = before});
}

/* However long it takes to compile and load a kernel, it happens once. */
static bool could_be_set_up(const Gap *gap)
{
    return gap->loads_code || gap->end_ns - gap->start_ns - gap->ns[CAUSE_CALLS] < SET_UP_NS;
}

/* The host prepares a run, and each of its kernels, and then uses its results. No GPU could help with that. */
static void mark_set_up(Track *track)
{
    const Op *first = NULL, *end = track->ops.items + track->ops.count, *next = track->ops.items;
    VEC_EACH (gap, track->gaps) {
        for (; next < end && (!gap->after || next < gap->after || next->kind != OP_KERNEL); next++)
            first = !first && next->kind == OP_KERNEL ? next : first;
        if (!gap->before || !gap->after || gap->before->is_set_up)
            gap->is_set_up = true;
        else if (next == end)
            gap->is_set_up = first; /* unless the run has no kernel at all */
        else
            gap->is_set_up = !first || (next->is_first && could_be_set_up(gap));
    }
}

static Cause cause_of(const Call *call)
{
    if (call->span->what->kind == EVENT_MPI)
        return CAUSE_MPI;
    if (call->span->what->kind == EVENT_SYNC)
        return CAUSE_HELD;
    return call->churns ? CAUSE_CHURN : call->stages ? CAUSE_STAGING : call->op_count ? CAUSE_STARTING : CAUSE_CALLS;
}

static void charge(Gap *gap, Call *call, uint64_t ns)
{
    Cause cause = cause_of(call);
    if (cause == CAUSE_STARTING && ns > LONG_GAP_NS * (uint64_t)call->op_count)
        cause = CAUSE_CALLS;
    else if (cause == CAUSE_HELD && ns <= LONGEST_WAKING_NS)
        cause = CAUSE_STARTING;
    gap->loads_code |= cause == CAUSE_CALLS && strstr(call->span->what->name, "Load");
    gap->ns[cause] += ns;
    call->idle_ns += ns;
}

/* Where calls of several threads overlap, the earliest is to blame. */
static void charge_calls(Track *track)
{
    Gap *first = track->gaps.items, *end = first + track->gaps.count;
    uint64_t charged_until = 0;
    VEC_EACH (call, track->calls) {
        const uint64_t from_ns = MAX_OF(call->start_ns, charged_until);
        if (from_ns >= call->end_ns)
            continue;
        while (first < end && first->end_ns <= from_ns)
            first++;
        for (Gap *gap = first; gap < end && gap->start_ns < call->end_ns; gap++)
            charge(gap, call, MIN_OF(gap->end_ns, call->end_ns) - MAX_OF(gap->start_ns, from_ns));
        charged_until = call->end_ns;
    }
}

/* What no call accounts for is the program's own code. Where there is little, it is part of what a launch costs. */
static void charge_rest(Gap *gap)
{
    uint64_t *ns = gap->ns;
    const uint64_t rest_ns =
        gap->end_ns - gap->start_ns - ns[CAUSE_STAGING] - ns[CAUSE_CHURN] - ns[CAUSE_HELD] - ns[CAUSE_MPI];
    if (gap->is_set_up) {
        const bool is_first = !gap->before || (gap->after && gap->after->is_first);
        ns[CAUSE_STARTING] = MIN_OF(ns[CAUSE_STARTING], is_first ? FIRST_START_NS : UINT64_MAX);
        ns[CAUSE_CALLS] = ns[CAUSE_HELD] = ns[CAUSE_MPI] = 0;
    } else if (rest_ns < LONG_GAP_NS) {
        ns[CAUSE_STARTING] = rest_ns;
        ns[CAUSE_CALLS] = 0;
    } else {
        ns[CAUSE_CODE] = rest_ns - ns[CAUSE_STARTING] - ns[CAUSE_CALLS];
    }
}

/* A GPU times only its own part of a pageable copy. */
static void share_out_staging(Track *track)
{
    const uint64_t latency_ns = (uint64_t)track->ceilings.launch_wait_ns;
    VEC_EACH (op, track->ops)
        if (op->call && op->call->stages && op->call->idle_ns > latency_ns)
            op->staging_ns = (op->call->idle_ns - latency_ns) / op->call->op_count;
}

void track_explain_idle_time(Track *track)
{
    find_gaps(track);
    if (track->gaps.count)
        charge_calls(track);
    share_out_staging(track);
    mark_set_up(track);
    track->span_ns = track->busy_ns;
    VEC_EACH (gap, track->gaps) {
        charge_rest(gap);
        (gap->after ? gap->after : gap->before)->lead_ns += gap->ns[CAUSE_STARTING];
        if (gap->after)
            gap->after->follows_host = gap->ns[CAUSE_MPI] || (gap->before && gap->ns[CAUSE_CODE] > op_ns(gap->before));
        track->outside_ns += gap->end_ns - gap->start_ns;
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
            track->idle_ns[cause] += gap->ns[cause];
            track->span_ns += gap->ns[cause];
            track->outside_ns -= gap->ns[cause];
        }
    }
}
