/* Launches, and questions about kernels. */
#include "runtime/launch.h"

#include "runtime/api/api.h"

cudaError_t api_launch(const void *function, Dim3 grid, Dim3 block, void **arguments, size_t dynamic_shared_bytes,
                       cudaStream_t stream)
{
    return launch_submit(&(LaunchRequest){function, grid, block, dynamic_shared_bytes, false, arguments, NULL}, stream);
}

cudaError_t api_launch_cooperative(const void *function, Dim3 grid, Dim3 block, void **arguments,
                                   size_t dynamic_shared_bytes, cudaStream_t stream)
{
    return launch_submit(&(LaunchRequest){function, grid, block, dynamic_shared_bytes, true, arguments, NULL}, stream);
}

cudaError_t api_launch_extended(const cudaLaunchConfig_t *config, const void *function, void **arguments)
{
    if (!config || (config->numAttrs && !config->attrs))
        return cudaErrorInvalidValue;
    LaunchRequest request = {function, dim3_of(config->gridDim), dim3_of(config->blockDim), config->dynamicSmemBytes,
                             .arguments = arguments};
    RETURN_ON_ERROR(launch_apply_attributes(&request, config->attrs, config->numAttrs));
    return launch_submit(&request, config->stream);
}

static uint64_t constant_bytes(const PtxModule *ptx)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < ptx->variable_count; i++)
        if (ptx->variables[i]->space == PTX_CONST)
            bytes = ROUND_UP(bytes, MAX_OF(ptx->variables[i]->align, 1)) + ptx->variables[i]->size;
    return bytes;
}

cudaError_t function_attribute(Context *context, const void *handle, int attribute, int *value)
{
    Function *function;
    Kernel *kernel;
    RETURN_ON_ERROR(function_find(handle, &function));
    RETURN_ON_ERROR(function_kernel(function, context, &kernel));
    const Dim3 cluster = function->ptx->required_cluster;
    uint64_t answer = 0;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: answer = function_max_threads(function); break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: answer = function->resources.shared_bytes; break;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: answer = constant_bytes(function->module->ptx); break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: answer = function->resources.local_bytes; break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: answer = function->resources.registers; break;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: answer = function->module->ptx->sm; break;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: answer = runtime.device.sm; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: answer = function_max_dynamic_shared(function, kernel); break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return ANSWER(value, kernel->has_carveout ? kernel->carveout : cudaSharedmemCarveoutDefault);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: answer = cluster.x; break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: answer = cluster.y; break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: answer = cluster.z; break;
    default:
        if (attribute < 0 || attribute >= CU_FUNC_ATTRIBUTE_MAX)
            return cudaErrorInvalidValue;
    }
    return ANSWER(value, (int)answer);
}

cudaError_t function_set_attribute(Context *context, const void *handle, int attribute, int value)
{
    Function *function;
    Kernel *kernel;
    RETURN_ON_ERROR(function_find(handle, &function));
    RETURN_ON_ERROR(function_kernel(function, context, &kernel));
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
        if (value < 0 || (uint32_t)value + function->resources.shared_bytes > runtime.device.max_shared_per_block)
            return cudaErrorInvalidValue;
        kernel->opted_in = true;
        kernel->max_dynamic_shared_bytes = (uint32_t)value;
        return cudaSuccess;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        if (value < cudaSharedmemCarveoutDefault || value > cudaSharedmemCarveoutMaxShared)
            return cudaErrorInvalidValue;
        kernel->has_carveout = true;
        kernel->carveout = value;
        return cudaSuccess;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
    case cudaFuncAttributeClusterSchedulingPolicyPreference: return cudaSuccess; /* these only permit or prefer */
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth: return value > 1 ? refuse_feature("clusters of blocks") : cudaSuccess;
    default: return cudaErrorInvalidValue;
    }
}

