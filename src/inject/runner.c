#include "inject/runner.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "inject/compiler.h"
#include "inject/quiet.h"
#include "inject/session.h"
#include "inject/streams.h"

enum {
    MAX_THREAD_REGISTERS = 255,
    REGISTER_STEP = 8,
    SCHEDULER_THREADS = 4 * WARP_LANES, /* registers are handed out for a warp on each scheduler */
    PROBE_REGISTERS = 16,
    USUAL_REGISTERS = 32,
    MOST_INSNS_AHEAD = 30000,
    MOST_KERNEL_INSNS_AHEAD = 2000,
    MAX_REGISTER_COUNTERS = 24,
    INLINE_PROBES = 48,
    STACK_GROWTH = 4,
    POLL_US = 50,
};

static bool open_stream(const Context *context, CUstream *stream, Error *error)
{
    if (!driver_ok(api.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), "making a stream", error))
        return false;
    streams_add_own(context->handle, *stream);
    return true;
}

bool runner_open_streams(Context *context, Error *error)
{
    return context->control_stream || (open_stream(context, &context->work_stream, error) &&
                                       open_stream(context, &context->control_stream, error));
}

/* The blocks that must fit on a multiprocessor at once. */
static uint32_t resident_blocks(const Kernel *kernel, const Launch *launch)
{
    const uint64_t multiprocessors = kernel->context->device->multiprocessors;
    return launch->cooperative ? (uint32_t)((dim3_volume(launch->shape.grid) + multiprocessors - 1) / multiprocessors)
                               : 1;
}

/* Most kernels get options that hold for any block, so that their twins can be compiled before their launches. */
static TwinOptions options_for(const Context *context, TwinMode mode, uint32_t own_registers, uint64_t resident_threads)
{
    const uint64_t fitting = DEVICE_REGISTERS_PER_BLOCK / ROUND_UP(resident_threads, SCHEDULER_THREADS);
    const uint32_t own = mode == TWIN_DRY ? PROBE_REGISTERS : MAX_OF(own_registers, USUAL_REGISTERS);
    uint32_t limit = own + PROBE_REGISTERS <= 64 ? 64 : 128;
    if (fitting < limit || own + PROBE_REGISTERS > limit)
        limit = (uint32_t)MIN_OF(fitting / REGISTER_STEP * REGISTER_STEP, MAX_THREAD_REGISTERS);
    const uint32_t spare = limit - MIN_OF(limit, own + PROBE_REGISTERS);
    return (TwinOptions){mode,          context->device->sm, limit, MIN_OF(spare / 2, MAX_REGISTER_COUNTERS),
                         INLINE_PROBES, session.sampling};
}

/* A program that launches one kernel of a small module is likely to launch the others. */
static void work_ahead(const Kernel *kernel)
{
    static Map seen_modules;
    const PtxModule *ptx = kernel->ptx;
    uint64_t *seen = map_entry(&seen_modules, &kernel->facts->logged.module, sizeof kernel->facts->logged.module);
    if ((*seen)++ || ptx->insn_count > MOST_INSNS_AHEAD)
        return;
    for (uint32_t i = 0; i < ptx->function_count; i++) {
        const PtxFunction *entry = ptx->functions[i];
        TwinTraits traits;
        Error error;
        if (!entry->is_kernel || entry == kernel->entry || entry->insn_count > MOST_KERNEL_INSNS_AHEAD ||
            !kernel_filter_passes(&session.filter, entry->name) || !twin_survey(ptx, entry, &traits, &error))
            continue;
        const TwinOptions options = options_for(kernel->context, traits.runs_dry ? TWIN_DRY : TWIN_REHEARSAL, 0, 1);
        Twin *twin = twin_create(ptx, entry, &options, &error);
        if (twin)
            compiler_work_ahead(kernel->context, &twin->ptx);
        twin_free(twin);
    }
}

static void unload(Runner *runner, const Context *context)
{
    if (runner->module && !context->destroyed)
        api.cuModuleUnload(runner->module);
    twin_free(runner->twin);
    free(runner);
}

