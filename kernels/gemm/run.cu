/* Carries out a plan: the tile kernel, then the sums of the tiles that were split. */
#include "gemm/output.cuh"
#include "gemm/plan.h"

namespace lanewise
{

constexpr int GATHER_THREADS = 256;

static __device__ void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Each thread column adds up one quad of a split tile; its rows of threads share the parts. */
static __global__ void __launch_bounds__(GATHER_THREADS) sgemm_gather(const Product product, const Tiling tiling)
{
    __shared__ float4 shares[GATHER_THREADS];
    const unsigned tile_floats = tiling.tile_rows * tiling.tile_columns;
    const unsigned at = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
    const int row = at % tiling.tile_rows, column = at % tile_floats / tiling.tile_rows;
    const OutputWindow out = output_window(product, tile_origin(tiling, tiling.whole_tiles + at / tile_floats));
    const bool inside = row < out.rows && column < out.columns;

    await_previous_kernel();
    float4 sum = {};
#pragma unroll 4
    for (unsigned part = threadIdx.y; inside && part < tiling.parts; part += blockDim.y)
        sum = sum + quad_at(tiling.partials + size_t(part) * tiling.split_tiles * tile_floats + at);
    float4 *const mine = &shares[threadIdx.y * blockDim.x + threadIdx.x];
    for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
        if (threadIdx.y >= half && threadIdx.y < 2 * half)
            *mine = sum;
        __syncthreads();
        if (threadIdx.y < half)
            sum = sum + mine[half * blockDim.x];
    }
    if (threadIdx.y > 0)
        return;
    if (out.takes_quads(tiling.tile_rows)) {
        out.store_quad(row, column, sum);
    } else {
        out.store(row, column, sum.x);
        out.store(row + 1, column, sum.y);
        out.store(row + 2, column, sum.z);
        out.store(row + 3, column, sum.w);
    }
}

static cudaError_t gather_parts(cudaStream_t stream, const Product &product, const Tiling &tiling)
{
    constexpr unsigned PARTS_PER_THREAD = 8, MAX_SHARES = 64;
    const unsigned tile_quads = tiling.tile_rows * tiling.tile_columns / 4;
    unsigned shares = 1;
    while (shares < MAX_SHARES && shares * PARTS_PER_THREAD < tiling.parts)
        shares *= 2;
    const dim3 threads(common_divisor(GATHER_THREADS / shares, tile_quads), shares);
    return launch<START_EARLY>(sgemm_gather, tiling.split_tiles * (tile_quads / threads.x), threads, 0, stream, product,
                               tiling);
}

cudaError_t run_plan(cudaStream_t stream, const Plan &plan)
{
    const Product &product = plan.product;
    const TileKernel &kernel = *plan.kernel;
    Tiling tiling = plan.tiling;
    constexpr int SHARED_BYTES_UNASKED = 48 << 10;
    if (kernel.shared_bytes > SHARED_BYTES_UNASKED)
        TRY(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize, kernel.shared_bytes));
    const int64_t pieces = int64_t(tiling.split_tiles) * tiling.parts;
    if (pieces > 0) {
        const size_t bytes = pieces * kernel.rows * kernel.columns * sizeof(float);
        TRY(borrow_workspace(reinterpret_cast<void **>(&tiling.partials), bytes, stream));
    }
    cudaError_t status = launch(kernel.function, grid_of(tiling.whole_tiles + pieces), kernel.threads,
                                kernel.shared_bytes, stream, product, tiling);
    if (pieces == 0)
        return status;
    if (status == cudaSuccess)
        status = gather_parts(stream, product, tiling);
    return first_error(status, cudaFreeAsync(tiling.partials, stream));
}

constexpr int SCALE_THREADS = 256;

static __global__ void __launch_bounds__(SCALE_THREADS) sgemm_scale(const Output c, int rows, int columns, int batches)
{
    const int64_t elements = int64_t(rows) * columns * batches, threads = int64_t(gridDim.x) * SCALE_THREADS;
    for (int64_t i = int64_t(blockIdx.x) * SCALE_THREADS + threadIdx.x; i < elements; i += threads) {
        const int64_t line = i / rows;
        float &element = c.data[line / columns * c.batch_stride + line % columns * c.ld + i % rows];
        element = c.beta == 0 ? 0 : c.beta * element;
    }
}

cudaError_t scale_output(cudaStream_t stream, const Product &product)
{
    constexpr int64_t MAX_BLOCKS = 1 << 16;
    const int64_t elements = int64_t(product.a.rows) * product.b.rows * product.batches;
    return launch(sgemm_scale, grid_of(smaller(divide_up<int64_t>(elements, SCALE_THREADS), MAX_BLOCKS)), SCALE_THREADS,
                  0, stream, product.c, product.a.rows, product.b.rows, product.batches);
}

} // namespace lanewise
