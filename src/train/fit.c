#include "train/fit.h"

#include <math.h>

#include "analysis/analysis.h"

enum { FEWEST_KERNELS = 10 };

const LearnerPlan training_plans[SUBJECT_COUNT] = {
    [PORTABLE_TIME] = {GROUP_ONE | GROUP_COUNT, GROUP_SIZE | GROUP_MIX, {.trees = 48, .least_leaf = 2}},
    [CORRECTED_TIME] = {GROUP_ESTIMATE, GROUP_TERM, {.trees = 48, .least_leaf = 3}},
    [PORTABLE_POWER] = {GROUP_ONE | GROUP_RATE, GROUP_SIZE | GROUP_MIX | GROUP_RATE, {.trees = 48, .least_leaf = 2}},
    [CORRECTED_POWER] = {GROUP_ONE | GROUP_LOAD, GROUP_MIX | GROUP_LOAD, {.trees = 48, .least_leaf = 3}},
};

static uint32_t kernels_in(const Examples *examples)
{
    uint32_t count = 0;
    VEC_EACH (example, *examples)
        count = MAX_OF(count, example->kernel + 1);
    return count;
}

/* `ordinal` is the kernel's place among those of the examples, from 1; 0 until it has one. */
static void add_example(Examples *examples, uint32_t *ordinal, const Facts *facts, double answer)
{
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        if (!isfinite(facts->of[fact])) /* as for a kernel that needs a unit which the GPU lacks */
            return;
    if (!*ordinal)
        *ordinal = kernels_in(examples) + 1;
    VEC_PUSH(*examples, (Example){*facts, answer, *ordinal - 1});
}

/* Times and power are both measured on launches that follow others of their kind, and so find L2 warm. */
static Facts facts_of_reading(const EntryModel *model, const Reading *reading, const ModelTarget *target)
{
    const LaunchSum *sum = &model->entry->sum;
    Work work = work_of(model->work.kernel, &sum->counts, sum->counted, model->work.shape, &target->device);
    work_repeat(&work, &target->device);
    const Estimate estimate = model_estimate(&work, target);
    /* Back to back they can be shorter still. fmin passes over a period that was not measured. */
    const double gap_ns = fmax(0, target->ceilings.launch_ns - target->ceilings.kernel_ns);
    const double repeat_ns = fmax(fmin(reading->time_ns, reading->period_ns - gap_ns), reading->time_ns / 2);
    const Facts facts = facts_of(&work, target, &estimate, repeat_ns);
    work_free(&work);
    return facts;
}

TrainingSet training_set_of(const Profile *profile, const Readings *readings, const ModelTarget *target)
{
    TrainingSet set = {.idle_w = target->ceilings.idle_w};
    Analysis *analysis = analysis_open(profile);
    struct {
        uint32_t timed, metered;
    } *ordinals = alloc_zeroed(profile->kernels.count + 1, sizeof *ordinals);
    VEC_EACH (entry, profile->entries) {
        VEC_EACH (reading, *readings) {
            const bool matches = reading_is_of(reading, entry->kernel->symbol, entry->grid, entry->block);
            const EntryModel *model = matches ? analysis_entry(analysis, entry) : NULL;
            if (!model)
                continue;
            const Facts facts = facts_of_reading(model, reading, target);
            const double shift_w = isnan(reading->idle_w) ? 0 : set.idle_w - reading->idle_w;
            add_example(&set.times, &ordinals[entry->kernel->index].timed, &facts, reading->time_ns);
            if (!isnan(reading->power_w))
                add_example(&set.powers, &ordinals[entry->kernel->index].metered, &facts,
                            fmax(1, reading->power_w + shift_w));
        }
    }
    free(ordinals);
    analysis_close(analysis);
    return set;
}

void training_set_free(TrainingSet *set)
{
    VEC_FREE(set->times);
    VEC_FREE(set->powers);
}

bool fit_model(const TrainingSet *set, Trained *trained, Error *error)
{
    *trained = (Trained){.model_revision = MODEL_REVISION, .idle_w = set->idle_w};
    if (kernels_in(&set->times) < FEWEST_KERNELS)
        return error_set(error, "%u kernels have both counts and a reading of the same shape, and training needs %d",
                         kernels_in(&set->times), FEWEST_KERNELS);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        const Examples *examples = subject < PORTABLE_POWER ? &set->times : &set->powers;
        if (kernels_in(examples) >= FEWEST_KERNELS)
            trained->learners[subject] = learner_train(examples, &training_plans[subject]);
    }
    return true;
}
