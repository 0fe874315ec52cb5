/* The nodes of graphs. For each kind, one function turns the program's parameters into a Content, which is then
 * added to a graph, set in a node, or set in the node's clone within an executable graph. */
#include "runtime/api/api.h"
#include "runtime/array.h"
#include "runtime/graph.h"
#include "runtime/launch.h"
#include "runtime/transfer.h"

/* A Content, or the reason why there is none. */
typedef struct Made {
    cudaError_t error;
    Content content;
} Made;

static Made failure(cudaError_t error)
{
    return (Made){.error = error};
}

static Made make_kernel(const struct cudaKernelNodeParams *p)
{
    if (!p)
        return failure(cudaErrorInvalidValue);
    const LaunchRequest request = {
        p->func, dim3_of(p->gridDim), dim3_of(p->blockDim), p->sharedMemBytes, false, p->kernelParams, p->extra};
    Made made = {.content.type = cudaGraphNodeTypeKernel};
    made.error = launch_plan(&request, caller.context, &made.content.task);
    return made;
}

/* `error` is that of making the request. */
static Made make_copy(cudaError_t error, const CopyRequest *request)
{
    Made made = {error, {.type = cudaGraphNodeTypeMemcpy}};
    if (!error)
        made.error = copy_plan(request, &made.content.task);
    return made;
}

static Made make_copy_3d(const struct cudaMemcpy3DParms *parameters)
{
    CopyRequest request;
    return make_copy(copy_from_parameters(parameters, &request), &request);
}

static Made make_copy_1d(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    const CopyRequest request = copy_linear(to, from, bytes, kind);
    return make_copy(cudaSuccess, &request);
}

static Made make_copy_to(const void *symbol, const void *from, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    CopyRequest request;
    return make_copy(copy_to_symbol(symbol, from, bytes, offset, kind, &request), &request);
}

static Made make_copy_from(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    CopyRequest request;
    return make_copy(copy_from_symbol(to, symbol, bytes, offset, kind, &request), &request);
}

static Made make_fill(const struct cudaMemsetParams *p)
{
    if (!p)
        return failure(cudaErrorInvalidValue);
    const Fill fill = {{p->dst, p->pitch, 0}, {p->width, p->height, 1}, p->value, .element_bytes = p->elementSize};
    Made made = {.content.type = cudaGraphNodeTypeMemset};
    made.error = fill_plan(&fill, &made.content.task);
    return made;
}

static Made make_host_call(const struct cudaHostNodeParams *p)
{
    if (!p || !p->fn)
        return failure(cudaErrorInvalidValue);
    return (Made){.content =
                      content_of_task(&(Task){TASK_HOST_CALL, .host = {.function = p->fn, .data = p->userData}})};
}

static Made make_child(Graph *child)
{
    if (!handle_get(HANDLE_GRAPH, child))
        return failure(cudaErrorInvalidValue);
    Made made = {.content.type = cudaGraphNodeTypeGraph};
    content_add_child(&made.content, graph_clone(child));
    return made;
}

static Made make_event(enum cudaGraphNodeType type, Event *event)
{
    return handle_get(HANDLE_EVENT, event) ? (Made){.content = {.type = type, .event = event}}
                                           : failure(cudaErrorInvalidValue);
}

static Made make_allocation(struct cudaMemAllocNodeParams *p)
{
    Gpu *gpu = p ? runtime_gpu(p->poolProps.location.id) : NULL;
    if (!gpu)
        return failure(cudaErrorInvalidValue);
    Made made = {0};
    made.error = content_of_allocation(gpu, p->bytesize, &made.content);
    if (!made.error)
        p->dptr = made.content.task.held->base;
    return made;
}

static Made make_freeing(const void *pointer)
{
    Allocation *allocation = memory_find(pointer);
    if (!allocation || allocation->base != pointer || allocation->pool != graph_pool(allocation->gpu))
        return failure(cudaErrorInvalidValue);
    return (Made){.content = content_of_freeing(allocation)};
}

/* A condition's handle is the address of its value, which lasts as long as the context. */
cudaError_t api_cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, Graph *graph, unsigned initial,
                                                 unsigned flags)
{
    Allocation *value;
    if (!handle || !handle_get(HANDLE_GRAPH, graph) || flags > cudaGraphCondAssignDefault)
        return cudaErrorInvalidValue;
    RETURN_ON_ERROR(memory_allocate(ALLOCATION_DEVICE, sizeof(uint32_t), &value));
    if (flags)
        VEC_PUSH(graph->presets, (Preset){(uint32_t *)value->base, initial});
    *handle = (uintptr_t)value->base;
    return cudaSuccess;
}

