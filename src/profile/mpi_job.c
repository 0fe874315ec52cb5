#include "profile/mpi_job.h"

#include "base/map.h"
#include "base/order.h"

static int by_start(const void *left, const void *right)
{
    const MpiCall *a = left, *b = right;
    return a->wall_start_ns != b->wall_start_ns ? ORDER(a->wall_start_ns, b->wall_start_ns) : ORDER(a->span, b->span);
}

static int by_rank(const void *left, const void *right)
{
    return ORDER(((const MpiRank *)left)->process->rank, ((const MpiRank *)right)->process->rank);
}

static void order_calls(MpiRank *rank)
{
    qsort(rank->calls.items, rank->calls.count, sizeof(MpiCall), by_start);
    VEC_EACH (call, rank->calls)
        if (call->role == MPI_ROLE_MEETING)
            VEC_PUSH(rank->meetings, call);
}

/* One allocation may run several jobs under one name. Then the nth process of one rank goes with the nth of another. */
static MpiJob *job_of(MpiJobs *jobs, Map *seen, const HistoryProcess *process)
{
    const uint64_t rank_key[] = {(uintptr_t)process->job, process->ranks, process->engine, process->rank, true};
    const uint64_t earlier = (*map_entry(seen, rank_key, sizeof rank_key))++;
    const uint64_t job_key[] = {(uintptr_t)process->job, process->ranks, process->engine, earlier, false};
    uint64_t *position = map_entry(seen, job_key, sizeof job_key);
    if (!*position) {
        VEC_PUSH(*jobs, (MpiJob){0});
        *position = jobs->count;
    }
    return &jobs->items[*position - 1];
}

MpiJobs mpi_jobs_of(const History *history, const MpiCalls *calls)
{
    MpiRank *ranks = alloc_zeroed(history->processes.count, sizeof *ranks);
    VEC_EACH (call, *calls) {
        const HistoryProcess *process = history->spans.items[call->span].what->process;
        if (process->rank != LOG_UNKNOWN && process->alignment != ALIGNED_START)
            VEC_PUSH(ranks[process->index].calls, *call);
    }
    MpiJobs jobs = {0};
    Map seen = {0};
    for (size_t i = 0; i < history->processes.count; i++) {
        if (!ranks[i].calls.count)
            continue;
        ranks[i].process = history->processes.items[i];
        order_calls(&ranks[i]);
        MpiJob *job = job_of(&jobs, &seen, ranks[i].process);
        VEC_PUSH(*job, ranks[i]);
    }
    VEC_EACH (job, jobs)
        qsort(job->items, job->count, sizeof(MpiRank), by_rank);
    map_free(&seen);
    free(ranks);
    return jobs;
}

void mpi_jobs_free(MpiJobs *jobs)
{
    VEC_EACH (job, *jobs) {
        VEC_EACH (rank, *job) {
            VEC_FREE(rank->calls);
            VEC_FREE(rank->meetings);
        }
        VEC_FREE(*job);
    }
    VEC_FREE(*jobs);
}
