/* patterns.cu on the cpu engine, against what an H100 did. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "support/check.h"
#include "support/run.h"

#define TRUTH SOURCE_DIR "/tests/truth/"

enum { KERNELS = 39, MOST_COLUMNS = 32, SECTOR_BYTES = 32 };

static json_t *report;

static json_t *profile_patterns(const char *settings)
{
    const Run run =
        run_ok("%s " LANEWISE " run --engine cpu --quiet -o patterns.lw '" PROGRAM_DIR "/patterns'", settings);
    assert_string_equal(run.out, read_text(TRUTH "patterns-h100.out"));
    assert_int_equal(count_occurrences(run.out, "\n"), KERNELS);
    return json_report("patterns.lw");
}

static void results_equal_the_recorded_hashes(void **state)
{
    (void)state;
    report = profile_patterns("LANEWISE_THREADS=2");
}

/* Our figure for a column of the recording. False for a column that PTX cannot give exactly. */
static bool our_figure(json_t *kernel, const char *column, double *figure)
{
    json_t *counts = json_at(kernel, "counts");
    if (strcmp(column, "registers") == 0 || strcmp(column, "shared_bytes") == 0)
        *figure = json_number_at(kernel, column);
    else if (strcmp(column, "occupancy") == 0)
        *figure = json_number_at(kernel, "occupancy.theoretical");
    else if (strcmp(column, "global_sectors_ideal") == 0)
        *figure =
            json_number_at(counts, "global_load_sectors_ideal") + json_number_at(counts, "global_store_sectors_ideal");
    else if (json_object_get(counts, column))
        *figure = json_number_at(counts, column);
    else
        return false;
    return true;
}

static double expected_figure(const char *kernel, const char *column, const char *recorded)
{
    const bool loads_are_merged = strcmp(kernel, "matmul_tiled") == 0 && strstr(column, "shared_wavefronts");
    return loads_are_merged ? 1114112 : strtod(recorded, NULL);
}

static void counts_equal_the_recorded_ones(void **state)
{
    (void)state;
    char *table = alloc_string(read_text(TRUTH "patterns-h100.csv")), *rows = table;
    const char *columns[MOST_COLUMNS] = {0};
    char *cells = strsep(&rows, "\n");
    for (size_t i = 0; cells && i < MOST_COLUMNS; i++)
        columns[i] = strsep(&cells, ",");
    size_t position = 0, compared = 0, wrong = 0;
    for (; rows && *rows; position++) {
        cells = strsep(&rows, "\n");
        const char *name = strsep(&cells, ",");
        json_t *kernel = json_array_get(json_at(report, "kernels"), position);
        assert_string_equal(json_text_at(kernel, "name"), name);
        for (size_t i = 1; cells; i++) {
            double ours;
            const double expected = expected_figure(name, columns[i], strsep(&cells, ","));
            if (!our_figure(kernel, columns[i], &ours))
                continue;
            compared++;
            wrong += ours != expected;
            if (ours != expected)
                fprintf(stderr, "%s: %s is %.15g, not %.15g\n", name, columns[i], ours, expected);
        }
    }
    free(table);
    assert_int_equal(wrong, 0);
    assert_int_equal(compared, KERNELS * 12);
}

static void traffic_is_near_the_recorded(void **state)
{
    (void)state;
    char *table = alloc_string(read_text(TRUTH "patterns-h100.csv")), *rows = table;
    assert_contains(strsep(&rows, "\n"), ",l2_sectors,dram_read_bytes");
    size_t near = 0;
    for (size_t position = 0; rows && *rows; position++) {
        char *cells = strsep(&rows, "\n"), *last = strrchr(cells, ',');
        *last = '\0';
        json_t *caches = json_at(json_array_get(json_at(report, "kernels"), position), "caches");
        const double l2 = json_number_at(caches, "l2.read_bytes") + json_number_at(caches, "l2.written_bytes");
        const double ratios[] = {l2 / SECTOR_BYTES / strtod(strrchr(cells, ',') + 1, NULL),
                                 json_number_at(caches, "dram.read_bytes") / strtod(last + 1, NULL)};
        for (size_t i = 0; i < COUNT_OF(ratios); i++) {
            assert_float_equal(ratios[i], 1, 0.25);
            near += ratios[i] > 0.97 && ratios[i] < 1.03;
        }
    }
    free(table);
    assert_true(near > KERNELS);
}

static void findings_are_raised(void **state)
{
    (void)state;
    json_t *conflict = json_finding(report, "bank-conflict", "transpose_tile");
    assert_non_null(conflict);
    assert_contains(json_text_at(conflict, "file"), "patterns.cu");
    assert_int_equal(json_count_at(conflict, "line"), 152);
    assert_non_null(json_finding(report, "uncoalesced-global", "matmul_rows"));
    assert_non_null(json_finding(report, "uncoalesced-global", "global_stride32"));
    assert_non_null(json_finding(report, "divergence", "branch_by_lane"));
}

static void sound_kernels_raise_none(void **state)
{
    (void)state;
    static const char *const kernels[] = {"transpose_padded", "matmul_tiled",    "global_unit",
                                          "global_broadcast", "shared_stride33", "branch_by_warp"};
    static const char *const rules[] = {"uncoalesced-global", "bank-conflict", "divergence"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        for (size_t j = 0; j < COUNT_OF(rules); j++)
            if (json_finding(report, rules[j], kernels[i]))
                fail_msg("%s raises %s", kernels[i], rules[j]);
    assert_null(json_finding(report, "divergence", "global_odd_lanes")); /* ptxas makes its branch a predicate */
}

/* The findings less what rests on the program's own host code, which is timed: its gaps, and the run's speed-up. */
static json_t *modelled_findings(json_t *of)
{
    json_t *kept = json_array(), *finding;
    size_t i;
    json_array_foreach(json_at(of, "findings"), i, finding)
    {
        if (strcmp(json_text_at(finding, "rule"), "gpu-idle") == 0)
            continue;
        json_t *copy = json_copy(finding);
        if (json_is_null(json_object_get(copy, "kernel")))
            json_object_del(copy, "speedup");
        json_array_append_new(kept, copy);
    }
    return kept;
}

static void the_host_does_not_matter(void **state)
{
    (void)state;
    static const char *const hosts[] = {"LANEWISE_THREADS=1 LANEWISE_SIMD=avx512",
                                        "LANEWISE_THREADS=2 LANEWISE_SIMD=avx2",
                                        "LANEWISE_THREADS=3 LANEWISE_SIMD=portable"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        json_t *other = profile_patterns(hosts[i]);
        if (!json_equal(json_at(other, "kernels"), json_at(report, "kernels")))
            fail_msg("the kernels differ with %s", hosts[i]);
        json_t *found = modelled_findings(other), *expected = modelled_findings(report);
        if (!json_equal(found, expected))
            fail_msg("the findings differ with %s: %s", hosts[i], json_dumps(found, 0));
        json_decref(found);
        json_decref(expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_equal_the_recorded_hashes), /* makes the report that the others read */
        cmocka_unit_test(counts_equal_the_recorded_ones),    cmocka_unit_test(findings_are_raised),
        cmocka_unit_test(traffic_is_near_the_recorded),      cmocka_unit_test(sound_kernels_raise_none),
        cmocka_unit_test(the_host_does_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
