#include "report/csv_out.h"

#include <math.h>
#include <string.h>

#include "report/terminal.h"

void csv_out_string(const char *string, FILE *out)
{
    Text safe = {0};
    terminal_add_safe(&safe, string ? string : "");
    /* A spreadsheet would run these as formulas, unless an apostrophe comes first. */
    const char first = safe.bytes[strspn(safe.bytes, " ")];
    const bool is_formula = first && strchr("=+-@", first);
    const bool is_quoted = is_formula || strpbrk(safe.bytes, ",;\"");
    fputs(is_formula ? "\"'" : is_quoted ? "\"" : "", out);
    for (const char *at = safe.bytes; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(is_quoted ? "\"" : "", out);
    text_free(&safe);
}

void csv_out_number(double value, FILE *out)
{
    if (isfinite(value))
        fprintf(out, value == floor(value) ? "%.0f" : "%.15g", value);
}
