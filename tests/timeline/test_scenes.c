/* The timeline of real programs: run here on the cpu engine, and as an H100 recorded them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "advice/lesson.h"
#include "base/alloc.h"
#include "base/label.h"
#include "support/check.h"
#include "support/run.h"
#include "timeline/trace_check.h"

#define RUN LANEWISE " run --engine cpu --quiet "
#define RUN_ON_GPU LANEWISE " run --engine gpu --quiet "
#define SCENES "'" PROGRAM_DIR "/timeline_scenes' "
#define STREAMS "'" PROGRAM_DIR "/examples/streams' "
#define RECORDINGS SOURCE_DIR "/tests/timeline/h100/"

enum { MIB = 1 << 20 };

static json_t *report_with(const char *options, const char *scene)
{
    run_ok(RUN "%s " SCENES "%s", options, scene);
    return json_report("lanewise.lw");
}

static json_t *report_of(const char *scene)
{
    return report_with("", scene);
}

/* For the scenes that take long, and that several tests ask about. */
static json_t *kept_report_of(const char *scene)
{
    const Label profile = label_printf("kept_%s.lw", scene);
    run_ok("test -e %s || " RUN "-o %s " SCENES "%s", profile.text, profile.text, scene);
    return json_report(profile.text);
}

static json_t *last_trace(void)
{
    return checked_trace(run_ok(LANEWISE " report lanewise.lw --format trace").out);
}

static json_t *item_with(json_t *array, const char *member, const char *value)
{
    size_t i;
    json_t *item;
    json_array_foreach(array, i, item)
    {
        if (strcmp(json_text_at(item, member), value) == 0)
            return item;
    }
    return NULL;
}

static json_t *finding_of(json_t *report, const char *rule)
{
    return item_with(json_at(report, "findings"), "rule", rule);
}

static double modelled_ns(const char *scene)
{
    return json_number_at(report_of(scene), "timeline.modelled_ns");
}

static unsigned marked_line(const char *scene)
{
    const char *source = read_text(SOURCE_DIR "/tests/timeline/scenes.cu");
    char mark[64];
    snprintf(mark, sizeof mark, "// %s\n", scene);
    const char *found = strstr(source, mark);
    assert_non_null(found);
    unsigned line = 1;
    for (; source < found; source++)
        line += *source == '\n';
    return line;
}

static const struct {
    const char *rule, *scene, *fixed, *near_miss;
} CASES[] = {
    {"pageable-copy", "pageable", "serial", "set_up_copies"},
    {"small-copies", "rows", "rows_at_once", "read_each_step"},
    {"no-overlap", "waited_chunks", "pipelined", "set_up_copies"},
    {"low-concurrency", "one_stream", "four_streams", "read_each_step"},
    {"default-stream", "barriers", "non_blocking", "fork_and_join"},
    {"launch-bound", "launches", "graph", "set_up_copies"},
    {"gpu-idle", "sleepy", NULL, "slow_set_up"},
    {"allocation-in-loop", "scratch", "pooled", "pipelined"},
    {"managed-thrash", "ping_pong", "resident", "prefetched"},
};

static json_t *assert_raises(json_t *report, const char *rule, const char *scene)
{
    json_t *finding = finding_of(report, rule);
    if (!finding)
        fail_msg("%s does not raise %s", scene, rule);
    assert_string_equal(json_text_at(finding, "file"), "scenes.cu");
    assert_int_equal(json_count_at(finding, "line"), marked_line(scene));
    return finding;
}

static void each_rule_names_its_line_and_about_what_its_fix_saves(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *report = kept_report_of(CASES[i].scene),
               *finding = assert_raises(report, CASES[i].rule, CASES[i].scene);
        assert_true(json_number_at(finding, "speedup") > 1.05);
        assert_non_null(lesson_for(CASES[i].rule));
        assert_null(finding_of(kept_report_of(CASES[i].near_miss), CASES[i].rule));
        if (!CASES[i].fixed)
            continue;
        json_t *fixed = kept_report_of(CASES[i].fixed);
        const double saved_ns =
            json_number_at(report, "timeline.modelled_ns") - json_number_at(fixed, "timeline.modelled_ns");
        const double promised_ns = json_number_at(finding, "saved_ns");
        assert_null(finding_of(fixed, CASES[i].rule));
        if (promised_ns > 1.5 * saved_ns || promised_ns < saved_ns / 2)
            fail_msg("%s promises %.0f ns, and its fix saves %.0f", CASES[i].rule, promised_ns, saved_ns);
    }
}

