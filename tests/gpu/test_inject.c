/* `lanewise run --engine gpu` on the mock driver. check.py does the like on a real GPU. */
#include "support/check.h"
#include "support/run.h"

#define MOCK "LD_LIBRARY_PATH='" MOCK_DIR "' ASAN_OPTIONS=detect_leaks=0 "
#define CLIENT " '" MOCK_DIR "/mock_client' '" PROGRAM_DIR "/twin_hard.ptx' "
#define PROFILE MOCK LANEWISE " run --engine gpu -o mock.lw "

static const char *notes;

/* The program must print what it prints alone. */
static json_t *profile(const char *steps)
{
    const Run alone = run_ok(MOCK CLIENT "%s", steps), profiled = run_ok(PROFILE CLIENT "%s", steps);
    assert_string_equal(profiled.out, alone.out);
    notes = run_ok(LANEWISE " report --format json mock.lw").out;
    assert_null(strstr(notes, "lanewise_twin"));
    assert_null(strstr(notes, "no record"));
    return json_report("mock.lw");
}

static void assert_launches(json_t *kernel, uint64_t launches, uint64_t counted)
{
    assert_int_equal(json_count_at(kernel, "launches"), launches);
    assert_int_equal(json_count_at(kernel, "counted_launches"), counted);
}

static void a_launch_gets_its_time_counts_and_occupancy(void **state)
{
    (void)state;
    json_t *report = profile("constant_strides"), *kernel = json_kernel(report, "constant_strides");
    assert_string_equal(json_text_at(report, "gpu"), "H100 SXM");
    assert_string_equal(json_text_at(kernel, "time_source"), "measured");
    assert_int_equal(json_count_at(kernel, "time_ns"), 1234);
    assert_int_equal(json_count_at(kernel, "registers"), 24);
    assert_true(json_number_at(kernel, "occupancy.theoretical") == 63.0 / 64);
    /* With the strides that the host wrote, each of the 240 threads has a sector to itself. */
    assert_int_equal(json_count_at(kernel, "counts.global_store_sectors"), 240);
}

static void a_rehearsal_leaves_no_trace(void **state)
{
    (void)state;
    json_t *report = profile("variables atomics uneven_loops calls prints");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 5);
    assert_launches(json_kernel(report, "prints"), 1, 1);
    assert_int_equal(json_count_at(json_kernel(report, "variables"), "counts.atomics"), 240);
    assert_null(strstr(notes, "in its place"));
}

static void steady_launches_are_counted_a_few_times(void **state)
{
    (void)state;
    json_t *report = profile("$(yes constant_strides | head -n 1300)");
    assert_launches(json_kernel(report, "constant_strides"), 1300, 6);
}

static void launches_with_the_same_parameters_share_their_counts(void **state)
{
    (void)state;
    const double alone = json_number_at(profile("wide_partial"), "kernels.0.counts.barriers");
    const double less = json_number_at(profile("less wide_partial"), "kernels.0.counts.barriers");
    json_t *kernel =
        json_at(profile("$(yes wide_partial | head -n 12) less $(yes wide_partial | head -n 4)"), "kernels.0");
    assert_launches(kernel, 16, 16);
    assert_true(less < alone && json_number_at(kernel, "counts.barriers") == (3 * alone + less) / 4);
}

static void launches_that_vary_are_counted_each_time(void **state)
{
    (void)state;
    json_t *report = profile("exit_in_a_call less $(yes exit_in_a_call | head -n 9)");
    assert_launches(json_kernel(report, "exit_in_a_call"), 10, 10);
}

static void a_twin_stands_in_once_for_managed_memory(void **state)
{
    (void)state;
    json_t *report = profile("managed atomics atomics atomics prints narrow");
    assert_launches(json_kernel(report, "atomics"), 3, 1);
    assert_int_equal(json_count_at(json_kernel(report, "atomics"), "time_ns"), 1234);
    assert_true(json_is_null(json_at(json_kernel(report, "prints"), "time_ns")));
    assert_int_equal(json_count_at(json_kernel(report, "narrow"), "time_ns"), 1234);
    assert_contains(notes, "it is given managed memory");
}

static void a_twin_stands_in_while_memory_is_full(void **state)
{
    (void)state;
    json_t *report = profile("fill atomics free variables");
    assert_contains(notes, "no room");
    assert_true(json_is_null(json_at(json_kernel(report, "atomics"), "time_ns")));
    assert_int_equal(json_count_at(json_kernel(report, "variables"), "time_ns"), 1234);
}

static void code_can_be_unloaded(void **state)
{
    (void)state;
    json_t *kernel = json_at(profile("variables reload variables"), "kernels.0");
    assert_int_equal(json_count_at(kernel, "counted_launches"), json_count_at(kernel, "launches"));
}

static void a_capture_is_left_alone(void **state)
{
    (void)state;
    assert_int_equal(json_array_size(json_at(profile("narrow capture atomics"), "kernels")), 1);
}

static void a_fault_shows_where_it_would_alone(void **state)
{
    (void)state;
    assert_launches(json_kernel(profile("narrow null atomics"), "atomics"), 1, 0);
    assert_contains(notes, "CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_launches(json_kernel(profile("null narrow"), "narrow"), 1, 1);
    assert_launches(json_kernel(profile("less less less less prints"), "prints"), 1, 0);
    assert_contains(notes, "fails an assertion");
}

static void a_kill_keeps_the_launches_before_one_that_never_ends(void **state)
{
    (void)state;
    assert_status(run_shell(PROFILE CLIENT "atomics atomics null narrow kill"), 137);
    assert_launches(json_kernel(json_report("mock.lw"), "atomics"), 2, 2);
}

static void the_filter_hides_other_kernels(void **state)
{
    (void)state;
    run_ok(PROFILE "--kernel '^(atom|x)'" CLIENT "narrow atomics variables");
    json_t *report = json_report("mock.lw");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1);
    assert_launches(json_kernel(report, "atomics"), 1, 1);
}

static void another_profiler_is_named_and_the_program_runs(void **state)
{
    (void)state;
    const Run run = run_shell("OWN_PROFILER=1 " PROFILE CLIENT "narrow");
    assert_status(run, 125);
    assert_contains(run.err, "another profiler");
    assert_contains(run.out, "narrow: 0, 0");
}

static void the_library_exports_only_its_entry_points(void **state)
{
    (void)state;
    const Run run = run_ok("nm -D --defined-only '" BUILD_DIR "/lib/liblanewise_inject.so' | grep -v ' _'");
    assert_int_equal(count_occurrences(run.out, "\n"), 2);
    assert_contains(run.out, "InitializeInjection");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_gets_its_time_counts_and_occupancy),
        cmocka_unit_test(a_rehearsal_leaves_no_trace),
        cmocka_unit_test(steady_launches_are_counted_a_few_times),
        cmocka_unit_test(launches_with_the_same_parameters_share_their_counts),
        cmocka_unit_test(launches_that_vary_are_counted_each_time),
        cmocka_unit_test(a_twin_stands_in_once_for_managed_memory),
        cmocka_unit_test(a_twin_stands_in_while_memory_is_full),
        cmocka_unit_test(code_can_be_unloaded),
        cmocka_unit_test(a_capture_is_left_alone),
        cmocka_unit_test(a_fault_shows_where_it_would_alone),
        cmocka_unit_test(a_kill_keeps_the_launches_before_one_that_never_ends),
        cmocka_unit_test(the_filter_hides_other_kernels),
        cmocka_unit_test(another_profiler_is_named_and_the_program_runs),
        cmocka_unit_test(the_library_exports_only_its_entry_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
