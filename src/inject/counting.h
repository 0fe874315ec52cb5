/* Decides how a launch can be counted safely, and counts it. */
#pragma once

#include "inject/catalog.h"
#include "inject/launch.h"

/* At the start and the end of each call that launches a kernel. */
void counting_before_launch(const CUpti_CallbackData *call, const Launch *launch);
void counting_after_launch(const CUpti_CallbackData *call, const Launch *launch);

/* For a launch that a graph will make, of a kernel whose counts repeat. Gives their id, or LOG_UNKNOWN. */
uint32_t counting_ahead(Kernel *kernel, const Launch *launch);
