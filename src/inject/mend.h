/* Puts saved device memory back by writing only what has changed. A plain copy would fill the L2 cache with dirty
 * lines, and the program's next kernel would pay for writing those out. */
#pragma once

#include "inject/context.h"

#define MEND_KERNEL "lanewise_mend"

/* Queues it in the context's work stream. Call it while the context is quiet. */
CUresult mend(Context *context, Range range, CUdeviceptr saved);
