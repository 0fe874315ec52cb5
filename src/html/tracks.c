#include "html/tracks.h"

#include "base/map.h"

/* Further threads of a process share a track, as do further streams of a GPU. A track's last row takes what fits
 * in no other, overlapping or not. */
enum { MOST_OWNERS = 64, MOST_ROWS = 32 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct Layout {
    Tracks tracks;
    Map numbers; /* of the tracks, from 1 */
    Map owners;  /* their order of appearance, from 1 */
    Map owner_counts;
} Layout;

static TrackKind track_kind_of(EventKind kind)
{
    if (kind_is_on_device(kind))
        return kind == EVENT_MIGRATION ? TRACK_MIGRATIONS : TRACK_STREAM;
    return kind == EVENT_RANGE || kind == EVENT_MARK ? TRACK_RANGES : TRACK_CALLS;
}

static uint32_t owner_of(Layout *layout, const Track *track, const Activity *what)
{
    if (track->kind == TRACK_MIGRATIONS)
        return 0;
    const bool is_stream = track->kind == TRACK_STREAM;
    const uint32_t key[] = {what->process->index, is_stream, track->device, is_stream ? what->stream : what->thread};
    uint64_t *order = map_entry(&layout->owners, key, sizeof key);
    if (!*order)
        *order = ++*map_entry(&layout->owner_counts, key, sizeof key - sizeof *key);
    return *order > MOST_OWNERS ? LOG_UNKNOWN : is_stream ? what->stream : (uint32_t)*order - 1;
}

/* From 1. */
static uint32_t track_number(Layout *layout, const Activity *what)
{
    Track track = {.process = what->process, .kind = track_kind_of(what->kind)};
    track.device = track_is_on_device(&track) ? what->device : 0;
    track.owner = owner_of(layout, &track, what);
    const uint32_t key[] = {what->process->index, track.kind, track.device, track.owner};
    uint64_t *number = map_entry(&layout->numbers, key, sizeof key);
    if (!*number) {
        VEC_PUSH(track.rows, (SpanRow){0});
        VEC_PUSH(layout->tracks, track);
        *number = layout->tracks.count;
    }
    return (uint32_t)*number;
}

static int outer_first(const void *left, const void *right)
{
    const Span *a = *(const Span *const *)left, *b = *(const Span *const *)right;
    if (a->start_ns != b->start_ns)
        return ORDER(a->start_ns, b->start_ns);
    return a->duration_ns != b->duration_ns ? ORDER(b->duration_ns, a->duration_ns) : ORDER(b, a);
}

/* Moves each span from the first row to the first that is free at its start, so nested ranges stack. */
static void spread_over_rows(Track *track)
{
    SpanRow all = track->rows.items[0];
    if (track->kind == TRACK_RANGES)
        qsort(all.items, all.count, sizeof *all.items, outer_first);
    track->rows.items[0] = (SpanRow){0};
    uint64_t free_from_ns[MOST_ROWS] = {0};
    VEC_EACH (span, all) {
        size_t row = 0;
        while (row + 1 < MOST_ROWS && free_from_ns[row] > (*span)->start_ns)
            row++;
        if (row == track->rows.count)
            VEC_PUSH(track->rows, (SpanRow){0});
        VEC_PUSH(track->rows.items[row], *span);
        free_from_ns[row] = span_end_ns(*span);
    }
    VEC_FREE(all);
}

static int by_position(const void *left, const void *right)
{
    const Track *a = left, *b = right;
    const uint32_t keys[][2] = {{a->process->index, b->process->index},
                                {track_is_on_device(a), track_is_on_device(b)},
                                {a->device, b->device},
                                {a->kind == TRACK_MIGRATIONS, b->kind == TRACK_MIGRATIONS},
                                {a->owner, b->owner},
                                {a->kind, b->kind}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return ORDER(keys[i][0], keys[i][1]);
    return 0;
}

Tracks tracks_of(const History *history)
{
    Layout layout = {0};
    uint32_t *number_of = alloc_zeroed(history->activities.count + 1, sizeof *number_of);
    VEC_EACH (span, history->spans) {
        if (span->what->kind == EVENT_MODELLED)
            continue;
        uint32_t *number = &number_of[span->what->index];
        if (!*number)
            *number = track_number(&layout, span->what);
        SpanRow *row = &layout.tracks.items[*number - 1].rows.items[0];
        VEC_PUSH(*row, span);
    }
    VEC_EACH (track, layout.tracks)
        spread_over_rows(track);
    if (layout.tracks.count)
        qsort(layout.tracks.items, layout.tracks.count, sizeof(Track), by_position);
    free(number_of);
    map_free(&layout.numbers);
    map_free(&layout.owners);
    map_free(&layout.owner_counts);
    return layout.tracks;
}

void tracks_free(Tracks *tracks)
{
    VEC_EACH (track, *tracks) {
        VEC_EACH (row, track->rows)
            VEC_FREE(*row);
        VEC_FREE(track->rows);
    }
    VEC_FREE(*tracks);
}
