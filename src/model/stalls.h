/* Adds what warps wait for because of one another to what each waits for alone. `waits` are clocks, by site. */
#pragma once

#include "model/course.h"

/* The time that a block's faster warps stand at each barrier. */
void stalls_add_barriers(Stalls *waits, const Course *course);
/* Shares out the clocks that warps queue for resources, among the instructions that keep those busy. */
void stalls_add_queues(Stalls *waits, const Course *course, const Demand *total, double clocks);
/* As model_stalls. */
Stalls *stalls_by_row(const Stalls *waits, const Course *course);
