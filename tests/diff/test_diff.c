/* lanewise diff, on two versions of a program and on profiles whose every figure is chosen here. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/fixture.h"
#include "support/check.h"
#include "support/run.h"

static void profile(const char *name, const char *version, const char *arguments)
{
    run_ok(LANEWISE " run --engine cpu --quiet -o %s " PROGRAM_DIR "/diff_%s %s", name, version, arguments);
}

/* Of a.lw and b.lw, with a gate of 2%. */
static json_t *gate(int status)
{
    const Run run = run_shell(LANEWISE " diff a.lw b.lw --fail-above 2 --format json");
    assert_status(run, status);
    json_t *diff = json_parse(run.out);
    assert_int_equal(json_is_true(json_at(diff, "passed")), status == 0);
    return diff;
}

static json_t *gate_versions(const char *scene, int status)
{
    profile("a.lw", "old", scene);
    profile("b.lw", "new", scene);
    return gate(status);
}

static json_t *gate_arguments(const char *old, const char *new, int status)
{
    profile("a.lw", "old", old);
    profile("b.lw", "old", new);
    return gate(status);
}

static size_t size_at(json_t *value, const char *path)
{
    return json_array_size(json_at(value, path));
}

static void save_timed(const char *name, FixtureSpec spec, uint64_t duration_ns, uint32_t stride)
{
    Fixture fixture = fixture_start(spec);
    LogLaunch launch = fixture_launch(&fixture, stride);
    launch.duration_ns = duration_ns;
    log_launch(fixture.log, &launch);
    fixture_save(&fixture, name);
}

static void two_runs_of_one_program_are_equal(void **state)
{
    (void)state;
    json_t *diff = gate_arguments("copies 3", "copies 3", 0);
    assert_true(json_number_at(diff, "change_percent") == 0);
    assert_int_equal(size_at(diff, "warnings") + size_at(diff, "findings.new") + size_at(diff, "findings.fixed"), 0);
    run_ok(LANEWISE " diff a.lw b.lw --fail-above 0");
}

static void a_fix_is_followed_to_its_moved_line(void **state)
{
    (void)state;
    json_t *diff = gate_versions("transpose", 0);
    assert_string_equal(json_text_at(diff, "findings.fixed.0.rule"), "bank-conflict");
    json_t *line = json_at(diff, "kernels.0.lines.0");
    assert_int_equal(json_count_at(line, "new.line"), json_count_at(line, "old.line") + 3);
    assert_int_equal(json_count_at(line, "old.counts.shared_wavefronts"),
                     32 * json_count_at(line, "new.counts.shared_wavefronts"));

    const Run back = run_shell(LANEWISE " diff b.lw a.lw --fail-above 2");
    assert_status(back, 1);
    assert_contains(back.out, "New findings\n\n- bank-conflict in transpose at app.cu:24");
    run_ok(LANEWISE " diff b.lw a.lw"); /* no gate, no failure */
}

static void findings_are_new_kept_or_silenced(void **state)
{
    (void)state;
    json_t *diff = gate_versions("gather", 1);
    assert_contains(json_text_at(diff, "findings.new.0.source"), "out[x * SIDE + y]");
    assert_contains(json_text_at(diff, "findings.kept.0.source"), "first = in");
    assert_contains(json_text_at(diff, "findings.silenced.0.source"), "second = in");
    assert_int_equal(size_at(diff, "findings.fixed"), 0);
}

static void lines_match_where_one_profile_lacks_the_text(void **state)
{
    (void)state;
    save_timed("a.lw", (FixtureSpec){.source = "/gone/copy.cu"}, 1000, 1);
    save_timed("b.lw", (FixtureSpec){0}, 9000, 32);
    json_t *diff = gate(1);
    assert_int_equal(size_at(diff, "kernels.0.lines"), 1);
    assert_string_equal(json_text_at(diff, "kernels.0.lines.0.status"), "changed");
}

static void a_tiling_that_adds_barriers_passes(void **state)
{
    (void)state;
    json_t *diff = gate_versions("multiply", 0);
    assert_int_equal(json_count_at(diff, "kernels.0.old.counts.barriers"), 0);
    assert_true(json_count_at(diff, "kernels.0.new.counts.barriers") > 0);
}

static void an_anonymous_kernel_matches_in_another_checkout(void **state)
{
    (void)state;
    json_t *diff = gate_versions("launches", 0);
    assert_int_equal(size_at(diff, "kernels"), 1);
    assert_string_equal(json_text_at(diff, "kernels.0.status"), "same");
    assert_string_not_equal(json_text_at(diff, "kernels.0.old.symbol"), json_text_at(diff, "kernels.0.new.symbol"));
}

