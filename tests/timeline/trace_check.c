#include "timeline/trace_check.h"

#include <math.h>

#include "base/vec.h"
#include "support/check.h"
#include "support/run.h"

typedef struct Track {
    bool named;
    VEC(int64_t) open_ends;
} Track;

static int64_t ns_at(json_t *event, const char *name)
{
    return llround(json_number_at(event, name) * 1000);
}

static void check_nesting(Track *track, json_t *event)
{
    const int64_t start = ns_at(event, "ts"), end = start + ns_at(event, "dur");
    assert_true(track->named);
    while (track->open_ends.count && track->open_ends.items[track->open_ends.count - 1] <= start)
        track->open_ends.count--;
    assert_true(!track->open_ends.count || end <= track->open_ends.items[track->open_ends.count - 1]);
    VEC_PUSH(track->open_ends, end);
}

static void check_flow(json_t *started, json_t *event)
{
    const char *id = json_string_value(json_object_get(event, "bind_id"));
    if (id && json_object_get(event, "flow_out"))
        json_object_set(started, id, event);
    else if (id)
        assert_int_equal(json_object_del(started, id), 0);
}

json_t *checked_trace(const char *text)
{
    json_t *events = json_at(json_parse(text), "traceEvents"), *started = json_object(), *event;
    const size_t count = json_array_size(events);
    Track *tracks = alloc_zeroed(count + 1, sizeof *tracks);
    size_t i;
    json_array_foreach(events, i, event)
    {
        const uint64_t tid = json_count_at(event, "tid");
        assert_in_range(tid, 1, count);
        if (*json_text_at(event, "ph") == 'X')
            check_nesting(&tracks[tid], event);
        else if (strcmp(json_text_at(event, "name"), "thread_name") == 0)
            tracks[tid].named = true;
        check_flow(started, event);
    }
    assert_int_equal(json_object_size(started), 0);
    for (i = 0; i <= count; i++)
        VEC_FREE(tracks[i].open_ends);
    free(tracks);
    json_decref(started);
    return events;
}

json_t *trace_event(json_t *events, const char *category, size_t nth)
{
    size_t i;
    json_t *event;
    json_array_foreach(events, i, event)
    {
        const char *its = json_string_value(json_object_get(event, "cat"));
        if (its && strcmp(its, category) == 0 && nth-- == 0)
            return event;
    }
    return NULL;
}
