#pragma once

#include "exec/run/plan.h"
#include "exec/vector/parts.h"

#define watch_plan IN_BUILD(watch_plan)

/* Shows the gang's global access to the cache model. `address` is its first active lane's, in the site's range. */
void watch_plan(Gang *gang, const Op *op, Plan *plan, uint64_t address, PlanCost cost);