static void lambdas_match_after_one_is_added(void **state)
{
    (void)state;
    json_t *diff = gate_versions("lambdas", 1);
    assert_int_equal(size_at(diff, "kernels"), 3);
    assert_string_equal(json_text_at(diff, "kernels.0.status"), "added");
    assert_contains(json_text_at(diff, "kernels.0.name"), "#1");
    assert_string_equal(json_text_at(diff, "kernels.1.status"), "same");
    assert_string_equal(json_text_at(diff, "kernels.2.status"), "same");
}

static void doubled_launches_fail(void **state)
{
    (void)state;
    json_t *diff = gate_arguments("launches 2", "launches 4", 1);
    assert_true(json_is_true(json_at(diff, "kernels.0.fails")));
    assert_float_equal(json_number_at(diff, "kernels.0.change_percent"), 100, 10);
}

static void a_new_copy_fails(void **state)
{
    (void)state;
    json_t *diff = gate_arguments("copies 1", "copies 2", 1);
    assert_int_equal(json_count_at(diff, "new.copies.bytes"), 2 * 512 * 512 * 4);
    assert_int_equal(size_at(diff, "failures"), 1);
    assert_contains(json_text_at(diff, "failures.0"), "The run's GPU work takes");
    run_ok(LANEWISE " diff a.lw b.lw --fail-above 2 --kernel scale");
}

static void new_waits_fail(void **state)
{
    (void)state;
    json_t *diff = gate_arguments("waits 0", "waits 1", 1);
    assert_true(json_number_at(diff, "change_percent") == 0);
    assert_contains(json_text_at(diff, "failures.0"), "From start to end, the run takes");
    run_ok(LANEWISE " diff b.lw a.lw --fail-above 2");
}

static void a_work_queue_is_marked_and_gated_on_its_work(void **state)
{
    (void)state;
    json_t *diff = gate_arguments("queue 20000", "queue 20000", 0);
    assert_true(json_is_true(json_at(diff, "kernels.0.depends_on_scheduling")));
    assert_true(json_is_false(json_at(diff, "kernels.0.gated")));
    assert_contains(run_ok(LANEWISE " diff a.lw b.lw").out, "depends on scheduling");
    assert_contains(run_ok(LANEWISE " report a.lw").out, "Warning for drain: A loop goes round until an atomic");
    diff = gate_arguments("queue 20000", "queue 200000", 1);
    assert_true(json_is_true(json_at(diff, "kernels.0.gated")));
    diff = gate_versions("transpose", 0);
    assert_true(json_is_false(json_at(diff, "kernels.0.depends_on_scheduling")));
    assert_null(strstr(run_ok(LANEWISE " report a.lw").out, "A loop goes round"));
}

static void a_run_that_crashed_does_not_pass_for_fast(void **state)
{
    (void)state;
    profile("a.lw", "old", "crash 0");
    assert_status(run_shell(LANEWISE " run --engine cpu -o b.lw " PROGRAM_DIR "/diff_old crash 1"), 1);
    assert_contains(json_text_at(gate(1), "failures.0"), "The new run had a fault");
}

static void a_kernel_with_no_time_does_not_pass_for_fast(void **state)
{
    (void)state;
    save_timed("a.lw", (FixtureSpec){0}, 1000, 1);
    Fixture fixture = fixture_start((FixtureSpec){0});
    LogLaunch launch = fixture_launch(&fixture, 1);
    launch.timed = false;
    log_launch(fixture.log, &launch);
    fixture_save(&fixture, "b.lw");
    assert_string_equal(json_text_at(gate(1), "failures.0"), "The new run has no time for `copy`.");
}

static void the_limit_itself_passes(void **state)
{
    (void)state;
    save_timed("a.lw", (FixtureSpec){0}, 1000, 1);
    save_timed("b.lw", (FixtureSpec){0}, 1020, 1);
    gate(0);
    save_timed("b.lw", (FixtureSpec){0}, 1021, 1);
    gate(1);
    const Run run = run_shell(LANEWISE " diff a.lw b.lw --fail-above 2%% -o out.txt");
    assert_status(run, 1);
    assert_contains(run.err, "takes 2.10% longer");
    assert_contains(read_text(scratch_path("out.txt")), "fails the limit of 2%");
}

