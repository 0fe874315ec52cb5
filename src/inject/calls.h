/* CUPTI's callbacks at the program's calls, which go on to be traced and watched. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Claims CUPTI, which serves one client in a process. */
bool calls_subscribe(Error *error);
/* `start_ns` is when the driver called us. */
void calls_watch(uint64_t start_ns);
