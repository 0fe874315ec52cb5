/* Streams, strides, gathers and chases through each level of memory. */
#include "cases.h"

template <typename T> __global__ void copy(T *out, const T *in)
{
    out[thread_index()] = in[thread_index()];
}

__global__ void fill(float *out, unsigned stride, unsigned mask)
{
    const unsigned at = thread_index() * stride;
    out[(at & mask) + at / (mask + 1) % stride] = 1;
}

__global__ void add(float *out, const float *a, const float *b)
{
    out[thread_index()] = a[thread_index()] + b[thread_index()];
}

__global__ void scale_in_place(float *data)
{
    data[thread_index()] *= 1.f + 1e-7f;
}

__global__ void sum_grid_stride(float *out, const float *in, unsigned count)
{
    float sum = 0;
    for (unsigned i = thread_index(); i < count; i += gridDim.x * blockDim.x)
        sum += in[i];
    out[thread_index()] = sum;
}

__global__ void read_strided(float *out, const float *in, unsigned stride)
{
    out[thread_index()] = in[thread_index() * stride];
}

__global__ void gather(float *out, const float *in, unsigned mask, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += in[scramble(thread_index() * count + i) & mask];
    out[thread_index()] = sum;
}

__global__ void scatter(float *out, unsigned mask, int count)
{
    for (int i = 0; i < count; i++)
        out[scramble(thread_index() * count + i) & mask] = i;
}

/* Each warp reads the same few lines again and again, with its lanes `stride` words apart. */
__global__ void reread(float *out, const float *in, unsigned stride, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += in[threadIdx.x % 32 * stride + (i & 7)];
    out[thread_index()] = sum;
}

__global__ void rewrite(volatile float *out, unsigned stride, int count)
{
    for (int i = 0; i < count; i++)
        out[thread_index() * stride] = i;
}

/* The floats that it loads are near 1, so each step goes to a new place that depends on the last load. */
__global__ void chase(unsigned *out, const unsigned *in, unsigned mask, unsigned lane_mask, int count)
{
    unsigned at = thread_index() & lane_mask;
    for (int i = 0; i < count; i++)
        at = (at + (in[scramble(at) & mask] >> 29)) * 5;
    out[thread_index()] = at;
}

__global__ void update_in_loop(float *out, const float *in, int count)
{
    for (int i = 0; i < count; i++)
        out[thread_index() + (i & 1) * blockDim.x * gridDim.x] += in[i];
}

__global__ void fenced(float *out, int count)
{
    for (int i = 0; i < count; i++) {
        out[thread_index()] = i;
        __threadfence();
    }
}

template <typename T> __global__ void shared_reads(float *out, unsigned stride, int count)
{
    __shared__ T tile[1280];
    for (unsigned i = threadIdx.x; i < 1280; i += blockDim.x)
        tile[i] = T{1};
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < count; i++) {
        const T item = tile[threadIdx.x % 32 * stride + (i & 255)];
        for (unsigned word = 0; word < sizeof(T) / 4; word++)
            sum += ((const float *)&item)[word];
    }
    out[thread_index()] = sum;
}

template <int SIZE, unsigned LANE_MASK> __global__ void local_array(float *out, int count)
{
    float array[SIZE], sum = 0;
    for (int i = 0; i < SIZE; i++)
        array[i] = i;
    for (int i = 0; i < count; i++)
        sum += array[scramble((threadIdx.x & LANE_MASK) + i) % SIZE]++;
    out[thread_index()] = sum;
}

__constant__ float table[4096];

__global__ void constant_reads(float *out, unsigned lane_mask, unsigned mask, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += table[(threadIdx.x & lane_mask) + i & mask];
    out[thread_index()] = sum;
}

__global__ void texture_reads(float *out, cudaTextureObject_t texture, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += tex2D<float>(texture, threadIdx.x + 0.3f * i, blockIdx.x + 0.2f * i);
    out[thread_index()] = sum;
}

static void stream_cases(Buffers buffers)
{
    for (unsigned mib : {1, 4, 8, 16, 24, 32, 96}) {
        const Shape shape = {mib * 1024, 256};
        cool();
        run(label("stream/copy %u MiB, cold", mib), copy<float>, shape, buffers.out, buffers.a);
        run(label("stream/copy %u MiB, again", mib), copy<float>, shape, buffers.out, buffers.a);
        run(label("stream/copy %u MiB, wide", mib), copy<float4>, {mib * 256, 256}, (float4 *)buffers.out,
            (float4 *)buffers.a);
        run(label("stream/in place %u MiB", mib), scale_in_place, shape, buffers.out);
        run(label("stream/add %u MiB", mib), add, shape, buffers.out, buffers.a, buffers.b);
    }
    run("stream/copy bytes", copy<char>, {32768, 256}, (char *)buffers.out, (char *)buffers.a);
    for (unsigned threads : {32, 64, 128, 1024}) {
        cool();
        run(label("stream/blocks of %u", threads), copy<float>, {(8u << 20) / threads, threads}, buffers.out,
            buffers.a);
    }
    for (unsigned kib : {50, 100, 200}) {
        cool();
        run(label("occupancy/copy with %u KiB", kib), copy<float>, {32768, 256, kib * 1024}, buffers.out, buffers.a);
    }
    for (unsigned blocks : {1, 16, 132, 264, 528, 1056})
        for (unsigned mib : {8, 64}) {
            const unsigned bytes = blocks < SMS ? mib * MIB / 8 : mib * MIB;
            mib == 8 ? warm(buffers.a, bytes) : cool();
            run(label("stream/sum of %u KiB by %u blocks", bytes >> 10, blocks), sum_grid_stride, {blocks, 256},
                buffers.out, buffers.a, bytes / 4);
        }
}

