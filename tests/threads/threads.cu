// Host threads that use CUDA at once, in the ways that CUDA allows. It is built with ThreadSanitizer.
// With an argument it also has a race of its own, to show that the sanitizer is watching.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 12, BLOCKS = 48, BLOCK = 128, N = BLOCKS * BLOCK };

#define CHECK(condition) ((condition) ? (void)0 : (void)(fprintf(stderr, "failed at line %d\n", __LINE__), exit(1)))
#define OK(call) CHECK((call) == cudaSuccess)

// The stub that nvcc writes for a kernel stores to a static variable at each launch, also on a real GPU.
extern "C" const char *__tsan_default_suppressions() // NOLINT(bugprone-reserved-identifier)
{
    return "race_top:__device_stub_";
}

__device__ int total;

__global__ void add(int *values, int amount)
{
    __shared__ int tile[BLOCK];
    int *own = &values[blockIdx.x * BLOCK];
    tile[threadIdx.x] = own[threadIdx.x] + amount;
    __syncthreads();
    own[threadIdx.x] = tile[BLOCK - 1 - threadIdx.x];
    if (threadIdx.x == 0)
        atomicAdd(&total, 1);
}

static pthread_barrier_t all_started;
static cudaEvent_t shared_event;
static volatile int unguarded;

static void count_callback(void *calls)
{
    ++*(int *)calls;
}

static void by_stream(cudaStream_t stream)
{
    int *device, *pinned, calls = 0;
    OK(cudaMallocAsync(&device, N * sizeof(int), stream));
    OK(cudaMallocHost(&pinned, N * sizeof(int)));
    OK(cudaMemsetAsync(device, 0, N * sizeof(int), stream));
    add<<<BLOCKS, BLOCK, 0, stream>>>(device, 2);
    OK(cudaMemcpyAsync(pinned, device, N * sizeof(int), cudaMemcpyDeviceToHost, stream));
    OK(cudaLaunchHostFunc(stream, count_callback, &calls));
    OK(cudaFreeAsync(device, stream));
    OK(cudaEventRecord(shared_event, stream));
    while (cudaStreamQuery(stream) == cudaErrorNotReady)
        continue;
    CHECK(pinned[N - 1] == 2 && calls == 1);
    OK(cudaFreeHost(pinned));
}

static void by_graph(cudaStream_t stream)
{
    int *managed;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaMallocManaged(&managed, N * sizeof(int)));
    for (int i = 0; i < N; i++)
        managed[i] = 1;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    add<<<BLOCKS, BLOCK, 0, stream>>>(managed, 3);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaStreamWaitEvent(stream, shared_event));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    CHECK(managed[N / 2] == 4);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(managed));
}

static void by_default_stream(void)
{
    int *device, host[N] = {5};
    OK(cudaMalloc(&device, sizeof host));
    OK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    add<<<BLOCKS, BLOCK>>>(device, 1);
    OK(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
    CHECK(host[BLOCK - 1] == 6);
    OK(cudaFree(device));
}

static void *work(void *races)
{
    if (races)
        unguarded = 1;
    pthread_barrier_wait(&all_started);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    pthread_once(&once, [] { OK(cudaEventCreate(&shared_event)); });
    for (int round = 0; round < ROUNDS; round++) {
        nvtxRangePushA("round");
        OK(cudaProfilerStart());
        by_stream(stream);
        by_graph(stream);
        by_default_stream();
        nvtxRangePop();
    }
    OK(cudaStreamDestroy(stream));
    return NULL;
}

int main(int argc, char **argv)
{
    nvtxMarkA("start"); // NVTX fills its table of functions at the first call, and takes no lock to read it
    pthread_barrier_init(&all_started, NULL, THREADS);
    pthread_t threads[THREADS];
    for (pthread_t &thread : threads)
        pthread_create(&thread, NULL, work, argc > 1 ? argv[1] : NULL);
    for (pthread_t thread : threads)
        pthread_join(thread, NULL);
    int blocks;
    OK(cudaMemcpyFromSymbol(&blocks, total, sizeof blocks));
    printf("%d launches\n", blocks / BLOCKS);
}
