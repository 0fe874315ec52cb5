#include "check/footprint.h"

Footprint *footprint_of(Footprints *footprints, Object *object)
{
    VEC_EACH (footprint, footprints->objects)
        if (footprint->object == object)
            return footprint;
    VEC_PUSH(footprints->objects, (Footprint){.object = object_retain(object)});
    return &footprints->objects.items[footprints->objects.count - 1];
}

static int by_low(const void *left, const void *right)
{
    const Run *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

/* Where runs of different lines overlap, the earlier keeps the bytes. */
static void settle(Runs *runs)
{
    if (runs->count < 2)
        return;
    qsort(runs->items, runs->count, sizeof *runs->items, by_low);
    Run *last = runs->items;
    for (const Run *run = last + 1; run < runs->items + runs->count; run++)
        if (run->low <= last->high && run->trace == last->trace) {
            last->high = MAX_OF(last->high, run->high);
        } else if (run->high > last->high) {
            last[1] = (Run){MAX_OF(run->low, last->high), run->high, run->trace};
            last++;
        }
    runs->count = (size_t)(last + 1 - runs->items);
}

void footprints_settle(Footprints *footprints)
{
    VEC_EACH (footprint, footprints->objects)
        for (size_t contact = 0; contact < CONTACT_KINDS; contact++)
            settle(&footprint->runs[contact]);
}

const Run *runs_find(const Runs *runs, uint64_t low, uint64_t high)
{
    size_t first = 0, end = runs->count;
    while (first < end) {
        const size_t middle = (first + end) / 2;
        if (runs->items[middle].high <= low)
            first = middle + 1;
        else
            end = middle;
    }
    return first < runs->count && runs->items[first].low < high ? &runs->items[first] : NULL;
}

bool runs_meet(const Runs *a, const Runs *b, const Run **of_a, const Run **of_b)
{
    if (!a->count || !b->count || !runs_find(b, a->items[0].low, a->items[a->count - 1].high))
        return false;
    VEC_EACH (run, *a) {
        *of_a = run;
        *of_b = runs_find(b, run->low, run->high);
        if (*of_b)
            return true;
    }
    return false;
}

void footprints_free(Footprints *footprints)
{
    VEC_EACH (footprint, footprints->objects) {
        object_release(footprint->object);
        for (size_t contact = 0; contact < CONTACT_KINDS; contact++)
            VEC_FREE(footprint->runs[contact]);
    }
    VEC_FREE(footprints->objects);
    footprints->hands_over = footprints->signals_host = false;
}
