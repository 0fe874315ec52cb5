/* Which kernel does a product, and how its tiles are split. */
#pragma once

#include "gemm/problem.h"
#include "host.h"

namespace lanewise
{

struct TileKernel {
    void (*function)(Product, Tiling);
    int rows, columns, depth, stages, threads, shared_bytes;
    int blocks; /* that a multiprocessor's registers have room for */
    Pattern pattern_a, pattern_b;
    double efficiency;   /* about the share of the peak multiply-add rate in its main loop; fitted, so it can pass 1 */
    double block_cycles; /* what a block costs besides its panels */
};

extern const TileKernel TILE_KERNELS[];
extern const int TILE_KERNEL_COUNT;

struct Plan {
    Product product; /* as given, or with the factors swapped */
    const TileKernel *kernel;
    Tiling tiling;
};

/* The same result from the factors in each other's roles. */
Product swapped(const Product &product);

bool can_multiply(const TileKernel &kernel, const Product &product, const Device &device);

/* With no tile split. */
Plan whole_plan(const TileKernel &kernel, const Product &product);

/* Splits the last `tiles` tiles into `parts` each. There must be no more parts than panels. */
Plan split_plan(Plan whole, unsigned tiles, unsigned parts);

/* By the same estimate that best_plan() goes by. */
double estimated_cycles(const Plan &plan, const Device &device);

/* The plan with the least estimated time, or one with no kernel if the product is larger than any GPU's memory. */
Plan best_plan(const Product &product, const Device &device);

cudaError_t run_plan(cudaStream_t stream, const Plan &plan);

/* c = beta * c, for a product with nothing to add up. */
cudaError_t scale_output(cudaStream_t stream, const Product &product);

} // namespace lanewise
