/* Access patterns that each show one property of a GPU's caches. probes-h100.csv holds what an H100 did with them,
 * a row per launch. With a number as its argument the program makes that launch alone. */
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

enum { SMS = 132, KIB = 1024, MIB = 1024 * KIB };

#define KEEP(sum)      \
    if ((sum) == 1.5f) \
    data[0] = (sum)

/* Plain accesses that the compiler cannot move out of a loop. */
__device__ static float load_cached(const float *at)
{
    float value;
    asm volatile("ld.global.ca.f32 %0, [%1];" : "=f"(value) : "l"(at));
    return value;
}

__device__ static void store_cached(float *at, float value) // NOLINT(readability-non-const-parameter)
{
    asm volatile("st.global.wb.f32 [%0], %1;" : : "l"(at), "f"(value) : "memory");
}

/* Each wave of blocks reads the next part of the array, round and round; a line comes to any multiprocessor. */
extern "C" __global__ void l2_rounds(float4 *wide, unsigned blocks_a_round)
{
    const float4 value = wide[blockIdx.x % blocks_a_round * blockDim.x + threadIdx.x];
    float *data = &wide->x;
    KEEP(value.x + value.y + value.z + value.w);
}

/* The same within one wave, where a line always comes to the same multiprocessor. */
extern "C" __global__ void l2_loop(float *data, unsigned count, unsigned rounds)
{
    float sum = 0;
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
            sum += __ldcg(data + i);
    KEEP(sum);
}

extern "C" __global__ void l2_rewrite(float4 *wide, unsigned blocks_a_round)
{
    wide[blockIdx.x % blocks_a_round * blockDim.x + threadIdx.x] = make_float4(0, 0, 0, 0);
}

/* One warp on each multiprocessor walks round its own lines, `stride` floats apart, reading `lanes` floats of each. */
extern "C" __global__ void l1_rounds(float *data, unsigned lines, unsigned stride, unsigned lanes, unsigned rounds)
{
    float sum = 0;
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned line = 0; line < lines; line++)
            sum += load_cached(data + line * stride + threadIdx.x % lanes + (unsigned)sum);
    KEEP(sum);
}

/* Reads back what the neighbouring warp stored. */
extern "C" __global__ void read_after_write(float *data)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = 0;
    __syncthreads();
    KEEP(data[i ^ 32]);
}

/* Groups of blocks read the same lines at the same time. A block's group is its number / apart % groups. */
extern "C" __global__ void read_together(float *data, unsigned apart, unsigned groups, unsigned lines, unsigned lanes)
{
    const float *own = data + blockIdx.x / apart % groups * lines * 32 + threadIdx.x % lanes;
    float sum = 0;
    for (unsigned line = threadIdx.x / 32; line < lines; line += blockDim.x / 32)
        sum += own[line * 32];
    KEEP(sum);
}

extern "C" __global__ void strided_read(float *data, unsigned stride)
{
    KEEP(data[(blockIdx.x * blockDim.x + threadIdx.x) * stride]);
}

extern "C" __global__ void strided_write(float *data, unsigned stride)
{
    data[(blockIdx.x * blockDim.x + threadIdx.x) * stride] = 0;
}

/* Every `warps` warps of a block write the same words, again and again. */
extern "C" __global__ void write_together(float *data, unsigned warps, unsigned rounds)
{
    float *own = data + (blockIdx.x * blockDim.x + threadIdx.x) / 32 / warps * 32 + threadIdx.x % 32;
    for (unsigned round = 0; round < rounds; round++)
        store_cached(own, own[MIB + round * 32]);
}

/* Each thread writes its own `words` words, one at a time. */
extern "C" __global__ void write_fields(float *data, unsigned words)
{
    for (unsigned i = 0; i < words; i++)
        data[(blockIdx.x * blockDim.x + threadIdx.x) * words + i] = 0;
}

/* Lanes go down a column, so it takes several warps to fill a sector. */
extern "C" __global__ void write_columns(float *data, unsigned side)
{
    data[(blockIdx.x * blockDim.x + threadIdx.x) * side + blockIdx.y * blockDim.y + threadIdx.y] = 0;
}

/* The lanes of a warp share `words` counters, at an address that the compiler cannot tell is the same for all. */
extern "C" __global__ void count_up(unsigned *data, unsigned words)
{
    atomicAdd(data + blockIdx.x * 64 + threadIdx.x % words * 3, 0);
}

extern "C" __global__ void product(float *data, unsigned side)
{
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const float *left = data + y * side, *right = data + side * side + x;
    float sum = 0;
    for (unsigned k = 0; k < side; k++)
        sum += left[k] * right[k * side];
    data[(2 * side + y) * side + x] = sum;
}

