/* Finds the loaded file that a return address lies in. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct LoadedFrame {
    char path[PATH_MAX]; /* absolute */
    uint64_t offset;     /* the address less the file's load bias */
} LoadedFrame;

/* False for generated code. It takes a lock of the dynamic loader's, so hold no other. */
bool frame_locate(const void *address, LoadedFrame *frame);
