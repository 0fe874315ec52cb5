#pragma once

#include "diff/sweep.h"

/* Works out what varies between the points, and fills in the axis and each point's label and x. */
void sweep_find_axis(Sweep *sweep);
