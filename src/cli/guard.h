/* A process that outlives lanewise, to finish its work should it be killed. */
#pragma once

#include <sys/types.h>

/* It calls `take_over` if this process ends before guard_dismiss. It holds none of our files open, no signal to our
 * group reaches it, and a plain wait does not see it. Returns 0 if there can be none. */
pid_t guard_post(void (*take_over)(void *self), void *self);
void guard_dismiss(pid_t guard);