static void threads_that_share_the_default_stream_take_turns(void **state)
{
    (void)state;
    assert_contains(json_text_at(finding_of(report_of("threads_in_one_stream"), "default-stream"), "evidence"),
                    "host threads");
    assert_null(finding_of(report_of("threads"), "default-stream"));
}

static void assert_rungs(json_t *serial, json_t *pipelined)
{
    assert_non_null(finding_of(serial, "pageable-copy"));
    assert_non_null(finding_of(serial, "no-overlap"));
    assert_contains(json_text_at(finding_of(serial, "no-overlap"), "evidence"), "\"serial, pageable\"");
    assert_null(finding_of(pipelined, "pageable-copy"));
    assert_null(finding_of(pipelined, "no-overlap"));
}

static void only_the_serial_rung_of_the_streams_ladder_has_findings(void **state)
{
    (void)state;
    run_ok(RUN "-o serial.lw " STREAMS "serial && " RUN "-o pipelined.lw " STREAMS "pipelined");
    assert_rungs(json_report("serial.lw"), json_report("pipelined.lw"));
}

static void an_h100s_recordings_raise_the_same_rules(void **state)
{
    (void)state;
    assert_rungs(json_report(RECORDINGS "serial.lw"), json_report(RECORDINGS "pipelined.lw"));
    assert_non_null(finding_of(json_report(RECORDINGS "barriers.lw"), "default-stream"));
    json_t *report = json_report(RECORDINGS "ping_pong.lw");
    assert_non_null(finding_of(report, "managed-thrash"));
    assert_string_equal(json_text_at(report, "timeline.verdict"), "transfers");
    assert_string_equal(json_text_at(report, "timeline.time_source"), "measured");
    checked_trace(run_ok(LANEWISE " report --format trace '" RECORDINGS "'*.lw").out);
}

static void each_rule_holds_on_this_machines_gpu(void **state)
{
    (void)state;
    if (strcmp(json_text_at(json_parse(run_ok(LANEWISE " device --format json").out), "source"), "driver") != 0)
        skip();
    run_ok(RUN_ON_GPU "-o serial.lw " STREAMS "serial && " RUN_ON_GPU "-o pipelined.lw " STREAMS "pipelined");
    assert_rungs(json_report("serial.lw"), json_report("pipelined.lw"));
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        run_ok(RUN_ON_GPU "-o %s.lw " SCENES "%s", CASES[i].scene, CASES[i].scene);
        assert_raises(json_report(label_printf("%s.lw", CASES[i].scene).text), CASES[i].rule, CASES[i].scene);
        const char *clean = CASES[i].fixed ? CASES[i].fixed : CASES[i].near_miss;
        run_ok(RUN_ON_GPU "-o %s.lw " SCENES "%s", clean, clean);
        assert_null(finding_of(json_report(label_printf("%s.lw", clean).text), CASES[i].rule));
    }
}

static void each_verdict_is_reached(void **state)
{
    (void)state;
    static const char *const VERDICTS[][2] = {{"read_each_step", "compute"},
                                              {"streaming", "memory"},
                                              {"pageable", "transfers"},
                                              {"launches", "launches"},
                                              {"sleepy", "host"}};
    for (size_t i = 0; i < COUNT_OF(VERDICTS); i++)
        assert_string_equal(json_text_at(kept_report_of(VERDICTS[i][0]), "timeline.verdict"), VERDICTS[i][1]);
    const char *text = run_ok(LANEWISE " report kept_sleepy.lw").out;
    assert_contains(text, "Bound by the host");
    assert_true(strstr(text, "Bound by the host") < strstr(text, "Kernel"));
}

