/* Time per NVTX range. A pushed range gets the work that its own thread queued, and that of threads with no ranges,
 * such as PyTorch's for the backward pass. A range that was started, and not pushed, gets that of all threads. */
#include "timeline/parts.h"

typedef struct Queued {
    uint64_t at_ns;
    uint64_t launches, kernel_ns, transfer_ns;
} Queued;

/* By time, each with the sums of all up to it. */
typedef VEC(Queued) Ledger;

typedef struct Ledgers {
    Map by_thread;   /* of the threads that push ranges: a place in `all`, from 1 */
    VEC(Ledger) all; /* the first is of the other threads, and the second of all */
} Ledgers;

enum { RANGELESS, EVERY_THREAD };

bool range_was_pushed(const Span *range)
{
    return range->correlation != 0;
}

static void enter(Ledger *ledger, Queued queued)
{
    const Queued before = ledger->count ? ledger->items[ledger->count - 1] : (Queued){0};
    VEC_PUSH(*ledger, (Queued){queued.at_ns, before.launches + queued.launches, before.kernel_ns + queued.kernel_ns,
                               before.transfer_ns + queued.transfer_ns});
}

static Queued sums_before(const Ledger *ledger, uint64_t ns)
{
    size_t low = 0, high = ledger->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (ledger->items[middle].at_ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? ledger->items[low - 1] : (Queued){0};
}

static Ledger *ledger_of(const Ledgers *ledgers, uint32_t thread)
{
    const uint64_t *number = map_find(&ledgers->by_thread, &thread, sizeof thread);
    return &ledgers->all.items[number ? *number - 1 : RANGELESS];
}

/* Returns whether the track has ranges. */
static bool open_ledgers(Ledgers *ledgers, const Track *track)
{
    bool any = false;
    VEC_PUSH(ledgers->all, (Ledger){0});
    VEC_PUSH(ledgers->all, (Ledger){0});
    for (size_t i = 0; i < track->span_count; i++) {
        const Activity *what = track->spans[i]->what;
        any |= what->kind == EVENT_RANGE;
        if (what->kind != EVENT_RANGE || !range_was_pushed(track->spans[i]))
            continue;
        uint64_t *number = map_entry(&ledgers->by_thread, &what->thread, sizeof what->thread);
        if (!*number) {
            VEC_PUSH(ledgers->all, (Ledger){0});
            *number = ledgers->all.count;
        }
    }
    return any;
}

static void fill_ledgers(Ledgers *ledgers, const Track *track)
{
    Queued *by_call = alloc_zeroed(track->calls.count + 1, sizeof *by_call);
    VEC_EACH (op, track->ops) {
        Queued *queued = &by_call[op->call ? (size_t)(op->call - track->calls.items) : track->calls.count];
        queued->launches += op->kind == OP_KERNEL;
        queued->kernel_ns += op->kind == OP_KERNEL ? op_ns(op) : 0;
        queued->transfer_ns += op_is_transfer(op) ? op_ns(op) + op->staging_ns : 0;
    }
    for (size_t i = 0; i < track->calls.count; i++) {
        const Call *call = &track->calls.items[i];
        if (!call->op_count)
            continue;
        by_call[i].at_ns = call->span->start_ns;
        enter(ledger_of(ledgers, call->span->what->thread), by_call[i]);
        enter(&ledgers->all.items[EVERY_THREAD], by_call[i]);
    }
    free(by_call);
}

static void add_work(RangeUse *use, const Ledger *ledger, uint64_t start_ns, uint64_t end_ns)
{
    const Queued before = sums_before(ledger, start_ns), after = sums_before(ledger, end_ns);
    use->launches += after.launches - before.launches;
    use->kernel_ns += (double)(after.kernel_ns - before.kernel_ns);
    use->transfer_ns += (double)(after.transfer_ns - before.transfer_ns);
}

static RangeUse *use_of(Timeline *timeline, Map *rows, const char *name)
{
    uint64_t *number = map_entry(rows, (const void *)&name, sizeof name);
    if (!*number) {
        VEC_PUSH(timeline->ranges, (RangeUse){.name = name});
        *number = timeline->ranges.count;
    }
    return &timeline->ranges.items[*number - 1];
}

/* Moves the end of what a name has been given of a ledger, and returns where the new part starts: ranges that lie
 * within others of their name add nothing. */
static uint64_t claim(Map *claimed, const Span *range, const Ledger *ledger)
{
    const void *key[] = {range->what->name, ledger};
    uint64_t *until_ns = map_entry(claimed, (const void *)key, sizeof key);
    const uint64_t start_ns = MIN_OF(MAX_OF(range->start_ns, *until_ns), span_end_ns(range));
    *until_ns = MAX_OF(*until_ns, span_end_ns(range));
    return start_ns;
}

static void add_ranges(Timeline *timeline, Map *rows, const Track *track, const Ledgers *ledgers)
{
    Map claimed = {0};
    const Ledger *rangeless = &ledgers->all.items[RANGELESS];
    for (size_t i = 0; i < track->span_count; i++) {
        const Span *range = track->spans[i];
        if (range->what->kind != EVENT_RANGE)
            continue;
        const bool pushed = range_was_pushed(range);
        const Ledger *own = pushed ? ledger_of(ledgers, range->what->thread) : &ledgers->all.items[EVERY_THREAD];
        const uint64_t start_ns = claim(&claimed, range, own), end_ns = span_end_ns(range);
        RangeUse *use = use_of(timeline, rows, range->what->name);
        use->ranges++;
        use->host_ns += (double)(track_time_ns(track, end_ns) - track_time_ns(track, start_ns));
        add_work(use, own, start_ns, end_ns);
        if (pushed && rangeless->count)
            add_work(use, rangeless, claim(&claimed, range, rangeless), end_ns);
    }
    map_free(&claimed);
}

void ranges_add(Timeline *timeline, Map *rows, const Track *track)
{
    Ledgers ledgers = {0};
    if (open_ledgers(&ledgers, track)) {
        fill_ledgers(&ledgers, track);
        add_ranges(timeline, rows, track, &ledgers);
    }
    VEC_EACH (ledger, ledgers.all)
        VEC_FREE(*ledger);
    VEC_FREE(ledgers.all);
    map_free(&ledgers.by_thread);
}

static int compare_ranges(const void *left, const void *right)
{
    const RangeUse *a = left, *b = right;
    return compare_times(range_time_ns(a), range_time_ns(b), a->name, b->name);
}

void ranges_finish(Timeline *timeline, Map *rows)
{
    if (timeline->ranges.count)
        qsort(timeline->ranges.items, timeline->ranges.count, sizeof(RangeUse), compare_ranges);
    map_free(rows);
}