static Runner *load(Kernel *kernel, const TwinOptions *options, Error *error)
{
    VEC_EACH (known, kernel->runners)
        if (memcmp(&(*known)->options, options, sizeof *options) == 0)
            return *known;
    Runner *runner = alloc_zeroed(1, sizeof *runner);
    runner->options = *options;
    runner->twin = twin_create(kernel->ptx, kernel->entry, options, error);
    bool was_slow = false;
    if (!runner->twin || !compiler_load(kernel->context, &runner->twin->ptx, &runner->module, &was_slow, error) ||
        !driver_ok(api.cuModuleGetFunction(&runner->function, runner->module, TWIN_KERNEL), "loading its twin",
                   error) ||
        !driver_ok(api.cuModuleGetGlobal(&runner->buffer, NULL, runner->module, TWIN_BUFFER), "loading its twin",
                   error)) {
        unload(runner, kernel->context);
        return NULL;
    }
    text_free(&runner->twin->ptx);
    VEC_PUSH(kernel->runners, runner);
    if (was_slow)
        work_ahead(kernel);
    return runner;
}

static void copy_attributes(const Runner *runner, const Kernel *kernel)
{
    static const CUfunction_attribute attributes[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const uint32_t value = function_attribute(kernel->function, attributes[i]);
        if (value != function_attribute(runner->function, attributes[i]))
            api.cuFuncSetAttribute(runner->function, attributes[i], (int)value);
    }
}

Runner *runner_for(Kernel *kernel, TwinMode mode, const Launch *launch, Error *error)
{
    const uint64_t threads = ROUND_UP(dim3_volume(launch->shape.block), WARP_LANES) * resident_blocks(kernel, launch);
    const TwinOptions options = options_for(kernel->context, mode, kernel->facts->logged.registers, threads);
    Runner *runner = load(kernel, &options, error);
    if (!runner)
        return NULL;
    copy_attributes(runner, kernel);
    int blocks = 0;
    api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, runner->function, (int)dim3_volume(launch->shape.block),
                                                    launch->shape.dynamic_shared_bytes);
    if ((uint32_t)blocks >= resident_blocks(kernel, launch))
        return runner;
    error_set(error, "its twin needs more registers than such a launch leaves");
    return NULL;
}

void runner_unload_all(Kernel *kernel)
{
    VEC_EACH (runner, kernel->runners)
        unload(*runner, kernel->context);
    VEC_FREE(kernel->runners);
}

static bool find_variable(CUmodule module, const PtxVariable *variable, CUdeviceptr *address, Error *error)
{
    size_t size = 0;
    return (api.cuModuleGetGlobal(address, &size, module, variable->name) == CUDA_SUCCESS && size >= variable->size) ||
           error_set(error, "the driver does not tell where its variable %s is", variable->name);
}

static bool share_variables(const Runner *runner, const Kernel *kernel, Error *error)
{
    const CUstream stream = kernel->context->work_stream;
    CUdeviceptr original, own = runner->buffer + TWIN_ADDRESS_WORD * sizeof(uint64_t);
    VEC_EACH (variable, runner->twin->bound) {
        if (!find_variable(kernel->module, *variable, &original, error) ||
            !driver_ok(api.cuMemcpyHtoDAsync(own, &original, sizeof original, stream), "binding a variable", error))
            return false;
        own += sizeof original;
    }
    VEC_EACH (variable, runner->twin->copied)
        if (!find_variable(kernel->module, *variable, &original, error) ||
            !find_variable(runner->module, *variable, &own, error) ||
            !driver_ok(api.cuMemcpyAsync(own, original, (*variable)->size, stream), "copying a constant", error))
            return false;
    return true;
}

static bool raise_stack_limit(Runner *runner, Error *error)
{
    size_t bytes;
    if (!driver_ok(api.cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE), "asking for the stack size", error) ||
        !driver_ok(api.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, bytes * STACK_GROWTH), "enlarging its twin's stack", error))
        return false;
    runner->former_stack_bytes = bytes;
    return true;
}

