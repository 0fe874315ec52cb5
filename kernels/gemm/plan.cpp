/*
 * Estimates the cycles of every way to do a product, and takes the least. The constants here and in TILE_KERNELS were
 * fitted to timings on Hopper. They stand for properties of the hardware and of each kernel, not of any one shape.
 */
#include "gemm/plan.h"

#include "arithmetic.h"

#include <initializer_list>
#include <math.h>

namespace lanewise
{

/* Per multiprocessor. */
constexpr double FMAS_PER_CYCLE = 128, DRAM_BYTES_PER_CYCLE = 11.5, L2_BYTES_PER_CYCLE = 24.4;
constexpr int SCHEDULER_THREADS = 128, RESERVED_SHARED_BYTES = 1024;
constexpr double STARVATION = 0.3; /* the slowdown with one warp for each scheduler */
/* For an element that cannot be moved as part of a quad. */
constexpr double COPY_ALONG_ROWS_CYCLES = 0.035, COPY_ALONG_K_CYCLES = 0.063;
constexpr double STORE_CYCLES = 0.121, TRANSPOSED_STORE_CYCLES = 0.213, PARTIAL_CYCLES = 0.28;
constexpr double BLOCK_LATENCY = 1310, PANEL_LATENCY = 1010, GATHER_LATENCY = 5600;
constexpr double WASTE_PER_RUN = 5.6;   /* floats' worth of DRAM time lost on each short run along k */
constexpr double WASTE_PER_SEAM = 14.2; /* the same where two tiles write parts of one sector */
constexpr int SECTOR_FLOATS = 8;

static Pattern pattern_of(const Factor &factor)
{
    if (factor.k_contiguous)
        return FLOATS_ALONG_K;
    const bool quads = is_quad_aligned(factor.data) && (factor.ld | factor.rows | factor.batch_stride) % 4 == 0;
    return quads ? QUADS_ALONG_ROWS : FLOATS_ALONG_ROWS;
}

Product swapped(const Product &product)
{
    Product other = product;
    other.a = product.b;
    other.b = product.a;
    other.c.transposed = !product.c.transposed;
    return other;
}

static int resident_blocks(const TileKernel &kernel, const Device &device)
{
    const int reserved = device.shared_bytes > 64 << 10 ? RESERVED_SHARED_BYTES : 0; /* from sm_80 on */
    return smaller(kernel.blocks,
                   smaller(device.threads / kernel.threads, device.shared_bytes / (kernel.shared_bytes + reserved)));
}

static bool suits(Pattern built_for, const Factor &factor)
{
    const Pattern needed = pattern_of(factor);
    return built_for == ANY_PATTERN || built_for == needed ||
           (built_for == FLOATS_ALONG_ROWS && needed == QUADS_ALONG_ROWS);
}

bool can_multiply(const TileKernel &kernel, const Product &product, const Device &device)
{
    constexpr double MAX_TILES = INT32_MAX - (1 << 20); /* leaves room in the grid for parts */
    return suits(kernel.pattern_a, product.a) && suits(kernel.pattern_b, product.b) &&
           resident_blocks(kernel, device) > 0 &&
           double(divide_up(product.a.rows, kernel.rows)) * divide_up(product.b.rows, kernel.columns) *
                   product.batches <=
               MAX_TILES;
}

Plan whole_plan(const TileKernel &kernel, const Product &product)
{
    const unsigned down = divide_up(product.a.rows, kernel.rows), across = divide_up(product.b.rows, kernel.columns);
    return {
        product, &kernel, {kernel.rows, kernel.columns, down, across, down * across * product.batches, 0, 1, nullptr}};
}

Plan split_plan(Plan whole, unsigned tiles, unsigned parts)
{
    whole.tiling.whole_tiles -= tiles;
    whole.tiling.split_tiles = tiles;
    whole.tiling.parts = parts;
    return whole;
}

/* Two things overlap, but not perfectly when they take about as long. */
static double overlapped(double first, double second)
{
    return sqrt(sqrt(first * first * first * first + second * second * second * second));
}

static double copy_cycles(Pattern built_for, const Factor &factor)
{
    if (factor.k_contiguous)
        return COPY_ALONG_K_CYCLES;
    return pattern_of(factor) == QUADS_ALONG_ROWS && built_for != FLOATS_ALONG_ROWS ? 0 : COPY_ALONG_ROWS_CYCLES;
}

static double store_cycles(const Output &c)
{
    return c.transposed ? TRANSPOSED_STORE_CYCLES : c.ld % 4 ? STORE_CYCLES : 0;
}

static double seam_waste(const TileKernel &kernel, const Product &product)
{
    const int line = (product.c.transposed ? product.b : product.a).rows;
    const int part = product.c.transposed ? kernel.columns : kernel.rows;
    return line > part && product.c.ld % SECTOR_FLOATS ? WASTE_PER_SEAM / part : 0;
}

/* The costs of one kernel on one product. */
class Estimate
{
    const TileKernel &kernel;
    unsigned multiprocessors;
    double panel_cycles, block_cycles, memory_cycles, partial_cycles;

