/* Takes one warp through the machine code in order, on an otherwise idle GPU. */
#pragma once

#include "model/course.h"

/* Fills in each leg's clocks. `waits`, if not NULL, has an item for each site, and gains the clocks that all warps
 * together wait for that site. */
void pace_course(Course *course, Stalls *waits);
