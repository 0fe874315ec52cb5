/* Time, power and energy of a profile's kernels on any GPU of the table. docs/prediction.md has the errors. */
#pragma once

#include "analysis/analysis.h"

/* Meant to hold nine measurements in ten. All three are NaN where there is no prediction. */
typedef struct Range {
    double value, low, high;
} Range;

typedef enum Outcome {
    OUTCOME_MODELLED,
    OUTCOME_SCALED,   /* the time measured on the profile's GPU, times the model's ratio between the two */
    OUTCOME_MEASURED, /* the profile has this GPU's time */
    OUTCOME_NO_COUNTS,
    OUTCOME_CANNOT_LAUNCH,
} Outcome;

/* For one launch. */
typedef struct Prediction {
    Outcome outcome;
    char reason[160]; /* why there is no time; else empty */
    bool calibrated;  /* or else only taken from the data sheet */
    Range time_ns, power_w, energy_j;
    Bound bound; /* these two only with a time and counts */
    Unit unit;
} Prediction;

Prediction predict_entry(Analysis *analysis, const ProfileEntry *entry, const Device *target);