static Made make_conditional(struct cudaConditionalNodeParams *p)
{
    static const unsigned MOST_BODIES[] = {
        [cudaGraphCondTypeIf] = 2, [cudaGraphCondTypeWhile] = 1, [cudaGraphCondTypeSwitch] = 1 << 16};
    const uint32_t *condition = (const uint32_t *)(uintptr_t)p->handle;
    if (!memory_find(condition) || p->type > cudaGraphCondTypeSwitch || !p->size || p->size > MOST_BODIES[p->type])
        return failure(cudaErrorInvalidValue);
    Made made = {
        .content = {.type = cudaGraphNodeTypeConditional, .conditional_type = p->type, .condition = condition}};
    for (unsigned i = 0; i < p->size; i++)
        content_add_child(&made.content, graph_create());
    p->phGraph_out = made.content.children.items;
    return made;
}

static Made make_any(struct cudaGraphNodeParams *p)
{
    switch (p ? p->type : cudaGraphNodeTypeCount) {
    case cudaGraphNodeTypeKernel: return make_kernel((const struct cudaKernelNodeParams *)&p->kernel);
    case cudaGraphNodeTypeMemcpy: return make_copy_3d(&p->memcpy.copyParams);
    case cudaGraphNodeTypeMemset: return make_fill((const struct cudaMemsetParams *)&p->memset);
    case cudaGraphNodeTypeHost: return make_host_call((const struct cudaHostNodeParams *)&p->host);
    case cudaGraphNodeTypeGraph: return make_child(p->graph.graph);
    case cudaGraphNodeTypeEmpty: return (Made){.content.type = cudaGraphNodeTypeEmpty};
    case cudaGraphNodeTypeWaitEvent: return make_event(p->type, p->eventWait.event);
    case cudaGraphNodeTypeEventRecord: return make_event(p->type, p->eventRecord.event);
    case cudaGraphNodeTypeMemAlloc: return make_allocation((struct cudaMemAllocNodeParams *)&p->alloc);
    case cudaGraphNodeTypeMemFree: return make_freeing(p->free.dptr);
    case cudaGraphNodeTypeConditional: return make_conditional(&p->conditional);
    case cudaGraphNodeTypeCount: return failure(cudaErrorInvalidValue);
    default: return failure(refuse_feature("external semaphores"));
    }
}

static cudaError_t add(Node **node, Graph *graph, Node *const *dependencies, size_t count, Made made)
{
    RETURN_ON_ERROR(made.error);
    if (!node || check_nodes(graph, dependencies, count)) {
        content_free(&made.content);
        return cudaErrorInvalidValue;
    }
    *node = graph_add(graph, dependencies, count, &made.content);
    return cudaSuccess;
}

static bool is_node_of(const Node *node, enum cudaGraphNodeType type)
{
    return handle_get(HANDLE_NODE, node) && node->content.type == type;
}

static cudaError_t set(Node *node, Made made)
{
    RETURN_ON_ERROR(made.error);
    if (!is_node_of(node, made.content.type)) {
        content_free(&made.content);
        return cudaErrorInvalidValue;
    }
    if (made.content.type == cudaGraphNodeTypeKernel) /* an attribute, which outlasts the parameters */
        made.content.task.launch.cooperative = node->content.task.launch.cooperative;
    content_free(&node->content);
    node->content = made.content;
    return cudaSuccess;
}

/* NULL if there is none. */
static Node *within(const GraphExec *executable, const Node *node)
{
    return handle_get(HANDLE_GRAPH_EXEC, executable) && handle_get(HANDLE_NODE, node)
               ? graph_find_clone(executable->graph, node)
               : NULL;
}

/* Defines the three calls of a kind of node, whose own parameters come last in each. */
#define NODE_CALLS(add_name, set_name, exec_set_name, made, ...)                                                \
    cudaError_t api_##add_name(Node **node, Graph *graph, Node *const *dependencies, size_t count, __VA_ARGS__) \
    {                                                                                                           \
        return add(node, graph, dependencies, count, made);                                                     \
    }                                                                                                           \
    cudaError_t api_##set_name(Node *node, __VA_ARGS__)                                                         \
    {                                                                                                           \
        return set(node, made);                                                                                 \
    }                                                                                                           \
    cudaError_t api_##exec_set_name(GraphExec *executable, Node *node, __VA_ARGS__)                             \
    {                                                                                                           \
        return set(within(executable, node), made);                                                             \
    }

