#include "diff/sheet.h"

#include "diff/markdown.h"

enum { GAP = 2, WIDEST_CODE = 72, NARROWEST_CODE = 12 };

Sheet sheet_open(FILE *out, bool markdown)
{
    return (Sheet){.page = {.out = out, .terminal = terminal_of(out)}, .markdown = markdown};
}

/* Blocks have an empty line between them, but for the items of one list. */
static void start_block(Sheet *sheet, bool is_item)
{
    if (sheet->started && !(is_item && sheet->in_list))
        page_end_line(&sheet->page);
    sheet->started = true;
    sheet->in_list = is_item;
}

static void print_line(Sheet *sheet, Text *line)
{
    fprintf(sheet->page.out, "%s\n", text_string(line));
    text_clear(line);
}

PRINTF_LIKE(4, 0)
static void print_block(Sheet *sheet, const char *mark, Style style, const char *format, va_list arguments)
{
    const bool is_item = *mark == '-';
    Text words = {0}, line = {0};
    text_vprintf(&words, format, arguments);
    start_block(sheet, is_item);
    if (sheet->markdown) {
        text_add(&line, mark);
        markdown_add_words(&line, text_string(&words), false);
        print_line(sheet, &line);
    } else {
        terminal_add_safe(&line, text_string(&words)); /* so that a name's line break starts no line */
        sheet->page.indent = is_item ? strlen(mark) : 0;
        page_words(&sheet->page, style, "%s%s", is_item ? mark : "", text_string(&line));
        page_end_line(&sheet->page);
    }
    text_free(&words);
    text_free(&line);
}

void sheet_heading(Sheet *sheet, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_block(sheet, "### ", style, format, arguments);
    va_end(arguments);
}

void sheet_paragraph(Sheet *sheet, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_block(sheet, "", style, format, arguments);
    va_end(arguments);
}

void sheet_item(Sheet *sheet, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_block(sheet, "- ", style, format, arguments);
    va_end(arguments);
}

void sheet_fold(Sheet *sheet, const char *code, const char *words)
{
    if (!sheet->markdown) {
        sheet_heading(sheet, STYLE_BOLD, "%s%s", code, words);
        return;
    }
    Text line = {0};
    start_block(sheet, false);
    text_add(&line, "<details><summary><code>");
    markdown_add_html(&line, code);
    text_add(&line, "</code>");
    markdown_add_html(&line, words);
    text_add(&line, "</summary>");
    print_line(sheet, &line);
    text_free(&line);
}

void sheet_unfold(Sheet *sheet)
{
    if (!sheet->markdown)
        return;
    start_block(sheet, false);
    fputs("</details>\n", sheet->page.out);
}

void table_add(Table *table, Style style, const char *text)
{
    VEC_PUSH(table->cells, (Cell){alloc_string(text), style});
}

/* How a table is laid out. A column of width 0 is left out. */
typedef struct Layout {
    size_t columns;
    size_t widths[MOST_COLUMNS];
} Layout;

static size_t layout_width(const Layout *layout)
{
    size_t width = 0;
    for (size_t i = 0; i < layout->columns; i++)
        width += layout->widths[i] ? layout->widths[i] + (width ? GAP : 0) : 0;
    return width;
}

/* Code gives way first, the widest first, and then the columns on the right. */
static void narrow(Layout *layout, const Table *table, size_t limit)
{
    while (layout->columns > 1 && layout_width(layout) > limit) {
        size_t *widest = NULL;
        for (size_t i = 0; i < layout->columns; i++)
            if (table->columns[i].kind == COLUMN_CODE && layout->widths[i] > (widest ? *widest : NARROWEST_CODE))
                widest = &layout->widths[i];
        if (widest)
            --*widest;
        else
            layout->columns--;
    }
}

static Layout layout_of(const Table *table, size_t columns)
{
    Layout layout = {.columns = columns};
    for (size_t i = 0; i < columns; i++) {
        size_t width = 0;
        for (size_t at = i; at < table->cells.count; at += columns)
            width = MAX_OF(width, page_columns(table->cells.items[at].text));
        if (width)
            layout.widths[i] = MIN_OF(MAX_OF(width, page_columns(table->columns[i].heading)), WIDEST_CODE);
    }
    return layout;
}

static void print_terminal_row(Page *page, const Table *table, const Layout *layout, const Cell *cells)
{
    size_t end = layout->columns;
    while (end && !(layout->widths[end - 1] && *cells[end - 1].text))
        end--;
    for (size_t i = 0; i < end; i++) {
        const size_t width = layout->widths[i];
        if (width && page->column)
            page_left(page, STYLE_PLAIN, "", GAP);
        if (width && table->columns[i].kind == COLUMN_NUMBER)
            page_right(page, cells[i].style, cells[i].text, width);
        else if (width)
            page_left(page, cells[i].style, cells[i].text,
                      i + 1 < end ? width : MIN_OF(width, page_columns(cells[i].text)));
    }
    page_end_line(page);
}

static void print_markdown_row(Sheet *sheet, const Table *table, const Layout *layout, const Cell *cells, bool is_head)
{
    Text line = {0};
    for (size_t i = 0; i < layout->columns; i++) {
        if (!layout->widths[i])
            continue;
        const bool is_code = !is_head && table->columns[i].kind == COLUMN_CODE;
        const char *stress = !is_code && *cells[i].text && cells[i].style == STYLE_ERROR ? "**" : "";
        text_printf(&line, "| %s", stress);
        (is_code ? markdown_add_code : markdown_add_words)(&line, cells[i].text, true);
        text_printf(&line, "%s ", stress);
    }
    text_add(&line, "|");
    print_line(sheet, &line);
    for (size_t i = 0; is_head && i < layout->columns; i++)
        if (layout->widths[i])
            text_add(&line, table->columns[i].kind == COLUMN_NUMBER ? "|--:" : "|---");
    if (is_head)
        fprintf(sheet->page.out, "%s|\n", text_string(&line));
    text_free(&line);
}

void sheet_table(Sheet *sheet, Table *table)
{
    if (!table->cells.count)
        return;
    Cell headings[MOST_COLUMNS];
    size_t columns = 0;
    for (; columns < MOST_COLUMNS && table->columns[columns].heading; columns++)
        headings[columns] = (Cell){(char *)table->columns[columns].heading, STYLE_DIM};
    Layout layout = layout_of(table, columns);
    if (!sheet->markdown && sheet->page.terminal.width)
        narrow(&layout, table, sheet->page.terminal.width);
    start_block(sheet, false);
    for (size_t end = 0; columns && end <= table->cells.count; end += columns) {
        const Cell *cells = end ? table->cells.items + end - columns : headings;
        if (sheet->markdown)
            print_markdown_row(sheet, table, &layout, cells, !end);
        else
            print_terminal_row(&sheet->page, table, &layout, cells);
    }
    VEC_EACH (cell, table->cells)
        free(cell->text);
    VEC_FREE(table->cells);
}
