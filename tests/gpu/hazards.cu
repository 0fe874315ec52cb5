// Programs that a profiler could hang, crash or lead to other results. The argument names one; check.py runs each
// alone and under the gpu engine, and compares what it prints.
#include <assert.h>
#include <cooperative_groups.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

enum { BLOCKS = 8, THREADS = 128, WORDS = BLOCKS * THREADS, BYTES = WORDS * sizeof(unsigned) };

__managed__ unsigned managed_words[WORDS];

// Its branch depends on memory that it changes, so running it twice shows.
__global__ void collatz(unsigned *words)
{
    if (words[INDEX] % 2)
        words[INDEX] = 3 * words[INDEX] + 1;
    else
        while (words[INDEX] && words[INDEX] % 2 == 0)
            words[INDEX] /= 2;
}

__global__ void number(unsigned *words)
{
    words[INDEX] = INDEX + 1;
}

__global__ void spin(long long cycles)
{
    for (const long long start = clock64(); clock64() - start < cycles;)
        continue;
}

static void print_status(const char *what, cudaError_t status)
{
    printf("%s: %s\n", what, cudaGetErrorName(status));
}

static unsigned hash_of(const unsigned *words, cudaStream_t stream = 0)
{
    unsigned host[WORDS], hash = 2166136261u;
    cudaMemcpyAsync(host, words, BYTES, cudaMemcpyDefault, stream);
    if (cudaStreamSynchronize(stream) != cudaSuccess)
        return 0;
    for (unsigned word : host)
        hash = (hash ^ word) * 16777619u;
    return hash;
}

static void print_hash(const unsigned *words)
{
    printf("%08x\n", hash_of(words));
}

static unsigned *numbered()
{
    unsigned *words;
    cudaMalloc(&words, BYTES);
    number<<<BLOCKS, THREADS>>>(words);
    return words;
}

static void iterate(unsigned *words, int steps)
{
    number<<<BLOCKS, THREADS>>>(words);
    for (int i = 0; i < steps; i++)
        collatz<<<BLOCKS, THREADS>>>(words);
    print_hash(words);
}

static void repeats()
{
    iterate(numbered(), 100);
}

static void managed()
{
    unsigned *words;
    cudaMallocManaged(&words, BYTES);
    iterate(words, 5);
}

static void mapped()
{
    unsigned *words;
    cudaMallocHost(&words, BYTES);
    iterate(words, 5);
}

static void pool()
{
    for (int round = 0; round < 2; round++) {
        unsigned *words;
        cudaMallocAsync(&words, BYTES << round, 0);
        iterate(words, 2);
        cudaFreeAsync(words, 0);
    }
}

static void full_memory()
{
    size_t free_bytes, total_bytes;
    unsigned *words;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    cudaMalloc(&words, free_bytes / 10 * 6);
    iterate(words, 5);
}

__global__ void top_up()
{
    if (managed_words[INDEX] < 20)
        managed_words[INDEX] += INDEX;
}

static void managed_variable()
{
    for (int i = 0; i < 2; i++)
        top_up<<<1, 32>>>();
    print_status("wait", cudaDeviceSynchronize());
    print_hash(managed_words);
}

__global__ void follow(unsigned **table)
{
    table[INDEX % 2][INDEX] += 7;
}

// The pointers lie in memory, and one leads to the host.
static void pointers()
{
    unsigned *pointers[2] = {numbered()}, **table;
    cudaMalloc(&table, sizeof pointers);
    for (int on_host = 0; on_host < 2; on_host++) {
        on_host ? cudaMallocHost(&pointers[1], BYTES) : cudaMalloc(&pointers[1], BYTES);
        cudaMemset(pointers[1], 0, BYTES);
        cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
        follow<<<BLOCKS, THREADS>>>(table);
        print_hash(pointers[0]);
        print_hash(pointers[1]);
    }
}

static void graph()
{
    unsigned *words = numbered();
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 2; i++)
        collatz<<<BLOCKS, THREADS, 0, stream>>>(words);
    print_status("capture", cudaStreamEndCapture(stream, &graph));
    cudaGraphInstantiate(&instance, graph, 0);
    for (int i = 0; i < 3; i++)
        cudaGraphLaunch(instance, stream);
    collatz<<<BLOCKS, THREADS, 0, stream>>>(words);
    print_hash(words);
}

__global__ void add_to_first(unsigned *words, unsigned count)
{
    if (INDEX < count)
        words[INDEX] += count;
}

