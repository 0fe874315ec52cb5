/* The tile shapes that are built, with the costs that bench/kernels/plans.cu fits to them. */
#include "gemm/plan.h"
#include "gemm/slim.cuh"
#include "gemm/thin.cuh"
#include "gemm/tile.cuh"

namespace lanewise
{

template <typename S> constexpr TileKernel tile_kernel(double efficiency, double block_cycles)
{
    return {sgemm_tile<S>,   S::ROWS,   S::COLUMNS,   S::DEPTH,     S::STAGES,  S::THREADS,
            S::SHARED_BYTES, S::BLOCKS, S::PATTERN_A, S::PATTERN_B, efficiency, block_cycles};
}

constexpr Pattern QUADS = QUADS_ALONG_ROWS, FLOATS = FLOATS_ALONG_ROWS, ALONG_K = FLOATS_ALONG_K;

/* Lanes that run along k read B that way too, so they need it contiguous. */
template <Pattern A, int COLUMNS, int LOADS> constexpr TileKernel thin_kernel(double efficiency, double block_cycles)
{
    using S = ThinShape<A, COLUMNS, LOADS>;
    return {sgemm_thin<S>, S::ROWS,         S::COLUMNS, S::DEPTH, 2,
            S::THREADS,    S::SHARED_BYTES, S::BLOCKS,  A,        A == ALONG_K ? ALONG_K : ANY_PATTERN,
            efficiency,    block_cycles};
}

constexpr TileKernel slim_kernel(double efficiency, double block_cycles)
{
    using S = SlimShape;
    return {sgemm_slim<S>,   S::ROWS,   S::COLUMNS,   S::DEPTH,     S::STAGES,  S::THREADS,
            S::SHARED_BYTES, S::BLOCKS, S::PATTERN_A, S::PATTERN_B, efficiency, block_cycles};
}

/* For products with many tiles: three blocks on a multiprocessor cover each other's barriers. */
template <Pattern A, Pattern B> constexpr TileKernel many_tiles(double efficiency, double block_cycles)
{
    return tile_kernel<TileShape<128, 64, 16, 8, 8, 1, 3, 3, 14, A, B>>(efficiency, block_cycles);
}

/* For about one tile per multiprocessor: two slices give its schedulers two warps each. */
template <Pattern A, Pattern B> constexpr TileKernel few_tiles(double efficiency, double block_cycles)
{
    return tile_kernel<TileShape<128, 64, 32, 8, 8, 2, 3, 1, 14, A, B>>(efficiency, block_cycles);
}

template <Pattern A, Pattern B> constexpr TileKernel narrow_tiles(double efficiency, double block_cycles)
{
    return tile_kernel<TileShape<128, 32, 32, 8, 8, 2, 3, 2, 14, A, B>>(efficiency, block_cycles);
}

// clang-format off
constexpr TileKernel TILE_KERNELS[] = {
    many_tiles<QUADS, ALONG_K>(0.894, 1050),
    many_tiles<QUADS, QUADS>(0.888, 1020),
    many_tiles<ALONG_K, ALONG_K>(0.941, 1250),
    many_tiles<ALONG_K, QUADS>(0.892, 1140),
    many_tiles<FLOATS, ALONG_K>(0.898, 1120),
    many_tiles<FLOATS, FLOATS>(0.896, 1170),
    many_tiles<ALONG_K, FLOATS>(0.924, 1160),
    few_tiles<QUADS, ALONG_K>(0.935, 3630),
    few_tiles<QUADS, QUADS>(0.920, 3360),
    few_tiles<ALONG_K, ALONG_K>(1.011, 3920),
    few_tiles<ALONG_K, QUADS>(0.965, 3860),
    few_tiles<FLOATS, ALONG_K>(0.951, 3600),
    narrow_tiles<QUADS, ALONG_K>(0.950, 1260),
    narrow_tiles<ALONG_K, ALONG_K>(1.066, 1360),
    /*                   rows columns depth a thread's slices stages blocks */
    tile_kernel<TileShape<256,  128,    16,    16,  8,      1,    3,     1, 14, QUADS, ALONG_K>>(0.920, 8000),
    tile_kernel<TileShape< 96,   96,    16,    12,  8,      1,    3,     4>>(0.802, 1480),
    /* Few columns: memory is the limit. */
    tile_kernel<TileShape<512,   16,    16,     8,  8,      2,    3,     1, 7, QUADS, ALONG_K>>(0.893, 3670),
    tile_kernel<TileShape<128,   24,    32,     4, 12,      2,    3,     3>>(0.725, 960),
    tile_kernel<TileShape<128,    8,    32,     4,  8,      4,    3,     4>>(0.313, 290),
    tile_kernel<TileShape< 64,    8,    64,     4,  8,      8,    3,     4>>(0.481, 600),
    tile_kernel<TileShape< 32,    4,    64,     4,  4,     16,    3,     6>>(0.294, 320),
    slim_kernel(0.584, 550),
    thin_kernel<QUADS, 2, 4>(0.665, 510),
    thin_kernel<FLOATS, 1, 4>(0.460, 470),
    thin_kernel<ALONG_K, 2, 4>(1.286, 440),
    thin_kernel<QUADS, 4, 8>(0.298, 690),
    thin_kernel<FLOATS, 4, 4>(0.342, 470),
    /* A short k: writing is most of the work. */
    tile_kernel<TileShape< 64,   64,    16,     4,  8,      1,    3,     6>>(0.799, 320),
    tile_kernel<TileShape< 64,   64,     8,     8,  8,      1,    3,     8>>(0.822, 420),
    tile_kernel<TileShape< 32,   32,     8,     4,  8,      1,    3,    24>>(0.729, 70),
    tile_kernel<TileShape<128,   32,     8,     8,  8,      1,    3,     8>>(0.829, 380),
    tile_kernel<TileShape<128,   16,     8,     4,  8,      1,    3,    12>>(0.438, 180),
    tile_kernel<TileShape< 16,  128,     8,     4,  8,      1,    3,    12>>(0.430, 170),
    tile_kernel<TileShape<256,    8,     8,     4,  8,      1,    3,     8>>(0.443, 160),
    tile_kernel<TileShape<512,    4,     8,     4,  4,      1,    2,     4>>(0.272, 50),
    /* Small outputs, alone or in batches. */
    tile_kernel<TileShape< 64,   64,    32,     8,  8,      2,    3,     3>>(0.847, 1220),
    tile_kernel<TileShape< 32,   32,    64,     8,  8,      8,    3,     3>>(0.845, 1110),
    tile_kernel<TileShape< 32,   32,    32,     4,  4,      2,    3,     6>>(0.693, 350),
    tile_kernel<TileShape< 16,   16,    64,     4,  4,      8,    3,     6>>(0.539, 350),
    tile_kernel<TileShape< 16,   16,    16,     4,  4,      2,    3,    24>>(0.372, 50),
    tile_kernel<TileShape<  8,    8,    64,     4,  4,     16,    3,    12>>(0.229, 190),
    tile_kernel<TileShape<  4,    4,   256,     4,  4,    128,    3,     6>>(0.135, 1070),
};
// clang-format on

const int TILE_KERNEL_COUNT = sizeof TILE_KERNELS / sizeof *TILE_KERNELS;

} // namespace lanewise
