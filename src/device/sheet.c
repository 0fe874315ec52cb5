#include "device/sheet.h"

#include <iconv.h>
#include <math.h>
#include <stdint.h>

#include "base/text.h"

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool converts(const char *encoding, const char *bytes, size_t length, Text *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t room = 3 * length;
    char *converted = alloc_zeroed(room + 1, 1), *to = converted, *from = (char *)bytes;
    const bool ok = iconv(converter, &from, &length, &to, &room) != (size_t)-1;
    if (ok)
        text_append(text, converted, (size_t)(to - converted));
    free(converted);
    iconv_close(converter);
    return ok;
}

static bool decode(const char *bytes, size_t length, Text *text, Error *error)
{
    if (string_starts_with(bytes, "\xEF\xBB\xBF"))
        text_append(text, bytes + 3, length - 3);
    else if (!(string_starts_with(bytes, "\xFF\xFE") || string_starts_with(bytes, "\xFE\xFF")) ||
             !converts("UTF-16", bytes, length, text))
        text_append(text, bytes, length);
    return strlen(text_string(text)) == text->length || error_set(error, "it is not text; save it as CSV in UTF-8");
}

typedef struct Reader {
    const char *at;
    unsigned line;
    char separator;
} Reader;

/* Spaces, and the no-break space of pasted text. */
static size_t space_at(const char *at, char separator)
{
    return *at == ' ' || (*at == '\t' && separator != '\t') ? 1 : string_starts_with(at, "\xC2\xA0") ? 2 : 0;
}

static bool take_line_end(Reader *reader)
{
    if (*reader->at != '\r' && *reader->at != '\n')
        return false;
    reader->at += string_starts_with(reader->at, "\r\r\n") ? 3 : string_starts_with(reader->at, "\r\n") ? 2 : 1;
    reader->line++;
    return true;
}

/* Runs of spaces and quoted line ends become one space. False if a quote is never closed. */
static bool read_cell(Reader *reader, Text *cell)
{
    text_clear(cell);
    bool quoted = false, gap = false;
    while (*reader->at && (quoted || (*reader->at != reader->separator && !strchr("\r\n", *reader->at)))) {
        const size_t space = space_at(reader->at, quoted ? ',' : reader->separator);
        if (space || take_line_end(reader)) {
            reader->at += space;
            gap = true;
        } else if (*reader->at == '"' && (quoted ? reader->at[1] != '"' : !cell->length)) {
            quoted = !quoted;
            reader->at++;
        } else {
            text_printf(cell, "%s%c", gap && cell->length ? " " : "", *reader->at);
            reader->at += quoted && *reader->at == '"' ? 2 : 1;
            gap = false;
        }
    }
    return !quoted;
}

static bool read_row(Reader *reader, Arena *arena, SheetRow *row)
{
    *row = (SheetRow){.number = reader->line};
    VEC(const char *) cells = {0};
    Text cell = {0};
    bool closed = true;
    if (reader->at[strspn(reader->at, " ")] == '#')
        reader->at += strcspn(reader->at, "\r\n");
    do {
        closed = read_cell(reader, &cell);
        VEC_PUSH(cells, arena_string(arena, text_string(&cell), cell.length));
        if (cell.length)
            row->count = cells.count;
    } while (*reader->at == reader->separator && reader->at++);
    take_line_end(reader);
    row->cells = arena_copy(arena, cells.items, cells.count, sizeof *cells.items);
    if (*row->cells[0] == '#' || string_starts_with(row->cells[0], "```"))
        row->count = 0;
    VEC_FREE(cells);
    text_free(&cell);
    return closed;
}

static bool find_headings(Reader *reader, const char *key, Sheet *sheet)
{
    while (*reader->at) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            Reader trial = {reader->at, reader->line, *separator};
            if (read_row(&trial, &sheet->arena, &sheet->headings) && sheet->headings.count > 1 &&
                sheet_column(sheet, key) != SHEET_NO_COLUMN) {
                *reader = trial;
                return true;
            }
        }
        reader->at += strcspn(reader->at, "\r\n");
        take_line_end(reader);
    }
    return false;
}