// Only parameters steer its kernels, so they are counted. Each node adds to so many words: in all 7 x 1024.
static void steady_graph()
{
    unsigned *words = numbered();
    cudaStream_t stream;
    cudaGraphExec_t instance = NULL;
    cudaStreamCreate(&stream);
    for (unsigned count : {WORDS / 4, WORDS / 2}) {
        cudaGraph_t graph;
        cudaGraphExecUpdateResultInfo update;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        add_to_first<<<BLOCKS, THREADS, 0, stream>>>(words, count);
        add_to_first<<<BLOCKS, THREADS, 0, stream>>>(words, WORDS / 2);
        print_status("capture", cudaStreamEndCapture(stream, &graph));
        print_status("define", instance ? cudaGraphExecUpdate(instance, graph, &update)
                                        : cudaGraphInstantiate(&instance, graph, 0));
        cudaGraphDestroy(graph);
        for (int i = 0; i < 4; i++)
            cudaGraphLaunch(instance, stream);
    }
    cudaGraphExecDestroy(instance);
    print_hash(words);
}

// Each block reads its neighbour's shared memory.
__global__ void swap_in_cluster(unsigned *words)
{
#if __CUDA_ARCH__ >= 900
    __shared__ unsigned own[THREADS];
    const cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    own[threadIdx.x] = words[INDEX];
    cluster.sync();
    words[INDEX] = cluster.map_shared_rank(own, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
#else
    words[INDEX]++;
#endif
}

// With clusters, and with a kernel that may start before the one before it has ended.
static void extended()
{
    unsigned *words = numbered();
    cudaLaunchAttribute attribute = {};
    const cudaLaunchConfig_t config = {BLOCKS, THREADS, 0, 0, &attribute, 1};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    print_status("swap", cudaLaunchKernelEx(&config, swap_in_cluster, words));
    print_status("cluster", cudaLaunchKernelEx(&config, collatz, words));
    print_hash(words);
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    print_status("early", cudaLaunchKernelEx(&config, collatz, words));
    print_hash(words);
}

// Kernels of four streams overlap, once they are no longer counted.
static void streams()
{
    cudaStream_t streams[4];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int i = 0; i < 8; i++)
        spin<<<1, 1, 0, streams[i % 4]>>>(4000000);
    print_status("end", cudaDeviceSynchronize());
}

__global__ void rotate(unsigned *words)
{
    const unsigned next = words[(INDEX + THREADS) % WORDS];
    cooperative_groups::this_grid().sync();
    if (INDEX < WORDS)
        words[INDEX] = next + 1;
}

// The grid fills the GPU, so a twin may take no more registers than the kernel.
static void cooperative()
{
    unsigned *words = numbered();
    int blocks, multiprocessors;
    void *arguments[] = {&words};
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate, THREADS, 0);
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    print_status("launch", cudaLaunchCooperativeKernel((void *)rotate, blocks * multiprocessors, THREADS, arguments));
    print_hash(words);
}

__global__ void use_much(unsigned *words)
{
    extern __shared__ unsigned tile[];
    unsigned held[40];
#pragma unroll
    for (int i = 0; i < 40; i++)
        held[i] = tile[15000 + threadIdx.x] = words[(threadIdx.x + i) % WORDS];
    __syncthreads();
    for (unsigned round = 0; round < held[0] % 4; round++)
#pragma unroll
        for (int i = 0; i < 40; i++)
            held[i] = held[i] * held[(i + 1) % 40] + tile[15000 + held[i] % WORDS];
    words[threadIdx.x] = held[7];
}

