#include "runtime/launch.h"

#include <cuda.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "check/wire.h"
#include "model/clock.h"
#include "runtime/check/calls.h"
#include "runtime/delay.h"
#include "runtime/managed.h"
#include "runtime/recording.h"
#include "runtime/stream.h"
#include "runtime/supervisor.h"

enum {
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535,
    FEWEST_REGISTERS_SHOWN = 16, /* by Nsight Compute */
};

Occupancy function_occupancy(const Function *function, uint32_t threads, uint32_t dynamic_shared_bytes)
{
    const KernelResources *needs = &function->resources;
    return occupancy_of(&runtime.device, threads, needs->registers, needs->shared_bytes + dynamic_shared_bytes);
}

static bool registers_fit(const Function *function, uint32_t threads)
{
    return occupancy_of(&runtime.device, threads, function->resources.registers, 0).blocks_per_sm > 0;
}

static uint64_t declared_max_threads(const PtxFunction *kernel)
{
    const Dim3 bound = kernel->required_threads.x ? kernel->required_threads : kernel->max_threads;
    const uint64_t threads = (uint64_t)bound.x * MAX_OF(bound.y, 1) * MAX_OF(bound.z, 1);
    return threads ? MIN_OF(threads, DEVICE_THREADS_PER_BLOCK) : DEVICE_THREADS_PER_BLOCK;
}

uint32_t function_max_threads(const Function *function)
{
    uint32_t threads = DEVICE_THREADS_PER_BLOCK;
    while (threads > WARP_LANES && !registers_fit(function, threads))
        threads -= WARP_LANES;
    return (uint32_t)MIN_OF(threads, declared_max_threads(function->ptx));
}

uint32_t function_max_dynamic_shared(const Function *function, const Kernel *kernel)
{
    if (kernel->opted_in)
        return kernel->max_dynamic_shared_bytes;
    return DEVICE_SHARED_PER_BLOCK - MIN_OF(function->resources.shared_bytes, DEVICE_SHARED_PER_BLOCK);
}

static bool shape_is_legal(Dim3 grid, Dim3 block)
{
    return grid.x && grid.y && grid.z && grid.x <= INT32_MAX && grid.y <= MAX_GRID_HEIGHT &&
           grid.z <= MAX_GRID_HEIGHT && block.x <= DEVICE_THREADS_PER_BLOCK && block.y <= DEVICE_THREADS_PER_BLOCK &&
           block.z <= MAX_BLOCK_DEPTH && dim3_volume(block) && dim3_volume(block) <= DEVICE_THREADS_PER_BLOCK;
}

/* Programs often ignore a launch's error, so the report tells of each kernel's first. */
static cudaError_t reject(const LaunchRequest *request, Function *function, cudaError_t code, const char *cause)
{
    const Dim3 grid = request->grid, block = request->block;
    if (checking()) {
        char *words = string_printf("it is <<<(%u, %u, %u), (%u, %u, %u), %zu>>>, and %s", grid.x, grid.y, grid.z,
                                    block.x, block.y, block.z, request->dynamic_shared_bytes, cause);
        check_failure(function->symbol, words);
        free(words);
    }
    if (function->rejected)
        return code;
    function->rejected = true;
    char *name = symbol_name(function->symbol);
    log_note(runtime.log, NOTE_FAULT, LOG_UNKNOWN,
             "A launch of %s<<<(%u, %u, %u), (%u, %u, %u), %zu>>> failed, as it would on the %s: %s.", name, grid.x,
             grid.y, grid.z, block.x, block.y, block.z, request->dynamic_shared_bytes, runtime.device.name, cause);
    free(name);
    return code;
}

