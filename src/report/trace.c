/* Events are printed by hand, from a part that each activity has ready: a run may have millions. */
#include "report/trace.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/json_out.h"
#include "report/trace_tracks.h"

/* An arrow leads from a call to the first work that it queued. */
enum { FLOW_CALLED = 1, FLOW_WANTED, FLOW_STARTED, FLOW_ENDED };

typedef struct Trace {
    const Digest *digest;
    FILE *out;
    TraceTracks tracks;
    char **shared;    /* by activity: its name, its category and the start of its arguments */
    bool *is_shown;   /* by entry */
    Map flows;        /* by process and correlation */
    Map allocations;  /* by process and address: the span that made it */
    Map device_bytes; /* by pid */
} Trace;

static const char *category_of(EventKind kind)
{
    static const char *const CATEGORIES[] = {
        [EVENT_SYNC] = "sync",     [EVENT_ALLOCATE] = "allocate",   [EVENT_FREE] = "free",
        [EVENT_CALL] = "api",      [EVENT_RANGE] = "nvtx",          [EVENT_MARK] = "nvtx",
        [EVENT_MPI] = "mpi",       [EVENT_OVERHEAD] = "overhead",   [EVENT_COPY] = "memcpy",
        [EVENT_MEMSET] = "memset", [EVENT_MIGRATION] = "migration", [EVENT_UNLISTED] = "kernel",
        [EVENT_LAUNCH] = "kernel",
    };
    return CATEGORIES[kind];
}

static char *title_of(const Activity *what)
{
    switch (what->kind) {
    case EVENT_COPY: return string_printf("copy %s", direction_name(what->direction));
    case EVENT_MEMSET: return alloc_string("memset");
    case EVENT_MIGRATION: return string_printf("migration %s (%s)", direction_name(what->direction), what->name);
    case EVENT_UNLISTED: return symbol_name(what->name);
    default: return alloc_string(what->name);
    }
}

static void set_id(json_t *arguments, const char *name, uint32_t id)
{
    if (id != LOG_UNKNOWN)
        json_object_set_new(arguments, name, json_integer(id));
}

static void set_launch(json_t *arguments, const ProfileEntry *entry)
{
    const Dim3 grid = entry->grid, block = entry->block;
    json_object_set_new(arguments, "grid",
                        json_pack("[III]", (json_int_t)grid.x, (json_int_t)grid.y, (json_int_t)grid.z));
    json_object_set_new(arguments, "block",
                        json_pack("[III]", (json_int_t)block.x, (json_int_t)block.y, (json_int_t)block.z));
    set_id(arguments, "registers", entry->kernel->registers);
    set_id(arguments, "static_shared_bytes", entry->kernel->static_shared_bytes);
    set_id(arguments, "dynamic_shared_bytes", entry->dynamic_shared_bytes);
    if (entry_occupancy(entry) >= 0)
        json_object_set_new(arguments, "occupancy", json_real(entry_occupancy(entry)));
}

static json_t *arguments_of(const Profile *profile, const Activity *what)
{
    json_t *arguments = json_pack("{s:s}", "time_source", time_source_of(what->process->engine));
    set_id(arguments, "device", what->device);
    set_id(arguments, "stream", what->stream);
    if (what->kind == EVENT_LAUNCH)
        set_launch(arguments, &profile->entries.items[what->entry]);
    if (what->direction != DIRECTION_NONE)
        json_object_set_new(arguments, "direction", json_string(direction_name(what->direction)));
    if (what->memory != MEMORY_NONE)
        json_object_set_new(arguments, "memory", json_string(memory_kind_name(what->memory)));
    if (what->site && what->site->function)
        json_object_set_new(arguments, "function", json_out_string(what->site->function));
    if (what->site && what->site->source) {
        json_object_set_new(arguments, "file", json_out_string(what->site->source->name));
        set_id(arguments, "line", what->site->line);
    }
    return arguments;
}

/* The members of an object, with its arguments last and still open. */
static const char *shared_part(Trace *trace, const Activity *what)
{
    char **part = &trace->shared[what->index];
    if (!*part) {
        char *title = title_of(what);
        json_t *event = json_pack("{s:o, s:s, s:o}", "name", json_out_string(title), "cat", category_of(what->kind),
                                  "args", arguments_of(trace->digest->profile, what));
        *part = json_dumps(event, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
        (*part)[strlen(*part) - 2] = '\0';
        json_decref(event);
        free(title);
    }
    return *part + 1;
}

static void print_microseconds(FILE *out, const char *name, uint64_t ns)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%03u", name, ns / 1000, (unsigned)(ns % 1000));
}

static uint64_t flow_of(const Span *span)
{
    return (uint64_t)span->what->process->index << 32 | span->correlation;
}

static void print_flow(Trace *trace, const Span *span)
{
    const uint64_t id = flow_of(span);
    const bool is_call = span->what->kind <= EVENT_CALL;
    uint64_t *state = is_call || kind_is_on_device(span->what->kind) ? map_find(&trace->flows, &id, sizeof id) : NULL;
    if (!state || *state != (is_call ? FLOW_WANTED : FLOW_STARTED))
        return;
    ++*state;
    fprintf(trace->out, ",\"bind_id\":\"0x%" PRIx64 "\",\"flow_%s\":true", id, is_call ? "out" : "in");
}

