/* `lanewise run --engine gpu` on the mock driver. check.py does the like on a real GPU. */
#include "gpu/mock/mock.h"
#include "profile/profile.h"
#include "support/check.h"
#include "support/run.h"

#define MOCK "LD_LIBRARY_PATH='" MOCK_DIR "' ASAN_OPTIONS=detect_leaks=0 LANEWISE_THREADS=1 "
#define CLIENT " '" MOCK_DIR "/mock_client' '" PROGRAM_DIR "/twin_hard.ptx' "
#define PROFILE MOCK LANEWISE " run --engine gpu -o mock.lw "

static const char *notes;

/* The program must print what it prints alone. */
static json_t *profile_with(const char *options, const char *steps)
{
    const Run alone = run_ok(MOCK CLIENT "%s", steps), profiled = run_ok(PROFILE "%s" CLIENT "%s", options, steps);
    assert_string_equal(profiled.out, alone.out);
    notes = run_ok(LANEWISE " report --format json mock.lw").out;
    assert_null(strstr(notes, "lanewise_twin"));
    assert_null(strstr(notes, "lanewise_mend"));
    assert_null(strstr(notes, "no record"));
    return json_report("mock.lw");
}

static json_t *profile(const char *steps)
{
    return profile_with("", steps);
}

/* The last profile's events of one kind, each as "name:bytes:stream " with - for no stream. */
static const char *events_of(EventKind kind)
{
    static char list[4096];
    Error error;
    Profile *loaded = profile_load_history((const char *[]){scratch_path("mock.lw")}, 1, &error);
    assert_non_null(loaded);
    char *end = list;
    *end = '\0';
    VEC_EACH (span, loaded->history.spans)
        if (span->what->kind == kind && end < list + sizeof list / 2)
            end += sprintf(end, span->what->stream == LOG_UNKNOWN ? "%s:%d:- " : "%s:%d:%u ", span->what->name,
                           (int)span->bytes, span->what->stream);
    profile_free(loaded);
    return list;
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
    assert_int_equal(json_count_at(kernel, "time_ns"), MOCK_KERNEL_NS);
    assert_int_equal(json_count_at(kernel, "registers"), MOCK_REGISTERS);
    assert_true(json_number_at(kernel, "occupancy.theoretical") == 63.0 / 64);
    /* With the strides that the host wrote, each of the 240 threads has a sector to itself. */
    assert_int_equal(json_count_at(kernel, "counts.global_store_sectors"), 240);
}

static uint64_t time_of(json_t *report, const char *kernel)
{
    return json_count_at(json_kernel(report, kernel), "time_ns");
}

static void many_blocks_are_timed_serially_while_nothing_can_overlap_them(void **state)
{
    (void)state;
    json_t *report = profile_with("--timeline-only", "few crowd few crowd");
    assert_launches(json_kernel(report, "wide_partial"), 2, 0);
    assert_int_equal(time_of(report, "wide_partial"), MOCK_SERIAL_KERNEL_NS);
    assert_int_equal(time_of(report, "atomics"), MOCK_KERNEL_NS);
    assert_int_equal(time_of(profile_with("--timeline-only", "narrow crowd crowd"), "wide_partial"), MOCK_KERNEL_NS);
    assert_int_equal(time_of(profile_with("--timeline-only", "capture replay crowd"), "wide_partial"), MOCK_KERNEL_NS);
}

static void a_rehearsal_leaves_no_trace(void **state)
{
    (void)state;
    json_t *report = profile("variables atomics uneven_loops calls prints room");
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
    assert_int_equal(json_count_at(json_kernel(report, "atomics"), "time_ns"), MOCK_KERNEL_NS);
    assert_true(json_is_null(json_at(json_kernel(report, "prints"), "time_ns")));
    assert_int_equal(json_count_at(json_kernel(report, "narrow"), "time_ns"), MOCK_KERNEL_NS);
    assert_contains(notes, "it is given managed memory");
}

