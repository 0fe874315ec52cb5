/* What kernels took and drew on a GPU, and its form as a table. */
#pragma once

#include "base/text.h"
#include "base/vec.h"
#include "base/warp.h"
#include "train/cases.h"

typedef struct Reading {
    char *symbol;
    Dim3 grid, block;
    double time_ns;            /* of a launch on its own */
    double power_w, period_ns; /* while it is launched over and over; NaN if not measured */
    double idle_w;             /* of that card at that time; NaN if not measured */
} Reading;

typedef VEC(Reading) Readings;

#define READINGS_HEADINGS "symbol,grid,block,time_ns,period_ns,power_w,idle_w\n"

bool reading_is_of(const Reading *reading, const char *symbol, Dim3 grid, Dim3 block);
/* Appends a row. */
void reading_print(const Reading *reading, Text *text);
/* Appends those of a file. The error names the row and the cause. */
bool readings_load(const char *path, Readings *readings, Error *error);
/* With a mark of the cases that they are of. */
bool readings_save(const char *path, const Readings *readings, const Cases *cases, Error *error);
/* Fails unless the file has the mark of these cases. */
bool readings_check_workload(const char *path, const Cases *cases, Error *error);
void readings_free(Readings *readings);