cudaError_t api_function_attributes(struct cudaFuncAttributes *attributes, const void *function)
{
    int values[CU_FUNC_ATTRIBUTE_MAX];
    for (int i = 0; i < CU_FUNC_ATTRIBUTE_MAX; i++)
        RETURN_ON_ERROR(function_attribute(caller.context, function, i, &values[i]));
    const struct cudaFuncAttributes answer = {
        .sharedSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
        .requiredClusterWidth = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH],
        .requiredClusterHeight = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT],
        .requiredClusterDepth = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH],
    };
    return ANSWER(attributes, answer);
}

cudaError_t api_cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value)
{
    return function_set_attribute(caller.context, function, (int)attribute, value);
}

/* For a preference about caches or banks, which changes no result. */
cudaError_t api_function_hint(const void *handle)
{
    Function *function;
    return function_find(handle, &function);
}

cudaError_t api_function_name(const char **name, const void *handle)
{
    Function *function;
    RETURN_ON_ERROR(function_find(handle, &function));
    return ANSWER(name, function->symbol);
}

cudaError_t api_function_parameter(const void *handle, size_t index, size_t *offset, size_t *size)
{
    Function *function;
    RETURN_ON_ERROR(function_find(handle, &function));
    if (index >= function->ptx->parameter_count)
        return cudaErrorInvalidValue;
    if (size)
        *size = function->ptx->parameters[index]->size;
    return ANSWER(offset, ptx_parameter_offset(function->ptx, (uint32_t)index));
}

static int blocks_per_sm(const Function *function, const Kernel *kernel, int threads, size_t dynamic_shared_bytes)
{
    if ((uint32_t)threads > function_max_threads(function) ||
        dynamic_shared_bytes > function_max_dynamic_shared(function, kernel))
        return 0;
    return (int)function_occupancy(function, (uint32_t)threads, (uint32_t)dynamic_shared_bytes).blocks_per_sm;
}

cudaError_t api_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *handle, int threads,
                                                              size_t dynamic_shared_bytes)
{
    Function *function;
    Kernel *kernel;
    RETURN_ON_ERROR(function_find(handle, &function));
    RETURN_ON_ERROR(function_kernel(function, caller.context, &kernel));
    return threads > 0 ? ANSWER(blocks, blocks_per_sm(function, kernel, threads, dynamic_shared_bytes))
                       : cudaErrorInvalidValue;
}

cudaError_t api_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *handle, int blocks, int threads)
{
    Function *function;
    Kernel *kernel;
    RETURN_ON_ERROR(function_find(handle, &function));
    RETURN_ON_ERROR(function_kernel(function, caller.context, &kernel));
    if (blocks <= 0 || threads <= 0 || blocks_per_sm(function, kernel, threads, 0) < blocks)
        return cudaErrorInvalidValue;
    size_t fits = 0;
    for (size_t step = 1 << 20; step; step /= 2)
        if (blocks_per_sm(function, kernel, threads, fits + step) >= blocks)
            fits += step;
    return ANSWER(bytes, fits);
}

/* The largest block among those that keep the most threads resident. */
cudaError_t api_best_block_size(int *grid_size, int *block_size, const void *handle, CUoccupancyB2DSize shared_for,
                                size_t dynamic_shared_bytes, int limit)
{
    int largest, best_blocks = 0, best_threads = 0;
    RETURN_ON_ERROR(function_attribute(caller.context, handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &largest));
    largest = limit > 0 ? MIN_OF(limit, largest) : largest;
    for (int threads = largest; threads > 0; threads = (threads - 1) / WARP_LANES * WARP_LANES) {
        if (shared_for) {
            const Call call = caller.call; /* the program may call us again */
            caller.call.entry = NULL;
            host_clock_leave(&caller.clock);
            runtime_unlock();
            dynamic_shared_bytes = shared_for(threads);
            runtime_lock();
            host_clock_enter(&caller.clock);
            caller.call = call;
        }
        int blocks;
        RETURN_ON_ERROR(
            api_cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, handle, threads, dynamic_shared_bytes));
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    RETURN_ON_ERROR(ANSWER(grid_size, best_blocks * (int)runtime.device.multiprocessors));
    return ANSWER(block_size, best_threads);
}
