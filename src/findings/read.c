/* From the notes of check/wire.h to faults. */
#include "findings/faults.h"

#include "check/wire.h"
#include "profile/sites.h"
#include "record/events.h"
#include "symbol/symbol.h"

enum { MOST_FIELDS = 8 };

typedef struct Reader {
    Faults *faults;
    Map kernel_symbols;
    SiteFinder finder;

    /* Of the log in hand. */
    const char *program;
    VEC(const char *) names;
    VEC(LogSite) sites;
    Map fault_of_id; /* its position plus 1 */
} Reader;

typedef struct Fields {
    const char *at[MOST_FIELDS]; /* empty past the last */
} Fields;

/* Returns the next line, or NULL. */
static const char *split_line(Arena *arena, const char *line, Fields *fields)
{
    const size_t length = strcspn(line, "\n");
    char *to = arena_string(arena, line, length);
    size_t count = 0;
    fields->at[count++] = to;
    for (const char *from = line; from < line + length; from++)
        if (*from == '\t' && count < MOST_FIELDS) {
            *to++ = '\0';
            fields->at[count++] = to;
        } else if (*from == '\\' && from + 1 < line + length) {
            from++;
            *to++ = (char)(*from == 't' ? '\t' : *from == 'n' ? '\n' : *from);
        } else {
            *to++ = *from;
        }
    *to = '\0';
    while (count < MOST_FIELDS)
        fields->at[count++] = "";
    return line[length] ? line + length + 1 : NULL;
}

static uint64_t number_of(const char *field)
{
    return strtoull(field, NULL, 10);
}

static Dim3 dim3_of(const char *const *fields)
{
    return (Dim3){(uint32_t)number_of(fields[0]), (uint32_t)number_of(fields[1]), (uint32_t)number_of(fields[2])};
}

static const char *keep(Reader *reader, const char *string)
{
    return string && *string ? arena_string(&reader->faults->arena, string, strlen(string)) : NULL;
}

static const char *demangled(Reader *reader, const char *symbol)
{
    char *name = symbol_name(symbol);
    const char *kept = keep(reader, name);
    free(name);
    return kept;
}

static bool is_same_site(FoundSite a, FoundSite b)
{
    return a.line == b.line && strcmp(a.function ? a.function : "", b.function ? b.function : "") == 0;
}

/* The user's frames. Each is the first of what is left of the stack after the one before. */
static void add_site(Reader *reader, FaultPlace *place, uint64_t id)
{
    if (id >= reader->sites.count)
        return;
    const LogSite *site = &reader->sites.items[id];
    StackFrame frames[SITE_FRAMES];
    FoundSite found[SITE_FRAMES];
    size_t count = 0;
    for (size_t i = 0; i < site->frame_count; i++)
        if (site->frames[i].object < reader->names.count)
            frames[count++] = (StackFrame){reader->names.items[site->frames[i].object], site->frames[i].offset};
    for (size_t skipped = 0; skipped < count; skipped++)
        found[skipped] = site_find(&reader->finder, (Stack){frames + skipped, count - skipped});
    for (size_t at = 0; at < count && (found[at].path || (found[at].function && !found[0].path));) {
        const FoundSite own = found[at];
        VEC_PUSH(place->stack, (CallFrame){keep(reader, own.path), own.line, keep(reader, own.function)});
        for (at = count; !is_same_site(found[at - 1], own);)
            at--;
    }
}

static void add_detail(Reader *reader, Fault *fault, const Fields *fields)
{
    const char *const *at = fields->at;
    FaultPlace *place = fault->places.count ? &fault->places.items[fault->places.count - 1] : NULL;
    if (strcmp(at[0], WIRE_OBJECT) == 0)
        fault->memory = (FaultMemory){at[1], *at[2] ? at[2] : NULL, number_of(at[3]), number_of(at[4])};
    else if (strcmp(at[0], WIRE_PLACE) == 0)
        VEC_PUSH(fault->places, (FaultPlace){at[1], *at[2] != '\0', dim3_of(at + 2), dim3_of(at + 5), {0}});
    else if (place && strcmp(at[0], WIRE_FRAME) == 0)
        VEC_PUSH(place->stack,
                 (CallFrame){*at[1] ? at[1] : NULL, (uint32_t)number_of(at[2]), demangled(reader, at[3])});
    else if (place && strcmp(at[0], WIRE_SITE) == 0)
        add_site(reader, place, number_of(at[1]));
}

