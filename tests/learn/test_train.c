/* From readings to a model file, and from that to predictions. */
#include <math.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "learn/learned.h"
#include "support/check.h"
#include "support/run.h"
#include "train/cases.h"
#include "train/fit.h"

static Profile *profile;
static Analysis *analysis;
static Error error;

static int profile_the_workload(void **state)
{
    (void)state;
    setenv("LANEWISE_CONFIG", scratch_path("config"), 1);
    run_ok(LANEWISE " run -q --gpu a100 -o small.lw '" BUILD_DIR "/tests/small_workload'");
    profile = profile_load((const char *const[]){scratch_path("small.lw")}, 1, &error);
    analysis = profile ? analysis_open(profile) : NULL;
    return !profile;
}

static int free_the_profile(void **state)
{
    (void)state;
    analysis_close(analysis);
    profile_free(profile);
    return 0;
}

static ModelTarget target_named(const char *name)
{
    Device device;
    ModelTarget target;
    assert_true(device_find(name, &device, &error) && model_target(&device, &target, &error));
    return target;
}

static Learned *learned_for(const ModelTarget *target)
{
    Learned *learned = learned_open(target, &error);
    if (!learned)
        fail_msg("%s", error.message);
    return learned;
}

/* A made-up A100, on which kernels take twice the estimate's time, and those with shared memory draw more. */
static Reading made_up(const EntryModel *model)
{
    const ProfileEntry *entry = model->entry;
    const double time_ns = 2 * model->estimate.time_ns, watts = entry->totals.shared_requests ? 250 : 150;
    return (Reading){(char *)entry->kernel->symbol, entry->grid, entry->block, time_ns, watts, time_ns, NAN};
}

static bool is_unseen(const ProfileEntry *entry)
{
    return entry->kernel->index % 4 == 2;
}

static void write_readings(const char *name, bool with_power)
{
    Text text = {0};
    text_add(&text, READINGS_HEADINGS);
    VEC_EACH (entry, profile->entries) {
        Reading reading = made_up(analysis_entry(analysis, entry));
        reading.power_w = with_power ? reading.power_w : NAN;
        if (!is_unseen(entry))
            reading_print(&reading, &text);
    }
    scratch_write(name, text.bytes);
    text_free(&text);
}

static void a_trained_model_predicts_unseen_kernels(void **state)
{
    (void)state;
    write_readings("all.readings", true);
    assert_contains(run_ok(LANEWISE " train --gpu a100 --readings all.readings --profile small.lw").out,
                    "power, learned");
    const ModelTarget a100 = target_named("a100");
    Learned *learned = learned_for(&a100);
    assert_true(learned_is_own(learned));
    double misses[SUBJECT_COUNT] = {0}, checked = 0;
    VEC_EACH (entry, profile->entries) {
        if (!is_unseen(entry) || !entry->totals.shared_requests)
            continue;
        const EntryModel *model = analysis_entry(analysis, entry);
        const Reading truth = made_up(model);
        const LearnedTime time = learned_time(learned, &model->work, &model->estimate);
        const LearnedPower power = learned_power(learned, &model->work, &model->estimate, truth.time_ns);
        misses[PORTABLE_TIME] += fabs(log2(time.portable.value / truth.time_ns));
        misses[CORRECTED_TIME] += fabs(log2(time.corrected.value / truth.time_ns));
        misses[PORTABLE_POWER] += fabs(log2(power.portable.value / truth.power_w));
        misses[CORRECTED_POWER] += fabs(log2(power.corrected.value / truth.power_w));
        assert_true(time.portable.low < time.portable.value && time.portable.value < time.portable.high);
        checked++;
    }
    /* The estimate misses by 1, and the power of other kernels by 0.74. */
    assert_true(checked >= 4);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        assert_float_equal(misses[subject] / checked, 0, subject == PORTABLE_TIME ? 0.7 : 0.35);
    learned_close(learned);
}

static double first_watts(const ModelTarget *target)
{
    Learned *learned = learned_for(target);
    const EntryModel *model = analysis_entry(analysis, profile->entries.items);
    const double watts = learned_power(learned, &model->work, &model->estimate, 1e4).corrected.value;
    learned_close(learned);
    return watts;
}

static void power_follows_a_cards_idle_power(void **state)
{
    (void)state;
    ModelTarget h100 = target_named("h100");
    const double before = first_watts(&h100);
    h100.ceilings.idle_w += 10;
    assert_float_equal(first_watts(&h100), before + 10, 0.01);
}

static void power_is_borrowed_where_none_was_measured(void **state)
{
    (void)state;
    write_readings("times.readings", false);
    assert_contains(run_ok(LANEWISE " train --gpu l4 --readings times.readings --profile small.lw").out,
                    "too few power");
    static const char *const names[] = {"l4", "t4", "k80"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const ModelTarget target = target_named(names[i]);
        Learned *learned = learned_for(&target);
        assert_int_equal(learned_is_own(learned), i == 0);
        VEC_EACH (entry, profile->entries) {
            const Work *work = &analysis_entry(analysis, entry)->work;
            const Estimate estimate = model_estimate(work, &target);
            const LearnedPower power = learned_power(learned, work, &estimate, estimate.time_ns);
            assert_true(isnan(power.portable.value));
            assert_true(power.corrected.value > 0.8 * target.ceilings.idle_w);
            assert_true(power.corrected.high <= target.device.tdp_w || !target.device.tdp_w);
        }
        learned_close(learned);
    }
}

