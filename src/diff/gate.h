#pragma once

#include "diff/diff.h"

/* Fills in the run's times, the warnings and the failures, once the kernels are compared. */
void gate_judge(Diff *diff);
