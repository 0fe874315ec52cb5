/* Calibrating and recording, on mock/card.c. */
#include <stdlib.h>

#include "support/check.h"
#include "support/run.h"
#include "train/workload.h"

static void calibrates_a_card_that_the_table_lacks(void **state)
{
    (void)state;
    assert_contains(run_ok("LANEWISE_CONFIG=new " LANEWISE " device").out, "no row for it");
    const Run run = run_ok("LANEWISE_CONFIG=new " LANEWISE " device --measure");
    assert_contains(run.err, "the table lacked the NVIDIA GeForce RTX 4070");
    json_t *card = json_parse(run_ok("LANEWISE_CONFIG=new " LANEWISE " device rtx4070 --format json").out);
    assert_true(json_is_true(json_at(card, "calibrated")));
    assert_int_equal(json_count_at(card, "bandwidth_gbs"), 504);
    assert_float_equal(json_number_at(card, "ceilings.clock_mhz"), 1500, 0.2);
    assert_float_equal(json_number_at(card, "ceilings.dram_read_gbs"), 400, 0.2);
    assert_float_equal(json_number_at(card, "ceilings.l2_read_gbs"), 2000, 0.2);
    assert_float_equal(json_number_at(card, "ceilings.fp32_per_clock"), 100, 0.2);
    assert_float_equal(json_number_at(card, "ceilings.barrier_warp_clocks"), 2, 0.01);
    assert_float_equal(json_number_at(card, "ceilings.idle_w"), 30, 0.1);
}

static void a_failure_keeps_the_old_calibration(void **state)
{
    (void)state;
    const char *old = scratch_write("old.calibration", "as it was");
    const Run run = run_shell("MOCK_CARD=failing " LANEWISE " device --measure -o old.calibration");
    assert_status(run, 2);
    assert_contains(run.err, "measuring atomics and barriers: cuLaunchKernel failed with CUDA_ERROR_LAUNCH_FAILED");
    assert_string_equal(read_text(old), "as it was");
    assert_contains(run_shell(LANEWISE " device --measure t4").err, "this machine has no T4");
}

static void records_times_where_there_is_no_sensor(void **state)
{
    (void)state;
    const Run run = run_ok("MOCK_CARD=unmetered " LANEWISE " train --record card.readings");
    assert_contains(run.err, "the calibration of the");
    assert_contains(run.err, "does not report its power, so only times were measured");
    Readings readings = {0};
    Cases cases = workload_cases(WORKLOAD_SIZES, 1);
    assert_true(readings_load(scratch_path("card.readings"), &readings, &(Error){0}));
    assert_int_equal(readings.count, cases.count);
    readings_free(&readings);
    VEC_FREE(cases);
}

static void ignore_progress(size_t done, size_t total)
{
    (void)done, (void)total;
}

/* On the mock, a launch takes a nanosecond a thread, and draws a watt for each thread of its block. */
static void each_reading_is_of_its_own_launch(void **state)
{
    (void)state;
    Case launches[] = {{"copy", {100, 1, 1}, .block = {256, 1, 1}}, {"hash", {50, 1, 1}, .block = {64, 1, 1}}};
    Device device;
    Error error;
    assert_true(device_find("t4", &device, &error));
    Recording recording = {.device = &device, .power_readings = 1, .progress = ignore_progress};
    assert_true(workload_record(&(Cases){launches, COUNT_OF(launches), 0}, &recording, &error));
    const Reading *readings = recording.readings.items;
    assert_float_equal(readings[0].power_w, 256, 0.01);
    assert_float_equal(readings[1].power_w, 64, 0.01);
    assert_float_equal(readings[0].time_ns - readings[1].time_ns, 100 * 256 - 50 * 64, 1);
    readings_free(&recording.readings);
}

int main(void)
{
    setenv("LANEWISE_CONFIG", scratch_path("config"), 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calibrates_a_card_that_the_table_lacks),
        cmocka_unit_test(a_failure_keeps_the_old_calibration),
        cmocka_unit_test(records_times_where_there_is_no_sensor),
        cmocka_unit_test(each_reading_is_of_its_own_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
