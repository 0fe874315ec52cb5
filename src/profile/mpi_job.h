/* The calls of MPI in a history, sorted into the jobs whose ranks made them together. */
#pragma once

#include "profile/history.h"

typedef struct MpiCall {
    size_t span; /* in History.spans */
    MpiRole role;
    uint64_t wall_start_ns, wall_end_ns;
} MpiCall;

typedef VEC(MpiCall) MpiCalls;

typedef struct MpiRank {
    HistoryProcess *process;
    MpiCalls calls;          /* in order of start */
    VEC(MpiCall *) meetings; /* the nth of one rank is the nth of every other */
} MpiRank;

typedef VEC(MpiRank) MpiJob; /* in order of rank */
typedef VEC(MpiJob) MpiJobs;

MpiJobs mpi_jobs_of(const History *history, const MpiCalls *calls);
void mpi_jobs_free(MpiJobs *jobs);

/* Takes each rank's clock skew, against its job's first rank, out of its calls and its processes' spans. */
void mpi_remove_skew(History *history, const MpiJobs *jobs);
/* On the cpu engine a rank waits as long as another takes to be emulated. This makes it wait as long as the other's
 * modelled time would have made it, and moves all that follows. */
void mpi_model_waits(History *history, const MpiJobs *jobs);
