/* Copies and fills under the checker. Call these with the lock, just before the bytes move. */
#pragma once

#include "runtime/task.h"

void check_copy(const Task *task, const Job *job);
void check_fill(const Task *task, const Job *job);
