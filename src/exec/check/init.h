/* Carries marks between memory and registers. */
#pragma once

#include "exec/check/state.h"

/* For a request to global or shared memory that is about to be made. */
void init_visit(const Span *span);

/* For one lane of a load from local memory, or of any plain store, whose marks are at hand. */
void init_load_lane(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, const uint8_t *marks);
void init_store_lane(const Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint8_t *marks);
/* The lanes of a plain store whose data is tainted. */
LaneMask init_tainted_data(const Gang *gang, const Op *op, uint32_t warp);
