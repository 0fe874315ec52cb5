/* Replays a job's calls in the order in which they really began and ended. A meeting ends when its last rank has come
 * to it in modelled time. Any other wait is taken to be for the call that began last while it waited. */
#include "base/order.h"
#include "profile/mpi_job.h"

enum { UNSEEN_NS = 100000 }; /* the cpu engine's clock takes no notice of less */

/* How one call moves its process's time. */
typedef struct Bend {
    const MpiCall *call;
    size_t meeting; /* its number, if it is one */
    uint64_t old_start_ns, old_end_ns, start_ns, end_ns;
    uint64_t busy_until_ns; /* the old end of the device's work that had begun by the call's old end */
} Bend;

typedef VEC(Bend) Bends;

/* Of calls that overlap, as those of two threads may, only the first is replayed. */
static Bends bends_of(const History *history, const MpiRank *rank)
{
    Bends bends = {0};
    size_t meetings = 0;
    VEC_EACH (call, rank->calls) {
        const Span *span = &history->spans.items[call->span];
        const Bend bend = {call, meetings, span->start_ns, span_end_ns(span), span->start_ns, span_end_ns(span), 0};
        const Bend *last = bends.count ? &bends.items[bends.count - 1] : NULL;
        meetings += call->role == MPI_ROLE_MEETING;
        if (call->wall_start_ns <= call->wall_end_ns &&
            (!last || (last->old_end_ns <= bend.old_start_ns && last->call->wall_end_ns <= call->wall_start_ns)))
            VEC_PUSH(bends, bend);
    }
    return bends;
}

