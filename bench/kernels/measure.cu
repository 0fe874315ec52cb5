#include "measure.h"

#include <algorithm>
#include <stdio.h>
#include <stdlib.h>

constexpr int BLOCKS = 2048, THREADS = 256;
#define EACH_INDEX(i, count) for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < (count); i += BLOCKS * THREADS)

void must(int status, const char *call, const char *file, int line)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s:%d: %s failed with status %d\n", file, line, call, status);
    exit(1);
}

static __global__ void fill_random(float *data, int64_t count, uint64_t seed)
{
    EACH_INDEX(i, count)
    {
        uint64_t bits = (i + (seed << 40)) * 0x9e3779b97f4a7c15u;
        bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93u;
        bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93u;
        data[i] = int(bits >> 32) * 0x1p-31f;
    }
}

Array::Array(int64_t count) : count(count)
{
    static uint64_t seed;
    MUST(cudaMalloc(&data, count * sizeof *data));
    fill_random<<<BLOCKS, THREADS>>>(data, count, ++seed);
    MUST(cudaGetLastError());
}

Array::~Array()
{
    MUST(cudaFree(data));
}

void Array::poison() const
{
    MUST(cudaMemset(data, 0xff, count * sizeof *data));
}

void Array::assign(const Array &other) const
{
    MUST(cudaMemcpy(data, other.data, count * sizeof *data, cudaMemcpyDeviceToDevice));
}

static __device__ unsigned long long differences;

static __global__ void count_differences(const float *a, const float *b, int64_t count, float tolerance)
{
    EACH_INDEX(i, count)
    if (tolerance == 0 ? __float_as_int(a[i]) != __float_as_int(b[i]) : !(fabsf(a[i] - b[i]) <= tolerance))
        atomicAdd(&differences, 1);
}

void expect_close(const char *what, const Array &ours, const Array &reference, float tolerance)
{
    unsigned long long wrong;
    count_differences<<<BLOCKS, THREADS>>>(ours.data, reference.data, ours.count, tolerance);
    MUST(cudaGetLastError());
    MUST(cudaMemcpyFromSymbol(&wrong, differences, sizeof wrong));
    if (wrong == 0)
        return;
    fprintf(stderr, "%s: %llu of %lld elements are wrong\n", what, wrong, (long long)ours.count);
    exit(1);
}

static __global__ void read_all(float4 *data, int64_t count)
{
    float sum = 0;
    EACH_INDEX(i, count)
    sum += data[i].x + data[i].y + data[i].z + data[i].w;
    if (isnan(sum)) /* never, but it keeps the loads */
        data->x = sum;
}

/* By reading, so that the next kernel does not pay for writing dirty lines back. */
static void flush_l2()
{
    static const Array *const filler = new Array(64 << 20);
    read_all<<<BLOCKS, THREADS>>>(reinterpret_cast<float4 *>(filler->data), filler->count / 4);
}

static double seconds_of(const Work &work)
{
    static cudaEvent_t start, stop;
    if (!start) {
        MUST(cudaEventCreate(&start));
        MUST(cudaEventCreate(&stop));
    }
    float milliseconds;
    flush_l2();
    MUST(cudaEventRecord(start));
    work();
    MUST(cudaEventRecord(stop));
    MUST(cudaEventSynchronize(stop));
    MUST(cudaGetLastError());
    MUST(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds * 1e-3;
}

std::vector<double> median_seconds(const std::vector<Work> &contenders, int rounds)
{
    std::vector<std::vector<double>> samples(contenders.size());
    for (int round = 0; round < rounds; round++)
        for (size_t i = 0; i < contenders.size(); i++)
            samples[i].push_back(seconds_of(contenders[i]));
    std::vector<double> medians;
    for (std::vector<double> &times : samples) {
        std::sort(times.begin(), times.end());
        medians.push_back(times[times.size() / 2]);
    }
    return medians;
}

std::vector<double> median_seconds(const std::vector<Work> &contenders)
{
    constexpr double FEWEST_ROUNDS = 7, MOST_ROUNDS = 41, ENOUGH_SECONDS = 0.1;
    double round_seconds = 0;
    for (const Work &work : contenders) {
        seconds_of(work);
        round_seconds += seconds_of(work);
    }
    return median_seconds(contenders, int(std::clamp(ENOUGH_SECONDS / round_seconds, FEWEST_ROUNDS, MOST_ROUNDS)));
}

constexpr int FMA_CHAINS = 8, FMA_ROUNDS = 16384;

static __global__ void only_multiply_add(float *data)
{
    float chains[FMA_CHAINS];
    for (int i = 0; i < FMA_CHAINS; i++)
        chains[i] = data[threadIdx.x + i];
#pragma unroll 64
    for (int round = 0; round < FMA_ROUNDS; round++)
        for (float &chain : chains)
            chain = fmaf(chain, chain, -1.5f);
    for (const float chain : chains)
        if (isnan(chain))
            *data = chain;
}

double Bench::floor_seconds(double bytes, double flops) const
{
    return std::max(bytes / bytes_per_second, flops / flops_per_second);
}

Bench start_bench()
{
    Bench bench;
    cudaDeviceProp device;
    MUST(cudaGetDeviceProperties(&device, 0));
    MUST(cublasCreate(&bench.cublas)); /* its default math mode keeps SGEMM off TF32 */

    const Array from(256 << 20), to(from.count);
    const int blocks = device.multiProcessorCount * 16;
    const std::vector<double> seconds =
        median_seconds({[&] { to.assign(from); }, [&] { only_multiply_add<<<blocks, THREADS>>>(from.data); }});
    bench.bytes_per_second = 2.0 * from.count * sizeof(float) / seconds[0];
    bench.flops_per_second = 2.0 * FMA_CHAINS * FMA_ROUNDS * blocks * THREADS / seconds[1];
    printf("%s: copies at %.0f GB/s, multiplies and adds at %.1f TFLOP/s\n\n", device.name,
           bench.bytes_per_second * 1e-9, bench.flops_per_second * 1e-12);
    printf("| Kernel | Time (µs) | Peer | Peer's time (µs) | Speed ratio | Share of roofline |\n");
    printf("|---|--:|---|--:|--:|--:|\n");
    return bench;
}

double print_row(const char *name, double seconds, const char *peer, double peer_seconds, double floor_seconds)
{
    printf("| %s | %.1f | %s | %.1f | %.2f |", name, seconds * 1e6, peer, peer_seconds * 1e6, peer_seconds / seconds);
    if (floor_seconds > 0)
        printf(" %.0f%%", 100 * floor_seconds / seconds);
    printf(" |\n");
    fflush(stdout);
    return peer_seconds / seconds;
}

void print_verdict(const char *name, double ratio, double target)
{
    printf("| **%s** | | target %.2f | | **%.2f** | %s |\n", name, target, ratio, ratio >= target ? "met" : "MISSED");
}
