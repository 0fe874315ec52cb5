/* Executable graphs: their launch and their update. */
#include "runtime/graph.h"
#include "runtime/module.h"

static bool is_acyclic(const Graph *graph)
{
    Nodes order = {0};
    bool acyclic = nodes_sort(&graph->nodes, &order);
    VEC_FREE(order);
    VEC_EACH (node, graph->nodes)
        VEC_EACH (child, (*node)->content.children)
            acyclic &= is_acyclic(*child);
    return acyclic;
}

/* A conditional node's bodies run as one task, so they hold only work of the GPU itself. */
static bool has_legal_nodes(const Graph *graph, bool in_body)
{
    bool legal = true;
    VEC_EACH (node, graph->nodes) {
        const Content *content = &(*node)->content;
        legal &=
            !in_body || (!content->event && content->task.kind != TASK_HOST_CALL && content->task.kind != TASK_HOLD);
        VEC_EACH (child, content->children)
            legal &= has_legal_nodes(*child, in_body || content->condition);
    }
    return legal;
}

cudaError_t graph_instantiate(const Graph *graph, unsigned long long flags, GraphExec **executable)
{
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return refuse_feature("graphs that kernels launch");
    if (!is_acyclic(graph) || !has_legal_nodes(graph, false))
        return cudaErrorInvalidValue;
    *executable = handle_new(HANDLE_GRAPH_EXEC, sizeof **executable);
    **executable = (GraphExec){.graph = graph_clone(graph), .flags = flags};
    return cudaSuccess;
}

void graph_exec_destroy(GraphExec *executable)
{
    graph_destroy(executable->graph);
    work_release(executable->last_launch);
    handle_delete(HANDLE_GRAPH_EXEC, executable);
}

/* Does all that can fail, before any of the launch is queued. */
static cudaError_t prepare(const Graph *graph, unsigned long long flags)
{
    VEC_EACH (node, graph->nodes) {
        Content *content = &(*node)->content;
        if (content->event && !handle_get(HANDLE_EVENT, content->event))
            return cudaErrorInvalidResourceHandle;
        if (content->type == cudaGraphNodeTypeMemAlloc && content->task.held->live &&
            !(flags & cudaGraphInstantiateFlagAutoFreeOnLaunch))
            return cudaErrorInvalidValue;
        Launch *launch = &content->task.launch;
        if (content->task.kind == TASK_LAUNCH && !launch->context->active)
            return cudaErrorContextIsDestroyed;
        if (content->task.kind == TASK_LAUNCH)
            RETURN_ON_ERROR(function_code(launch->function, launch->context, &launch->code));
        VEC_EACH (child, content->children)
            RETURN_ON_ERROR(prepare(*child, flags));
    }
    return cudaSuccess;
}

static void submit_presets(const Graph *graph, Stream *stream)
{
    VEC_EACH (preset, graph->presets) {
        const Task task = task_of_store(preset->condition, preset->value);
        queue_submit(stream, &task, NULL);
    }
    VEC_EACH (node, graph->nodes)
        VEC_EACH (child, (*node)->content.children)
            submit_presets(*child, stream);
}

/* Appends the enabled nodes of a graph in order, with those of its child graphs in their place. */
static void flatten(const Graph *graph, Nodes *steps)
{
    Nodes order = {0};
    nodes_sort(&graph->nodes, &order);
    VEC_EACH (node, order) {
        if ((*node)->content.type == cudaGraphNodeTypeGraph)
            flatten((*node)->content.children.items[0], steps);
        else if (!(*node)->disabled)
            VEC_PUSH(*steps, *node);
    }
    VEC_FREE(order);
}

static Task task_of(const Content *content)
{
    if (!content->condition)
        return task_clone(&content->task);
    const Branch branch = {content->conditional_type, content->condition,
                           alloc_zeroed(content->children.count, sizeof(Tasks)), (uint32_t)content->children.count};
    for (uint32_t i = 0; i < branch.body_count; i++) {
        Nodes steps = {0};
        flatten(content->children.items[i], &steps);
        VEC_EACH (step, steps)
            VEC_PUSH(branch.bodies[i], task_of(&(*step)->content));
        VEC_FREE(steps);
    }
    return (Task){TASK_BRANCH, .branch = branch};
}

static Work *submit_graph(const Graph *graph, Stream *stream, Work *start);

