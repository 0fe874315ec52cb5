/* Data that starts and ends on the host. The bus is the slow part, so keep it busy in both directions.
 * `streams [SIZE] [serial|pinned|pipelined]` runs one rung, so that a profile is of that one alone. */
#include "ladder.h"

#include <nvtx3/nvToolsExt.h>
#include <string.h>

constexpr int THREADS = 256, CHUNKS = 8, STREAMS = 4;

__global__ void square(float *values)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] *= values[i];
}

/* The GPU cannot reach pageable memory, so the driver copies it through a buffer of its own while the host waits. */
static void serial(int n, float *pageable, float *device)
{
    CHECK(cudaMemcpy(device, pageable, n * sizeof(float), cudaMemcpyHostToDevice));
    square<<<n / THREADS, THREADS>>>(device);
    CHECK(cudaMemcpy(pageable, device, n * sizeof(float), cudaMemcpyDeviceToHost));
}

/* Pinned memory moves at the bus's speed, but the work of one stream still runs in order. */
static void one_stream(int n, float *pinned, float *device)
{
    CHECK(cudaMemcpyAsync(device, pinned, n * sizeof(float), cudaMemcpyHostToDevice));
    square<<<n / THREADS, THREADS>>>(device);
    CHECK(cudaMemcpyAsync(pinned, device, n * sizeof(float), cudaMemcpyDeviceToHost));
}

/* While one chunk goes up, another is computed and a third comes down. */
static void pipelined(int n, float *pinned, float *device, const cudaStream_t *streams)
{
    const int each = n / CHUNKS;
    for (int chunk = 0; chunk < CHUNKS; chunk++, pinned += each, device += each) {
        const cudaStream_t stream = streams[chunk % STREAMS];
        CHECK(cudaMemcpyAsync(device, pinned, each * sizeof(float), cudaMemcpyHostToDevice, stream));
        square<<<each / THREADS, THREADS, 0, stream>>>(device);
        CHECK(cudaMemcpyAsync(pinned, device, each * sizeof(float), cudaMemcpyDeviceToHost, stream));
    }
}

/* The first of two runs warms up. */
template <typename Work> static void host_rung(const char *name, const float *host, const Floats &expected, Work work)
{
    nvtxRangePushA(name);
    microseconds_of(work);
    const float microseconds = microseconds_of(work);
    nvtxRangePop();
    expect_equal(name, host, expected);
    print_rung(name, microseconds);
}

int main(int argc, char **argv)
{
    const char *only = NULL;
    for (const char *name : {"serial", "pinned", "pipelined"})
        if (!only && argc > 1 && !strcmp(argv[argc - 1], name))
            only = argv[--argc];
    const auto wanted = [&](const char *name) { return !only || !strcmp(only, name); };
    const int n = size_argument(argc, argv, 1 << 22, CHUNKS * THREADS, 1 << 30);

    Floats pageable = random_floats(n), expected(n);
    const DeviceFloats device(n);
    float *pinned[2];
    for (float *&buffer : pinned) {
        CHECK(cudaMallocHost(&buffer, n * sizeof(float)));
        memcpy(buffer, pageable.data(), n * sizeof(float));
    }
    for (int i = 0; i < n; i++)
        expected[i] = pageable[i] * pageable[i] * pageable[i] * pageable[i];
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));

    if (wanted("serial"))
        host_rung("serial, pageable", pageable.data(), expected, [&] { serial(n, pageable.data(), device.data); });
    if (wanted("pinned"))
        host_rung("serial, pinned", pinned[0], expected, [&] { one_stream(n, pinned[0], device.data); });
    if (wanted("pipelined"))
        host_rung("pipelined", pinned[1], expected, [&] { pipelined(n, pinned[1], device.data, streams); });

    for (const cudaStream_t stream : streams)
        CHECK(cudaStreamDestroy(stream));
    for (float *buffer : pinned)
        CHECK(cudaFreeHost(buffer));
}
