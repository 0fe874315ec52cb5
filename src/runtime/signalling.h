/* Which kernels can talk to the host or to other kernels while they run. */
#pragma once

#include "ptx/ir.h"

/* Whether a kernel, or a function that it calls, has the means to wait for a flag in global memory or to raise one.
 * Any other kernel ends by itself, whatever else runs. */
bool kernel_may_signal(const PtxModule *module, const PtxFunction *kernel);