static cudaError_t check_limits(const LaunchRequest *request, Function *function, const Kernel *kernel)
{
    const Dim3 block = request->block, required = function->ptx->required_threads;
    const uint32_t threads = (uint32_t)dim3_volume(block);
    if (!shape_is_legal(request->grid, block))
        return reject(
            request, function, caller.call.entry->version == 12 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue,
            "a block holds 1 to 1024 threads, at most 64 deep, and a grid is 1 to 65535 blocks high and deep");
    if (threads > declared_max_threads(function->ptx) ||
        (required.x && (block.x != required.x || block.y != MAX_OF(required.y, 1) || block.z != MAX_OF(required.z, 1))))
        return reject(request, function, cudaErrorInvalidValue, "the block breaks the kernel's launch bounds");
    if (request->dynamic_shared_bytes > function_max_dynamic_shared(function, kernel))
        return reject(request, function, cudaErrorInvalidValue,
                      "it asks for too much shared memory; beyond 48 KiB a kernel opts in with cudaFuncSetAttribute");
    if (!registers_fit(function, threads))
        return reject(request, function, cudaErrorLaunchOutOfResources, "the block needs too many registers");
    if (request->cooperative &&
        dim3_volume(request->grid) >
            (uint64_t)function_occupancy(function, threads, (uint32_t)request->dynamic_shared_bytes).blocks_per_sm *
                runtime.device.multiprocessors)
        return reject(request, function, cudaErrorCooperativeLaunchTooLarge,
                      "its blocks cannot all be resident at once");
    return cudaSuccess;
}

static bool unpack_extra(void *const *extra, Launch *launch)
{
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return false;
    }
    if (buffer && size)
        memcpy(launch->parameters, buffer, MIN_OF(*size, launch->parameter_bytes));
    return buffer && size;
}

static bool pack_arguments(const LaunchRequest *request, Launch *launch)
{
    const PtxFunction *kernel = launch->function->ptx;
    if (!kernel->parameter_count)
        return true;
    if (!request->arguments == !request->extra)
        return false;
    if (request->extra)
        return unpack_extra(request->extra, launch);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (!request->arguments[i])
            return false;
        memcpy(launch->parameters + ptx_parameter_offset(kernel, i), request->arguments[i],
               kernel->parameters[i]->size);
    }
    return true;
}

cudaError_t launch_plan(const LaunchRequest *request, Context *context, Task *task)
{
    Function *function;
    Kernel *kernel;
    RETURN_ON_ERROR(function_find(request->function, &function));
    RETURN_ON_ERROR(function_kernel(function, context, &kernel));
    if (dim3_volume(function->ptx->required_cluster) > 1)
        return refuse_feature("clusters of blocks");
    RETURN_ON_ERROR(check_limits(request, function, kernel));
    Launch launch = {.function = function,
                     .context = context,
                     .grid = request->grid,
                     .block = request->block,
                     .dynamic_shared_bytes = (uint32_t)request->dynamic_shared_bytes,
                     .cooperative = request->cooperative,
                     .parameter_bytes = ptx_parameter_offset(function->ptx, function->ptx->parameter_count)};
    RETURN_ON_ERROR(function_code(function, context, &launch.code));
    launch.parameters = alloc_zeroed(launch.parameter_bytes + 1, 1);
    if (!pack_arguments(request, &launch)) {
        free(launch.parameters);
        return cudaErrorInvalidValue;
    }
    *task = (Task){.kind = TASK_LAUNCH, .launch = launch};
    return cudaSuccess;
}

cudaError_t launch_apply_attributes(LaunchRequest *request, const cudaLaunchAttribute *attributes, unsigned count)
{

    for (unsigned i = 0; i < count; i++) {
        const cudaLaunchAttributeValue *value = &attributes[i].val;
        const cudaLaunchAttributeID id = attributes[i].id;
        if (id == cudaLaunchAttributeCooperative)
            request->cooperative = value->cooperative;
        else if (id == cudaLaunchAttributeClusterDimension &&
                 dim3_volume((Dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z}) > 1)
            return refuse_feature("clusters of blocks");
        else if (id == cudaLaunchAttributeProgrammaticEvent || id == cudaLaunchAttributeLaunchCompletionEvent)
            return refuse_feature("events that a launch triggers");
        else if (id == cudaLaunchAttributeDeviceUpdatableKernelNode)
            return refuse_feature("graph nodes that kernels update");
    }
    return cudaSuccess;
}

