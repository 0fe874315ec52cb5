/* Tables in, a Profile out. What is equal in several files becomes one. */
#include "profile/load.h"

#include "base/hash.h"
#include "profile/loader.h"
#include "profile/places.h"
#include "ptx/parse.h"

static void read_run(Loader *self)
{
    ProfileCommand command = {.writer = "", .exit_status = LOG_UNKNOWN, .rank = LOG_UNKNOWN};
    for (Row row = reader_select(&self->reader, "writer, exit_status", "rank", "run", ""); row_next(&row);) {
        command.writer = loader_text(self, row_text(&row));
        command.exit_status = row_small(&row);
        command.rank = row_small(&row);
    }
    for (Row row = reader_query(&self->reader, "SELECT text FROM argument ORDER BY position"); row_next(&row);)
        VEC_PUSH(command.arguments, loader_text(self, row_text(&row)));
    VEC_PUSH(self->profile->commands, command);
    self->file.rank = (RankFile){self->reader.path, NULL, command.rank, LOG_UNKNOWN};
}

static void read_processes(Loader *self)
{
    Profile *profile = self->profile;
    Row row = reader_select(&self->reader, "id, engine, pid", "parent, rank, ranks, host, job, program", "process", "");
    while (row_next(&row)) {
        HistoryProcess *process = ARENA_NEW(&profile->arena, HistoryProcess, 1);
        loader_define(&self->file.processes, row_integer(&row), process);
        process->index = (uint32_t)profile->processes++;
        process->engine = (Engine)row_word(&row, &engine_words);
        process->pid = row_small(&row);
        process->parent = row_small(&row);
        process->rank = row_small(&row);
        process->ranks = row_small(&row);
        process->host = loader_text(self, row_optional_text(&row));
        process->job = loader_text(self, row_optional_text(&row));
        process->program = loader_text(self, row_optional_text(&row));
        if (process->rank == self->file.rank.rank) {
            self->file.rank.job = process->job;
            self->file.rank.ranks = process->ranks;
        }
        profile->engines |= 1u << process->engine;
        if (self->wants_history) {
            VEC_PUSH(profile->history.processes, process);
            VEC_PUSH(self->clocks, (LogClock){0});
        }
    }
}

static void read_devices(Loader *self)
{
    Row row = reader_query(&self->reader, "SELECT id, process, ordinal, name, sm, multiprocessors FROM device");
    while (row_next(&row)) {
        ProcessDevice *place = ARENA_NEW(&self->profile->arena, ProcessDevice, 1);
        loader_define(&self->file.devices, row_integer(&row), place);
        place->process = loader_reference(self, &row, &self->file.processes);
        if (!place->process)
            return;
        place->ordinal = row_small(&row);
        ProfileDevice device = {.engine = place->process->engine};
        device.name = loader_text(self, row_optional_text(&row));
        device.sm = row_small(&row);
        device.multiprocessors = row_small(&row);
        uint64_t *address =
            loader_known(self, (Key){'d', {device.engine, device.sm, device.multiprocessors}, device.name});
        if (!*address) {
            ProfileDevice *kept = arena_copy(&self->profile->arena, &device, 1, sizeof device);
            VEC_PUSH(self->profile->devices, kept);
            *address = (uintptr_t)kept;
        }
        place->device = (const ProfileDevice *)(uintptr_t)*address;
    }
}

static void read_sources(Loader *self)
{
    Arena *arena = &self->profile->arena;
    for (Row row = reader_query(&self->reader, "SELECT id, path, text FROM source"); row_next(&row);) {
        const uint64_t id = row_integer(&row);
        const char *path = loader_text(self, row_text(&row)), *text = row_optional_text(&row);
        const uint64_t digest = text ? hash_bytes(text, strlen(text), 0) : 0;
        uint64_t *address = loader_known(self, (Key){'s', {digest}, path});
        if (!*address)
            *address =
                (uintptr_t)source_add(self->profile, path, text ? arena_string(arena, text, strlen(text)) : NULL);
        *map_entry(&self->file.source_paths, path, strlen(path)) = *address;
        loader_define(&self->file.sources, id, (const void *)(uintptr_t)*address);
    }
}

