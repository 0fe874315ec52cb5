#include "learn/learner.h"

#include <math.h>

#include "learn/weights.h"

double learner_sum(const Learner *learner, const Facts *facts)
{
    double sum = 0;
    VEC_EACH (term, learner->terms)
        sum += term->weight * facts->of[term->fact];
    return sum;
}

static void write_inputs(const Learner *learner, const Facts *facts, Fixed *inputs)
{
    VEC_EACH (fact, learner->inputs)
        *inputs++ = fixed_of(facts->of[*fact]);
}

double learner_factor(const Learner *learner, const Facts *facts)
{
    Fixed inputs[FOREST_LEAF];
    write_inputs(learner, facts, inputs);
    return exp2(forest_answer(&learner->forest, inputs));
}

static void fit_terms(Learner *learner, const Examples *examples)
{
    const size_t width = learner->terms.count;
    double *terms = alloc_zeroed(examples->count * width, sizeof *terms), weights[FACT_COUNT];
    double *answers = alloc_zeroed(examples->count, sizeof *answers);
    for (size_t i = 0; i < examples->count; i++) {
        answers[i] = examples->items[i].answer;
        for (size_t j = 0; j < width; j++)
            terms[i * width + j] = examples->items[i].facts.of[learner->terms.items[j].fact];
    }
    weights_fit(terms, answers, examples->count, width, weights);
    for (size_t j = 0; j < width; j++)
        learner->terms.items[j].weight = weights[j];
    free(terms);
    free(answers);
}

static void fit_forest(Learner *learner, const Examples *examples, const ForestPlan *plan)
{
    const size_t width = learner->inputs.count;
    Fixed *inputs = alloc_zeroed(examples->count * width, sizeof *inputs);
    double *answers = alloc_zeroed(examples->count, sizeof *answers);
    for (size_t i = 0; i < examples->count; i++) {
        const Example *example = &examples->items[i];
        write_inputs(learner, &example->facts, inputs + i * width);
        answers[i] = log2(example->answer / fmax(learner_sum(learner, &example->facts), 1));
    }
    learner->forest = forest_grow(&(ForestData){examples->count, width, inputs, answers}, plan);
    free(inputs);
    free(answers);
}

static Learner fit(const Examples *examples, const LearnerPlan *plan)
{
    Learner learner = {0};
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (fact_group(fact) & plan->terms)
            VEC_PUSH(learner.terms, (Term){.fact = fact});
        if (fact_group(fact) & plan->inputs)
            VEC_PUSH(learner.inputs, fact);
    }
    fit_terms(&learner, examples);
    fit_forest(&learner, examples, &plan->forest);
    return learner;
}

Learner learner_fit_without(const Examples *examples, const LearnerPlan *plan, uint32_t fold)
{
    Examples others = {0};
    VEC_EACH (example, *examples)
        if (example->kernel % LEARNER_FOLDS != fold)
            VEC_PUSH(others, *example);
    const Learner learner = fit(&others, plan);
    VEC_FREE(others);
    return learner;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Overwrites the ratios, which are measured over predicted. */
static Accuracy accuracy_of(double *ratios, size_t count)
{
    qsort(ratios, count, sizeof *ratios, by_value);
    Accuracy accuracy = {fmin(1, ratios[count / 20]), fmax(1, ratios[count - 1 - count / 20]), 0};
    for (size_t i = 0; i < count; i++)
        ratios[i] = fabs(1 / ratios[i] - 1);
    qsort(ratios, count, sizeof *ratios, by_value);
    accuracy.median_error = ratios[count / 2];
    return accuracy;
}

static void validate(Learner *learner, const Examples *examples, const LearnerPlan *plan)
{
    const size_t count = examples->count;
    double *of_sum = alloc_zeroed(count, sizeof *of_sum), *of_all = alloc_zeroed(count, sizeof *of_all);
    for (uint32_t fold = 0; fold < LEARNER_FOLDS; fold++) {
        Learner trial = learner_fit_without(examples, plan, fold);
        for (size_t i = 0; i < count; i++) {
            const Example *example = &examples->items[i];
            if (example->kernel % LEARNER_FOLDS != fold)
                continue;
            of_sum[i] = example->answer / fmax(learner_sum(&trial, &example->facts), 1);
            of_all[i] = of_sum[i] / learner_factor(&trial, &example->facts);
        }
        learner_free(&trial);
    }
    learner->sum_accuracy = accuracy_of(of_sum, count);
    learner->accuracy = accuracy_of(of_all, count);
    free(of_sum);
    free(of_all);
}

Learner learner_train(const Examples *examples, const LearnerPlan *plan)
{
    Learner learner = fit(examples, plan);
    validate(&learner, examples, plan);
    return learner;
}

void learner_free(Learner *learner)
{
    VEC_FREE(learner->terms);
    VEC_FREE(learner->inputs);
    forest_free(&learner->forest);
}