static void a_twin_stands_in_while_memory_is_full(void **state)
{
    (void)state;
    json_t *report = profile("fill atomics free variables");
    assert_contains(notes, "no room");
    assert_true(json_is_null(json_at(json_kernel(report, "atomics"), "time_ns")));
    assert_int_equal(json_count_at(json_kernel(report, "variables"), "time_ns"), MOCK_KERNEL_NS);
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

static void a_process_that_skips_its_exit_handlers_loses_nothing(void **state)
{
    (void)state;
    assert_launches(json_kernel(profile("narrow narrow quit"), "narrow"), 2, 2);
    assert_launches(json_kernel(profile("narrow narrow exec"), "narrow"), 2, 2);
    assert_status(run_shell(PROFILE CLIENT "narrow narrow terminate"), 143);
    assert_launches(json_kernel(json_report("mock.lw"), "narrow"), 2, 2);
}

static void the_filter_hides_other_kernels(void **state)
{
    (void)state;
    run_ok(PROFILE "--kernel '^(atom|x)'" CLIENT "narrow atomics variables");
    json_t *report = json_report("mock.lw");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1);
    assert_launches(json_kernel(report, "atomics"), 1, 1);
}

static void the_timeline_has_the_programs_work_and_none_of_ours(void **state)
{
    (void)state;
    profile("variables stream upload managed variables");
    assert_string_equal(events_of(EVENT_COPY), ":16:0 :100:35 ");
    assert_string_equal(events_of(EVENT_ALLOCATE), "cuMemAlloc:65536:- cuMemAlloc:65536:- cuMemAllocManaged:65536:- ");
    assert_string_equal(events_of(EVENT_FREE), "cuMemFree:0:- ");
    assert_string_equal(events_of(EVENT_SYNC), "cuStreamSynchronize:0:0 cuStreamSynchronize:0:35 ");
    assert_string_equal(events_of(EVENT_MIGRATION), "fault:65536:- ");
    assert_int_equal(count_occurrences(events_of(EVENT_CALL), "cuLaunchKernel"), 2);
    assert_int_equal(count_occurrences(events_of(EVENT_OVERHEAD), "counting"), 2);
}

static void nothing_is_recorded_between_stop_and_start(void **state)
{
    (void)state;
    json_t *report = profile("narrow stop atomics upload +hidden - start variables");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 2);
    assert_launches(json_kernel(report, "variables"), 1, 1);
    assert_string_equal(events_of(EVENT_COPY), ":16:0 ");
    assert_string_equal(events_of(EVENT_RANGE), "");
    report = profile_with("--start-paused", "narrow start atomics stop variables");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1);
    assert_launches(json_kernel(report, "atomics"), 1, 1);
}

static void a_range_filter_limits_what_is_counted(void **state)
{
    (void)state;
    json_t *report = profile_with("--range '^step'", "+setup narrow - +step1 +inner atomics - - +open variables");
    assert_launches(json_kernel(report, "narrow"), 1, 0);
    assert_launches(json_kernel(report, "atomics"), 1, 1);
    assert_launches(json_kernel(report, "variables"), 1, 0);
    assert_string_equal(events_of(EVENT_RANGE), "setup:0:- step1:0:- inner:0:- open:0:- ");
}

static void the_timeline_alone_runs_no_twin(void **state)
{
    (void)state;
    json_t *kernel = json_kernel(profile_with("--timeline-only", "atomics atomics"), "atomics");
    assert_launches(kernel, 2, 0);
    assert_int_equal(json_count_at(kernel, "time_ns"), MOCK_KERNEL_NS);
    assert_int_equal(json_count_at(kernel, "registers"), MOCK_REGISTERS);
    assert_null(strstr(events_of(EVENT_OVERHEAD), "twin"));
    assert_null(strstr(notes, "not counted"));
}

/* Each of three blocks has warps of 32, 32 and 16 threads, and each thread makes one atomic. */
static void samples_are_scaled_and_marked(void **state)
{
    (void)state;
    static const struct {
        const char *options, *sampling;
        uint64_t atomics;
    } cases[] = {{"", "grid", 240}, {"--sample block", "block", 240}, {"--sample warp", "warp", 9 * 32}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *kernel = json_kernel(profile_with(cases[i].options, "variables managed atomics"), "variables");
        assert_string_equal(json_text_at(kernel, "sampling"), cases[i].sampling);
        assert_int_equal(json_is_true(json_at(kernel, "estimated")), i > 0);
        assert_int_equal(json_count_at(kernel, "counts.atomics"), cases[i].atomics);
    }
}

