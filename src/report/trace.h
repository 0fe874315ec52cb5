/* The timeline in Chrome's trace event format, which Perfetto opens. */
#pragma once

#include "report/digest.h"

void print_trace(const Digest *digest, FILE *out);
