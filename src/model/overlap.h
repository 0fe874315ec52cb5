/* Times that overlap add up as a p-norm: to nearly their maximum, and to more where they are alike, since queues then
 * form now at one and now at the other. A smaller p means less overlap. */
#pragma once

#include "model/demand.h"

/* `alone` already holds `own` of some load, and others raise that to `all`. */
double overlap_of(double alone, double own, double all, double p);

/* One warp's share of the demand, on a multiprocessor of its own. */
double warp_load(const Setting *setting, const Demand *demand);
/* The clocks that the resources of a multiprocessor need for that many blocks' share. */
double sm_load(const Setting *setting, const Demand *demand, double blocks);
/* Those that the resources which all multiprocessors share need for the whole demand. */
double gpu_load(const Demand *demand);

/* How long a block that takes `alone` by itself lasts among `blocks` on its multiprocessor and `all_blocks` on the GPU.
 */
double crowded_clocks(const Setting *setting, const Demand *demand, double alone, double blocks, double all_blocks);
