#include "cache/reuse.h"

#include "base/map.h"

/* A Fenwick tree over positions in time, which holds a 1 at each line's latest touch. */
typedef struct Latest {
    int32_t *sums;
    size_t count;
} Latest;

static void latest_add(Latest latest, size_t position, int32_t change)
{
    for (size_t i = position + 1; i <= latest.count; i += i & (0 - i))
        latest.sums[i - 1] += change;
}

static uint32_t latest_up_to(Latest latest, size_t position)
{
    int32_t sum = 0;
    for (size_t i = position + 1; i; i &= i - 1)
        sum += latest.sums[i - 1];
    return (uint32_t)sum;
}

static LineState state_after(LineState state, const Touch *touch, uint32_t brought, uint32_t gap)
{
    for (uint32_t i = 0; i < LINE_SECTORS; i++)
        state.gaps[i] = brought >> i & 1 ? gap : MAX_OF(state.gaps[i], gap);
    state.present |= brought;
    state.dirty |= touch->written;
    return state;
}

void reuse_replay(const Touch *touches, size_t count, uint32_t (*fetched)(uint32_t sectors), LineState *states)
{
    const Latest latest = {alloc_zeroed(count, sizeof(int32_t)), count};
    Map positions = {0}; /* of each line's latest touch, plus 1 */
    for (size_t at = 0; at < count; at++) {
        uint64_t *position = map_entry(&positions, &touches[at].key.line, sizeof touches[at].key.line);
        states[at] = (LineState){0};
        if (*position) {
            const size_t before = *position - 1;
            const Touch *earlier = &touches[before];
            states[at] =
                state_after(states[before], earlier, touch_sectors(earlier) | fetched(touch_first_reads(earlier)),
                            (uint32_t)positions.count - latest_up_to(latest, before));
            latest_add(latest, before, -1);
        }
        latest_add(latest, at, 1);
        *position = at + 1;
    }
    map_free(&positions);
    free(latest.sums);
}
