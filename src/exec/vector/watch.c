/* Finds the few lines of a planned access that the cache model's samples hold. */
#include "exec/vector/watch.h"

#include "exec/run/watch.h"
#include "exec/vector/lanes.h"

enum { LINE_SHIFT = 7, SECTOR_SHIFT = 5, SCATTERED_SECTORS = 12 };

/* The first lane's line, from which the others are counted. */
typedef struct Origin {
    uint64_t line;
    uint32_t hash;
    int32_t phase;
} Origin;

ALWAYS_INLINE uint32_t hash_at(Origin origin, int32_t lines_on)
{
    return origin.hash + (uint32_t)lines_on * LINE_HASH_STEP;
}

/* No more than the least hash of the access's lines. */
ALWAYS_INLINE uint32_t least_hash(const Gang *gang, const Plan *plan, Origin origin)
{
    enum { FEW_LINES = 16 };
    const int32_t first = (plan->low + origin.phase) >> LINE_SHIFT,
                  last = (plan->high - 1 + origin.phase) >> LINE_SHIFT;
    uint32_t least = UINT32_MAX;
    if (last - first < FEW_LINES) {
        for (int32_t i = 0; i < FEW_LINES; i++)
            least = MIN_OF(least, hash_at(origin, MIN_OF(first + i, last)));
        return least;
    }
    uint32_t leasts[WARP_LANES];
    EVERY_LANE (lane)
        leasts[lane] = UINT32_MAX;
    EACH_WARP (warp, gang->warps)
        EVERY_LANE (lane)
            leasts[lane] =
                MIN_OF(leasts[lane], hash_at(origin, (plan->offsets[warp][lane] + origin.phase) >> LINE_SHIFT));
    EVERY_LANE (lane)
        least = MIN_OF(least, leasts[lane]);
    return least;
}

/* How often a line is shown must not depend on the limit, which differs between host threads. */
static void touch_lines(const Gang *gang, const Plan *plan, const CacheAccess *access, Origin origin, uint32_t limit)
{
    const int32_t *before = NULL;
    EACH_WARP (warp, gang->warps) {
        const int32_t *offsets = plan->offsets[warp];
        int32_t lines[WARP_LANES], flags[WARP_LANES], differing = !before;
        uint32_t bits[WARP_LANES];
        if (before)
            EVERY_LANE (lane)
                differing |= offsets[lane] ^ before[lane];
        before = offsets;
        if (!differing)
            continue;
        EVERY_LANE (lane) {
            lines[lane] = (offsets[lane] + origin.phase) >> LINE_SHIFT;
            bits[lane] = 1u << ((offsets[lane] + origin.phase) >> SECTOR_SHIFT & (LINE_SECTORS - 1));
            flags[lane] = hash_at(origin, lines[lane]) <= limit ? -1 : 0;
        }
        for (LaneMask left = row_signs(flags, sizeof *flags); left; left &= ~row_signs(flags, sizeof *flags)) {
            const int32_t line = lines[first_lane(left)];
            uint32_t sectors = 0;
            EVERY_LANE (lane) {
                flags[lane] = lines[lane] == line ? -1 : 0;
                sectors |= bits[lane] & (uint32_t)flags[lane];
            }
            observer_touch(gang->watch->observer, access, origin.line + (uint64_t)line, sectors);
        }
    }
}

static void show_requests(const Gang *gang, const Op *op, const Plan *plan, const CacheAccess *access, uint64_t place)
{
    const bool wants_shape = requests_want(access);
    EACH_WARP (warp, gang->warps) {
        uint64_t places[WARP_LANES];
        EVERY_LANE (lane)
            places[lane] = place + (uint64_t)(int64_t)plan->offsets[warp][lane];
        if (wants_shape)
            requests_add(&gang->watch->observer->requests, op->insn, access, places, gang->lanes.warp[warp]);
        if (access->use == GLOBAL_ATOMIC)
            requests_add_atomic(&gang->watch->observer->requests, places, gang->lanes.warp[warp]);
    }
}

void watch_plan(Gang *gang, const Op *op, const Plan *plan, uint64_t address, PlanCost cost)
{
    const WatchedRange *range = watched_range(gang->watch, gang->sites[op->access.site].range);
    if (!range->is_device_memory)
        return;
    const uint64_t place = address + range->shift;
    CacheAccess access = watched_access(gang, op, watched_use(op, op->access.stores));
    if (cost.actual >= SCATTERED_SECTORS * gang->warp_count && cost.actual >= 2 * cost.ideal)
        access.turn = scattered_turn(access.seat, gang->first_warp);
    if (access.use == GLOBAL_ATOMIC || requests_want(&access))
        show_requests(gang, op, plan, &access, place);
    if (op->access.space == PTX_CONST)
        return;
    const Origin origin = {place / LINE_BYTES, line_hash(place / LINE_BYTES), (int32_t)(place % LINE_BYTES)};
    const uint32_t limit = observer_limit(gang->watch->observer, &access);
    observer_count(gang->watch->observer, &access, cost.actual);
    if (least_hash(gang, plan, origin) <= limit)
        touch_lines(gang, plan, &access, origin, limit);
}
