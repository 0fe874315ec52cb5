/* Kernels in pairs: NAME_after is NAME_before with the fix of its top finding, applied as worded.
 * pairs.py profiles them. The argument is the number of launches of each. */
#include "harness.h"

#define KERNEL __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define INDEX_Y (blockIdx.y * blockDim.y + threadIdx.y)

constexpr int SIDE = 4096, BLOCK = 256, WARP = 32;

__device__ float warp_sum(float value)
{
    for (int half = WARP / 2; half > 0; half /= 2)
        value += __shfl_down_sync(~0u, value, half);
    return value;
}

/* Only thread 0 gets the result. */
__device__ float block_sum(float value)
{
    __shared__ float of_warp[BLOCK / WARP];
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    return threadIdx.x < WARP ? warp_sum(threadIdx.x < BLOCK / WARP ? of_warp[threadIdx.x] : 0) : 0;
}

/* Arithmetic that keeps the FP32 pipe busy. */
__device__ float churn(float value, int steps)
{
    float a = value, b = value + 1, c = value + 2, d = value + 3;
    for (int i = 0; i < steps; i++) {
        a = a * 0.5f + 0.3f;
        b = b * 0.6f + 0.2f;
        c = c * 0.7f + 0.1f;
        d = d * 0.8f + 0.4f;
    }
    return a + b + c + d;
}

KERNEL swapped_axes_before(const float *in, float *out)
{
    const int row = INDEX, column = INDEX_Y;
    out[row * SIDE + column] = 2 * in[row * SIDE + column];
}

KERNEL swapped_axes_after(const float *in, float *out)
{
    const int column = INDEX, row = INDEX_Y;
    out[row * SIDE + column] = 2 * in[row * SIDE + column];
}

struct Body {
    float x, y, z, mass, vx, vy, vz, charge;
};

constexpr int BODIES = WORDS / 8;

KERNEL structs_before(const Body *bodies, float *out)
{
    out[INDEX] = bodies[INDEX].mass * bodies[INDEX].vx;
}

KERNEL structs_after(const float *mass, const float *vx, float *out)
{
    out[INDEX] = mass[INDEX] * vx[INDEX];
}

KERNEL transpose_before(const float *in, float *out)
{
    const int x = INDEX, y = blockIdx.y * WARP + threadIdx.y;
    for (int row = 0; row < WARP; row += 8)
        out[x * SIDE + y + row] = in[(y + row) * SIDE + x];
}

template <int PITCH> __device__ void transpose_by_tile(const float *in, float *out)
{
    __shared__ float tile[WARP][PITCH];
    const int left = blockIdx.x * WARP, top = blockIdx.y * WARP;
    for (int row = 0; row < WARP; row += 8)
        tile[threadIdx.y + row][threadIdx.x] = in[(top + threadIdx.y + row) * SIDE + left + threadIdx.x];
    __syncthreads();
    for (int row = 0; row < WARP; row += 8)
        out[(left + threadIdx.y + row) * SIDE + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y + row];
}

KERNEL transpose_after(const float *in, float *out)
{
    transpose_by_tile<WARP + 1>(in, out);
}

KERNEL tile_columns_before(const float *in, float *out)
{
    transpose_by_tile<WARP>(in, out);
}

KERNEL tile_columns_after(const float *in, float *out)
{
    transpose_by_tile<WARP + 1>(in, out);
}

constexpr int FEATURES = 32, POINTS = WORDS / FEATURES;

KERNEL short_rows_before(const float *points, float *out, int features)
{
    float sum = 0;
    for (int k = 0; k < features; k++)
        sum += points[INDEX * features + k] * points[INDEX * features + k];
    out[INDEX] = sum;
}

KERNEL short_rows_after(const float *points, float *out, int features)
{
    float sum = 0;
    for (int k = 0; k < features; k++)
        sum += points[k * POINTS + INDEX] * points[k * POINTS + INDEX];
    out[INDEX] = sum;
}

__device__ float two_ways(float value, bool first, int steps)
{
    if (first)
        return churn(value, steps);
    for (int i = 0; i < 2 * steps; i++)
        value = fmaxf(value * value, 0.25f) - 0.125f;
    return value;
}

KERNEL odd_and_even_before(const float *in, float *out, int steps)
{
    out[INDEX] = two_ways(in[INDEX], INDEX % 2, steps);
}

KERNEL odd_and_even_after(const float *in, float *out, int steps)
{
    const int i = INDEX / 64 * 64 + INDEX % WARP * 2 + INDEX / WARP % 2;
    out[i] = two_ways(in[i], i % 2, steps);
}

__device__ float escape_time(int side)
{
    float re = INDEX * (3.0f / side) - 1.5f, im = INDEX_Y * (3.0f / side) - 1.5f;
    int step = 0;
    for (; step < 256 && re * re + im * im < 4; step++) {
        const float next = re * re - im * im - 0.8f;
        im = 2 * re * im + 0.156f;
        re = next;
    }
    return step;
}

