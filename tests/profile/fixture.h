/* Profiles made from logs that a test writes itself, so that it can choose every figure. */
#pragma once

#include "profile/draft.h"
#include "profile/load.h"
#include "record/events.h"

/* A process whose one kernel copies a float. Line 2 of its source loads it, and line 3 stores it. */
typedef struct Fixture {
    const char *folder;
    LogWriter *log;
    uint32_t module, kernel;
} Fixture;

typedef struct FixtureSpec {
    Engine engine;
    const char *folder; /* to join another process's run; a new one by default */
    const char *symbol; /* "copy" by default */
    const char *source; /* the path in its PTX; "" for no line information; a file with three lines by default */
    const char *gpu;    /* "H100 SXM" by default */
} FixtureSpec;

enum { FIXTURE_WARPS = 65536, FIXTURE_INSTRUCTIONS = 8, FIXTURE_LOAD_PTX_LINE = 16 };

Fixture fixture_start(FixtureSpec spec);
/* A launch of 1000 ns whose lanes load floats `stride` apart. The caller may change it, and logs it. */
LogLaunch fixture_launch(const Fixture *fixture, uint32_t stride);
void fixture_log(const Fixture *fixture, uint32_t stride);
/* Ends the log, and writes the profile into the scratch folder. Returns its path. */
const char *fixture_save(Fixture *fixture, const char *name);
/* Runs SQL on a profile. */
void fixture_edit(const char *path, const char *format, ...) PRINTF_LIKE(2, 3);
/* With its history. */
Profile *fixture_load(const char *const *paths, size_t count);

extern const ProfileRun fixture_run;
