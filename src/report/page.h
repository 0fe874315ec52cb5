/* Lays text out for a terminal. Every string is made safe here, so no caller can forget to. */
#pragma once

#include <stdint.h>

#include "base/label.h"
#include "report/terminal.h"

typedef enum Style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING, STYLE_ERROR, STYLE_GOOD } Style;

typedef struct Page {
    FILE *out;
    Terminal terminal;
    size_t column; /* 0 at the start of a line */
    size_t indent; /* of the lines that words wrap to */
} Page;

/* Adds words to the line, and wraps them at the terminal's edge. */
void page_words(Page *page, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds a string in exactly so many columns, cut short with "..." or filled with spaces. */
void page_left(Page *page, Style style, const char *string, size_t columns);
void page_right(Page *page, Style style, const char *string, size_t columns);
/* Adds a string that is cut short at the terminal's edge. */
void page_clipped(Page *page, Style style, const char *string);
/* Adds a line of source in the same way, with its tabs as spaces. */
void page_code(Page *page, Style style, const char *code);
void page_end_line(Page *page);
/* Starts a line with a label of up to 9 letters. The words that follow wrap under one another. */
void page_field(Page *page, const char *label);
/* Adds a bar of so many columns, filled to a share from 0 to 1. */
void page_bar(Page *page, Style style, double share, size_t columns);

/* The columns that a string takes once it is safe. */
size_t page_columns(const char *string);