template <int TILE> __global__ void tiled_product(float *data, unsigned side)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    const unsigned x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    float sum = 0;
    for (unsigned at = 0; at < side; at += TILE) {
        left[threadIdx.y][threadIdx.x] = data[y * side + at + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = data[(side + at + threadIdx.y) * side + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    data[(2 * side + y) * side + x] = sum;
}

/* Each thread sums a row of its own, so a multiprocessor holds a line for every thread. */
extern "C" __global__ void row_sums(float *data, unsigned length, unsigned pitch)
{
    const float *row = data + (blockIdx.x * blockDim.x + threadIdx.x) * pitch;
    float sum = 0;
    for (unsigned i = 0; i < length; i++)
        sum += row[i];
    KEEP(sum);
}

extern "C" __global__ void gather(float *data, unsigned words, unsigned rounds)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (unsigned round = 0; round < rounds; round++) {
        at = (at ^ at >> 15) * 2654435761u + 1;
        sum += data[__umulhi(at ^ at << 13, words)];
    }
    KEEP(sum);
}

extern "C" __global__ void atomic_add(float *data, unsigned count)
{
    atomicAdd(data + (blockIdx.x * blockDim.x + threadIdx.x) % count, 0.f);
}

template <int WORDS> __global__ void local_words(float *data, unsigned step)
{
    float own[WORDS], sum = 0;
    for (unsigned i = 0; i < WORDS; i++)
        own[i * step % WORDS] = i;
    for (unsigned i = 0; i < 4 * WORDS; i++)
        sum += own[i * step % WORDS];
    KEEP(sum);
}

/* Reads each texel twice: itself, and from the next warp. */
extern "C" __global__ void texture_reads(float *data, cudaTextureObject_t texture)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    KEEP(tex1Dfetch<float>(texture, i) + tex1Dfetch<float>(texture, i ^ 32));
}

static cudaTextureObject_t texture_of(float *data, size_t bytes)
{
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {data, cudaCreateChannelDesc<float>(), bytes};
    const cudaTextureDesc sampling = {};
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    return texture;
}

#define PROBE(kernel, grid, block, ...)   \
    if (number++ == wanted || wanted < 0) \
    kernel<<<grid, block>>>(__VA_ARGS__)

int main(int count, char **arguments)
{
    const int wanted = count > 1 ? atoi(arguments[1]) : -1;
    int number = 0;
    float *data;
    cudaMalloc(&data, 128 * MIB);
    if (wanted < 0) /* the cpu engine's memory starts as zero, and a GPU's may not */
        cudaMemset(data, 0, 128 * MIB);
    for (unsigned mib : {16, 26, 34, 40, 64})
        PROBE(l2_rounds, 4 * (mib * 256 + 1), 256, (float4 *)data, mib * 256 + 1);
    for (unsigned mib : {30, 36, 40, 44})
        PROBE(l2_loop, SMS * 4, 256, data, mib * MIB / 4, 4);
    for (unsigned mib : {16, 26, 36, 64})
        PROBE(l2_rewrite, 4 * (mib * 256 + 1), 256, (float4 *)data, mib * 256 + 1);
    for (unsigned kib : {128, 176, 200, 224, 256, 320})
        PROBE(l1_rounds, SMS, 32, data, kib * 8, 32, 32, 8);
    for (unsigned lines : {1400, 2400})
        PROBE(l1_rounds, SMS, 32, data, lines, 32, 1, 8);
    for (unsigned stride : {128, 1024, 4096})
        for (unsigned lines : {512, 1200})
            PROBE(l1_rounds, SMS, 32, data, lines, stride, 32, 8);
    for (unsigned sharers : {2, 12, 132})
        PROBE(read_together, SMS, 256, data, sharers, SMS, 64, 32);
    for (unsigned groups : {11, 33})
        PROBE(read_together, SMS, 256, data, 1, groups, 64, 32);
    for (unsigned sharers : {2, 8, 64})
        PROBE(read_together, SMS * 64, 256, data, sharers, SMS * 64, 64, 32);
    PROBE(read_after_write, 4096, 256, data);
    PROBE(strided_read, 1024, 256, data, 64);
    for (unsigned blocks : {512, 2048, 8192})
        PROBE(strided_write, blocks, 256, data, 8);
    for (unsigned warps : {1, 2, 8})
        for (unsigned blocks : {64, 2048})
            PROBE(write_together, blocks, 256, data, warps, 64);
    for (unsigned words : {2, 3, 8, 32})
        PROBE(write_fields, 2048, 256, data, words);
    for (unsigned side : {384, 768, 1536}) {
        PROBE(product, dim3(side / 32, side / 8), dim3(32, 8), data, side);
        PROBE(product, dim3(side / 16, side / 16), dim3(16, 16), data, side);
        PROBE(tiled_product<16>, dim3(side / 16, side / 16), dim3(16, 16), data, side);
        PROBE(tiled_product<32>, dim3(side / 32, side / 32), dim3(32, 32), data, side);
    }
    for (unsigned blocks_each : {2, 5, 8})
        for (unsigned pitch : {96, 128})
            PROBE(row_sums, SMS * blocks_each - 64, 256, data, 96, pitch);
    for (unsigned kib : {64, 256, 4096, 49152, 131072})
        PROBE(gather, 2048, 256, data, kib * KIB / 4, 8);
    PROBE(atomic_add, 4096, 256, data, MIB);
    PROBE(atomic_add, 256, 256, data, 1);
    PROBE(local_words<16>, 2048, 256, data, 3);
    PROBE(local_words<32>, 2048, 256, data, 3);
    PROBE(local_words<64>, 2048, 256, data, 3);
    PROBE(local_words<256>, 2048, 256, data, 3);
    for (unsigned side : {256, 2048})
        for (unsigned width : {4, 8, 16, 32})
            PROBE(write_columns, dim3(side / width, side * width / 256), dim3(width, 256 / width), data, side);
    for (unsigned words : {1, 4})
        PROBE(count_up, 1024, 256, (unsigned *)data, words);
    PROBE(texture_reads, 1024, 256, data, texture_of(data, MIB));
    const cudaError_t status = cudaDeviceSynchronize();
    puts(cudaGetErrorName(status));
    return status != cudaSuccess;
}
