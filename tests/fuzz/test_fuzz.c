/* The fuzzer's targets on the inputs that once crashed, and on seeded changes to sound ones. */
#include <glob.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "fuzz/targets.h"
#include "support/check.h"
#include "support/random.h"

static Text contents_of(const char *path)
{
    Text contents = {0};
    Error error;
    if (!file_read(path, SIZE_MAX, &contents, &error))
        fail_msg("%s", error.message);
    return contents;
}

/* The copy has its exact size, so that the sanitizers see any read past it. */
static bool accepts(const char *target, const void *bytes, size_t size)
{
    uint8_t *copy = memcpy(alloc_zeroed(size, 1), bytes, size);
    const bool accepted = fuzz_target_for(target)->run(copy, size);
    free(copy);
    return accepted;
}

static void inputs_that_once_crashed_do_not(void **state)
{
    (void)state;
    glob_t cases;
    assert_int_equal(glob(SOURCE_DIR "/tests/fuzz/cases/*", 0, NULL, &cases), 0);
    for (size_t i = 0; i < cases.gl_pathc; i++) {
        const char *name = basename(cases.gl_pathv[i]);
        print_message("%s\n", name);
        Text contents = contents_of(cases.gl_pathv[i]);
        accepts(name, contents.bytes, contents.length);
        text_free(&contents);
    }
    globfree(&cases);
}

/* Some of the changed inputs must be accepted and some refused, or the changes reach too little. */
static void survive_changes(const char *target, Text sound, unsigned trials)
{
    assert_true(accepts(target, sound.bytes, sound.length));
    unsigned accepted = 0;
    for (uint64_t trial = 0; trial < trials; trial++) {
        uint64_t seed = trial;
        Text changed = {0};
        text_append(&changed, sound.bytes, sound.length);
        for (uint32_t changes = 1 + random_below(&seed, 3); changes; changes--) {
            const uint32_t at = random_below(&seed, (uint32_t)sound.length);
            changed.bytes[at] = random_below(&seed, 2) ? sound.bytes[random_below(&seed, (uint32_t)sound.length)]
                                                       : (char)random_below(&seed, 256);
        }
        accepted +=
            accepts(target, changed.bytes, trial % 8 ? sound.length : random_below(&seed, (uint32_t)sound.length));
        text_free(&changed);
    }
    assert_in_range(accepted, 1, trials - 1);
    text_free(&sound);
}

static void changed_inputs_are_survived(void **state)
{
    (void)state;
    survive_changes("text", contents_of(SOURCE_DIR "/tests/ptx/grammar.ptx"), 500);
    survive_changes("data", contents_of(SOURCE_DIR "/data/devices.csv"), 300);
    survive_changes("model", fuzz_sample_model(), 300);
    survive_changes("log", fuzz_sample_log(), 60);
    survive_changes("database", contents_of(FUZZ_SAMPLE), 30);
}

static void edited_rows_are_survived(void **state)
{
    (void)state;
    enum { TRIALS = 5 * FUZZ_COMMANDS };
    unsigned accepted = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = trial;
        uint8_t edits[16] = {(uint8_t)(trial % FUZZ_COMMANDS)};
        if (trial < FUZZ_COMMANDS)
            assert_true(accepts("rows", edits, 1));
        for (size_t i = 1; i < sizeof edits; i++)
            edits[i] = (uint8_t)random_below(&seed, 256);
        accepted += accepts("rows", edits, sizeof edits);
    }
    assert_in_range(accepted, TRIALS / 10, TRIALS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_that_once_crashed_do_not),
        cmocka_unit_test(changed_inputs_are_survived),
        cmocka_unit_test(edited_rows_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
