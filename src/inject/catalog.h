/* The code that the program has loaded, and the kernels that it launches from it. Thread-safe. */
#pragma once

#include "base/map.h"
#include "inject/context.h"
#include "inject/launches.h"
#include "twin/twin.h"

/* A kernel in one context. It is never freed. */
typedef struct Kernel {
    const KernelFacts *facts;
    Context *context;
    CUfunction function;
    CUmodule module;
    atomic_bool countable;

    /* The rest is valid while it is countable and its code is loaded. */
    const PtxModule *ptx;
    const PtxFunction *entry;
    TwinTraits traits;
    Map shapes;                   /* series.c's */
    VEC(struct Runner *) runners; /* runner.c's */
} Kernel;

/* `handle` is a CUmodule or a CUlibrary. `image` need not outlive the call. */
void catalog_loaded(const void *handle, bool is_library, const void *image);
void catalog_loaded_file(const void *handle, bool is_library, const char *path);
void catalog_module_of_library(CUmodule module, CUlibrary library);
void catalog_function_of_kernel(CUfunction function, CUkernel kernel);
void catalog_unloading(const void *handle);

/* What a launch in the current context names. NULL if the handle is not valid. */
Kernel *catalog_kernel(Context *context, CUfunction handle, const char *symbol);

/* From now on the kernel is only timed, and a note gives the reason. */
void catalog_give_up(Kernel *kernel, const char *reason);
