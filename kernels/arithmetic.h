/* Small sums that host and device code both need. */
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

/* For a non-negative count; does not overflow near the type's limit. */
template <typename T> __host__ __device__ constexpr T divide_up(T count, T size)
{
    return count / size + (count % size != 0);
}

template <typename T> __host__ __device__ constexpr T smaller(T a, T b)
{
    return a < b ? a : b;
}

template <typename T> __host__ __device__ constexpr T larger(T a, T b)
{
    return a > b ? a : b;
}

__host__ __device__ constexpr int common_divisor(int a, int b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* How far `address` is past a multiple of 16 bytes. */
__host__ __device__ inline int floats_past_quad(const float *address)
{
    return int(reinterpret_cast<uintptr_t>(address) % sizeof(float4) / sizeof(float));
}

__host__ __device__ inline bool is_quad_aligned(const float *address)
{
    return reinterpret_cast<uintptr_t>(address) % sizeof(float4) == 0;
}
