#include "cli/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "record/settings.h"
#include "report/terminal.h"

static void say(const char *format, va_list arguments, const char *ending)
{
    Text message = {0}, safe = {0};
    text_vprintf(&message, format, arguments);
    terminal_add_safe_lines(&safe, text_string(&message));
    fprintf(stderr, "lanewise: %s%s\n", text_string(&safe), ending);
    text_free(&message);
    text_free(&safe);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, "");
    va_end(arguments);
}

int cli_fail(const Error *error)
{
    cli_say("%s", error->message);
    return EXIT_BAD_INPUT;
}

int usage_error(const Usage *usage, const char *format, ...)
{
    char *ending = string_printf("; see `lanewise %.*s --help`", (int)strcspn(usage->synopsis, " "), usage->synopsis);
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, ending);
    va_end(arguments);
    free(ending);
    return usage->passes_status ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT;
}

static void print_help(const Usage *usage)
{
    enum { HELP_COLUMN = 27 };
    printf("usage: lanewise %s\n\n%s\n%s", usage->synopsis, usage->description,
           usage->option_count ? "\nOptions:\n" : "");
    for (const Option *option = usage->options; option < usage->options + usage->option_count; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
        width += printf("--%s %s", option->name, option->argument ? option->argument : "");
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    fputs("\nExamples:\n", stdout);
    for (const char *line = usage->examples; *line; line = strchr(line, '\n') + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}

/* The position of a word, in any letter case, in a list such as "text|json"; or -1. */
static int position_in(const char *list, const char *word)
{
    for (int position = 0; list && *list; position++) {
        const size_t length = strcspn(list, "|");
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return position;
        list += length + (list[length] == '|');
    }
    return -1;
}

static bool store_number(const Option *option, const char *value, Error *error)
{
    char *end;
    errno = 0;
    const unsigned long long number = strtoull(value, &end, 10);
    if (*value < '0' || *value > '9' || *end || errno || number < option->least || number > option->most)
        return error_set(error, "--%s takes a whole number from %u to %u, not \"%s\"", option->name, option->least,
                         option->most, value);
    *option->number = (uint32_t)number;
    return true;
}

static bool store_choice(const Option *option, const char *value, Error *error)
{
    *option->choice = position_in(option->argument, value);
    if (*option->choice >= 0)
        return true;
    return error_set(error, "--%s takes %s, not \"%s\"", option->name, option->argument, value);
}

/* The option that a word names. `value` is what the word itself gives it, as in --name=VALUE or -oVALUE, or NULL. */
static const Option *find_option(const Usage *usage, const char *word, const char **value)
{
    for (const Option *option = usage->options; option < usage->options + usage->option_count; option++) {
        if (option->letter && word[1] == option->letter) {
            *value = word[2] ? word + 2 : NULL;
            return option;
        }
        if (word[1] != '-' || !option->name || !string_starts_with(word + 2, option->name))
            continue;
        const char *rest = word + 2 + strlen(option->name);
        if (!*rest || *rest == '=') {
            *value = *rest ? rest + 1 : NULL;
            return option;
        }
    }
    return NULL;
}

/* Takes the option at argv[*at], and leaves *at on its last word. */
static bool take_option(const Usage *usage, char *const *argv, int *at, Error *error)
{
    const char *value;
    const Option *option = find_option(usage, argv[*at], &value);
    if (!option)
        return error_set(error, "unknown option %s", argv[*at]);
    if (option->flag) {
        *option->flag = true;
        return !value || error_set(error, "--%s takes no value", option->name);
    }
    if (!value && !argv[*at + 1])
        return error_set(error, "%s needs a value (%s)", argv[*at], option->argument);
    if (!value)
        value = argv[++*at];
    if (option->number)
        return store_number(option, value, error);
    if (option->choice)
        return store_choice(option, value, error);
    *option->text = value;
    return true;
}

Operands options_parse(const Usage *usage, int argc, char **argv)
{
    Operands operands = {.words = argv + 1};
    bool options_ended = false;
    for (int at = 1; at < argc; at++) {
        Error error;
        if (options_ended || argv[at][0] != '-' || !argv[at][1]) {
            operands.words[operands.count++] = argv[at];
            options_ended |= usage->runs_program;
        } else if (strcmp(argv[at], "--") == 0) {
            options_ended = true;
        } else if (strcmp(argv[at], "--help") == 0 || strcmp(argv[at], "-h") == 0) {
            print_help(usage);
            exit(0);
        } else if (!take_option(usage, argv, &at, &error)) {
            exit(usage_error(usage, "%s", error.message));
        }
    }
    operands.words[operands.count] = NULL;
    return operands;
}
