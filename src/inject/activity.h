/* The buffers in which CUPTI records what the GPU did. A thread of ours reads them. */
#pragma once

#include "base/error.h"

bool activity_start(Error *error);
/* Logs the work that has finished. */
void activity_flush(void);