static void large_block()
{
    unsigned *words = numbered();
    use_much<<<1, WORDS, 64 << 10>>>(words);
    print_status("too much shared memory", cudaGetLastError());
    cudaFuncSetAttribute(use_much, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
    const cudaLaunchConfig_t config = {dim3(1), dim3(WORDS), 64 << 10};
    print_status("launch", cudaLaunchKernelEx(&config, use_much, words));
    print_hash(words);
}

__global__ void use_heap(unsigned *words)
{
    unsigned *own = (unsigned *)malloc(64);
    own[INDEX % 16] = words[INDEX];
    words[INDEX] += own[INDEX % 16];
    free(own);
    if (INDEX == 0)
        printf("from the heap\n");
}

static void heap()
{
    unsigned *words = numbered();
    for (int i = 0; i < 2; i++)
        use_heap<<<2, 32>>>(words);
    print_hash(words);
}

__device__ __noinline__ unsigned twice(unsigned value)
{
    return 2 * value;
}

__device__ unsigned (*operation)(unsigned) = twice;

__global__ void call_pointer(unsigned *words)
{
    words[INDEX] = operation(words[INDEX]);
}

static void function_pointer()
{
    unsigned *words = numbered();
    call_pointer<<<BLOCKS, THREADS>>>(words);
    print_hash(words);
}

__global__ void insist(const unsigned *words)
{
    assert(words[INDEX] != 5);
}

static void failed_assertion()
{
    insist<<<BLOCKS, THREADS>>>(numbered());
    print_status("launch", cudaGetLastError());
    print_status("wait", cudaDeviceSynchronize());
}

static void fault_in(void (*kernel)(unsigned *))
{
    numbered();
    kernel<<<BLOCKS, THREADS>>>(NULL);
    print_status("launch", cudaGetLastError());
    print_status("wait", cudaDeviceSynchronize());
}

static void fault()
{
    fault_in(number);
}

static void fault_in_rehearsal()
{
    fault_in(collatz);
}

__global__ void await(const volatile unsigned *flag)
{
    while (*flag != 77)
        continue;
}

__global__ void release(unsigned *flag)
{
    *flag = 77;
}

static void waits_for_host()
{
    unsigned *flag;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    await<<<1, 1>>>(flag);
    *(volatile unsigned *)flag = 77;
    print_status("wait", cudaDeviceSynchronize());
}

static void waits_for_kernel()
{
    unsigned *flag = numbered();
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    release<<<1, 1>>>(flag + 1); // loading it later would wait for the first kernel
    cudaDeviceSynchronize();
    await<<<1, 1, 0, streams[0]>>>(flag);
    release<<<1, 1, 0, streams[1]>>>(flag);
    print_status("wait", cudaDeviceSynchronize());
}

__global__ void idle()
{
}

// A launch of very many blocks is timed in CUPTI's serial mode, which must not hold the last kernel back.
static void waits_behind_crowd()
{
    constexpr unsigned CROWD = 1 << 18;
    unsigned *flag;
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc(&flag, 2 * sizeof *flag);
    cudaMemsetAsync(flag, 0, sizeof *flag, streams[0]);
    release<<<1, 1, 0, streams[0]>>>(flag + 1);
    idle<<<CROWD, THREADS, 0, streams[0]>>>();
    cudaDeviceSynchronize();
    await<<<1, 1, 0, streams[0]>>>(flag);
    idle<<<CROWD, THREADS, 0, streams[0]>>>();
    release<<<1, 1, 0, streams[1]>>>(flag);
    print_status("wait", cudaDeviceSynchronize());
}

static void threads()
{
    std::thread workers[4];
    unsigned hashes[4] = {0};
    for (int t = 0; t < 4; t++)
        workers[t] = std::thread([t, &hashes] {
            for (int round = 0; round < 10; round++) {
                unsigned *words;
                cudaMalloc(&words, BYTES);
                number<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(words);
                for (int i = 0; i < 5; i++)
                    collatz<<<1 + t, THREADS, 0, cudaStreamPerThread>>>(words);
                hashes[t] += hash_of(words, cudaStreamPerThread);
                cudaFree(words);
            }
        });
    for (int t = 0; t < 4; t++) {
        workers[t].join();
        printf("%08x\n", hashes[t]);
    }
}

static void reset()
{
    for (int round = 0; round < 2; round++) {
        iterate(numbered(), 2);
        print_status("reset", cudaDeviceReset());
    }
}

static void forks()
{
    iterate(numbered(), 2);
    fflush(stdout);
    if (fork() == 0)
        exit(0);
    wait(NULL);
    iterate(numbered(), 2);
}

static void ends_early()
{
    numbered();
    spin<<<1, 1>>>(1000);
    cudaDeviceSynchronize();
    spin<<<2, 1>>>(100000000);
}

// Killed while a kernel runs, whose record shares a buffer with the finished ones.
static void killed()
{
    for (int i = 0; i < 20; i++)
        spin<<<1, 1>>>(1000);
    spin<<<1, 1>>>(1000000000);
    usleep(200000);
    raise(SIGKILL);
}

// The first launch of a kernel, between the program's own events. Prints the time to standard error.
static void events()
{
    cudaEvent_t start, end;
    cudaFuncAttributes loaded;
    float milliseconds;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    cudaFuncGetAttributes(&loaded, spin);
    numbered();
    cudaEventRecord(start);
    spin<<<1, 1>>>(20000000);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&milliseconds, start, end);
    fprintf(stderr, "events: %f ms\n", milliseconds);
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {SCENARIO(repeats),
                     SCENARIO(managed),
                     SCENARIO(mapped),
                     SCENARIO(pool),
                     SCENARIO(full_memory),
                     SCENARIO(managed_variable),
                     SCENARIO(pointers),
                     SCENARIO(graph),
                     SCENARIO(steady_graph),
                     SCENARIO(extended),
                     SCENARIO(streams),
                     SCENARIO(cooperative),
                     SCENARIO(large_block),
                     SCENARIO(heap),
                     SCENARIO(function_pointer),
                     SCENARIO(failed_assertion),
                     SCENARIO(fault),
                     SCENARIO(fault_in_rehearsal),
                     SCENARIO(waits_for_host),
                     SCENARIO(waits_for_kernel),
                     SCENARIO(waits_behind_crowd),
                     SCENARIO(threads),
                     SCENARIO(reset),
                     SCENARIO(forks),
                     SCENARIO(ends_early),
                     SCENARIO(killed),
                     SCENARIO(events)};
    for (const auto &scenario : scenarios)
        if (argc == 2 && strcmp(argv[1], scenario.name) == 0) {
            scenario.run();
            return 0;
        }
    fprintf(stderr, "usage: hazards SCENARIO\n");
    return 2;
}
