#include "profile/places.h"

#include <string.h>

#include "base/order.h"
#include "base/text.h"
#include "ptx/source.h"

Source *source_add(Profile *profile, const char *path, const char *text)
{
    Source *source = ARENA_NEW(&profile->arena, Source, 1);
    *source = (Source){.index = (uint32_t)profile->sources.count, .path = path, .text = text};
    source->is_system = path && ptx_is_system_file(path);
    if (text && string_starts_with(text, "\xEF\xBB\xBF"))
        text += 3;
    while (text && *text) {
        VEC_PUSH(source->lines, text);
        text = strchrnul(text, '\n');
        text += *text != '\0';
    }
    VEC_PUSH(profile->sources, source);
    return source;
}

typedef struct NamedPath {
    Source *source;
    const char *end;
} NamedPath;

static size_t length_of(const NamedPath *path)
{
    return (size_t)(path->end - path->source->path);
}

static size_t common_ending(const NamedPath *a, const NamedPath *b)
{
    const size_t shorter = MIN_OF(length_of(a), length_of(b));
    size_t length = 0;
    while (length < shorter && *(a->end - 1 - length) == *(b->end - 1 - length))
        length++;
    return length;
}

static int by_ending(const void *left, const void *right)
{
    const NamedPath *a = left, *b = right;
    const size_t common = common_ending(a, b);
    if (common == length_of(a) || common == length_of(b))
        return ORDER(length_of(a), length_of(b));
    return ORDER(*(a->end - 1 - common), *(b->end - 1 - common));
}

/* In this order, the paths that end most like one lie next to it. Equal paths get one name. */
static void name_files(NamedPath *paths, size_t count)
{
    qsort(paths, count, sizeof *paths, by_ending);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && by_ending(&paths[begin], &paths[end]) == 0)
            end++;
        const size_t before = begin ? common_ending(&paths[begin - 1], &paths[begin]) : 0;
        const size_t after = end < count ? common_ending(&paths[begin], &paths[end]) : 0;
        const char *path = paths[begin].source->path;
        const char *slash = memrchr(path, '/', length_of(&paths[begin]) - MAX_OF(before, after));
        for (size_t i = begin; i < end; i++)
            paths[i].source->name = slash ? slash + 1 : path;
    }
}

void sources_name(Profile *profile)
{
    NamedPath *paths = alloc_zeroed(profile->sources.count, sizeof *paths);
    size_t path_count = 0;
    unsigned listings = 0;
    VEC_EACH (source, profile->sources) {
        if ((*source)->path) {
            paths[path_count++] = (NamedPath){*source, strchr((*source)->path, '\0')};
        } else {
            char *name = string_printf("module%u.ptx", ++listings);
            (*source)->name = arena_string(&profile->arena, name, strlen(name));
            free(name);
        }
    }
    name_files(paths, path_count);
    free(paths);
}

static Place own_place(const ProfileModule *module, const PtxInsn *insn)
{
    const PtxLocation *location = ptx_user_location(module->ptx, insn);
    if (!location || !location->line)
        return (Place){0};
    return (Place){module->file_of[location - module->ptx->locations], location->line};
}

static bool is_users(Place place)
{
    return place.source && !place.source->is_system;
}

/* The compiler gives line 0 to code that it merged or moved. That goes with the line before it or, at the start
 * of a function, with the first line. */
static void fill_gaps(const ProfileEntry *entry, Place *places)
{
    const CountRow *rows = entry->sum.counts.rows.items;
    const size_t count = entry->sum.counts.rows.count;
    const PtxFunction *const *owner_of = entry->kernel->module->owner_of;
    for (size_t i = 1; i < count; i++)
        if (!places[i].source && owner_of[rows[i].insn] == owner_of[rows[i - 1].insn])
            places[i] = places[i - 1];
    for (size_t i = count; i-- > 1;)
        if (!places[i - 1].source && owner_of[rows[i].insn] == owner_of[rows[i - 1].insn])
            places[i - 1] = places[i];
}

/* Library functions that were not inlined go to the user's line that calls them most often. Each pass reaches one
 * call deeper, and returns whether it placed anything. */
static bool charge_to_callers(const ProfileEntry *entry, Place *places)
{
    const ProfileModule *module = entry->kernel->module;
    const CountRow *rows = entry->sum.counts.rows.items;
    const size_t count = entry->sum.counts.rows.count;
    const CountRow **busiest_call = NULL; /* by callee */
    for (size_t i = 0; i < count; i++) {
        const PtxInsn *insn = &module->ptx->insns[rows[i].insn];
        const PtxFunction *callee = insn_callee(insn);
        if (!callee || !is_users(places[i]))
            continue;
        if (!busiest_call)
            busiest_call = alloc_zeroed(module->ptx->function_count, sizeof *busiest_call);
        if (!busiest_call[callee->index] || busiest_call[callee->index]->counts.warps < rows[i].counts.warps)
            busiest_call[callee->index] = &rows[i];
    }
    bool changed = false;
    for (size_t i = 0; busiest_call && i < count; i++) {
        const CountRow *call = busiest_call[module->owner_of[rows[i].insn]->index];
        if (call && !is_users(places[i])) {
            places[i] = places[call - rows];
            changed = true;
        }
    }
    free(busiest_call);
    return changed;
}

const Place *places_of(const ProfileEntry *entry, Arena *arena)
{
    const ProfileModule *module = entry->kernel->module;
    const CountRow *rows = entry->sum.counts.rows.items;
    const size_t count = entry->sum.counts.rows.count;
    Place *places = ARENA_NEW(arena, Place, count);
    for (size_t i = 0; i < count; i++)
        places[i] = own_place(module, &module->ptx->insns[rows[i].insn]);
    fill_gaps(entry, places);
    while (charge_to_callers(entry, places))
        continue;
    for (size_t i = 0; i < count; i++)
        if (!places[i].source)
            places[i] = (Place){module->listing, module->ptx->insns[rows[i].insn].ptx_line};
    return places;
}
