#include "advice/hints.h"

#include <ctype.h>
#include <string.h>

#include "advice/lesson.h"
#include "base/text.h"

bool line_mentions(Place place, const char *part)
{
    char *text = place.source->path ? place_text(place) : NULL;
    const bool found = text && strstr(text, part);
    free(text);
    return found;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static const char *find_word(const char *text, const char *word, size_t length)
{
    for (const char *at = text; length && *at; at++)
        if (strncmp(at, word, length) == 0 && (at == text || !is_word_character(at[-1])) &&
            !is_word_character(at[length]))
            return at;
    return NULL;
}

bool line_has_word(Place place, const char *word)
{
    char *text = place.source->path ? place_text(place) : NULL;
    const bool found = text && find_word(text, word, strlen(word));
    free(text);
    return found;
}

const char *find_double_literal(const char *code, size_t *length)
{
    for (const char *at = code; *at && !string_starts_with(at, "//") && !string_starts_with(at, "/*");) {
        const char *start = at++;
        if (!isdigit((unsigned char)*start) && !(*start == '.' && isdigit((unsigned char)*at))) {
            while (is_word_character(*start) && is_word_character(*at))
                at++;
            continue;
        }
        at = start + strspn(start, "0123456789.");
        if (*at == 'e' || *at == 'E')
            at += 1 + (at[1] == '+' || at[1] == '-'), at += strspn(at, "0123456789");
        *length = (size_t)(at - start);
        if (!is_word_character(*at) && strspn(start, "0123456789") < *length)
            return start;
        while (is_word_character(*at))
            at++;
    }
    return NULL;
}

/* The text from the parenthesis that opens the kernel's parameters, for the caller to free; or NULL. */
static char *parameter_text(Place heading, const char *kernel_name)
{
    enum { LONGEST_HEADING = 4096 };
    if (!heading.source->path || !heading.line || heading.line > heading.source->lines.count)
        return NULL;
    const char *end = kernel_name + strcspn(kernel_name, "<"), *name = end;
    while (name > kernel_name && is_word_character(name[-1]))
        name--;
    const char *line = heading.source->lines.items[heading.line - 1];
    char *text = string_printf("%.*s", LONGEST_HEADING, line);
    const char *at = find_word(text, name, (size_t)(end - name));
    at = at ? at + (end - name) + strspn(at + (end - name), " \t\r\n") : "";
    char *parameters = *at == '(' ? alloc_string(at) : NULL;
    free(text);
    return parameters;
}

char *parameter_name(Place heading, const char *kernel_name, uint32_t position, uint32_t count)
{
    char *text = parameter_text(heading, kernel_name);
    const char *name = NULL;
    int depth = 1, length = 0;
    uint32_t commas = 0;
    for (const char *at = text ? text + 1 : ""; *at && depth; at++) {
        if (string_starts_with(at, "//") || string_starts_with(at, "/*")) {
            const char *end = strstr(at + 2, at[1] == '/' ? "\n" : "*/");
            if (!end)
                break;
            at = end + (*end == '*');
        } else if (strchr("(<[", *at) || strchr(")>]", *at)) {
            depth += strchr("(<[", *at) ? 1 : -1;
        } else if (depth == 1 && *at == ',') {
            commas++;
        } else if (depth == 1 && commas == position && is_word_character(*at)) {
            name = at;
            for (length = 1; is_word_character(at[1]); length++)
                at++;
        }
    }
    char *copy =
        name && commas + 1 == count && !isdigit((unsigned char)*name) ? string_printf("%.*s", length, name) : NULL;
    free(text);
    return copy;
}

bool line_mentions_field(Place place)
{
    return line_mentions(place, "].") || line_mentions(place, "->");
}

bool line_shows_no_condition(Place place)
{
    static const char *const signs[] = {"if", "for", "while", "switch", "case", "?", "&&", "||", "<", ">", "==", "!="};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (line_mentions(place, signs[i]))
            return false;
    return line_mentions(place, "(");
}

/* Words after the rules' names, or in their place, are the author's reason. */
static bool list_covers(char *list, const char *rule)
{
    static const char separators[] = " \t,()[]*/:.;";
    char *rest, *end = strstr(list, "*/");
    if (end)
        *end = '\0';
    const char *word = strtok_r(list, separators, &rest);
    if (!word || !(lesson_for(word) || (*word != '-' && strchr(word, '-'))))
        return true;
    while (word && strcmp(word, rule) != 0)
        word = strtok_r(NULL, separators, &rest);
    return word != NULL;
}

bool code_silences(char *code, const char *rule)
{
    static const char name[] = "lanewise:", verb[] = "ignore";
    char *at = code ? strstr(code, name) : NULL;
    if (at) {
        at += strlen(name);
        at += strspn(at, " \t");
    }
    return at && string_starts_with(at, verb) && list_covers(at + strlen(verb), rule);
}

bool line_silences(Place place, const char *rule)
{
    char *text = place.source->path ? place_text(place) : NULL;
    const bool silences = code_silences(text, rule);
    free(text);
    return silences;
}
