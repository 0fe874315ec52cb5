/* A profile in memory, with its launches summed per kernel and launch shape. It is read-only.
 * A uint32_t that the profile does not know is LOG_UNKNOWN. */
#pragma once

#include "profile/history.h"
#include "profile/load.h"
#include "record/log.h"
#include "record/totals.h"

/* A source file, or the PTX itself where there is no line information. */
struct Source {
    uint32_t index;   /* in Profile.sources */
    const char *path; /* as compiled; NULL for PTX */
    const char *name; /* the file's name, with as many of its folders as tell it from the others */
    bool is_system;   /* a header of the toolkit or the system */
    const char *text; /* NULL if the profile has none */
    VEC(const char *) lines;
};

typedef struct Place {
    const Source *source;
    uint32_t line; /* from 1 */
} Place;

typedef struct ProfileModule {
    PtxModule *ptx;
    const Source *listing;        /* the PTX as a source */
    const Source **file_of;       /* by location; NULL for a file that nothing ran from */
    const PtxFunction **owner_of; /* by instruction */
} ProfileModule;

typedef struct ProfileKernel {
    uint32_t index; /* in Profile.kernels */
    const char *symbol, *name;
    const ProfileModule *module; /* NULL if it has no PTX */
    uint32_t registers, static_shared_bytes, local_bytes;
} ProfileKernel;

/* Devices of one kind, under one engine, are one. */
typedef struct ProfileDevice {
    Engine engine;
    const char *name; /* NULL if unknown */
    uint32_t sm, multiprocessors;
} ProfileDevice;

/* What some launches add up to. */
typedef struct LaunchSum {
    uint64_t launches, timed, counted;
    double time_ns;
    CountSet counts; /* the sum of their rows, and the worst of their samples */
} LaunchSum;

/* The launches of one kernel in one shape. */
typedef struct ProfileEntry {
    const ProfileKernel *kernel;
    const ProfileDevice *device;
    Dim3 grid, block;
    uint32_t dynamic_shared_bytes;
    uint32_t blocks_per_sm, max_warps_per_sm, occupancy_limit;
    uint64_t launches;
    uint32_t methods;  /* a bit per CountMethod */
    Sampling sampling; /* the narrowest of its counted launches': unless SAMPLING_GRID, its counts are estimates */
    /* Of the launches that finished. If none did, `partial` is set and it is of those that were cut short. */
    LaunchSum sum;
    bool partial;
    Totals totals;       /* of sum.counts */
    const Place *places; /* the line that each row of sum.counts is charged to */
} ProfileEntry;

/* Repeats are one note. */
typedef struct ProfileNote {
    NoteLevel level;
    const char *message;
    VEC(const ProfileKernel *) kernels; /* none for a note on the whole run */
} ProfileNote;

/* One file's run. */
typedef struct ProfileCommand {
    VEC(const char *) arguments;
    const char *writer; /* such as "lanewise 0.1.0" */
    uint32_t exit_status;
    uint32_t rank; /* if the file is of one rank of an mpirun or srun; else LOG_UNKNOWN */
} ProfileCommand;

struct Profile {
    VEC(ProfileCommand) commands;
    uint64_t processes;
    uint32_t engines; /* a bit per Engine */
    VEC(ProfileDevice *) devices;
    VEC(Source *) sources;
    VEC(ProfileModule *) modules;
    VEC(ProfileKernel *) kernels;
    VEC(ProfileEntry) entries; /* in order of first launch */
    VEC(ProfileNote) notes;
    History history;
    Arena arena;
};

double entry_block_warps(const ProfileEntry *entry);
/* Each is NaN where it is unknown. */
double entry_mean_time_ns(const ProfileEntry *entry);
/* Of all its launches, with the untimed ones taken at the mean. */
double entry_total_time_ns(const ProfileEntry *entry);
double entry_occupancy(const ProfileEntry *entry);
double entry_shared_bytes(const ProfileEntry *entry);
/* From a sum over the counted launches to their mean. */
double entry_per_launch(const ProfileEntry *entry, uint64_t sum);

/* NULL if the instruction never ran, or has no sample in that space. */
const CountRow *entry_row(const ProfileEntry *entry, uint32_t insn);
const AccessSample *entry_sample(const ProfileEntry *entry, uint32_t insn, PtxSpace space);

typedef struct LineTotals {
    Place place;
    Totals totals;
} LineTotals;

typedef VEC(LineTotals) LineList;

/* The entry's totals per line, in order of file and line. The caller frees the list. */
LineList entry_lines(const ProfileEntry *entry);

int place_compare(Place a, Place b);
/* The text of a line without its line break, as a string that the caller frees; NULL if the profile lacks it. */
char *place_text(Place place);

/* The function that a direct call goes to; NULL for any other instruction. */
static inline const PtxFunction *insn_callee(const PtxInsn *insn)
{
    const bool direct =
        insn->op == PTX_OP_CALL && insn->operand_count > 1 && insn->operands[1].kind == PTX_OPERAND_FUNCTION;
    return direct ? insn->operands[1].function : NULL;
}
