#include "findings/source.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"

char *source_line_of(CallFrame frame)
{
    enum { MOST_SHOWN = 400 };
    struct stat status;
    FILE *file = frame.file && frame.line && stat(frame.file, &status) == 0 && S_ISREG(status.st_mode)
                     ? fopen(frame.file, "re")
                     : NULL;
    if (!file)
        return NULL;
    char *line = NULL, *text = NULL;
    size_t capacity = 0;
    for (uint32_t number = 1; !text && getline(&line, &capacity, file) >= 0; number++)
        if (number == frame.line) {
            const char *start = line + strspn(line, " \t");
            text = string_printf("%.*s", (int)MIN_OF(strcspn(start, "\r\n"), (size_t)MOST_SHOWN), start);
        }
    free(line);
    fclose(file);
    return text;
}
