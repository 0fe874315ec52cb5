/* The virtual GPU's clock against an H100, on the whole kernels and the atomics of bench/model/mechanisms.
 * mechanisms-h100.csv has the median times and Nsight Compute's achieved occupancy. The model's constants were fitted
 * to these cases among others, so this guards against regressions, and is no measure of its error. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "support/check.h"
#include "support/run.h"

enum { MOST_CASES = 200 };

typedef struct Case {
    char name[64];
    double measured_ns, measured_occupancy;
    json_t *kernel;
} Case;

static Case cases[MOST_CASES];
static size_t case_count;

static int profile_cases(void **state)
{
    (void)state;
    const char *names = run_ok(LANEWISE " run --engine cpu --quiet -o m.lw " PROGRAM_DIR "/model_mechanisms").out;
    const char *table = read_text(SOURCE_DIR "/tests/model/mechanisms-h100.csv");
    json_t *kernel;
    size_t index;
    json_t *kernels = json_at(json_report("m.lw"), "kernels");
    json_array_foreach(kernels, index, kernel)
    {
        if (string_starts_with(json_text_at(kernel, "name"), "prepare_"))
            continue;
        assert_true(case_count < MOST_CASES);
        Case *next = &cases[case_count++];
        const int length = (int)strcspn(names, "\n");
        snprintf(next->name, sizeof next->name, "\"%.*s\",", length, names);
        names += length + 1;
        assert_contains(table, next->name);
        char *end;
        next->measured_ns = strtod(strstr(table, next->name) + strlen(next->name), &end);
        next->measured_occupancy = strtod(end + 1, NULL);
        next->kernel = kernel;
    }
    assert_int_equal(case_count, count_occurrences(table, "\n") - 1);
    return 0;
}

static const Case *named(const char *name)
{
    size_t at = 0;
    while (at < case_count && !strstr(cases[at].name, name))
        at++;
    assert_true(at < case_count);
    return &cases[at];
}

static double share_within(const char *path, bool is_time, double factor)
{
    size_t close = 0;
    for (const Case *each = cases; each < cases + case_count; each++) {
        const double ratio =
            json_number_at(each->kernel, path) / (is_time ? each->measured_ns : each->measured_occupancy);
        close += fabs(log(ratio)) <= log(factor);
    }
    return (double)close / (double)case_count;
}

static void times_are_near_the_gpus(void **state)
{
    (void)state;
    assert_true(share_within("time_ns", true, 1.15) >= 0.6);
    assert_true(share_within("time_ns", true, 2) >= 0.97);
}

static void achieved_occupancy_is_near_the_gpus(void **state)
{
    (void)state;
    assert_true(share_within("model.achieved_occupancy", false, 1.25) >= 0.6);
}

static void fixes_gain_about_what_they_do_on_the_gpu(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"product/plain 256", "product/tiles of 16, 256"}, /* tiles gain, though they add barriers */
        {"product/plain 512", "product/tiles of 32, 512"}, {"product/in memory 512", "product/plain 512"},
        {"transpose/plain 4096", "transpose/tiled 4096"},  {"transpose/tiled 1024", "transpose/padded 1024"},
        {"vector/by row 1024", "vector/by column 1024"},   {"\"atomic/32 float bins", "shared atomic/64 float bins"},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        const Case *before = named(pairs[i][0]), *after = named(pairs[i][1]);
        const double modelled = json_number_at(before->kernel, "time_ns") / json_number_at(after->kernel, "time_ns");
        const double measured = before->measured_ns / after->measured_ns;
        if (fabs(log(modelled / measured)) > log(1.4))
            fail_msg("%s gains %.2fx, and %.2fx on the GPU", pairs[i][1], modelled, measured);
    }
}

static void verdicts_name_the_unit_that_binds(void **state)
{
    (void)state;
    static const char *const verdicts[][3] = {
        {"transpose/padded 4096", "memory", "dram"},   {"transpose/plain 4096", "memory", "l2"},
        {"product/tiles of 32, 512", "memory", "l1"},  {"atomic/one float", "memory", "atomics"},
        {"mandelbrot/float 1024", "compute", "issue"}, {"vector/by column in memory 1024", "latency", NULL},
    };
    for (size_t i = 0; i < sizeof verdicts / sizeof *verdicts; i++) {
        json_t *kernel = named(verdicts[i][0])->kernel;
        assert_string_equal(json_text_at(kernel, "roofline.bound"), verdicts[i][1]);
        if (verdicts[i][2])
            assert_string_equal(json_text_at(kernel, "roofline.unit"), verdicts[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_near_the_gpus),
        cmocka_unit_test(achieved_occupancy_is_near_the_gpus),
        cmocka_unit_test(fixes_gain_about_what_they_do_on_the_gpu),
        cmocka_unit_test(verdicts_name_the_unit_that_binds),
    };
    return cmocka_run_group_tests(tests, profile_cases, NULL);
}