static void modelled_time_is_free_of_noise_and_shows_added_work(void **state)
{
    (void)state;
    assert_true(modelled_ns("hasty") == modelled_ns("tardy"));
    assert_true(modelled_ns("ping_pong") == modelled_ns("ping_pong"));
    assert_float_equal(modelled_ns("more_launches") / modelled_ns("launches"), 2, 0.02);
}

static void streams_and_branches_of_a_graph_overlap(void **state)
{
    (void)state;
    assert_int_equal(json_count_at(report_of("one_stream"), "timeline.peak_concurrency"), 1);
    assert_int_equal(json_count_at(report_of("four_streams"), "timeline.peak_concurrency"), 4);
    assert_int_equal(json_count_at(report_of("barriers"), "timeline.peak_concurrency"), 1);
    assert_int_equal(json_count_at(report_of("forked_graph"), "timeline.peak_concurrency"), 4);
    last_trace();
    assert_true(modelled_ns("threads") < modelled_ns("one_stream") * 0.75);
    assert_true(json_number_at(report_of("serial"), "timeline.overlap") == 0);
    json_t *timeline = json_at(report_of("pipelined"), "timeline");
    assert_true(json_number_at(timeline, "overlap") > 0);
    assert_int_equal(json_array_size(json_at(timeline, "streams")), 4);
    assert_int_equal(json_count_at(timeline, "streams.3.copies"), 4);
    assert_int_equal(json_count_at(timeline, "streams.3.launches"), 2);
}

static void a_kernel_that_waits_takes_as_long_as_it_waits(void **state)
{
    (void)state;
    json_t *report = report_of("delays");
    assert_in_range(json_count_at(json_kernel(report, "spin"), "time_ns"), 1000000, 1050000);
    assert_in_range(json_count_at(json_kernel(report, "doze"), "time_ns"), 3000000, 3010000);
    assert_in_range(json_count_at(json_kernel(report, "time_loads"), "time_ns"), 1000, 5000000);
}

static double end_of(json_t *event)
{
    return json_number_at(event, "ts") + json_number_at(event, "dur");
}

static void a_pageable_copy_is_slow_and_blocks_the_host(void **state)
{
    (void)state;
    const double pinned_gbs = json_number_at(report_of("serial"), "timeline.copies.0.throughput_gbs");
    json_t *copies = json_at(report_of("pageable"), "timeline.copies.0");
    assert_string_equal(json_text_at(copies, "direction"), "host to device");
    assert_string_equal(json_text_at(copies, "memory"), "pageable");
    assert_int_equal(json_count_at(copies, "bytes"), 8 * MIB);
    assert_true(json_number_at(copies, "throughput_gbs") < pinned_gbs / 2);
    json_t *events = last_trace(), *copy = trace_event(events, "memcpy", 0);
    json_t *call = item_with(events, "name", "cudaMemcpy");
    assert_int_equal(json_count_at(copy, "args.correlation"), json_count_at(call, "args.correlation"));
    assert_int_equal(json_count_at(call, "args.line"), marked_line("pageable"));
    assert_true(json_number_at(call, "ts") < json_number_at(copy, "ts") && end_of(call) > end_of(copy));
}

static uint64_t migrated_bytes(json_t *report, const char *direction)
{
    json_t *copies = item_with(json_at(report, "timeline.copies"), "direction", direction);
    return copies ? json_count_at(copies, "bytes") : 0;
}

static void managed_pages_move_when_the_other_side_touches_them(void **state)
{
    (void)state;
    json_t *report = report_of("ping_pong");
    assert_int_equal(migrated_bytes(report, "host to device"), 6 * MIB);
    assert_int_equal(migrated_bytes(report, "device to host"), 6 * MIB);
    report = report_of("resident");
    assert_int_equal(migrated_bytes(report, "host to device"), MIB);
    assert_int_equal(migrated_bytes(report, "device to host"), 64 << 10);
    assert_string_equal(run_ok(RUN SCENES "prefetched").out, "12\n");
    assert_contains(json_text_at(trace_event(last_trace(), "migration", 11), "name"), "device to host (prefetch)");
}

