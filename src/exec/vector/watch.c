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

ALWAYS_INLINE int32_t line_at(Origin origin, int32_t offset)
{
    return (offset + origin.phase) >> LINE_SHIFT;
}

ALWAYS_INLINE uint32_t sector_bit(Origin origin, int32_t offset)
{
    return 1u << ((offset + origin.phase) >> SECTOR_SHIFT & (LINE_SECTORS - 1));
}

/* The lanes whose offset lies in a line that is wanted. */
ALWAYS_INLINE LaneMask wanted_lanes(const int32_t offsets[WARP_LANES], Origin origin, uint32_t limit)
{
    int32_t flags[WARP_LANES];
    EVERY_LANE (lane)
        flags[lane] = origin.hash + (uint32_t)line_at(origin, offsets[lane]) * LINE_HASH_STEP <= limit ? -1 : 0;
    return row_signs(flags, sizeof *flags);
}

/* False if it takes one span too many. */
static bool join_spans(PlanSpans *spans, int32_t first, int32_t last)
{
    for (uint32_t i = spans->count; i-- > 0;) {
        const int32_t low = MIN_OF(spans->firsts[i], first), high = MAX_OF(spans->lasts[i], last);
        const int64_t gap = MAX_OF((int64_t)first - spans->lasts[i], (int64_t)spans->firsts[i] - last);
        if (gap <= SECTOR_BYTES && (int64_t)high - low < LINE_BYTES) {
            spans->firsts[i] = low;
            spans->lasts[i] = high;
            return true;
        }
    }
    if (spans->count == WARP_LANES)
        return false;
    spans->firsts[spans->count] = first;
    spans->lasts[spans->count++] = last;
    return true;
}

static __attribute__((noinline)) void find_spans(const Gang *gang, Plan *plan, uint32_t size)
{
    PlanSpans *spans = &plan->spans;
    *spans = (PlanSpans){.state = SPANS_TOO_MANY};
    EACH_WARP (warp, gang->warps)
        EVERY_LANE (lane)
            if (!join_spans(spans, plan->offsets[warp][lane], plan->offsets[warp][lane] + (int32_t)size - 1))
                return;
    for (uint32_t i = spans->count; i < WARP_LANES; i++)
        spans->firsts[i] = spans->lasts[i] = spans->firsts[0];
    spans->state = SPANS_KNOWN;
}

static void touch_spans(const Gang *gang, const PlanSpans *spans, const CacheAccess *access, Origin origin,
                        uint32_t limit)
{
    enum { ALL_SECTORS = (1 << LINE_SECTORS) - 1 };
    const LaneMask used = ALL_LANES >> (WARP_LANES - spans->count);
    const LaneMask starts = wanted_lanes(spans->firsts, origin, limit),
                   ends = wanted_lanes(spans->lasts, origin, limit);
    EACH_LANE (i, (starts | ends) & used) {
        const int32_t first = line_at(origin, spans->firsts[i]), last = line_at(origin, spans->lasts[i]);
        const uint32_t from = ALL_SECTORS & (0 - sector_bit(origin, spans->firsts[i]));
        const uint32_t up_to = 2 * sector_bit(origin, spans->lasts[i]) - 1;
        if (starts >> i & 1)
            observer_touch(gang->watch->observer, access, origin.line + (uint64_t)first,
                           first == last ? from & up_to : from);
        if (first != last && ends >> i & 1)
            observer_touch(gang->watch->observer, access, origin.line + (uint64_t)last, up_to);
    }
}

static void touch_lanes(const Gang *gang, const Plan *plan, const CacheAccess *access, Origin origin, uint32_t limit)
{
    EACH_WARP (warp, gang->warps) {
        const int32_t *offsets = plan->offsets[warp];
        int32_t alike[WARP_LANES];
        for (LaneMask left = wanted_lanes(offsets, origin, limit); left; left &= ~row_signs(alike, sizeof *alike)) {
            const int32_t line = line_at(origin, offsets[first_lane(left)]);
            uint32_t sectors = 0;
            EVERY_LANE (lane) {
                alike[lane] = line_at(origin, offsets[lane]) == line ? -1 : 0;
                sectors |= sector_bit(origin, offsets[lane]) & (uint32_t)alike[lane];
            }
            observer_touch(gang->watch->observer, access, origin.line + (uint64_t)line, sectors);
        }
    }
}

static void show_requests(const Gang *gang, const Op *op, const Plan *plan, const CacheAccess *access, uint64_t place,
                          bool wants_shape)
{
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

void watch_plan(Gang *gang, const Op *op, Plan *plan, uint64_t address, PlanCost cost)
{
    const WatchedRange *range = watched_range(gang->watch, gang->sites[op->access.site].range);
    if (!range->is_device_memory)
        return;
    const uint64_t place = address + range->shift;
    CacheAccess access = watched_access(gang, op, watched_use(op, op->access.stores));
    if (cost.actual >= SCATTERED_SECTORS * gang->warp_count && cost.actual >= 2 * cost.ideal)
        access.turn = scattered_turn(access.seat, gang->first_warp);
    const bool wants_shape = requests_want(&gang->block->seat, &access);
    if (access.use == GLOBAL_ATOMIC || wants_shape)
        show_requests(gang, op, plan, &access, place, wants_shape);
    if (op->access.space == PTX_CONST)
        return;
    const Origin origin = {place / LINE_BYTES, line_hash(place / LINE_BYTES), (int32_t)(place % LINE_BYTES)};
    const uint32_t limit = observer_begin(gang->watch->observer, &access);
    observer_count(gang->watch->observer, &access, cost.actual);
    if (plan->spans.state == SPANS_UNKNOWN)
        find_spans(gang, plan, access_size(&op->access));
    if (plan->spans.state == SPANS_KNOWN)
        touch_spans(gang, &plan->spans, &access, origin, limit);
    else
        touch_lanes(gang, plan, &access, origin, limit);
}
