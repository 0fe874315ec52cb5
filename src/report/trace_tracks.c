#include "report/trace_tracks.h"

#include "base/label.h"
#include "base/text.h"
#include "report/json_out.h"
#include "timeline/timeline.h"

typedef enum RowKind { ROW_RANGES, ROW_CALLS, ROW_STREAM, ROW_MIGRATIONS, ROW_OVERHEAD } RowKind;

/* One thread's calls or ranges, or one stream. */
typedef struct Row {
    RowKind kind;
    uint32_t pid, id;
    VEC(uint64_t) open_ends; /* of the spans that are open on its first track, the outermost first */
    Lanes lanes;             /* for the spans that do not nest there */
    VEC(uint32_t) tids;      /* by track; 0 for one that is not yet named */
} Row;

void trace_next_event(TraceTracks *tracks)
{
    fputs(tracks->has_events ? ",\n" : "\n", tracks->out);
    tracks->has_events = true;
}

static void print_name(TraceTracks *tracks, const char *what, TracePlace place, const char *name, uint64_t order)
{
    FILE *out = tracks->out;
    trace_next_event(tracks);
    json_t *string = json_out_string(name);
    fprintf(out, "{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":", what, place.pid,
            place.tid);
    json_dumpf(string, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    fprintf(out, "}},\n{\"ph\":\"M\",\"name\":\"%s_sort_index\",\"pid\":%u,\"tid\":%u,\"args\":{\"sort_index\":%u}}",
            what, place.pid, place.tid, (uint32_t)MIN_OF(order, INT32_MAX));
    json_decref(string);
}

static void name_group(TraceTracks *tracks, const HistoryProcess *process, uint32_t device, uint32_t pid)
{
    Text name = {0};
    if (process->rank != LOG_UNKNOWN)
        text_printf(&name, "rank %u: ", process->rank);
    if (device != LOG_UNKNOWN)
        text_printf(&name, "GPU %u%s of ", device, process->engine == ENGINE_CPU ? " (modelled)" : "");
    text_add(&name, process->program ? process->program : "process");
    if (process->pid != LOG_UNKNOWN)
        text_printf(&name, ", pid %u", process->pid);
    if (process->host && process->rank != LOG_UNKNOWN)
        text_printf(&name, " on %s", process->host);
    const uint64_t order = process->rank != LOG_UNKNOWN ? process->rank : process->index;
    print_name(tracks, "process", (TracePlace){pid, pid}, name.bytes, order << 8 | ((device + 1) & 0xff));
    text_free(&name);
}

uint32_t trace_group(TraceTracks *tracks, const HistoryProcess *process, uint32_t device)
{
    const uint32_t key[] = {process->index, device};
    uint64_t *pid = map_entry(&tracks->groups, key, sizeof key);
    if (!*pid) {
        *pid = ++tracks->track_count;
        name_group(tracks, process, device, (uint32_t)*pid);
    }
    return (uint32_t)*pid;
}

static RowKind row_kind_of(const Activity *what)
{
    if (kind_is_on_device(what->kind))
        return what->stream == LOG_UNKNOWN || (what->kind == EVENT_MIGRATION && strcmp(what->name, "prefetch") != 0)
                   ? ROW_MIGRATIONS
                   : ROW_STREAM;
    if (what->kind == EVENT_OVERHEAD)
        return ROW_OVERHEAD;
    return what->kind == EVENT_RANGE || what->kind == EVENT_MARK ? ROW_RANGES : ROW_CALLS;
}

static uint32_t row_number(TraceTracks *tracks, const Activity *what)
{
    const RowKind kind = row_kind_of(what);
    const uint32_t pid = trace_group(tracks, what->process, kind_is_on_device(what->kind) ? what->device : LOG_UNKNOWN);
    const uint32_t key[] = {pid, kind, kind == ROW_STREAM ? what->stream : kind <= ROW_CALLS ? what->thread : 0};
    uint64_t *number = map_entry(&tracks->row_numbers, key, sizeof key);
    if (!*number) {
        VEC_PUSH(tracks->rows, (Row){kind, pid, .id = key[2]});
        *number = tracks->rows.count;
    }
    return (uint32_t)*number;
}

static Row *row_of(TraceTracks *tracks, const Activity *what)
{
    while (tracks->row_of.count <= what->index)
        VEC_PUSH(tracks->row_of, 0);
    if (!tracks->row_of.items[what->index])
        tracks->row_of.items[what->index] = row_number(tracks, what);
    return &tracks->rows.items[tracks->row_of.items[what->index] - 1];
}

static Label row_name(const Row *row)
{
    switch (row->kind) {
    case ROW_RANGES: return label_printf("thread %u NVTX", row->id);
    case ROW_CALLS: return label_printf("thread %u calls", row->id);
    case ROW_STREAM:
        return row->id == STREAM_DEFAULT ? label_printf("default stream") : label_printf("stream %u", row->id);
    case ROW_MIGRATIONS: return label_printf("managed memory");
    default: return label_printf("lanewise");
    }
}

static size_t track_for(Row *row, const Span *span)
{
    const uint64_t end_ns = span_end_ns(span);
    if (kind_is_on_device(span->what->kind))
        return lanes_take(&row->lanes, span->start_ns, end_ns);
    while (row->open_ends.count && row->open_ends.items[row->open_ends.count - 1] <= span->start_ns)
        row->open_ends.count--;
    const bool crosses = row->open_ends.count && row->open_ends.items[row->open_ends.count - 1] < end_ns;
    if (crosses || (span->what->kind == EVENT_RANGE && !range_was_pushed(span)))
        return 1 + lanes_take(&row->lanes, span->start_ns, end_ns);
    VEC_PUSH(row->open_ends, end_ns);
    return 0;
}

TracePlace trace_place(TraceTracks *tracks, const Span *span)
{
    Row *row = row_of(tracks, span->what);
    const size_t track = track_for(row, span);
    while (row->tids.count <= track)
        VEC_PUSH(row->tids, 0);
    uint32_t *tid = &row->tids.items[track];
    if (!*tid) {
        *tid = ++tracks->track_count;
        const Label name = track ? label_printf("%s (%zu)", row_name(row).text, track + 1) : row_name(row);
        const uint64_t order = row->kind <= ROW_STREAM ? 2 * (uint64_t)row->id + (row->kind == ROW_CALLS) : INT32_MAX;
        print_name(tracks, "thread", (TracePlace){row->pid, *tid}, name.text, order);
    }
    return (TracePlace){row->pid, *tid};
}

void trace_tracks_free(TraceTracks *tracks)
{
    VEC_EACH (row, tracks->rows) {
        VEC_FREE(row->open_ends);
        VEC_FREE(row->tids);
        lanes_free(&row->lanes);
    }
    VEC_FREE(tracks->rows);
    VEC_FREE(tracks->row_of);
    map_free(&tracks->groups);
    map_free(&tracks->row_numbers);
}
