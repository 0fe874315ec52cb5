/* The append-only log that a profiled process writes and `lanewise run` turns into a profile.
 * Each record goes to the file at once and carries a checksum, so a killed process loses none that it
 * finished. A log lives only for one run; its layout is not a stored format. */
#pragma once

#include "base/error.h"
#include "record/counts.h"

#define LOG_UNKNOWN UINT32_MAX /* for any uint32_t below */

typedef enum Engine { ENGINE_CPU, ENGINE_GPU } Engine;

/* log_open fills it in. A string that is not known is empty. */
typedef struct LogProcess {
    Engine engine;
    uint32_t pid, parent;
    uint32_t rank, ranks;  /* among the processes of its mpirun or srun */
    uint64_t image;        /* the same in all logs of one process, until it execs */
    uint64_t is_companion; /* it holds MPI's calls, and is read after all the engines' logs */
    char host[72], job[64], program[64];
} LogProcess;

typedef struct LogDevice {
    uint32_t ordinal;
    const char *name; /* the table's name for it, or else the driver's */
    uint32_t sm, multiprocessors;
} LogDevice;

/* Ids are chosen by the writer, count from 0 for each kind, and are defined before they are used. */
typedef struct LogModule {
    uint32_t id;
    const char *ptx; /* the exact text whose instructions the counts refer to */
} LogModule;

/* The text of a source that is in no file, or will not be when the run ends, such as what NVRTC was given. */
typedef struct LogSource {
    const char *path; /* as the PTX names it */
    const char *text;
} LogSource;

typedef struct LogKernel {
    uint32_t id;
    uint32_t module; /* LOG_UNKNOWN if it has no PTX */
    const char *symbol;
    uint32_t registers; /* as Nsight Compute shows them: never under 16 */
    uint32_t static_shared_bytes, local_bytes;
} LogKernel;

typedef struct LogCounts {
    uint32_t id, kernel;
    const CountSet *set;
} LogCounts;

typedef enum CountMethod {
    COUNT_NONE,      /* timed only; a note says why */
    COUNT_EXECUTED,  /* by the cpu engine */
    COUNT_PARTIAL,   /* by the cpu engine, up to a fault or an interruption */
    COUNT_REHEARSED, /* by a twin, whose effects were undone before the real launch */
    COUNT_STOOD_IN,  /* by a twin that ran in the kernel's place, so there is no time */
} CountMethod;

/* What a twin counted. Short of the grid, the logged counts are estimates, already scaled to the whole launch. */
typedef enum Sampling { SAMPLING_GRID, SAMPLING_BLOCK, SAMPLING_WARP } Sampling;

typedef struct LogLaunch {
    uint32_t kernel, device, stream;
    Dim3 grid, block;
    uint32_t dynamic_shared_bytes;
    uint32_t blocks_per_sm, max_warps_per_sm; /* theoretical occupancy */
    uint32_t occupancy_limit;                 /* an OccupancyLimit */
    CountMethod method;
    uint32_t counts; /* LOG_UNKNOWN with COUNT_NONE */
    bool timed;      /* modelled on the cpu engine, measured on the gpu engine */
    uint64_t start_ns, duration_ns;
    uint32_t correlation; /* that of the LogEvent of the call that queued it; 0 for none */
    Sampling sampling;
} LogLaunch;

typedef enum NoteLevel {
    NOTE_INFO,
    NOTE_WARNING,
    NOTE_FAULT,   /* the program's own error, such as an illegal address */
    NOTE_REFUSAL, /* something we do not support: `lanewise run` exits with 125 */
} NoteLevel;

typedef struct LogNote {
    NoteLevel level;
    uint32_t kernel; /* LOG_UNKNOWN for the whole run */
    const char *message;
} LogNote;

typedef struct LogWriter LogWriter;

/* Starts a new log in a folder. A writer is thread-safe and keeps errno; a forked child opens its own.
 * After a failed write it drops further records, and log_read reports the cause. */
LogWriter *log_open(const char *folder, Engine engine, Error *error);
/* The same, for a second log of the process. */
LogWriter *log_open_companion(const char *folder, Engine engine, Error *error);
void log_close(LogWriter *log);
void log_device(LogWriter *log, const LogDevice *device);
uint32_t log_module(LogWriter *log, const char *ptx);
/* Before the counts that refer to it. */
void log_source(LogWriter *log, const LogSource *source);
/* Ignores kernel->id, and returns the id given. */
uint32_t log_kernel(LogWriter *log, const LogKernel *kernel);
/* Launches of a kernel with equal rows and cache counts share one set, and its first samples. */
uint32_t log_counts(LogWriter *log, uint32_t kernel, const CountSet *set);
void log_launch(LogWriter *log, const LogLaunch *launch);
/* Repeats of a note are dropped. Returns whether it was new. */
bool log_note(LogWriter *log, NoteLevel level, uint32_t kernel, const char *format, ...) PRINTF_LIKE(4, 5);

/* Defined in record/events.h. */
typedef struct LogName LogName;
typedef struct LogSite LogSite;
typedef struct LogEvent LogEvent;
typedef struct LogClock LogClock;
typedef struct LogMpiCall LogMpiCall;

/* Any hook may be NULL. Records are valid during the call. A hook that fails ends the reading. */
typedef struct LogVisitor {
    void *self;
    bool (*process)(void *self, const LogProcess *process, Error *error); /* first in each log */
    bool (*device)(void *self, const LogDevice *device, Error *error);
    bool (*module)(void *self, const LogModule *module, Error *error);
    bool (*kernel)(void *self, const LogKernel *kernel, Error *error);
    bool (*counts)(void *self, const LogCounts *counts, Error *error);
    bool (*launch)(void *self, const LogLaunch *launch, Error *error);
    bool (*note)(void *self, const LogNote *note, Error *error);
    bool (*source)(void *self, const LogSource *source, Error *error);
    bool (*name)(void *self, const LogName *name, Error *error);
    bool (*site)(void *self, const LogSite *site, Error *error);
    bool (*event)(void *self, const LogEvent *event, Error *error);
    bool (*clock)(void *self, const LogClock *clock, Error *error);
    bool (*mpi_call)(void *self, const LogMpiCall *call, Error *error);
} LogVisitor;

/* Reads every log of a folder, oldest first, each up to its last whole record. A log that its writer could
 * not finish, as on a full disk, ends with a NOTE_REFUSAL that says so. */
bool log_read(const char *folder, const LogVisitor *visitor, Error *error);
