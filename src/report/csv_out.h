/* Cells of CSV, quoted as in RFC 4180. NULL and NaN stand for unknown, which is an empty cell. */
#pragma once

#include <stdio.h>

void csv_out_string(const char *string, FILE *out);
void csv_out_number(double value, FILE *out);
