#include "report/sarif.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "report/json_out.h"
#include "report/sarif_path.h"

#define SCHEMA "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "%SRCROOT%"

enum { LONGEST_SNIPPET = 1000 };

struct Sarif {
    char *root;
    json_t *rules, *results, *notifications;
    Map rule_numbers; /* from 1 */
    Map fingerprints; /* how often each was given */
    bool failed;
};

static const char *const level_names[] = {[SARIF_NOTE] = "note", [SARIF_WARNING] = "warning", [SARIF_ERROR] = "error"};

Sarif *sarif_new(const char *root)
{
    Sarif *sarif = alloc_zeroed(1, sizeof *sarif);
    *sarif = (Sarif){
        .root = repository_root(root), .rules = json_array(), .results = json_array(), .notifications = json_array()};
    return sarif;
}

/* A viewer would take [text](target) for a link, and {0} for an argument (sections 3.11.5 and 3.11.6). Brackets
 * are escaped only where one could form a link, since not every viewer removes the backslashes. */
static json_t *message_json(const char *message)
{
    const bool could_link = strstr(message, "](") != NULL;
    Text text = {0};
    for (const char *at = message; *at; at++) {
        if (could_link && strchr("[]\\", *at))
            text_add(&text, "\\");
        else if (*at == '{' || *at == '}')
            text_append(&text, at, 1);
        text_append(&text, at, 1);
    }
    json_t *object = json_pack("{s:o}", "text", json_out_string(text_string(&text)));
    text_free(&text);
    return object;
}

static json_t *uri_json(const char *prefix, const char *path, const char *suffix)
{
    Text uri = {0};
    text_add(&uri, prefix);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_printf(&uri, (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    text_add(&uri, suffix);
    json_t *value = json_string(text_string(&uri));
    text_free(&uri);
    return value;
}

static json_t *artifact_json(const Sarif *sarif, const char *path)
{
    char *relative = repository_path(sarif->root, path);
    json_t *artifact =
        relative || *path != '/'
            ? json_pack("{s:o, s:s}", "uri", uri_json("", relative ? relative : path, ""), "uriBaseId", ROOT_ID)
            : json_pack("{s:o}", "uri", uri_json("file://", path, ""));
    free(relative);
    return artifact;
}

static json_t *region_json(const SarifPlace *place)
{
    json_t *region = json_pack("{s:I}", "startLine", (json_int_t)place->line);
    if (place->code && strlen(place->code) <= LONGEST_SNIPPET)
        json_object_set_new(region, "snippet", json_pack("{s:o}", "text", json_out_string(place->code)));
    return region;
}

static json_t *location_json(const Sarif *sarif, const SarifPlace *place)
{
    json_t *location = json_object();
    if (place->path && *place->path)
        json_object_set_new(location, "physicalLocation",
                            json_pack("{s:o, s:o*}", "artifactLocation", artifact_json(sarif, place->path), "region",
                                      place->line ? region_json(place) : NULL));
    if (place->function)
        json_object_set_new(
            location, "logicalLocations",
            json_pack("[{s:o, s:s}]", "fullyQualifiedName", json_out_string(place->function), "kind", "function"));
    if (place->message)
        json_object_set_new(location, "message", message_json(place->message));
    return location;
}

/* The ids keep equal places apart, as the schema demands. */
static json_t *related_json(const Sarif *sarif, const SarifResult *result)
{
    json_t *array = result->related_count ? json_array() : NULL;
    for (size_t i = 0; i < result->related_count; i++) {
        json_t *location = location_json(sarif, &result->related[i]);
        json_object_set_new(location, "id", json_integer((json_int_t)i + 1));
        json_array_append_new(array, location);
    }
    return array;
}

/* The schema allows no two equal ones. */
static void append_unique(json_t *array, json_t *value)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value)) {
            json_decref(value);
            return;
        }
    json_array_append_new(array, value);
}

