/* Prints a training set as CSV, with what our forest predicts for each launch when its kernel is left out.
 * usage: learn_examples GPU time|power PROFILE.lw READINGS */
#include <math.h>
#include <stdio.h>

#include "train/fit.h"

static void print_fold(const Examples *examples, const LearnerPlan *plan, uint32_t fold)
{
    Learner learner = learner_fit_without(examples, plan, fold);
    VEC_EACH (example, *examples) {
        const double sum = learner_sum(&learner, &example->facts);
        printf("%u,%d,%.9g,%.9g", fold, example->kernel % LEARNER_FOLDS == fold, log2(example->answer / sum),
               log2(learner_factor(&learner, &example->facts)));
        VEC_EACH (fact, learner.inputs)
            printf(",%d", fixed_of(example->facts.of[*fact]));
        putchar('\n');
    }
    learner_free(&learner);
}

int main(int argc, char **argv)
{
    Error error = {"usage: learn_examples GPU time|power PROFILE.lw READINGS"};
    Device device;
    ModelTarget target;
    Readings readings = {0};
    Profile *profile = NULL;
    if (argc != 5 || !device_find(argv[1], &device, &error) || !model_target(&device, &target, &error) ||
        !readings_load(argv[4], &readings, &error) ||
        !(profile = profile_load((const char *const[]){argv[3]}, 1, &error))) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    TrainingSet set = training_set_of(profile, &readings, &target);
    const bool of_time = strcmp(argv[2], "time") == 0;
    const LearnerPlan *plan = &training_plans[of_time ? PORTABLE_TIME : PORTABLE_POWER];
    printf("%u,%u\n", plan->forest.trees, plan->forest.least_leaf);
    for (uint32_t fold = 0; fold < LEARNER_FOLDS; fold++)
        print_fold(of_time ? &set.times : &set.powers, plan, fold);
    training_set_free(&set);
    readings_free(&readings);
    profile_free(profile);
    return 0;
}
