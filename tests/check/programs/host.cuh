// The host's mistakes: calls, frees, waits and streams.
#include <cassert>

CASE(copy_one_byte_over)
{
    Array<int> data(16);
    char host[65] = {};
    fill<<<1, 16>>>(data.at, 16, 0);
    cudaMemcpy(host, data.at, sizeof host, cudaMemcpyDeviceToHost); // BUG copy_one_byte_over out-of-bounds
}

CASE(memset_over)
{
    Array<int> data(16);
    fill<<<1, 16>>>(data.at, 16, 0);
    cudaMemset(data.at + 8, 0, 16 * sizeof(int)); // BUG memset_over out-of-bounds
}

__constant__ int settings[4];

CASE(symbol_copy_over)
{
    const int values[5] = {};
    cudaMemcpyToSymbol(settings, values, sizeof values); // BUG symbol_copy_over out-of-bounds
}

CASE(copy_from_freed)
{
    int *data, host;
    cudaMalloc(&data, sizeof host);
    cudaFree(data);
    cudaMemcpy(&host, data, sizeof host, cudaMemcpyDeviceToHost); // BUG copy_from_freed use-after-free
}

CASE(double_free)
{
    int *data;
    cudaMalloc(&data, 64);
    cudaFree(data);
    cudaFree(data); // BUG double_free use-after-free
}

CASE(free_of_pinned)
{
    int *data;
    cudaMallocHost(&data, 64);
    cudaFree(data); // BUG free_of_pinned api-error
    cudaFreeHost(data);
}

CASE(free_of_host_memory)
{
    std::vector<int> data(4);
    cudaFree(data.data()); // BUG free_of_host_memory api-error
}

CASE(host_free_of_managed)
{
    int *data;
    cudaMallocManaged(&data, 64);
    free(data); // BUG host_free_of_managed api-error
}

CASE(host_reads_before_managed)
{
    volatile long *data;
    cudaMallocManaged(&data, 64);
    printf("%ld\n", data[-1]); // BUG host_reads_before_managed out-of-bounds
}

CASE(each_with_its_own_free)
{
    int *device, *pinned, *managed, *pooled;
    cudaMalloc(&device, 64);
    cudaMallocHost(&pinned, 64);
    cudaMallocManaged(&managed, 64);
    cudaMallocAsync(&pooled, 64, 0);
    fill<<<1, 16>>>(pooled, 16, 0);
    cudaFreeAsync(pooled, 0);
    cudaFree(device);
    cudaFreeHost(pinned);
    cudaFree(managed);
    cudaFree(nullptr);
}

CASE(leak)
{
    int *data;
    cudaMalloc(&data, 64); // BUG leak leak
    fill<<<1, 16>>>(data, 16, 0);
    cudaDeviceSynchronize();
}

CASE(leak_until_reset)
{
    int *data;
    cudaMallocHost(&data, 64); // BUG leak_until_reset leak
    cudaDeviceReset();
}

CASE(freed_by_static_destructor)
{
    static Array<int> data(16);
    fill<<<1, 16>>>(data.at, 16, 0);
    cudaDeviceSynchronize();
}

CASE(block_too_large)
{
    Array<int> data(2048);
    fill<<<1, 2048>>>(data.at, 2048, 0); // BUG block_too_large api-error
}

CASE(copy_backwards)
{
    Array<int> data(4);
    int host[4];
    cudaMemcpy(data.at, host, sizeof host, cudaMemcpyDeviceToHost); // BUG copy_backwards api-error
}

CASE(no_such_device)
{
    cudaSetDevice(99); // BUG no_such_device api-error
}

CASE(polls_until_ready)
{
    Array<int> data(16);
    fill<<<1, 16>>>(data.at, 16, 0);
    while (cudaStreamQuery(0) == cudaErrorNotReady) {
    }
}

__global__ void insist(const int *data)
{
    assert(*data == 0); // BUG failed_assertion api-error
}

CASE(failed_assertion)
{
    Array<int> data(1);
    insist<<<1, 1>>>(data.at);
}

