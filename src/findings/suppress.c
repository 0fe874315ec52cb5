#include "findings/suppress.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "advice/hints.h"
#include "base/file.h"
#include "findings/source.h"

enum { MOST_FILE_BYTES = 16 << 20 };

static char *trimmed(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool names_kind(const char *word, Kind kind)
{
    return strcmp(word, "*") == 0 || strcasecmp(word, kind_infos[kind].rule) == 0 ||
           strcasecmp(word, tool_names[kind_infos[kind].tool]) == 0;
}

static bool parse_line(Suppressions *suppressions, char *line, Error *error)
{
    for (char *hash = strchr(line, '#'); hash; hash = strchr(hash + 1, '#'))
        if (hash == line || isspace((unsigned char)hash[-1])) {
            *hash = '\0';
            break;
        }
    line = trimmed(line);
    if (!*line)
        return true;
    char *colon = strchr(line, ':');
    if (!colon)
        return error_set(error, "'%s' is not RULE:PATTERN, as in race:my_kernel", line);
    *colon = '\0';
    const Suppression entry = {trimmed(line), trimmed(colon + 1)};
    Kind kind = 0;
    while (kind < KIND_COUNT && !names_kind(entry.rule, kind))
        kind++;
    if (kind == KIND_COUNT)
        return error_set(error, "'%s' is neither a rule nor a tool of `lanewise check`, nor *", entry.rule);
    if (!*entry.pattern)
        return error_set(error, "there is no pattern after '%s:'; * matches everything", entry.rule);
    VEC_PUSH(suppressions->entries, entry);
    return true;
}

bool suppressions_parse(Suppressions *suppressions, const char *text, size_t length, Error *error)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    if (length && memchr(text, '\0', length))
        return error_set(error, "it is not UTF-8 text; save it as that, and not as UTF-16");
    char *line = arena_string(&suppressions->arena, length ? text : "", length);
    line += string_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (size_t number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n"), *next = end + (string_starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (!parse_line(suppressions, line, error))
            return error_prefix(error, "line %zu", number);
        line = next;
    }
    return true;
}

bool suppressions_read(Suppressions *suppressions, const char *path, Error *error)
{
    Text text = {0};
    const bool ok =
        file_read(path, MOST_FILE_BYTES, &text, error) &&
        (suppressions_parse(suppressions, text.bytes, text.length, error) || error_prefix(error, "%s", path));
    text_free(&text);
    return ok;
}

void suppressions_free(Suppressions *suppressions)
{
    VEC_FREE(suppressions->entries);
    arena_free(&suppressions->arena);
}

/* A template's name stands for all its instances. */
static bool matches_name(const char *pattern, const char *name)
{
    const size_t length = strlen(pattern);
    return name && (fnmatch(pattern, name, 0) == 0 ||
                    (strncmp(pattern, name, length) == 0 && (!name[length] || name[length] == '<')));
}

/* Any ending of the path that starts at a folder or the file's name, with or without the line. */
static bool matches_file(const char *pattern, const CallFrame *frame)
{
    bool found = false;
    for (const char *ending = frame->file; ending && !found;
         ending = strchr(ending, '/') ? strchr(ending, '/') + 1 : NULL) {
        char *with_line = string_printf("%s:%u", ending, frame->line);
        found = fnmatch(pattern, ending, 0) == 0 || fnmatch(pattern, with_line, 0) == 0;
        free(with_line);
    }
    return found;
}

static bool matches(const Suppression *entry, const Fault *fault)
{
    if (!names_kind(entry->rule, fault->kind))
        return false;
    bool found = strcmp(entry->pattern, "*") == 0 || matches_name(entry->pattern, fault->kernel);
    VEC_EACH (place, fault->places)
        VEC_EACH (frame, place->stack)
            found = found || matches_name(entry->pattern, frame->function) || matches_file(entry->pattern, frame);
    return found;
}

static bool is_suppressed(const Suppressions *suppressions, const Fault *fault)
{
    VEC_EACH (entry, suppressions->entries)
        if (matches(entry, fault))
            return true;
    char *code = source_line_of(fault_frame(fault));
    const bool silenced = code_silences(code, fault_rule(fault));
    free(code);
    return silenced;
}

void faults_suppress(Faults *faults, const Suppressions *suppressions)
{
    size_t kept = 0;
    VEC_EACH (fault, faults->found)
        if (is_suppressed(suppressions, fault))
            VEC_PUSH(faults->suppressed, *fault);
        else
            faults->found.items[kept++] = *fault;
    faults->found.count = kept;
}
