/* The part "spans" holds the rows one after another, and each row's columns one after another. A column is a byte, 0
 * if all its values are, or else 1 and a LEB128 number for each span. Signed values are zigzagged. */
#include "html/spans.h"

#include "base/map.h"
#include "html/data.h"
#include "html/tracks.h"
#include "profile/schema.h"

enum { MOST_SHAPES = 20000 };  /* with more, a launch's label has no shape, so that its kernel's launches share it */
enum { MOST_SPANS = 3200000 }; /* however well they pack: the page takes time to unpack each */

typedef enum SpanColumn {
    COLUMN_GAP, /* since the end of the span before; signed */
    COLUMN_DURATION,
    COLUMN_LABEL,
    COLUMN_CORRELATION, /* less that of the span before; signed */
    COLUMN_AMOUNT,      /* bytes; for merged spans, the sum of their durations */
    COLUMN_MERGED,      /* how many more spans it stands for */
    COLUMN_COUNT
} SpanColumn;

/* Spans that lie within so many nanoseconds are merged. */
typedef struct Grains {
    uint64_t host_ns, device_ns;
} Grains;

typedef struct Encoding {
    const Catalog *catalog;
    Text bytes;
    json_t *tracks, *labels;
    uint32_t *label_of; /* by activity, from 1 */
    Map label_numbers;
    size_t spans, host_bytes;
} Encoding;

static bool names_shapes(const Catalog *catalog)
{
    return catalog->digest->profile->entries.count <= MOST_SHAPES;
}

static json_t *label_data(const Catalog *catalog, const Activity *what)
{
    json_t *label = json_pack("{s:s?, s:s*, s:s*}", "kind",
                              what->kind == EVENT_LAUNCH ? "launch" : vocabulary_word(&kind_words, what->kind),
                              "direction", vocabulary_word(&direction_words, what->direction), "memory",
                              vocabulary_word(&memory_words, what->memory));
    const ProfileEntry *entry =
        what->kind == EVENT_LAUNCH ? &catalog->digest->profile->entries.items[what->entry] : NULL;
    if (entry && catalog->number_of[entry->kernel->index] != LOG_UNKNOWN) {
        json_object_set_new(label, "kernel", json_integer(catalog->number_of[entry->kernel->index]));
    } else {
        char *name = what->kind == EVENT_UNLISTED ? symbol_name(what->name) : alloc_string(what->name);
        json_object_set_new(label, "name", json_out_string(name));
        free(name);
    }
    if (entry && names_shapes(catalog))
        json_object_update_new(
            label, json_pack("{s:o, s:o}", "grid", size_data(entry->grid), "block", size_data(entry->block)));
    if (what->site && what->site->source)
        json_object_update_new(label, json_pack("{s:I, s:I}", "file", (json_int_t)what->site->source->index, "line",
                                                (json_int_t)what->site->line));
    return label;
}

/* Activities that differ only in their track share a label. */
static uint32_t label_number(Encoding *self, const Activity *what)
{
    uint32_t *known = &self->label_of[what->index];
    if (!*known) {
        uint32_t subject = what->entry;
        if (what->kind == EVENT_LAUNCH && !names_shapes(self->catalog))
            subject = self->catalog->digest->profile->entries.items[what->entry].kernel->index;
        const uint64_t key[] = {what->kind, (uintptr_t)what->name, (uintptr_t)what->site,
                                subject,    what->direction,       what->memory};
        uint64_t *number = map_entry(&self->label_numbers, key, sizeof key);
        if (!*number) {
            json_array_append_new(self->labels, label_data(self->catalog, what));
            *number = json_array_size(self->labels);
        }
        *known = (uint32_t)*number;
    }
    return *known - 1;
}

static void add_number(Text *column, uint64_t value)
{
    unsigned char bytes[10];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (unsigned char)(value | 0x80);
    bytes[length++] = (unsigned char)value;
    text_append(column, bytes, length);
}

static uint64_t zigzag(uint64_t value, uint64_t before)
{
    return value >= before ? 2 * (value - before) : 2 * (before - value) - 1;
}

/* Merged spans go by the longest of them. Returns how many spans it wrote. */
static size_t encode_row(Encoding *self, const SpanRow *row, uint64_t grain_ns)
{
    Text columns[COLUMN_COUNT] = {0};
    bool used[COLUMN_COUNT] = {0};
    uint64_t last_end_ns = 0, last_correlation = 0;
    size_t written = 0;
    for (size_t at = 0, next; at < row->count; at = next, written++) {
        const Span *first = row->items[at], *longest = first;
        uint64_t end_ns = span_end_ns(first), busy_ns = first->duration_ns;
        for (next = at + 1; next < row->count && span_end_ns(row->items[next]) - first->start_ns < grain_ns; next++) {
            const Span *span = row->items[next];
            longest = span->duration_ns > longest->duration_ns ? span : longest;
            end_ns = MAX_OF(end_ns, span_end_ns(span));
            busy_ns += span->duration_ns;
        }
        const uint64_t values[COLUMN_COUNT] = {
            [COLUMN_GAP] = zigzag(first->start_ns, last_end_ns),
            [COLUMN_DURATION] = end_ns - first->start_ns,
            [COLUMN_LABEL] = label_number(self, longest->what),
            [COLUMN_CORRELATION] = zigzag(longest->correlation, last_correlation),
            [COLUMN_AMOUNT] = next > at + 1 ? busy_ns : first->bytes,
            [COLUMN_MERGED] = next - at - 1,
        };
        for (size_t i = 0; i < COLUMN_COUNT; i++) {
            add_number(&columns[i], values[i]);
            used[i] |= values[i] != 0;
        }
        last_end_ns = end_ns;
        last_correlation = longest->correlation;
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        add_number(&self->bytes, used[i]);
        if (used[i])
            text_append(&self->bytes, columns[i].bytes, columns[i].length);
        text_free(&columns[i]);
    }
    return written;
}

