/* lanewise predict, on profiles whose every figure is chosen here. */
#include "profile/fixture.h"
#include "support/check.h"
#include "support/run.h"

enum { MEASURED_NS = 500000 };

static const char *save(FixtureSpec spec, void (*change)(LogLaunch *launch))
{
    Fixture fixture = fixture_start(spec);
    LogLaunch launch = fixture_launch(&fixture, 1);
    launch.duration_ns = MEASURED_NS;
    if (change)
        change(&launch);
    log_launch(fixture.log, &launch);
    log_launch(fixture.log, &launch);
    return fixture_save(&fixture, "p.lw");
}

static json_t *predict(const char *options)
{
    return json_parse(run_ok(LANEWISE " predict p.lw --format json %s", options).out);
}

static json_t *prediction_on(const char *gpu)
{
    return json_at(json_parse(run_ok(LANEWISE " predict p.lw --format json --gpu %s", gpu).out),
                   "kernels.0.predictions.0");
}

static double spread_of(json_t *prediction)
{
    return json_number_at(prediction, "time_range_ns.1") / json_number_at(prediction, "time_range_ns.0");
}

static void every_gpu_gets_time_power_and_energy_within_a_range(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_CPU}, NULL);
    json_t *answer = predict("--gpu all"), *predictions = json_at(answer, "kernels.0.predictions"), *prediction;
    assert_string_equal(json_text_at(answer, "kernels.0.name"), "copy");
    assert_true(json_array_size(predictions) >= 29);
    size_t index;
    json_array_foreach(predictions, index, prediction)
    {
        const double ns = json_number_at(prediction, "time_ns"), watts = json_number_at(prediction, "power_w");
        assert_string_equal(json_text_at(prediction, "basis"), "modelled");
        assert_true(json_number_at(prediction, "time_range_ns.0") < ns &&
                    ns < json_number_at(prediction, "time_range_ns.1"));
        assert_true(json_number_at(prediction, "power_range_w.0") <= watts &&
                    watts <= json_number_at(prediction, "power_range_w.1"));
        assert_true(watts > 10 && watts <= 1000);
        assert_float_equal(json_number_at(prediction, "energy_j") * 1e9 / ns / watts, 1, 0.01);
        assert_float_equal(json_number_at(json_array_get(json_at(answer, "gpus"), index), "time_ns"), 2 * ns, 2);
    }
}

static void a_data_sheet_is_named_and_trusted_less(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_CPU}, NULL);
    json_t *h100 = prediction_on("h100"), *t4 = prediction_on("T4");
    assert_true(json_is_true(json_at(h100, "calibrated")) && json_is_false(json_at(t4, "calibrated")));
    assert_true(spread_of(t4) > spread_of(h100));
    assert_string_equal(json_text_at(predict("--gpu h100"), "gpus.0.time_predictor"), "corrected");
    assert_string_equal(json_text_at(predict("--gpu t4"), "gpus.0.time_predictor"), "analytical");
    assert_true(json_number_at(t4, "time_ns") > json_number_at(h100, "time_ns"));
    assert_true(json_number_at(t4, "power_w") <= 70); /* its rated power */
    const char *text = run_ok(LANEWISE " predict p.lw --gpu 'h100, t4,H100-SXM'").out;
    assert_int_equal(count_occurrences(text, "  calibrated\n"), 1);
    assert_int_equal(count_occurrences(text, "  data sheet\n"), 1);
}

static void several_kernels_get_a_total_and_the_longest_comes_first(void **state)
{
    (void)state;
    const Fixture other = fixture_start((FixtureSpec){.engine = ENGINE_CPU, .symbol = "quick"});
    fixture_log(&other, 1);
    log_close(other.log);
    Fixture fixture = fixture_start((FixtureSpec){.engine = ENGINE_CPU, .folder = other.folder, .symbol = "slow"});
    fixture_log(&fixture, 32);
    fixture_log(&fixture, 32);
    fixture_save(&fixture, "p.lw");
    const char *text = run_ok(LANEWISE " predict p.lw").out;
    assert_contains(text, "Total of 3 launches");
    assert_contains(strstr(text, "slow: each of 2 launches"), "quick\n");
    assert_int_equal(json_array_size(json_at(predict("--kernel slow"), "kernels")), 1);
}

static void a_measured_time_is_used(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_CPU}, NULL);
    const double ratio = json_number_at(predict("--gpu t4 --predictor analytical"), "gpus.0.time_ns") /
                         json_number_at(predict("--gpu h100 --predictor analytical"), "gpus.0.time_ns");
    save((FixtureSpec){.engine = ENGINE_GPU}, NULL);
    json_t *h100 = prediction_on("h100"), *t4 = prediction_on("t4");
    assert_string_equal(json_text_at(h100, "basis"), "measured");
    assert_int_equal(json_count_at(h100, "time_ns"), MEASURED_NS);
    assert_string_equal(json_text_at(t4, "basis"), "scaled");
    assert_float_equal(json_number_at(t4, "time_ns") / MEASURED_NS / ratio, 1, 0.1);
}

static void only_time(LogLaunch *launch)
{
    launch->method = COUNT_NONE;
    launch->counts = LOG_UNKNOWN;
}

