/* Every planted bug draws exactly its finding, at its line, and no near miss draws any. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/vec.h"
#include "support/check.h"
#include "support/run.h"

enum { LEAST_OF_EACH = 40 };

typedef struct Bug {
    char name[64], rule[32];
    const char *file;
    uint64_t line;
} Bug;

static VEC(Bug) bugs;

static int read_bugs(void **state)
{
    static const char *const FILES[] = {"copies.cuh", "hand_overs.cuh", "host.cuh",  "init.cuh",
                                        "loads.cuh",  "memory.cuh",     "races.cuh", "sync.cuh"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        char *path = string_printf(SOURCE_DIR "/tests/check/programs/%s", FILES[i]);
        Bug bug = {.file = FILES[i], .line = 1};
        for (const char *at = read_text(path); *at; bug.line += *at++ == '\n')
            if (string_starts_with(at, "BUG ") && sscanf(at, "BUG %63s %31s", bug.name, bug.rule) == 2)
                VEC_PUSH(bugs, bug);
        free(path);
    }
    return 0;
}

static const Bug *bug_named(const char *name)
{
    VEC_EACH (bug, bugs)
        if (strcmp(bug->name, name) == 0)
            return bug;
    return NULL;
}

static void check_case(const char *settings, const char *program, const char *name, const Bug *bug)
{
    const Run run = run_shell("%s " LANEWISE " check --format json -o found.json '%s' %s", settings, program, name);
    const char *text = read_text(scratch_path("found.json"));
    json_t *findings = json_at(json_parse(text), "findings");
    if (run.status != (bug != NULL) || json_array_size(findings) != (bug != NULL))
        fail_msg("%s exits with %d, and draws:\n%s\n%s", name, run.status, text, run.err);
    if (bug && (strcmp(json_text_at(findings, "0.rule"), bug->rule) != 0 ||
                !string_ends_with(json_text_at(findings, "0.file"), bug->file) ||
                json_count_at(findings, "0.line") != bug->line))
        fail_msg("%s should draw %s at %s:%d, and draws:\n%s", name, bug->rule, bug->file, (int)bug->line, text);
}

static void check_all(const char *settings, const char *program)
{
    char *names = alloc_string(run_ok(LANEWISE " run -q --engine cpu '%s'", program).out), *rest;
    size_t planted = 0, correct = 0;
    for (const char *name = strtok_r(names, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest)) {
        const Bug *bug = bug_named(name);
        check_case(settings, program, name, bug);
        ++*(bug ? &planted : &correct);
    }
    free(names);
    assert_int_equal(planted, bugs.count);
    assert_true(planted >= LEAST_OF_EACH && correct >= LEAST_OF_EACH);
}

static void optimised_code_on_three_threads(void **state)
{
    (void)state;
    check_all("LANEWISE_THREADS=3", PROGRAM_DIR "/check_cases");
}

static void debug_code_on_one_thread(void **state)
{
    (void)state;
    check_all("LANEWISE_THREADS=1 LANEWISE_SIMD=portable", PROGRAM_DIR "/check_cases_debug");
}

static void random_accesses_race_as_their_program_says(void **state)
{
    (void)state;
    enum { SEEDS = 90 };
    size_t races = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        const Run run = run_shell("LANEWISE_THREADS=%d " LANEWISE " check --tool race,memory '" PROGRAM_DIR
                                  "/check_random_races' %d",
                                  1 + seed % 3, seed);
        const bool races_here = strcmp(run.out, "race\n") == 0;
        if (run.status != races_here || !strstr(run.err, races_here ? ": race in " : "no findings"))
            fail_msg("seed %d expects %s, and draws:\n%s", seed, run.out, run.err);
        races += races_here;
    }
    assert_in_range(races, SEEDS / 4, SEEDS * 3 / 4);
}

static void thrust_and_cub_are_clean(void **state)
{
    (void)state;
    assert_contains(run_ok(LANEWISE " check '" PROGRAM_DIR "/runtime_algorithms'").err, "no findings");
}

/* It fails calls on purpose, but checks all that they do. */
static void the_apis_work_under_the_checker(void **state)
{
    (void)state;
    run_shell(LANEWISE " check --gpus 2 --format json -o found.json '" PROGRAM_DIR "/runtime_api'");
    assert_int_equal(json_count_at(json_parse(read_text(scratch_path("found.json"))), "exit_status"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(optimised_code_on_three_threads),
        cmocka_unit_test(debug_code_on_one_thread),
        cmocka_unit_test(random_accesses_race_as_their_program_says),
        cmocka_unit_test(thrust_and_cub_are_clean),
        cmocka_unit_test(the_apis_work_under_the_checker),
    };
    const int failed = cmocka_run_group_tests(tests, read_bugs, NULL);
    VEC_FREE(bugs);
    return failed;
}
