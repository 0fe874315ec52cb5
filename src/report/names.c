#include "report/names.h"

#include "base/map.h"
#include "base/text.h"
#include "report/text.h"

enum { NAME_COLUMNS = 60 };

/* Its source is NULL if no line of the user's ran. */
static Place busiest_line(const ProfileEntry *entry)
{
    LineList lines = entry_lines(entry);
    LineTotals busiest = {0};
    VEC_EACH (line, lines)
        if (line->place.source->path && !line->place.source->is_system &&
            line->totals.warp_instructions > busiest.totals.warp_instructions)
            busiest = *line;
    VEC_FREE(lines);
    return busiest.place;
}

static const char *keep(Arena *arena, char *name)
{
    const char *kept = arena_string(arena, name, strlen(name));
    free(name);
    return kept;
}

const char **distinct_names(const ProfileEntry *const *entries, size_t count, Arena *arena)
{
    const char **names = ARENA_NEW(arena, const char *, count + 1);
    Map uses = {0};
    for (size_t i = 0; i < count; i++) {
        names[i] = keep(arena, short_name(entries[i]->kernel->name, NAME_COLUMNS));
        ++*map_entry(&uses, names[i], strlen(names[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const bool shared = *map_find(&uses, names[i], strlen(names[i])) > 1;
        const Place place = shared ? busiest_line(entries[i]) : (Place){0};
        if (place.source)
            names[i] = keep(arena, string_printf("%s at %s:%u", names[i], place.source->name, place.line));
    }
    map_free(&uses);
    return names;
}
