/* What makes a kernel or a line the same one in two builds of a program. */
#pragma once

#include "diff/match.h"
#include "diff/side.h"

/* The two lists of a match, parallel to the kernels or lines that they stand for. */
typedef struct Matches {
    Candidates old, new;
} Matches;

Matches match_kernels(const Side *old, const Side *new);
Matches match_lines(const SideKernel *old, const SideKernel *new);
void matches_free(Matches *matches);

/* Whether both have the same instructions, but for names, and the same launches. */
bool is_same_work(const SideKernel *old, const SideKernel *new);
