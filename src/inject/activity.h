/* The buffers in which CUPTI records what the GPU did. A thread of ours reads them. */
#pragma once

#include "base/error.h"

bool activity_start(Error *error);
/* Logs the work that has finished. */
void activity_flush(void);
/* The same, where the process is about to end. Safe in a signal handler, in a child, and before activity_start. */
void activity_flush_urgently(void);