static bool read_rows(const char *text, const char *key, Sheet *sheet, Error *error)
{
    Reader reader = {.at = text, .line = 1};
    if (!find_headings(&reader, key, sheet))
        return error_set(error, "there is no row of headings with \"%s\" in it", key);
    sheet->separator = reader.separator;
    const size_t key_column = sheet_column(sheet, key);
    while (*reader.at) {
        SheetRow row;
        if (!read_row(&reader, &sheet->arena, &row))
            return error_set(error, "row %u: a quote is never closed", row.number);
        if (row.count > sheet->headings.count)
            return error_set(error, "row %u: %zu cells under %zu headings; put quotes around a cell that has a '%c'",
                             row.number, row.count, sheet->headings.count, sheet->separator);
        /* Files that were joined repeat their headings. */
        if (row.count && !sheet_same_word(sheet_cell(&row, key_column), key))
            VEC_PUSH(sheet->rows, row);
    }
    return true;
}

bool sheet_parse(const char *bytes, size_t length, const char *key, Sheet *sheet, Error *error)
{
    *sheet = (Sheet){0};
    Text text = {0};
    const bool ok = decode(bytes, length, &text, error) && read_rows(text_string(&text), key, sheet, error);
    text_free(&text);
    return ok;
}

void sheet_free(Sheet *sheet)
{
    VEC_FREE(sheet->rows);
    arena_free(&sheet->arena);
}

/* The next letter or digit in lower case, or 0 at the end. All beyond ASCII counts as letters. */
static char next_letter(const char **at)
{
    while (**at) {
        const char letter = *(*at)++;
        if (letter >= 'A' && letter <= 'Z')
            return (char)(letter - 'A' + 'a');
        if (is_digit(letter) || (letter >= 'a' && letter <= 'z') || letter & 0x80)
            return letter;
    }
    return 0;
}

bool sheet_same_word(const char *a, const char *b)
{
    for (char letter = 1; letter;)
        if ((letter = next_letter(&a)) != next_letter(&b))
            return false;
    return true;
}

size_t sheet_column(const Sheet *sheet, const char *heading)
{
    for (size_t column = 0; column < sheet->headings.count; column++)
        if (sheet_same_word(sheet->headings.cells[column], heading))
            return column;
    return SHEET_NO_COLUMN;
}

const char *sheet_cell(const SheetRow *row, size_t column)
{
    return column < row->count ? row->cells[column] : "";
}

/* The length of a mark between groups of three digits, where `point` is the decimal mark. */
static size_t group_mark_at(const char *at, char point)
{
    const size_t length = *at && *at != point && strchr(".,' ", *at)                                         ? 1
                          : string_starts_with(at, "\xE2\x80\xAF") || string_starts_with(at, "\xE2\x80\x99") ? 3
                                                                                                             : 0;
    return length && strspn(at + length, "0123456789") == 3 ? length : 0;
}

/* NaN if the cell is no number with this decimal mark. strtod would follow the profiled program's locale. */
static double read_number(const char *at, char point)
{
    double digits = 0;
    long exponent = 0;
    const double sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    const char *first = at;
    for (bool grouped = false; is_digit(*at);) {
        digits = 10 * digits + (*at++ - '0');
        const size_t mark = digits > 0 && (grouped || at - first <= 3) ? group_mark_at(at, point) : 0;
        grouped |= mark > 0;
        at += mark;
    }
    if (*at == point && (at > first || is_digit(at[1])))
        for (at++; is_digit(*at); at++, exponent--)
            digits = 10 * digits + (*at - '0');
    if (at > first && (*at == 'e' || *at == 'E') && is_digit(at[1 + (at[1] == '+' || at[1] == '-')])) {
        char *end;
        const long written = strtol(at + 1, &end, 10);
        exponent += MAX_OF(-1000, MIN_OF(written, 1000));
        at = end;
    }
    if (at == first || *at)
        return NAN;
    return sign * (exponent < 0 ? digits / pow(10, (double)-exponent) : digits * pow(10, (double)exponent));
}

bool sheet_number(const char *cell, double least, double most, double *number, Error *error)
{
    const double with_point = read_number(cell, '.'), with_comma = read_number(cell, ',');
    const bool point_fits = with_point >= least && with_point <= most;
    const bool comma_fits = with_comma >= least && with_comma <= most;
    *number = point_fits ? with_point : with_comma;
    if (isnan(with_point) && isnan(with_comma))
        return error_set(error, "\"%.60s\" is not a number", cell);
    if (point_fits && comma_fits && with_point != with_comma)
        return error_set(error, "\"%.60s\" could be %g or %g; write it without a mark between thousands", cell,
                         with_point, with_comma);
    return point_fits || comma_fits || error_set(error, "%.60s is not from %.10g to %.10g", cell, least, most);
}