NODE_CALLS(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams, make_kernel(p),
           const struct cudaKernelNodeParams *p)
NODE_CALLS(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams, make_copy_3d(p),
           const struct cudaMemcpy3DParms *p)
NODE_CALLS(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D, cudaGraphExecMemcpyNodeSetParams1D,
           make_copy_1d(to, from, bytes, kind), void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
NODE_CALLS(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
           cudaGraphExecMemcpyNodeSetParamsToSymbol, make_copy_to(symbol, from, bytes, offset, kind),
           const void *symbol, const void *from, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
NODE_CALLS(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
           cudaGraphExecMemcpyNodeSetParamsFromSymbol, make_copy_from(to, symbol, bytes, offset, kind), void *to,
           const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
NODE_CALLS(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams, make_fill(p),
           const struct cudaMemsetParams *p)
NODE_CALLS(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams, make_host_call(p),
           const struct cudaHostNodeParams *p)
NODE_CALLS(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent, cudaGraphExecEventRecordNodeSetEvent,
           make_event(cudaGraphNodeTypeEventRecord, event), Event *event)
NODE_CALLS(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent, cudaGraphExecEventWaitNodeSetEvent,
           make_event(cudaGraphNodeTypeWaitEvent, event), Event *event)
NODE_CALLS(add_node_12, cudaGraphNodeSetParams, cudaGraphExecNodeSetParams, make_any(p), struct cudaGraphNodeParams *p)

cudaError_t api_add_node(Node **node, Graph *graph, Node *const *dependencies, const void *edge_data, size_t count,
                         struct cudaGraphNodeParams *parameters)
{
    (void)edge_data;
    return add(node, graph, dependencies, count, make_any(parameters));
}

cudaError_t api_cudaGraphAddEmptyNode(Node **node, Graph *graph, Node *const *dependencies, size_t count)
{
    return add(node, graph, dependencies, count, (Made){.content.type = cudaGraphNodeTypeEmpty});
}

cudaError_t api_cudaGraphAddChildGraphNode(Node **node, Graph *graph, Node *const *dependencies, size_t count,
                                           Graph *child)
{
    return add(node, graph, dependencies, count, make_child(child));
}

cudaError_t api_cudaGraphExecChildGraphNodeSetParams(GraphExec *executable, Node *node, Graph *child)
{
    return set(within(executable, node), make_child(child));
}

cudaError_t api_cudaGraphAddMemAllocNode(Node **node, Graph *graph, Node *const *dependencies, size_t count,
                                         struct cudaMemAllocNodeParams *parameters)
{
    return add(node, graph, dependencies, count, make_allocation(parameters));
}

cudaError_t api_cudaGraphAddMemFreeNode(Node **node, Graph *graph, Node *const *dependencies, size_t count,
                                        void *pointer)
{
    return add(node, graph, dependencies, count, make_freeing(pointer));
}

cudaError_t api_cudaGraphNodeGetType(Node *node, enum cudaGraphNodeType *type)
{
    return handle_get(HANDLE_NODE, node) ? ANSWER(type, node->content.type) : cudaErrorInvalidValue;
}

cudaError_t api_cudaGraphNodeSetEnabled(GraphExec *executable, Node *original, unsigned enabled)
{
    Node *node = within(executable, original);
    if (!node || node->content.type > cudaGraphNodeTypeMemset)
        return cudaErrorInvalidValue;
    node->disabled = !enabled;
    return cudaSuccess;
}

cudaError_t api_cudaGraphNodeGetEnabled(GraphExec *executable, Node *original, unsigned *enabled)
{
    const Node *node = within(executable, original);
    return node ? ANSWER(enabled, !node->disabled) : cudaErrorInvalidValue;
}

cudaError_t api_cudaGraphKernelNodeGetParams(Node *node, struct cudaKernelNodeParams *parameters)
{
    if (!is_node_of(node, cudaGraphNodeTypeKernel))
        return cudaErrorInvalidValue;
    const Launch *launch = &node->content.task.launch;
    Function *function = launch->function;
    RETURN_ON_ERROR(function_describe(function));
    free(node->arguments);
    node->arguments = alloc_zeroed(function->ptx->parameter_count + 1, sizeof *node->arguments);
    for (uint32_t i = 0; i < function->ptx->parameter_count; i++)
        node->arguments[i] = launch->parameters + ptx_parameter_offset(function->ptx, i);
    const struct cudaKernelNodeParams answer = {
        .func = function->host_stub && !caller.call.entry->driver ? (void *)function->host_stub : function,
        .gridDim = {launch->grid.x, launch->grid.y, launch->grid.z},
        .blockDim = {launch->block.x, launch->block.y, launch->block.z},
        .sharedMemBytes = launch->dynamic_shared_bytes,
        .kernelParams = node->arguments,
    };
    return ANSWER(parameters, answer);
}

cudaError_t api_cudaGraphKernelNodeSetAttribute(Node *node, cudaLaunchAttributeID id,
                                                const cudaLaunchAttributeValue *value)
{
    if (!is_node_of(node, cudaGraphNodeTypeKernel) || !value)
        return cudaErrorInvalidValue;
    LaunchRequest request = {.cooperative = node->content.task.launch.cooperative};
    RETURN_ON_ERROR(launch_apply_attributes(&request, &(cudaLaunchAttribute){.id = id, .val = *value}, 1));
    node->content.task.launch.cooperative = request.cooperative;
    return cudaSuccess;
}

static struct cudaPitchedPtr pitched_of(Rows rows, struct cudaExtent extent)
{
    return (struct cudaPitchedPtr){rows.base, rows.pitch, extent.width,
                                   rows.slice_pitch ? rows.slice_pitch / rows.pitch : extent.height};
}

/* The same copy, with offsets and arrays resolved into addresses. */
cudaError_t api_cudaGraphMemcpyNodeGetParams(Node *node, struct cudaMemcpy3DParms *parameters)
{
    if (!is_node_of(node, cudaGraphNodeTypeMemcpy))
        return cudaErrorInvalidValue;
    const Copy *copy = &node->content.task.copy;
    const struct cudaMemcpy3DParms answer = {.srcPtr = pitched_of(copy->from, copy->extent),
                                             .dstPtr = pitched_of(copy->to, copy->extent),
                                             .extent = copy->extent,
                                             .kind = copy->kind};
    return ANSWER(parameters, answer);
}

cudaError_t api_cudaGraphMemsetNodeGetParams(Node *node, struct cudaMemsetParams *parameters)
{
    if (!is_node_of(node, cudaGraphNodeTypeMemset))
        return cudaErrorInvalidValue;
    const Fill *fill = &node->content.task.fill;
    return ANSWER(parameters,
                  ((struct cudaMemsetParams){fill->to.base, fill->to.pitch, fill->value, fill->element_bytes,
                                             fill->extent.width, fill->extent.height}));
}

cudaError_t api_cudaGraphHostNodeGetParams(Node *node, struct cudaHostNodeParams *parameters)
{
    if (!is_node_of(node, cudaGraphNodeTypeHost))
        return cudaErrorInvalidValue;
    const HostCall *call = &node->content.task.host;
    return ANSWER(parameters, ((struct cudaHostNodeParams){call->function, call->data}));
}

cudaError_t api_cudaGraphChildGraphNodeGetGraph(Node *node, Graph **child)
{
    return is_node_of(node, cudaGraphNodeTypeGraph) ? ANSWER(child, node->content.children.items[0])
                                                    : cudaErrorInvalidValue;
}

cudaError_t api_node_event(const Node *node, Event **event)
{
    return handle_get(HANDLE_NODE, node) && node->content.event ? ANSWER(event, node->content.event)
                                                                : cudaErrorInvalidValue;
}

cudaError_t api_cudaGraphMemAllocNodeGetParams(Node *node, struct cudaMemAllocNodeParams *parameters)
{
    if (!is_node_of(node, cudaGraphNodeTypeMemAlloc))
        return cudaErrorInvalidValue;
    const Allocation *allocation = node->content.task.held;
    const struct cudaMemAllocNodeParams answer = {
        .poolProps = {.allocType = cudaMemAllocationTypePinned,
                      .location = {.type = cudaMemLocationTypeDevice, .id = allocation->gpu->ordinal}},
        .bytesize = allocation->size,
        .dptr = allocation->base,
    };
    return ANSWER(parameters, answer);
}

cudaError_t api_cudaGraphMemFreeNodeGetParams(Node *node, void *pointer)
{
    return is_node_of(node, cudaGraphNodeTypeMemFree) ? ANSWER((void **)pointer, node->content.task.held->base)
                                                      : cudaErrorInvalidValue;
}
