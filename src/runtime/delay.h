/* Kernels that wait on purpose, which the model's counts cannot show. */
#pragma once

#include "runtime/task.h"

/* How long a launch spent spinning on the clock or asleep; 0 if it did neither. */
uint64_t delay_ns(const Launch *launch, const ExecResult *result);