static void stride_cases(Buffers buffers)
{
    for (unsigned stride : {2, 8, 16, 32, 64}) {
        cool();
        run(label("stride/read %u", stride), read_strided, {(128u << 10) / stride, 256}, buffers.out, buffers.a,
            stride);
    }
    for (unsigned stride : {1, 2, 8, 32, 1024})
        for (unsigned mib : {8, 128})
            run(label("stride/write %u within %u MiB", stride, mib), fill, {stride == 1 ? 65536u : 8192u, 256},
                buffers.out, stride, mib * MIB / 4 - 1);
    for (unsigned stride : {0, 1, 2, 8, 9, 32, 33, 40, 64, 128, 1024, 1032})
        run(label("l1/stride %u", stride), reread, {8 * SMS, 256}, buffers.out, buffers.a, stride,
            stride < 8 ? 256 : 32);
    for (unsigned stride : {1, 33, 1024})
        run(label("l1/stride %u, one warp", stride), reread, {1, 32}, buffers.out, buffers.a, stride, 4096);
    for (unsigned stride : {0, 1, 8, 32})
        for (unsigned blocks : {1, 16, 264})
            run(label("l2/rewrite %u by %u blocks", stride, blocks), rewrite, {blocks, 256}, buffers.out, stride,
                stride ? 128 : 32);
    for (unsigned kib : {16, 128, 1024, 8192, 32768, 131072}) {
        const unsigned mask = kib * KIB / 4 - 1;
        warm(buffers.a, kib * KIB);
        run(label("gather/%u KiB", kib), gather, {8 * SMS, 256}, buffers.out, buffers.a, mask, 16);
        run(label("gather/%u KiB, few blocks", kib), gather, {8, 256}, buffers.out, buffers.a, mask, 256);
        run(label("chase/%u KiB, one lane", kib), chase, {1, 32}, (unsigned *)buffers.out, (unsigned *)buffers.a, mask,
            0, 1024);
        run(label("chase/%u KiB, one warp", kib), chase, {1, 32}, (unsigned *)buffers.out, (unsigned *)buffers.a, mask,
            ~0u, 256);
        run(label("chase/%u KiB, many warps", kib), chase, {SMS, 128}, (unsigned *)buffers.out, (unsigned *)buffers.a,
            mask, ~0u, 64);
        run(label("scatter/%u KiB", kib), scatter, {8 * SMS, 256}, buffers.out, mask, 8);
    }
}

static void other_space_cases(Buffers buffers)
{
    static cudaTextureObject_t texture;
    if (!texture) {
        cudaResourceDesc resource = {cudaResourceTypePitch2D};
        resource.res.pitch2D = {buffers.a, cudaCreateChannelDesc<float>(), 2048, 2048, 8192};
        cudaTextureDesc description = {};
        description.filterMode = cudaFilterModeLinear;
        cudaCreateTextureObject(&texture, &resource, &description, nullptr);
    }
    float *out = buffers.out;
    for (Shape shape : {Shape{1, 32}, Shape{8 * SMS, 256}}) {
        const char *kind = shape.grid.x == 1 ? "latency" : "rate";
        const int count = shape.grid.x == 1 ? 1024 : 64;
        run(label("%s/update in a loop", kind), update_in_loop, shape, out, buffers.a, count);
        run(label("%s/fence", kind), fenced, shape, out, count / 4);
        for (unsigned stride : {1, 4, 32})
            run(label("%s/shared, stride %u", kind, stride), shared_reads<float>, shape, out, stride, 2 * count);
        for (unsigned stride : {0, 1})
            run(label("%s/shared float4, stride %u", kind, stride), shared_reads<float4>, shape, out, stride, count);
        for (unsigned lanes : {0, 31}) {
            run(label("%s/local 16, lanes %u", kind, lanes), lanes ? local_array<16, 31> : local_array<16, 0>, shape,
                out, count);
            run(label("%s/local 128, lanes %u", kind, lanes), lanes ? local_array<128, 31> : local_array<128, 0>, shape,
                out, count / 2);
            run(label("%s/constant, lanes %u", kind, lanes), constant_reads, shape, out, lanes, 255, 2 * count);
        }
        run(label("%s/constant, 16 KiB", kind), constant_reads, shape, out, 0, 4095, 4 * count);
        run(label("%s/texture", kind), texture_reads, shape, out, texture, count / 2);
    }
}

static void all_cases(Buffers buffers)
{
    stream_cases(buffers);
    stride_cases(buffers);
    other_space_cases(buffers);
}

static const Group group("memory", all_cases);