/* Returns work that ends with the node, and is valid as queue_submit's. */
static Work *submit_node(const Node *node, Stream *stream, Work *const *before, size_t count)
{
    const Content *content = &node->content;
    if (node->disabled || content->event || content->type == cudaGraphNodeTypeGraph) {
        Work *start = queue_submit_node(stream, &(Task){.kind = TASK_MARK}, before, count);
        if (content->type == cudaGraphNodeTypeGraph)
            return submit_graph(content->children.items[0], stream, start);
        if (!node->disabled)
            (content->type == cudaGraphNodeTypeEventRecord ? event_record : event_wait)(content->event, stream);
        return stream->chain.last;
    }
    if (content->type == cudaGraphNodeTypeMemAlloc)
        allocation_revive(content->task.held);
    else if (content->type == cudaGraphNodeTypeMemFree)
        allocation_free(content->task.held);
    const Task task = task_of(content);
    return queue_submit_node(stream, &task, before, count);
}

static Work *submit_graph(const Graph *graph, Stream *stream, Work *start)
{
    Nodes order = {0};
    VEC(Work *) before = {0};
    nodes_sort(&graph->nodes, &order);
    work_retain(start);
    VEC_EACH (node, order) {
        before.count = 0;
        VEC_PUSH(before, start);
        VEC_EACH (dependency, (*node)->dependencies)
            VEC_PUSH(before, (*dependency)->work);
        (*node)->work = work_retain(submit_node(*node, stream, before.items, before.count));
    }
    before.count = 0;
    VEC_PUSH(before, start);
    VEC_EACH (node, order)
        VEC_PUSH(before, (*node)->work);
    Work *end = queue_submit_node(stream, &(Task){.kind = TASK_MARK}, before.items, before.count);
    VEC_EACH (work, before)
        work_release(*work);
    VEC_FREE(before);
    VEC_FREE(order);
    return end;
}

cudaError_t graph_exec_launch(GraphExec *executable, Stream *stream)
{
    RETURN_ON_ERROR(prepare(executable->graph, executable->flags));
    queue_submit(stream, &(Task){.kind = TASK_MARK}, executable->last_launch); /* it never overlaps itself */
    submit_presets(executable->graph, stream);
    Work *end = submit_graph(executable->graph, stream, stream->chain.last);
    work_release(executable->last_launch);
    executable->last_launch = work_retain(end);
    queue_throttle(stream);
    return cudaSuccess;
}

static bool same_dependencies(const Node *a, const Node *b)
{
    bool same = a->dependencies.count == b->dependencies.count;
    for (size_t i = 0; i < a->dependencies.count && same; i++)
        same = node_position(a->dependencies.items[i]) == node_position(b->dependencies.items[i]);
    return same;
}

static enum cudaGraphExecUpdateResult compare(const Graph *old, const Graph *new, Node **culprit)
{
    if (old->nodes.count != new->nodes.count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; i < old->nodes.count; i++) {
        const Node *before = old->nodes.items[i], *after = *culprit = new->nodes.items[i];
        if (!same_dependencies(before, after))
            return cudaGraphExecUpdateErrorTopologyChanged;
        if (before->content.type != after->content.type)
            return cudaGraphExecUpdateErrorNodeTypeChanged;
        if (before->content.children.count != after->content.children.count)
            return cudaGraphExecUpdateErrorParametersChanged;
        for (size_t child = 0; child < before->content.children.count; child++) {
            const enum cudaGraphExecUpdateResult inner =
                compare(before->content.children.items[child], after->content.children.items[child], culprit);
            if (inner)
                return inner;
        }
    }
    *culprit = NULL;
    return cudaGraphExecUpdateSuccess;
}

enum cudaGraphExecUpdateResult graph_exec_update(GraphExec *executable, const Graph *graph, Node **culprit)
{
    *culprit = NULL;
    const enum cudaGraphExecUpdateResult result = compare(executable->graph, graph, culprit);
    for (size_t i = 0; i < graph->nodes.count && !result; i++) {
        Content *content = &executable->graph->nodes.items[i]->content;
        content_free(content);
        *content = content_clone(&graph->nodes.items[i]->content);
    }
    if (!result) {
        executable->graph->presets.count = 0;
        VEC_EACH (preset, graph->presets)
            VEC_PUSH(executable->graph->presets, *preset);
    }
    return result;
}
