/* Until the last step, times are nanoseconds since 1970 and sums of them wrap, so that no file can overflow one. */
#include "profile/align.h"

static const uint64_t LONGEST_NS = UINT64_C(1) << 60; /* over 36 years */

static void move_to_wall_clocks(History *history, const LogClock *clocks)
{
    VEC_EACH (process, history->processes)
        if (clocks[(*process)->index].wall_ns)
            (*process)->alignment = ALIGNED_CLOCK;
    VEC_EACH (span, history->spans) {
        const LogClock *clock = &clocks[span->what->process->index];
        span->start_ns += clock->wall_ns - clock->own_ns;
    }
}

/* Gives each process's zero: the earliest span of all that are tied to a clock, or else its own earliest. */
static void find_zeros(const History *history, uint64_t *zeros)
{
    memset(zeros, 0xff, history->processes.count * sizeof *zeros);
    uint64_t earliest = UINT64_MAX;
    VEC_EACH (span, history->spans) {
        const HistoryProcess *process = span->what->process;
        zeros[process->index] = MIN_OF(zeros[process->index], span->start_ns);
        if (process->alignment != ALIGNED_START)
            earliest = MIN_OF(earliest, span->start_ns);
    }
    VEC_EACH (process, history->processes) {
        uint64_t *zero = &zeros[(*process)->index];
        const bool is_tied = (*process)->alignment != ALIGNED_START && *zero != UINT64_MAX;
        (*process)->start_ns = (*process)->end_ns = is_tied ? MIN_OF(*zero - earliest, LONGEST_NS) : 0;
        *zero = is_tied ? earliest : *zero;
    }
}

static void start_at_zero(History *history)
{
    uint64_t *zeros = alloc_zeroed(history->processes.count, sizeof *zeros);
    find_zeros(history, zeros);
    VEC_EACH (span, history->spans) {
        HistoryProcess *process = history->processes.items[span->what->process->index];
        span->start_ns = MIN_OF(span->start_ns - zeros[process->index], LONGEST_NS);
        span->duration_ns = MIN_OF(span->duration_ns, LONGEST_NS);
        process->end_ns = MAX_OF(process->end_ns, span->what->kind == EVENT_MODELLED ? 0 : span_end_ns(span));
        history->end_ns = MAX_OF(history->end_ns, process->end_ns);
    }
    free(zeros);
}

/* A stable merge sort, which is quick on the long runs that logs hold. `spare` has room for half. */
static void sort_spans(Span *spans, size_t count, Span *spare)
{
    if (count < 2)
        return;
    const size_t half = count / 2;
    sort_spans(spans, half, spare);
    sort_spans(spans + half, count - half, spare);
    size_t to = half;
    while (to && spans[to - 1].start_ns > spans[half].start_ns)
        to--;
    const size_t moved = half - to;
    memcpy(spare, spans + to, moved * sizeof *spans);
    for (size_t left = 0, right = half; left < moved;)
        spans[to++] = right < count && spans[right].start_ns < spare[left].start_ns ? spans[right++] : spare[left++];
}

void history_align(History *history, const LogClock *clocks, const MpiCalls *calls)
{
    if (!history->spans.count)
        return;
    move_to_wall_clocks(history, clocks);
    if (calls->count) {
        MpiJobs jobs = mpi_jobs_of(history, calls);
        mpi_remove_skew(history, &jobs);
        mpi_model_waits(history, &jobs);
        mpi_jobs_free(&jobs);
    }
    start_at_zero(history);
    Span *spare = alloc_zeroed(history->spans.count / 2 + 1, sizeof *spare);
    sort_spans(history->spans.items, history->spans.count, spare);
    free(spare);
}
