/* Headings, sentences and tables, for a terminal or as Markdown. Every string is made safe here. */
#pragma once

#include "base/vec.h"
#include "report/page.h"

typedef struct Sheet {
    Page page;
    bool markdown;
    bool in_list; /* the last thing written was an item */
    bool started;
} Sheet;

typedef enum ColumnKind {
    COLUMN_WORDS,
    COLUMN_NUMBER, /* aligned to the right */
    COLUMN_CODE,   /* a name or source, which is cut short to fit a terminal */
} ColumnKind;

typedef struct Column {
    const char *heading;
    ColumnKind kind;
} Column;

typedef struct Cell {
    char *text;
    Style style;
} Cell;

enum { MOST_COLUMNS = 12 };

typedef struct Table {
    Column columns[MOST_COLUMNS]; /* up to the first with no heading */
    VEC(Cell) cells;              /* row by row */
} Table;

Sheet sheet_open(FILE *out, bool markdown);
/* In these three, text between backticks is code. */
void sheet_heading(Sheet *sheet, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void sheet_paragraph(Sheet *sheet, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void sheet_item(Sheet *sheet, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* What lies between these is folded away in Markdown, and merely headed on a terminal. */
void sheet_fold(Sheet *sheet, const char *code, const char *words);
void sheet_unfold(Sheet *sheet);

void table_add(Table *table, Style style, const char *text);
/* Prints the table, if it has rows, without its empty columns; and frees its cells. */
void sheet_table(Sheet *sheet, Table *table);
