#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "exec/exec.h"
#include "gpu/mock/mock.h"
#include "ptx/parse.h"

enum { MEMORY_BYTES = 16 << 20, ALIGNMENT = 256, MAX_PARAMETERS = 8 };

struct CUfunc_st {
    CUmodule module;
    const PtxFunction *entry;
};

struct CUmod_st {
    PtxModule *ptx;
    ExecModule *loaded;
    struct CUfunc_st *functions; /* by index */
};

struct CUgraphNode_st {
    CUDA_KERNEL_NODE_PARAMS launch;
    uint64_t values[MAX_PARAMETERS];
    void *parameters[MAX_PARAMETERS];
};

/* Its own instance too. */
struct CUgraph_st {
    VEC(CUgraphNode) nodes;
};

typedef struct Allocation {
    CUdeviceptr start;
    size_t size;
    bool managed;
} Allocation;

static Device device;
static ExecMemory *memory;
static VEC(Allocation) allocations;
static _Atomic CUresult fault;
static CUdeviceptr pooled; /* the one block that a pool keeps */
static bool capturing;
static _Atomic uintptr_t last_stream = 0x20;
static struct CUgraph_st captured;

/* Calls whose whole effect is to set one value. */
#define ANSWERS(name, parameters, effect) \
    CUresult name parameters              \
    {                                     \
        effect;                           \
        return CUDA_SUCCESS;              \
    }
/* Calls that report an earlier fault, and otherwise have their effect. */
#define WORKS(name, parameters, effect) \
    CUresult name parameters            \
    {                                   \
        if (fault == CUDA_SUCCESS)      \
            effect;                     \
        return fault;                   \
    }

// clang-format off
ANSWERS(cuCtxGetDevice, (CUdevice *ordinal), *ordinal = 0)
ANSWERS(cuCtxGetLimit, (size_t *value, CUlimit limit), *value = 1024)
ANSWERS(cuCtxSetCurrent, (CUcontext context), (void)0)
ANSWERS(cuCtxSetLimit, (CUlimit limit, size_t value), (void)0)
ANSWERS(cuDeviceGet, (CUdevice *handle, int ordinal), *handle = ordinal)
ANSWERS(cuDeviceGetCount, (int *count), *count = 1)
ANSWERS(cuDeviceGetName, (char *name, int size, CUdevice handle), snprintf(name, size, "NVIDIA H100 80GB HBM3"))
ANSWERS(cuDeviceTotalMem, (size_t *bytes, CUdevice handle), *bytes = MEMORY_BYTES)
ANSWERS(cuDriverGetVersion, (int *version), *version = 13000)
ANSWERS(cuFuncGetModule, (CUmodule *module, CUfunction function), *module = function->module)
ANSWERS(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value), (void)0)
ANSWERS(cuFuncGetName, (const char **name, CUfunction function), *name = function->entry->name)
ANSWERS(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *graph), *graph = NULL)
ANSWERS(cuGraphKernelNodeGetAttribute, (CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue *value), (void)0)
ANSWERS(cuGraphKernelNodeGetParams, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *launch), *launch = node->launch)
ANSWERS(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type), *type = CU_GRAPH_NODE_TYPE_KERNEL)
ANSWERS(cuGetErrorName, (CUresult result, const char **name),
        *name = result == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "another error")
ANSWERS(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), pooled = address)
ANSWERS(cuMemPoolCreate, (CUmemoryPool *pool, const CUmemPoolProps *properties), *pool = (CUmemoryPool)&pooled)
ANSWERS(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), (void)0)
ANSWERS(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, CUfunction f, int threads, size_t bytes), *blocks = 1)
ANSWERS(cuStreamCreate, (CUstream *stream, unsigned flags), *stream = (CUstream)++last_stream)
ANSWERS(cuStreamGetCtx, (CUstream stream, CUcontext *context), *context = MOCK_CONTEXT)
ANSWERS(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status), *status = capturing)
WORKS(cuCtxSynchronize, (void), fault = capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : fault)
WORKS(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream s), memcpy((void *)to, (void *)from, size))
WORKS(cuMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t size, CUstream s), memcpy(to, (void *)from, size))
WORKS(cuMemsetD32Async, (CUdeviceptr to, unsigned zero, size_t words, CUstream s), memset((void *)to, 0, 4 * words))
WORKS(cuStreamQuery, (CUstream stream), (void)0)
// clang-format on

CUresult cuStreamSynchronize(CUstream stream)
{
    MOCK_BEGIN(cuStreamSynchronize, NULL, stream);
    return mock_end(&call, fault);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    MOCK_BEGIN(cuMemcpyHtoDAsync_v2, NULL, to, from, size, stream);
    if (fault == CUDA_SUCCESS) {
        memcpy((void *)to, from, size);
        mock_record_upload(&call, size, stream);
    }
    return mock_end(&call, fault);
}

