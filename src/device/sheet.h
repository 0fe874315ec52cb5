/* A table of text cells, read as editors and spreadsheets save it: UTF-8 or UTF-16, any line ending, quotes, and
 * commas, semicolons or tabs between cells. Blank rows, rows that start with # and rows above the headings are left
 * out. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

typedef struct SheetRow {
    unsigned number; /* of its first line, from 1 */
    size_t count;    /* up to its last cell that is not empty */
    const char **cells;
} SheetRow;

typedef struct Sheet {
    char separator;
    SheetRow headings;
    VEC(SheetRow) rows;
    Arena arena;
} Sheet;

#define SHEET_NO_COLUMN SIZE_MAX

/* The headings are the first row that has the heading `key` among others. Free the sheet even after a failure. */
bool sheet_parse(const char *bytes, size_t length, const char *key, Sheet *sheet, Error *error);
void sheet_free(Sheet *sheet);

/* Whether two words differ only in letter case, spaces and punctuation. */
bool sheet_same_word(const char *a, const char *b);
size_t sheet_column(const Sheet *sheet, const char *heading);
/* Without the spaces around it. Empty for a column that the row or the sheet lacks. */
const char *sheet_cell(const SheetRow *row, size_t column);
/* A number from `least` to `most`, in any locale. "1,5" is 1.5 and "1,500" is 1500, or 1.5 where only that is in range.
 * The error quotes the cell and gives the cause. */
bool sheet_number(const char *cell, double least, double most, double *number, Error *error);
