#pragma once

#include "base/error.h"

/* Loads the newest CUPTI that a driver for this major version of CUDA can use, or returns the one that the
 * process has already. */
void *locate_cupti(int driver_major, Error *error);
