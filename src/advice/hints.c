#include "advice/hints.h"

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
    char *rest;
    const char *word = strtok_r(list, separators, &rest);
    if (!word || !(lesson_for(word) || (*word != '-' && strchr(word, '-'))))
        return true;
    while (word && strcmp(word, rule) != 0)
        word = strtok_r(NULL, separators, &rest);
    return word != NULL;
}

bool line_silences(Place place, const char *rule)
{
    static const char name[] = "lanewise:", verb[] = "ignore";
    char *text = place.source->path ? place_text(place) : NULL, *at = text ? strstr(text, name) : NULL;
    if (at) {
        at += strlen(name);
        at += strspn(at, " \t");
    }
    const bool silences = at && string_starts_with(at, verb) && list_covers(at + strlen(verb), rule);
    free(text);
    return silences;
}
