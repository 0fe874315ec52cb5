#include "profile/align.h"

/* Over 36 years. Times are held within it, so that no sum of a few can overflow whatever a file says. */
static const int64_t LONGEST_NS = INT64_C(1) << 60;

static int64_t difference(uint64_t later, uint64_t earlier)
{
    const int64_t whole = (int64_t)later - (int64_t)earlier;
    return MAX_OF(-LONGEST_NS, MIN_OF(whole, LONGEST_NS));
}

/* Makes each process's spans count from its first, and gives where that first one lies on the hosts' clocks. */
static void find_origins(History *history, const LogClock *clocks, int64_t *origins)
{
    VEC_EACH (process, history->processes)
        (*process)->start_ns = INT64_MAX;
    VEC_EACH (span, history->spans) {
        HistoryProcess *process = history->processes.items[span->what->process->index];
        process->start_ns = MIN_OF(process->start_ns, span->start_ns);
    }
    VEC_EACH (span, history->spans) {
        span->start_ns = (uint64_t)difference(span->start_ns, span->what->process->start_ns);
        span->duration_ns = (uint64_t)difference(span->duration_ns, 0);
    }
    uint64_t some_wall_ns = 0;
    for (size_t i = 0; i < history->processes.count; i++) {
        HistoryProcess *process = history->processes.items[i];
        if (!clocks[i].wall_ns || process->start_ns == INT64_MAX)
            continue;
        some_wall_ns = some_wall_ns ? some_wall_ns : clocks[i].wall_ns;
        origins[i] = difference(clocks[i].wall_ns, some_wall_ns) + difference(process->start_ns, clocks[i].own_ns);
        process->alignment = ALIGNED_CLOCK;
    }
}

static void shift(History *history, const int64_t *origins)
{
    int64_t earliest = INT64_MAX;
    VEC_EACH (process, history->processes)
        if ((*process)->alignment != ALIGNED_START)
            earliest = MIN_OF(earliest, origins[(*process)->index]);
    VEC_EACH (process, history->processes) {
        const bool is_tied = (*process)->alignment != ALIGNED_START;
        (*process)->start_ns = (*process)->end_ns =
            is_tied ? (uint64_t)MIN_OF(origins[(*process)->index] - earliest, LONGEST_NS) : 0;
    }
    VEC_EACH (span, history->spans) {
        HistoryProcess *process = history->processes.items[span->what->process->index];
        span->start_ns += process->start_ns;
        process->end_ns = MAX_OF(process->end_ns, span_end_ns(span));
        history->end_ns = MAX_OF(history->end_ns, process->end_ns);
    }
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

void history_align(History *history, const LogClock *clocks)
{
    if (!history->spans.count)
        return;
    int64_t *origins = alloc_zeroed(history->processes.count, sizeof *origins);
    find_origins(history, clocks, origins);
    shift(history, origins);
    free(origins);
    Span *spare = alloc_zeroed(history->spans.count / 2 + 1, sizeof *spare);
    sort_spans(history->spans.items, history->spans.count, spare);
    free(spare);
}
