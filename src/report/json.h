/* The parts of the JSON report, for the formats that embed them. Each returns a new reference. */
#pragma once

#include "report/digest.h"
#include "report/json_out.h"

/* An item of "kernels", and one of "findings". */
json_t *kernel_json(const Digest *digest, const ProfileEntry *entry);
json_t *finding_json(const Finding *finding);
/* An object with every member but "kernels". */
json_t *overview_json(const Digest *digest);