    /* Until the busiest multiprocessor has done its share of `blocks`. */
    double cycles_of_blocks(unsigned blocks, unsigned panels_each) const
    {
        if (blocks == 0)
            return 0;
        const unsigned share = divide_up(blocks, multiprocessors), waves = divide_up(share, resident);
        const double warps = larger(double(share) / waves * kernel.threads / SCHEDULER_THREADS, 1.0);
        const double busy = share * (panels_each * panel_cycles + block_cycles) * (1 + STARVATION / (warps * warps));
        const double waiting = waves * (BLOCK_LATENCY + panels_each * PANEL_LATENCY / (kernel.stages - 1));
        return sqrt(busy * busy + waiting * waiting);
    }

  public:
    unsigned resident, panels;

    Estimate(const TileKernel &kernel, const Product &product, const Device &device)
        : kernel(kernel), multiprocessors(device.multiprocessors), resident(resident_blocks(kernel, device)),
          panels(divide_up(product.k, kernel.depth))
    {
        const double m = product.a.rows, n = product.b.rows, k = product.k, area = kernel.rows * kernel.columns;
        const double copies = kernel.rows * copy_cycles(kernel.pattern_a, product.a) +
                              kernel.columns * copy_cycles(kernel.pattern_b, product.b);
        const double waste = product.a.k_contiguous ? WASTE_PER_RUN / kernel.depth : 0;
        const double dram_floats = m * k * (1 + waste) + n * k + m * n * (1 + seam_waste(kernel, product));
        const double l2_floats =
            k * (m * divide_up(product.b.rows, kernel.columns) + n * divide_up(product.a.rows, kernel.rows));
        panel_cycles = kernel.depth * (area / FMAS_PER_CYCLE / kernel.efficiency + copies);
        block_cycles = kernel.block_cycles + area * store_cycles(product.c);
        memory_cycles = overlapped(dram_floats / DRAM_BYTES_PER_CYCLE, l2_floats / L2_BYTES_PER_CYCLE) *
                        product.batches * sizeof(float) / multiprocessors;
        partial_cycles = PARTIAL_CYCLES * kernel.rows * smaller(kernel.columns, product.b.rows) / multiprocessors;
    }

    double cycles(unsigned whole_tiles, unsigned split_tiles, unsigned parts) const
    {
        const unsigned pieces = split_tiles * parts;
        const double blocks =
            cycles_of_blocks(whole_tiles, panels) + cycles_of_blocks(pieces, divide_up(panels, parts));
        return overlapped(blocks, memory_cycles) + (pieces ? GATHER_LATENCY + pieces * partial_cycles : 0);
    }

    double least_split_cycles(unsigned tiles) const
    {
        return GATHER_LATENCY + overlapped(memory_cycles, panel_cycles * panels * tiles / multiprocessors);
    }
};

double estimated_cycles(const Plan &plan, const Device &device)
{
    const Tiling &tiling = plan.tiling;
    return Estimate(*plan.kernel, plan.product, device).cycles(tiling.whole_tiles, tiling.split_tiles, tiling.parts);
}

/* A quick bound below every estimate for a kernel. */
static double least_cycles(const TileKernel &kernel, const Product &product, const Device &device)
{
    const double fmas = double(larger(product.a.rows, kernel.rows)) * larger(product.b.rows, kernel.columns) *
                        larger(product.k, kernel.depth) * product.batches;
    return fmas / (FMAS_PER_CYCLE * kernel.efficiency * device.multiprocessors);
}

struct Search {
    const Device &device;
    Plan best = {};
    double best_cycles = INFINITY;

    void consider(const Plan &whole, const Estimate &estimate, unsigned tiles, unsigned parts)
    {
        const double cycles = estimate.cycles(whole.tiling.whole_tiles - tiles, tiles, parts);
        if (cycles < best_cycles) {
            best = split_plan(whole, tiles, parts);
            best_cycles = cycles;
        }
    }

    /* Splits the tiles that are left over from a round or two, so that each multiprocessor gets a few parts. */
    void consider_splits(const Plan &whole, const Estimate &estimate)
    {
        const unsigned all = whole.tiling.whole_tiles, round = device.multiprocessors;
        for (const unsigned tiles : {all % round, all % round + round}) {
            if (tiles == 0 || tiles > all)
                continue;
            for (const unsigned each : {1u, 2u, 3u, 4u, larger(estimate.resident, 6u)}) {
                const unsigned parts = smaller(each * round / tiles, estimate.panels / 2);
                if (parts > 1)
                    consider(whole, estimate, tiles, parts);
            }
        }
    }

    void consider(const TileKernel &kernel, const Product &product)
    {
        if (least_cycles(kernel, product, device) >= best_cycles || !can_multiply(kernel, product, device))
            return;
        const Plan whole = whole_plan(kernel, product);
        const Estimate estimate(kernel, product, device);
        consider(whole, estimate, 0, 1);
        if (estimate.least_split_cycles(whole.tiling.whole_tiles) < best_cycles)
            consider_splits(whole, estimate);
    }
};

Plan best_plan(const Product &product, const Device &device)
{
    Search search = {device};
    const Product ways[] = {product, swapped(product)};
    const bool is_wide = product.a.rows < product.b.rows; /* the likelier way goes first, to rule more out */
    for (const Product &way : {ways[is_wide], ways[!is_wide]})
        for (int i = 0; i < TILE_KERNEL_COUNT; i++)
            search.consider(TILE_KERNELS[i], way);
    return search.best;
}

} // namespace lanewise
