/* Puts the calls of MPI in a log of their own, since they begin before an engine does, and a rank may have none. */
#pragma once

#include "record/events.h"

/* A moment on the clock of the process's events, and on the host's. */
LogClock recording_now(void);
/* Logs a call by this thread that began at `start` and ends now. `name` is one pointer for one function. */
void recording_add(const char *name, MpiRole role, LogClock start);
/* How many processes the launcher started; LOG_UNKNOWN if it does not say. */
uint32_t recording_ranks(void);
