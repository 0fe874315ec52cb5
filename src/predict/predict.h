/* Time, power and energy of a profile's kernels on any GPU of the table. docs/prediction.md has the errors. */
#pragma once

#include "analysis/analysis.h"

/* Meant to hold nine measurements in ten. All three are NaN where there is no prediction. */
typedef struct Range {
    double value, low, high;
} Range;

typedef enum PredictionBasis {
    BASIS_MODELLED,
    BASIS_SCALED,   /* the time measured on the profile's GPU, times the model's ratio between the two */
    BASIS_MEASURED, /* the profile has this GPU's time */
    BASIS_NO_COUNTS,
    BASIS_CANNOT_LAUNCH,
} PredictionBasis;

/* For one launch. */
typedef struct Prediction {
    PredictionBasis basis;
    char reason[160]; /* why there is no time; else empty */
    bool calibrated;  /* or else only taken from the data sheet */
    Range time_ns, power_w, energy_j;
    Bound bound; /* these two only with a time and counts */
    Unit unit;
} Prediction;

Prediction predict_entry(Analysis *analysis, const ProfileEntry *entry, const ModelTarget *target);
