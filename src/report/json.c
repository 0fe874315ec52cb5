/* The JSON report. Its names are a contract, which docs/report.md lists. */
#include "report/json.h"

#include <math.h>
#include <string.h>

#include "profile/schema.h"
#include "report/formats.h"
#include "report/sections.h"

enum { JSON_FORMAT = 1 };

static json_t *known_json(uint32_t value)
{
    return value == LOG_UNKNOWN ? json_null() : json_integer(value);
}

json_t *dim3_json(Dim3 size)
{
    return json_pack("[I,I,I]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}

static json_t *mean_json(const ProfileEntry *entry, uint64_t sum)
{
    const uint64_t launches = entry->sum.counted;
    if (sum % launches == 0 && sum / launches <= INT64_MAX) /* exact, also beyond a double's 53 bits */
        return json_integer((json_int_t)(sum / launches));
    return json_out_number(entry_per_launch(entry, sum));
}

static json_t *counts_json(const ProfileEntry *entry, const Totals *totals)
{
    json_t *counts = json_object();
#define SET(name) json_object_set_new_nocheck(counts, #name, mean_json(entry, totals->name));
    TOTALS(SET)
    return counts;
}

static json_t *lines_json(const ProfileEntry *entry)
{
    json_t *array = json_array();
    LineList lines = entry_lines(entry);
    VEC_EACH (line, lines)
        json_array_append_new(array,
                              json_pack("{s:o, s:o, s:I, s:o}", "file", json_out_string(line->place.source->name),
                                        "path", json_out_string(line->place.source->path), "line",
                                        (json_int_t)line->place.line, "counts", counts_json(entry, &line->totals)));
    VEC_FREE(lines);
    return array;
}

json_t *kernel_json(const Digest *digest, const ProfileEntry *entry)
{
    const ProfileKernel *kernel = entry->kernel;
    json_t *object = json_object();
    json_object_set_new(object, "name", json_out_string(kernel->name));
    json_object_set_new(object, "symbol", json_out_string(kernel->symbol));
    json_object_set_new(object, "gpu", json_out_string(entry->device->name));
    json_object_set_new(object, "grid", dim3_json(entry->grid));
    json_object_set_new(object, "block", dim3_json(entry->block));
    json_object_set_new(object, "launches", json_integer((json_int_t)entry->launches));
    json_object_set_new(object, "counted_launches", json_integer((json_int_t)entry->sum.counted));
    json_object_set_new(object, "count_method", json_out_string(count_method_of(entry)));
    const char *sampling =
        entry->sampling == SAMPLING_GRID ? "grid" : vocabulary_word(&sampling_words, entry->sampling);
    json_object_set_new(object, "sampling", json_out_string(entry->sum.counted ? sampling : NULL));
    json_object_set_new(object, "estimated", json_boolean(entry->sampling != SAMPLING_GRID));
    json_object_set_new(object, "time_ns", json_out_number(entry_mean_time_ns(entry)));
    json_object_set_new(object, "time_source",
                        json_out_string(entry->sum.timed ? time_source_of(entry->device->engine) : NULL));
    json_object_set_new(object, "registers", known_json(kernel->registers));
    json_object_set_new(object, "shared_bytes", json_out_number(entry_shared_bytes(entry)));
    json_object_set_new(object, "occupancy",
                        json_pack("{s:o, s:o, s:s?}", "theoretical", json_out_ratio(entry_occupancy(entry)),
                                  "blocks_per_sm", known_json(entry->blocks_per_sm), "limit",
                                  vocabulary_word(&limit_words, entry->occupancy_limit)));
    json_object_set_new(object, "counts", entry->sum.counted ? counts_json(entry, &entry->totals) : json_null());
    json_object_set_new(object, "caches", traffic_json(analysis_entry(digest->analysis, entry)));
    json_object_set_new(object, "mix", mix_json(entry));
    json_object_set_new(object, "basic_blocks", basic_blocks_json(entry));
    json_object_set_new(object, "lines", lines_json(entry));
    add_line_traffic_json(analysis_entry(digest->analysis, entry), json_object_get(object, "lines"));
    json_object_set_new(object, "roofline", roofline_json(analysis_entry(digest->analysis, entry)));
    json_object_set_new(object, "model",
                        model_json(analysis_entry(digest->analysis, entry), json_object_get(object, "lines")));
    return object;
}

json_t *finding_json(const Finding *finding)
{
    const ProfileKernel *kernel = finding->kernel;
    const Source *file = finding->place.source;
    char *source = file ? place_text(finding->place) : NULL;
    json_t *object = json_object();
    json_object_set_new(object, "rule", json_string(finding->rule));
    json_object_set_new(object, "kernel", json_out_string(kernel ? kernel->name : NULL));
    json_object_set_new(object, "symbol", json_out_string(kernel ? kernel->symbol : NULL));
    json_object_set_new(object, "file", json_out_string(file ? file->name : NULL));
    json_object_set_new(object, "path", json_out_string(file ? file->path : NULL));
    json_object_set_new(object, "line", file ? json_integer(finding->place.line) : json_null());
    json_object_set_new(object, "source", json_out_string(source));
    json_object_set_new(object, "evidence", json_out_string(finding->evidence));
    json_object_set_new(object, "fix", json_out_string(finding->fix));
    json_object_set_new(object, "speedup", json_out_ratio(round(finding->joint.speedup * 1000) / 1000));
    json_object_set_new(object, "saved_ns", json_out_number(round(finding->joint.saved_ns)));
    json_object_set_new(object, "line_saved_ns", json_out_number(round(finding->own.saved_ns)));
    json_object_set_new(object, "rough", json_boolean(finding->rough));
    json_object_set_new(object, "minor", json_boolean(finding->minor));
    free(source);
    return object;
}

static json_t *findings_json(const Finding *const *findings, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, finding_json(findings[i]));
    return array;
}

static json_t *notes_json(const Digest *digest)
{
    json_t *array = json_array();
    VEC_EACH (note, digest->notes) {
        json_t *kernels = json_array();
        VEC_EACH (kernel, note->kernels)
            json_array_append_new(kernels, json_out_string((*kernel)->name));
        json_array_append_new(array, json_pack("{s:s, s:o, s:o}", "level", vocabulary_word(&level_words, note->level),
                                               "message", json_out_string(note->message), "kernels", kernels));
    }
    return array;
}

static json_t *runs_json(const Profile *profile)
{
    json_t *array = json_array();
    VEC_EACH (command, profile->commands) {
        json_t *words = json_array();
        VEC_EACH (argument, command->arguments)
            json_array_append_new(words, json_out_string(*argument));
        json_array_append_new(
            array, json_pack("{s:o, s:o}", "command", words, "exit_status", known_json(command->exit_status)));
    }
    return array;
}

json_t *overview_json(const Digest *digest)
{
    json_t *object = json_object();
    json_object_set_new(object, "format", json_integer(JSON_FORMAT));
    json_object_set_new(object, "engine", json_out_string(digest->engine));
    json_object_set_new(object, "gpu", json_out_string(digest->gpu));
    json_object_set_new(object, "runs", runs_json(digest->profile));
    json_object_set_new(object, "timeline", timeline_json(digest));
    json_object_set_new(object, "findings", findings_json(digest->findings.items, digest->findings.count));
    json_object_set_new(object, "silenced", findings_json(digest->silenced.items, digest->silenced.count));
    json_object_set_new(object, "notes", notes_json(digest));
    if (digest->sweep)
        json_object_set(object, "sweep", digest->sweep);
    return object;
}

/* Prints a value as part of a larger one, each line after the first indented, and releases it. */
static void print_nested(json_t *value, int indent, FILE *out)
{
    char *text = json_dumps(value, JSON_OUT_FLAGS | JSON_ENCODE_ANY);
    for (const char *at = text; at && *at;) {
        const size_t length = strcspn(at, "\n");
        fwrite(at, 1, length, out);
        at += length;
        if (*at)
            fprintf(out, "%c%*s", *at++, indent, "");
    }
    free(text);
    json_decref(value);
}

void print_with_kernels(json_t *overview, size_t count, KernelJson *kernel_at, const void *subject, FILE *out)
{
    json_t *value;
    const char *name;
    fputs("{\n", out);
    json_object_foreach(overview, name, value)
    {
        fprintf(out, "  \"%s\": ", name);
        print_nested(json_incref(value), 2, out);
        fputs(",\n", out);
    }
    json_decref(overview);
    fputs("  \"kernels\": [", out);
    for (size_t i = 0; i < count && !ferror(out); i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        print_nested(kernel_at(subject, i), 4, out);
    }
    fputs(count ? "\n  ]\n}\n" : "]\n}\n", out);
}

static json_t *digest_kernel_at(const void *digest, size_t index)
{
    return kernel_json(digest, ((const Digest *)digest)->entries.items[index]);
}

void print_json(const Digest *digest, FILE *out)
{
    print_with_kernels(overview_json(digest), digest->entries.count, digest_kernel_at, digest, out);
}
