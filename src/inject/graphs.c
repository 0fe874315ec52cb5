#include "inject/graphs.h"

#include <pthread.h>

#include "inject/catalog.h"
#include "inject/counting.h"
#include "inject/pause.h"
#include "inject/quiet.h"
#include "inject/session.h"
#include "nvtx/nvtx.h"

typedef struct Node {
    Kernel *kernel;
    LaunchShape shape;
    void *parameters; /* a copy, packed; NULL if it cannot be counted */
} Node;

typedef VEC(Node) Nodes;

typedef struct Graph {
    CUgraphExec exec;
    Nodes nodes;
    GraphCounts *counts; /* NULL until it is counted */
} Graph;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(Graph) graphs;

static size_t parameter_bytes(const Kernel *kernel)
{
    return ptx_parameter_offset(kernel->entry, kernel->entry->parameter_count);
}

static void *copy_parameters(const Kernel *kernel, const Launch *launch)
{
    char *copy = alloc_zeroed(parameter_bytes(kernel) + 1, 1);
    for (uint32_t i = 0; i < kernel->entry->parameter_count; i++) {
        const void *bytes = launch_parameter(launch, kernel->entry, i);
        if (bytes)
            memcpy(copy + ptx_parameter_offset(kernel->entry, i), bytes, kernel->entry->parameters[i]->size);
    }
    return copy;
}

static bool device_may_update(CUgraphNode node)
{
    CUkernelNodeAttrValue value = {0};
    return api.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value) ==
               CUDA_SUCCESS &&
           value.deviceUpdatableKernelNode.deviceUpdatable;
}

static void add_kernel_node(Nodes *nodes, Context *context, CUgraphNode handle)
{
    CUDA_KERNEL_NODE_PARAMS given = {0};
    const char *symbol = NULL;
    if (api.cuGraphKernelNodeGetParams(handle, &given) != CUDA_SUCCESS || !given.func ||
        (given.ctx && given.ctx != context->handle) || api.cuFuncGetName(&symbol, given.func) != CUDA_SUCCESS)
        return;
    const Launch launch = launch_of_node(&given);
    Node node = {catalog_kernel(context, given.func, symbol), launch.shape, NULL};
    if (!node.kernel)
        return;
    if (node.kernel->countable && node.kernel->traits.repeats && !device_may_update(handle))
        node.parameters = copy_parameters(node.kernel, &launch);
    VEC_PUSH(*nodes, node);
}

static void add_nodes(Nodes *nodes, Context *context, CUgraph graph)
{
    size_t count = 0;
    if (api.cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS || !count)
        return;
    CUgraphNode *handles = alloc_zeroed(count, sizeof *handles);
    if (api.cuGraphGetNodes(graph, handles, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        api.cuGraphNodeGetType(handles[i], &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            add_kernel_node(nodes, context, handles[i]);
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 api.cuGraphChildGraphNodeGetGraph(handles[i], &child) == CUDA_SUCCESS)
            add_nodes(nodes, context, child);
    }
    free(handles);
}

static Graph *find(CUgraphExec exec)
{
    VEC_EACH (graph, graphs)
        if (graph->exec == exec)
            return graph;
    return NULL;
}

static void free_nodes(Nodes *nodes)
{
    VEC_EACH (node, *nodes)
        free(node->parameters);
    VEC_FREE(*nodes);
}

void graphs_forget(CUgraphExec exec)
{
    pthread_mutex_lock(&lock);
    Graph *graph = find(exec);
    if (graph) {
        free_nodes(&graph->nodes);
        launches_release_graph(graph->counts);
        *graph = graphs.items[--graphs.count];
    }
    pthread_mutex_unlock(&lock);
}

void graphs_define(Context *context, CUgraphExec exec, CUgraph graph)
{
    Nodes nodes = {0};
    graphs_forget(exec);
    if (!context || session.timeline_only || !api.cuFuncGetName)
        return;
    add_nodes(&nodes, context, graph);
    pthread_mutex_lock(&lock);
    VEC_PUSH(graphs, (Graph){exec, nodes, NULL});
    pthread_mutex_unlock(&lock);
}

static uint32_t count_node(Context *context, const Node *node)
{
    Kernel *kernel = node->kernel;
    if (!node->parameters || !kernel->countable || kernel->context != context)
        return LOG_UNKNOWN;
    size_t size = parameter_bytes(kernel);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, node->parameters, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    return counting_ahead(kernel, &(Launch){.shape = node->shape, .extra = size ? extra : NULL});
}

static GraphCounts *count_nodes(Context *context, const Nodes *nodes)
{
    GraphCounts *counts = launches_new_graph();
    VEC_EACH (node, *nodes) {
        const KernelFacts *facts = node->kernel->facts;
        launches_add_node(counts, facts, &node->shape, count_node(context, node));
        if (!node->parameters && node->kernel->countable)
            log_note(session.log, NOTE_WARNING, facts->logged.id,
                     "launches from a CUDA graph are timed but not counted, since data steer the kernel and no twin "
                     "can run between a graph's nodes");
    }
    return counts;
}

/* CUDA lets only one thread at a time use a graph, so it may be counted outside the lock. */
void graphs_before_launch(Context *context, CUgraphExec exec, uint32_t correlation)
{
    if (!context || pause_holds() || !nvtx_selects_launch())
        return;
    Nodes nodes = {0};
    pthread_mutex_lock(&lock);
    Graph *graph = find(exec);
    GraphCounts *counts = graph ? graph->counts : NULL;
    const bool counts_now = graph && !counts && !quiet_any_capture();
    if (counts_now) {
        nodes = graph->nodes;
        graph->nodes = (Nodes){0};
    }
    pthread_mutex_unlock(&lock);
    if (counts_now) {
        counts = count_nodes(context, &nodes);
        free_nodes(&nodes);
        pthread_mutex_lock(&lock);
        if ((graph = find(exec)))
            graph->counts = counts;
        pthread_mutex_unlock(&lock);
    }
    if (counts)
        launches_expect_graph(correlation, counts);
}
