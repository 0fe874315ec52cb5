/* In reverse postorder, an edge closes a loop exactly if it does not lead forward. */
#include "model/loops.h"

#include "base/vec.h"

typedef VEC(uint32_t) Indexes;

/* Returns the stretches that can be reached, in postorder. */
static Indexes postorder(const Stretch *stretches, uint32_t count)
{
    uint32_t *visits = alloc_zeroed(count, sizeof *visits); /* 1 more than the successors that were tried */
    Indexes path = {0}, order = {0};
    VEC_PUSH(path, 0);
    visits[0] = 1;
    while (path.count) {
        const uint32_t index = path.items[path.count - 1];
        const Stretch *stretch = &stretches[index];
        if (visits[index] > stretch->successor_count) {
            VEC_PUSH(order, index);
            path.count--;
            continue;
        }
        /* The later one in the text goes first, which keeps a loop's body ahead of what follows the loop. */
        const bool ascends = stretch->successors[0] < stretch->successors[stretch->successor_count - 1];
        const uint32_t tried = visits[index]++;
        const uint32_t next = stretch->successors[ascends ? stretch->successor_count - tried : tried - 1];
        if (!visits[next]) {
            visits[next] = 1;
            VEC_PUSH(path, next);
        }
    }
    VEC_FREE(path);
    free(visits);
    return order;
}

static Stretch *reorder(const Stretch *stretches, uint32_t *count, Arena *arena)
{
    Indexes order = postorder(stretches, *count);
    uint32_t *place_of = alloc_zeroed(*count, sizeof *place_of);
    *count = (uint32_t)order.count;
    for (uint32_t at = 0; at < *count; at++)
        place_of[order.items[at]] = *count - 1 - at;
    Stretch *sorted = ARENA_NEW(arena, Stretch, *count);
    VEC_EACH (index, order) {
        Stretch stretch = stretches[*index];
        uint32_t *successors = ARENA_NEW(arena, uint32_t, stretch.successor_count);
        for (uint32_t i = 0; i < stretch.successor_count; i++)
            successors[i] = place_of[stretch.successors[i]];
        stretch.successors = successors;
        stretch.dominator = stretch.loop = stretch.outer_loop = PTX_NONE;
        sorted[place_of[*index]] = stretch;
    }
    free(place_of);
    VEC_FREE(order);
    return sorted;
}

static void add_entry(Stretch *stretches, uint32_t from, uint32_t to)
{
    uint32_t other = stretches[to].entries++ ? stretches[to].dominator : from;
    while (from != other) {
        uint32_t *later = from > other ? &from : &other;
        *later = stretches[*later].dominator;
    }
    stretches[to].dominator = from;
}

/* Inner loops have been gathered already, and join as a whole. */
static void gather_loop(Stretch *stretches, const Indexes *predecessors, uint32_t head)
{
    Indexes pending = {0};
    VEC_EACH (from, predecessors[head])
        if (*from >= head)
            VEC_PUSH(pending, *from);
    if (pending.count)
        stretches[head].loop = head;
    while (pending.count) {
        uint32_t index = pending.items[--pending.count];
        if (index < head) /* a second way into the loop */
            continue;
        if (stretches[index].loop == PTX_NONE) {
            stretches[index].loop = head;
        } else {
            for (index = stretches[index].loop; stretches[index].outer_loop != PTX_NONE;)
                index = stretches[index].outer_loop;
            if (index == head)
                continue;
            stretches[index].outer_loop = head;
        }
        VEC_EACH (from, predecessors[index])
            VEC_PUSH(pending, *from);
    }
    VEC_FREE(pending);
}

static void describe_loops(Stretch *stretches, const Stretch *stretch, const Site *last)
{
    for (uint32_t loop = stretch->loop; loop != PTX_NONE; loop = stretches[loop].outer_loop) {
        stretches[loop].has_barrier |= last->kind == SITE_BARRIER;
        for (uint32_t i = 0; i < stretch->successor_count; i++)
            if (!loop_holds(stretches, loop, stretch->successors[i]))
                stretches[loop].trips_vary |= last->varies;
    }
}

Stretch *loops_find(const Stretch *stretches, uint32_t *count, const Site *sites, Arena *arena)
{
    Stretch *sorted = reorder(stretches, count, arena);
    Indexes *predecessors = alloc_zeroed(*count, sizeof *predecessors);
    for (uint32_t from = 0; from < *count; from++)
        for (uint32_t i = 0; i < sorted[from].successor_count; i++) {
            const uint32_t to = sorted[from].successors[i];
            VEC_PUSH(predecessors[to], from);
            if (to > from)
                add_entry(sorted, from, to);
        }
    for (uint32_t head = *count; head--;)
        gather_loop(sorted, predecessors, head);
    for (uint32_t index = 0; index < *count; index++) {
        describe_loops(sorted, &sorted[index], &sites[sorted[index].end - 1]);
        VEC_FREE(predecessors[index]);
    }
    free(predecessors);
    return sorted;
}
