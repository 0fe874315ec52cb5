/* cudaProfilerStop and cudaProfilerStart. Work that is queued between them is not recorded, whenever it runs.
 * Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each takes the correlation id of the program's call. */
void pause_begin(uint32_t correlation);
void pause_end(uint32_t correlation);

bool pause_holds(void);
bool pause_held_at_call(uint32_t correlation);
bool pause_held_at_time(uint64_t time_ns);
