#pragma once

#include "html/catalog.h"
#include "html/parts.h"

/* Prints the timeline's two parts, "tracks" and "spans", in at most about `budget` bytes. Where that takes it, short
 * neighbours are merged into one span: first on the host, and then on the GPUs. */
void print_spans(Parts *parts, const Catalog *catalog, size_t budget);
