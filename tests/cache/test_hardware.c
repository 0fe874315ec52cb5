/* probes.cu on the cpu engine, against what Nsight Compute saw of it on an H100. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "support/check.h"
#include "support/run.h"

enum { SECTOR_BYTES = 32, MIB = 1 << 20 };

typedef struct Figures {
    double l1_missed_sectors, l2_sectors, dram_read_bytes, dram_written_bytes;
} Figures;

/* The recording has a row per probe, which starts with the kernel and the columns of Figures. */
static Figures recorded(unsigned probe, const char *kernel)
{
    const char *row = read_text(SOURCE_DIR "/tests/cache/probes-h100.csv");
    for (unsigned i = 0; i <= probe; i++)
        row = strchr(row, '\n') + 1;
    char name[100];
    Figures figures;
    assert_int_equal(sscanf(row, "%99[^,],%lf,%lf,%lf,%lf", name, &figures.l1_missed_sectors, &figures.l2_sectors,
                            &figures.dram_read_bytes, &figures.dram_written_bytes),
                     5);
    assert_contains(name, kernel);
    return figures;
}

static json_t *profile(unsigned probe)
{
    run_ok(LANEWISE " run --engine cpu --quiet -o probe.lw '" PROGRAM_DIR "/cache_probes' %u", probe);
    return json_at(json_report("probe.lw"), "kernels.0");
}

static Figures modelled(unsigned probe)
{
    json_t *caches = json_at(profile(probe), "caches"), *missed = json_at(caches, "l1.missed_bytes");
    const double l1_missed =
        json_number_at(missed, "compulsory") + json_number_at(missed, "capacity") + json_number_at(missed, "conflict");
    const double l2 = json_number_at(caches, "l2.read_bytes") + json_number_at(caches, "l2.written_bytes");
    return (Figures){l1_missed / SECTOR_BYTES, l2 / SECTOR_BYTES, json_number_at(caches, "dram.read_bytes"),
                     json_number_at(caches, "dram.written_bytes")};
}

static bool is_near(const char *kernel, const char *figure, double ours, double theirs, double slack)
{
    const bool near = fabs(ours - theirs) <= 0.2 * theirs + slack;
    if (!near)
        fprintf(stderr, "%s: %s is %.0f, and on the GPU %.0f\n", kernel, figure, ours, theirs);
    return near;
}

static void traffic_is_near_the_recorded(void **state)
{
    (void)state;
    static const struct {
        unsigned number;
        const char *kernel;
    } probes[] = {
        {0, "l2_rounds"},       {3, "l2_rounds"},         {11, "l2_rewrite"},    {14, "l1_rounds"},
        {17, "l1_rounds"},      {20, "l1_rounds"},        {27, "read_together"}, {30, "read_together"},
        {32, "read_together"},  {35, "read_after_write"}, {36, "strided_read"},  {38, "strided_write"},
        {42, "write_together"}, {47, "write_fields"},     {52, "tiled_product"}, {62, "row_sums"},
        {71, "gather"},         {74, "atomic_add"},       {75, "local_words"},   {80, "write_columns"},
        {87, "count_up"},
    };
    bool near = true;
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        const char *kernel = probes[i].kernel;
        const Figures theirs = recorded(probes[i].number, kernel), ours = modelled(probes[i].number);
        near &= is_near(kernel, "L1's misses", ours.l1_missed_sectors, theirs.l1_missed_sectors, 10000);
        if (strcmp(kernel, "l1_rounds") != 0) /* its lone warps stay in step for longer than any real kernel's */
            near &= is_near(kernel, "L2's traffic", ours.l2_sectors, theirs.l2_sectors, 0);
        near &= is_near(kernel, "DRAM's reads", ours.dram_read_bytes, theirs.dram_read_bytes, 0.1 * MIB);
        near &= is_near(kernel, "DRAM's writes", ours.dram_written_bytes, theirs.dram_written_bytes, 6 * MIB);
    }
    assert_true(near);
}

static void the_reports_tell_of_it(void **state)
{
    (void)state;
    json_t *kernel = profile(17), *line;
    assert_string_equal(json_text_at(kernel, "caches.source"), "sampled");
    assert_in_range(json_count_at(kernel, "caches.footprint_bytes"), 250 * 1024, 262 * 1024);
    assert_true(json_number_at(kernel, "caches.l1.traffic_over_footprint") > 1000);
    size_t index, lines_with_traffic = 0;
    json_array_foreach(json_at(kernel, "lines"), index, line)
    {
        if (!json_object_get(line, "caches"))
            continue;
        lines_with_traffic++;
        assert_int_equal(json_count_at(line, "caches.l1_bytes"), json_count_at(kernel, "caches.l1.read_bytes"));
        assert_float_equal(json_number_at(line, "caches.l1_hit_rate"), json_number_at(kernel, "caches.l1.hit_rate"),
                           0.01);
    }
    assert_int_equal(lines_with_traffic, 1);
    const char *text = run_ok("COLUMNS=200 " LANEWISE " report probe.lw --kernel l1_rounds").out;
    assert_contains(text, "footprint");
    assert_contains(text, "capacity");
}

static void texture_reads_are_traffic_too(void **state)
{
    (void)state;
    json_t *caches = json_at(profile(89), "caches");
    assert_in_range(json_count_at(caches, "footprint_read_bytes"), 0.99 * MIB, 1.01 * MIB);
    assert_in_range(json_count_at(caches, "l2.read_bytes"), 0.95 * MIB, 1.05 * MIB);
    assert_float_equal(json_number_at(caches, "l1.hit_rate"), 0.5, 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traffic_is_near_the_recorded),
        cmocka_unit_test(the_reports_tell_of_it),
        cmocka_unit_test(texture_reads_are_traffic_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