static double sum_of(json_t *mix)
{
    double sum = 0;
    const char *name;
    json_t *value;
    json_object_foreach(mix, name, value) sum += json_number_value(value);
    return sum;
}

static void the_mix_adds_up_by_class_and_by_block(void **state)
{
    (void)state;
    json_t *kernel = json_kernel(profile("wide_partial"), "wide_partial"), *blocks = json_at(kernel, "basic_blocks");
    const double total = json_number_at(kernel, "counts.warp_instructions");
    assert_true(sum_of(json_at(kernel, "mix")) == total);
    assert_true(json_number_at(kernel, "mix.sync") == json_number_at(kernel, "counts.barriers"));
    assert_true(json_number_at(kernel, "mix.shared") == json_number_at(kernel, "counts.shared_requests"));
    assert_true(json_array_size(blocks) > 1);
    assert_int_equal(json_count_at(blocks, "0.warps"), 9);
    assert_int_equal(json_count_at(blocks, "0.threads"), 240);
    double in_blocks = 0;
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        json_t *block = json_array_get(blocks, i);
        in_blocks += sum_of(json_at(block, "mix"));
        assert_true(sum_of(json_at(block, "mix")) ==
                    json_number_at(block, "warps") * json_number_at(block, "instructions"));
    }
    assert_true(in_blocks == total);
}

static void a_graph_is_counted_where_only_parameters_steer_it(void **state)
{
    (void)state;
    const double alone = json_number_at(profile("wide_partial"), "kernels.0.counts.barriers");
    const double less = json_number_at(profile("less wide_partial"), "kernels.0.counts.barriers");
    json_t *report = profile("capture wide_partial atomics less wide_partial replay narrow");
    assert_launches(json_kernel(report, "wide_partial"), 6, 6);
    assert_true(json_number_at(json_kernel(report, "wide_partial"), "counts.barriers") == (alone + less) / 2);
    assert_launches(json_kernel(report, "atomics"), 3, 0);
    assert_contains(notes, "data steer the kernel");
}

static void no_launch_of_a_flood_is_dropped(void **state)
{
    (void)state;
    json_t *report = profile("flood");
    assert_int_equal(json_count_at(report, "kernels.0.launches"), 100000);
    assert_string_equal(json_text_at(report, "timeline.calls.0.name"), "cuLaunchKernel");
    assert_int_equal(json_count_at(report, "timeline.calls.0.count"), 100000);
}

static void a_profiler_that_comes_later_is_named(void **state)
{
    (void)state;
    assert_launches(json_kernel(profile("narrow profiler narrow"), "narrow"), 2, 2);
    assert_contains(notes, "torch.profiler");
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
    const Run run = run_ok("nm -D --defined-only '" BUILD_DIR "/lib/liblanewise_inject.so' | cut -c20- | grep -v '^__'"
                           " | LC_ALL=C sort | xargs");
    assert_string_equal(
        run.out, "InitializeInjection InitializeInjectionNvtx2 _Exit _exit cuptiSubscribe execv execve execvp\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_gets_its_time_counts_and_occupancy),
        cmocka_unit_test(many_blocks_are_timed_serially_while_nothing_can_overlap_them),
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
        cmocka_unit_test(a_process_that_skips_its_exit_handlers_loses_nothing),
        cmocka_unit_test(the_filter_hides_other_kernels),
        cmocka_unit_test(the_timeline_has_the_programs_work_and_none_of_ours),
        cmocka_unit_test(nothing_is_recorded_between_stop_and_start),
        cmocka_unit_test(a_range_filter_limits_what_is_counted),
        cmocka_unit_test(the_timeline_alone_runs_no_twin),
        cmocka_unit_test(samples_are_scaled_and_marked),
        cmocka_unit_test(the_mix_adds_up_by_class_and_by_block),
        cmocka_unit_test(a_graph_is_counted_where_only_parameters_steer_it),
        cmocka_unit_test(no_launch_of_a_flood_is_dropped),
        cmocka_unit_test(a_profiler_that_comes_later_is_named),
        cmocka_unit_test(another_profiler_is_named_and_the_program_runs),
        cmocka_unit_test(the_library_exports_only_its_entry_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
