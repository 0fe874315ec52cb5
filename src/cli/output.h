/* A command's -o FILE. */
#pragma once

#include <stdio.h>

#include "cli/options.h"

typedef bool OutputPrinter(const void *subject, FILE *out, Error *error);

/* Prints to the path, or to standard output for NULL and "-". An earlier file is replaced only by a whole new one. */
bool output_write(const char *path, OutputPrinter *print, const void *subject, Error *error);
/* Takes NULL. */
bool output_is_an_input(const char *path, Operands inputs);
