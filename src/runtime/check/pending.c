#include "runtime/check/pending.h"

#include "runtime/check/guard.h"
#include "runtime/module.h"
#include "runtime/stream.h"

enum { MOST_PER_STREAM = 256 };

typedef struct Backlog {
    Follows latest;
    VEC(Pending) work; /* oldest first */
} Backlog;

static VEC(Backlog) backlogs;
static uint64_t settled_below; /* the host has waited for all work with a lower number */

static bool same_stream(Follows a, Follows b)
{
    return a.context == b.context && a.stream == b.stream;
}

void clock_add(Clock *clock, Follows follows)
{
    VEC_EACH (known, clock->streams)
        if (same_stream(*known, follows) || known->sequence < settled_below) {
            if (known->sequence < follows.sequence)
                *known = follows;
            return;
        }
    VEC_PUSH(clock->streams, follows);
}

void clock_join(Clock *clock, const Clock *other)
{
    VEC_EACH (follows, other->streams)
        if (follows->sequence >= settled_below)
            clock_add(clock, *follows);
}

static uint64_t clock_reading(const Clock *clock, Follows stream)
{
    uint64_t sequence = 0;
    VEC_EACH (known, clock->streams)
        if (same_stream(*known, stream))
            sequence = MAX_OF(sequence, known->sequence);
    return sequence;
}

const char *pending_noun(const Pending *pending)
{
    return pending->kind == TASK_LAUNCH ? "kernel" : pending->kind == TASK_COPY ? "copy" : "memset";
}

void draft_pending(Draft *draft, const Pending *pending, const Run *run, const char *role)
{
    draft_place(draft, role, run->trace, NULL, NULL);
    draft_place(draft, run->trace ? "launched" : role, trace_of_site(pending->site), NULL, NULL);
}

static Trace trace_of(const Pending *pending, const Run *run)
{
    return run->trace ? run->trace : trace_of_site(pending->site);
}

static char *stream_describe(const Pending *pending)
{
    return pending->place.stream ? string_printf("stream %u", pending->place.stream)
                                 : alloc_string("the default stream");
}

static void report_race(const Pending *works[2], const Run *runs[2], const Contact contacts[2], const Object *object)
{
    static const char *const ROLES[] = {
        [CONTACT_READ] = "read", [CONTACT_WRITE] = "write", [CONTACT_SIGNAL] = "atomic"};
    Draft draft;
    Trace later = trace_of(works[0], runs[0]), earlier = trace_of(works[1], runs[1]);
    if (!draft_open(&draft, KIND_RACE_IN_STREAMS,
                    MIN_OF((uintptr_t)later, (uintptr_t)earlier) == (uintptr_t)later ? later : earlier,
                    (const void *)((uintptr_t)later ^ (uintptr_t)earlier)))
        return;
    char *memory = object_describe(object), *streams[] = {stream_describe(works[0]), stream_describe(works[1])};
    draft_say(&draft, works[0]->kernel ? works[0]->kernel : works[1]->kernel,
              "Nothing orders this %s's %s in %s after a %s's %s in %s, at byte %llu of %s.", pending_noun(works[0]),
              ROLES[contacts[0]], streams[0], pending_noun(works[1]), ROLES[contacts[1]], streams[1],
              (unsigned long long)MAX_OF(runs[0]->low, runs[1]->low), memory);
    for (size_t side = 0; side < 2; side++) {
        draft_pending(&draft, works[side], runs[side], ROLES[contacts[side]]);
        free(streams[side]);
    }
    free(memory);
    draft_object(&draft, object);
    draft_submit(&draft);
}

/* Work that writes what is there already does no harm to other writers, and neither do atomics to one another. */
static void compare_footprints(const Pending *later, const Footprint *own, const Pending *earlier,
                               const Footprint *other)
{
    for (Contact contact = 0; contact < CONTACT_KINDS; contact++)
        for (Contact before = 0; before < CONTACT_KINDS; before++) {
            const Run *runs[2];
            if ((contact != before || (contact == CONTACT_WRITE && own->changed)) &&
                runs_meet(&own->runs[contact], &other->runs[before], &runs[0], &runs[1])) {
                report_race((const Pending *[]){later, earlier}, runs, (const Contact[]){contact, before}, own->object);
                return;
            }
        }
}

static void compare(const Pending *later, const Pending *earlier)
{
    VEC_EACH (own, later->footprints.objects)
        VEC_EACH (other, earlier->footprints.objects)
            if (own->object == other->object)
                compare_footprints(later, own, earlier, other);
}

