/* lanewise explain: teaches a rule. */
#include <stdlib.h>
#include <string.h>

#include "advice/lesson.h"
#include "base/alloc.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "report/page.h"

enum { PROSE_COLUMNS = 100, RULE_COLUMNS = 22 };

static void print_list(Page *page)
{
    for (const Lessons *const *group = all_lessons; *group; group++) {
        page_words(page, STYLE_BOLD, "%s", (*group)->title);
        page_end_line(page);
        for (const Lesson *lesson = (*group)->items; lesson < (*group)->items + (*group)->count; lesson++) {
            page->indent = RULE_COLUMNS;
            page_words(page, STYLE_PLAIN, "  %-*s%s", RULE_COLUMNS - 2, lesson->rule, lesson->summary);
            page_end_line(page);
        }
        page_end_line(page);
    }
    page->indent = 0;
    page_words(page, STYLE_DIM, "`lanewise explain RULE` teaches one, with a before and after.");
    page_end_line(page);
}

static void print_prose(Page *page, const char *lead, const char *prose)
{
    page_end_line(page);
    page_words(page, STYLE_BOLD, "%s", lead);
    page_words(page, STYLE_PLAIN, "%s", prose);
    page_end_line(page);
}

/* Code is never wrapped or cut, so that it can be copied. */
static void print_code(Page *page, Style style, const char *title, const char *code)
{
    page_end_line(page);
    page_words(page, style, "%s", title);
    page_end_line(page);
    while (*code) {
        const size_t length = strcspn(code, "\n");
        fprintf(page->out, "%s%.*s\n", length ? "    " : "", (int)length, code);
        code += length + (code[length] == '\n');
    }
}

static void print_lesson(Page *page, const Lesson *lesson)
{
    page_words(page, STYLE_BOLD, "%s", lesson->rule);
    page_words(page, STYLE_PLAIN, ": %s", lesson->summary);
    page_end_line(page);
    print_prose(page, "", lesson->why);
    print_code(page, STYLE_WARNING, "Before", lesson->before);
    print_code(page, STYLE_GOOD, "After", lesson->after);
    print_prose(page, "", lesson->fix);
    print_prose(page, "Raised when: ", lesson->when);
}

/* Whether a name has a word of the rule's, or the other way round. */
static bool is_near(const char *name, const char *rule)
{
    enum { STEM = 4 };
    for (const char *word = rule; word; word = strchr(word, '-') ? strchr(word, '-') + 1 : NULL)
        if (strcspn(word, "-") >= STEM && strcasestr(name, label_printf("%.*s", STEM, word).text))
            return true;
    return *name && strcasestr(rule, name);
}

static int refuse(const char *name)
{
    Text near = {0};
    for (const Lessons *const *group = all_lessons; *group; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            if (is_near(name, (*group)->items[i].rule))
                text_printf(&near, "%s%s", near.length ? " or " : "; did you mean ", (*group)->items[i].rule);
    cli_say("there is no rule \"%s\"%s%s `lanewise explain` lists them.", name, text_string(&near),
            near.length ? "?" : ".");
    text_free(&near);
    return EXIT_BAD_INPUT;
}

int command_explain(int argc, char **argv)
{
    const Usage usage = {
        .synopsis = "explain [RULE...]",
        .description = "Teaches a rule: why it costs time, when it is raised, and a before and after.\n"
                       "Without one, it lists the rules.",
        .examples = "lanewise explain\n"
                    "lanewise explain bank-conflict\n",
    };
    const Operands rules = options_parse(&usage, argc, argv);
    for (size_t i = 0; i < rules.count; i++)
        if (!lesson_for(rules.words[i]))
            return refuse(rules.words[i]);
    Page page = {.out = stdout, .terminal = terminal_of(stdout)};
    if (!page.terminal.width || page.terminal.width > PROSE_COLUMNS)
        page.terminal.width = PROSE_COLUMNS;
    if (!rules.count)
        print_list(&page);
    for (size_t i = 0; i < rules.count; i++) {
        if (i)
            page_end_line(&page);
        print_lesson(&page, lesson_for(rules.words[i]));
    }
    return EXIT_SUCCESS;
}
