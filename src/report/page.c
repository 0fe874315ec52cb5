#include "report/page.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"

enum { FIELD_MARGIN = 2, FIELD_COLUMNS = 11 };
enum { TAB_COLUMNS = 4, LONGEST_CODE = 240 }; /* a generated line can hold megabytes */

static void put(Page *page, Style style, const char *safe, size_t length)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WARNING] = "1;33", [STYLE_ERROR] = "1;31", [STYLE_GOOD] = "32"};
    const bool styled = page->terminal.color && style != STYLE_PLAIN && length;
    if (styled)
        fprintf(page->out, "\033[%sm", codes[style]);
    fwrite(safe, 1, length, page->out);
    if (styled)
        fputs("\033[0m", page->out);
    page->column += terminal_columns(safe, length);
}

static void put_spaces(Page *page, size_t count)
{
    fprintf(page->out, "%*s", (int)count, "");
    page->column += count;
}

void page_end_line(Page *page)
{
    fputc('\n', page->out);
    page->column = 0;
}

void page_field(Page *page, const char *label)
{
    page_left(page, STYLE_PLAIN, "", FIELD_MARGIN);
    page_left(page, STYLE_DIM, label, FIELD_COLUMNS);
    page->indent = page->column;
}

void page_bar(Page *page, Style style, double share, size_t columns)
{
    const size_t filled = (size_t)lround(fmin(1, fmax(0, share)) * (double)columns);
    Text bar = {0};
    for (size_t i = 0; i < columns; i++)
        text_add(&bar, i < filled ? "#" : ".");
    put(page, style, text_string(&bar), filled);
    put(page, STYLE_DIM, text_string(&bar) + filled, columns - filled);
    text_free(&bar);
}

static size_t room_left(const Page *page)
{
    const size_t width = page->terminal.width;
    return !width ? SIZE_MAX : width > page->column ? width - page->column : 0;
}

/* How much of a line's rest goes on this line: whole words, or part of one that no line could hold. */
static size_t wrap_point(const Page *page, const char *safe, size_t length)
{
    /* The last column is kept for a comma or full stop that the next call may start with. */
    const size_t room = room_left(page), kept = room > 1 && room != SIZE_MAX && !strchr(",.;:)", *safe);
    const size_t fitting = terminal_fit(safe, room - kept);
    if (fitting >= length)
        return length;
    size_t end = fitting;
    while (end && safe[end] != ' ')
        end--;
    while (end && safe[end - 1] == ' ')
        end--;
    return end || page->column > page->indent ? end : fitting;
}

void page_words(Page *page, Style style, const char *format, ...)
{
    Text raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    terminal_add_safe_lines(&safe, raw.bytes);
    for (char *tab = safe.bytes; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    if (page->terminal.width)
        page->indent = MIN_OF(page->indent, page->terminal.width / 2);
    for (const char *at = safe.bytes; *at;) {
        const size_t length = strcspn(at, "\n"), taken = wrap_point(page, at, length);
        put(page, style, at, taken);
        at += taken;
        if (!*at)
            break;
        at += taken == length ? 1 : strspn(at, " ");
        page_end_line(page);
        put_spaces(page, page->indent);
    }
    text_free(&raw);
    text_free(&safe);
}

size_t page_columns(const char *string)
{
    Text safe = {0};
    terminal_add_safe(&safe, string);
    const size_t columns = terminal_columns(safe.bytes, safe.length);
    text_free(&safe);
    return columns;
}

static void put_within(Page *page, Style style, const char *string, size_t columns)
{
    Text safe = {0};
    terminal_add_safe(&safe, string);
    if (terminal_fit(safe.bytes, columns) < safe.length) {
        const size_t dots = MIN_OF(columns, 3);
        safe.length = terminal_fit(safe.bytes, columns - dots);
        text_append(&safe, "...", dots);
    }
    put(page, style, safe.bytes, safe.length);
    text_free(&safe);
}

void page_left(Page *page, Style style, const char *string, size_t columns)
{
    const size_t end = page->column + columns;
    put_within(page, style, string, columns);
    put_spaces(page, end - page->column);
}

void page_right(Page *page, Style style, const char *string, size_t columns)
{
    const size_t needed = page_columns(string);
    put_spaces(page, columns > needed ? columns - needed : 0);
    put_within(page, style, string, columns);
}

void page_clipped(Page *page, Style style, const char *string)
{
    put_within(page, style, string, MIN_OF(room_left(page), LONGEST_CODE));
}

void page_code(Page *page, Style style, const char *code)
{
    Text spaced = {0};
    for (const char *at = code; *at && spaced.length < 4 * LONGEST_CODE; at++) {
        if (*at == '\t')
            text_printf(&spaced, "%*s", (int)(TAB_COLUMNS - spaced.length % TAB_COLUMNS), "");
        else
            text_append(&spaced, at, 1);
    }
    page_clipped(page, style, text_string(&spaced));
    text_free(&spaced);
}
