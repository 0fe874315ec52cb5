/* Adds requests to the launch's footprint. */
#pragma once

#include "exec/check/state.h"

/* For a request to an object, ahead of its writes. */
void sample_visit(const Span *span);
