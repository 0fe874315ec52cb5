/* No rank leaves a meeting before every other has come to it. That bounds how far two hosts' clocks can differ, and
 * the ends of the meetings say where within those bounds the difference lies. */
#include "base/map.h"
#include "base/order.h"
#include "profile/mpi_job.h"

static const double FASTEST_DRIFT = 1e-3; /* far beyond any quartz */
enum { FEWEST_FOR_DRIFT = 6 };

/* How far a clock is ahead: by `ahead_ns` when it reads `at_ns`, and by `drift` more for each nanosecond after. */
typedef struct Skew {
    int64_t ahead_ns;
    uint64_t at_ns;
    double drift;
} Skew;

static uint64_t corrected(const Skew *skew, uint64_t ns)
{
    return ns - (uint64_t)skew->ahead_ns - (uint64_t)(int64_t)(skew->drift * (double)(int64_t)(ns - skew->at_ns));
}

static int by_value(const void *left, const void *right)
{
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* From the meetings in [begin, end), of which there is at least one. */
static Skew median_skew(const MpiRank *rank, const MpiRank *first, size_t begin, size_t end)
{
    const size_t count = end - begin;
    int64_t *gaps = alloc_zeroed(count, sizeof *gaps);
    for (size_t i = begin; i < end; i++)
        gaps[i - begin] = (int64_t)(rank->meetings.items[i]->wall_end_ns - first->meetings.items[i]->wall_end_ns);
    qsort(gaps, count, sizeof *gaps, by_value);
    const Skew skew = {.ahead_ns = gaps[count / 2], .at_ns = rank->meetings.items[begin + count / 2]->wall_end_ns};
    free(gaps);
    return skew;
}

static Skew drifting_skew(const MpiRank *rank, const MpiRank *first, size_t count)
{
    Skew skew = median_skew(rank, first, 0, count / 3);
    const Skew late = median_skew(rank, first, count - count / 3, count);
    const double gained_ns = (double)(int64_t)((uint64_t)late.ahead_ns - (uint64_t)skew.ahead_ns);
    if (late.at_ns > skew.at_ns)
        skew.drift = MAX_OF(-FASTEST_DRIFT, MIN_OF(gained_ns / (double)(late.at_ns - skew.at_ns), FASTEST_DRIFT));
    return skew;
}

/* The meetings that one of the two would have left before the other came. */
static size_t paradoxes(const MpiRank *rank, const MpiRank *first, size_t count, const Skew *skew)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const MpiCall *own = rank->meetings.items[i], *other = first->meetings.items[i];
        found += corrected(skew, own->wall_end_ns) < other->wall_start_ns ||
                 corrected(skew, own->wall_start_ns) > other->wall_end_ns;
    }
    return found;
}

/* The simplest that explains the most meetings. `presumed` is that of another rank on its host, or none. */
static Skew find_skew(const MpiRank *rank, const MpiRank *first, size_t count, Skew presumed)
{
    Skew best = presumed;
    size_t fewest = paradoxes(rank, first, count, &best);
    for (int drifts = 0; fewest && drifts <= (count >= FEWEST_FOR_DRIFT); drifts++) {
        const Skew skew = drifts ? drifting_skew(rank, first, count) : median_skew(rank, first, 0, count);
        const size_t found = paradoxes(rank, first, count, &skew);
        if (found < fewest) {
            best = skew;
            fewest = found;
        }
    }
    return best;
}

/* The place of the position plus 1 of a process whose clock is known to serve for others of its job and host. */
static uint64_t *sharer(Map *sharers, const HistoryProcess *process, uint32_t rank)
{
    const uint64_t key[] = {(uintptr_t)process->job, (uintptr_t)process->host, rank};
    return map_entry(sharers, key, sizeof key);
}

static void find_skews(const MpiJob *job, Map *sharers, Skew *skews)
{
    const MpiRank *first = &job->items[0];
    VEC_EACH (rank, *job) {
        const size_t count = MIN_OF(rank->meetings.count, first->meetings.count);
        if (!count || job->count < 2)
            continue;
        HistoryProcess *process = rank->process;
        const uint64_t neighbour = *sharer(sharers, process, LOG_UNKNOWN);
        const Skew presumed = neighbour && rank != first ? skews[neighbour - 1] : (Skew){0};
        skews[process->index] = find_skew(rank, first, count, presumed);
        process->alignment = ALIGNED_MPI;
        *sharer(sharers, process, process->rank) = process->index + 1;
        if (!neighbour)
            *sharer(sharers, process, LOG_UNKNOWN) = process->index + 1;
    }
}

void mpi_remove_skew(History *history, const MpiJobs *jobs)
{
    Skew *skews = alloc_zeroed(history->processes.count, sizeof *skews);
    Map sharers = {0};
    VEC_EACH (job, *jobs) {
        find_skews(job, &sharers, skews);
        VEC_EACH (rank, *job)
            VEC_EACH (call, rank->calls) {
                call->wall_start_ns = corrected(&skews[rank->process->index], call->wall_start_ns);
                call->wall_end_ns = corrected(&skews[rank->process->index], call->wall_end_ns);
            }
    }
    VEC_EACH (each, history->processes) {
        HistoryProcess *process = *each;
        const uint64_t parent = process->alignment == ALIGNED_CLOCK ? *sharer(&sharers, process, process->rank) : 0;
        if (parent) { /* a rank's child */
            skews[process->index] = skews[parent - 1];
            process->alignment = ALIGNED_MPI;
        }
        process->skew_ns = skews[process->index].ahead_ns;
    }
    VEC_EACH (span, history->spans) {
        const Skew *skew = &skews[span->what->process->index];
        const uint64_t end_ns = corrected(skew, span_end_ns(span));
        span->start_ns = corrected(skew, span->start_ns);
        span->duration_ns = end_ns - MIN_OF(span->start_ns, end_ns);
    }
    map_free(&sharers);
    free(skews);
}
