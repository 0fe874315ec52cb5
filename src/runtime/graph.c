#include "runtime/graph.h"

#include "runtime/module.h"

Content content_of_task(const Task *task)
{
    static const enum cudaGraphNodeType TYPES[] = {
        [TASK_MARK] = cudaGraphNodeTypeEmpty,     [TASK_COPY] = cudaGraphNodeTypeMemcpy,
        [TASK_FILL] = cudaGraphNodeTypeMemset,    [TASK_LAUNCH] = cudaGraphNodeTypeKernel,
        [TASK_HOST_CALL] = cudaGraphNodeTypeHost, [TASK_HOLD] = cudaGraphNodeTypeMemFree,
    };
    return (Content){.type = TYPES[task->kind], .task = *task};
}

void content_add_child(Content *content, Graph *child)
{
    child->is_child = true;
    VEC_PUSH(content->children, child);
}

Content content_clone(const Content *content)
{
    Content clone = {content->type, task_clone(&content->task), content->event,
                     {0},           content->conditional_type,  content->condition};
    VEC_EACH (child, content->children)
        content_add_child(&clone, graph_clone(*child));
    return clone;
}

void content_free(Content *content)
{
    task_free(&content->task);
    VEC_EACH (child, content->children)
        graph_destroy(*child);
    VEC_FREE(content->children);
}

Pool *graph_pool(Gpu *gpu)
{
    if (!gpu->graph_pool) {
        gpu->graph_pool = alloc_zeroed(1, sizeof *gpu->graph_pool);
        *gpu->graph_pool = (Pool){.gpu = gpu, .release_threshold = UINT64_MAX};
    }
    return gpu->graph_pool;
}

/* The address is fixed now, and the node's reference keeps it between launches. */
cudaError_t content_of_allocation(Gpu *gpu, size_t size, Content *content)
{
    Allocation *allocation;
    RETURN_ON_ERROR(memory_allocate_on(gpu, caller.context, ALLOCATION_DEVICE, MAX_OF(size, 1), &allocation));
    *content = (Content){.type = cudaGraphNodeTypeMemAlloc, .task = {TASK_HOLD, .held = allocation_retain(allocation)}};
    allocation_free(allocation);
    allocation->pool = graph_pool(gpu);
    return cudaSuccess;
}

Content content_of_freeing(Allocation *allocation)
{
    return content_of_task(&(Task){TASK_HOLD, .held = allocation_retain(allocation)});
}

bool nodes_contain(const Nodes *nodes, const Node *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == node)
            return true;
    return false;
}

void nodes_merge(Nodes *nodes, Node *const *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!nodes_contain(nodes, more[i]))
            VEC_PUSH(*nodes, more[i]);
}

/* Depth first, on a stack of its own: captured chains can be very long. */
bool nodes_sort(const Nodes *nodes, Nodes *order)
{
    static uint64_t visits;
    const uint64_t open = ++visits, closed = ++visits;
    Nodes stack = {0};
    bool acyclic = true;
    for (size_t i = nodes->count; i-- > 0;)
        VEC_PUSH(stack, nodes->items[i]);
    while (stack.count && acyclic) {
        Node *node = stack.items[stack.count - 1];
        if (node->visit >= open) {
            if (node->visit == open)
                VEC_PUSH(*order, node);
            node->visit = closed;
            stack.count--;
            continue;
        }
        node->visit = open;
        VEC_EACH (dependency, node->dependencies) {
            acyclic &= (*dependency)->visit != open;
            VEC_PUSH(stack, *dependency);
        }
    }
    VEC_FREE(stack);
    return acyclic;
}

Graph *graph_create(void)
{
    return handle_new(HANDLE_GRAPH, sizeof(Graph));
}

Node *graph_add(Graph *graph, Node *const *dependencies, size_t count, const Content *content)
{
    static uint64_t created;
    Node *node = handle_new(HANDLE_NODE, sizeof *node);
    *node = (Node){.graph = graph, .id = ++created, .content = *content};
    nodes_merge(&node->dependencies, dependencies, count);
    VEC_PUSH(graph->nodes, node);
    return node;
}

static void node_destroy(Node *node)
{
    content_free(&node->content);
    VEC_FREE(node->dependencies);
    free(node->arguments);
    handle_delete(HANDLE_NODE, node);
}

void graph_remove(Node *node)
{
    VEC_DROP(node->graph->nodes, node);
    VEC_EACH (other, node->graph->nodes)
        VEC_DROP((*other)->dependencies, node);
    node_destroy(node);
}

void graph_destroy(Graph *graph)
{
    VEC_EACH (node, graph->nodes)
        node_destroy(*node);
    VEC_FREE(graph->nodes);
    VEC_FREE(graph->presets);
    handle_delete(HANDLE_GRAPH, graph);
}

/* Nodes are in order of id. */
size_t node_position(const Node *node)
{
    const Nodes *nodes = &node->graph->nodes;
    size_t low = 0;
    for (size_t high = nodes->count - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (nodes->items[middle]->id < node->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Graph *graph_clone(const Graph *graph)
{
    Graph *clone = graph_create();
    VEC_EACH (preset, graph->presets)
        VEC_PUSH(clone->presets, *preset);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Content content = content_clone(&graph->nodes.items[i]->content);
        graph_add(clone, NULL, 0, &content)->original_id = graph->nodes.items[i]->id;
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        VEC_EACH (dependency, graph->nodes.items[i]->dependencies)
            VEC_PUSH(clone->nodes.items[i]->dependencies, clone->nodes.items[node_position(*dependency)]);
    return clone;
}

Node *graph_find_clone(const Graph *clone, const Node *original)
{
    Node *found = NULL;
    for (size_t i = 0; i < clone->nodes.count && !found; i++) {
        Node *node = clone->nodes.items[i];
        if (node->original_id == original->id)
            found = node;
        for (size_t child = 0; child < node->content.children.count && !found; child++)
            found = graph_find_clone(node->content.children.items[child], original);
    }
    return found;
}