static ProfileModule *add_module(Profile *profile, PtxModule *ptx)
{
    ProfileModule *module = ARENA_NEW(&profile->arena, ProfileModule, 1);
    module->ptx = ptx;
    module->listing = source_add(profile, NULL, ptx->text);
    module->file_of = ARENA_NEW(&profile->arena, const Source *, ptx->location_count);
    module->owner_of = ARENA_NEW(&profile->arena, const PtxFunction *, ptx->insn_count);
    for (uint32_t f = 0; f < ptx->function_count; f++)
        for (uint32_t i = 0; i < ptx->functions[f]->insn_count; i++)
            module->owner_of[ptx->functions[f]->insns[i].index] = ptx->functions[f];
    VEC_PUSH(profile->modules, module);
    return module;
}

static void link_sources(const Loader *self, const ProfileModule *module)
{
    for (uint32_t i = 0; i < module->ptx->location_count; i++) {
        const char *path = module->ptx->locations[i].file;
        const uint64_t *source = path ? map_find(&self->file.source_paths, path, strlen(path)) : NULL;
        if (source && !module->file_of[i])
            module->file_of[i] = (const Source *)(uintptr_t)*source;
    }
}

/* One short declaration can stand for many variables, or for a long initialiser. */
static uint64_t unfolded_bytes(const PtxModule *ptx)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < ptx->variable_count; i++)
        bytes += sizeof(PtxVariable) + ptx->variables[i]->initial_size;
    return bytes;
}

/* PTX that does not parse is no damage by itself: the gpu engine still times its kernels. */
static void read_modules(Loader *self)
{
    for (Row row = reader_query(&self->reader, "SELECT id, ptx FROM module"); row_next(&row);) {
        const uint64_t id = row_integer(&row);
        const char *text = row_text(&row);
        const size_t length = strlen(text);
        uint64_t *address = loader_known(self, (Key){'m', {length, hash_bytes(text, length, 0)}, NULL});
        PtxModule *ptx = *address ? NULL : ptx_parse(text, length, &(Error){0});
        if (ptx) {
            reader_spend(&self->reader, unfolded_bytes(ptx));
            *address = (uintptr_t)add_module(self->profile, ptx);
        }
        if (*address)
            link_sources(self, (const ProfileModule *)(uintptr_t)*address);
        loader_define(&self->file.modules, id, (const void *)(uintptr_t)*address);
    }
}

/* Counts mean nothing unless we number the instructions as the writer did. */
static void check_instructions(Loader *self)
{
    Row row = reader_query(&self->reader, "SELECT module, number, mnemonic FROM instruction");
    while (row_next(&row)) {
        const ProfileModule *module = loader_reference(self, &row, &self->file.modules);
        const uint64_t number = row_integer(&row);
        if (!module || number >= module->ptx->insn_count ||
            strcmp(module->ptx->insns[number].mnemonic, row_text(&row)) != 0)
            reader_damaged(&self->reader, "its PTX is not the one that was counted");
    }
}

static void read_kernels(Loader *self)
{
    Row row = reader_query(&self->reader, "SELECT id, module, symbol, name, registers, static_shared_bytes,"
                                          " local_bytes FROM kernel");
    while (row_next(&row)) {
        const uint64_t id = row_integer(&row);
        ProfileKernel kernel = {.index = (uint32_t)self->profile->kernels.count};
        kernel.module = row_skip_null(&row) ? NULL : loader_reference(self, &row, &self->file.modules);
        kernel.symbol = loader_text(self, row_text(&row));
        kernel.name = loader_text(self, row_text(&row));
        kernel.registers = row_small(&row);
        kernel.static_shared_bytes = row_small(&row);
        kernel.local_bytes = row_small(&row);
        uint64_t *address = loader_known(
            self, (Key){'k', {(uintptr_t)kernel.module, kernel.registers, kernel.static_shared_bytes}, kernel.symbol});
        if (!*address) {
            ProfileKernel *kept = arena_copy(&self->profile->arena, &kernel, 1, sizeof kernel);
            VEC_PUSH(self->profile->kernels, kept);
            *address = (uintptr_t)kept;
        }
        loader_define(&self->file.kernels, id, (const void *)(uintptr_t)*address);
    }
    for (row = reader_select(&self->reader, "id, kernel", "launches", "count_set", ""); row_next(&row);) {
        const uint64_t id = row_integer(&row);
        loader_define(&self->file.sets, id, loader_reference(self, &row, &self->file.kernels));
        const uint64_t launches = row_optional_integer(&row);
        if (launches > 1)
            *map_entry(&self->file.pool_sizes, &id, sizeof id) = launches;
    }
}

