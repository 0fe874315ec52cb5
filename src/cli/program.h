/* What `run` and `check` share: from a command line to the logs that the user's program left. */
#pragma once

#include "cli/child.h"
#include "cli/options.h"
#include "cli/workspace.h"
#include "device/device.h"

enum { MOST_VIRTUAL_GPUS = 16 };

/* A zeroed one has the defaults. */
typedef struct Program {
    const char *gpu, *nvcc_flags, *timeout; /* NULL unless given */
    uint32_t gpus;                          /* 0 unless given */
    bool quiet;
    /* From program_parse. */
    Operands command;
    double timeout_seconds; /* 0 for none */
    /* From program_choose_cpu, or the caller's own choice of a real GPU. */
    Engine engine;
    Device device;
} Program;

/* Rows for a command's table of options. */
// clang-format off
#define PROGRAM_OPTIONS(program)                                                                                    \
    {.name = "gpu", .argument = "NAME", .help = "the GPU that the cpu engine stands in for (" DEVICE_DEFAULT ")",   \
     .text = &(program).gpu},                                                                                       \
    {.name = "gpus", .argument = "N", .help = "how many of them the program sees (1)", .number = &(program).gpus,   \
     .least = 1, .most = MOST_VIRTUAL_GPUS},                                                                        \
    {.name = "timeout", .argument = "SECONDS", .help = "stop the program then, and keep what it did so far",        \
     .text = &(program).timeout},                                                                                   \
    {.name = "nvcc-flags", .argument = "FLAGS", .help = "more flags for compiling SOURCE.cu",                       \
     .text = &(program).nvcc_flags}
// clang-format on

/* options_parse, for a command whose table has PROGRAM_OPTIONS. Ends the process on bad usage. */
void program_parse(Program *program, const Usage *usage, int argc, char **argv);
bool program_choose_cpu(Program *program, Error *error);
/* Whether a path names the program's own file, which an output must not replace. */
bool program_is_at(const Program *program, const char *path);

/* A variable of record/settings.h. */
typedef struct Setting {
    const char *name, *value; /* a NULL value leaves it unset */
} Setting;

/* The command's part in a run. */
typedef struct ProgramHooks {
    const Setting *settings; /* beyond those that the Program gives; all others are unset */
    size_t setting_count;
    void *self;
    /* Called just before the program starts. May be NULL. */
    void (*begin)(void *self, const Workspace *workspace);
    /* Called when it has ended, with its logs in workspace->folder. Returns the status to exit with. */
    int (*conclude)(void *self, const Workspace *workspace, const ChildEnd *end);
    /* Called if it is still there a few seconds after SIGTERM, when SIGKILL may be next. May be NULL. */
    void (*lingers)(void *self, const Workspace *workspace);
    /* Called in another process, if lanewise is killed. Returns whether the folder may go. May be NULL. */
    bool (*take_over)(const char *folder);
} ProgramHooks;

/* Compiles a .cu file, runs the program under its engine, and tidies up. Returns what `conclude` does. If the program
 * never starts, it says why and returns 125, 126, 127, or 128 + a signal that came first. */
int program_run(const Program *program, const ProgramHooks *hooks);
