// Kernels for the rules on launches and on kinds of work, each with its near misses. Comments are as in
// access_cases.cu. A finding about a launch is on the kernel's heading.
#include <initializer_list>
#include <stdio.h>

#define KERNEL __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define INDEX_Y (blockIdx.y * blockDim.y + threadIdx.y)

enum { SMS = 132, BLOCK = 256, BLOCKS = 2 * SMS, THREADS = BLOCKS * BLOCK, WORDS = 1 << 21 };

// clang-format off

__device__ float churn(float v, int steps)
{
    float a = v, b = v + 1;
    for (int i = 0; i < steps; i++)
        a = a * a * 0.5f + 0.1f, b = b * b * 0.25f + 0.2f;
    return a + b;
}

#define CHURNS(name) KERNEL name(const float *in, float *out, int steps) { out[INDEX] = churn(in[INDEX], steps); }

// The shape of a launch

CHURNS(blocks_of_48) //! partial-warp: 25% of the lanes never work
CHURNS(blocks_of_250)
CHURNS(few_blocks) //! small-grid: leave 124 of the 132 multiprocessors idle
CHURNS(a_block_each)
CHURNS(one_block_over) //! tail-effect: the last wave has only 1
CHURNS(whole_waves)
CHURNS(one_warp_blocks) //! low-occupancy: lifts the occupancy to 100%

KERNEL sets_a_flag(float *out)
{
    *out = 1;
}

KERNEL short_grid(const float *in, float *out, int n) //! small-grid: strides by the grid
{
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        out[i] = churn(in[i], 8);
}

KERNEL column_sums(const float *in, float *out, int n) //! small-grid: combine the parts
{
    float sum = 0;
    for (int row = 0; row < n; row++)
        sum += in[row * n + INDEX];
    out[INDEX] = sum;
}

// Its iterations cannot be shared, so the fix must not say so.
KERNEL column_scans(const float *in, float *out, int n) //! small-grid: Find more parallel work
{
    float sum = 0;
    for (int row = 0; row < n; row++)
        out[row * n + INDEX] = sum += in[row * n + INDEX];
}

#define REVERSES(name, words)                                  \
    KERNEL name(const float *in, float *out)                   \
    {                                                          \
        __shared__ float buffer[words];                        \
        buffer[threadIdx.x] = in[INDEX];                       \
        __syncthreads();                                       \
        out[INDEX] = buffer[blockDim.x - 1 - threadIdx.x];     \
    }

REVERSES(large_buffer, 12288) //! low-occupancy: 49152 bytes of shared memory a block leave room for 4 blocks
REVERSES(small_buffer, 1024)

// Local memory

KERNEL indexed_by_data(const float *in, float *out, int n)
{
    float bins[16] = {}; //! local-memory: a[N][256]
    for (int i = 0; i < n; i++)
        bins[int(in[i * BLOCK + INDEX] * 16)] += 1; //! local-memory: its 64 bytes of local memory
    out[INDEX] = bins[INDEX % 16];
}

KERNEL large_table(const float *in, float *out, int n)
{
    float table[64], sum = 0;
    for (int i = 0; i < 64; i++)
        table[i] = in[INDEX] * i; //! local-memory: a[N][128]
    for (int i = 0; i < n; i++)
        sum += table[(7 * i + threadIdx.x) % 64]; //! local-memory: make the blocks that small
    out[INDEX] = sum;
}

KERNEL indexed_by_counter(const float *in, float *out, int n)
{
    float terms[32], sum = 0;
    for (int i = 0; i < n; i++)
        terms[i] = in[INDEX] * i; //! local-memory: #pragma unroll
    for (int i = 0; i < n; i++)
        sum = sum * 0.5f + terms[n - 1 - i]; //! local-memory: #pragma unroll
    out[INDEX] = sum;
}

KERNEL indexed_by_constants(const float *in, float *out)
{
    float terms[16], sum = 0;
    for (int i = 0; i < 16; i++)
        terms[i] = in[INDEX] * i;
    for (int i = 0; i < 16; i++)
        sum = sum * 0.5f + terms[15 - i];
    out[INDEX] = sum;
}

KERNEL __launch_bounds__(BLOCK, 8) spills(const float *in, float *out, int n) //! local-memory: __launch_bounds__
{
    float live[48], sum = 0;
    for (int i = 0; i < 48; i++)
        live[i] = in[INDEX] + i;
    for (int round = 0; round < n; round++)
        for (int i = 0; i < 48; i++)
            live[i] = live[i] * live[(i + 7) % 48] * 0.01f;
    for (int i = 0; i < 48; i++)
        sum += live[i];
    out[INDEX] = sum;
}