CASE(device_pointer_on_host)
{
    Array<int> data(16);
    printf("%d\n", data.at[3]); // BUG device_pointer_on_host api-error
}

CASE(managed_read_early)
{
    int *data;
    cudaMallocManaged(&data, 256 * sizeof(int));
    fill<<<1, 256>>>(data, 256, 0);
    printf("%d\n", data[200]); // BUG managed_read_early missing-sync
    cudaFree(data);
}

CASE(managed_read_after_sync)
{
    int *data;
    cudaMallocManaged(&data, 512 * sizeof(int));
    for (int round = 0; round < 3; round++) {
        data[0] = round;
        twice<<<1, 256>>>(data, data + 256, 256);
        cudaDeviceSynchronize();
        EXPECT(data[256] == 2 * round);
    }
    cudaFree(data);
}

CASE(managed_shared_with_host)
{
    int *data;
    cudaMallocManaged(&data, 512 * sizeof(int));
    fill<<<1, 256>>>(data, 256, 0);
    for (int i = 256; i < 512; i++)
        data[i] = i;
    cudaDeviceSynchronize();
    EXPECT(data[255] + 1 == data[256]);
    cudaFree(data);
}

__managed__ int managed_count;

__global__ void take_places(int *places)
{
    places[threadIdx.x] = atomicAdd(&managed_count, 1);
}

CASE(managed_variable_read_early)
{
    Array<int> places(32);
    take_places<<<1, 32>>>(places.at);
    printf("%d\n", managed_count); // BUG managed_variable_read_early missing-sync
}

struct Pinned {
    int *at;
    explicit Pinned(size_t count)
    {
        cudaMallocHost(&at, count * sizeof(int));
    }
    ~Pinned()
    {
        cudaFreeHost(at);
    }
};

struct Streams {
    cudaStream_t first, second;
    explicit Streams(unsigned flags = cudaStreamDefault)
    {
        cudaStreamCreateWithFlags(&first, flags);
        cudaStreamCreateWithFlags(&second, flags);
    }
    ~Streams()
    {
        cudaDeviceSynchronize();
        cudaStreamDestroy(first);
        cudaStreamDestroy(second);
    }
};

CASE(wrong_stream_awaited)
{
    Array<int> data(256);
    Pinned host(256);
    Streams streams;
    cudaMemcpyAsync(host.at, data.at, 256 * sizeof(int), cudaMemcpyDeviceToHost, streams.first);
    cudaStreamSynchronize(streams.second);
    printf("%d\n", host.at[0]); // BUG wrong_stream_awaited missing-sync
}

CASE(source_reused_early)
{
    Array<int> data(256);
    Pinned host(256);
    cudaMemcpyAsync(data.at, host.at, 256 * sizeof(int), cudaMemcpyHostToDevice);
    host.at[7] = 1; // BUG source_reused_early missing-sync
    cudaDeviceSynchronize();
}

CASE(event_awaited)
{
    Array<int> data(256);
    Pinned host(512);
    Streams streams;
    cudaEvent_t copied;
    cudaEventCreate(&copied);
    fill<<<1, 256, 0, streams.first>>>(data.at, 256, 5);
    cudaMemcpyAsync(host.at, data.at, 256 * sizeof(int), cudaMemcpyDeviceToHost, streams.first);
    cudaEventRecord(copied, streams.first);
    cudaMemcpyAsync(host.at + 256, data.at, 256 * sizeof(int), cudaMemcpyDeviceToHost, streams.first);
    cudaEventSynchronize(copied);
    EXPECT(host.at[255] == 260);
    cudaEventDestroy(copied);
}

CASE(read_in_callback)
{
    Pinned host(256);
    Streams streams;
    fill<<<1, 256, 0, streams.first>>>(host.at, 256, 5);
    cudaLaunchHostFunc(
        streams.first, [](void *data) { EXPECT(*(int *)data == 5); }, host.at);
}

