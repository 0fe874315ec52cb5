#include "exec/check/retire.h"

enum { MOST_RETIRED = 1 << 12, RECENT_BITS = 9, EXTENTS_PER_WARP = 4 };

typedef struct Extent {
    int32_t low, high;
} Extent;

/* The bytes that a warp has read, or written, and perhaps some between them. */
typedef struct Holding {
    Extent extents[EXTENTS_PER_WARP];
    uint32_t count;
} Holding;

typedef struct Retiree {
    Waiting request;
    Intent intent;
} Retiree;

/* The arrays of two go by whether the access writes. */
typedef struct Retired {
    VEC(Retiree) all;
    uint16_t recent[1 << RECENT_BITS]; /* by a hash; positions that may be stale */
    Holding holdings[2][MAX_BLOCK_WARPS];
    Extent clearings[2][MAX_BLOCK_WARPS]; /* where each warp was last found to meet no other */
    uint32_t warps_with_clearings[2];
    uint64_t latest[MAX_BLOCK_WARPS]; /* the time of each warp's newest */
    uint32_t trusting;                /* the warps whose clearings rest on those times */
} Retired;

static Extent extent_of(const Shape *shape, uint32_t warp, uint64_t start, uint32_t size)
{
    return (Extent){(int32_t)start + shape->lows[warp], (int32_t)(start + size) + shape->highs[warp]};
}

static bool contains(Extent outer, Extent inner)
{
    return outer.low <= inner.low && inner.high <= outer.high;
}

/* Returns whether the holding has grown. */
static bool hold(Holding *holding, Extent extent)
{
    Extent *nearest = NULL;
    int32_t least_gap = INT32_MAX;
    for (Extent *held = holding->extents; held < holding->extents + holding->count; held++) {
        if (contains(*held, extent))
            return false;
        const int32_t gap = MAX_OF(held->low - extent.high, extent.low - held->high);
        if (gap < least_gap) {
            least_gap = gap;
            nearest = held;
        }
    }
    if (nearest && (least_gap <= 0 || holding->count == EXTENTS_PER_WARP))
        *nearest = (Extent){MIN_OF(nearest->low, extent.low), MAX_OF(nearest->high, extent.high)};
    else
        holding->extents[holding->count++] = extent;
    return true;
}

static bool has_cells(const Activity *activity)
{
    return activity->in_cells[INTENT_READ] | activity->in_cells[INTENT_WRITE] | activity->in_cells[INTENT_ATOMIC];
}

static bool is_repeat(const Waiting *earlier, const Waiting *request)
{
    return earlier->number == request->number && earlier->start == request->start && earlier->shape == request->shape &&
           earlier->gang == request->gang;
}

static void note_time(Retired *retired, uint32_t warp, uint64_t time)
{
    if (time <= retired->latest[warp])
        return;
    retired->latest[warp] = time;
    retired->warps_with_clearings[false] &= ~retired->trusting;
    retired->warps_with_clearings[true] &= ~retired->trusting;
}

bool retire(const Waiting *request, Shape *shape, Intent intent)
{
    const BlockOrder *order = &request->gang->block->check->order;
    Target *target = request->target;
    if (has_cells(&target->activity))
        return false;
    EACH_WARP (warp, shape->warps)
        if (order->warps[request->gang->first_warp + warp].synced <= request->time)
            return false;
    Retired *retired = target->retired = target->retired ? target->retired : alloc_zeroed(1, sizeof *retired);
    EACH_WARP (warp, shape->warps)
        note_time(retired, request->gang->first_warp + warp, request->time);
    const uint32_t key =
        ((request->number * 31 + request->shape) * 31 + request->gang->first_warp) * 31 + request->start;
    uint16_t *recent = &retired->recent[key * 0x9e3779b9u >> (32 - RECENT_BITS)];
    if (*recent < retired->all.count && is_repeat(&retired->all.items[*recent].request, request)) {
        retired->all.items[*recent].request.time = request->time;
        return true;
    }
    if (retired->all.count == MOST_RETIRED)
        return false;
    *recent = (uint16_t)retired->all.count;
    VEC_PUSH(retired->all, (Retiree){*request, intent});
    target->activity.retired |= request->parts;
    shape_find_extents(shape);
    const bool writes = intent != INTENT_READ;
    EACH_WARP (warp, shape->warps)
        if (hold(&retired->holdings[writes][request->gang->first_warp + warp],
                 extent_of(shape, warp, request->start, access_size(&request->op->access)))) {
            retired->warps_with_clearings[true] = 0;
            retired->warps_with_clearings[false] &= writes ? 0 : UINT32_MAX;
        }
    return true;
}

