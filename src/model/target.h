/* A GPU as the model sees it. */
#pragma once

#include "device/ceilings.h"

typedef struct ModelTarget {
    Device device;
    Ceilings ceilings;
} ModelTarget;

/* As ceilings_of: it fails for a faulty calibration file, and still fills `target`. Keep the answer. */
static inline bool model_target(const Device *device, ModelTarget *target, Error *error)
{
    target->device = *device;
    return ceilings_of(device, &target->ceilings, error);
}
