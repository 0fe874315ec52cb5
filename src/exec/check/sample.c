#include "exec/check/sample.h"

#include "exec/check/blame.h"

/* For each access and worker. After that, only requests without gaps and those that reach further are added. */
enum { DEVICE_RUNS = 256, HOST_VISIBLE_RUNS = 1 << 14 };

static bool extend(Runs *runs, size_t position, Run run)
{
    Run *known = position ? &runs->items[position - 1] : NULL;
    if (!known || run.low > known->high || run.high < known->low)
        return false;
    known->low = MIN_OF(known->low, run.low);
    known->high = MAX_OF(known->high, run.high);
    return true;
}

static void add_run(SiteCheck *site, Runs *runs, Run run, bool has_room)
{
    if (extend(runs, site->sample.latest, run) || !has_room)
        return;
    VEC_PUSH(*runs, run);
    site->sample.latest = runs->count;
    site->sample.runs++;
}

static void set_end(Runs *runs, size_t *position, Run run, bool lowest)
{
    if (!*position) {
        VEC_PUSH(*runs, run);
        *position = runs->count;
    }
    Run *known = &runs->items[*position - 1];
    if (lowest ? run.low < known->low : run.high > known->high)
        *known = run;
}

static bool changes_memory(const Span *span)
{
    EACH_WARP (warp, span->warps)
        EACH_LANE (lane, span->lanes->warp[warp])
            if (memcmp(span->target->bytes + span_offset(span, warp, lane), span_data(span, warp, lane), span->size) !=
                0)
                return true;
    return false;
}

/* Whether each warp's row of bytes follows the one before. */
static bool is_dense(const Span *span, uint64_t row)
{
    int64_t next = span->low;
    EACH_WARP (warp, span->contiguous_warps) {
        if (span->offsets[warp][0] != next)
            return false;
        next += (int64_t)row;
    }
    return next == span->high && span->contiguous_warps == span->warps;
}

void sample_visit(const Span *span)
{
    Target *target = span->target;
    SiteCheck *site = site_check(span->gang, span->op);
    const Contact contact = span->strong || op_check(span->op)->uncached ? CONTACT_SIGNAL
                            : span->stores                               ? CONTACT_WRITE
                                                                         : CONTACT_READ;
    if (contact == CONTACT_SIGNAL && (!span->op->access.atomic || op_check(span->op)->system_scope))
        return; /* a flag, which may be the host's to poll */
    Runs *runs = &target->runs[contact];
    if (site->sample.runs_of != runs) {
        site->sample.runs_of = runs;
        site->sample.latest = site->sample.lowest = site->sample.highest = 0;
    }
    if (contact == CONTACT_WRITE && !target->changed)
        target->changed = !launch_of(span->gang)->request.beside_others || changes_memory(span);
    const uint32_t most = target->object->kind == OBJECT_DEVICE ? DEVICE_RUNS : HOST_VISIBLE_RUNS;
    if (!site->sample.lowest && site->sample.runs++ > 4 * most)
        return; /* it keeps going from one object to another */
    Trace trace = blame_number(launch_of(span->gang)->kernel, span->number);
    const uint64_t low = span_low(span), high = span_high(span), row = (uint64_t)span->size * WARP_LANES;
    set_end(runs, &site->sample.lowest, (Run){low, low + span->size, trace}, true);
    set_end(runs, &site->sample.highest, (Run){high - span->size, high, trace}, false);
    if (is_dense(span, row)) {
        add_run(site, runs, (Run){low, high, trace}, site->sample.runs < most);
        return;
    }
    EACH_WARP (warp, site->sample.runs < most ? span->warps : span->contiguous_warps) {
        const bool whole = span->contiguous_warps >> warp & 1;
        EACH_LANE (lane, whole ? 1 : span->lanes->warp[warp]) {
            const uint64_t offset = span_offset(span, warp, lane);
            add_run(site, runs, (Run){offset, offset + (whole ? row : span->size), trace}, site->sample.runs < most);
        }
    }
    /* Lanes that keep reading the same few bytes add no runs, and must not cost time for ever. */
    site->sample.runs += lane_count(span->warps & ~span->contiguous_warps);
}
