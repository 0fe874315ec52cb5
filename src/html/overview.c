/* What the page needs at once: the JSON report's overview, with a row for each kernel and more on each finding. */
#include <math.h>

#include "advice/lesson.h"
#include "html/data.h"
#include "report/json.h"

enum { MOST_FINDINGS = 5000, MOST_RANGES = 1000 };

static json_t *kernel_row(const Catalog *catalog, const PageKernel *kernel)
{
    const ProfileEntry *entry = kernel->shown.items[0];
    const EntryModel *model = analysis_entry(catalog->digest->analysis, entry);
    const char *name = catalog->names[kernel - catalog->kernels.items];
    return json_pack("{s:o, s:o, s:I, s:I, s:o, s:o, s:o, s:o, s:s?, s:o, s:o}", "name", json_out_string(name),
                     "full_name", json_out_string(kernel->kernel->name), "launches", (json_int_t)kernel->launches,
                     "shapes", (json_int_t)kernel->shapes, "time_ns", json_out_number(round(kernel->time_ns)), "grid",
                     size_data(entry->grid), "block", size_data(entry->block), "occupancy",
                     json_out_number(entry_occupancy(entry)), "bound", model ? bound_name(model->estimate.bound) : NULL,
                     "gflops", json_out_number(model ? model->roofline.gflops : NAN), "intensity",
                     json_out_number(model ? model->roofline.levels[LEVEL_DRAM].intensity : NAN));
}

static json_t *finding_data(const Catalog *catalog, const Finding *finding)
{
    const uint32_t number = finding->kernel ? catalog->number_of[finding->kernel->index] : LOG_UNKNOWN;
    const PageKernel *kernel = number == LOG_UNKNOWN ? NULL : &catalog->kernels.items[number];
    const size_t shape = kernel ? shown_position(kernel, finding->entry) % kernel->shown.count : 0;
    const Source *source = finding->place.source;
    json_t *data = finding_json(finding);
    json_object_del(data, "symbol");
    json_object_set_new(data, "rough", json_boolean(finding->rough));
    json_object_update_new(data, json_pack("{s:o, s:I, s:o, s:o, s:o}", "kernel", known_data(number), "shape",
                                           (json_int_t)shape, "file", known_data(source ? source->index : LOG_UNKNOWN),
                                           "joint_speedup", json_out_number(finding->joint.speedup), "warp",
                                           warp_data(finding->warp, finding->insn)));
    return data;
}

static json_t *lessons_data(const Digest *digest)
{
    json_t *lessons = json_object();
    VEC_EACH (finding, digest->findings) {
        const Lesson *lesson = json_object_get(lessons, (*finding)->rule) ? NULL : lesson_for((*finding)->rule);
        if (lesson)
            json_object_set_new(lessons, lesson->rule,
                                json_pack("{s:s, s:s, s:s?, s:s?}", "summary", lesson->summary, "why", lesson->why,
                                          "before", lesson->before, "after", lesson->after));
    }
    return lessons;
}

/* The words for the model's units and stalls, in the order in which the kernels' parts list them. */
static json_t *terms_data(void)
{
    json_t *units = json_array(), *stalls = json_array(), *counts = json_array();
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        json_array_append_new(units, json_pack("{s:s, s:s}", "name", unit_name(unit), "words", unit_words(unit)));
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        json_array_append_new(stalls, json_pack("{s:s, s:s}", "name", stall_name(stall), "words", stall_words(stall)));
#define ADD_NAME(name) json_array_append_new(counts, json_string(#name));
    TOTALS(ADD_NAME)
    return json_pack("{s:o, s:o, s:o}", "units", units, "stalls", stalls, "counts", counts);
}

json_t *overview_data(const Catalog *catalog)
{
    const Digest *digest = catalog->digest;
    json_t *kernels = json_array(), *findings = json_array(), *files = json_array(), *gpus = json_array();
    VEC_EACH (kernel, catalog->kernels)
        json_array_append_new(kernels, kernel_row(catalog, kernel));
    for (size_t i = 0; i < MIN_OF(digest->findings.count, MOST_FINDINGS); i++)
        json_array_append_new(findings, finding_data(catalog, digest->findings.items[i]));
    VEC_EACH (source, digest->profile->sources)
        json_array_append_new(files, json_pack("{s:o, s:o, s:b}", "name", json_out_string((*source)->name), "path",
                                               json_out_string((*source)->path), "has_text", (*source)->text != NULL));
    VEC_EACH (target, catalog->targets)
        json_array_append_new(gpus, json_pack("{s:o, s:b}", "name", json_out_string(target->target.device.name),
                                              "calibrated", target->target.ceilings.calibrated));
    json_t *data = overview_json(digest);
    json_t *ranges = json_object_get(json_object_get(data, "timeline"), "ranges");
    while (json_array_size(ranges) > MOST_RANGES) /* a program may name each range anew */
        json_array_remove(ranges, json_array_size(ranges) - 1);
    json_object_update_new(data, json_pack("{s:s, s:o, s:o, s:I, s:o, s:o, s:o, s:o}", "version", LW_VERSION, "kernels",
                                           kernels, "findings", findings, "finding_count",
                                           (json_int_t)digest->findings.count, "files", files, "gpus", gpus, "lessons",
                                           lessons_data(digest), "terms", terms_data()));
    return data;
}