static void a_kernel_without_counts_gets_a_rough_time_or_none(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_GPU}, only_time);
    json_t *a100 = prediction_on("a100");
    assert_string_equal(json_text_at(a100, "basis"), "rough");
    assert_in_range(json_count_at(a100, "time_ns"), 2 * MEASURED_NS, 4 * MEASURED_NS);
    assert_true(json_is_null(json_at(a100, "power_w")) && json_is_null(json_at(a100, "bound")));

    save((FixtureSpec){.engine = ENGINE_GPU, .gpu = "Future 9000"}, only_time);
    const Run run = run_ok(LANEWISE " predict p.lw --gpu a100");
    assert_contains(run.out, "unknown: the profile has no counts for it");
    assert_contains(run.err, "lacks the profile's Future 9000, so its measured times are not used");
    assert_true(json_is_null(json_at(predict("--gpu a100"), "gpus.0.time_ns")));
}

static void take_much_shared_memory(LogLaunch *launch)
{
    launch->dynamic_shared_bytes = 80 << 10;
}

static void expect_refusal(const char *gpu, const char *reason)
{
    json_t *prediction = prediction_on(gpu);
    assert_string_equal(json_text_at(prediction, "basis"), "cannot-launch");
    assert_contains(json_text_at(prediction, "reason"), reason);
    assert_true(json_is_null(json_at(prediction, "time_ns")) && json_is_null(json_at(prediction, "power_w")));
    assert_contains(run_ok(LANEWISE " predict p.lw --gpu %s", gpu).out, reason);
}

static void a_kernel_that_cannot_launch_is_reported_as_that(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_CPU}, take_much_shared_memory);
    expect_refusal("t4", "needs 80");
    assert_string_equal(json_text_at(prediction_on("v100"), "basis"), "modelled");

    const char *path = save((FixtureSpec){.engine = ENGINE_CPU}, NULL);
    fixture_edit(
        path,
        "UPDATE module SET ptx = replace(ptx, 'cvta.to.global.u64 %%rd2, %%rd2', 'redux.sync.add.s32 %%r0, %%r0, -1');"
        "UPDATE instruction SET mnemonic = 'redux.sync.add.s32' WHERE mnemonic LIKE 'cvta%%'");
    expect_refusal("t4", "redux.sync.add.s32, which needs compute capability 8.0 or later; this GPU has 7.5");
    assert_string_equal(json_text_at(prediction_on("a100"), "basis"), "modelled");

    fixture_edit(path, "UPDATE module SET ptx = replace(ptx, 'data)', 'data) .reqnctapercluster 2, 1, 1')");
    expect_refusal("a100", "it runs in clusters");
    fixture_edit(path, "UPDATE kernel SET registers = 128; UPDATE shape SET block_x = 1024");
    expect_refusal("h100", "1024 threads with 128 registers each");
}

static void the_learned_predictor_needs_a_model_of_that_gpu(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_CPU}, NULL);
    json_t *answer = predict("--gpu h100,t4 --predictor learned");
    assert_string_equal(json_text_at(answer, "gpus.0.time_predictor"), "learned");
    assert_true(json_number_at(answer, "kernels.0.predictions.0.time_ns") > 0);
    assert_contains(json_text_at(answer, "kernels.0.predictions.1.reason"), "`lanewise train`");
}

static void bad_input_is_refused_with_its_cause(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_CPU}, NULL);
    static const char *const cases[][2] = {
        {"p.lw --gpu h100,rtx4900", "rtx4090"},         {"p.lw --gpu ,", "names no GPU"}, {"", "name a profile"},
        {"p.lw --kernel nothing", "matches no kernel"}, {"p.lw -o p.lw", "overwrite"},    {"copy.cu", "copy.cu"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const Run run = run_shell(LANEWISE " predict %s", cases[i][0]);
        assert_status(run, 2);
        assert_contains(run.err, cases[i][1]);
        assert_string_equal(run.out, "");
    }
}

static void the_report_has_the_roofline_and_the_terms(void **state)
{
    (void)state;
    save((FixtureSpec){.engine = ENGINE_GPU}, NULL);
    json_t *kernel = json_kernel(json_report("p.lw"), "copy");
    assert_int_equal(json_count_at(kernel, "roofline.levels.l1.bytes"), FIXTURE_WARPS * (128 + 32));
    assert_float_equal(json_number_at(kernel, "roofline.levels.l1.gbs"), FIXTURE_WARPS * 160.0 / MEASURED_NS, 0.01);
    assert_float_equal(json_number_at(kernel, "roofline.speed_of_light.l2"),
                       json_number_at(kernel, "model.units_ns.l2") / MEASURED_NS, 1e-3);
    assert_string_equal(json_text_at(kernel, "roofline.bound"), "latency"); /* it was measured far under its ceilings */
    assert_int_equal(json_count_at(kernel, "lines.1.line"), 2);
    const double load = json_number_at(kernel, "lines.1.waits.memory"),
                 store = json_number_at(kernel, "lines.2.waits.memory");
    assert_true(load > 0 && store > 0 && json_number_at(kernel, "lines.0.waits.memory") == 0);
    assert_float_equal(load + store, json_number_at(kernel, "model.waits.memory"), 1e-3);
    assert_contains(run_ok(LANEWISE " report p.lw --kernel copy").out, "no FLOPs; L1 21.0 GB/s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gpu_gets_time_power_and_energy_within_a_range),
        cmocka_unit_test(a_data_sheet_is_named_and_trusted_less),
        cmocka_unit_test(several_kernels_get_a_total_and_the_longest_comes_first),
        cmocka_unit_test(a_measured_time_is_used),
        cmocka_unit_test(a_kernel_without_counts_gets_a_rough_time_or_none),
        cmocka_unit_test(a_kernel_that_cannot_launch_is_reported_as_that),
        cmocka_unit_test(the_learned_predictor_needs_a_model_of_that_gpu),
        cmocka_unit_test(bad_input_is_refused_with_its_cause),
        cmocka_unit_test(the_report_has_the_roofline_and_the_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
