#include "runtime/engine.h"

enum { MOST_STEPS = 8192, MOST_CONCURRENT_KERNELS = 128 };

/* How many steps begin at or before a time. */
static size_t steps_up_to(const Bookings *bookings, uint64_t ns)
{
    size_t low = 0, high = bookings->steps.count;
    if (high && bookings->steps.items[high - 1].from_ns <= ns)
        return high;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (bookings->steps.items[middle].from_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t first_fit(const Bookings *bookings, uint64_t start_ns, uint64_t duration_ns, uint32_t share)
{
    const LoadStep *steps = bookings->steps.items;
    const size_t before = steps_up_to(bookings, start_ns);
    for (size_t i = before - (before > 0); i < bookings->steps.count && steps[i].from_ns < start_ns + duration_ns; i++)
        if (steps[i].load + share > WHOLE_ENGINE)
            start_ns = steps[i + 1].from_ns;
    return start_ns;
}

/* The place of the step that begins at a time, which is made if need be. */
static size_t step_at(Bookings *bookings, uint64_t ns)
{
    const size_t at = steps_up_to(bookings, ns);
    if (at && bookings->steps.items[at - 1].from_ns == ns)
        return at - 1;
    const LoadStep step = {ns, at ? bookings->steps.items[at - 1].load : 0};
    VEC_INSERT(bookings->steps, at, step);
    return at;
}

static void drop_if_level(Bookings *bookings, size_t at)
{
    if (at && bookings->steps.items[at].load == bookings->steps.items[at - 1].load)
        VEC_REMOVE(bookings->steps, at);
}

static void forget_older_half(Bookings *bookings)
{
    LoadStep *steps = bookings->steps.items;
    bookings->steps.count -= MOST_STEPS / 2;
    memmove(steps, steps + MOST_STEPS / 2, bookings->steps.count * sizeof *steps);
    bookings->floor_ns = steps->from_ns;
}

static uint64_t book(Bookings *bookings, uint64_t earliest_ns, uint64_t duration_ns, uint32_t share)
{
    if (!duration_ns)
        return earliest_ns;
    if (bookings->steps.count > MOST_STEPS)
        forget_older_half(bookings);
    const uint64_t start_ns = first_fit(bookings, MAX_OF(earliest_ns, bookings->floor_ns), duration_ns, share);
    const size_t first = step_at(bookings, start_ns), last = step_at(bookings, start_ns + duration_ns);
    for (size_t i = first; i < last; i++)
        bookings->steps.items[i].load += share;
    drop_if_level(bookings, last);
    drop_if_level(bookings, first);
    return start_ns;
}

Moment engine_book(GpuEngine *engine, Moment earliest, uint64_t duration_ns, uint32_t share)
{
    return (Moment){book(&engine->timeline, earliest.ns, duration_ns, share),
                    book(&engine->bare, earliest.bare_ns, duration_ns, share)};
}

uint32_t engine_share(uint64_t blocks, uint32_t multiprocessors)
{
    const uint32_t share = (uint32_t)(WHOLE_ENGINE * MIN_OF(blocks, multiprocessors) / multiprocessors);
    return MAX_OF(share, WHOLE_ENGINE / MOST_CONCURRENT_KERNELS);
}

uint64_t engine_idle_bare_ns(const GpuEngine *engine)
{
    return engine->bare.steps.count ? engine->bare.steps.items[engine->bare.steps.count - 1].from_ns : 0;
}