__global__ void answer_host(volatile int *box)
{
    while (!box[0]) {
    }
    box[2] = 42;
    __threadfence_system();
    box[1] = 1;
}

CASE(kernel_talks_with_host)
{
    Pinned box(3);
    volatile int *flags = box.at;
    flags[0] = flags[1] = 0;
    answer_host<<<1, 1>>>(flags);
    flags[0] = 1;
    while (!flags[1]) {
    }
    EXPECT(flags[2] == 42);
}

__global__ void note_flag(const volatile int *flag, int *seen)
{
    *seen = *flag;
}

CASE(host_sets_volatile_flag)
{
    Pinned flag(1);
    Array<int> seen(1);
    note_flag<<<1, 1>>>(flag.at, seen.at);
    *(volatile int *)flag.at = 1;
    cudaDeviceSynchronize();
}

__global__ void greet()
{
    printf("hello\n");
}

CASE(exit_with_work_pending)
{
    greet<<<1, 1>>>(); // BUG exit_with_work_pending missing-sync
}

CASE(exit_after_waiting)
{
    greet<<<1, 1>>>();
    cudaDeviceSynchronize();
}

__global__ void consume(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x] + 1; // BUG kernels_in_two_streams race  BUG stream_that_does_not_block race
}

CASE(kernels_in_two_streams)
{
    Array<int> data(256), out(256);
    Streams streams;
    fill<<<1, 256, 0, streams.first>>>(data.at, 256, 5);
    consume<<<1, 256, 0, streams.second>>>(data.at, out.at);
}

CASE(copy_overtakes_kernel)
{
    Array<int> data(256);
    Pinned host(256);
    Streams streams;
    fill<<<1, 256, 0, streams.first>>>(data.at, 256, 5);
    cudaMemcpyAsync(host.at, data.at, 1024, cudaMemcpyDeviceToHost, streams.second); // BUG copy_overtakes_kernel race
}

static void after_default_stream(unsigned flags)
{
    Array<int> data(256), out(256);
    Streams streams(flags);
    fill<<<1, 256>>>(data.at, 256, 5);
    consume<<<1, 256, 0, streams.first>>>(data.at, out.at);
}

CASE(stream_that_does_not_block)
{
    after_default_stream(cudaStreamNonBlocking);
}

CASE(stream_that_blocks)
{
    after_default_stream(cudaStreamDefault);
}

CASE(streams_joined_by_event)
{
    Array<int> data(256), out(256);
    Streams streams;
    cudaEvent_t filled;
    cudaEventCreate(&filled);
    fill<<<1, 256, 0, streams.first>>>(data.at, 256, 5);
    cudaEventRecord(filled, streams.first);
    cudaStreamWaitEvent(streams.second, filled);
    consume<<<1, 256, 0, streams.second>>>(data.at, out.at);
    cudaEventDestroy(filled);
}

__global__ void fill_alternate(int *data, int parity)
{
    data[2 * threadIdx.x + parity] = threadIdx.x;
}

CASE(streams_share_an_array)
{
    Array<int> in(256), out(512), woven(512);
    Streams streams;
    twice<<<1, 256, 0, streams.first>>>(in.at, out.at, 256);
    twice<<<1, 256, 0, streams.second>>>(in.at, out.at + 256, 256);
    fill_alternate<<<1, 256, 0, streams.first>>>(woven.at, 0);
    fill_alternate<<<1, 256, 0, streams.second>>>(woven.at, 1);
}

CASE(captured_graph)
{
    Array<int> data(256), out(256);
    Streams streams;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamBeginCapture(streams.first, cudaStreamCaptureModeGlobal);
    fill<<<1, 256, 0, streams.first>>>(data.at, 256, 5);
    consume<<<1, 256, 0, streams.first>>>(data.at, out.at);
    cudaStreamEndCapture(streams.first, &graph);
    cudaGraphInstantiate(&runnable, graph);
    cudaGraphLaunch(runnable, streams.second);
    EXPECT(out.get(0) == 6);
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
}
