/* CUPTI's records of finished kernels, which become the log's launches. */
#pragma once

#include "inject/launch.h"
#include "record/log.h"

/* The fields that we read lie in the same places in later versions of the record. */
typedef CUpti_ActivityKernel9 KernelRecord;

/* What a launch's row needs of its kernel. It lives as long as the process. */
typedef struct KernelFacts {
    LogKernel logged;
    bool hidden; /* by --kernel */
} KernelFacts;

/* Logs a kernel, unless it is hidden, and makes it the one that records of its name stand for by default. */
const KernelFacts *launches_add_kernel(const LogKernel *kernel, bool hidden);

/* Says whose record the call with this correlation id will cause. `counts` may be LOG_UNKNOWN;
 * `are_new` says that a twin has just run for them. */
void launches_expect(uint32_t correlation, const KernelFacts *kernel, uint32_t counts, bool are_new);

/* The kernels and counts of a graph's nodes. Launches of the graph hold it until their records have come. */
typedef struct GraphCounts GraphCounts;

GraphCounts *launches_new_graph(void);
void launches_add_node(GraphCounts *graph, const KernelFacts *kernel, const LaunchShape *shape, uint32_t counts);
/* `graph` may be NULL. */
void launches_release_graph(GraphCounts *graph);
void launches_expect_graph(uint32_t correlation, GraphCounts *graph);

/* For each launch that CUDA accepted, so that lost records get noticed. */
void launches_count_accepted(void);
uint64_t launches_accepted(void);
/* Warns if fewer records than this have come. */
void launches_note_lost(uint64_t expected);

bool launches_is_finished(const KernelRecord *record);
void launches_log_record(const KernelRecord *record);

/* Logs a launch, after filling in its kernel and its occupancy. */
void launches_log(const KernelFacts *kernel, LogLaunch *launch);