/* Pairs that differ only in their launch. */
#define SAME_CODE(name, parameters, ...) \
    KERNEL name##_before parameters      \
    {                                    \
        __VA_ARGS__;                     \
    }                                    \
    KERNEL name##_after parameters       \
    {                                    \
        __VA_ARGS__;                     \
    }

SAME_CODE(fractal, (float *out, int side), out[INDEX_Y * side + INDEX] = escape_time(side))
SAME_CODE(blocks_of_40, (const float *in, float *out, int steps), out[INDEX] = churn(in[INDEX], steps))
SAME_CODE(blocks_of_32, (const float *in, float *out), out[INDEX] = 2 * in[INDEX])
SAME_CODE(last_wave, (const float *in, float *out, int steps), out[INDEX] = churn(in[INDEX], steps))
SAME_CODE(few_large_blocks, (const float *in, float *out, int steps), out[INDEX] = churn(in[INDEX], steps))
SAME_CODE(short_grid, (const float *in, float *out, int n),
          for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] + 1)

template <int BUFFER> __device__ void reverse_in_block(const float *in, float *out)
{
    __shared__ float buffer[BUFFER];
    buffer[threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = buffer[blockDim.x - 1 - threadIdx.x];
}

KERNEL large_buffer_before(const float *in, float *out)
{
    reverse_in_block<12288>(in, out);
}

KERNEL large_buffer_after(const float *in, float *out)
{
    reverse_in_block<28160 / 4>(in, out);
}

constexpr int TAPS = 16;

KERNEL stack_array_before(const float *in, float *out, int taps, int rounds)
{
    float line[TAPS];
    for (int i = 0; i < taps; i++)
        line[i] = in[INDEX] + i;
    for (int round = 0; round < rounds; round++)
        for (int i = 1; i < taps; i++)
            line[i] = 0.5f * (line[i] + line[i - 1]);
    out[INDEX] = line[taps - 1];
}

KERNEL stack_array_after(const float *in, float *out, int rounds)
{
    float line[TAPS];
#pragma unroll
    for (int i = 0; i < TAPS; i++)
        line[i] = in[INDEX] + i;
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 1; i < TAPS; i++)
            line[i] = 0.5f * (line[i] + line[i - 1]);
    out[INDEX] = line[TAPS - 1];
}

constexpr int BINS = 16;

KERNEL private_bins_before(const float *in, float *out, int each)
{
    float bins[BINS] = {};
    for (int k = 0; k < each; k++)
        bins[int(in[k * gridDim.x * BLOCK + INDEX] * BINS)] += 1;
    out[INDEX] = bins[INDEX % BINS];
}

KERNEL private_bins_after(const float *in, float *out, int each)
{
    __shared__ float bins[BINS][BLOCK];
    for (int i = 0; i < BINS; i++)
        bins[i][threadIdx.x] = 0;
    for (int k = 0; k < each; k++)
        bins[int(in[k * gridDim.x * BLOCK + INDEX] * BINS)][threadIdx.x] += 1;
    out[INDEX] = bins[INDEX % BINS][threadIdx.x];
}

KERNEL product_before(const float *a, const float *b, float *c, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[INDEX_Y * n + k] * b[k * n + INDEX];
    c[INDEX_Y * n + INDEX] = sum;
}

KERNEL product_after(const float *a, const float *b, float *c, int n)
{
    __shared__ float tile_a[16][16], tile_b[16][16];
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        tile_a[threadIdx.y][threadIdx.x] = a[INDEX_Y * n + first + threadIdx.x];
        tile_b[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * n + INDEX];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += tile_a[threadIdx.y][k] * tile_b[k][threadIdx.x];
        __syncthreads();
    }
    c[INDEX_Y * n + INDEX] = sum;
}

KERNEL sum_in_memory_before(const float *in, float *out, int rows, int columns)
{
    for (int row = 0; row < rows; row++)
        out[INDEX] += in[row * columns + INDEX];
}

KERNEL sum_in_memory_after(const float *in, float *out, int rows, int columns)
{
    float sum = out[INDEX];
    for (int row = 0; row < rows; row++)
        sum += in[row * columns + INDEX];
    out[INDEX] = sum;
}

KERNEL bytes_before(const unsigned char *in, unsigned char *out)
{
    out[INDEX] = in[INDEX] / 4;
}

KERNEL bytes_after(const uchar4 *in, uchar4 *out)
{
    const uchar4 four = in[INDEX];
    out[INDEX] = make_uchar4(four.x / 4, four.y / 4, four.z / 4, four.w / 4);
}

KERNEL atomic_sum_before(const float *in, float *out)
{
    atomicAdd(out, in[INDEX]);
}

KERNEL atomic_sum_after(const float *in, float *out)
{
    const float sum = block_sum(in[INDEX]);
    if (threadIdx.x == 0)
        atomicAdd(out, sum);
}

KERNEL histogram_before(const float *in, unsigned *counts)
{
    atomicAdd(&counts[int(in[INDEX] * 256)], 1);
}

