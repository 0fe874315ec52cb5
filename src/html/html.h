/* The HTML report: one file that holds its data, scripts and styles. The page draws itself, from src/html/page. */
#pragma once

#include "report/digest.h"

/* Fails for a build that was made without the chart library. */
bool html_is_available(Error *error);
/* A failed write is left in the stream's error indicator. */
void print_html(const Digest *digest, FILE *out);