static void look_for_races(const Pending *pending, const Task *task, const Clock *clock)
{
    VEC_EACH (backlog, backlogs) {
        const uint64_t follows = clock_reading(clock, backlog->latest);
        for (size_t i = backlog->work.count; i-- > 0 && backlog->work.items[i].place.sequence > follows;) {
            const Footprints *earlier = &backlog->work.items[i].footprints;
            if (!earlier->signals_host && !(earlier->hands_over && task_may_signal(task)))
                compare(pending, &backlog->work.items[i]);
        }
    }
}

/* Drops a backlog's oldest work, and gives the host back the memory that only that held. */
static void retire_from(Backlog *backlog, size_t count)
{
    if (!count)
        return;
    Pending *retired = alloc_resize(NULL, count, sizeof *retired);
    memcpy(retired, backlog->work.items, count * sizeof *retired);
    memmove(backlog->work.items, backlog->work.items + count, (backlog->work.count -= count) * sizeof *retired);
    Footprints touched = {0};
    for (Pending *pending = retired; pending < retired + count; pending++) {
        VEC_EACH (footprint, pending->footprints.objects)
            if (guard_covers(footprint->object))
                footprint_of(&touched, footprint->object);
        footprints_free(&pending->footprints);
        free(pending->kernel);
    }
    VEC_EACH (footprint, touched.objects)
        guard_reopen(footprint->object);
    footprints_free(&touched);
    free(retired);
}

void pending_add(const Task *task, const Job *job, Footprints *footprints)
{
    const Pending pending = {.place = {job->stream->context, job->stream->id, job->sequence},
                             .kind = task->kind,
                             .kernel = task->kind == TASK_LAUNCH ? alloc_string(task->launch.function->symbol) : NULL,
                             .site = job->origin.site,
                             .footprints = *footprints};
    *footprints = (Footprints){0};
    look_for_races(&pending, task, job->clock);
    Backlog *backlog = backlogs.items;
    while (backlog < backlogs.items + backlogs.count && !same_stream(backlog->latest, pending.place))
        backlog++;
    if (!backlogs.count || backlog == backlogs.items + backlogs.count) {
        VEC_PUSH(backlogs, (Backlog){0});
        backlog = &backlogs.items[backlogs.count - 1];
    }
    backlog->latest = pending.place;
    retire_from(backlog, backlog->work.count == MOST_PER_STREAM ? MOST_PER_STREAM / 2 : 0);
    VEC_PUSH(backlog->work, pending);
    guard_close(&pending);
}

bool pending_elsewhere(const Job *job)
{
    return backlogs.count > 1 || (backlogs.count && !same_stream(backlogs.items->latest,
                                                                 (Follows){job->stream->context, job->stream->id, 0}));
}

static void retire_backlog(size_t at, uint64_t sequence)
{
    Backlog *backlog = &backlogs.items[at];
    size_t count = 0;
    while (count < backlog->work.count && backlog->work.items[count].place.sequence <= sequence)
        count++;
    retire_from(backlog, count);
    if (!backlog->work.count) {
        VEC_FREE(backlog->work);
        VEC_REMOVE(backlogs, at);
    }
}

void pending_retire(const Clock *clock)
{
    for (size_t at = backlogs.count; at-- > 0;)
        retire_backlog(at, clock_reading(clock, backlogs.items[at].latest));
}

void pending_retire_up_to(const Context *context, uint64_t sequence)
{
    for (size_t at = backlogs.count; at-- > 0;)
        if (!context || backlogs.items[at].latest.context == context)
            retire_backlog(at, sequence);
}

void pending_idle(uint64_t sequence)
{
    settled_below = sequence + 1;
    VEC_EACH (backlog, backlogs)
        settled_below = MIN_OF(settled_below, backlog->work.items->place.sequence);
}

/* A stream's last kernel stands for its others. */
void pending_abandon(void)
{
    VEC_EACH (backlog, backlogs)
        for (size_t i = backlog->work.count; i-- > 0 && !backlog->latest.context->fault;) {
            const Pending *pending = &backlog->work.items[i];
            Draft draft;
            if (pending->kind != TASK_LAUNCH)
                continue;
            if (!pending->footprints.signals_host &&
                draft_open(&draft, KIND_PENDING_AT_EXIT, trace_of_site(pending->site), NULL)) {
                draft_say(&draft, pending->kernel, "The program exits without waiting for this launch.");
                draft_place(&draft, "launched", trace_of_site(pending->site), NULL, NULL);
                draft_submit(&draft);
            }
            break;
        }
}

bool pending_visit(const Object *object, bool (*visit)(void *self, const Pending *pending, const Footprint *footprint),
                   void *self)
{
    VEC_EACH (backlog, backlogs)
        for (size_t i = backlog->work.count; i-- > 0;)
            VEC_EACH (footprint, backlog->work.items[i].footprints.objects)
                if (footprint->object == object && visit(self, &backlog->work.items[i], footprint))
                    return true;
    return false;
}
