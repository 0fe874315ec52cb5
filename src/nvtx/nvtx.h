/* The program's NVTX ranges and marks, for both engines. Thread-safe. */
#pragma once

#include "record/events.h"

typedef struct NvtxHost {
    LogWriter *(*log)(void);  /* may give NULL, to record nothing now */
    uint64_t (*now_ns)(void); /* for the calling thread */
} NvtxHost;

/* The work of InitializeInjectionNvtx2, which each copy of NVTX in the program calls. `host` must last. */
int nvtx_attach(const void *get_export_table, const NvtxHost *host);

/* Whether --range lets a launch by this thread be counted. */
bool nvtx_selects_launch(void);

/* Logs the ranges that are still open, as ending now. */
void nvtx_finish(void);
