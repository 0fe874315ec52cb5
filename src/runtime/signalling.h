/* Which kernels can talk to the host or to other kernels while they run. */
#pragma once

#include "ptx/ir.h"

typedef enum Signalling {
    SIGNALS_NEVER,     /* it ends by itself, whatever else runs */
    SIGNALS_PERHAPS,   /* it sleeps, which it may do between plain loads of a flag */
    SIGNALS_BY_MEMORY, /* it has the means to wait for a flag in global memory, or to raise one */
} Signalling;

/* Of a kernel and the functions that it calls. */
Signalling kernel_signalling(const PtxModule *module, const PtxFunction *kernel);