static json_t *stacks_json(const Sarif *sarif, const SarifResult *result)
{
    json_t *array = result->stack_count ? json_array() : NULL;
    for (size_t i = 0; i < result->stack_count; i++) {
        const SarifStack *stack = &result->stacks[i];
        json_t *frames = json_array();
        for (size_t f = 0; f < stack->frame_count; f++)
            json_array_append_new(frames, json_pack("{s:o}", "location", location_json(sarif, &stack->frames[f])));
        append_unique(array, json_pack("{s:o*, s:o}", "message", stack->message ? message_json(stack->message) : NULL,
                                       "frames", frames));
    }
    return array;
}

static uint64_t hash_visible(const char *string, uint64_t hash)
{
    for (; string && *string; string++)
        if (!isspace((unsigned char)*string))
            hash = hash_bytes(string, 1, hash);
    return hash_bytes("", 1, hash);
}

/* Stays the same when the line moves or is indented anew. */
static json_t *fingerprint_json(Sarif *sarif, const SarifResult *result)
{
    const SarifPlace *place = &result->place;
    uint64_t hash = hash_visible(result->rule, 0);
    hash = hash_visible(place->path ? basename(place->path) : NULL, hash);
    hash = hash_visible(place->code, hash_visible(place->function, hash));
    const uint64_t occurrence = ++*map_entry(&sarif->fingerprints, &hash, sizeof hash);
    return json_pack("{s:o}", "lanewise/v1", json_sprintf("%016" PRIx64 ":%" PRIu64, hash, occurrence));
}

void sarif_rule(Sarif *sarif, const char *rule, const char *summary, const char *help)
{
    uint64_t *number = map_entry(&sarif->rule_numbers, rule, strlen(rule));
    if (*number)
        return;
    json_array_append_new(sarif->rules, json_pack("{s:o, s:o, s:o, s:o}", "id", json_out_string(rule),
                                                  "shortDescription", message_json(summary), "fullDescription",
                                                  message_json(summary), "help", message_json(help ? help : summary)));
    *number = json_array_size(sarif->rules);
}

void sarif_add(Sarif *sarif, const SarifResult *result)
{
    sarif_rule(sarif, result->rule, result->rule, NULL);
    const uint64_t number = *map_find(&sarif->rule_numbers, result->rule, strlen(result->rule));
    json_t *object =
        json_pack("{s:o, s:I, s:s, s:o}", "ruleId", json_out_string(result->rule), "ruleIndex", (json_int_t)number - 1,
                  "level", level_names[result->level], "message", message_json(result->message));
    if (result->place.path || result->place.function)
        json_object_set_new(object, "locations", json_pack("[o]", location_json(sarif, &result->place)));
    json_object_update_new(object, json_pack("{s:o*, s:o*, s:o}", "relatedLocations", related_json(sarif, result),
                                             "stacks", stacks_json(sarif, result), "partialFingerprints",
                                             fingerprint_json(sarif, result)));
    if (result->silenced)
        json_object_set_new(object, "suppressions", json_pack("[{s:s}]", "kind", "inSource"));
    json_array_append_new(sarif->results, object);
}

void sarif_notify(Sarif *sarif, SarifLevel level, const char *message)
{
    json_array_append_new(sarif->notifications,
                          json_pack("{s:s, s:o}", "level", level_names[level], "message", message_json(message)));
    sarif->failed |= level == SARIF_ERROR;
}

bool sarif_print(Sarif *sarif, FILE *out, Error *error)
{
    json_t *tool =
        json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "lanewise", "version", LW_VERSION, "rules", sarif->rules);
    json_t *invocations = json_pack("[{s:b, s:o}]", "executionSuccessful", !sarif->failed, "toolExecutionNotifications",
                                    sarif->notifications);
    json_t *root = uri_json("file://", sarif->root, string_ends_with(sarif->root, "/") ? "" : "/");
    json_t *run = json_pack("{s:o, s:o, s:{s:{s:o}}, s:o}", "tool", tool, "invocations", invocations,
                            "originalUriBaseIds", ROOT_ID, "uri", root, "results", sarif->results);
    map_free(&sarif->rule_numbers);
    map_free(&sarif->fingerprints);
    free(sarif->root);
    free(sarif);
    return json_out_print(json_pack("{s:s, s:s, s:[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run), out,
                          error);
}
