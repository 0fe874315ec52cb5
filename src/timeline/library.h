/* What the kernels of well-known libraries do. They come without PTX, so their names are all that there is. */
#pragma once

#include "timeline/timeline.h"

/* RUN_KERNELS for a name that is not known. */
RunBound library_kernel_bound(const char *name);
