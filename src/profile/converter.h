/* What the parts of convert_logs share. */
#pragma once

#include "base/map.h"
#include "profile/database.h"
#include "profile/draft.h"
#include "profile/schema.h"
#include "profile/sites.h"

typedef struct StoredModule {
    PtxModule *ptx; /* NULL if it does not parse, and then it has no counts */
    bool *listed;   /* by instruction: whether the table `instruction` has its row */
} StoredModule;

typedef struct KernelIds {
    uint64_t kernel, module; /* 0 for no module */
    uint64_t sets;           /* how many of its count sets this log has had */
} KernelIds;

/* The sum of the counts of many launches of one shape. */
typedef struct Pool {
    uint64_t id; /* as a count set */
    KernelIds ids;
    uint64_t launches, awaited;
    CountSet sum;
} Pool;

/* A log's count set goes into a pool so many times. */
typedef struct Share {
    uint32_t log, set, pool, times;
} Share;

/* Ids in the profile count from 1, so a new entry of a Map has none yet. */
typedef struct Converter {
    sqlite3 *db;
    struct {
        sqlite3_stmt *run, *argument, *process, *clock, *device, *source, *module, *instruction, *kernel, *count_set,
            *counts, *sample, *cache, *cache_counts, *reuse, *shape, *launch, *site, *activity, *event, *mpi_call,
            *note;
    } insert;
    ProfileTally *tally;
    VEC(StoredModule) modules;
    Map process_ids, module_ids, kernel_ids, source_ids, device_ids, shape_ids, site_ids, activity_ids;
    Map real_sources; /* from a source's path with links followed to its id */
    Map given_texts;  /* from a source's path to the text that a log holds of it */
    Map names, kernel_symbols;
    VEC(Stack) stacks;    /* by site id */
    VEC(LogClock) clocks; /* by process id; zeroed until one is known */
    uint64_t count_sets;
    VEC(Pool) pools;
    VEC(Share) shares;
    Map pool_positions;
    bool has_estimates;
    Arena arena;
    struct {                                /* from the ids of the log being read */
        VEC(uint64_t) modules, sites, sets; /* a set that goes into pools is 0 */
        VEC(KernelIds) kernels;
        VEC(const char *) names;
        uint64_t process;
        uint32_t number; /* from 1, in the order read */
        Engine engine;
    } log;
} Converter;

bool converter_add_run_note(Converter *self, NoteLevel level, const char *message, Error *error);
/* Says why the database failed. */
bool converter_fail(const Converter *self, Error *error);

#define INSERT(self, error, table, ...)                                                      \
    (database_insert((self)->db, &(self)->insert.table, #table, (const Cell[]){__VA_ARGS__}, \
                     COUNT_OF(((const Cell[]){__VA_ARGS__}))) ||                             \
     converter_fail(self, error))

#define NEXT_ID ((Cell){CELL_NULL, 0, NULL})

static inline Cell cell_known(uint32_t value)
{
    return cell_integer_if(value != LOG_UNKNOWN, value);
}

static inline Cell cell_id(uint64_t id)
{
    return cell_integer_if(id != 0, id);
}

/* A driver that lost a timestamp gives an end before the start. */
static inline bool is_a_time(uint64_t start_ns, uint64_t duration_ns)
{
    return start_ns <= INT64_MAX && duration_ns <= INT64_MAX;
}

/* Gives the key's id, and returns whether the key is new. */
static inline bool intern(Map *ids, const void *key, size_t length, uint64_t *id)
{
    uint64_t *entry = map_entry(ids, key, length);
    const bool is_new = *entry == 0;
    if (is_new)
        *entry = ids->count;
    *id = *entry;
    return is_new;
}

/* Hooks of a LogVisitor, in convert_code.c. */
bool convert_source(void *context, const LogSource *source, Error *error);
bool convert_module(void *context, const LogModule *module, Error *error);
bool convert_kernel(void *context, const LogKernel *kernel, Error *error);
bool convert_counts(void *context, const LogCounts *counts, Error *error);
bool converter_add_set(Converter *self, uint64_t id, KernelIds ids, uint64_t launches, const CountSet *set,
                       Error *error);
/* Gives the id of the source at a path, whose text it stores the first time. */
bool converter_add_source(Converter *self, const char *path, uint64_t *id, Error *error);

/* In convert_pools.c. The first gives the id of the count set that the launch has a share in. */
uint64_t converter_pool_launch(Converter *self, const LogLaunch *launch, uint64_t shape);
bool converter_add_pools(Converter *self, const char *log_folder, Error *error);

/* In convert_events.c. */
bool convert_name(void *context, const LogName *name, Error *error);
bool convert_site(void *context, const LogSite *site, Error *error);
bool convert_event(void *context, const LogEvent *event, Error *error);
bool convert_clock(void *context, const LogClock *clock, Error *error);
bool convert_mpi_call(void *context, const LogMpiCall *call, Error *error);
/* After the last log, when all kernels are known. */
bool converter_add_sites(Converter *self, Error *error);
