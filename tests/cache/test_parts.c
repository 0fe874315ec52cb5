/* The cache model's parts, each against a plain definition. */
#include <math.h>

#include "cache/history.h"
#include "cache/observer.h"
#include "cache/reuse.h"
#include "exec/rig.h"

enum { MIB_LINES = (1 << 20) / LINE_BYTES };

static Device h100;

static int find_device(void **state)
{
    (void)state;
    return !device_find("h100", &h100, &(Error){0});
}

static void observe(CacheObserver *observer, uint64_t block, uint64_t issued, uint64_t line, GlobalUse use)
{
    const BlockSeat seat = block_seat(observer->launch, block);
    const CacheAccess access = {.seat = &seat, .issued = issued, .insn = 1, .use = use};
    if (line_hash(line) <= observer_begin(observer, &access))
        observer_touch(observer, &access, line, 1u << issued % LINE_SECTORS);
}

static void assert_same_sample(Sample *a, Sample *b)
{
    assert_int_equal(a->level, b->level);
    assert_int_equal(a->accesses, b->accesses);
    assert_int_equal(a->touches.count, b->touches.count);
    sample_sort_by_time(a);
    sample_sort_by_time(b);
    for (size_t i = 0; i < a->touches.count; i++) {
        const Touch *left = &a->touches.items[i], *right = &b->touches.items[i];
        assert_memory_equal(&left->key, &right->key, sizeof left->key);
        assert_memory_equal(left->first, right->first, sizeof left->first);
        assert_memory_equal(left->readers, right->readers, sizeof left->readers);
        assert_int_equal(left->written, right->written);
    }
}

static void a_sample_does_not_depend_on_order_or_sharing(void **state)
{
    (void)state;
    enum { BLOCKS = 6000, STEPS = 40, PARTS = 3 };
    const CacheLaunch launch = {.device = &h100, .blocks = BLOCKS, .blocks_per_sm = 4};
    CacheObserver *whole = observer_create(&launch), *parts[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = observer_create(&launch);
    for (uint64_t block = 0; block < BLOCKS; block++)
        for (uint64_t step = 0, forward = block, backward = BLOCKS - 1 - block; step < STEPS; step++) {
            const GlobalUse use = step % 5 ? GLOBAL_LOAD : GLOBAL_STORE;
            observe(whole, forward, step * 9, forward * step % 90001 + 1, use);
            observe(parts[backward < 50 ? 0 : 1 + backward % 2], backward, step * 9, backward * step % 90001 + 1, use);
        }
    for (size_t i = 1; i < PARTS; i++) {
        observer_merge(parts[0], parts[i]);
        observer_destroy(parts[i]);
    }
    assert_true(whole->lines.level > 0 && whole->l2.level > 0 && whole->l1.level > 0);
    assert_same_sample(&whole->lines, &parts[0]->lines);
    assert_same_sample(&whole->l2, &parts[0]->l2);
    assert_same_sample(&whole->l1, &parts[0]->l1);
    observer_destroy(whole);
    observer_destroy(parts[0]);
}

static void a_sample_weighs_any_stride_fairly(void **state)
{
    (void)state;
    enum { LINES = 100000 };
    static const uint64_t strides[] = {1, 3, 32, 144, 987, 1000, 4096};
    const CacheLaunch launch = {.device = &h100, .blocks = 1, .blocks_per_sm = 1};
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        CacheObserver *observer = observer_create(&launch);
        for (uint64_t line = 0; line < LINES; line++)
            observe(observer, 0, 0, place_of_range(i) / LINE_BYTES + line * strides[i], GLOBAL_LOAD);
        assert_true(observer->lines.level > 0);
        assert_in_range(observer->lines.touches.count << observer->lines.level, LINES * 0.98, LINES * 1.02);
        observer_destroy(observer);
    }
}

static uint32_t just_those(uint32_t sectors)
{
    return sectors;
}

