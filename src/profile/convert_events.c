/* The tables of the timeline: clocks, activities, events and the host lines that they came from. */
#include "profile/converter.h"

bool convert_name(void *context, const LogName *name, Error *error)
{
    (void)error;
    Converter *self = context;
    const size_t length = strlen(name->text);
    uint64_t *kept = map_entry(&self->names, name->text, length);
    if (!*kept)
        *kept = (uintptr_t)arena_string(&self->arena, name->text, length);
    VEC_PUSH(self->log.names, (const char *)(uintptr_t)*kept);
    return true;
}

bool convert_site(void *context, const LogSite *site, Error *error)
{
    (void)error;
    Converter *self = context;
    StackFrame frames[SITE_FRAMES];
    for (uint32_t i = 0; i < site->frame_count; i++)
        frames[i] = (StackFrame){self->log.names.items[site->frames[i].object], site->frames[i].offset};
    uint64_t id = 0;
    if (site->frame_count && intern(&self->site_ids, frames, site->frame_count * sizeof *frames, &id))
        VEC_PUSH(self->stacks,
                 (Stack){arena_copy(&self->arena, frames, site->frame_count, sizeof *frames), site->frame_count});
    VEC_PUSH(self->log.sites, id);
    return true;
}

static bool add_activity(Converter *self, const LogEvent *event, uint64_t *id, Error *error)
{
    const char *name = event->name == LOG_UNKNOWN ? NULL : self->log.names.items[event->name];
    const uint64_t process = self->log.process;
    const uint64_t site = event->site == LOG_UNKNOWN ? 0 : self->log.sites.items[event->site];
    const uint64_t key[] = {process,       event->kind, (uintptr_t)name,  event->thread, event->device,
                            event->stream, site,        event->direction, event->memory};
    return !intern(&self->activity_ids, key, sizeof key, id) ||
           INSERT(self, error, activity, cell_integer(*id), cell_integer(process),
                  cell_text(vocabulary_word(&kind_words, event->kind)), cell_text(name), cell_known(event->thread),
                  cell_known(event->device), cell_known(event->stream), cell_id(site),
                  cell_text(vocabulary_word(&direction_words, event->direction)),
                  cell_text(vocabulary_word(&memory_words, event->memory)));
}

bool convert_event(void *context, const LogEvent *event, Error *error)
{
    Converter *self = context;
    self->tally->copies += event->kind == EVENT_COPY;
    uint64_t activity;
    return !is_a_time(event->start_ns, event->duration_ns) ||
           (add_activity(self, event, &activity, error) &&
            INSERT(self, error, event, NEXT_ID, cell_integer(activity), cell_integer(event->start_ns),
                   cell_integer(event->duration_ns), cell_id(event->correlation), cell_id(event->bytes),
                   cell_id(event->address)));
}

bool convert_clock(void *context, const LogClock *clock, Error *error)
{
    Converter *self = context;
    LogClock *known = &self->clocks.items[self->log.process - 1];
    if (known->wall_ns || !clock->wall_ns || !is_a_time(clock->own_ns, clock->wall_ns))
        return true;
    *known = *clock;
    return INSERT(self, error, clock, cell_integer(self->log.process), cell_integer(clock->own_ns),
                  cell_integer(clock->wall_ns));
}

bool convert_mpi_call(void *context, const LogMpiCall *call, Error *error)
{
    Converter *self = context;
    const LogClock *clock = &self->clocks.items[self->log.process - 1];
    /* CUPTI's clock cannot be read before CUDA starts, so under the gpu engine the calls come on the host's. */
    const uint64_t start_ns =
        call->start.own_ns + (self->log.engine == ENGINE_GPU ? clock->own_ns - clock->wall_ns : 0);
    const LogEvent event = {.kind = EVENT_MPI,
                            .name = call->name,
                            .thread = call->thread,
                            .device = LOG_UNKNOWN,
                            .stream = LOG_UNKNOWN,
                            .site = call->site};
    uint64_t activity;
    return !is_a_time(start_ns, call->duration_ns) || !is_a_time(call->start.wall_ns, call->wall_duration_ns) ||
           (add_activity(self, &event, &activity, error) &&
            INSERT(self, error, mpi_call, NEXT_ID, cell_integer(activity), cell_integer(start_ns),
                   cell_integer(call->duration_ns), cell_text(vocabulary_word(&role_words, call->role)),
                   cell_integer(call->start.wall_ns), cell_integer(call->wall_duration_ns)));
}

/* The host's compiler and nvcc may spell one file's path in two ways. */
static bool add_host_source(Converter *self, const char *path, uint64_t *id, Error *error)
{
    char *real = realpath(path, NULL);
    const uint64_t *known = real ? map_find(&self->real_sources, real, strlen(real)) : NULL;
    free(real);
    if (known)
        *id = *known;
    return known || converter_add_source(self, path, id, error);
}

bool converter_add_sites(Converter *self, Error *error)
{
    SiteFinder finder = {.kernel_symbols = &self->kernel_symbols};
    bool ok = true;
    for (size_t i = 0; ok && i < self->stacks.count; i++) {
        const FoundSite site = site_find(&finder, self->stacks.items[i]);
        uint64_t source = 0;
        ok = (!site.path || add_host_source(self, site.path, &source, error)) &&
             INSERT(self, error, site, cell_integer(i + 1), cell_text(site.function), cell_id(source),
                    cell_id(site.line));
    }
    if (ok && finder.lacks_reader)
        ok = converter_add_run_note(self, NOTE_INFO,
                                    "calls have no host lines, since reading debug information takes libdw or "
                                    "addr2line; install elfutils or binutils",
                                    error);
    site_finder_free(&finder);
    return ok;
}