static void other_conditions_are_warned_of(void **state)
{
    (void)state;
    profile("a.lw", "old", "launches");
    save_timed("b.lw", (FixtureSpec){.engine = ENGINE_GPU, .gpu = "T4", .symbol = "_ZN12_GLOBAL__N_15scaleEPf"}, 9, 1);
    const Run run = run_ok(LANEWISE " diff a.lw b.lw");
    assert_contains(run.out, "The engine differs: it was cpu, and is now gpu.");
    assert_contains(run.out, "The GPU differs: it was H100 SXM, and is now T4.");
    assert_contains(run.out, "The compiler differs: it was PTX ");
}

/* The bars that end a cell. */
static size_t count_cell_bars(const char *line)
{
    size_t bars = 0;
    for (const char *at = line; *at && *at != '\n'; at++)
        if (*at == '\\')
            at++;
        else
            bars += *at == '|';
    return bars;
}

static void users_text_stays_text(void **state)
{
    (void)state;
    const char *source = scratch_write("a|b*.cu", "{\nv = a || b; // \\| `x` </details> @all \033[2J\n*out = a | v;\n");
    const FixtureSpec spec = {.source = source, .symbol = "_ZorIiEvT_", .gpu = "<b>[x](y)|"};
    save_timed("a.lw", spec, 1000, 1);
    save_timed("b.lw", spec, 9000, 32);
    assert_null(strchr(run_ok(LANEWISE " diff a.lw b.lw").out, '\033'));

    const char *markdown = run_ok(LANEWISE " diff a.lw b.lw --format markdown").out;
    assert_null(strchr(markdown, '\033'));
    assert_contains(markdown, "`operator\\|<int>`");
    assert_contains(markdown, "`a\\|b*.cu:2`");
    assert_contains(markdown, "&lt;b>\\[x\\](y)\\|");
    assert_int_equal(count_occurrences(markdown, "</details>"), 1);
    size_t bars = 0;
    for (const char *line = markdown; *line; line = strchr(line, '\n') + 1) {
        if (bars && *line == '|')
            assert_int_equal(count_cell_bars(line), bars);
        bars = *line == '|' ? count_cell_bars(line) : 0;
    }
}

static void text_fits_a_narrow_terminal(void **state)
{
    (void)state;
    gate_versions("multiply", 0);
    for (const char *line = run_ok("COLUMNS=60 " LANEWISE " diff a.lw b.lw --all").out; *line;) {
        assert_in_range(strcspn(line, "\n"), 0, 60);
        line = strchr(line, '\n') + 1;
    }
}

static void bad_input_exits_with_2(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a.lw", "name two profiles"},
        {"a.lw a.lw a.lw", "report --sweep"},
        {"a.lw missing.lw", "missing.lw"},
        {"a.lw a.lw --fail-above -1", "a percentage"},
        {"a.lw a.lw --fail-above nan", "a percentage"},
        {"a.lw a.lw --fail-above 2x", "a percentage"},
        {"a.lw a.lw --fail-above 2 --kernel typo", "matches no kernel"},
        {"a.lw a.lw -o a.lw", "would overwrite"},
        {"a.lw a.lw -o /dev/full", "cannot write"},
    };
    save_timed("a.lw", (FixtureSpec){0}, 1000, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Run run = run_shell(LANEWISE " diff %s", cases[i][0]);
        assert_status(run, 2);
        assert_contains(run.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_runs_of_one_program_are_equal),
        cmocka_unit_test(a_fix_is_followed_to_its_moved_line),
        cmocka_unit_test(findings_are_new_kept_or_silenced),
        cmocka_unit_test(lines_match_where_one_profile_lacks_the_text),
        cmocka_unit_test(a_tiling_that_adds_barriers_passes),
        cmocka_unit_test(an_anonymous_kernel_matches_in_another_checkout),
        cmocka_unit_test(lambdas_match_after_one_is_added),
        cmocka_unit_test(doubled_launches_fail),
        cmocka_unit_test(a_new_copy_fails),
        cmocka_unit_test(new_waits_fail),
        cmocka_unit_test(a_work_queue_is_marked_and_gated_on_its_work),
        cmocka_unit_test(a_run_that_crashed_does_not_pass_for_fast),
        cmocka_unit_test(a_kernel_with_no_time_does_not_pass_for_fast),
        cmocka_unit_test(the_limit_itself_passes),
        cmocka_unit_test(other_conditions_are_warned_of),
        cmocka_unit_test(users_text_stays_text),
        cmocka_unit_test(text_fits_a_narrow_terminal),
        cmocka_unit_test(bad_input_exits_with_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
