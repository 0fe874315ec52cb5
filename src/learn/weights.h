/* Fits a sum of terms with weights that are not negative, such as an energy for each kind of event. */
#pragma once

#include <stddef.h>

/* `terms` has `width` for each of `count` examples, whose answers are above 0. It makes the sum of relative errors
 * small, and not of their squares, so that a few odd examples weigh little. */
void weights_fit(const double *terms, const double *answers, size_t count, size_t width, double *weights);