KERNEL histogram_after(const float *in, unsigned *counts, int n)
{
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[int(in[i] * 256)], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

KERNEL stray_double_before(const float *in, float *out, int steps)
{
    float x = in[INDEX];
    for (int i = 0; i < steps; i++)
        x = 2. * x * (1 - x);
    out[INDEX] = x;
}

KERNEL stray_double_after(const float *in, float *out, int steps)
{
    float x = in[INDEX];
    for (int i = 0; i < steps; i++)
        x = 2.f * x * (1 - x);
    out[INDEX] = x;
}

KERNEL tree_before(const float *in, float *out)
{
    __shared__ float partial[BLOCK];
    partial[threadIdx.x] = in[INDEX];
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = partial[0];
}

KERNEL tree_after(const float *in, float *out)
{
    const float sum = block_sum(in[INDEX]);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

/* PAIR(name, words of output, (launch of the first)(its arguments), (launch of the second)(its arguments)) */
#define LAUNCH(...) <<<__VA_ARGS__>>>
#define PAIR(name, count, before, after) \
    harness.pair(                        \
        #name, count, [&] { name##_before LAUNCH before; }, [&] { name##_after LAUNCH after; })

int main(int argc, char **argv)
{
    Harness harness(argc > 1 ? atoi(argv[1]) : 1);
    float *const in = harness.in, *const other = harness.other, *const out = harness.out;
    constexpr int MEGA = 1 << 20, WAVES = 265 * 1024;
    const dim3 tiles(SIDE / WARP, SIDE / WARP), rows(WARP, 8), squares(SIDE / 16, SIDE / 16), square(16, 16);

    // clang-format off
    PAIR(swapped_axes, WORDS, (squares, square)(in, out), (squares, square)(in, out));
    harness.transpose_input(BODIES, 8);
    PAIR(structs, BODIES, (BODIES / BLOCK, BLOCK)((const Body *)in, out),
                          (BODIES / BLOCK, BLOCK)(other + 3 * BODIES, other + 4 * BODIES, out));
    PAIR(transpose, WORDS, (tiles, rows)(in, out), (tiles, rows)(in, out));
    PAIR(tile_columns, WORDS, (tiles, rows)(in, out), (tiles, rows)(in, out));
    harness.transpose_input(POINTS, FEATURES);
    PAIR(short_rows, POINTS, (POINTS / BLOCK, BLOCK)(in, out, FEATURES), (POINTS / BLOCK, BLOCK)(other, out, FEATURES));
    PAIR(odd_and_even, MEGA, (MEGA / BLOCK, BLOCK)(in, out, 200), (MEGA / BLOCK, BLOCK)(in, out, 200));
    PAIR(fractal, 4 * MEGA, (dim3(64, 256), rows)(out, 2048), (dim3(256, 64), dim3(8, 32))(out, 2048));
    PAIR(blocks_of_40, 1280000, (32000, 40)(in, out, 200), (5000, BLOCK)(in, out, 200));
    PAIR(blocks_of_32, WORDS, (WORDS / WARP, WARP)(in, out), (WORDS / BLOCK, BLOCK)(in, out));
    PAIR(last_wave, WAVES, (265, 1024)(in, out, 2000), (WAVES / 128, 128)(in, out, 2000));
    PAIR(few_large_blocks, 16384, (16, 1024)(in, out, 4000), (128, 128)(in, out, 4000));
    PAIR(short_grid, WORDS, (32, BLOCK)(in, out, WORDS), (1024, BLOCK)(in, out, WORDS));
    PAIR(large_buffer, WORDS, (WORDS / BLOCK, BLOCK)(in, out), (WORDS / BLOCK, BLOCK)(in, out));
    PAIR(stack_array, MEGA, (MEGA / BLOCK, BLOCK)(in, out, TAPS, 16), (MEGA / BLOCK, BLOCK)(in, out, 16));
    PAIR(private_bins, MEGA / 4, (1024, BLOCK)(in, out, 64), (1024, BLOCK)(in, out, 64));
    PAIR(product, MEGA, (dim3(64, 64), square)(in, in + MEGA, out, 1024), (dim3(64, 64), square)(in, in + MEGA, out, 1024));
    PAIR(sum_in_memory, MEGA / 8, (512, BLOCK)(in, out, 128, MEGA / 8), (512, BLOCK)(in, out, 128, MEGA / 8));
    PAIR(bytes, WORDS / 2, (2 * WORDS / BLOCK, BLOCK)((unsigned char *)in, (unsigned char *)out),
                           (WORDS / 2 / BLOCK, BLOCK)((uchar4 *)in, (uchar4 *)out));
    PAIR(atomic_sum, 1, (1024, BLOCK)(in, out), (1024, BLOCK)(in, out));
    PAIR(histogram, 256, (4 * MEGA / BLOCK, BLOCK)(in, (unsigned *)out), (528, BLOCK)(in, (unsigned *)out, 4 * MEGA));
    PAIR(stray_double, MEGA, (MEGA / BLOCK, BLOCK)(in, out, 200), (MEGA / BLOCK, BLOCK)(in, out, 200));
    PAIR(tree, WORDS / BLOCK, (WORDS / BLOCK, BLOCK)(in, out), (WORDS / BLOCK, BLOCK)(in, out));
    // clang-format on
}
