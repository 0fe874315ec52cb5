/* The training workload: kernels of the kinds that people write, good and bad. families.c gives their sizes.
 * All take two inputs, an output, a size `n` and a depth `m`, and may take the first input as a texture.
 * None changes what its next launch will do. */
#include <cuda_fp16.h>
#include <mma.h>
#include <stdint.h>

#include "contents.h"

#define KERNEL(name, A, B, Out) extern "C" __global__ void name(A *a, B *b, Out *out, int n, int m)
#define FLOAT_KERNEL(name) KERNEL(name, float, float, float)
/* Followed by a body in terms of T, it makes NAME_f32 and NAME_f64. */
#define REAL_KERNELS(name)                                                      \
    template <typename T> static __device__ void name(T *, T *, T *, int, int); \
    KERNEL(name##_f32, float, float, float)                                     \
    {                                                                           \
        name(a, b, out, n, m);                                                  \
    }                                                                           \
    KERNEL(name##_f64, double, double, double)                                  \
    {                                                                           \
        name(a, b, out, n, m);                                                  \
    }                                                                           \
    template <typename T> static __device__ void name(T *a, T *b, T *out, int n, int m)

#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)
#define EACH_STRIDE(i) for (int i = X; i < n; i += gridDim.x * blockDim.x)
#define ALL_LANES 0xFFFFFFFFu

static __device__ uint32_t scrambled(uint32_t bits)
{
    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    bits = (bits ^ bits >> 15) * 0x846CA68Bu;
    return bits ^ bits >> 16;
}

template <typename T> static __device__ T warp_sum(T value)
{
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* From 0 to 1. */
static __device__ float value_at(uint32_t i, Grain grain)
{
    return grain == NOISY    ? scrambled(i) * 0x1p-32f
           : grain == SMOOTH ? (i % 2048 + 1) * (i / 2048 % 2048 + 1) * 0x1p-22f
                             : (scrambled(i) % 4 + 1) * 0.25f;
}

/* Fills `count` items of 16 bytes. */
extern "C" __global__ void prepare(uint4 *items, uint32_t count, Content content, Grain grain)
{
    const uint32_t i = X;
    if (i >= count)
        return;
    if (content == KEYS) {
        const uint32_t key = scrambled(i);
        items[i] = make_uint4(key, key * 0x9E3779B1u, scrambled(key), scrambled(~key));
        return;
    }
    const float first = value_at(4 * i, grain), second = value_at(4 * i + 1, grain);
    const float third = grain == NOISY ? 1 - first * second : second, fourth = grain == NOISY ? first * first : first;
    if (content == FLOATS)
        ((float4 *)items)[i] = make_float4(first, second, third, fourth);
    else if (content == DOUBLES)
        ((double2 *)items)[i] =
            make_double2(grain == NOISY ? first * 0.999 : first, grain == NOISY ? second * 0.999 : second);
    else
        items[i] = make_uint4(first * 1000, second * 1000, third * 1000, fourth * 1000);
}

FLOAT_KERNEL(empty)
{
}

/* Keeps the GPU busy for `n` clocks. */
FLOAT_KERNEL(hold)
{
    const long long end = clock64() + n;
    while (clock64() < end)
        continue;
}

#include "algebra.cuh"
#include "arithmetic.cuh"
#include "cooperation.cuh"
#include "grids.cuh"
#include "irregular.cuh"
#include "streams.cuh"
