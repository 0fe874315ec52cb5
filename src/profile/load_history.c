/* Reads the events, with their times still on each process's own clock. */
#include "profile/loader.h"

const Activity *loader_add_activity(Loader *self, Activity activity)
{
    History *history = &self->profile->history;
    activity.index = (uint32_t)history->activities.count;
    Activity *kept = arena_copy(&self->profile->arena, &activity, 1, sizeof activity);
    VEC_PUSH(history->activities, kept);
    return kept;
}

static void read_clocks(Loader *self)
{
    for (Row row = reader_query(&self->reader, "SELECT process, own_ns, wall_ns FROM clock"); row_next(&row);) {
        const HistoryProcess *process = loader_reference(self, &row, &self->file.processes);
        if (!process)
            return;
        self->clocks.items[process->index].own_ns = row_integer(&row);
        self->clocks.items[process->index].wall_ns = row_integer(&row);
    }
}

static void read_sites(Loader *self)
{
    for (Row row = reader_query(&self->reader, "SELECT id, function, source, line FROM site"); row_next(&row);) {
        const uint64_t id = row_integer(&row);
        HostSite site = {.function = loader_text(self, row_optional_text(&row))};
        site.source = row_skip_null(&row) ? NULL : loader_reference(self, &row, &self->file.sources);
        site.line = site.source ? row_small(&row) : LOG_UNKNOWN;
        uint64_t *address = loader_known(self, (Key){'h', {(uintptr_t)site.source, site.line}, site.function});
        if (!*address && (site.function || site.source))
            *address = (uintptr_t)arena_copy(&self->profile->arena, &site, 1, sizeof site);
        loader_define(&self->file.sites, id, (const void *)(uintptr_t)*address);
    }
}

static void read_activities(Loader *self)
{
    Row row = reader_query(&self->reader, "SELECT id, process, kind, name, thread, device, stream, site, direction,"
                                          " memory FROM activity");
    while (row_next(&row)) {
        const uint64_t id = row_integer(&row);
        Activity activity = {.process = loader_reference(self, &row, &self->file.processes), .entry = LOG_UNKNOWN};
        activity.kind = (EventKind)row_word(&row, &kind_words);
        activity.name = loader_text(self, row_skip_null(&row) ? "" : row_text(&row));
        activity.thread = row_small(&row);
        activity.device = row_small(&row);
        activity.stream = row_small(&row);
        activity.site = row_skip_null(&row) ? NULL : loader_reference(self, &row, &self->file.sites);
        activity.direction = (Direction)row_optional_word(&row, &direction_words);
        activity.memory = (MemoryKind)row_optional_word(&row, &memory_words);
        loader_define(&self->file.activities, id, loader_add_activity(self, activity));
    }
}

static void read_mpi_calls(Loader *self)
{
    History *history = &self->profile->history;
    Row row = reader_query(
        &self->reader,
        "SELECT activity, start_ns, duration_ns, role, wall_ns, wall_duration_ns FROM mpi_call ORDER BY id");
    while (row_next(&row)) {
        Span span = {.what = loader_reference(self, &row, &self->file.activities)};
        span.start_ns = row_integer(&row);
        span.duration_ns = row_integer(&row);
        MpiCall call = {.span = history->spans.count, .role = (MpiRole)row_word(&row, &role_words)};
        call.wall_start_ns = row_integer(&row);
        call.wall_end_ns = call.wall_start_ns + row_integer(&row);
        VEC_PUSH(history->spans, span);
        VEC_PUSH(self->mpi_calls, call);
    }
}

void load_events(Loader *self)
{
    if (!self->wants_history || !reader_has_table(&self->reader, "event"))
        return;
    read_clocks(self);
    read_sites(self);
    read_activities(self);
    if (reader_has_table(&self->reader, "mpi_call"))
        read_mpi_calls(self);
    Row row = reader_query(
        &self->reader, "SELECT activity, start_ns, duration_ns, correlation, bytes, address FROM event ORDER BY id");
    while (row_next(&row)) {
        Span span = {.what = loader_reference(self, &row, &self->file.activities)};
        span.start_ns = row_integer(&row);
        span.duration_ns = row_integer(&row);
        span.correlation = (uint32_t)row_bits(&row);
        span.bytes = row_bits(&row);
        span.address = row_bits(&row);
        VEC_PUSH(self->profile->history.spans, span);
    }
}