CUresult cuProfilerStart(void)
{
    MockCall call = mock_begin(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, NULL, NULL);
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuProfilerStop(void)
{
    MockCall call = mock_begin(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, NULL, NULL);
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuInit(unsigned flags)
{
    Error error;
    memory = exec_memory_create();
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return device_find("h100", &device, &error) && !path == !library ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice handle)
{
    const uint32_t values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = device.sm / 10,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = device.multiprocessors,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = device.shared_per_sm,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = device.max_threads_per_sm,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = device.max_blocks_per_sm,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = device.registers_per_sm,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = device.max_shared_per_block};
    *value = (int)values[attribute];
    return CUDA_SUCCESS;
}

static size_t free_bytes(void)
{
    size_t bytes = MEMORY_BYTES;
    VEC_EACH (allocation, allocations)
        bytes -= allocation->size;
    return bytes;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    MOCK_BEGIN(cuMemGetInfo_v2, NULL, free, total);
    *free = free_bytes();
    *total = MEMORY_BYTES;
    return mock_end(&call, CUDA_SUCCESS);
}

static CUresult allocate(CUdeviceptr *address, size_t size, bool managed)
{
    if (size > free_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *bytes = memset(aligned_alloc(ALIGNMENT, ROUND_UP(size, ALIGNMENT)), 0, size);
    exec_memory_map(memory, bytes, size);
    *address = (CUdeviceptr)bytes;
    VEC_PUSH(allocations, (Allocation){*address, size, managed});
    return CUDA_SUCCESS;
}

static Allocation *allocation_at(CUdeviceptr address)
{
    VEC_EACH (allocation, allocations)
        if (address - allocation->start < allocation->size)
            return allocation;
    return NULL;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    MOCK_BEGIN(cuMemAlloc_v2, NULL, address, size);
    return mock_end(&call, allocate(address, size, false));
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    MOCK_BEGIN(cuMemAllocManaged, NULL, address, size, flags);
    mock_record_migration(size);
    return mock_end(&call, allocate(address, size, true));
}

CUresult cuMemFree(CUdeviceptr address)
{
    MOCK_BEGIN(cuMemFree_v2, NULL, address);
    exec_memory_unmap(memory, (void *)address);
    Allocation *allocation = allocation_at(address);
    *allocation = allocations.items[--allocations.count];
    free((void *)address);
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
    if (pooled)
        cuMemFree(pooled);
    pooled = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    cuMemPoolTrimTo(pool, 0);
    return allocate(address, size, false);
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    if (!allocation_at(address))
        return CUDA_ERROR_NOT_FOUND;
    *start = allocation_at(address)->start;
    *size = allocation_at(address)->size;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    const Allocation *allocation = allocation_at(address);
    if (!allocation)
        return CUDA_ERROR_INVALID_VALUE;
    *(int *)value = attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE
                        ? CU_MEMORYTYPE_DEVICE
                        : attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED && allocation->managed;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values)
{
    MOCK_BEGIN(cuModuleLoadDataEx, NULL, module, image, count, options, values);
    Error error;
    PtxModule *ptx = ptx_parse(image, strlen(image), &error);
    *module = alloc_zeroed(1, sizeof **module);
    **module =
        (struct CUmod_st){.ptx = ptx, .loaded = ptx ? exec_module_load(ptx, &device, memory, NULL, &error) : NULL};
    return mock_end(&call, (*module)->loaded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX);
}

/* Names stay, since CUPTI's records point to them. */
CUresult cuModuleUnload(CUmodule module)
{
    MOCK_BEGIN(cuModuleUnload, NULL, module);
    exec_module_unload(module->loaded);
    free(module->functions);
    free(module);
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    const PtxFunction *entry = ptx_find_function(module->ptx, name);
    if (!entry)
        return CUDA_ERROR_NOT_FOUND;
    if (!module->functions)
        module->functions = alloc_zeroed(module->ptx->function_count, sizeof *module->functions);
    *function = &module->functions[entry->index];
    **function = (struct CUfunc_st){module, entry};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    const PtxVariable *variable = ptx_find_variable(module->ptx, name);
    if (!variable)
        return CUDA_ERROR_NOT_FOUND;
    *address = (CUdeviceptr)exec_variable_address(module->loaded, variable);
    if (size)
        *size = variable->size;
    return CUDA_SUCCESS;
}

struct CUlinkState_st {
    char *ptx; /* which is its own machine code */
};

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *link)
{
    *link = alloc_zeroed(1, sizeof **link);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name, unsigned count,
                       CUjit_option *options, void **values)
{
    link->ptx = alloc_string(data);
    return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size)
{
    *cubin = link->ptx;
    *size = strlen(link->ptx) + 1;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState link)
{
    free(link->ptx);
    free(link);
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS                ? MOCK_REGISTERS
             : attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? DEVICE_THREADS_PER_BLOCK
                                                                    : 0;
    return CUDA_SUCCESS;
}

static void capture(CUfunction function, Dim3 grid, Dim3 block, void **parameters)
{
    CUgraphNode node = alloc_zeroed(1, sizeof *node);
    node->launch = (CUDA_KERNEL_NODE_PARAMS){function, grid.x,  grid.y,  grid.z,
                                             block.x,  block.y, block.z, .kernelParams = node->parameters};
    for (uint32_t i = 0; i < function->entry->parameter_count; i++)
        node->parameters[i] = memcpy(&node->values[i], parameters[i], function->entry->parameters[i]->size);
    VEC_PUSH(captured.nodes, node);
}

/* Without `parameters`, they are packed in `extra`. */
static CUresult run(const MockCall *call, CUfunction function, Dim3 grid, Dim3 block, CUstream stream,
                    void **parameters, void **extra)
{
    if (capturing)
        capture(function, grid, block, parameters);
    if (fault != CUDA_SUCCESS || capturing)
        return fault;
    const PtxFunction *entry = function->entry;
    uint64_t bytes[MAX_PARAMETERS];
    for (uint32_t i = 0; parameters && i < entry->parameter_count; i++)
        memcpy((char *)bytes + ptx_parameter_offset(entry, i), parameters[i], entry->parameters[i]->size);
    const ExecLaunch launch = {.grid = grid, .block = block, .parameters = extra ? extra[1] : bytes};
    if (stream == MOCK_HOLLOW_STREAM) {
        mock_record_kernel(call, entry->name, grid, block, stream, true);
        return CUDA_SUCCESS;
    }
    ExecResult result = {0};
    static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&running);
    ExecKernel *kernel = exec_kernel(function->module->loaded, entry, &result.error);
    if (kernel)
        exec_launch(kernel, &launch, &result);
    pthread_mutex_unlock(&running);
    if (!kernel)
        return CUDA_ERROR_NOT_SUPPORTED;
    printf("%s%s", text_string(&result.output), text_string(&result.asserts));
    fault = result.status == EXEC_OK       ? CUDA_SUCCESS
            : result.status == EXEC_ASSERT ? CUDA_ERROR_ASSERT
                                           : CUDA_ERROR_ILLEGAL_ADDRESS;
    mock_record_kernel(call, entry->name, grid, block, stream, fault == CUDA_SUCCESS);
    exec_result_free(&result);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared_bytes, CUstream stream, void **parameters, void **extra)
{
    MOCK_BEGIN(cuLaunchKernel, function->entry->name, function, gx, gy, gz, bx, by, bz, shared_bytes, stream,
               parameters, extra);
    return mock_end(&call, run(&call, given.f, (Dim3){gx, gy, gz}, (Dim3){bx, by, bz}, stream, parameters, extra));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)
{
    MOCK_BEGIN(cuLaunchKernelEx, function->entry->name, config, function, parameters, extra);
    return mock_end(&call, run(&call, given.f, (Dim3){config->gridDimX, config->gridDimY, config->gridDimZ},
                               (Dim3){config->blockDimX, config->blockDimY, config->blockDimZ}, config->hStream,
                               parameters, extra));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    MOCK_BEGIN(cuStreamBeginCapture_v2, NULL, stream, mode);
    capturing = true;
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    MOCK_BEGIN(cuStreamEndCapture, NULL, stream, graph);
    capturing = false;
    *graph = &captured;
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    *count = graph->nodes.count;
    if (nodes)
        memcpy(nodes, graph->nodes.items, *count * sizeof *nodes);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    MOCK_BEGIN(cuGraphInstantiateWithFlags, NULL, exec, graph, flags);
    *exec = (CUgraphExec)graph;
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    MOCK_BEGIN(cuGraphLaunch, NULL, exec, stream);
    VEC_EACH (node, ((CUgraph)exec)->nodes) {
        const CUDA_KERNEL_NODE_PARAMS *launch = &(*node)->launch;
        run(&call, launch->func, (Dim3){launch->gridDimX, launch->gridDimY, launch->gridDimZ},
            (Dim3){launch->blockDimX, launch->blockDimY, launch->blockDimZ}, stream, launch->kernelParams, NULL);
    }
    return mock_end(&call, CUDA_SUCCESS);
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    MOCK_BEGIN(cuGraphExecDestroy, NULL, exec);
    return mock_end(&call, CUDA_SUCCESS);
}
