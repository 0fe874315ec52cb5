/* The driver's linker makes a cubin without PTX, so what went into each is kept. Thread-safe. */
#pragma once

#include "inject/api.h"
#include "ptx/fatbin.h"

/* Inputs that are not device code, such as a library, are passed over. */
void links_add(CUlinkState handle, const void *input, size_t size);
void links_add_file(CUlinkState handle, const char *path);
void links_complete(CUlinkState handle, const void *cubin, size_t size);
void links_destroy(CUlinkState handle);

/* If `images` are one cubin that was linked here, appends its inputs as units. They last as long as the process. */
void links_add_inputs(Images *images);
