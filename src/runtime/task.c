#include "runtime/task.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "runtime/check/transfers.h"
#include "runtime/costs.h"
#include "runtime/launch.h"
#include "runtime/managed.h"
#include "runtime/memory.h"
#include "runtime/recording.h"
#include "runtime/stream.h"

size_t extent_volume(struct cudaExtent extent)
{
    return extent.width * extent.height * extent.depth;
}

static char *row_at(Rows rows, size_t y, size_t z)
{
    return host_bytes(rows.base + y * rows.pitch + z * rows.slice_pitch);
}

static void copy_rows(Rows to, Rows from, struct cudaExtent extent)
{
    for (size_t z = 0; z < extent.depth; z++)
        for (size_t y = 0; y < extent.height; y++)
            memmove(row_at(to, y, z), row_at(from, y, z), extent.width);
}

static void fill_row(char *row, const Fill *fill)
{
    if (fill->element_bytes == 1 || !fill->value)
        memset(row, (int)fill->value, fill->extent.width * fill->element_bytes);
    else
        for (size_t x = 0; x < fill->extent.width; x++)
            memcpy(row + x * fill->element_bytes, &fill->value, fill->element_bytes);
}

void copy_stage(Copy *copy)
{
    const struct cudaExtent extent = copy->extent;
    const Rows stage = {alloc_resize(NULL, extent_volume(extent), 1), extent.width, extent.width * extent.height};
    copy_rows(stage, copy->from, extent);
    copy->from = stage;
    copy->staged = true;
}

Task task_of_store(void *word, uint32_t value)
{
    return (Task){TASK_FILL, .fill = {{word, 0, 0}, {1, 1, 1}, value, sizeof value, .internal = true}};
}

Task task_clone(const Task *task)
{
    Task clone = *task;
    if (task->kind == TASK_LAUNCH) {
        clone.launch.parameters = alloc_zeroed(task->launch.parameter_bytes + 1, 1);
        memcpy(clone.launch.parameters, task->launch.parameters, task->launch.parameter_bytes);
    } else if (task->kind == TASK_COPY && task->copy.staged) {
        copy_stage(&clone.copy);
    } else if (task->kind == TASK_HOLD) {
        allocation_retain(task->held);
    }
    return clone;
}

static void free_bodies(const Branch *branch)
{
    for (uint32_t i = 0; i < branch->body_count; i++) {
        VEC_EACH (step, branch->bodies[i])
            task_free(step);
        VEC_FREE(branch->bodies[i]);
    }
    free(branch->bodies);
}

void task_free(Task *task)
{
    if (task->kind == TASK_LAUNCH)
        free(task->launch.parameters);
    else if (task->kind == TASK_COPY && task->copy.staged)
        free(task->copy.from.base);
    else if (task->kind == TASK_HOLD)
        allocation_release(task->held);
    else if (task->kind == TASK_BRANCH)
        free_bodies(&task->branch);
    *task = (Task){.kind = TASK_MARK};
}

bool task_may_signal(const Task *task)
{
    if (task->kind == TASK_LAUNCH)
        return task->launch.function->signalling != SIGNALS_NEVER;
    return task->kind == TASK_HOST_CALL || task->kind == TASK_WATCH || task->kind == TASK_BRANCH;
}

/* A copy or fill within a GPU is a kernel of CUDA's own. */
static Moment book_in_device(Gpu *gpu, Moment earliest, uint64_t ns, uint64_t bytes)
{
    enum { BYTES_PER_BLOCK = 4096 };
    return engine_book(&gpu->compute, earliest, ns,
                       engine_share(bytes / BYTES_PER_BLOCK + 1, runtime.device.multiprocessors));
}

static Moment book_copy(const Copy *copy, Gpu *gpu, Moment earliest, uint64_t ns)
{
    switch (copy->direction) {
    case DIRECTION_IN_HOST: return earliest;
    case DIRECTION_IN_DEVICE: return book_in_device(gpu, earliest, ns, extent_volume(copy->extent));
    case DIRECTION_TO_HOST: return engine_book(&gpu->download, earliest, ns, WHOLE_ENGINE);
    default: return engine_book(&gpu->upload, earliest, ns, WHOLE_ENGINE);
    }
}

/* Copies and fills pass through L2. Rows with gaps between them count as if there were none. */
static void warm_caches(const Job *job, Rows rows, size_t bytes)
{
    exec_memory_touched(job->stream->context->gpu->memory, stream_caches(job->stream), rows.base, bytes);
}

