#include "cache/geometry.h"

#include <math.h>

#include "base/vec.h"

enum { KIB = 1024, L1_WAYS = 16, L2_WAYS = 40 };

/* L1 and shared memory are one array, of which shared memory may take all but 28 to 32 KiB. */
static uint32_t unified_bytes(const Device *device)
{
    return ROUND_UP(device->shared_per_sm + 28u * KIB, 32u * KIB);
}

/* The driver takes one of a few sizes. Up to half the array, it goes a size beyond the least that holds the blocks. */
static uint32_t carved_out_bytes(const Device *device, uint64_t needed)
{
    static const uint32_t sizes_kib[] = {0, 8, 16, 32, 64, 100, 132, 164, 196};
    const uint32_t least = device->sm == 75 ? 32u * KIB : 0;
    for (size_t i = 0; i < COUNT_OF(sizes_kib); i++) {
        if (sizes_kib[i] * KIB < MAX_OF(needed, least))
            continue;
        const bool generous =
            needed && !least && 2 * sizes_kib[i] * KIB < unified_bytes(device) && i + 1 < COUNT_OF(sizes_kib);
        return MIN_OF(sizes_kib[i + generous] * KIB, device->shared_per_sm);
    }
    return device->shared_per_sm;
}

CacheShape l1_shape(const Device *device, uint32_t shared_bytes, uint32_t blocks_per_sm)
{
    const uint64_t needed = ((uint64_t)shared_bytes + device->reserved_shared_per_block) * blocks_per_sm;
    return (CacheShape){unified_bytes(device) - carved_out_bytes(device, needed), L1_WAYS};
}

/* The large data-centre chips have two partitions, and a line that the far one owns is kept in both. */
CacheShape l2_shape(const Device *device)
{
    const bool partitioned = device->sm == 80 || device->sm == 90 || device->sm / 10 == 10;
    return (CacheShape){(double)device->l2_bytes / (partitioned ? 1.32 : 1), L2_WAYS};
}

/* Addresses are hashed to sets, so the lines that came into this one's set are a Poisson number. */
double miss_chance(CacheShape cache, double distance)
{
    const double expected = distance / fmax(cache.bytes, 1) * cache.ways;
    double term = exp(-expected), kept = 0;
    for (uint32_t lines = 0; lines < cache.ways; lines++) {
        kept += term;
        term *= expected / (lines + 1);
    }
    return fmax(1 - kept, 0);
}

/* Hopper brought the L2 request coalescer. */
bool merges_reads(const Device *device)
{
    return device->sm == 90 || device->sm / 10 == 10;
}

double merged_reads(uint32_t readers, bool in_first_wave, bool alike)
{
    enum { MOST_MERGED = 4 };
    static const double LATER_CHANCE = 0.55, UNLIKE_SHARE = 0.15;
    const uint32_t saved = readers - (readers + MOST_MERGED - 1) / MOST_MERGED;
    const double in_step = in_first_wave ? 1 : 1 - (1 - LATER_CHANCE) / sqrt(readers - 1);
    return saved * in_step * (alike ? 1 : UNLIKE_SHARE);
}