cudaError_t launch_submit(const LaunchRequest *request, cudaStream_t handle)
{
    Stream *stream;
    Task task;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    if (stream->context->gpu != caller.context->gpu)
        return cudaErrorInvalidResourceHandle;
    RETURN_ON_ERROR(launch_plan(request, stream->context, &task));
    if (runtime.output.length > stream->context->limits[cudaLimitPrintfFifoSize])
        runtime_flush_output();
    stream_add(stream, &task);
    return cudaSuccess;
}

/* LOG_UNKNOWN for a kernel that --kernel leaves out. */
static uint32_t log_id_of(Function *function)
{
    if (function->logging != LOGGING_UNDECIDED)
        return function->log_id;
    if (!kernel_filter_passes(&runtime.filter, function->symbol)) {
        function->logging = LOGGING_OFF;
        return function->log_id = LOG_UNKNOWN;
    }
    Module *module = function->module;
    if (module->log_id == LOG_UNKNOWN)
        module->log_id = log_module(runtime.log, module->ptx->text);
    const KernelResources *needs = &function->resources;
    const LogKernel kernel = {
        .module = module->log_id,
        .symbol = function->symbol,
        .registers = needs->registers ? MAX_OF(needs->registers, FEWEST_REGISTERS_SHOWN) : LOG_UNKNOWN,
        .static_shared_bytes = needs->shared_bytes,
        .local_bytes = needs->registers ? needs->local_bytes : LOG_UNKNOWN,
    };
    function->logging = LOGGING_ON;
    return function->log_id = log_kernel(runtime.log, &kernel);
}

static void record(const Launch *launch, const Job *job, const ExecResult *result, Moment start, const LaunchTime *time)
{
    const uint32_t kernel = log_id_of(launch->function);
    if (kernel == LOG_UNKNOWN) {
        LogEvent event = job_event(job, EVENT_UNLISTED, start, time->ns);
        event.name = log_name(runtime.log, launch->function->symbol);
        log_event(runtime.log, &event);
        return;
    }
    const Occupancy occupancy =
        function_occupancy(launch->function, (uint32_t)dim3_volume(launch->block), launch->dynamic_shared_bytes);
    const CountMethod counted = result->status == EXEC_OK ? COUNT_EXECUTED : COUNT_PARTIAL;
    const LogLaunch entry = {
        .kernel = kernel,
        .device = (uint32_t)launch->context->gpu->ordinal,
        .stream = job->stream->id,
        .grid = launch->grid,
        .block = launch->block,
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
        .blocks_per_sm = occupancy.blocks_per_sm,
        .max_warps_per_sm = runtime.device.max_threads_per_sm / WARP_LANES,
        .occupancy_limit = occupancy.limit,
        .method = job->origin.counted ? counted : COUNT_NONE,
        .counts = time->counts,
        .timed = result->status != EXEC_UNSUPPORTED,
        .start_ns = start.ns,
        .duration_ns = time->ns,
        .correlation = job->origin.correlation,
    };
    log_launch(runtime.log, &entry);
}

static void fail_context(Context *context, Function *function, const ExecResult *result)
{
    static const struct {
        cudaError_t code;
        NoteLevel level;
    } OUTCOMES[] = {
        [EXEC_ILLEGAL_ADDRESS] = {cudaErrorIllegalAddress, NOTE_FAULT},
        [EXEC_MISALIGNED_ADDRESS] = {cudaErrorMisalignedAddress, NOTE_FAULT},
        [EXEC_ILLEGAL_INSTRUCTION] = {cudaErrorIllegalInstruction, NOTE_FAULT},
        [EXEC_STACK_OVERFLOW] = {cudaErrorIllegalAddress, NOTE_FAULT},
        [EXEC_TRAP] = {cudaErrorLaunchFailure, NOTE_FAULT},
        [EXEC_ASSERT] = {cudaErrorAssert, NOTE_FAULT},
        [EXEC_DEADLOCK] = {cudaErrorLaunchTimeout, NOTE_FAULT},
        [EXEC_UNSUPPORTED] = {cudaErrorNotSupported, NOTE_REFUSAL},
        [EXEC_INTERRUPTED] = {cudaErrorLaunchTimeout, NOTE_WARNING},
    };
    if (!context->fault)
        context->fault = OUTCOMES[result->status].code;
    log_note(runtime.log, OUTCOMES[result->status].level, log_id_of(function), "%s%s", result->error.message,
             result->status == EXEC_UNSUPPORTED ? ". Run the program on a GPU, with --engine gpu." : "");
    if (result->asserts.length) {
        runtime_flush_output();
        fputs(result->asserts.bytes, stderr);
    }
}