KERNEL prints(const float *in, float *out)
{
    if (in[INDEX] > 2)
        printf("%d %f\n", INDEX, in[INDEX]);
    out[INDEX] = sinf(in[INDEX] * 1e9f);
}

// Reuse

KERNEL sums_in_memory(const float *in, float *out, int n)
{
    for (int i = 0; i < n; i++)
        out[INDEX] += in[i * THREADS + INDEX]; //! missed-reuse: Keep the element of `out` in a local variable
}

KERNEL sums_in_register(const float *__restrict__ in, float *__restrict__ out, int n)
{
    for (int i = 0; i < n; i++)
        out[INDEX] += in[i * THREADS + INDEX];
}

KERNEL naive_product(const float *a, const float *b, float *c, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[INDEX_Y * n + k] * b[k * BLOCK + INDEX]; //! missed-reuse: `a` and `b` in __shared__ tiles of 16 x 16
    c[INDEX_Y * BLOCK + INDEX] = sum;
}

KERNEL tiled_product(const float *a, const float *b, float *c, int n)
{
    __shared__ float tile_a[16][16], tile_b[16][16];
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        tile_a[threadIdx.y][threadIdx.x] = a[INDEX_Y * n + first + threadIdx.x];
        tile_b[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * BLOCK + INDEX];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += tile_a[threadIdx.y][k] * tile_b[k][threadIdx.x];
        __syncthreads();
    }
    c[INDEX_Y * BLOCK + INDEX] = sum;
}

KERNEL wide_filter(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[INDEX + k]; //! missed-reuse: Stage `in`
    out[INDEX] = sum;
}

KERNEL square_filter(const float *in, float *out)
{
    const float *corner = &in[INDEX_Y * 512 + INDEX];
    float sum = 0;
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++)
            sum += corner[y * 512 + x]; //! missed-reuse: Stage `in`
    out[INDEX_Y * BLOCK + INDEX] = sum;
}

KERNEL three_points(const float *in, float *out)
{
    out[INDEX] = in[INDEX] + in[INDEX + 1] + in[INDEX + 2];
}

CHURNS(ignores_y) //! missed-reuse: blockDim.y of 1

// Width

KERNEL copies_bytes(const char *in, char *out)
{
    out[INDEX] = in[INDEX]; //! narrow-access: uchar4
}

KERNEL copies_one_by_one(const float *in, float *out)
{
    for (int k = 0; k < 4; k++)
        out[4 * INDEX + k] = in[4 * INDEX + k]; //! narrow-access: such as float4
}

KERNEL copies_words(const float *in, float *out)
{
    out[INDEX] = in[INDEX];
}

// Atomics

KERNEL one_total(const float *in, float *out)
{
    atomicAdd(out, in[INDEX]); //! atomic-contention: __shfl_down_sync
}

KERNEL appends(const float *in, float *out, int *count)
{
    out[atomicAdd(count, 1)] = in[INDEX]; //! atomic-contention: one thread reserve
}

KERNEL small_histogram(const float *in, float *out)
{
    atomicAdd(&out[int(in[INDEX] * 16)], 1); //! atomic-contention: its own copy of `out`
}

KERNEL shared_total(const float *in, float *out)
{
    __shared__ float total;
    total = 0;
    __syncthreads();
    atomicAdd(&total, in[INDEX]); //! atomic-contention: one word of shared memory
    __syncthreads();
    if (threadIdx.x == 0)
        atomicAdd(out, total);
}

// The compiler makes one atomic of a warp's 32.
KERNEL shared_count(const float *in, float *out)
{
    __shared__ int count;
    count = 0;
    __syncthreads();
    atomicAdd(&count, int(in[INDEX] * 9));
    __syncthreads();
    out[INDEX] = count;
}

KERNEL own_addresses(const float *in, float *out)
{
    atomicAdd(&out[INDEX], in[INDEX]);
    atomicAdd(&out[int(in[INDEX] * 1000) * 1000], 1);
}

// Precision

KERNEL stray_literal(const float *in, float *out, int n)
{
    float x = in[INDEX];
    for (int i = 0; i < n; i++)
        x = 2. * x * (1 - x); //! fp64-use: Write `2.f`
    out[INDEX] = x;
}

KERNEL float_literal(const float *in, float *out, int n)
{
    float x = in[INDEX];
    for (int i = 0; i < n; i++)
        x = 2.f * x * (1 - x);
    out[INDEX] = x;
}

// The compiler narrows this one by itself, since the result is the same.
KERNEL harmless_literal(const float *in, float *out)
{
    out[INDEX] = in[INDEX] * 2.;
}

KERNEL double_function(const float *in, float *out)
{
    out[INDEX] = exp(-0.5 * in[INDEX]); //! fp64-use: call `expf`
}

