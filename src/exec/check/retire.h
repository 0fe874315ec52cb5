/* Once its warps have each synchronised, a waiting request can race only with other warps. Where warps, or teams of
 * them, keep to parts of their own, it is then enough to know which bytes each has had. An array with retired requests
 * has no cells since the last barrier. */
#pragma once

#include "exec/check/waiting.h"

/* Returns false if the request must get cells instead. */
bool retire(const Waiting *request, Shape *shape, Intent intent);
/* Whether none of a span's warps meets what another has retired, unless it is ordered after all of that. `shape` is the
 * span's. */
bool retired_are_clear_of(const Span *span, Shape *shape);
/* Gives cells to all of an array's retired requests. */
void retired_recall(Target *target, const Shape *shapes);
void retired_drop(Target *target);
void retired_free(Target *target);