/* The size of the allocations that the parameters point into. */
static uint64_t reachable_bytes(const Runner *runner, const Kernel *kernel, const Launch *launch)
{
    Words words = launch_parameter_words(launch, kernel->entry);
    uint64_t bytes = 0;
    Range range = {0};
    VEC_EACH (word, words)
        if (*word - range.start >= range.size &&
            api.cuMemGetAddressRange(&range.start, &range.size, *word) == CUDA_SUCCESS)
            bytes += range.size;
    VEC_FREE(words);
    VEC_EACH (variable, runner->twin->bound)
        bytes += (*variable)->size;
    return bytes;
}

bool runner_prepare(Runner *runner, const Kernel *kernel, const Launch *launch, Error *error)
{
    const CUstream stream = kernel->context->work_stream;
    const uint32_t thinning = twin_thinning(runner->twin, reachable_bytes(runner, kernel, launch));
    runner->shape = launch->shape;
    return driver_ok(api.cuMemsetD32Async(runner->buffer, 0, 2 * runner->twin->buffer_words, stream),
                     "clearing its counters", error) &&
           driver_ok(api.cuMemsetD32Async(runner->buffer + TWIN_THINNING_WORD * sizeof(uint64_t), thinning, 1, stream),
                     "preparing its twin", error) &&
           share_variables(runner, kernel, error) &&
           driver_ok(api.cuStreamSynchronize(stream), "preparing its twin", error) &&
           (!kernel->traits.recurses || raise_stack_limit(runner, error));
}

void runner_release(Runner *runner)
{
    if (runner->former_stack_bytes)
        api.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, runner->former_stack_bytes);
    runner->former_stack_bytes = 0;
}

CUresult runner_wait(const Kernel *kernel, CUstream stream)
{
    if (!kernel->traits.may_wait)
        return api.cuStreamSynchronize(stream);
    const uint64_t deadline = clock_now_ns() + quiet_patience_ns();
    CUresult result;
    while ((result = api.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY && clock_now_ns() < deadline)
        usleep(POLL_US);
    if (result == CUDA_ERROR_NOT_READY)
        quiet_lose_patience();
    return result;
}

CUresult runner_cancel(const Runner *runner, const Kernel *kernel)
{
    const uint64_t stop = TWIN_CANCELLED;
    api.cuMemcpyHtoDAsync(runner->buffer + TWIN_STOP_WORD * sizeof stop, &stop, sizeof stop,
                          kernel->context->control_stream);
    api.cuStreamSynchronize(kernel->context->control_stream);
    return api.cuStreamSynchronize(kernel->context->work_stream);
}

static bool ran_to_the_end(const uint64_t *buffer, Error *error)
{
    if (buffer[TWIN_STOP_WORD] == TWIN_CANCELLED)
        return error_set(error, "it polls memory and did not end alone, so it may wait for the host or another kernel");
    return buffer[TWIN_STOP_WORD] == TWIN_RUNNING || error_set(error, "it traps or fails an assertion");
}

static uint64_t hash_rows(const CountSet *counts)
{
    uint64_t hash = 0;
    VEC_EACH (row, counts->rows)
        hash = hash_bytes(&row->counts, sizeof row->counts, hash + row->insn);
    return hash;
}

bool runner_log_counts(const Runner *runner, const Kernel *kernel, Counted *counted, Error *error)
{
    const CUstream stream = kernel->context->work_stream;
    uint64_t *buffer = alloc_resize(NULL, runner->twin->buffer_words, sizeof *buffer);
    const size_t size = runner->twin->buffer_words * sizeof *buffer;
    const bool ok = driver_ok(api.cuMemcpyDtoHAsync(buffer, runner->buffer, size, stream), "reading counts", error) &&
                    driver_ok(api.cuStreamSynchronize(stream), "reading counts", error) &&
                    ran_to_the_end(buffer, error);
    CountSet counts = {0};
    if (ok)
        twin_read(runner->twin, buffer, runner->shape.grid, runner->shape.block, &counts);
    const bool ran = ok && (counts.rows.count || error_set(error, "its twin did not run"));
    if (ran)
        *counted = (Counted){log_counts(session.log, kernel->facts->logged.id, &counts), hash_rows(&counts)};
    count_set_free(&counts);
    free(buffer);
    return ran;
}
