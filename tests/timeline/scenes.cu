/* A scene that raises each timeline rule, and a near miss for each. They run on either engine.
 * A comment with a scene's name marks the line that its finding names. */
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int THREADS = 256, N = 1 << 20, STREAMS = 4;
constexpr size_t BYTES = N * sizeof(float);

static float *device, *pinned;
static cudaStream_t streams[STREAMS];

__global__ void add_one(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void iterate(float *values, int steps)
{
    float x = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int i = 0; i < steps; i++)
        x = x * 0.5f + 1;
    values[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

__global__ void spin(long long cycles)
{
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
}

__global__ void doze(int naps)
{
    for (int i = 0; i < naps; i++)
        __nanosleep(1000);
}

__global__ void time_loads(float *values)
{
    for (int i = 0; i < 2000; i++) {
        const long long start = clock64();
        values[i] = values[i + 1] + float(clock64() - start);
    }
}

/* Tens of microseconds on one multiprocessor. */
static void narrow(cudaStream_t stream, int slot = 0, int steps = 20000)
{
    iterate<<<1, 32, 0, stream>>>(device + 32 * slot, steps); // one_stream
}

/* The same on most of them. */
static void wide(cudaStream_t stream = 0, int steps = 8000)
{
    iterate<<<72, 32, 0, stream>>>(device, steps);
}

static void round_trips(float *host)
{
    for (int i = 0; i < 2; i++) {
        cudaMemcpy(device, host, BYTES, cudaMemcpyHostToDevice); // pageable
        add_one<<<N / THREADS, THREADS>>>(device);
        cudaMemcpy(host, device, BYTES / 2, cudaMemcpyDeviceToHost);
    }
}

static void pageable()
{
    std::vector<float> host(N);
    round_trips(host.data());
}

static void serial()
{
    round_trips(pinned);
}

/* Only a GPU that waits for the loop's one upload and download would gain. */
static void set_up_copies()
{
    std::vector<float> host(N / 4);
    cudaMemcpy(device, host.data(), BYTES / 4, cudaMemcpyHostToDevice);
    for (int i = 0; i < 100; i++)
        wide(0, 4000);
    cudaMemcpy(host.data(), device, BYTES / 4, cudaMemcpyDeviceToHost);
}

static void chunks(bool wait)
{
    const int each = N, bytes = each * sizeof(float);
    for (int i = 0; i < 2 * STREAMS; i++) {
        const int at = i % STREAMS * each;
        const cudaStream_t stream = streams[i % STREAMS];
        cudaMemcpyAsync(device + at, pinned + at, bytes, cudaMemcpyHostToDevice, stream); // waited_chunks
        add_one<<<each / THREADS, THREADS, 0, stream>>>(device + at);
        cudaMemcpyAsync(pinned + at, device + at, bytes, cudaMemcpyDeviceToHost, stream);
        if (wait)
            cudaStreamSynchronize(stream);
    }
}

static void rows()
{
    for (int row = 0; row < 200; row++)
        cudaMemcpy(device + 256 * row, pinned + 256 * row, 1024, cudaMemcpyHostToDevice); // rows
    add_one<<<200, THREADS>>>(device);
}

static void rows_at_once()
{
    cudaMemcpy2D(device, 1024, pinned, 1024, 1024, 200, cudaMemcpyHostToDevice);
    add_one<<<200, THREADS>>>(device);
}

/* As a training loop reads its loss. */
static void read_each_step()
{
    for (int i = 0; i < 16; i++) {
        float loss;
        wide(0, 25000);
        cudaMemcpy(&loss, device, sizeof loss, cudaMemcpyDeviceToHost);
    }
}

static void tiny_launches(cudaStream_t stream, int count)
{
    for (int i = 0; i < count; i++)
        add_one<<<1, THREADS, 0, stream>>>(device); // launches
}

static void graph()
{
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    tiny_launches(streams[0], 100);
    cudaStreamEndCapture(streams[0], &captured);
    cudaGraphInstantiate(&executable, captured);
    for (int i = 0; i < 5; i++)
        cudaGraphLaunch(executable, streams[0]);
}

/* Four independent branches. */
static void forked_graph()
{
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    cudaEventRecord(event, streams[0]);
    for (int i = 1; i < STREAMS; i++)
        cudaStreamWaitEvent(streams[i], event);
    for (int i = 0; i < STREAMS; i++) {
        narrow(streams[i], i);
        cudaEventRecord(event, streams[i]);
        cudaStreamWaitEvent(streams[0], event);
    }
    cudaStreamEndCapture(streams[0], &captured);
    cudaGraphInstantiate(&executable, captured);
    cudaGraphLaunch(executable, streams[0]);
}

static void narrow_kernels(int stream_count)
{
    for (int i = 0; i < 24; i++)
        narrow(streams[i % stream_count], i);
}

static void with_barriers(unsigned flags)
{
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, flags);
    for (int i = 0; i < 24; i++) {
        narrow(streams[i % STREAMS], i);
        cudaMemsetAsync(device + N / 2, 0, 4); // barriers
    }
}

/* The default stream is how this program waits for the others. */
static void fork_and_join()
{
    cudaMemcpy(device, pinned, 1024, cudaMemcpyHostToDevice);
    narrow_kernels(STREAMS);
    cudaMemcpy(pinned, device, 1024, cudaMemcpyDeviceToHost);
}

static void sleepy()
{
    for (int i = 0; i < 5; i++) {
        add_one<<<1, THREADS>>>(device); // sleepy
        cudaDeviceSynchronize();
        usleep(5000);
    }
}

static void slow_set_up()
{
    usleep(60000);
    for (int i = 0; i < 5; i++)
        wide();
    cudaDeviceSynchronize();
    usleep(60000);
}

static void scratch(bool pooled)
{
    for (int i = 0; i < 20; i++) {
        float *buffer;
        if (pooled)
            cudaMallocAsync(&buffer, BYTES, 0);
        else
            cudaMalloc(&buffer, BYTES); // scratch
        iterate<<<132, 32>>>(buffer, 2000);
        pooled ? cudaFreeAsync(buffer, 0) : cudaFree(buffer);
    }
}

static void managed(bool host_writes, bool prefetch)
{
    float *values;
    cudaMallocManaged(&values, BYTES / 4);
    memset(values, 0, BYTES / 4);
    for (int i = 0; i < 6; i++) {
        if (prefetch)
            cudaMemPrefetchAsync(values, BYTES / 4, {cudaMemLocationTypeDevice, 0}, 0);
        add_one<<<N / 4 / THREADS, THREADS>>>(values); // ping_pong
        if (prefetch)
            cudaMemPrefetchAsync(values, BYTES / 4, {cudaMemLocationTypeHost, 0}, 0);
        cudaDeviceSynchronize();
        for (int at = 0; host_writes && at < N / 4; at += 1024)
            values[at] += 1;
    }
    printf("%g\n", values[0]);
    cudaFree(values);
}

static void ranges()
{
    const nvtxRangeId_t whole = nvtxRangeStartA("whole");
    for (int step = 0; step < 3; step++) {
        nvtxRangePushA("step");
        nvtxRangePushA("up\"load\n");
        cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice);
        nvtxRangePop();
        add_one<<<1, THREADS>>>(device);
        std::thread([] { add_one<<<2, THREADS>>>(device); }).join();
        nvtxRangePop();
        nvtxMarkA("stepped");
    }
    narrow(0);
    nvtxRangeEnd(whole);
    nvtxRangePushA("left open");
}

