/* Time, power and energy of a profile's kernels on any GPU of the table. docs/prediction.md has the errors. */
#pragma once

#include "analysis/analysis.h"

/* Meant to hold nine measurements in ten. All three are NaN where there is no prediction. */
typedef struct Range {
    double value, low, high;
} Range;

/* In the order of PREDICTOR_NAMES. */
typedef enum Predictor { PREDICTOR_DEFAULT, PREDICTOR_ANALYTICAL, PREDICTOR_LEARNED, PREDICTOR_CORRECTED } Predictor;
#define PREDICTOR_NAMES "default|analytical|learned|corrected"

/* A GPU to predict for. */
typedef struct Destination {
    ModelTarget target;
    struct Learned *learned; /* NULL only after a failure */
    Predictor time, power;   /* never PREDICTOR_DEFAULT */
} Destination;

/* Fails for a faulty calibration or model file. The destination then still predicts, from the data sheet and without
 * power, and must be closed either way. */
bool destination_open(const Device *device, Predictor predictor, Destination *destination, Error *error);
void destination_close(Destination *destination);

typedef enum PredictionBasis {
    BASIS_MODELLED,
    BASIS_SCALED,   /* the time measured on the profile's GPU, times the model's ratio between the two */
    BASIS_ROUGH,    /* the same for a kernel without counts, by the ratios of the two GPUs' ceilings */
    BASIS_MEASURED, /* the profile has this GPU's time */
    BASIS_UNKNOWN,
    BASIS_CANNOT_LAUNCH,
} PredictionBasis;

/* For one launch. */
typedef struct Prediction {
    PredictionBasis basis;
    char reason[160]; /* why there is no time; else empty */
    Range time_ns, power_w, energy_j;
    bool has_bound; /* it has a time and counts */
    Bound bound;
    Unit unit;
} Prediction;

Prediction predict_entry(Analysis *analysis, const ProfileEntry *entry, const Destination *destination);

const char *predictor_name(Predictor predictor);
const char *basis_name(PredictionBasis basis);