static void add_fault(Reader *reader, Fields *fields, const char *rest)
{
    Faults *faults = reader->faults;
    const uint64_t id = number_of(fields->at[1]), kind = number_of(fields->at[2]);
    if (kind >= KIND_COUNT)
        return;
    Fault fault = {.kind = (Kind)kind,
                   .kernel = demangled(reader, fields->at[3]),
                   .message = fields->at[4],
                   .program = reader->program,
                   .count = 1};
    if (fault.kernel)
        map_entry(&reader->kernel_symbols, fields->at[3], strlen(fields->at[3]));
    while (rest) {
        rest = split_line(&faults->arena, rest, fields);
        add_detail(reader, &fault, fields);
    }
    VEC_PUSH(faults->found, fault);
    *map_entry(&reader->fault_of_id, &id, sizeof id) = faults->found.count;
}

static void add_note(Reader *reader, const LogNote *note)
{
    VEC_EACH (known, reader->faults->notes)
        if (strcmp(known->message, note->message) == 0)
            return;
    VEC_PUSH(reader->faults->notes, (FaultNote){note->level, keep(reader, note->message)});
}

static bool on_note(void *self, const LogNote *note, Error *error)
{
    Reader *reader = self;
    (void)error;
    if (note->level != NOTE_INFO) {
        if (*note->message)
            add_note(reader, note);
        return true;
    }
    Fields fields;
    const char *rest = split_line(&reader->faults->arena, note->message, &fields);
    const uint64_t id = number_of(fields.at[1]);
    const uint64_t *position = map_find(&reader->fault_of_id, &id, sizeof id);
    if (strcmp(fields.at[0], WIRE_FINDING) == 0)
        add_fault(reader, &fields, rest);
    else if (strcmp(fields.at[0], WIRE_COUNT) == 0 && position)
        reader->faults->found.items[*position - 1].count = number_of(fields.at[2]);
    reader->faults->ran_kernel |= strcmp(fields.at[0], WIRE_RAN) == 0;
    return true;
}

static bool on_process(void *self, const LogProcess *process, Error *error)
{
    Reader *reader = self;
    (void)error;
    reader->faults->processes++;
    reader->program = keep(reader, process->program);
    reader->names.count = reader->sites.count = 0;
    map_free(&reader->fault_of_id);
    reader->fault_of_id = (Map){0};
    return true;
}

static bool on_name(void *self, const LogName *name, Error *error)
{
    Reader *reader = self;
    (void)error;
    VEC_PUSH(reader->names, arena_string(&reader->faults->arena, name->text, strlen(name->text)));
    return true;
}

static bool on_site(void *self, const LogSite *site, Error *error)
{
    (void)error;
    VEC_PUSH(((Reader *)self)->sites, *site);
    return true;
}

bool faults_read(const char *folder, Faults *faults, Error *error)
{
    *faults = (Faults){0};
    Reader reader = {.faults = faults, .finder = {.kernel_symbols = &reader.kernel_symbols}};
    const LogVisitor visitor = {
        .self = &reader, .process = on_process, .note = on_note, .name = on_name, .site = on_site};
    const bool ok = log_read(folder, &visitor, error);
    site_finder_free(&reader.finder);
    map_free(&reader.kernel_symbols);
    map_free(&reader.fault_of_id);
    VEC_FREE(reader.names);
    VEC_FREE(reader.sites);
    faults_fold(faults);
    return ok;
}
