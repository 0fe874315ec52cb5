/* ptxas turns a jump to a kernel's bare `ret` into an exit on the spot, and then lets the other lanes meet without
 * waiting for those. A probe in that block would change where lanes meet. So such blocks stay bare, and are counted
 * on the way in. */
#pragma once

#include "twin/plan.h"

/* Sets `is_bare` and `to_bare` in the blocks of a kernel that only its last `ret` can end. */
void exits_find_bare(FunctionPlan *plan, const PtxFlow *flow);
/* Likewise for the lone jump after a conditional one: ptxas makes one branch of the two, and goes by that. */
void exits_find_bare_jumps(FunctionPlan *plan, const PtxFlow *flow);

/* Gives bare blocks the counters that stand for them, once the other blocks have theirs. */
void exits_share_counters(FunctionPlan *plan, const PtxFlow *flow);

/* Whether lanes can leave a loop for a bare block in more than its last step. Adding up registers there would cost
 * each iteration, or need a block of its own. */
bool exits_leave_loops_early(const FunctionPlan *plan);
