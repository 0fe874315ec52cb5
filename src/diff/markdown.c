#include "diff/markdown.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/terminal.h"

static const char *entity_of(char c)
{
    return c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : NULL;
}

/* GitHub finds mentions, references and addresses after it has removed backslashes, but not across a comment. */
static bool would_link(const char *at)
{
    return ((*at == '@' || *at == '#') && isalnum((unsigned char)at[1])) || string_starts_with(at, "://");
}

static void add_escaped(Text *out, const char *safe)
{
    for (const char *at = safe; *at; at++) {
        const bool in_word = at > safe && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        if (strchr("\\`*[]|~$#", *at) || (*at == '_' && !in_word))
            text_add(out, "\\");
        if (entity_of(*at) && *at != '>')
            text_add(out, entity_of(*at));
        else
            text_append(out, at, 1);
        if (would_link(at))
            text_add(out, "<!-- -->");
    }
}

/* A code span reads best where Markdown is shown raw. It cannot hold a backtick, and parsers disagree on a
 * backslash before a bar. */
static void add_span(Text *out, const char *safe, bool in_table)
{
    if (strchr(safe, '`') || strstr(safe, "\\|")) {
        text_add(out, "<code>");
        add_escaped(out, safe);
        text_add(out, "</code>");
    } else if (*safe) {
        text_add(out, "`");
        for (const char *at = safe; *at; at++)
            text_printf(out, *at == '|' && in_table ? "\\%c" : "%c", *at);
        text_add(out, "`");
    }
}

void markdown_add_code(Text *out, const char *code, bool in_table)
{
    Text safe = {0};
    terminal_add_safe(&safe, code);
    add_span(out, text_string(&safe), in_table);
    text_free(&safe);
}

void markdown_add_words(Text *out, const char *words, bool in_table)
{
    Text safe = {0};
    terminal_add_safe(&safe, words);
    for (char *at = safe.bytes; at;) {
        char *open = strchr(at, '`'), *close = open ? strchr(open + 1, '`') : NULL;
        if (!close || close[1] == '`') { /* two spans that touch would run into one */
            add_escaped(out, at);
            break;
        }
        *open = *close = '\0';
        add_escaped(out, at);
        add_span(out, open + 1, in_table);
        at = close + 1;
    }
    text_free(&safe);
}

void markdown_add_html(Text *out, const char *words)
{
    Text safe = {0};
    terminal_add_safe(&safe, words);
    for (const char *at = text_string(&safe); *at; at++) {
        if (entity_of(*at) || *at == '|')
            text_add(out, *at == '|' ? "&#124;" : entity_of(*at));
        else
            text_append(out, at, 1);
    }
    text_free(&safe);
}
