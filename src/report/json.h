/* The parts of the JSON report, for the formats that embed them. Each returns a new reference. */
#pragma once

#include "report/digest.h"
#include "report/json_out.h"

/* An item of "kernels", and one of "findings". */
json_t *kernel_json(const Digest *digest, const ProfileEntry *entry);
json_t *finding_json(const Finding *finding);
/* An object with every member but "kernels". */
json_t *overview_json(const Digest *digest);
json_t *dim3_json(Dim3 size);

/* Prints and releases an object, and adds "kernels" to it one at a time: as one tree, those of a run with many launch
 * shapes would take gigabytes. */
typedef json_t *KernelJson(const void *subject, size_t index);
void print_with_kernels(json_t *overview, size_t count, KernelJson *kernel_at, const void *subject, FILE *out);