/* A sector is in a cache of `capacity` lines, which drops the least recently used, just if its gap is less. */
static void gaps_tell_what_a_cache_of_any_size_holds(void **state)
{
    (void)state;
    enum { TOUCHES = 3000, LINES = 60 };
    static Touch touches[TOUCHES];
    static LineState states[TOUCHES];
    uint64_t seed = 6;
    for (size_t i = 0; i < TOUCHES; i++) {
        touches[i] = (Touch){.key.line = random_below(&seed, random_below(&seed, LINES) + 1),
                             .first = {NEVER, NEVER, NEVER, NEVER}};
        touches[i].first[random_below(&seed, LINE_SECTORS)] = stamp_of(0, i, 0, false);
    }
    reuse_replay(touches, TOUCHES, just_those, states);
    for (uint32_t capacity = 1; capacity < LINES; capacity += 7) {
        VEC(uint64_t) cache = {0};
        uint32_t held[LINES] = {0}, hits = 0;
        for (size_t i = 0; i < TOUCHES; i++) {
            const uint64_t line = touches[i].key.line;
            const uint32_t wanted = touch_sectors(&touches[i]);
            const bool hit = (held[line] & wanted) != 0;
            assert_int_equal(hit, (states[i].present & wanted) && states[i].gaps[__builtin_ctz(wanted)] < capacity);
            hits += hit;
            for (size_t at = 0; at < cache.count; at++)
                if (cache.items[at] == line)
                    VEC_REMOVE(cache, at);
            VEC_PUSH(cache, line);
            held[line] |= wanted;
            if (cache.count > capacity) {
                held[cache.items[0]] = 0;
                VEC_REMOVE(cache, 0);
            }
        }
        assert_in_range(hits, 1, TOUCHES - 1);
        VEC_FREE(cache);
    }
}

static Patch read_of(uint64_t first_mib, uint64_t mib)
{
    const double lines = (double)(mib * MIB_LINES);
    return (Patch){
        .low = first_mib * MIB_LINES, .high = (first_mib + mib) * MIB_LINES, .lines = lines, .fetched = 4 * lines};
}

/* Adds a read to the history, and checks how many MiB of it are found, and how long ago. */
static void assert_inherits(History *history, Patch patch, double found_mib, double distance_mib)
{
    CacheCounts counts = {0};
    history_add(history, &patch, 1, &counts);
    assert_int_equal(counts.reuses.count, found_mib > 0);
    VEC_EACH (reuse, counts.reuses) {
        assert_int_equal(reuse->kind, REUSE_INHERITED);
        assert_int_equal(reuse->sectors, found_mib * MIB_LINES * LINE_SECTORS);
        assert_int_equal(reuse->bin, reuse_bin_of(distance_mib * (1 << 20)));
    }
    cache_counts_free(&counts);
}

static void history_counts_each_line_once(void **state)
{
    (void)state;
    History history = {0};
    assert_inherits(&history, read_of(0, 100), 0, 0);
    assert_inherits(&history, read_of(96, 4), 4, 4); /* the end of a long pass is recent */
    assert_inherits(&history, read_of(200, 8), 0, 0);
    for (int repeat = 0; repeat < 3; repeat++)
        assert_inherits(&history, read_of(200, 8), 8, 8);
    assert_inherits(&history, read_of(96, 8), 4, 12); /* the repeats have pushed it no further back */
    assert_inherits(&history, read_of(0, 2), 2, 112);
    history_free(&history);
}

static void history_stays_small(void **state)
{
    (void)state;
    History history = {0};
    for (uint64_t i = 0; i < 5000; i++)
        assert_inherits(&history, read_of(2 * i, 1), 0, 0);
    assert_in_range(history.patches.count, 1, 200);
    assert_inherits(&history, read_of(9998, 1), 1, 1);
    history_free(&history);
}

static void many_small_launches_do_not_hide_a_large_one(void **state)
{
    (void)state;
    History history = {0};
    assert_inherits(&history, read_of(0, 16), 0, 0);
    for (uint64_t i = 0; i < MIB_LINES; i++)
        history_add(&history, &(Patch){.low = 100 * MIB_LINES + 2 * i, .high = 100 * MIB_LINES + 2 * i + 1, .lines = 1},
                    1, NULL);
    assert_inherits(&history, read_of(0, 16), 16, 17);
    history_free(&history);
}

static void shared_memory_takes_from_l1(void **state)
{
    (void)state;
    Device t4;
    assert_true(device_find("t4", &t4, &(Error){0}));
    assert_true(l1_shape(&h100, 0, 8).size > 3 * l1_shape(&h100, 48 << 10, 4).size);
    assert_true(l1_shape(&h100, 227 << 10, 1).size > 0);
    assert_true(l1_shape(&t4, 0, 4).size <= 64 << 10);
    const CacheShape l2 = l2_shape(&h100);
    assert_true(miss_chance(l2, l2.size / 4) < 0.001 && miss_chance(l2, l2.size * 3) > 0.999);
    assert_true(miss_chance(l2, 1e15) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_does_not_depend_on_order_or_sharing),
        cmocka_unit_test(a_sample_weighs_any_stride_fairly),
        cmocka_unit_test(gaps_tell_what_a_cache_of_any_size_holds),
        cmocka_unit_test(history_counts_each_line_once),
        cmocka_unit_test(history_stays_small),
        cmocka_unit_test(many_small_launches_do_not_hide_a_large_one),
        cmocka_unit_test(shared_memory_takes_from_l1),
    };
    return cmocka_run_group_tests(tests, find_device, NULL);
}