static size_t bends_ended_by(const Bends *bends, uint64_t old_ns)
{
    size_t low = 0, high = bends->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (bends->items[middle].old_end_ns <= old_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What the first `count` bends add to a later time, modulo 2^64. */
static uint64_t shift_after(const Bends *bends, size_t count)
{
    return count ? bends->items[count - 1].end_ns - bends->items[count - 1].old_end_ns : 0;
}

static uint64_t moved(const Bends *bends, uint64_t old_ns)
{
    const size_t passed = bends_ended_by(bends, old_ns);
    const uint64_t ns = old_ns + shift_after(bends, passed);
    return passed < bends->count ? MIN_OF(ns, bends->items[passed].end_ns) : ns;
}

static void note_busy_devices(const History *history, Bends *bends_of_process)
{
    VEC_EACH (span, history->spans) {
        Bends *bends = &bends_of_process[span->what->process->index];
        const size_t at = kind_is_on_device(span->what->kind) ? bends_ended_by(bends, span->start_ns) : bends->count;
        if (at < bends->count)
            bends->items[at].busy_until_ns = MAX_OF(bends->items[at].busy_until_ns, span_end_ns(span));
    }
    for (Bends *bends = bends_of_process; bends < bends_of_process + history->processes.count; bends++)
        for (size_t i = 1; i < bends->count; i++)
            bends->items[i].busy_until_ns = MAX_OF(bends->items[i].busy_until_ns, bends->items[i - 1].busy_until_ns);
}

/* A call's start, or its end if `position` is odd. */
typedef struct Step {
    uint64_t wall_ns;
    Bends *bends;
    size_t position; /* twice the bend's */
} Step;

static int by_real_time(const void *left, const void *right)
{
    const Step *a = left, *b = right;
    if (a->wall_ns != b->wall_ns)
        return ORDER(a->wall_ns, b->wall_ns);
    return a->bends != b->bends ? ORDER(a->bends, b->bends) : ORDER(a->position, b->position);
}

/* What a wait was for: when that came, in modelled and in real time. */
typedef struct Arrival {
    uint64_t ns, wall_ns;
    uint64_t first_left_wall_ns; /* of a meeting: later ranks were only waiting for a core */
} Arrival;

static uint64_t end_of_wait(const Bend *bend, Arrival *meeting, Arrival latest)
{
    const MpiCall *call = bend->call;
    if (meeting) {
        if (meeting->first_left_wall_ns < meeting->wall_ns)
            meeting->first_left_wall_ns = call->wall_end_ns;
        return meeting->ns + (meeting->first_left_wall_ns - meeting->wall_ns);
    }
    if (call->role != MPI_ROLE_LOCAL && latest.wall_ns > call->wall_start_ns)
        return MAX_OF(bend->start_ns, latest.ns) + (call->wall_end_ns - latest.wall_ns);
    const uint64_t wall_ns = call->wall_end_ns - call->wall_start_ns;
    return bend->start_ns + MIN_OF(wall_ns, MAX_OF(bend->old_end_ns - bend->old_start_ns, UNSEEN_NS));
}

static void take_step(const Step *step, Arrival *meetings, Arrival *latest)
{
    Bend *bend = &step->bends->items[step->position / 2];
    Arrival *meeting = bend->call->role == MPI_ROLE_MEETING ? &meetings[bend->meeting] : NULL;
    const uint64_t shift_ns = shift_after(step->bends, step->position / 2);
    if (step->position % 2) {
        /* What follows the call counted on the device's having got so far. */
        const uint64_t busy_ns = MAX_OF(bend->old_start_ns, MIN_OF(bend->busy_until_ns, bend->old_end_ns));
        const uint64_t end_ns = end_of_wait(bend, meeting, *latest);
        bend->end_ns = MAX_OF(end_ns, busy_ns + shift_ns);
        return;
    }
    bend->start_ns = bend->old_start_ns + shift_ns;
    *latest = (Arrival){.ns = bend->start_ns, .wall_ns = step->wall_ns};
    if (meeting)
        *meeting = (Arrival){.ns = MAX_OF(meeting->ns, bend->start_ns), .wall_ns = step->wall_ns};
}

static void replay(const MpiJob *job, Bends *bends_of_process)
{
    VEC(Step) steps = {0};
    size_t meeting_count = 0;
    VEC_EACH (rank, *job) {
        Bends *bends = &bends_of_process[rank->process->index];
        for (size_t i = 0; i < bends->count; i++) {
            VEC_PUSH(steps, (Step){bends->items[i].call->wall_start_ns, bends, 2 * i});
            VEC_PUSH(steps, (Step){bends->items[i].call->wall_end_ns, bends, 2 * i + 1});
        }
        meeting_count = MAX_OF(meeting_count, rank->meetings.count);
    }
    if (steps.count)
        qsort(steps.items, steps.count, sizeof *steps.items, by_real_time);
    Arrival *meetings = alloc_zeroed(meeting_count, sizeof *meetings), latest = {0};
    VEC_EACH (step, steps)
        take_step(step, meetings, &latest);
    free(meetings);
    VEC_FREE(steps);
}

static void move_span(Span *span, const Bends *bends)
{
    const uint64_t start_ns = moved(bends, span->start_ns);
    const EventKind kind = span->what->kind;
    if (span->duration_ns && !kind_is_on_device(kind) && kind != EVENT_MODELLED) {
        /* By its last nanosecond, so that a call that comes straight after it is not drawn into it. */
        const uint64_t end_ns = moved(bends, span_end_ns(span) - 1) + 1;
        span->duration_ns = end_ns - MIN_OF(start_ns, end_ns);
    }
    span->start_ns = start_ns;
}

void mpi_model_waits(History *history, const MpiJobs *jobs)
{
    Bends *bends_of_process = alloc_zeroed(history->processes.count, sizeof *bends_of_process);
    VEC_EACH (job, *jobs)
        VEC_EACH (rank, *job)
            if (job->count > 1 && rank->process->engine == ENGINE_CPU)
                bends_of_process[rank->process->index] = bends_of(history, rank);
    note_busy_devices(history, bends_of_process);
    VEC_EACH (job, *jobs)
        replay(job, bends_of_process);
    VEC_EACH (span, history->spans)
        move_span(span, &bends_of_process[span->what->process->index]);
    for (Bends *bends = bends_of_process; bends < bends_of_process + history->processes.count; bends++) {
        VEC_EACH (bend, *bends) {
            Span *span = &history->spans.items[bend->call->span];
            span->start_ns = bend->start_ns;
            span->duration_ns = bend->end_ns - bend->start_ns;
        }
        VEC_FREE(*bends);
    }
    free(bends_of_process);
}