static Moment run_copy(const Copy *copy, const Job *job, Moment earliest)
{
    if (copy->managed)
        earliest = managed_begin_work(job, earliest);
    runtime_unlock();
    copy_rows(copy->to, copy->from, copy->extent);
    runtime_lock();
    if (copy->managed)
        earliest = managed_end_work(job, earliest);
    const uint64_t bytes = extent_volume(copy->extent), ns = cost_of_copy(copy->direction, copy->memory, bytes);
    warm_caches(job, copy->from, bytes);
    warm_caches(job, copy->to, bytes);
    const Moment start = book_copy(copy, job->stream->context->gpu, earliest, ns);
    LogEvent event = job_event(job, EVENT_COPY, start, ns);
    event.direction = copy->direction;
    event.memory = copy->memory;
    event.bytes = bytes;
    if (job->origin.recorded)
        log_event(runtime.log, &event);
    return moment_after(start, ns);
}

static Moment run_fill(const Fill *fill, const Job *job, Moment earliest)
{
    if (fill->managed)
        earliest = managed_begin_work(job, earliest);
    runtime_unlock();
    for (size_t z = 0; z < fill->extent.depth; z++)
        for (size_t y = 0; y < fill->extent.height; y++)
            fill_row(row_at(fill->to, y, z), fill);
    runtime_lock();
    if (fill->managed)
        earliest = managed_end_work(job, earliest);
    if (fill->internal)
        return earliest;
    const uint64_t bytes = extent_volume(fill->extent) * fill->element_bytes, ns = cost_of_fill(bytes);
    warm_caches(job, fill->to, bytes);
    const Moment start = book_in_device(job->stream->context->gpu, earliest, ns, bytes);
    LogEvent event = job_event(job, EVENT_MEMSET, start, ns);
    event.memory = fill->managed ? MEMORY_MANAGED : MEMORY_DEVICE;
    event.bytes = bytes;
    if (job->origin.recorded)
        log_event(runtime.log, &event);
    return moment_after(start, ns);
}

static Moment run_host_call(const HostCall *call, cudaError_t fault, Moment earliest)
{
    runtime_flush_output();
    managed_expose();
    caller.in_callback = true;
    host_clock_begin(&caller.clock, earliest); /* the function may make NVTX ranges */
    const uint64_t began_at = caller.clock.left_at;
    runtime_unlock();
    if (call->callback)
        call->callback(call->stream, fault, call->data);
    else if (!fault)
        call->function(call->data);
    earliest.ns += host_code_ns(clock_now_ns() - began_at);
    runtime_lock();
    caller.in_callback = false;
    caller.clock = (HostClock){0};
    return earliest;
}

static bool passes(const Watch *watch)
{
    const uint32_t word = *(const _Atomic uint32_t *)host_bytes((const void *)watch->word);
    switch (watch->test) {
    case WATCH_REACHED: return (int32_t)(word - watch->value) >= 0;
    case WATCH_EQUAL: return word == watch->value;
    case WATCH_ANY_SET: return word & watch->value;
    default: return ~(word | watch->value);
    }
}

static void run_watch(const Watch *watch, const Context *context)
{
    enum { POLL_NS = 100000 };
    while (!passes(watch) && !context->fault) {
        runtime_unlock();
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
        runtime_lock();
    }
}

static Moment run_branch(const Branch *branch, const Job *job, Moment now)
{
    uint32_t body;
    do {
        /* An if has its then and else, and a loop has only a then. */
        const uint32_t condition = *(const uint32_t *)host_bytes(branch->condition);
        body = branch->type == cudaGraphCondTypeSwitch ? condition : !condition;
        if (body < branch->body_count)
            VEC_EACH (step, branch->bodies[body])
                now = task_run(step, job, now);
    } while (branch->type == cudaGraphCondTypeWhile && body == 0 && !job->stream->context->fault);
    return now;
}

/* A graph's work is laid out beforehand, so one piece follows another at once. */
static Moment run_on_gpu(const Task *task, const Job *job, Moment earliest)
{
    if (!job->origin.in_graph)
        earliest = moment_after(earliest, cost_of_dispatch());
    if (job->clock && task->kind == TASK_COPY)
        check_copy(task, job);
    if (job->clock && task->kind == TASK_FILL)
        check_fill(task, job);
    const Moment end = task->kind == TASK_COPY     ? run_copy(&task->copy, job, earliest)
                       : task->kind == TASK_FILL   ? run_fill(&task->fill, job, earliest)
                       : task->kind == TASK_LAUNCH ? launch_run(task, job, earliest)
                                                   : managed_prefetch(&task->prefetch, job, earliest);
    if (job->origin.recorded)
        recording_add_work(job, end);
    return end;
}

Moment task_run(const Task *task, const Job *job, Moment earliest)
{
    const Context *context = job->stream->context;
    if (task->kind == TASK_HOST_CALL)
        return run_host_call(&task->host, context->fault, earliest);
    if (context->fault)
        return earliest;
    switch (task->kind) {
    case TASK_MARK:
    case TASK_HOLD: return earliest;
    case TASK_WATCH: run_watch(&task->watch, context); return earliest;
    case TASK_BRANCH: return run_branch(&task->branch, job, earliest);
    default: return run_on_gpu(task, job, earliest);
    }
}
