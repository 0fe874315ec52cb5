#include "cli/output_name.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

/* Some launchers name a job by a path. */
static void add_job(Text *name, const char *job)
{
    for (job = *job ? job : "0"; *job; job++)
        text_append(name, *job == '/' ? "_" : job, 1);
}

/* `*at` is at a "%q{", and is left at its closing brace. */
static bool add_variable(Text *name, const char **at, Error *error)
{
    const char *begin = *at + strlen("%q{"), *end = strchr(begin, '}');
    if (!end)
        return error_set(error, "the %%q{ in the profile's name has no closing brace");
    char *variable = string_printf("%.*s", (int)(end - begin), begin);
    const char *value = getenv(variable);
    if (value)
        text_add(name, value);
    else
        error_set(error, "the profile's name has %%q{%s}, but that variable is not set", variable);
    free(variable);
    *at = end;
    return value != NULL;
}

static bool expand(Text *name, const char *pattern, const LogProcess *process, bool *has_rank, Error *error)
{
    for (const char *at = pattern; *at; at++) {
        if (string_starts_with(at, "%q{")) {
            if (!add_variable(name, &at, error))
                return false;
        } else if (*at == '%' && at[1] && strchr("rhjp%", at[1])) {
            *has_rank |= *++at == 'r';
            switch (*at) {
            case 'r': text_printf(name, "%u", process->rank == LOG_UNKNOWN ? 0 : process->rank); break;
            case 'h': text_add(name, process->host); break;
            case 'j': add_job(name, process->job); break;
            case 'p': text_printf(name, "%u", process->pid); break;
            default: text_add(name, "%");
            }
        } else {
            text_append(name, at, 1);
        }
    }
    return true;
}

/* As when a script has put the rank there. Of the ranks that are given one name, only one can find this. */
static bool last_number_is(const char *path, uint32_t rank)
{
    const char *at = path + strlen(path);
    while (at > path && !isdigit((unsigned char)at[-1]))
        at--;
    const char *end = at;
    while (at > path && isdigit((unsigned char)at[-1]))
        at--;
    return at < end && strtoull(at, NULL, 10) == rank;
}

static bool has_other_numbers(const char *pattern)
{
    return strstr(pattern, "%h") || strstr(pattern, "%j") || strstr(pattern, "%p");
}

static void insert_rank(Text *name, uint32_t rank)
{
    const char *file = basename(text_string(name)), *dot = strrchr(file, '.');
    char *extension = alloc_string(dot && dot > file ? dot : "");
    name->length -= strlen(extension);
    text_printf(name, ".%u%s", rank, extension);
    free(extension);
}

static bool is_special_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

char *output_name_expand(const char *pattern, const LogProcess *process, Error *error)
{
    Text name = {0};
    text_add(&name, "");
    bool has_rank = false;
    if (!expand(&name, pattern, process, &has_rank, error))
        text_free(&name);
    else if (is_one_of_ranks(process) && !has_rank && name.length && !is_special_file(name.bytes) &&
             (has_other_numbers(pattern) || !last_number_is(name.bytes, process->rank)))
        insert_rank(&name, process->rank);
    return name.bytes;
}