static bool is_same_launch(const LaunchTime *a, const LaunchTime *b)
{
    return a->counts != LOG_UNKNOWN && a->counts == b->counts && memcmp(&a->shape, &b->shape, sizeof a->shape) == 0;
}

/* Logs the counts, unless `kernel` is LOG_UNKNOWN. It needs no lock. */
static LaunchTime time_of(const Launch *launch, const CountSet *counts, uint32_t kernel, const LaunchTime *last)
{
    const KernelResources *needs = &launch->function->resources;
    LaunchTime time = {kernel == LOG_UNKNOWN ? LOG_UNKNOWN : log_counts(runtime.log, kernel, counts),
                       .shape = launch_shape(launch->grid, launch->block, needs->registers,
                                             needs->shared_bytes + launch->dynamic_shared_bytes, needs->local_bytes)};
    time.ns = is_same_launch(&time, last)
                  ? last->ns
                  : (uint64_t)llround(model_launch_ns(launch->function->model, counts, time.shape, &runtime.target));
    return time;
}

Moment launch_run(const Task *task, const Job *job, Moment earliest)
{
    const Launch *launch = &task->launch;
    Context *context = job->stream->context;
    GpuEngine *compute = &launch->context->gpu->compute;
    earliest = managed_begin_work(job, earliest);
    const uint64_t blocks = dim3_volume(launch->grid);
    Supervised supervised = {.symbol = launch->function->symbol, .blocks = blocks};
    Footprints footprints = {0};
    const ExecLaunch request = {
        .grid = launch->grid,
        .block = launch->block,
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
        .parameters = launch->parameters,
        .cooperative = launch->cooperative,
        .heap_bytes = context->limits[cudaLimitMallocHeapSize],
        .start_ns = MAX_OF(earliest.bare_ns, engine_idle_bare_ns(compute)),
        .registers = launch->function->resources.registers,
        .caches = job->origin.recorded ? stream_caches(job->stream) : NULL,
        .launched_at = job->clock ? trace_of_site(job->origin.site) : NULL,
        .footprints = &footprints,
        .beside_others = pending_elsewhere(job),
        .progress = &supervised.progress,
    };
    const uint32_t counted = job->origin.recorded && job->origin.counted ? log_id_of(launch->function) : LOG_UNKNOWN;
    const LaunchTime last_time = launch->function->last_time;
    ExecResult result = {0};
    supervisor_add(&supervised);
    runtime_unlock();
    exec_launch(launch->code, &request, &result);
    LaunchTime time = time_of(launch, &result.counts, counted, &last_time);
    runtime_lock();
    launch->function->last_time = time;
    time.ns = MAX_OF(time.ns, delay_ns(launch, &result));

    const Moment start = engine_book(compute, managed_end_work(job, earliest), time.ns,
                                     engine_share(blocks, runtime.device.multiprocessors));
    if (job->origin.recorded)
        record(launch, job, &result, start, &time);
    if (result.output.length)
        text_append(&runtime.output, result.output.bytes, result.output.length);
    if (result.status != EXEC_OK)
        fail_context(context, launch->function, &result);
    if (job->clock) {
        log_note(runtime.log, NOTE_INFO, LOG_UNKNOWN, WIRE_RAN);
        pending_add(task, job, &footprints);
    }
    exec_result_free(&result);
    supervisor_remove(&supervised);
    return moment_after(start, time.ns);
}
