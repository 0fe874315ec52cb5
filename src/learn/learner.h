/* One predictor: a weighted sum of terms, times what a forest has learned of that sum's errors. The sum carries a
 * prediction to sizes that training never saw, which a forest alone cannot. */
#pragma once

#include "learn/facts.h"
#include "learn/forest.h"

typedef struct Term {
    Fact fact;
    double weight;
} Term;

/* Of predictions for kernels that were left out of training: the measured value over the predicted one at the 5th and
 * 95th percentile, and the median relative error. */
typedef struct Accuracy {
    double low, high, median_error;
} Accuracy;

/* A zeroed Learner is untrained. */
typedef struct Learner {
    VEC(Term) terms;
    VEC(Fact) inputs;
    Forest forest;
    Accuracy sum_accuracy, accuracy;
} Learner;

enum { LEARNER_FOLDS = 5 };

typedef struct Example {
    Facts facts;
    double answer;   /* above 0 */
    uint32_t kernel; /* its fold is the remainder by LEARNER_FOLDS */
} Example;

typedef VEC(Example) Examples;

typedef struct LearnerPlan {
    unsigned terms, inputs; /* sets of FactGroup */
    ForestPlan forest;
} LearnerPlan;

/* The examples must be of two kernels or more. */
Learner learner_train(const Examples *examples, const LearnerPlan *plan);
/* On the kernels outside one fold, and with no accuracy. */
Learner learner_fit_without(const Examples *examples, const LearnerPlan *plan, uint32_t fold);
double learner_sum(const Learner *learner, const Facts *facts);
/* What the forest multiplies the sum by. */
double learner_factor(const Learner *learner, const Facts *facts);
void learner_free(Learner *learner);
