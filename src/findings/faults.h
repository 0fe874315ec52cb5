/* What `lanewise check` has found in all of a command's processes. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "base/warp.h"
#include "check/kinds.h"
#include "record/log.h"

typedef struct CallFrame {
    const char *file;     /* NULL without line information */
    uint32_t line;        /* without it, a device frame's line in the PTX, or 0 */
    const char *function; /* may be NULL */
} CallFrame;

typedef struct FaultPlace {
    const char *role; /* "write", "allocated" and so on */
    bool has_thread;
    Dim3 thread, block;
    VEC(CallFrame) stack; /* innermost first */
} FaultPlace;

typedef struct FaultMemory {
    const char *kind; /* NULL if the finding concerns none */
    const char *name; /* may be NULL */
    uint64_t address; /* 0 in shared and local memory */
    uint64_t bytes;
} FaultMemory;

typedef struct Fault {
    Kind kind;
    const char *kernel; /* demangled, or NULL */
    const char *message;
    const char *program; /* of the first process that had it */
    uint64_t count;
    FaultMemory memory;
    VEC(FaultPlace) places; /* the first is its own */
} Fault;

typedef struct FaultNote {
    NoteLevel level;
    const char *message;
} FaultNote;

typedef struct Faults {
    VEC(Fault) found, suppressed;
    VEC(FaultNote) notes;
    uint32_t processes; /* that used CUDA */
    bool ran_kernel;
    Arena arena;
} Faults;

/* From a folder of logs. Repeats are folded, also across processes, and the order is that of kinds and lines. */
bool faults_read(const char *folder, Faults *faults, Error *error);
void faults_free(Faults *faults);

/* The innermost frame that is the user's, or else any. Both may be all NULL. */
CallFrame place_frame(const FaultPlace *place);
CallFrame fault_frame(const Fault *fault);

static inline const char *fault_rule(const Fault *fault)
{
    return kind_infos[fault->kind].rule;
}

/* For faults_read. */
void faults_fold(Faults *faults);
void fault_free(Fault *fault);
