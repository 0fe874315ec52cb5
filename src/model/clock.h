/* All that the virtual GPU's clock needs of the model. */
#pragma once

#include "model/kernel.h"
#include "model/shape.h"
#include "model/target.h"
#include "record/counts.h"

/* The time of the one launch that made these counts. */
double model_launch_ns(const ModelKernel *kernel, const CountSet *counts, LaunchShape shape, const ModelTarget *target);
