/* Device code. A module is parsed when it is first used, and a kernel is prepared when it is first launched. */
#pragma once

#include "base/map.h"
#include "model/kernel.h"
#include "model/shape.h"
#include "ptx/fatbin.h"
#include "runtime/memory.h"
#include "runtime/signalling.h"

typedef struct LaunchTime {
    uint32_t counts; /* their id in the log */
    LaunchShape shape;
    uint64_t ns;
} LaunchTime;

/* Functions and modules are never freed, only emptied, because graphs and programs keep their handles. */
struct CUfunc_st {
    Module *module;
    char *symbol;
    const void *host_stub;     /* the address by which the runtime API knows it, or NULL */
    const PtxFunction *ptx;    /* NULL until function_describe */
    KernelResources resources; /* `registers` is 0 if unknown */
    ModelKernel *model;
    LaunchTime last_time; /* the model takes as long as a short launch */
    Signalling signalling;
    enum { LOGGING_UNDECIDED, LOGGING_ON, LOGGING_OFF } logging;
    uint32_t log_id;
    bool rejected; /* a launch of it has broken a limit */
};

/* A variable that the program has registered. */
typedef struct Symbol {
    Module *module;
    char *name;
    size_t size;
    const void *host_shadow;
    bool managed; /* then the shadow is a pointer, which we aim at the variable */
} Symbol;

/* A function in one context. */
typedef struct Kernel {
    ExecKernel *code; /* NULL until its first launch */
    bool opted_in;    /* the program has set the next field */
    uint32_t max_dynamic_shared_bytes;
    bool has_carveout;
    int carveout;
} Kernel;

struct CUmod_st {
    const void *container; /* registered, and not yet read */
    bool unloaded;
    cudaError_t failure; /* of the attempt to read it */
    PtxModule *ptx;
    Text cubin;
    bool cubin_sought;
    uint32_t log_id; /* LOG_UNKNOWN until one of its launches is logged */
    VEC(Function *) functions;
    Map functions_by_name;
    VEC(Symbol *) symbols;
    void **managed; /* by variable index: storage that all contexts share */
    VEC(struct Instance *) instances;
};

/* For a container that stays in memory. */
Module *module_register(const void *container);
/* For one that may not. `size` is SIZE_MAX if unknown. */
cudaError_t module_load(const void *container, size_t size, Module **module, Error *error);
/* Waits for all work first. */
void module_unload(Module *module);
void module_add_symbol(Module *module, const Symbol *symbol);
/* Gives the registered managed variables their storage, even if the module cannot be read. */
cudaError_t module_publish_managed(Module *module);
/* The one Function of this name, whether or not the module has such a kernel. */
Function *module_function(Module *module, const char *symbol);
/* A global or constant variable in the caller's context. */
cudaError_t module_variable(Module *module, const char *name, void **address, size_t *size);
/* Unloads all that a context has loaded. */
void modules_release(const Context *context);

/* Finds a function by its handle or host stub, and describes it. */
cudaError_t function_find(const void *handle, Function **function);
/* Fills in `ptx` and `resources`. */
cudaError_t function_describe(Function *function);
/* For a function that has been described. */
cudaError_t function_kernel(const Function *function, Context *context, Kernel **kernel);
cudaError_t function_code(const Function *function, Context *context, ExecKernel **code);
