/* Catches the host touching memory that it may not: device memory, and what pending work is using. */
#pragma once

#include "runtime/check/pending.h"

/* Handles SIGSEGV from now on, ahead of any handler of the program's. */
void guard_install(void);
/* Whether the host's accesses to an object can be caught. */
bool guard_covers(const Object *object);
/* Keeps the host from what a piece of work has touched. */
void guard_close(const Pending *pending);
/* Lets it back into all of an object that no pending work has touched. */
void guard_reopen(const Object *object);
