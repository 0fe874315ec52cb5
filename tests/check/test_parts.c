/* The checker's data structures, against plain arrays. */
#include "advice/lesson.h"
#include "check/footprint.h"
#include "exec/check/knowledge.h"
#include "support/check.h"
#include "support/random.h"

static void knowledge_keeps_the_latest_times(void **state)
{
    enum { HOLDERS = 6, KEYS = 200, STEPS = 20000 };
    (void)state;
    uint64_t seed = 1, keys[KEYS], times[HOLDERS][KEYS] = {{0}};
    Knowledge *holders[HOLDERS] = {0};
    for (uint32_t i = 0; i < KEYS; i++)
        keys[i] = (uint64_t)random_below(&seed, 4) << (8 + random_below(&seed, 55)) | i;
    for (uint32_t step = 0; step < STEPS; step++) {
        const uint32_t to = random_below(&seed, HOLDERS), from = random_below(&seed, HOLDERS),
                       choice = random_below(&seed, 8);
        const uint32_t key = random_below(&seed, KEYS), time = 1 + random_below(&seed, step + 1);
        if (choice == 0) {
            knowledge_drop(&holders[to]);
            memset(times[to], 0, sizeof times[to]);
        } else if (choice < 3) {
            knowledge_join(&holders[to], holders[from]);
            for (uint32_t i = 0; i < KEYS; i++)
                times[to][i] = MAX_OF(times[to][i], times[from][i]);
        } else {
            knowledge_add(&holders[to], keys[key], time);
            times[to][key] = MAX_OF(times[to][key], time);
        }
        for (uint32_t i = 0; i < KEYS; i++)
            assert_int_equal(knowledge_time(holders[to], keys[i]), times[to][i]);
    }
    for (uint32_t i = 0; i < HOLDERS; i++)
        knowledge_drop(&holders[i]);
}

static void settled_runs_hold_the_same_bytes(void **state)
{
    enum { BYTES = 300, ROUNDS = 200 };
    static const Trace TRACES[] = {"a", "b"};
    (void)state;
    uint64_t seed = 2;
    Object *object = object_add(&(Object){.base = 4096, .size = BYTES});
    for (int round = 0; round < ROUNDS; round++) {
        Footprints footprints = {0};
        Runs *runs = &footprint_of(&footprints, object)->runs[CONTACT_READ];
        bool touched[BYTES] = {0};
        for (uint32_t count = random_below(&seed, 30); count--;) {
            const uint32_t low = random_below(&seed, BYTES - 20), size = 1 + random_below(&seed, 20);
            VEC_PUSH(*runs, (Run){low, low + size, TRACES[count % 2]});
            memset(touched + low, true, size);
        }
        footprints_settle(&footprints);
        for (uint32_t at = 0; at < BYTES; at++)
            assert_int_equal(runs_find(runs, at, at + 1) != NULL, touched[at]);
        footprints_free(&footprints);
    }
    object_remove(object);
}

static void marks_know_how_far_memory_is_set(void **state)
{
    (void)state;
    uint8_t bytes[100] = {0};
    Marks marks = {.bytes = bytes, .size = sizeof bytes};
    marks_set(&marks, 0, 61);
    assert_true(marks_set_below(&marks, 61));
    assert_false(marks_set_below(&marks, 62));
    marks_write(&marks, 20, (const uint8_t[]){MARK_SET, MARK_UNSET}, 2);
    assert_true(marks_set_below(&marks, 21));
    assert_false(marks_set_below(&marks, 22));
}

static void every_rule_has_a_lesson(void **state)
{
    (void)state;
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        assert_non_null(lesson_for(kind_infos[kind].rule));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knowledge_keeps_the_latest_times),
        cmocka_unit_test(settled_runs_hold_the_same_bytes),
        cmocka_unit_test(marks_know_how_far_memory_is_set),
        cmocka_unit_test(every_rule_has_a_lesson),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