static void shipped_models_are_of_this_release(void **state)
{
    (void)state;
    static const char *const names[] = {"h100-sxm", "h200"};
    Cases cases = workload_cases(WORKLOAD_SIZES, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const ModelTarget target = target_named(names[i]);
        Learned *learned = learned_for(&target);
        const EntryModel *model = analysis_entry(analysis, profile->entries.items);
        assert_true(target.ceilings.calibrated && learned_is_own(learned));
        assert_true(learned_time(learned, &model->work, &model->estimate).corrected.value > 0);
        char *path = string_printf(SOURCE_DIR "/data/readings/%s.readings", names[i]);
        assert_true(readings_check_workload(path, &cases, &error));
        free(path);
        learned_close(learned);
    }
    VEC_FREE(cases);
}

static void bad_input_is_named(void **state)
{
    (void)state;
    static const struct {
        const char *rows, *options, *message;
    } cases[] = {
        {"copy,8y8,256,1000\n", "--gpu t4 --profile small.lw", "bad.readings: row 2: grid: \"8y8\" is not a shape"},
        {"copy,8,256,fast\n", "--gpu t4 --profile small.lw", "row 2: time_ns: \"fast\" is not a number"},
        {"copy,7,7,1000\n", "--gpu t4 --profile small.lw", "0 kernels have both counts and a reading"},
        {"copy,8,256,1000\n", "--gpu t4", "not of this release's workload"},
        {"", "--gpu t5", "nearest names are t4"},
        {"", "--gpu t4 -o no/folder", "cannot write no/folder"},
        {"", "", "--readings needs --gpu"},
        {"", "--gpu t4 --launch", "make no model"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = string_printf(READINGS_HEADINGS "%s", cases[i].rows);
        scratch_write("bad.readings", text);
        free(text);
        const Run run = run_shell(LANEWISE " train --readings bad.readings %s", cases[i].options);
        assert_status(run, 2);
        assert_contains(run.err, cases[i].message);
    }
    const Run run = run_shell(LANEWISE " train --gpu t4 --readings bad.readings -o ./bad.readings");
    assert_contains(run.err, "would replace");
}

static Text sample_model(void)
{
    Text bytes = {0};
    assert_true(file_read(SOURCE_DIR "/tests/learn/version1.model", SIZE_MAX, &bytes, &error));
    return bytes;
}

static void the_first_format_still_opens(void **state)
{
    (void)state;
    Text bytes = sample_model();
    Trained trained;
    assert_true(trained_parse(bytes.bytes, bytes.length, &trained, &error));
    const Facts facts = {{[FACT_one] = 1, [FACT_instructions] = 1e7, [FACT_log_blocks] = 10, [FACT_fp32_share] = 0.5}};
    const Learner *learner = &trained.learners[PORTABLE_TIME];
    assert_float_equal(learner_sum(learner, &facts), 6942.5, 0.1);
    assert_float_equal(learner_factor(learner, &facts), 1.477826, 1e-5);
    trained_free(&trained);
    text_free(&bytes);
}

static void expect_refusal(const char *bytes, size_t length, const char *message)
{
    Trained trained;
    assert_false(trained_parse(bytes, length, &trained, &error));
    assert_contains(error.message, message);
    trained_free(&trained);
}

static void a_damaged_model_is_refused(void **state)
{
    (void)state;
    enum { FORMAT_AT = 15, BODY_AT = 19 };
    Text bytes = sample_model();
    for (size_t at = BODY_AT; at < bytes.length; at += 7) {
        expect_refusal(bytes.bytes, at, "damaged or cut short");
        bytes.bytes[at] ^= 0x55;
        expect_refusal(bytes.bytes, bytes.length, "damaged or cut short");
        bytes.bytes[at] ^= 0x55;
    }
    bytes.bytes[FORMAT_AT] = 2;
    expect_refusal(bytes.bytes, bytes.length, "from a newer lanewise");
    text_free(&bytes);
    run_ok("mkdir -p config && echo text > config/a10.model");
    const ModelTarget a10 = target_named("a10");
    assert_null(learned_open(&a10, &error));
    assert_contains(error.message, "a10.model: it is not a model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trained_model_predicts_unseen_kernels),
        cmocka_unit_test(power_follows_a_cards_idle_power),
        cmocka_unit_test(power_is_borrowed_where_none_was_measured),
        cmocka_unit_test(shipped_models_are_of_this_release),
        cmocka_unit_test(bad_input_is_named),
        cmocka_unit_test(the_first_format_still_opens),
        cmocka_unit_test(a_damaged_model_is_refused),
    };
    return cmocka_run_group_tests(tests, profile_the_workload, free_the_profile);
}
