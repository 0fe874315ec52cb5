#pragma once

#include "exec/program.h"

struct ExecModule {
    const PtxModule *ptx;
    Device device;
    ExecMemory *memory;
    void *storage;                        /* of the global and constant variables */
    size_t storage_bytes, constant_bytes; /* the constant ones come first */
    uint64_t first_function_address;
    void **addresses;        /* by variable index; NULL for other spaces, and for what is only declared */
    ExecKernel **kernels;    /* by function index */
    struct Object **objects; /* by variable index; NULL unless under `lanewise check` */
    pthread_mutex_t lock;
};

/* A function's address is a number that no memory has, and that a module with other code will not take for its own. */
uint64_t module_function_address(const ExecModule *module, const PtxFunction *function);
/* NULL if the address is not that of one of the module's functions. */
const PtxFunction *module_function_at(const ExecModule *module, uint64_t address);

/* "file.cu:12", or "PTX line 34" where there is no line information. */
void module_describe_line(const ExecModule *module, const PtxInsn *insn, Text *text);
