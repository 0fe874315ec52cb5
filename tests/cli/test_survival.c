/* Whatever is killed and whichever write fails, finished launches are kept and no profile is left half written. */
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/expect.h"
#include "support/random.h"

/* The run's own files go in `temp`, and it replaces out/p.lw. */
#define RUN "TMPDIR=\"$PWD/temp\" " RUN_CPU " -q -o out/p.lw " SCENES
#define FAULTY "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD='" FAULTS "' "
#define EARLIER "earlier\n"

static void start_afresh(void)
{
    run_ok("rm -rf out temp faulted progress && mkdir out temp && echo earlier > out/p.lw");
}

static bool faulted(void)
{
    return access(scratch_path("faulted"), F_OK) == 0;
}

static bool has_earlier(void)
{
    return strcmp(read_text(scratch_path("out/p.lw")), EARLIER) == 0;
}

/* It waits for the guard, which removes the run's folder last. */
static void expect_nothing_left_over(void)
{
    assert_string_equal(
        run_ok("timeout 60 sh -c 'while test -d temp/lanewise-??????; do sleep 0.01; done'; ls -A out").out, "p.lw\n");
}

static void each_write_of_lanewise_fails_in_turn(void **state)
{
    (void)state;
    unsigned rescues = 0;
    for (unsigned step = 1; step == 1 || faulted(); step++) {
        start_afresh();
        const Run run = run_shell(FAULTY "FAULT_IN=lanewise FAULT_AT=%u " RUN, step);
        expect_nothing_left_over();
        if (run.status == 0) {
            assert_int_equal(launches_of("out/p.lw", "fill"), 2);
            continue;
        }
        expect_one_message(run, 125, "No space left on device");
        assert_true(has_earlier());
        if (*run.out) { /* the program ran */
            run_ok("mv temp/lanewise-*.lw rescued.lw");
            assert_int_equal(launches_of("rescued.lw", "fill"), 2);
            rescues++;
        }
    }
    assert_true(rescues > 20);
}

static void lanewise_is_killed_at_each_write_in_turn(void **state)
{
    (void)state;
    unsigned takeovers = 0;
    for (unsigned step = 1; step == 1 || faulted(); step++) {
        start_afresh();
        const Run run = run_shell(FAULTY "FAULT_KILLS=1 FAULT_IN=lanewise FAULT_AT=%u " RUN, step);
        assert_status(run, faulted() ? 128 + SIGKILL : 0);
        expect_nothing_left_over();
        assert_true(*run.out ? launches_of("out/p.lw", "fill") == 2 : has_earlier());
        takeovers += *run.out && faulted();
    }
    assert_true(takeovers > 20);
}

static void each_write_of_the_log_fails_in_turn(void **state)
{
    (void)state;
    unsigned cut_short = 0;
    run_ok(RUN_CPU " -q -o warm.lw " SCENES); /* so that ptxas's answer is in the cache */
    for (unsigned step = 1; step == 1 || faulted(); step++) {
        start_afresh();
        const Run run = run_shell(FAULTY "FAULT_IN=scenes FAULT_AT=%u " RUN " many 300", step);
        expect_nothing_left_over();
        if (run.status == 0) {
            assert_int_equal(launches_of("out/p.lw", "fill"), 300);
            continue;
        }
        assert_status(run, 125);
        assert_contains(run.err, "No space left on device");
        if (!has_earlier()) {
            assert_string_equal(run.out, "last 31\n");
            assert_in_range(launches_of("out/p.lw", "fill"), 1, 300);
            cut_short++;
        }
    }
    assert_true(cut_short > 2);
}

/* The scene `steady` leaves its pid in `started`, and adds a byte to `progress` after each launch. */
#define KILL_AFTER(victims) ONCE_STARTED(RUN " steady") "sleep 0.0%02u; kill -KILL " victims "; wait $!"
#define GUARD "$(cat temp/lanewise-*/run | tr '\\0' '\\n' | sed -n 4p)"

static void expect_all_progress(void)
{
    expect_nothing_left_over();
    const uint64_t finished = 2 + strlen(read_text(scratch_path("progress")));
    assert_in_range(launches_of("out/p.lw", "fill"), finished, finished + 1);
}

static void kills_at_random_moments_lose_no_launch(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 4; trial++) {
        uint64_t seed = trial;
        start_afresh();
        assert_status(run_shell(KILL_AFTER("$(cat started)"), random_below(&seed, 30)), 128 + SIGKILL);
        expect_all_progress();

        start_afresh();
        assert_status(run_shell(KILL_AFTER("$!"), random_below(&seed, 30)), 128 + SIGKILL);
        expect_all_progress();

        start_afresh();
        assert_status(run_shell(KILL_AFTER(GUARD " $! $(cat started)"), random_below(&seed, 30)), 128 + SIGKILL);
        assert_true(has_earlier());
        expect_one_message(run_shell("export TMPDIR=\"$PWD/temp\"; cd /; " LANEWISE " recover"), 0, "/out/p.lw");
        expect_all_progress();
    }
}

static void recovery_spares_what_is_not_its_to_take(void **state)
{
    (void)state;
    start_afresh();
    const Run going =
        run_shell(ONCE_STARTED(RUN " steady") "TMPDIR=temp " LANEWISE " recover; " LANEWISE
                                              " recover temp/*; kill -KILL " GUARD " $! $(cat started); wait");
    assert_contains(going.err, "no run of yours");
    assert_contains(going.err, "still going");

    run_ok("echo newer > newer && mv newer out/p.lw");
    expect_one_message(run_shell("TMPDIR=temp " LANEWISE " recover"), 2, "name another file with -o");
    expect_one_message(run_shell("chmod 777 temp/*; " LANEWISE " recover temp/*"), 2, "is not a folder that");
    expect_one_message(run_shell(LANEWISE " recover out"), 2, "is not a folder that");
    expect_one_message(run_shell("chmod 700 temp/*; " LANEWISE " recover temp/* -o other.lw"), 0, "other.lw");
    assert_true(launches_of("other.lw", "fill") >= 2);
    assert_string_equal(run_ok("cat out/p.lw; ls temp").out, "newer\n");
}

/* A batch system follows SIGTERM with a SIGKILL for every process of the job. */
static void a_program_that_outlasts_sigterm_has_its_profile_saved(void **state)
{
    (void)state;
    start_afresh();
    run_shell("rm out/p.lw; " ONCE_STARTED(RUN " stubborn") "kill $!; while [ ! -e out/p.lw ] && kill -0 $!; do "
                                                            "sleep 0.05; done; kill -KILL " GUARD
                                                            " $! $(cat started); wait");
    assert_int_equal(launches_of("out/p.lw", "fill"), 2);
    assert_contains(run_ok(LANEWISE " report out/p.lw").out, "SIGTERM");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_write_of_lanewise_fails_in_turn),
        cmocka_unit_test(lanewise_is_killed_at_each_write_in_turn),
        cmocka_unit_test(each_write_of_the_log_fails_in_turn),
        cmocka_unit_test(kills_at_random_moments_lose_no_launch),
        cmocka_unit_test(recovery_spares_what_is_not_its_to_take),
        cmocka_unit_test(a_program_that_outlasts_sigterm_has_its_profile_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
