/* A program for the mock driver: client PTX STEP...
 * A step is the name of one of hard.cu's kernels, to launch it, one of the words below, or +NAME and - for
 * the start and end of an NVTX range. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"
#include "gpu/mock/mock.h"

enum { WORDS = 1 << 14, BYTES = WORDS * sizeof(uint32_t) };

static const char *ptx_path;
static CUmodule module;
static CUdeviceptr in, out, ballast;
static CUstream stream;
static int n = 32;

static void ignore_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

static void start_own_profiler(void)
{
    cuptiSubscribe(NULL, ignore_call, NULL);
}

static void load(void)
{
    Text ptx = {0};
    Error error;
    CUdeviceptr strides;
    if (!file_read(ptx_path, SIZE_MAX, &ptx, &error) || cuModuleLoadDataEx(&module, ptx.bytes, 0, NULL, NULL) ||
        cuModuleGetGlobal(&strides, NULL, module, "strides"))
        exit(1);
    memset(ptx.bytes, 0, ptx.length);
    text_free(&ptx);
    cuMemcpyHtoDAsync(strides, (uint32_t[]){8, 8, 8, 8}, 4 * sizeof(uint32_t), NULL);
}

static void launch(const char *name)
{
    CUfunction function;
    CUdeviceptr visits;
    size_t size;
    if (cuModuleGetFunction(&function, module, name) || cuModuleGetGlobal(&visits, &size, module, "visits"))
        exit(1);
    const CUresult launched = cuLaunchKernel(function, 3, 1, 1, 80, 1, 1, 0, stream, (void *[]){&in, &out, &n}, NULL);
    const CUresult waited = cuStreamSynchronize(stream);
    const uint64_t hash = hash_bytes((void *)out, BYTES, hash_bytes((void *)visits, size, 0));
    printf("%s: %d, %d, %llx\n", name, launched, waited, waited ? 0 : (unsigned long long)hash);
}

static void flood(void)
{
    CUfunction function;
    cuModuleGetFunction(&function, module, "wide_partial");
    for (int i = 0; i < 100000; i++)
        cuLaunchKernel(function, 3, 1, 1, 80, 1, 1, 0, MOCK_HOLLOW_STREAM, (void *[]){&in, &out, &n}, NULL);
}

static void launch_hollow(const char *name, unsigned blocks)
{
    CUfunction function;
    cuModuleGetFunction(&function, module, name);
    cuLaunchKernel(function, blocks, 1, 1, 256, 1, 1, 0, MOCK_HOLLOW_STREAM, (void *[]){&in, &out, &n}, NULL);
}

static void replay_capture(void)
{
    CUgraph graph;
    CUgraphExec exec;
    if (cuStreamEndCapture(stream, &graph) || cuGraphInstantiateWithFlags(&exec, graph, 0))
        exit(1);
    for (int i = 0; i < 3; i++)
        cuGraphLaunch(exec, stream);
    cuGraphExecDestroy(exec);
}

/* Each thread has its own stream. */
static void *launch_alongside(void *function)
{
    CUstream own_stream;
    if (cuStreamCreate(&own_stream, 0))
        exit(1);
    for (unsigned i = 0; i < 20; i++) {
        nvtxRangePushA("round");
        if (cuLaunchKernel(function, 1 + i % 3, 1, 1, 80, 1, 1, 0, own_stream, (void *[]){&in, &out, &n}, NULL) ||
            cuStreamSynchronize(own_stream))
            exit(1);
        nvtxRangePop();
    }
    return NULL;
}

static void launch_from_threads(void)
{
    CUfunction function;
    pthread_t threads[3];
    nvtxMarkA("start"); /* NVTX takes no lock to set itself up */
    if (cuModuleGetFunction(&function, module, "constant_strides"))
        exit(1);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, launch_alongside, function);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    puts("60 launches");
}

static void take_step(const char *step)
{
    if (strcmp(step, "managed") == 0) {
        cuMemFree(out);
        cuMemAllocManaged(&out, BYTES, 0);
    } else if (strcmp(step, "fill") == 0) {
        cuMemAlloc(&ballast, 10 << 20);
    } else if (strcmp(step, "free") == 0) {
        cuMemFree(ballast);
    } else if (strcmp(step, "reload") == 0) {
        cuModuleUnload(module);
        load();
    } else if (strcmp(step, "capture") == 0) {
        cuStreamCreate(&stream, 0);
        cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    } else if (strcmp(step, "replay") == 0) {
        replay_capture();
    } else if (strcmp(step, "flood") == 0) {
        flood();
    } else if (strcmp(step, "crowd") == 0) {
        launch_hollow("wide_partial", 1 << 16);
    } else if (strcmp(step, "few") == 0) {
        launch_hollow("atomics", 1 << 10);
    } else if (strcmp(step, "room") == 0) {
        size_t free_bytes, total_bytes;
        cuMemGetInfo(&free_bytes, &total_bytes);
        printf("%zu bytes are free\n", free_bytes);
    } else if (strcmp(step, "quit") == 0) {
        fflush(stdout);
        _exit(0);
    } else if (strcmp(step, "exec") == 0) {
        fflush(stdout);
        execvp("true", (char *[]){"true", NULL});
    } else if (strcmp(step, "terminate") == 0) {
        raise(SIGTERM);
    } else if (strcmp(step, "stream") == 0) {
        cuStreamCreate(&stream, 0);
    } else if (strcmp(step, "upload") == 0) {
        cuMemcpyHtoDAsync(out, (uint32_t[25]){0}, 25 * sizeof(uint32_t), stream);
    } else if (strcmp(step, "start") == 0) {
        cuProfilerStart();
    } else if (strcmp(step, "stop") == 0) {
        cuProfilerStop();
    } else if (strcmp(step, "profiler") == 0) {
        start_own_profiler();
    } else if (*step == '+') {
        nvtxRangePushA(step + 1);
    } else if (*step == '-') {
        nvtxRangePop();
    } else if (strcmp(step, "threads") == 0) {
        launch_from_threads();
    } else if (strcmp(step, "null") == 0) {
        in = 0;
    } else if (strcmp(step, "less") == 0) {
        n -= 8;
    } else if (strcmp(step, "kill") == 0) {
        sleep(1);
        raise(SIGKILL);
    } else {
        launch(step);
    }
}

int main(int argc, char **argv)
{
    ptx_path = argv[1];
    if (getenv("OWN_PROFILER"))
        start_own_profiler();
    if (cuInit(0) || cuMemAlloc(&in, BYTES) || cuMemAlloc(&out, BYTES))
        return 1;
    for (uint32_t i = 0; i < WORDS; i++)
        ((uint32_t *)in)[i] = (i + 1) * 2654435761u >> 9;
    load();
    for (int i = 2; i < argc; i++)
        take_step(argv[i]);
    return 0;
}
