/* The device code in a file on disk, and how a host binary gets at CUDA. */
#pragma once

#include "ptx/fatbin.h"

typedef struct Binary {
    bool is_host;             /* an executable, a shared library or an object file; else device code alone */
    bool is_dynamic;          /* the dynamic loader takes part in starting it */
    bool has_static_runtime;  /* the CUDA runtime is linked into it */
    bool runtime_is_stripped; /* and has lost the symbols by which the cpu engine takes it over */
    bool has_static_tsan;     /* ThreadSanitizer is linked into it */
    bool needs_cuda;          /* libcudart or libcuda is among `needed` */
    VEC(const char *) needed; /* DT_NEEDED */
    const char *run_path;     /* DT_RUNPATH or DT_RPATH, or NULL */
    VEC(Images) modules;      /* what the program would register, one by one */
    void *mapping;            /* of the file, into which all the above points */
    size_t mapping_size;
} Binary;

/* Reads a host binary, a fatbin, a cubin or PTX. A host binary without device code is no error; any other file is.
 * Call binary_close whatever the result. */
bool binary_open(Binary *binary, const char *path, Error *error);
/* The same for bytes that stay the caller's. */
bool binary_read(Binary *binary, const void *bytes, size_t size, Error *error);
void binary_close(Binary *binary);
