/* Real jobs of Open MPI, on the cpu engine. */
#include "cli/expect.h"
#include "profile/fixture.h"
#include "profile/profile.h"
#include "support/mpi.h"

#define MPIRUN MPI_SETTINGS "'" MPIEXEC "'"
#define RANKS "'" PROGRAM_DIR "/ranks'"

enum { STEPS = 4 };

static Profile *load(const char *const *names, size_t count)
{
    const char *paths[4];
    for (size_t i = 0; i < count; i++)
        paths[i] = scratch_path(names[i]);
    return fixture_load(paths, count);
}

#define LOAD(...) load((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

/* A rank's nth span of a name, or NULL. */
static const Span *nth_span(const Profile *profile, uint32_t rank, const char *name, size_t nth)
{
    VEC_EACH (span, profile->history.spans)
        if (span->what->process->rank == rank && strcmp(span->what->name, name) == 0 && nth-- == 0)
            return span;
    return NULL;
}

/* Each rank's kernels of a step end before any rank leaves the step's MPI_Allreduce, and all leave it together. */
static void expect_steps_in_order(const Profile *profile, uint32_t first_working, uint32_t ranks)
{
    for (size_t step = 0; step < STEPS; step++) {
        const uint64_t end_ns = span_end_ns(nth_span(profile, 0, "MPI_Allreduce", step));
        for (uint32_t rank = first_working; rank < ranks; rank++) {
            assert_int_equal(span_end_ns(nth_span(profile, rank, "MPI_Allreduce", step)), end_ns);
            assert_true(nth_span(profile, rank, "relax", step * (rank + 1) + rank)->start_ns < end_ns);
            const Span *next = nth_span(profile, rank, "relax", (step + 1) * (rank + 1));
            assert_true(step == STEPS - 1 ? !next : next->start_ns >= end_ns);
        }
    }
}

static void each_rank_writes_its_own_file(void **state)
{
    (void)state;
    const Run run = run_ok(MPIRUN " -n 3 " RUN_CPU " " RANKS);
    assert_string_equal(run.out, "sum 3\n");
    assert_string_equal(run.err, "lanewise: each rank writes its own profile, such as lanewise.0.lw; give them all to "
                                 "`lanewise report`\n");
    assert_string_equal(run_ok("ls -A | grep lanewise").out, "lanewise.0.lw\nlanewise.1.lw\nlanewise.2.lw\n");
    assert_int_equal(launches_of("lanewise.2.lw", "relax"), 3 * STEPS);

    assert_contains(run_ok(LANEWISE " report lanewise.*.lw").out, "ranks on 3 ranks\n");

    Profile *profile = LOAD("lanewise.2.lw", "lanewise.0.lw", "lanewise.1.lw");
    assert_int_equal(profile->processes, 3);
    assert_int_equal(profile->entries.items[0].launches, 6 * STEPS);
    expect_steps_in_order(profile, 0, 3);
    VEC_EACH (process, profile->history.processes)
        assert_true((*process)->alignment == ALIGNED_MPI && (*process)->skew_ns == 0);
    const HostSite *site = nth_span(profile, 1, "MPI_Send", 0)->what->site;
    assert_string_equal(site->function, "pass_round");
    assert_contains(site->source->lines.items[site->line - 1], "MPI_Send(&rank");
    assert_non_null(nth_span(profile, 1, "MPI_Test", 0));
    profile_free(profile);
}

static void a_launcher_inside_the_run_gives_one_file(void **state)
{
    (void)state;
    run_ok(MPI_SETTINGS RUN_CPU " -o whole.lw '" MPIEXEC "' -n 2 " RANKS " master");
    Profile *profile = LOAD("whole.lw");
    assert_int_equal(profile->processes, 2);
    assert_null(nth_span(profile, 0, "relax", 0));
    expect_steps_in_order(profile, 1, 2);
    profile_free(profile);
}

/* mpirun follows its SIGTERM with SIGKILL a second later, which may leave the writing to the guard. */
static void a_job_that_is_stopped_keeps_its_profiles(void **state)
{
    (void)state;
    run_shell(ONCE_STARTED(MPIRUN " -n 2 " RUN_CPU " -o stopped-%%r.lw " RANKS " endless") "kill $!; wait $!");
    await_file("stopped-0.lw");
    await_file("stopped-1.lw");
    assert_int_equal(launches_of("stopped-0.lw", "relax"), STEPS);
    assert_int_equal(launches_of("stopped-1.lw", "relax"), 2 * STEPS);
}

static void calls_pass_unchanged_from_plugins_and_fortran(void **state)
{
    (void)state;
    run_ok(MPIRUN " -n 2 " RUN_CPU " -o plugin.lw '" BUILD_DIR "/tests/mpi_plugin_host' '" BUILD_DIR
                  "/tests/libmpi_plugin.so'");
    Profile *profile = LOAD("plugin.0.lw", "plugin.1.lw");
    assert_int_equal(span_end_ns(nth_span(profile, 0, "MPI_Barrier", 0)),
                     span_end_ns(nth_span(profile, 1, "MPI_Barrier", 0)));
    assert_non_null(nth_span(profile, 1, "MPI_Barrier", 1));
    assert_null(nth_span(profile, 1, "MPI_Barrier", 2));
    assert_non_null(nth_span(profile, 1, "MPI_Sendrecv", 0));
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_writes_its_own_file),
        cmocka_unit_test(a_launcher_inside_the_run_gives_one_file),
        cmocka_unit_test(a_job_that_is_stopped_keeps_its_profiles),
        cmocka_unit_test(calls_pass_unchanged_from_plugins_and_fortran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