static void narrow(Extent *clearing, Extent wanted, const Holding *holding)
{
    for (const Extent *held = holding->extents; held < holding->extents + holding->count; held++)
        if (held->high <= wanted.low)
            clearing->low = MAX_OF(clearing->low, held->high);
        else
            clearing->high = MIN_OF(clearing->high, held->low);
}

static Extent clearing_among(const Retired *retired, uint32_t warps, Extent wanted, bool writes)
{
    Extent clearing = {0, INT32_MAX};
    EACH_WARP (other, warps) {
        narrow(&clearing, wanted, &retired->holdings[true][other]);
        if (writes)
            narrow(&clearing, wanted, &retired->holdings[false][other]);
    }
    return clearing;
}

static bool is_clear(Retired *retired, const BlockOrder *order, uint32_t warp, Extent wanted, bool writes)
{
    Extent *clearing = &retired->clearings[writes][warp];
    if (retired->warps_with_clearings[writes] >> warp & 1 && contains(*clearing, wanted))
        return true;
    retired->warps_with_clearings[writes] |= 1u << warp;
    uint32_t others = (UINT32_MAX >> (MAX_BLOCK_WARPS - order->warp_count)) & ~(1u << warp);
    *clearing = clearing_among(retired, others, wanted, writes);
    if (contains(*clearing, wanted))
        return true;
    EACH_WARP (other, others)
        if (retired->latest[other] < order->warps[warp].horizons[other])
            others &= ~(1u << other);
    retired->trusting |= 1u << warp;
    *clearing = clearing_among(retired, others, wanted, writes);
    return contains(*clearing, wanted);
}

bool retired_are_clear_of(const Span *span, Shape *shape)
{
    shape_find_extents(shape);
    EACH_WARP (warp, span->warps)
        if (!is_clear(span->target->retired, &span->gang->block->check->order, span->gang->first_warp + warp,
                      extent_of(shape, warp, span->start, span->size), span->stores))
            return false;
    return true;
}

static int compare_times(const void *a, const void *b)
{
    const Waiting *first = &((const Retiree *)a)->request, *second = &((const Retiree *)b)->request;
    return (first->time > second->time) - (first->time < second->time);
}

void retired_recall(Target *target, const Shape *shapes)
{
    if (!target->activity.retired)
        return;
    Retired *retired = target->retired;
    qsort(retired->all.items, retired->all.count, sizeof *retired->all.items, compare_times);
    VEC_EACH (each, retired->all)
        waiting_make_cells(&each->request, &shapes[each->request.shape], each->intent);
    retired_drop(target);
}

void retired_drop(Target *target)
{
    if (!target->activity.retired)
        return;
    Retired *retired = target->retired;
    target->activity.retired = 0;
    retired->all.count = retired->trusting = 0;
    memset(retired->latest, 0, sizeof retired->latest);
    for (size_t writes = 0; writes < COUNT_OF(retired->holdings); writes++) {
        retired->warps_with_clearings[writes] = 0;
        for (size_t warp = 0; warp < MAX_BLOCK_WARPS; warp++)
            retired->holdings[writes][warp].count = 0;
    }
}

void retired_free(Target *target)
{
    if (target->retired)
        VEC_FREE(target->retired->all);
    free(target->retired);
}
