#include "cache/sample.h"

enum {
    MOST_TOUCHES = 1 << 14,
    FEWEST_SLOTS = 64,
    CHEAP_LEVEL = 8, /* from here on so few accesses are in the sample that their cost does not matter */
};

static uint16_t *slot_for(const Sample *sample, TouchKey key)
{
    const uint64_t mixed = (key.line + key.moment * UINT64_C(0xd6e8feb86659fd93)) * UINT64_C(0xbf58476d1ce4e5b9);
    for (uint32_t at = (uint32_t)(mixed >> 44);; at++) {
        uint16_t *slot = &sample->slots[at & (sample->slot_count - 1)];
        if (!*slot)
            return slot;
        const TouchKey *held = &sample->touches.items[*slot - 1].key;
        if (held->line == key.line && held->moment == key.moment)
            return slot;
    }
}

static void make_slots(Sample *sample, uint32_t count)
{
    free(sample->slots);
    sample->slots = alloc_zeroed(count, sizeof *sample->slots);
    sample->slot_count = count;
    for (size_t i = 0; i < sample->touches.count; i++)
        *slot_for(sample, sample->touches.items[i].key) = (uint16_t)(i + 1);
}

static Touch *find_or_add(Sample *sample, TouchKey key, uint32_t depth)
{
    if (sample->touches.count * 3 >= sample->slot_count)
        make_slots(sample, MAX_OF(4 * sample->slot_count, (uint32_t)FEWEST_SLOTS));
    uint16_t *slot = slot_for(sample, key);
    if (!*slot) {
        VEC_PUSH(sample->touches, (Touch){.key = key, .first = {NEVER, NEVER, NEVER, NEVER}, .depth = (uint8_t)depth});
        *slot = (uint16_t)sample->touches.count;
    }
    return &sample->touches.items[*slot - 1];
}

Touch *sample_touch(Sample *sample, TouchKey key, uint32_t depth, uint32_t serial)
{
    Touch *touch = find_or_add(sample, key, depth);
    const bool is_new = touch->latest_access != serial;
    touch->latest_access = serial;
    sample->accesses += is_new;
    sample->accesses_at[depth] += is_new;
    return touch;
}

static void raise_level(Sample *sample)
{
    if (sample->level <= DEEPEST)
        sample->accesses -= sample->accesses_at[sample->level];
    sample->level++;
    size_t kept = 0;
    VEC_EACH (touch, sample->touches)
        if (touch->depth >= sample->level)
            sample->touches.items[kept++] = *touch;
    if (kept == sample->touches.count)
        return;
    sample->touches.count = kept;
    make_slots(sample, sample->slot_count);
}

static bool is_too_costly(const Sample *sample)
{
    const size_t touches = sample->touches.count;
    return touches > MOST_TOUCHES || (sample->level < CHEAP_LEVEL && touches * sample->accesses > sample->effort);
}

bool sample_thin(Sample *sample)
{
    const uint32_t before = sample->level;
    while (is_too_costly(sample))
        raise_level(sample);
    return sample->level != before;
}

void sample_merge(Sample *sum, const Sample *part)
{
    while (sum->level < part->level)
        raise_level(sum);
    for (uint32_t depth = sum->level; depth <= DEEPEST; depth++) {
        sum->accesses += part->accesses_at[depth];
        sum->accesses_at[depth] += part->accesses_at[depth];
    }
    VEC_EACH (added, part->touches) {
        if (added->depth < sum->level)
            continue;
        Touch *touch = find_or_add(sum, added->key, added->depth);
        for (size_t i = 0; i < LINE_SECTORS; i++) {
            touch->first[i] = MIN_OF(touch->first[i], added->first[i]);
            touch->readers[i] |= added->readers[i];
        }
        touch->written |= added->written;
    }
    sample_thin(sum);
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_line(const void *left, const void *right)
{
    return compare(((const Touch *)left)->key.line, ((const Touch *)right)->key.line);
}

static int by_time(const void *left, const void *right)
{
    const Touch *a = left, *b = right;
    if (a->key.moment != b->key.moment)
        return compare(a->key.moment, b->key.moment);
    const int order = compare(touch_start(a), touch_start(b));
    return order ? order : by_line(a, b);
}

static void sort(Sample *sample, int (*order)(const void *, const void *))
{
    if (sample->touches.count > 1)
        qsort(sample->touches.items, sample->touches.count, sizeof(Touch), order);
}

void sample_sort_by_line(Sample *sample)
{
    sort(sample, by_line);
}

void sample_sort_by_time(Sample *sample)
{
    sort(sample, by_time);
}

void sample_free(Sample *sample)
{
    VEC_FREE(sample->touches);
    free(sample->slots);
}

Stamp touch_start(const Touch *touch)
{
    return MIN_OF(MIN_OF(touch->first[0], touch->first[1]), MIN_OF(touch->first[2], touch->first[3]));
}

uint32_t touch_sectors(const Touch *touch)
{
    uint32_t sectors = 0;
    for (uint32_t i = 0; i < LINE_SECTORS; i++)
        sectors |= (uint32_t)(touch->first[i] != NEVER) << i;
    return sectors;
}

uint32_t touch_first_reads(const Touch *touch)
{
    uint32_t sectors = 0;
    for (uint32_t i = 0; i < LINE_SECTORS; i++)
        sectors |= (uint32_t)stamp_reads(touch->first[i]) << i;
    return sectors;
}
