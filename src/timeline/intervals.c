#include "timeline/intervals.h"

typedef struct BusyLane {
    uint64_t end_ns;
    uint32_t lane;
} BusyLane;

static uint64_t length_through(const Interval *interval, uint64_t ns)
{
    return interval->before_ns + MIN_OF(ns, interval->end_ns) - interval->start_ns;
}

uint64_t intervals_length(const Intervals *set)
{
    return set->count ? length_through(&set->items[set->count - 1], UINT64_MAX) : 0;
}

uint64_t intervals_add(Intervals *set, uint64_t start_ns, uint64_t end_ns)
{
    const uint64_t before_ns = intervals_length(set);
    Interval *last = set->count ? &set->items[set->count - 1] : NULL;
    if (last && start_ns <= last->end_ns)
        last->end_ns = MAX_OF(last->end_ns, end_ns);
    else if (end_ns > start_ns)
        VEC_PUSH(*set, (Interval){start_ns, end_ns, before_ns});
    return intervals_length(set) - before_ns;
}

static uint64_t length_until(const Intervals *set, uint64_t ns)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (set->items[middle].start_ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? length_through(&set->items[low - 1], ns) : 0;
}

uint64_t intervals_within(const Intervals *set, uint64_t start_ns, uint64_t end_ns)
{
    return end_ns > start_ns ? length_until(set, end_ns) - length_until(set, start_ns) : 0;
}

Intervals intervals_without(const Intervals *set, const Intervals *holes)
{
    Intervals rest = {0};
    size_t first = 0;
    VEC_EACH (interval, *set) {
        uint64_t from_ns = interval->start_ns;
        while (first < holes->count && holes->items[first].end_ns <= from_ns)
            first++;
        for (size_t i = first; i < holes->count && holes->items[i].start_ns < interval->end_ns; i++) {
            intervals_add(&rest, from_ns, holes->items[i].start_ns);
            from_ns = holes->items[i].end_ns;
        }
        intervals_add(&rest, from_ns, interval->end_ns);
    }
    return rest;
}

static void release_earliest(Lanes *lanes)
{
    BusyLane *heap = lanes->busy.items;
    VEC_PUSH(lanes->idle, heap->lane);
    const size_t count = --lanes->busy.count;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].end_ns < heap[child].end_ns;
        if (heap[count].end_ns <= heap[child].end_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

uint32_t lanes_take(Lanes *lanes, uint64_t start_ns, uint64_t end_ns)
{
    while (lanes->busy.count && lanes->busy.items->end_ns <= start_ns)
        release_earliest(lanes);
    if (!lanes->busy.count)
        lanes->idle.count = lanes->used = 0;
    const BusyLane taken = {end_ns, lanes->idle.count ? lanes->idle.items[--lanes->idle.count] : lanes->used++};
    lanes->count = MAX_OF(lanes->count, lanes->used);
    VEC_PUSH(lanes->busy, taken);
    BusyLane *heap = lanes->busy.items;
    size_t at = lanes->busy.count - 1;
    for (; at && heap[(at - 1) / 2].end_ns > end_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = taken;
    return taken.lane;
}

void lanes_free(Lanes *lanes)
{
    VEC_FREE(lanes->busy);
    VEC_FREE(lanes->idle);
}
