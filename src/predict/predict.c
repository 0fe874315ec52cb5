#include "predict/predict.h"

#include <math.h>
#include <stdio.h>

Prediction predict_entry(Analysis *analysis, const ProfileEntry *entry, const ModelTarget *target)
{
    const Range unknown = {NAN, NAN, NAN};
    Prediction self = {.basis = BASIS_NO_COUNTS, .time_ns = unknown, .power_w = unknown, .energy_j = unknown};
    const EntryModel *model = analysis_entry(analysis, entry);
    if (!model) {
        snprintf(self.reason, sizeof self.reason, "the profile has no counts for it");
        return self;
    }
    const Estimate estimate = model_estimate(&model->work, target);
    if (!estimate.occupancy.blocks_per_sm) {
        self.basis = BASIS_CANNOT_LAUNCH;
        snprintf(self.reason, sizeof self.reason, "a block does not fit on a multiprocessor");
        return self;
    }
    self.basis = BASIS_MODELLED;
    self.time_ns = (Range){estimate.time_ns, estimate.time_ns / 2, estimate.time_ns * 2};
    self.bound = estimate.bound;
    self.unit = estimate.unit;
    return self;
}
