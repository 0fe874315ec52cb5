/* The constants here are fitted to what an H100 does with tests/cache/probes.cu. */
#include "cache/geometry.h"

#include <math.h>

#include "base/vec.h"

enum { KIB = 1024, L1_WAYS = 128, L2_WAYS = 48, MOST_MERGED = 4 };

/* Neither cache drops strictly the least recently used line, which lets L1 serve a little more than its size. In an L2
 * of two partitions, a line that the far one owns is kept in both. */
static const double L1_REACH = 1.06, PARTITIONED_L2_REACH = 0.75, WRITTEN_L2_REACH = 0.7;

/* L1 and shared memory are one array, of which shared memory may take all but 28 to 32 KiB. */
static uint32_t unified_bytes(const Device *device)
{
    return ROUND_UP(device->shared_per_sm + 28u * KIB, 32u * KIB);
}

/* The driver takes one of a few sizes. Up to half the array, it goes a size beyond the least that holds the blocks. */
static uint32_t carved_out_bytes(const Device *device, uint64_t needed)
{
    static const uint32_t sizes_kib[] = {8, 16, 32, 64, 100, 132, 164, 196, 228};
    if (device->sm == 75)
        return needed > 32u * KIB ? device->shared_per_sm : 32u * KIB;
    for (size_t i = 0; needed && i + 1 < COUNT_OF(sizes_kib); i++)
        if (sizes_kib[i] * KIB >= needed)
            return MIN_OF(sizes_kib[i + (2 * sizes_kib[i] * KIB < unified_bytes(device))] * KIB, device->shared_per_sm);
    return needed ? device->shared_per_sm : 0;
}

CacheShape l1_shape(const Device *device, uint32_t shared_bytes, uint32_t blocks_per_sm)
{
    const uint64_t needed = ((uint64_t)shared_bytes + device->reserved_shared_per_block) * blocks_per_sm;
    const uint32_t carved_out = carved_out_bytes(device, needed);
    const double size = unified_bytes(device) - (shared_bytes ? carved_out : MIN_OF(carved_out, 32u * KIB));
    return (CacheShape){.size = size, .reach = L1_REACH * size, .ways = L1_WAYS};
}

static bool is_large_chip_since_hopper(const Device *device)
{
    return device->sm == 90 || device->sm / 10 == 10;
}

CacheShape l2_shape(const Device *device)
{
    const bool partitioned = device->sm == 80 || is_large_chip_since_hopper(device);
    const double size = (double)device->l2_bytes;
    return (CacheShape){.size = size, .reach = partitioned ? PARTITIONED_L2_REACH * size : size, .ways = L2_WAYS};
}

CacheShape l2_written_shape(const Device *device)
{
    CacheShape shape = l2_shape(device);
    shape.reach *= WRITTEN_L2_REACH;
    return shape;
}

/* Addresses are hashed to sets, so the lines that came into this one's set are a Poisson number. Wilson and Hilferty's
 * cube root makes that nearly normal. */
double miss_chance(CacheShape cache, double distance)
{
    const double variance = 1 / (9 * cache.ways);
    const double deviations = (cbrt(distance / fmax(cache.reach, 1)) - (1 - variance)) / sqrt(variance);
    return fabs(deviations) > 4 ? deviations > 0 : erfc(-deviations / sqrt(2)) / 2;
}

/* Hopper brought the L2 request coalescer. */
bool merges_reads(const Device *device)
{
    return is_large_chip_since_hopper(device);
}

double merged_reads(uint32_t readers, bool in_first_wave, uint64_t issued)
{
    static const double LATER_PAIR_CHANCE = 0.55, FIRST_LASTING = 0.8, LATER_LASTING = 0.3, DRIFT_INSNS = 500;
    const uint32_t most = readers - (readers + MOST_MERGED - 1) / MOST_MERGED;
    const double start_together = in_first_wave ? 1 : 1 - (1 - LATER_PAIR_CHANCE) / sqrt(readers - 1);
    const double lasting = in_first_wave ? FIRST_LASTING : LATER_LASTING;
    return most * start_together * (lasting + (1 - lasting) / (1 + (double)issued / DRIFT_INSNS));
}

bool bypasses_l1(const PtxInsn *insn)
{
    static const char *const modifiers[] = {"volatile", "relaxed", "acquire", "mmio", "cg", "cv", "bulk"};
    for (size_t i = 0; i < COUNT_OF(modifiers); i++)
        if (ptx_has_modifier(insn, modifiers[i]))
            return !ptx_has_modifier(insn, "cta");
    return false;
}

double cold_written_share(const Device *device, double footprint)
{
    return fmax(1 - l2_written_shape(device).reach / fmax(footprint, 1), 0);
}
