/* Logs in, tables out. Each log numbers its own modules, kernels and count sets; here they get ids for the
 * whole run, and equal modules and kernels of several processes become one. */
#include "profile/convert.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "profile/converter.h"
#include "ptx/parse.h"

bool converter_fail(const Converter *self, Error *error)
{
    const int status = sqlite3_errcode(self->db);
    int cause = 0;
    sqlite3_file_control(self->db, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    if (status == SQLITE_FULL)
        cause = ENOSPC;
    return error_set(error, "%s", cause ? strerror(cause) : sqlite3_errmsg(self->db));
}

static Cell cell_unless_empty(const char *text)
{
    return cell_text(*text ? text : NULL);
}

/* The log of a process's MPI calls joins that of its engine, if it has one. */
static bool on_process(void *context, const LogProcess *process, Error *error)
{
    Converter *self = context;
    self->log.modules.count = self->log.kernels.count = self->log.names.count = self->log.sites.count = 0;
    self->log.sets.count = 0;
    self->log.number++;
    self->log.engine = process->engine;
    uint64_t *id = map_entry(&self->process_ids, &process->image, sizeof process->image);
    const bool is_new = !process->is_companion || !*id;
    if (is_new) {
        VEC_PUSH(self->clocks, (LogClock){0});
        *id = self->clocks.count;
    }
    self->log.process = *id;
    self->tally->processes += !process->is_companion;
    return !is_new || INSERT(self, error, process, cell_integer(*id), cell_known(process->pid),
                             cell_text(vocabulary_word(&engine_words, process->engine)), cell_known(process->parent),
                             cell_unless_empty(process->program), cell_unless_empty(process->host),
                             cell_unless_empty(process->job), cell_known(process->rank), cell_known(process->ranks));
}

static bool add_device(Converter *self, const LogDevice *device, uint64_t *id, Error *error)
{
    const uint64_t key[] = {self->log.process, device->ordinal};
    return !intern(&self->device_ids, key, sizeof key, id) ||
           INSERT(self, error, device, cell_integer(*id), cell_integer(self->log.process), cell_known(device->ordinal),
                  cell_text(device->name), cell_known(device->sm), cell_known(device->multiprocessors));
}

static bool on_device(void *context, const LogDevice *device, Error *error)
{
    uint64_t id;
    return add_device(context, device, &id, error);
}

/* One odd record from a driver must not make the whole profile unreadable. */
static Dim3 within(Dim3 size, Dim3 most)
{
    return (Dim3){MIN_OF(MAX_OF(size.x, 1), most.x), MIN_OF(MAX_OF(size.y, 1), most.y),
                  MIN_OF(MAX_OF(size.z, 1), most.z)};
}

static bool add_shape(Converter *self, const LogLaunch *launch, uint64_t *id, Error *error)
{
    const uint64_t kernel = self->log.kernels.items[launch->kernel].kernel;
    const Dim3 grid = within(launch->grid, LARGEST_GRID), block = within(launch->block, LARGEST_BLOCK);
    const uint64_t key[] = {self->log.process,
                            launch->device,
                            kernel,
                            grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            launch->dynamic_shared_bytes,
                            launch->blocks_per_sm,
                            launch->max_warps_per_sm,
                            launch->occupancy_limit};
    if (!intern(&self->shape_ids, key, sizeof key, id))
        return true;
    uint64_t device;
    const LogDevice if_undescribed = {launch->device, NULL, LOG_UNKNOWN, LOG_UNKNOWN};
    return add_device(self, &if_undescribed, &device, error) &&
           INSERT(self, error, shape, cell_integer(*id), cell_integer(kernel), cell_integer(device),
                  cell_integer(grid.x), cell_integer(grid.y), cell_integer(grid.z), cell_integer(block.x),
                  cell_integer(block.y), cell_integer(block.z), cell_known(launch->dynamic_shared_bytes),
                  cell_known(launch->blocks_per_sm), cell_known(launch->max_warps_per_sm),
                  cell_text(vocabulary_word(&limit_words, launch->occupancy_limit)));
}

static bool on_launch(void *context, const LogLaunch *launch, Error *error)
{
    Converter *self = context;
    const bool counted = launch->method != COUNT_NONE && launch->counts != LOG_UNKNOWN;
    const bool timed = launch->timed && is_a_time(launch->start_ns, launch->duration_ns);
    const char *sampling = counted ? vocabulary_word(&sampling_words, launch->sampling) : NULL;
    self->has_estimates |= sampling != NULL;
    self->tally->launches++;
    uint64_t shape;
    if (!add_shape(self, launch, &shape, error))
        return false;
    uint64_t set = counted ? self->log.sets.items[launch->counts] : 0;
    if (counted && !set)
        set = converter_pool_launch(self, launch, shape);
    return INSERT(self, error, launch, NEXT_ID, cell_integer(shape), cell_known(launch->stream),
                  cell_integer_if(timed, launch->start_ns), cell_integer_if(timed, launch->duration_ns), cell_id(set),
                  cell_text(counted ? vocabulary_word(&method_words, launch->method) : NULL), cell_text(sampling),
                  cell_id(launch->correlation));
}

static bool on_note(void *context, const LogNote *note, Error *error)
{
    Converter *self = context;
    self->tally->faults += note->level == NOTE_FAULT;
    self->tally->refusals += note->level == NOTE_REFUSAL;
    const uint64_t kernel = note->kernel < self->log.kernels.count ? self->log.kernels.items[note->kernel].kernel : 0;
    return INSERT(self, error, note, NEXT_ID, cell_id(self->log.process), cell_id(kernel),
                  cell_text(vocabulary_word(&level_words, note->level)), cell_text(note->message));
}

bool converter_add_run_note(Converter *self, NoteLevel level, const char *message, Error *error)
{
    return INSERT(self, error, note, NEXT_ID, cell_id(0), cell_id(0), cell_text(vocabulary_word(&level_words, level)),
                  cell_text(message));
}

static bool add_run(Converter *self, const ProfileRun *run, Error *error)
{
    char *directory = run->directory ? alloc_string(run->directory) : getcwd(NULL, 0);
    bool ok = INSERT(self, error, run, cell_text("lanewise " LW_VERSION), cell_integer((uint64_t)time(NULL)),
                     cell_text(directory), cell_known(run->exit_status), cell_integer_if(run->is_rank, run->rank));
    free(directory);
    for (size_t i = 0; ok && run->command[i]; i++)
        ok = INSERT(self, error, argument, cell_integer(i), cell_text(run->command[i]));
    return ok && (!run->warning || converter_add_run_note(self, NOTE_WARNING, run->warning, error));
}

static bool execute(Converter *self, const char *sql, Error *error)
{
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || converter_fail(self, error);
}

static bool begin(Converter *self, const char *path, Error *error)
{
    if (database_open(path, true, &self->db) != SQLITE_OK)
        return error_set(error, "%s", sqlite3_errmsg(self->db));
    /* A failed draft is thrown away whole, so it needs no journal. */
    char *sql = string_printf("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                              "PRAGMA application_id = %d;\n%s",
                              SCHEMA_APPLICATION_ID, schema_sql);
    const bool ok = execute(self, sql, error);
    free(sql);
    return ok;
}

static bool commit(Converter *self, Error *error)
{
    char *sql = string_printf("PRAGMA user_version = %d; COMMIT",
                              self->has_estimates || self->pools.count ? SCHEMA_SECOND : SCHEMA_FIRST);
    const bool ok = execute(self, sql, error);
    free(sql);
    return ok;
}

static void converter_free(Converter *self)
{
    for (sqlite3_stmt *statement; self->db && (statement = sqlite3_next_stmt(self->db, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(self->db);
    VEC_EACH (module, self->modules) {
        if (module->ptx)
            ptx_module_free(module->ptx);
        free(module->listed);
    }
    VEC_FREE(self->modules);
    VEC_FREE(self->log.modules);
    VEC_FREE(self->log.kernels);
    VEC_FREE(self->log.names);
    VEC_FREE(self->log.sites);
    VEC_FREE(self->log.sets);
    VEC_EACH (pool, self->pools)
        count_set_free(&pool->sum);
    VEC_FREE(self->pools);
    VEC_FREE(self->shares);
    VEC_FREE(self->stacks);
    VEC_FREE(self->clocks);
    Map *const maps[] = {&self->module_ids,    &self->kernel_ids, &self->source_ids,     &self->device_ids,
                         &self->shape_ids,     &self->site_ids,   &self->activity_ids,   &self->real_sources,
                         &self->given_texts,   &self->names,      &self->kernel_symbols, &self->process_ids,
                         &self->pool_positions};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    arena_free(&self->arena);
}

bool convert_logs(const char *path, const char *log_folder, const ProfileRun *run, ProfileTally *tally, Error *error)
{
    Converter self = {.tally = tally};
    const LogVisitor visitor = {.self = &self,
                                .process = on_process,
                                .device = on_device,
                                .module = convert_module,
                                .kernel = convert_kernel,
                                .counts = convert_counts,
                                .launch = on_launch,
                                .note = on_note,
                                .source = convert_source,
                                .name = convert_name,
                                .site = convert_site,
                                .event = convert_event,
                                .clock = convert_clock,
                                .mpi_call = convert_mpi_call};
    const bool ok = begin(&self, path, error) && add_run(&self, run, error) && log_read(log_folder, &visitor, error) &&
                    converter_add_pools(&self, log_folder, error) && converter_add_sites(&self, error) &&
                    commit(&self, error);
    converter_free(&self);
    return ok;
}
