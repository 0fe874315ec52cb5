/* Chooses how CUPTI times a launch.
 *
 * Its concurrent mode adds code to every block, which slows a kernel of very many short blocks by up to 9%. Its serial
 * mode adds none, but keeps kernels from overlapping. So such a launch is timed serially for as long as nothing could
 * overlap it, which is while the process has launched all its kernels in one stream. Thread-safe. */
#pragma once

#include "inject/context.h"
#include "inject/launch.h"

/* These bracket a launch that is not being captured. `stream` is its number. */
void serial_before_launch(const Context *context, const Launch *launch, uint32_t stream);
void serial_after_launch(void);

/* From now on kernels may overlap, or wait for one another. */
void serial_rule_out(void);