static void print_span(Trace *trace, const Span *span)
{
    const EventKind kind = span->what->kind;
    const TracePlace place = trace_place(&trace->tracks, span);
    FILE *out = trace->out;
    trace_next_event(&trace->tracks);
    fprintf(out, "{\"ph\":%s,\"pid\":%u,\"tid\":%u", kind == EVENT_MARK ? "\"i\",\"s\":\"t\"" : "\"X\"", place.pid,
            place.tid);
    print_microseconds(out, "ts", span->start_ns);
    if (kind != EVENT_MARK)
        print_microseconds(out, "dur", span->duration_ns);
    print_flow(trace, span);
    putc(',', out);
    fputs(shared_part(trace, span->what), out);
    if (span->correlation && kind != EVENT_RANGE)
        fprintf(out, ",\"correlation\":%u", span->correlation);
    if (span->bytes)
        fprintf(out, ",\"bytes\":%" PRIu64, span->bytes);
    if (span->bytes && span->duration_ns && kind_is_on_device(kind))
        fprintf(out, ",\"throughput_gbs\":%.3f", (double)span->bytes / (double)span->duration_ns);
    if (span->address && kind != EVENT_MPI)
        fprintf(out, ",\"address\":\"0x%" PRIx64 "\"", span->address);
    fputs("}}", out);
}

/* A counter of the device memory that is allocated. */
static void print_memory(Trace *trace, const Span *span)
{
    const uint64_t key[] = {span->what->process->index, span->address};
    uint64_t *made_by = map_entry(&trace->allocations, key, sizeof key);
    const bool frees = span->what->kind == EVENT_FREE;
    const Span *allocation = frees ? (const Span *)(uintptr_t)*made_by : span;
    *made_by = frees ? 0 : (uintptr_t)span;
    if (!allocation || allocation->what->memory != MEMORY_DEVICE)
        return;
    const uint32_t pid = trace_group(&trace->tracks, span->what->process, allocation->what->device);
    uint64_t *bytes = map_entry(&trace->device_bytes, &pid, sizeof pid);
    *bytes += frees ? -allocation->bytes : allocation->bytes;
    trace_next_event(&trace->tracks);
    fprintf(trace->out, "{\"ph\":\"C\",\"name\":\"allocated\",\"pid\":%u,\"tid\":%u", pid, pid);
    print_microseconds(trace->out, "ts", span_end_ns(span));
    fprintf(trace->out, ",\"args\":{\"bytes\":%" PRIu64 "}}", *bytes);
}

static bool is_shown(const Trace *trace, const Activity *what)
{
    return what->kind == EVENT_LAUNCH ? trace->is_shown[what->entry] : what->kind != EVENT_MODELLED;
}

/* The one that was logged later is the outer, where two are equally long. */
static int longer_first(const void *left, const void *right)
{
    const Span *a = *(const Span *const *)left, *b = *(const Span *const *)right;
    if (kind_is_on_device(a->what->kind) != kind_is_on_device(b->what->kind))
        return kind_is_on_device(a->what->kind) ? 1 : -1;
    return a->duration_ns != b->duration_ns ? (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns)
                                            : (a < b) - (a > b);
}

static void print_spans(Trace *trace, const History *history)
{
    VEC(const Span *) together = {0};
    const Span *end = history->spans.items + history->spans.count;
    for (const Span *next = history->spans.items; next < end && !ferror(trace->out);) {
        together.count = 0;
        for (const uint64_t start_ns = next->start_ns; next < end && next->start_ns == start_ns; next++)
            if (is_shown(trace, next->what))
                VEC_PUSH(together, next);
        if (together.count > 1)
            qsort((void *)together.items, together.count, sizeof(Span *), longer_first);
        VEC_EACH (span, together) {
            print_span(trace, *span);
            if (((*span)->what->kind == EVENT_ALLOCATE || (*span)->what->kind == EVENT_FREE) && (*span)->address)
                print_memory(trace, *span);
        }
    }
    VEC_FREE(together);
}

static void find_flows(Trace *trace, const History *history)
{
    VEC_EACH (span, history->spans) {
        const uint64_t id = flow_of(span);
        if (!span->correlation || !is_shown(trace, span->what))
            continue;
        if (span->what->kind <= EVENT_CALL) {
            uint64_t *state = map_entry(&trace->flows, &id, sizeof id);
            *state = MAX_OF(*state, FLOW_CALLED);
        } else if (kind_is_on_device(span->what->kind) && map_find(&trace->flows, &id, sizeof id)) {
            *map_find(&trace->flows, &id, sizeof id) = FLOW_WANTED;
        }
    }
}

void print_trace(const Digest *digest, FILE *out)
{
    const Profile *profile = digest->profile;
    const History *history = &profile->history;
    Trace trace = {digest,
                   out,
                   {.out = out},
                   (char **)alloc_zeroed(history->activities.count + 1, sizeof(char *)),
                   .is_shown = alloc_zeroed(profile->entries.count + 1, sizeof(bool))};
    VEC_EACH (entry, digest->entries)
        trace.is_shown[*entry - profile->entries.items] = true;
    find_flows(&trace, history);

    fputs("{\"displayTimeUnit\":\"ns\",\"otherData\":{\"version\":\"lanewise " LW_VERSION "\"},\"traceEvents\":[", out);
    if (history->spans.count)
        print_spans(&trace, history);
    fputs("\n]}\n", out);

    for (size_t i = 0; i < history->activities.count; i++)
        free(trace.shared[i]);
    free((void *)trace.shared);
    free(trace.is_shown);
    map_free(&trace.flows);
    map_free(&trace.allocations);
    map_free(&trace.device_bytes);
    trace_tracks_free(&trace.tracks);
}
