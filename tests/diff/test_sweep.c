/* lanewise report on several profiles. */
#include <stdlib.h>

#include "profile/fixture.h"
#include "support/check.h"
#include "support/run.h"

static json_t *sweep_of(const char *profiles)
{
    return json_at(json_parse(run_ok(LANEWISE " report %s --format json", profiles).out), "sweep");
}

static void save(const char *name, FixtureSpec spec, uint32_t threads, uint32_t blocks, uint64_t duration_ns)
{
    Fixture fixture = fixture_start(spec);
    LogLaunch launch = fixture_launch(&fixture, 1);
    launch.block.x = threads;
    launch.grid.x = blocks;
    launch.duration_ns = duration_ns;
    log_launch(fixture.log, &launch);
    fixture_save(&fixture, name);
}

static void an_argument_is_the_axis_and_a_template_is_one_series(void **state)
{
    (void)state;
    run_ok("for n in 1024 128 32; do " LANEWISE " run --engine cpu --quiet -o b$n.lw " PROGRAM_DIR
           "/diff_old --block $n || exit; done");
    json_t *sweep = sweep_of("b1024.lw b128.lw b32.lw");
    assert_string_equal(json_text_at(sweep, "axis"), "--block");
    assert_int_equal(json_count_at(sweep, "runs.0.x"), 32);
    assert_string_equal(json_text_at(sweep, "runs.2.profile"), "b1024.lw");
    assert_int_equal(json_array_size(json_at(sweep, "kernels")), 2);
    json_t *fill = json_kernel(sweep, "fill<...>");
    assert_string_equal(json_text_at(fill, "runs.1.name"), "fill<128>");
    assert_true(json_number_at(fill, "runs.0.occupancy") == 0.5);
    assert_int_equal(count_occurrences(run_ok(LANEWISE " report b*.lw --sweep --format csv").out, "\n"), 1 + 2 * 3);
}

static void equal_commands_go_by_shape_gpu_or_name(void **state)
{
    (void)state;
    save("n16M.lw", (FixtureSpec){0}, 64, 10, 1000);
    save("n512k.lw", (FixtureSpec){0}, 64, 10, 1000);
    save("wide.lw", (FixtureSpec){0}, 128, 10, 1000);
    save("long.lw", (FixtureSpec){0}, 64, 20, 1000);
    save("t4.lw", (FixtureSpec){.gpu = "T4"}, 64, 10, 1000);
    assert_string_equal(json_text_at(sweep_of("wide.lw n16M.lw"), "axis"), "threads per block");
    assert_int_equal(json_count_at(sweep_of("long.lw n16M.lw"), "runs.1.x"), 1280);
    assert_string_equal(json_text_at(sweep_of("n16M.lw t4.lw"), "runs.1.label"), "T4");
    assert_int_equal(json_count_at(sweep_of("n16M.lw n512k.lw"), "runs.0.x"), 512 * 1024);
    assert_true(json_is_null(json_at(sweep_of("n16M.lw n16M.lw"), "runs.0.x")));
}

static void bars_are_in_proportion_and_gaps_stay_gaps(void **state)
{
    (void)state;
    save("a.lw", (FixtureSpec){0}, 64, 10, 1000);
    save("b.lw", (FixtureSpec){0}, 128, 10, 4000);
    const char *text = run_ok("LC_ALL=C " LANEWISE " report a.lw b.lw").out;
    assert_contains(text, "1.00 us  ####   ");
    assert_contains(text, "4.00 us  ################  ");
    run_ok(LANEWISE " run --engine cpu --quiet -o c.lw " PROGRAM_DIR "/diff_old transpose");
    json_t *runs = json_at(json_kernel(sweep_of("a.lw c.lw"), "copy"), "runs");
    assert_true(json_is_object(json_array_get(runs, 0)) && json_is_null(json_array_get(runs, 1)));
}

static void a_run_that_crashed_is_marked(void **state)
{
    (void)state;
    run_shell("for n in 0 1; do " LANEWISE " run --engine cpu -o crash$n.lw " PROGRAM_DIR "/diff_old crash $n; done");
    assert_true(json_is_null(json_at(sweep_of("crash?.lw"), "runs.0.shortfall")));
    assert_contains(run_ok(LANEWISE " report crash?.lw --sweep").out, "Warning: the run 1 had a fault");
}

static void the_ranks_of_a_job_are_no_sweep(void **state)
{
    (void)state;
    run_ok("for r in 0 1; do OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=2 " LANEWISE
           " run --engine cpu --quiet -o job.lw " PROGRAM_DIR "/diff_old launches || exit; done");
    json_t *report = json_parse(run_ok(LANEWISE " report job*.lw --format json").out);
    assert_int_equal(json_count_at(report, "kernels.0.launches"), 2);
    assert_null(json_object_get(report, "sweep"));
    assert_contains(run_ok(LANEWISE " report job*.lw --sweep").out, "Sweep of 2 runs");
}

static void one_profile_is_refused(void **state)
{
    (void)state;
    save("a.lw", (FixtureSpec){0}, 64, 10, 1000);
    const Run run = run_shell(LANEWISE " report a.lw --sweep");
    assert_status(run, 2);
    assert_contains(run.err, "two profiles or more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_argument_is_the_axis_and_a_template_is_one_series),
        cmocka_unit_test(equal_commands_go_by_shape_gpu_or_name),
        cmocka_unit_test(bars_are_in_proportion_and_gaps_stay_gaps),
        cmocka_unit_test(a_run_that_crashed_is_marked),
        cmocka_unit_test(the_ranks_of_a_job_are_no_sweep),
        cmocka_unit_test(one_profile_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
