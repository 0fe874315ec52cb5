#include "inject/compiler.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "inject/session.h"
#include "toolchain/toolchain.h"

enum { MOST_WORKERS = 12, NICENESS = 5, SLOW_NS = 8000000 };

typedef enum JobState { JOB_WAITING, JOB_RUNNING, JOB_DONE } JobState;

typedef struct Job {
    const Context *context;
    JobState state;
    Text ptx, cubin; /* the cubin stays empty if it cannot be made */
} Job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static VEC(Job *) jobs; /* oldest first */
static unsigned workers;
static pid_t owner;

static void compile(Job *job)
{
    CUlinkState link;
    void *cubin;
    size_t size;
    if (api.cuCtxSetCurrent(job->context->handle) != CUDA_SUCCESS ||
        api.cuLinkCreate(0, NULL, NULL, &link) != CUDA_SUCCESS)
        return;
    if (api.cuLinkAddData(link, CU_JIT_INPUT_PTX, job->ptx.bytes, job->ptx.length + 1, NULL, 0, NULL, NULL) ==
            CUDA_SUCCESS &&
        api.cuLinkComplete(link, &cubin, &size) == CUDA_SUCCESS)
        text_append(&job->cubin, cubin, size);
    api.cuLinkDestroy(link);
}

static Job *next_job(void)
{
    VEC_EACH (job, jobs)
        if ((*job)->state == JOB_WAITING)
            return *job;
    return NULL;
}

static void *work(void *unused)
{
    doing_own_work = true;
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
    pthread_mutex_lock(&lock);
    for (Job *job; (job = next_job());) {
        job->state = JOB_RUNNING;
        pthread_mutex_unlock(&lock);
        compile(job);
        pthread_mutex_lock(&lock);
        job->state = JOB_DONE;
        pthread_cond_broadcast(&progress);
    }
    workers--;
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
    return unused;
}

void compiler_stop(void)
{
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&lock);
    VEC_EACH (job, jobs)
        (*job)->state = (*job)->state == JOB_WAITING ? JOB_DONE : (*job)->state;
    while (workers)
        pthread_cond_wait(&progress, &lock);
    pthread_mutex_unlock(&lock);
}

static unsigned spare_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) - 1 : 0;
}

void compiler_work_ahead(const Context *context, Text *ptx)
{
    Job *job = alloc_zeroed(1, sizeof *job);
    *job = (Job){.context = context, .ptx = *ptx};
    *ptx = (Text){0};
    pthread_mutex_lock(&lock);
    if (!owner) {
        owner = getpid();
        atexit(compiler_stop);
    }
    VEC_PUSH(jobs, job);
    if (workers < MIN_OF(spare_cores(), MOST_WORKERS))
        workers += session_start_thread(work, NULL);
    pthread_mutex_unlock(&lock);
}

/* What was compiled ahead for this text; empty if nothing was. */
static Text take_cubin(const Context *context, const Text *ptx)
{
    Job *job = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !job && i < jobs.count; i++)
        if (jobs.items[i]->context == context && strcmp(jobs.items[i]->ptx.bytes, ptx->bytes) == 0) {
            job = jobs.items[i];
            VEC_REMOVE(jobs, i);
        }
    while (job && job->state == JOB_RUNNING)
        pthread_cond_wait(&progress, &lock);
    pthread_mutex_unlock(&lock);
    const Text cubin = job ? job->cubin : (Text){0};
    if (job)
        text_free(&job->ptx);
    free(job);
    return cubin;
}

static bool load_cubin(Text *cubin, CUmodule *module)
{
    const bool loaded = cubin->length && api.cuModuleLoadDataEx(module, cubin->bytes, 0, NULL, NULL) == CUDA_SUCCESS;
    text_free(cubin);
    return loaded;
}

/* The driver keeps what it compiles in a cache on disk. PTX that is newer than the driver goes to ptxas. */
static bool load_ptx(const Context *context, const Text *ptx, CUmodule *module, Error *error)
{
    char messages[512] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {messages, (void *)(sizeof messages - 1)};
    const CUresult result = api.cuModuleLoadDataEx(module, ptx->bytes, COUNT_OF(options), options, values);
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
        result == CUDA_ERROR_JIT_COMPILATION_DISABLED) {
        Text cubin = {0};
        if (!toolchain_assemble(ptx->bytes, ptx->length, context->device->sm, &cubin, error))
            return error_prefix(error, "the driver cannot compile its PTX, and ptxas could not either");
        return load_cubin(&cubin, module) || error_set(error, "the driver takes neither its PTX nor ptxas's code");
    }
    if (result != CUDA_SUCCESS && *messages)
        return error_set(error, "its twin did not compile: %.*s", (int)strcspn(messages, "\n"), messages);
    return driver_ok(result, "loading its twin", error);
}

bool compiler_load(const Context *context, const Text *ptx, CUmodule *module, bool *was_slow, Error *error)
{
    const uint64_t start_ns = clock_now_ns();
    Text cubin = take_cubin(context, ptx);
    const bool loaded = load_cubin(&cubin, module) || load_ptx(context, ptx, module, error);
    *was_slow = clock_now_ns() - start_ns > SLOW_NS;
    return loaded;
}
