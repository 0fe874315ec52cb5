/* Copy and axpy: a quad per thread, aligned to the output. */
#include "host.h"
#include "lanewise/kernels.h"
#include "vector.cuh"

namespace lanewise
{

constexpr int ELEMENTWISE_THREADS = 512;

template <bool ADD>
__device__ inline void update(int64_t n, float alpha, const float *__restrict__ x, float *__restrict__ y)
{
    const int64_t first = (int64_t(blockIdx.x) * ELEMENTWISE_THREADS + threadIdx.x) * 4 - floats_past_quad(y);
    if (first < 0 || first + 4 > n) {
        for (int64_t i = larger<int64_t>(first, 0); i < smaller(first + 4, n); i++)
            y[i] = ADD ? fmaf(alpha, x[i], y[i]) : x[i];
        return;
    }
    const float *from = x + first;
    const float4 quad = is_quad_aligned(from) ? quad_at(from) : float4{from[0], from[1], from[2], from[3]};
    /* The compiler splits a plain assignment of `quad` into four stores. */
    __stwb(&quad_at(y + first), ADD ? multiply_add(alpha, quad, quad_at(y + first)) : quad);
}

static __global__ void __launch_bounds__(ELEMENTWISE_THREADS) scopy(int64_t n, const float *x, float *y)
{
    update<false>(n, 1, x, y);
}

static __global__ void __launch_bounds__(ELEMENTWISE_THREADS) saxpy(int64_t n, float alpha, const float *x, float *y)
{
    update<true>(n, alpha, x, y);
}

static dim3 elementwise_blocks(int64_t n, const float *y)
{
    return grid_of(divide_up<uint64_t>(uint64_t(n) + floats_past_quad(y), ELEMENTWISE_THREADS * 4));
}

} // namespace lanewise

using namespace lanewise;

int lw_scopy(cudaStream_t stream, int64_t n, const float *x, float *y)
{
    if (n == 0)
        return cudaSuccess;
    if (n < 0 || !is_element_pointer(x) || !is_element_pointer(y))
        return cudaErrorInvalidValue;
    return launch(scopy, elementwise_blocks(n, y), ELEMENTWISE_THREADS, 0, stream, n, x, y);
}

int lw_saxpy(cudaStream_t stream, int64_t n, float alpha, const float *x, float *y)
{
    if (n < 0)
        return cudaErrorInvalidValue;
    if (n == 0 || alpha == 0)
        return cudaSuccess;
    if (!is_element_pointer(x) || !is_element_pointer(y))
        return cudaErrorInvalidValue;
    return launch(saxpy, elementwise_blocks(n, y), ELEMENTWISE_THREADS, 0, stream, n, alpha, x, y);
}
