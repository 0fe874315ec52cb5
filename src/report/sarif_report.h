#pragma once

#include "report/digest.h"

/* A profile's findings as SARIF. A failed write is left in the stream's error indicator. */
void print_sarif(const Digest *digest, FILE *out);
