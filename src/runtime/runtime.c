#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "record/settings.h"
#include "runtime/calls.h"
#include "runtime/check/calls.h"
#include "runtime/context.h"
#include "runtime/managed.h"
#include "runtime/queue.h"
#include "runtime/recording.h"

Runtime runtime = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local Caller caller;

static Map handles[HANDLE_KIND_COUNT];

void runtime_lock(void)
{
    pthread_mutex_lock(&runtime.lock);
}

void runtime_unlock(void)
{
    pthread_mutex_unlock(&runtime.lock);
}

uint64_t caller_id(void)
{
    static uint64_t callers;
    if (!caller.id)
        caller.id = ++callers;
    return caller.id;
}

static _Noreturn void give_up(const Error *error)
{
    fprintf(stderr, "lanewise: %s\n", error->message);
    _exit(EXIT_OWN_FAILURE);
}

/* As on a real GPU, a child cannot use CUDA once its parent has. */
static void after_fork_in_child(void)
{
    runtime.forked = runtime.started;
    runtime.log = NULL;
    calls_forget_log();
    text_clear(&runtime.output);
    runtime_unlock();
}

LogWriter *runtime_log(void)
{
    static bool watches_forks;
    if (runtime.log)
        return runtime.log;
    Error error;
    const char *folder = getenv(ENV_LOG_FOLDER);
    if (!folder)
        error_set(&error, "%s is not set. Start the program with `lanewise run`, and let it keep its environment.",
                  ENV_LOG_FOLDER);
    else
        runtime.log = log_open(folder, ENGINE_CPU, &error);
    if (!runtime.log)
        give_up(&error);
    log_clock(runtime.log, caller.clock.now.ns);
    recording_open();
    findings_open(runtime.log);
    if (!watches_forks)
        pthread_atfork(runtime_lock, runtime_unlock, after_fork_in_child);
    watches_forks = true;
    return runtime.log;
}

cudaError_t runtime_refuse(const char *format, ...)
{
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    log_note(runtime_log(), NOTE_REFUSAL, LOG_UNKNOWN, "%s", text_string(&message));
    text_free(&message);
    return cudaErrorNotSupported;
}

cudaError_t refuse_feature(const char *feature)
{
    return runtime_refuse("%s: the cpu engine does not support %s. Run the program on a GPU, with --engine gpu.",
                          caller.call.entry->name, feature);
}

static void add_gpu(int slot)
{
    Gpu *gpu = &runtime.gpus[runtime.gpu_count];
    *gpu = (Gpu){.ordinal = runtime.gpu_count++, .slot = slot, .memory = exec_memory_create()};
    gpu->primary = context_create(gpu);
    const Device *device = &runtime.device;
    log_device(runtime.log, &(LogDevice){(uint32_t)gpu->ordinal, device->name, device->sm, device->multiprocessors});
}

/* As in CUDA, the list ends at the first word that names no GPU, and a repeat leaves none. */
static void add_visible_gpus(const char *list, int count)
{
    int slots[MAX_GPUS], visible = 0;
    for (uint64_t seen = 0; *list; list += *list == ',') {
        char *end;
        const long slot = strtol(list, &end, 10);
        if (end == list || slot < 0 || slot >= count)
            break;
        if (seen >> slot & 1)
            return;
        seen |= UINT64_C(1) << slot;
        slots[visible++] = (int)slot;
        list = end + strcspn(end, ",");
    }
    for (int i = 0; i < visible; i++)
        add_gpu(slots[i]);
}

static void add_gpus(void)
{
    const char *setting = getenv(ENV_GPUS), *visible = getenv("CUDA_VISIBLE_DEVICES");
    const long wanted = setting ? strtol(setting, NULL, 10) : 1;
    const int count = (int)MAX_OF(1, MIN_OF(wanted, MAX_GPUS));
    if (visible)
        add_visible_gpus(visible, count);
    else
        for (int slot = 0; slot < count; slot++)
            add_gpu(slot);
    if (!runtime.gpu_count)
        log_note(runtime.log, NOTE_FAULT, LOG_UNKNOWN,
                 "CUDA_VISIBLE_DEVICES=%s hides every virtual GPU from the program. Unset it, or raise --gpus.",
                 visible);
}

cudaError_t runtime_start(void)
{
    if (!runtime.started) {
        Error error;
        const char *name = getenv(ENV_GPU);
        runtime_log();
        if (!device_find(name ? name : DEVICE_DEFAULT, &runtime.device, &error) ||
            !kernel_filter_init(&runtime.filter, getenv(ENV_KERNEL), &error))
            give_up(&error);
        if (!model_target(&runtime.device, &runtime.target, &error))
            log_note(runtime.log, NOTE_WARNING, LOG_UNKNOWN, "Times are modelled from the data sheet: %s",
                     error.message);
        add_gpus();
        runtime.started = true;
    }
    return runtime.gpu_count ? cudaSuccess : cudaErrorNoDevice;
}

__attribute__((destructor)) static void finish_at_exit(void)
{
    /* Only a signal handler can exit from inside a call, and then the lock may be this thread's. */
    if (!runtime.log || caller.call.entry)
        return;
    runtime_lock();
    if (queue_finish_all())
        managed_settle();
    check_at_exit();
    runtime_unlock();
    recording_finish();
}

Gpu *runtime_gpu(int ordinal)
{
    return ordinal >= 0 && ordinal < runtime.gpu_count ? &runtime.gpus[ordinal] : NULL;
}

void runtime_flush_output(void)
{
    if (!runtime.output.length)
        return;
    fwrite(runtime.output.bytes, 1, runtime.output.length, stdout);
    fflush(stdout);
    text_clear(&runtime.output);
}

void handle_set(HandleKind kind, const void *handle, void *object)
{
    *map_entry(&handles[kind], &handle, sizeof handle) = (uintptr_t)object;
}

void *handle_get(HandleKind kind, const void *handle)
{
    const uint64_t *object = map_find(&handles[kind], &handle, sizeof handle);
    return object ? (void *)(uintptr_t)*object : NULL;
}

void *handle_new(HandleKind kind, size_t size)
{
    void *object = alloc_zeroed(1, size);
    handle_set(kind, object, object);
    return object;
}

void handle_delete(HandleKind kind, void *object)
{
    handle_set(kind, object, NULL);
    free(object);
}