static void paused()
{
    add_one<<<1, THREADS>>>(device);
    cudaProfilerStart();
    add_one<<<2, THREADS>>>(device);
    cudaProfilerStop();
    add_one<<<3, THREADS>>>(device);
    cudaDeviceSynchronize();
    usleep(60000);
    cudaProfilerStart();
    add_one<<<2, THREADS>>>(device);
}

/* Which kernel the emulator runs first depends on how long the host sleeps. */
static void out_of_order(int sleep_us)
{
    wide(streams[0]);
    wide(streams[1], 100);
    usleep(sleep_us);
    cudaStreamSynchronize(streams[1]);
    cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, streams[1]);
}

static void threads(bool own_streams)
{
    std::thread workers[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        workers[i] = std::thread([i, stream = own_streams ? streams[i] : 0] {
            for (int step = 0; step < 5; step++) {
                narrow(stream, i);
                cudaStreamSynchronize(stream);
            }
        });
    for (std::thread &worker : workers)
        worker.join();
    narrow(0);
}

static void delays()
{
    spin<<<1, 32>>>(2000000);
    doze<<<1, 32>>>(3000);
    time_loads<<<1, 1>>>(device);
}

static const struct {
    const char *name;
    void (*play)();
} SCENES[] = {
    {"pageable", pageable},
    {"serial", serial},
    {"set_up_copies", set_up_copies},
    {"pipelined", [] { chunks(false); }},
    {"waited_chunks", [] { chunks(true); }},
    {"rows", rows},
    {"rows_at_once", rows_at_once},
    {"read_each_step", read_each_step},
    {"launches", [] { tiny_launches(0, 500); }},
    {"more_launches", [] { tiny_launches(0, 1000); }},
    {"graph", graph},
    {"forked_graph", forked_graph},
    {"one_stream", [] { narrow_kernels(1); }},
    {"four_streams", [] { narrow_kernels(STREAMS); }},
    {"barriers", [] { with_barriers(cudaStreamDefault); }},
    {"non_blocking", [] { with_barriers(cudaStreamNonBlocking); }},
    {"fork_and_join", fork_and_join},
    {"sleepy", sleepy},
    {"slow_set_up", slow_set_up},
    {"scratch", [] { scratch(false); }},
    {"pooled", [] { scratch(true); }},
    {"ping_pong", [] { managed(true, false); }},
    {"resident", [] { managed(false, false); }},
    {"prefetched", [] { managed(true, true); }},
    {"streaming", [] { add_one<<<8 * N / THREADS, THREADS>>>(device); }},
    {"delays", delays},
    {"threads", [] { threads(true); }},
    {"threads_in_one_stream", [] { threads(false); }},
    {"ranges", ranges},
    {"paused", paused},
    {"hasty", [] { out_of_order(0); }},
    {"tardy", [] { out_of_order(20000); }},
};

int main(int argc, char **argv)
{
    for (const auto &scene : SCENES) {
        if (argc < 2)
            puts(scene.name);
        if (argc < 2 || strcmp(argv[1], scene.name) != 0)
            continue;
        cudaMalloc(&device, 8 * BYTES);
        cudaMallocHost(&pinned, STREAMS * BYTES);
        for (cudaStream_t &stream : streams)
            cudaStreamCreate(&stream);
        scene.play();
        return cudaDeviceSynchronize() || cudaGetLastError();
    }
    return argc > 1;
}
