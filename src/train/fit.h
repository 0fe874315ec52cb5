/* Makes a GPU's model from what launches did, and what they took and drew on it. */
#pragma once

#include "learn/trained.h"
#include "profile/profile.h"
#include "train/readings.h"

typedef struct TrainingSet {
    Examples times, powers;
    double idle_w; /* the target's: powers are moved to a card that idles at it */
} TrainingSet;

extern const LearnerPlan training_plans[SUBJECT_COUNT];

/* An example for each reading of a kernel and shape that the profile has counts for. */
TrainingSet training_set_of(const Profile *profile, const Readings *readings, const ModelTarget *target);
void training_set_free(TrainingSet *set);
/* Fails if there are too few times. With too few power readings, power is left untrained. */
bool fit_model(const TrainingSet *set, Trained *trained, Error *error);