static void encode_track(Encoding *self, const Track *track, Grains grains)
{
    static const char *const kinds[] = {[TRACK_RANGES] = "ranges",
                                        [TRACK_CALLS] = "calls",
                                        [TRACK_STREAM] = "stream",
                                        [TRACK_MIGRATIONS] = "migrations"};
    const size_t before = self->bytes.length;
    json_t *rows = json_array();
    VEC_EACH (row, track->rows) {
        const size_t count = encode_row(self, row, track_is_on_device(track) ? grains.device_ns : grains.host_ns);
        json_array_append_new(rows, json_integer((json_int_t)count));
        self->spans += count;
    }
    self->host_bytes += track_is_on_device(track) ? 0 : self->bytes.length - before;
    json_array_append_new(self->tracks,
                          json_pack("{s:I, s:s, s:o, s:o, s:o}", "process", (json_int_t)track->process->index, "kind",
                                    kinds[track->kind], "device", known_data(track->device), "owner",
                                    known_data(track->owner), "rows", rows));
}

static json_t *processes_data(const History *history)
{
    json_t *data = json_array();
    VEC_EACH (each, history->processes) {
        const HistoryProcess *process = *each;
        json_array_append_new(data, json_pack("{s:o, s:o, s:o}", "pid", known_data(process->pid), "rank",
                                              known_data(process->rank), "program", json_out_string(process->program)));
    }
    return data;
}

typedef struct Attempt {
    Part tracks, spans;
    double excess;     /* its size over what is allowed */
    double host_share; /* of the size */
} Attempt;

static Attempt attempt(const Parts *parts, const Catalog *catalog, const Tracks *tracks, Grains grains, size_t budget)
{
    const History *history = &catalog->digest->profile->history;
    Encoding self = {.catalog = catalog, .tracks = json_array(), .labels = json_array()};
    self.label_of = alloc_zeroed(history->activities.count + 1, sizeof *self.label_of);
    VEC_EACH (track, *tracks)
        encode_track(&self, track, grains);
    Attempt result = {
        .tracks = part_of_json(parts, json_pack("{s:o, s:o, s:o, s:o, s:o}", "processes", processes_data(history),
                                                "tracks", self.tracks, "labels", self.labels, "host_grain_ns",
                                                json_out_number((double)grains.host_ns), "device_grain_ns",
                                                json_out_number((double)grains.device_ns))),
        .spans = part_of_bytes(self.bytes.bytes, self.bytes.length),
        .host_share = (double)self.host_bytes / (double)self.bytes.length,
    };
    const size_t bytes = result.tracks.text.length + result.spans.text.length;
    const size_t weight = self.spans + 16 * self.label_numbers.count; /* a label is that much slower to unpack */
    result.excess = MAX_OF((double)bytes / (double)budget, (double)weight / MOST_SPANS);
    text_free(&self.bytes);
    free(self.label_of);
    map_free(&self.label_numbers);
    return result;
}

/* The next grain to try: at first, what would merge a few spans of the fullest row if they lay evenly. */
static uint64_t coarser(uint64_t grain_ns, const Tracks *tracks, bool on_device)
{
    if (grain_ns)
        return MIN_OF(grain_ns, UINT64_MAX / 4) * 4;
    const SpanRow *fullest = NULL;
    VEC_EACH (track, *tracks)
        VEC_EACH (row, track->rows)
            if (track_is_on_device(track) == on_device && (!fullest || row->count > fullest->count))
                fullest = row;
    if (!fullest)
        return 1;
    return ((fullest->items[fullest->count - 1]->start_ns - fullest->items[0]->start_ns) / fullest->count + 1) * 4;
}

void print_spans(Parts *parts, const Catalog *catalog, size_t budget)
{
    enum { MOST_ATTEMPTS = 24 };
    Tracks tracks = tracks_of(&catalog->digest->profile->history);
    Grains grains = {0};
    for (size_t attempts = 1; tracks.count; attempts++) {
        Attempt result = attempt(parts, catalog, &tracks, grains, budget);
        if (result.excess <= 1 || attempts == MOST_ATTEMPTS) {
            parts_print(parts, result.tracks, "tracks", 0);
            parts_print(parts, result.spans, "spans", 0);
            break;
        }
        text_free(&result.tracks.text);
        text_free(&result.spans.text);
        if (result.excess * result.host_share > 0.2)
            grains.host_ns = coarser(grains.host_ns, &tracks, false);
        if (result.excess * (1 - result.host_share) > 0.8)
            grains.device_ns = coarser(grains.device_ns, &tracks, true);
    }
    tracks_free(&tracks);
}
