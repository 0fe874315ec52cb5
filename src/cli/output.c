#include "cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

bool output_is_an_input(const char *path, Operands inputs)
{
    struct stat output, input;
    if (!path || stat(path, &output) != 0)
        return false;
    for (size_t i = 0; i < inputs.count; i++)
        if (stat(inputs.words[i], &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return true;
    return false;
}

static bool cannot_write(const char *path, Error *error)
{
    return error_set(error, "cannot write %s: %s", path, strerror(errno));
}

static bool print_whole(const char *path, OutputPrinter *print, const void *subject, FILE *out, Error *error)
{
    return print(subject, out, error) && ((fflush(out) == 0 && !ferror(out)) || cannot_write(path, error));
}

static bool replace_file(const char *path, OutputPrinter *print, const void *subject, Error *error)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&bytes, &length);
    if (!memory)
        return cannot_write(path, error);
    const bool ok = print_whole(path, print, subject, memory, error) && file_replace(path, bytes, length, error);
    fclose(memory);
    free(bytes);
    return ok;
}

/* For a device, a pipe or a link, which must stay what it is. */
static bool write_through(const char *path, OutputPrinter *print, const void *subject, Error *error)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return cannot_write(path, error);
    const bool ok = print_whole(path, print, subject, out, error);
    return (fclose(out) == 0 && ok) || cannot_write(path, error);
}

bool output_write(const char *path, OutputPrinter *print, const void *subject, Error *error)
{
    if (!path || strcmp(path, "-") == 0)
        return print_whole("the output", print, subject, stdout, error);
    struct stat status;
    const bool is_plain = lstat(path, &status) != 0 || S_ISREG(status.st_mode);
    return (is_plain ? replace_file : write_through)(path, print, subject, error);
}
