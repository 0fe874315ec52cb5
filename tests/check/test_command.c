/* The command line and the formats of `lanewise check`. */
#include "support/check.h"
#include "support/run.h"

#define CASES "'" PROGRAM_DIR "/check_cases'"
#define CHECK LANEWISE " check "

static json_t *check_json(const char *arguments)
{
    return json_parse(run_shell(CHECK "--format json %s", arguments).err);
}

static void a_finding_has_its_thread_stack_and_allocation(void **state)
{
    (void)state;
    json_t *finding = json_at(check_json(CASES " overrun_in_callee"), "findings.0");
    assert_string_equal(json_text_at(finding, "kernel"), "call_element");
    assert_int_equal(json_count_at(finding, "thread.0"), 16);
    assert_int_equal(json_count_at(finding, "block.0"), 0);
    assert_int_equal(json_count_at(finding, "count"), 16);
    assert_string_equal(json_text_at(finding, "stack.0.function"), "element");
    assert_string_equal(json_text_at(finding, "stack.1.function"), "call_element");
    assert_int_equal(json_count_at(finding, "allocation.bytes"), 128);
    assert_string_equal(json_text_at(finding, "places.1.role"), "allocated");
    assert_contains(json_text_at(finding, "places.1.file"), "cases.h");
    assert_contains(json_text_at(finding, "places.1.stack.1.function"), "overrun_in_callee");
}

static void a_race_has_both_sides(void **state)
{
    (void)state;
    json_t *finding = json_at(check_json(CASES " missing_barrier"), "findings.0");
    assert_string_equal(json_text_at(finding, "places.0.role"), "write");
    assert_string_equal(json_text_at(finding, "places.1.role"), "read");
    assert_int_equal(json_count_at(finding, "places.1.line"), json_count_at(finding, "line") + 3);
    assert_int_equal(json_count_at(finding, "places.0.thread.0") + json_count_at(finding, "places.1.thread.0"), 511);
    assert_string_equal(json_text_at(finding, "allocation.name"), "tile");
}

static void text_goes_to_standard_error(void **state)
{
    (void)state;
    const Run run = run_shell(CHECK CASES " exit_with_work_pending");
    assert_status(run, 1);
    assert_string_equal(run.out, "hello\n");
    assert_contains(run.err, "missing-sync in greet");
    assert_contains(run.err, "greet<<<1, 1>>>();");
    assert_contains(run.err, "lanewise: 1 finding\n");
    assert_string_equal(run_ok(CHECK "-q " CASES " exit_after_waiting").err, "");
}

static void tools_can_be_chosen(void **state)
{
    (void)state;
    run_ok(CHECK "--tool memory,init,sync,leak,host " CASES " lost_update");
    assert_status(run_shell(CHECK "--tool RACE " CASES " lost_update"), 1);
    run_ok(CHECK "--tool race " CASES " write_past_end");
    const Run unknown = run_shell(CHECK "--tool race,rase " CASES);
    assert_status(unknown, 2);
    assert_contains(unknown.err, "'rase'");
}

static void a_run_that_checked_nothing_fails(void **state)
{
    (void)state;
    const Run idle = run_shell(CHECK "true"),
              failed = run_shell(CHECK "sh -c \"" CASES " exit_after_waiting; exit 7\"");
    assert_status(idle, 1);
    assert_contains(idle.err, "no kernel ran");
    assert_status(failed, 1);
    assert_contains(failed.err, "exited with status 7");
    assert_status(run_shell(CHECK "--tool race " CASES " null_pointer"), 1);
    assert_status(run_shell(CHECK "./absent"), 2);
    assert_status(run_shell(CHECK), 2);
}

static void children_are_covered_and_folded(void **state)
{
    (void)state;
    json_t *found =
        check_json("-- sh -c \"for name in leak leak lost_update same_value; do " CASES " \\$name & done; wait\"");
    assert_int_equal(json_count_at(found, "processes"), 4);
    assert_int_equal(json_array_size(json_at(found, "findings")), 2);
    assert_string_equal(json_text_at(found, "findings.1.rule"), "leak");
    assert_int_equal(json_count_at(found, "findings.1.count"), 2);
}

static void suppressions_match_rules_kernels_and_files(void **state)
{
    (void)state;
    static const char *const MATCHING[] = {"race:reverse", "\xef\xbb\xbf# known\r\n\r\n RACE : rev*  # why\r\n",
                                           "*:races.cuh", "race:programs/races.cuh:9"};
    for (size_t i = 0; i < sizeof MATCHING / sizeof *MATCHING; i++) {
        scratch_write("known", MATCHING[i]);
        assert_contains(run_ok(CHECK "--suppressions known " CASES " missing_barrier").err, "(1 suppressed)");
    }
    scratch_write("known", "leak:reverse\nrace:rev\nrace:races.cuh:10\n");
    assert_status(run_shell(CHECK "--suppressions known " CASES " missing_barrier"), 1);
    scratch_write("known", "race:a\nrase:b\n");
    const Run run = run_shell(CHECK "--suppressions known " CASES " exit_after_waiting");
    assert_status(run, 2);
    assert_contains(run.err, "known: line 2: 'rase'");
    assert_string_equal(run.out, "");
}

static void a_source_file_is_compiled_and_its_text_stays_text(void **state)
{
    (void)state;
    scratch_write("a b.cu", "__global__ void k(int *p) { *p = threadIdx.x; } // \033[2J\n"
                            "__global__ void j(int *p) { *p = threadIdx.x; } // lanewise: ignore race\n"
                            "int main() { int *p; cudaMalloc(&p, 4); k<<<1, 2>>>(p); j<<<1, 2>>>(p); cudaFree(p); }\n");
    const Run run = run_shell(CHECK "'a b.cu'");
    assert_status(run, 1);
    assert_contains(run.err, "a b.cu:1: race in k");
    assert_contains(run.err, "1 finding (1 suppressed)");
    assert_null(strchr(run.err, '\033'));
}

static void sarif_has_the_other_side(void **state)
{
    (void)state;
    assert_status(run_shell("cd '" SOURCE_DIR "' && " CHECK "--format sarif -o '%s' " CASES " missing_barrier",
                            scratch_path("found.sarif")),
                  1);
    json_t *result = json_at(json_parse(read_text(scratch_path("found.sarif"))), "runs.0.results.0");
    assert_string_equal(json_text_at(result, "ruleId"), "race");
    assert_string_equal(json_text_at(result, "locations.0.physicalLocation.artifactLocation.uri"),
                        "tests/check/programs/races.cuh");
    assert_int_equal(json_count_at(result, "relatedLocations.0.physicalLocation.region.startLine"), 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_has_its_thread_stack_and_allocation),
        cmocka_unit_test(a_race_has_both_sides),
        cmocka_unit_test(text_goes_to_standard_error),
        cmocka_unit_test(tools_can_be_chosen),
        cmocka_unit_test(a_run_that_checked_nothing_fails),
        cmocka_unit_test(children_are_covered_and_folded),
        cmocka_unit_test(suppressions_match_rules_kernels_and_files),
        cmocka_unit_test(a_source_file_is_compiled_and_its_text_stays_text),
        cmocka_unit_test(sarif_has_the_other_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