KERNEL meant_doubles(const float *in, double *out, int n)
{
    double x = in[INDEX];
    for (int i = 0; i < n; i++)
        x = 2. * x * (1 - x);
    out[INDEX] = x;
}

// Barriers

KERNEL tree(const float *in, float *out)
{
    __shared__ float partial[BLOCK];
    partial[threadIdx.x] = in[INDEX];
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads(); //! barrier-heavy: __shfl_down_sync
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    out[INDEX] = partial[threadIdx.x];
}

KERNEL needless_barrier(const float *in, float *out, int n)
{
    float v = in[INDEX];
    for (int i = 0; i < n; i++) {
        v = v * v + 0.1f;
        __syncthreads(); //! barrier-heavy: Remove the barrier
    }
    out[INDEX] = v;
}

KERNEL short_steps(const float *in, float *out, int n)
{
    __shared__ float row[BLOCK];
    float v = in[INDEX];
    for (int i = 0; i < n; i++) {
        row[threadIdx.x] = v;
        __syncthreads(); //! barrier-heavy: second buffer
        v = 0.5f * (v + row[(threadIdx.x + 1) % BLOCK]);
        __syncthreads();
    }
    out[INDEX] = v;
}

// Comments

KERNEL silenced(const char *in, char *out, float *total)
{
    out[INDEX] = in[INDEX]; // lanewise: ignore
    if (total)
        *total = 0;
}

KERNEL silenced_by_name(const float *in, float *out)
{
    atomicAdd(out, in[INDEX] * 0.1 + 0.2); /* lanewise: ignore fp64-use, as it must match the CPU */ //! atomic-contention: one address
}

// clang-format on

int main()
{
    float *in, *out;
    int *count;
    if (cudaMallocManaged(&in, WORDS * sizeof *in) || cudaMalloc(&out, WORDS * sizeof *out) ||
        cudaMalloc(&count, sizeof *count) || cudaMemset(count, 0, sizeof *count))
        return 1;
    for (unsigned i = 0; i < WORDS; i++)
        in[i] = (float)(i * i * 2654435761u >> 22) / 1024;

    blocks_of_48<<<32 * SMS, 48>>>(in, out, 20);
    blocks_of_250<<<BLOCKS, 250>>>(in, out, 20);
    few_blocks<<<8, 1024>>>(in, out, 200);
    a_block_each<<<SMS, 1024>>>(in, out, 20);
    one_block_over<<<2 * SMS + 1, 1024>>>(in, out, 40);
    whole_waves<<<2 * SMS, 1024>>>(in, out, 40);
    one_warp_blocks<<<128 * SMS, 32>>>(in, out, 1);
    sets_a_flag<<<1, 1>>>(out);
    short_grid<<<4, BLOCK>>>(in, out, 1 << 18);
    column_sums<<<4, BLOCK>>>(in, out, 1024);
    column_scans<<<4, BLOCK>>>(in, out, 1024);
    large_buffer<<<32 * SMS, 128>>>(in, out);
    small_buffer<<<32 * SMS, 128>>>(in, out);
    for (auto kernel : {indexed_by_data, large_table, indexed_by_counter, sums_in_memory, sums_in_register, wide_filter,
                        stray_literal, float_literal, needless_barrier, short_steps})
        kernel<<<BLOCKS, BLOCK>>>(in, out, 16);
    for (auto kernel :
         {indexed_by_constants, prints, three_points, copies_one_by_one, copies_words, one_total, small_histogram,
          shared_total, shared_count, own_addresses, harmless_literal, double_function, tree, silenced_by_name})
        kernel<<<BLOCKS, BLOCK>>>(in, out);
    spills<<<BLOCKS, BLOCK>>>(in, out, 4);
    naive_product<<<dim3(16, 33), dim3(16, 16)>>>(in, in, out, 64);
    tiled_product<<<dim3(16, 33), dim3(16, 16)>>>(in, in, out, 64);
    square_filter<<<dim3(8, 33), dim3(32, 8)>>>(in, out);
    ignores_y<<<BLOCKS, dim3(128, 4)>>>(in, out, 100);
    copies_bytes<<<BLOCKS, BLOCK>>>((char *)in, (char *)out);
    silenced<<<BLOCKS, BLOCK>>>((char *)in, (char *)out, nullptr);
    appends<<<BLOCKS, BLOCK>>>(in, out, count);
    meant_doubles<<<BLOCKS, BLOCK>>>(in, (double *)out, 16);

    const cudaError_t error = cudaDeviceSynchronize();
    if (error)
        fprintf(stderr, "%s\n", cudaGetErrorName(error));
    return error != cudaSuccess;
}