static void work_belongs_to_the_ranges_around_its_call(void **state)
{
    (void)state;
    json_t *ranges = json_at(report_of("ranges"), "timeline.ranges"), *step = item_with(ranges, "name", "step");
    assert_int_equal(json_count_at(step, "count"), 3);
    assert_int_equal(json_count_at(step, "launches"), 6);
    assert_int_equal(json_count_at(item_with(ranges, "name", "whole"), "launches"), 7);
    assert_int_equal(json_count_at(item_with(ranges, "name", "up\"load\n"), "launches"), 0);
    assert_int_equal(json_count_at(item_with(ranges, "name", "up\"load\n"), "transfer_ns"),
                     json_count_at(step, "transfer_ns"));
    assert_non_null(item_with(ranges, "name", "left open"));
    assert_string_equal(json_text_at(item_with(last_trace(), "name", "stepped"), "ph"), "i");
    assert_contains(run_ok(LANEWISE " report lanewise.lw").out, "up\"load\\x0a");
}

static void options_choose_what_is_counted(void **state)
{
    (void)state;
    json_t *all = report_of("ranges"), *report = report_with("--range '^step$'", "ranges");
    assert_int_equal(json_count_at(report, "kernels.0.counted_launches"), 3);
    assert_int_equal(json_count_at(json_kernel(report, "iterate"), "counted_launches"), 0);

    report = report_with("--timeline-only", "ranges");
    assert_int_equal(json_count_at(report, "kernels.0.counted_launches"), 0);
    assert_int_equal(json_count_at(json_kernel(report, "iterate"), "time_ns"),
                     json_count_at(json_kernel(all, "iterate"), "time_ns"));

    report = report_with("--sample warp", "ranges");
    assert_true(json_equal(json_at(report, "kernels.0.counts"), json_at(all, "kernels.0.counts")));
    assert_contains(run_ok(LANEWISE " report lanewise.lw").out, "these counts are exact");

    report = report_with("--kernel iterate", "ranges");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1);
    assert_int_equal(json_count_at(report, "timeline.devices.0.kernel_ns"),
                     json_count_at(all, "timeline.devices.0.kernel_ns"));
    assert_string_equal(json_text_at(trace_event(last_trace(), "kernel", 0), "name"), "add_one");
}

static void a_pause_is_not_recorded_and_not_idle_time(void **state)
{
    (void)state;
    json_t *report = report_of("paused");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 2);
    assert_true(json_number_at(report, "timeline.removed_ns") > 1e7);
    assert_null(finding_of(report, "gpu-idle"));
    report = report_with("--start-paused", "paused");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1);
    assert_int_equal(json_count_at(report, "kernels.0.launches"), 2);
}

/* An argument is a pattern for the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_names_its_line_and_about_what_its_fix_saves),
        cmocka_unit_test(threads_that_share_the_default_stream_take_turns),
        cmocka_unit_test(only_the_serial_rung_of_the_streams_ladder_has_findings),
        cmocka_unit_test(an_h100s_recordings_raise_the_same_rules),
        cmocka_unit_test(each_rule_holds_on_this_machines_gpu),
        cmocka_unit_test(each_verdict_is_reached),
        cmocka_unit_test(modelled_time_is_free_of_noise_and_shows_added_work),
        cmocka_unit_test(streams_and_branches_of_a_graph_overlap),
        cmocka_unit_test(a_kernel_that_waits_takes_as_long_as_it_waits),
        cmocka_unit_test(a_pageable_copy_is_slow_and_blocks_the_host),
        cmocka_unit_test(managed_pages_move_when_the_other_side_touches_them),
        cmocka_unit_test(work_belongs_to_the_ranges_around_its_call),
        cmocka_unit_test(options_choose_what_is_counted),
        cmocka_unit_test(a_pause_is_not_recorded_and_not_idle_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
