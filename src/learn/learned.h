/* The learned predictors of time and power. docs/learning.md explains them. */
#pragma once

#include "model/model.h"

typedef struct Learned Learned;

/* `low` and `high` held nine in ten of the training workload's kernels, each left out in turn. All three are NaN
 * where there is no answer. */
typedef struct Guess {
    double value, low, high;
} Guess;

typedef struct LearnedTime {
    Guess portable;  /* from counts and the launch's shape alone; only on a GPU that has its own model */
    Guess corrected; /* the estimate's time, corrected; none if the model was trained on another analytical one */
} LearnedTime;

/* Watts of the board, while the kernel is launched over and over. */
typedef struct LearnedPower {
    Guess analytical; /* idle power, and so much for each unit that is busy */
    Guess portable;   /* only on a GPU that has its own model */
    Guess corrected;
} LearnedPower;

/* The user's model of this GPU, or else the shipped one, or else that of the default GPU, scaled. It fails for a faulty
 * file. It takes about a millisecond, so keep the answer. */
Learned *learned_open(const ModelTarget *target, Error *error);
/* Takes NULL. */
void learned_close(Learned *learned);
/* Whether it was trained on a card of the target's kind. */
bool learned_is_own(const Learned *learned);
/* Whether it is its own, and was trained on today's analytical model. */
bool learned_corrects_time(const Learned *learned);

/* For a work's estimate on the target. */
LearnedTime learned_time(const Learned *learned, const Work *work, const Estimate *estimate);
/* `time_ns` is the best that is known of a launch's time, measured or predicted. */
LearnedPower learned_power(const Learned *learned, const Work *work, const Estimate *estimate, double time_ns);