static void read_notes(Loader *self)
{
    for (Row row = reader_query(&self->reader, "SELECT kernel, level, message FROM note ORDER BY id");
         row_next(&row);) {
        const ProfileKernel *kernel = row_skip_null(&row) ? NULL : loader_reference(self, &row, &self->file.kernels);
        const NoteLevel level = (NoteLevel)row_word(&row, &level_words);
        const char *message = loader_text(self, row_text(&row));
        uint64_t *position = loader_known(self, (Key){'n', {level}, message});
        if (!*position) {
            VEC_PUSH(self->profile->notes, (ProfileNote){.level = level, .message = message});
            *position = self->profile->notes.count;
        }
        const uint64_t note = *position - 1;
        if (kernel && (*loader_known(self, (Key){'N', {note, kernel->index}, NULL}))++ == 0)
            VEC_PUSH(self->profile->notes.items[note].kernels, kernel);
    }
}

static bool read_file(Loader *self, const char *path, Error *error)
{
    static void (*const steps[])(Loader *) = {read_run,     read_processes,     read_devices, read_sources,
                                              read_modules, check_instructions, read_kernels, load_shapes,
                                              load_events,  load_launches,      load_counts,  read_notes};
    const bool opened = reader_open(&self->reader, path, error);
    for (size_t i = 0; opened && i < COUNT_OF(steps) && !self->reader.failed; i++)
        steps[i](self);
    reader_close(&self->reader);
    if (opened && self->file.rank.rank != LOG_UNKNOWN)
        VEC_PUSH(self->rank_files, self->file.rank);
    Map *const maps[] = {&self->file.processes,    &self->file.devices,       &self->file.sources,
                         &self->file.source_paths, &self->file.modules,       &self->file.kernels,
                         &self->file.sets,         &self->file.shapes,        &self->file.sites,
                         &self->file.activities,   &self->file.use_positions, &self->file.launch_activities,
                         &self->file.pool_sizes};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    VEC_FREE(self->file.uses);
    memset(&self->file, 0, sizeof self->file);
    return opened && !self->reader.failed;
}

/* A launch that was cut short would spoil the mean of those that finished. */
static void finish_entry(ProfileEntry *entry, LaunchSum *unfinished, Arena *arena)
{
    entry->partial = entry->sum.launches == 0;
    if (entry->partial) {
        entry->sum = *unfinished;
        *unfinished = (LaunchSum){0};
    }
    if (entry->sum.counts.rows.count) {
        entry->totals = totals_of(entry->kernel->module->ptx, &entry->sum.counts);
        entry->places = places_of(entry, arena);
    }
}

static Profile *load(const char *const *paths, size_t path_count, bool wants_history, Error *error)
{
    Profile *profile = alloc_zeroed(1, sizeof *profile);
    Loader self = {.profile = profile, .wants_history = wants_history};
    bool ok = true;
    for (size_t i = 0; ok && i < path_count; i++)
        ok = read_file(&self, paths[i], error);
    for (size_t i = 0; i < self.unfinished.count; i++) {
        if (ok)
            finish_entry(&profile->entries.items[i], &self.unfinished.items[i], &profile->arena);
        count_set_free(&self.unfinished.items[i].counts);
    }
    if (ok) {
        note_on_ranks(&self);
        history_align(&profile->history, self.clocks.items, &self.mpi_calls);
    }
    VEC_FREE(self.rank_files);
    VEC_FREE(self.mpi_calls);
    VEC_FREE(self.clocks);
    VEC_FREE(self.unfinished);
    map_free(&self.known);
    if (!ok) {
        profile_free(profile);
        return NULL;
    }
    sources_name(profile);
    return profile;
}

Profile *profile_load(const char *const *paths, size_t path_count, Error *error)
{
    return load(paths, path_count, false, error);
}

Profile *profile_load_history(const char *const *paths, size_t path_count, Error *error)
{
    return load(paths, path_count, true, error);
}
