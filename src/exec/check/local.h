/* The bounds and marks of local memory. */
#pragma once

#include "exec/check/state.h"

/* Runs a load or store whose first lane is in local memory. */
const Op *local_access(Gang *gang, const Op *op);
/* Reports a lane that falls outside every variable, and returns false for it. */
bool local_check_bounds(Gang *gang, const Request *request, uint32_t lane, uint32_t address);
void local_transfer_lane(Gang *gang, const Request *request, uint32_t lane, uint32_t address, uint8_t *data);
/* Gives whole words one mark. */
void local_mark(Gang *gang, const GangMask *lanes, uint32_t address, uint32_t bytes, uint8_t mark);
