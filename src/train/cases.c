#include "train/cases.h"

#include <math.h>

#include "base/hash.h"
#include "learn/random.h"
#include "train/families.h"

/* A family's launches span this many doublings of work, and crowd towards the top, where times tell more. */
static const double DOUBLINGS = 9, CROWDING = 1.8;

static uint32_t pick(Random *random, const uint32_t *choices, size_t count)
{
    return choices[random_below(random, count)];
}

static Dim3 block_for(const Family *family, Random *random)
{
    static const uint32_t threads[] = {32, 64, 128, 128, 128, 256, 256, 256, 256, 256, 256, 256, 512, 512, 512, 1024};
    static const Dim3 tiles[] = {{32, 8, 1}, {32, 8, 1}, {16, 16, 1}, {16, 16, 1}, {32, 32, 1}, {32, 4, 1}, {8, 8, 1}};
    if (family->spread == SQUARES)
        return (Dim3){32, 4u << random_below(random, 4), 1};
    if (family->spread == PLANE)
        return family->block ? (Dim3){family->block, family->block, 1} : tiles[random_below(random, COUNT_OF(tiles))];
    return (Dim3){family->block ? family->block : pick(random, threads, COUNT_OF(threads)), 1, 1};
}

/* Half of all sizes are powers of two, as in real programs. */
static uint32_t rounded_size(double size, uint32_t unit, Random *random)
{
    const double wanted = random_below(random, 2) ? exp2(round(log2(size))) : size;
    return unit * (uint32_t)fmax(1, floor(wanted / unit));
}

static bool is_plane(const Family *family)
{
    return family->spread == PLANE || family->spread == SQUARES;
}

static size_t array_bytes(const Family *family, const Array *array, const Case *launch)
{
    const size_t side = (size_t)launch->n, depth = (size_t)launch->m, items = is_plane(family) ? side * side : side;
    const size_t extents[] = {[NOTHING] = 0,
                              [ITEMS] = items,
                              [DEPTH] = depth,
                              [ITEMS_BY_DEPTH] = items * depth,
                              [SIDE_BY_DEPTH] = side * depth,
                              [TABLE] = TABLE_ITEMS};
    return extents[array->extent] * array->bytes;
}

static bool fits(const Family *family, const Case *launch)
{
    for (size_t i = 0; i < COUNT_OF(family->arrays); i++)
        if (array_bytes(family, &family->arrays[i], launch) > CASE_ARRAY_BYTES)
            return false;
    return true;
}

static Dim3 grid_for(const Family *family, const Case *launch, Random *random)
{
    static const uint32_t strided[] = {64, 128, 240, 256, 512, 512, 1000, 1024, 2048, 4096};
    const uint32_t n = (uint32_t)launch->n, blocks = n / launch->block.x;
    switch (family->spread) {
    case STRIDE: return (Dim3){(uint32_t)fmin(blocks, pick(random, strided, COUNT_OF(strided))), 1, 1};
    case WARPS: return (Dim3){n * WARP_LANES / launch->block.x, 1, 1};
    case BLOCKS: return (Dim3){n, 1, 1};
    case PLANE: return (Dim3){blocks, n / launch->block.y, 1};
    case SQUARES: return (Dim3){blocks, blocks, 1};
    default: return (Dim3){blocks, 1, 1};
    }
}

static Case draw_case(const Family *family, double work, Random *random)
{
    static const Grain grains[] = {NOISY, NOISY, SMOOTH, SMOOTH, COARSE};
    Case launch = {.kernel = family->kernel, .block = block_for(family, random), .m = 1};
    launch.grain = grains[random_below(random, COUNT_OF(grains))];
    if (family->most_m) {
        const double depth = family->least_m * pow((double)family->most_m / family->least_m, random_unit(random));
        const uint32_t m = rounded_size(depth, MAX_OF(family->m_unit, 1), random);
        launch.m = (int32_t)MIN_OF(MAX_OF(m, family->least_m), family->most_m);
    }
    const double items = family->m_is_free ? work : work / launch.m;
    const uint32_t unit = is_plane(family)           ? 32
                          : family->spread == BLOCKS ? 1
                          : family->spread == WARPS  ? launch.block.x / WARP_LANES
                                                     : launch.block.x;
    launch.n = (int32_t)rounded_size(is_plane(family) ? sqrt(items) : items, unit, random);
    launch.grid = grid_for(family, &launch, random);
    for (size_t i = 0; i < COUNT_OF(launch.inputs); i++)
        launch.inputs[i] = (Input){family->arrays[i].content, array_bytes(family, &family->arrays[i], &launch)};
    return launch;
}

static bool is_new(const Cases *cases, const Case *launch)
{
    VEC_EACH (other, *cases)
        if (other->kernel == launch->kernel && !memcmp(&other->grid, &launch->grid, sizeof other->grid) &&
            !memcmp(&other->block, &launch->block, sizeof other->block))
            return false;
    return true;
}

Cases workload_cases(uint32_t sizes, uint32_t shrink)
{
    enum { TRIES = 8 };
    Cases cases = {0};
    /* Neighbours in time are of different kernels, so that the card's warming up does not favour any. */
    for (uint32_t size = 0; size < sizes; size++) {
        for (const Family *family = families; family->kernel; family++) {
            const uint64_t seed = hash_bytes(family->kernel, strlen(family->kernel), 0);
            const uint32_t step = (uint32_t)((seed + size) % sizes);
            Random random = {seed + step};
            for (int try = 0; try < TRIES; try++) {
                const double below = DOUBLINGS * pow((step + random_unit(&random)) / sizes, CROWDING);
                const Case launch = draw_case(family, exp2(family->most_work - below) / shrink, &random);
                if (fits(family, &launch) && is_new(&cases, &launch)) {
                    VEC_PUSH(cases, launch);
                    break;
                }
            }
        }
    }
    return cases;
}
