/* Processes, their time in MPI, and the imbalance between ranks. */
#include <math.h>

#include "base/text.h"
#include "timeline/parts.h"

void ranks_add(Timeline *timeline, const Track *track)
{
    const HistoryProcess *process = track->process;
    uint64_t start_ns = track_time_ns(track, process->start_ns), end_ns = track_time_ns(track, process->end_ns);
    Intervals in_mpi = {0};
    VEC_EACH (call, track->calls) {
        const Activity *what = call->span->what;
        if (what->kind != EVENT_MPI)
            continue;
        if (string_starts_with(what->name, "MPI_Init"))
            start_ns = call->end_ns;
        else if (string_starts_with(what->name, "MPI_Finalize"))
            end_ns = call->start_ns;
        else
            intervals_add(&in_mpi, call->start_ns, call->end_ns);
    }
    const uint64_t mpi_ns = intervals_within(&in_mpi, start_ns, end_ns);
    VEC_PUSH(timeline->processes, (ProcessUse){.pid = process->pid,
                                               .rank = process->rank,
                                               .host = process->host,
                                               .span_ns = (double)track->span_ns,
                                               .busy_ns = (double)track->busy_ns,
                                               .mpi_ns = (double)mpi_ns,
                                               .work_ns = (double)(end_ns - MIN_OF(end_ns, start_ns + mpi_ns))});
    VEC_FREE(in_mpi);
}

static int compare_ranks(const void *left, const void *right)
{
    const RankUse *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* A rank's processes work side by side. */
static void gather_ranks(Timeline *timeline)
{
    Map rows = {0};
    VEC_EACH (process, timeline->processes) {
        if (process->rank == LOG_UNKNOWN)
            continue;
        uint64_t *number = map_entry(&rows, &process->rank, sizeof process->rank);
        if (!*number) {
            VEC_PUSH(timeline->ranks, (RankUse){process->rank, .host = process->host});
            *number = timeline->ranks.count;
        }
        RankUse *rank = &timeline->ranks.items[*number - 1];
        rank->busy_ns += process->busy_ns;
        rank->mpi_ns += process->mpi_ns;
        rank->work_ns = fmax(rank->work_ns, process->work_ns);
    }
    map_free(&rows);
}

void ranks_finish(Timeline *timeline)
{
    gather_ranks(timeline);
    const size_t count = timeline->ranks.count;
    if (count < 2)
        return;
    qsort(timeline->ranks.items, count, sizeof(RankUse), compare_ranks);
    RankUse most = {0}, sum = {0};
    VEC_EACH (rank, timeline->ranks) {
        most.work_ns = fmax(most.work_ns, rank->work_ns);
        most.busy_ns = fmax(most.busy_ns, rank->busy_ns);
        sum.work_ns += rank->work_ns;
        sum.busy_ns += rank->busy_ns;
    }
    timeline->imbalance = sum.work_ns > 0 ? most.work_ns * (double)count / sum.work_ns - 1 : NAN;
    timeline->gpu_imbalance = sum.busy_ns > 0 ? most.busy_ns * (double)count / sum.busy_ns - 1 : NAN;
}
