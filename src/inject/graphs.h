/* The kernels of CUDA graphs. No twin can run between two nodes. But where only parameters and indices steer a kernel,
 * its dry twin gives the same counts at any time, so it runs before the graph's first launch. Thread-safe. */
#pragma once

#include "inject/context.h"

/* `exec` has been made from `graph`, or updated to it. */
void graphs_define(Context *context, CUgraphExec exec, CUgraph graph);
/* It is destroyed, or a node has changed. Any later launches of it are only timed. */
void graphs_forget(CUgraphExec exec);
/* Before other threads' calls are held up. */
void graphs_before_launch(Context *context, CUgraphExec exec, uint32_t correlation);
