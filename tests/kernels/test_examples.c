/* Runs the examples on the cpu engine. They check their own results; here each ladder must also teach its lesson. */
#include <stdio.h>

#include "support/check.h"
#include "support/mpi.h"
#include "support/run.h"

#define RUN LANEWISE " run --engine cpu --quiet -o example.lw "
#define EXAMPLES "'" PROGRAM_DIR "/examples/'"

static json_t *profile(const char *example, size_t rungs)
{
    assert_int_equal(count_occurrences(run_ok(RUN EXAMPLES "%s", example).out, "correct"), rungs);
    return json_report("example.lw");
}

static void assert_cured(json_t *report, const char *rule, const char *before, const char *after)
{
    json_kernel(report, after);
    if (!json_finding(report, rule, before) || json_finding(report, rule, after))
        fail_msg("%s should be found in %s and not in %s", rule, before, after);
}

static void first_steps(void **state)
{
    (void)state;
    profile("hello", 1);
    profile("errors", 1);
}

static void coalescing(void **state)
{
    (void)state;
    json_t *report = profile("vector_add", 4);
    assert_non_null(json_finding(report, "small-grid", "add_one_block"));
    assert_cured(report, "uncoalesced-global", "add_in_runs", "add_grid_stride");
    assert_cured(profile("layout", 5), "uncoalesced-global", "momentum_from_structs", "momentum_from_arrays");
    report = profile("matmul", 5);
    assert_cured(report, "uncoalesced-global", "matmul_uncoalesced", "matmul_coalesced");
    assert_cured(report, "missed-reuse", "matmul_coalesced", "matmul_shared_tiles");
}

static void transpose(void **state)
{
    (void)state;
    json_t *report = profile("transpose", 3);
    assert_cured(report, "uncoalesced-global", "transpose_naive", "transpose_tiled");
    assert_cured(report, "bank-conflict", "transpose_tiled", "transpose_padded");
}

static void reduction(void **state)
{
    (void)state;
    json_t *report = profile("reduction", 4);
    assert_cured(report, "bank-conflict", "sum_conflicting", "sum_sequential");
    assert_cured(report, "barrier-heavy", "sum_sequential", "sum_shuffles");
}

static void histogram(void **state)
{
    (void)state;
    json_t *report = profile("histogram", 3);
    assert_cured(report, "atomic-contention", "count_in_global", "count_in_shared");
    assert_cured(report, "narrow-access", "count_in_shared", "count_in_fours");
}

static void divergence(void **state)
{
    (void)state;
    assert_cured(profile("divergence", 2), "divergence", "branch_by_lane", "branch_by_warp");
}

static void other_ladders(void **state)
{
    (void)state;
    assert_cured(profile("precision", 2), "fp64-use", "in_fp64", "in_fp32");
    json_t *report = profile("occupancy", 5);
    assert_non_null(json_finding(report, "partial-warp", "scale"));
    assert_non_null(json_finding(report, "low-occupancy", "scale"));
    profile("streams", 3);
    profile("skewed_sgemm", 8);
    profile("diffusion", 2);
}

static void bad_size_is_refused(void **state)
{
    (void)state;
    const Run run = run_shell(RUN EXAMPLES "transpose 33");
    assert_status(run, 2);
    assert_contains(run.err, "multiple of 32");
}

static void julia_writes_a_png(void **state)
{
    (void)state;
    if (!HAVE_JULIA)
        skip();
    profile("julia", 3);
    assert_memory_equal(read_text(scratch_path("julia.png")), "\x89PNG", 4);
}

static void diffusion_across_ranks(void **state)
{
    (void)state;
    if (!*MPIEXEC)
        skip();
    for (int ranks = 1; ranks <= 4; ranks *= 2) {
        char expected[32];
        snprintf(expected, sizeof expected, "ranks: %d, correct", ranks);
        assert_contains(run_ok(MPI_SETTINGS RUN "'" MPIEXEC "' -n %d " EXAMPLES "diffusion_mpi 101", ranks).out,
                        expected);
    }
}

static void only_the_racing_rung_fails_the_checker(void **state)
{
    (void)state;
    static const char *const CLEAN[] = {"hello",      "vector_add", "layout",    "transpose", "reduction", "histogram",
                                        "divergence", "streams",    "precision", "occupancy", "matmul",    "diffusion"};
    for (size_t i = 0; i < sizeof CLEAN / sizeof *CLEAN; i++)
        run_ok(LANEWISE " check " EXAMPLES "%s", CLEAN[i]);
    const Run run = run_shell(LANEWISE " check " EXAMPLES "reduction 4096 race");
    assert_status(run, 1);
    assert_contains(run.err, "race in sum_racing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_steps),
        cmocka_unit_test(coalescing),
        cmocka_unit_test(transpose),
        cmocka_unit_test(reduction),
        cmocka_unit_test(histogram),
        cmocka_unit_test(divergence),
        cmocka_unit_test(other_ladders),
        cmocka_unit_test(bad_size_is_refused),
        cmocka_unit_test(julia_writes_a_png),
        cmocka_unit_test(diffusion_across_ranks),
        cmocka_unit_test(only_the_racing_rung_fails_the_checker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
