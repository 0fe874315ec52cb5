/* A diff for programs. Its names are a contract, which docs/ci.md lists. */
#include "report/json.h"

#include <math.h>

#include "diff/diff.h"

enum { DIFF_FORMAT = 1 };

static json_t *percent_json(double percent)
{
    return json_out_ratio(isfinite(percent) ? round(percent * 1e4) / 1e4 : NAN);
}

static json_t *counts_json(const double counts[FIGURE_COUNT])
{
    json_t *object = json_object();
    for (Figure i = 0; i < FIGURE_COUNT; i++)
        json_object_set_new(object, figure_name(i), json_out_number(round(counts[i] * 1e3) / 1e3));
    return object;
}

static json_t *transfers_json(const Transfers *transfers)
{
    return json_pack("{s:I, s:o, s:o}", "count", (json_int_t)transfers->count, "bytes",
                     json_out_number((double)transfers->bytes), "time_ns", json_out_number(transfers->total_ns));
}

json_t *side_json(const Side *side, double run_ns)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o, s:o}", "profile", json_out_string(side->path),
                     "engine", json_out_string(side->digest.engine), "gpu", json_out_string(side->digest.gpu),
                     "time_ns", json_out_number(round(run_ns)), "elapsed_ns", json_out_number(round(side->elapsed_ns)),
                     "launches", (json_int_t)side->launches, "kernels_ns", json_out_number(round(side->kernels_ns)),
                     "copies", transfers_json(&side->copies), "memsets", transfers_json(&side->memsets), "shortfall",
                     json_out_string(side->shortfall));
}

json_t *side_kernel_json(const SideKernel *kernel)
{
    if (!kernel)
        return json_null();
    json_t *object = json_pack("{s:o, s:o, s:I, s:o, s:o}", "name", json_out_string(kernel->kernel->name), "symbol",
                               json_out_string(kernel->kernel->symbol), "launches", (json_int_t)kernel->launches,
                               "total_ns", json_out_number(round(kernel->total_ns)), "time_ns",
                               json_out_number(round(kernel->total_ns / (double)kernel->launches)));
    const Resources resources = resources_of(kernel);
    for (Resource i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(object, resource_name(i), json_out_number(resources.amounts[i]));
    json_object_set_new(object, "counts", kernel->counted ? counts_json(kernel->counts) : json_null());
    return object;
}

static json_t *line_json(const SideLine *line)
{
    if (!line)
        return json_null();
    char *text = place_text(line->place);
    json_t *object = json_pack("{s:o, s:I, s:o, s:o, s:o}", "file", json_out_string(line->place.source->name), "line",
                               (json_int_t)line->place.line, "source", json_out_string(text), "time_ns",
                               json_out_number(round(line->time_ns)), "counts", counts_json(line->counts));
    free(text);
    return object;
}

static const char *status_of(const void *old, const void *new, bool differs)
{
    return !old ? "added" : !new ? "removed" : differs ? "changed" : "same";
}

static json_t *change_json(const KernelChange *change)
{
    json_t *lines = json_array();
    VEC_EACH (line, change->lines)
        json_array_append_new(lines, json_pack("{s:s, s:o, s:o}", "status", status_of(line->old, line->new, true),
                                               "old", line_json(line->old), "new", line_json(line->new)));
    return json_pack(
        "{s:o, s:s, s:o, s:b, s:b, s:b, s:o, s:o, s:o}", "name", json_out_string(latest_kernel(change)->kernel->name),
        "status", status_of(change->old, change->new, change->differs), "change_percent", percent_json(change->percent),
        "fails", change->fails, "depends_on_scheduling", change->depends_on_scheduling, "gated", !change->excused,
        "old", side_kernel_json(change->old), "new", side_kernel_json(change->new), "lines", lines);
}

static json_t *findings_json(const Diff *diff)
{
    static const char *const names[] = {
        [FINDING_NEW] = "new", [FINDING_FIXED] = "fixed", [FINDING_SILENCED] = "silenced", [FINDING_KEPT] = "kept"};
    json_t *object = json_object();
    for (FindingState state = 0; state < FINDING_STATES; state++) {
        json_t *array = json_array();
        VEC_EACH (finding, diff->findings[state])
            json_array_append_new(array, finding_json(*finding));
        json_object_set_new(object, names[state], array);
    }
    return object;
}

static json_t *sentences_json(const Sentences *sentences)
{
    json_t *array = json_array();
    VEC_EACH (sentence, *sentences)
        json_array_append_new(array, json_out_string(*sentence));
    return array;
}

json_t *diff_json(const Diff *diff)
{
    json_t *kernels = json_array();
    VEC_EACH (change, diff->kernels)
        json_array_append_new(kernels, change_json(change));
    return json_pack("{s:i, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "format", DIFF_FORMAT, "passed",
                     !diff->failures.count, "fail_above", json_out_number(diff->limit), "change_percent",
                     percent_json(diff->percent), "failures", sentences_json(&diff->failures), "warnings",
                     sentences_json(&diff->warnings), "old", side_json(&diff->old, diff->old_ns), "new",
                     side_json(&diff->new, diff->new_ns), "findings", findings_json(diff), "kernels", kernels);
}
