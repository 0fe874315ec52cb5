/* Each kernel's source, with what its lines cost. */
#include <math.h>

#include "report/text.h"

enum { CONTEXT_LINES = 2, FIGURE_COLUMNS = 8, NUMBER_COLUMNS = 6 };

static Label instructions_label(const ProfileEntry *entry, const Totals *line)
{
    return label_count(entry_per_launch(entry, line->warp_instructions));
}

static Label lanes_label(const ProfileEntry *entry, const Totals *line)
{
    (void)entry;
    return label_printf("%.0f", (double)line->thread_instructions / fmax(1, (double)line->warp_instructions));
}

/* Actual and ideal cost of a request: "32/4". */
static Label cost_label(uint64_t requests, uint64_t actual, uint64_t ideal)
{
    if (!requests)
        return (Label){""};
    return label_printf("%.2g/%.2g", (double)actual / (double)requests, (double)ideal / (double)requests);
}

static Label global_label(const ProfileEntry *entry, const Totals *line)
{
    (void)entry;
    return cost_label(line->global_load_requests + line->global_store_requests,
                      line->global_load_sectors + line->global_store_sectors,
                      line->global_load_sectors_ideal + line->global_store_sectors_ideal);
}

static Label shared_label(const ProfileEntry *entry, const Totals *line)
{
    (void)entry;
    return cost_label(line->shared_requests, line->shared_wavefronts, line->shared_wavefronts_ideal);
}

static const struct {
    const char *heading;
    Label (*label)(const ProfileEntry *entry, const Totals *line);
} figures[] = {
    {"Instr", instructions_label}, {"Lanes", lanes_label}, {"Global", global_label}, {"Shared", shared_label}};

typedef struct Listing {
    Page *page;
    const Digest *digest;
    const ProfileEntry *entry;
    size_t figure_count; /* that leave the code half of the terminal */
} Listing;

static void print_heading(const Listing *self, const Source *source)
{
    for (size_t i = 0; i < self->figure_count; i++)
        page_right(self->page, STYLE_BOLD, figures[i].heading, FIGURE_COLUMNS);
    page_right(self->page, STYLE_BOLD, "Line", NUMBER_COLUMNS);
    page_clipped(self->page, STYLE_PLAIN, "   ");
    page_clipped(self->page, STYLE_BOLD, source->name);
    page_end_line(self->page);
}

/* `totals` is NULL for a line that is only context. */
static void print_line(const Listing *self, Place place, const Totals *totals)
{
    char *code = place_text(place);
    if (!code && !totals)
        return;
    Page *page = self->page;
    for (size_t i = 0; i < self->figure_count; i++)
        page_right(page, STYLE_PLAIN, totals ? figures[i].label(self->entry, totals).text : "", FIGURE_COLUMNS);
    page_right(page, STYLE_DIM, label_printf("%u", place.line).text, NUMBER_COLUMNS);
    page_clipped(page, STYLE_DIM, code && *code ? " | " : " |");
    const size_t code_column = page->column;
    page_code(page, totals ? STYLE_PLAIN : STYLE_DIM, code ? code : "");
    page_end_line(page);
    free(code);
    VEC_EACH (finding, self->digest->advice.findings) {
        if (finding->kernel != self->entry->kernel || !finding->entry || place_compare(finding->place, place) != 0)
            continue;
        page_left(page, STYLE_PLAIN, "", code_column);
        page_clipped(page, STYLE_WARNING, label_printf("^ %s", finding->rule).text);
        page_end_line(page);
    }
}

static void print_context(const Listing *self, const Source *source, uint64_t first, uint64_t last)
{
    for (uint64_t line = first; line <= last; line++)
        print_line(self, (Place){source, (uint32_t)line}, NULL);
}

static void print_listing(const Listing *self)
{
    LineList lines = entry_lines(self->entry);
    uint64_t printed = 0; /* the file's last line so far */
    for (size_t i = 0; i < lines.count; i++) {
        const Place place = lines.items[i].place;
        const bool starts_file = i == 0 || lines.items[i - 1].place.source != place.source;
        const bool ends_file = i + 1 == lines.count || lines.items[i + 1].place.source != place.source;
        if (starts_file) {
            print_heading(self, place.source);
            printed = 0;
        }
        const uint64_t first = place.line > printed + CONTEXT_LINES ? place.line - CONTEXT_LINES : printed + 1;
        if (!starts_file && first > printed + 1) {
            page_right(self->page, STYLE_DIM, "...", self->figure_count * FIGURE_COLUMNS + NUMBER_COLUMNS);
            page_end_line(self->page);
        }
        if (place.line)
            print_context(self, place.source, first, place.line - 1);
        print_line(self, place, &lines.items[i].totals);
        printed = (uint64_t)place.line + CONTEXT_LINES;
        if (!ends_file)
            printed = MIN_OF(printed, lines.items[i + 1].place.line - 1);
        print_context(self, place.source, (uint64_t)place.line + 1, printed);
    }
    VEC_FREE(lines);
}

void print_annotated_source(Page *page, const Digest *digest, const KernelRows *rows)
{
    Listing self = {.page = page, .digest = digest, .figure_count = COUNT_OF(figures)};
    if (page->terminal.width)
        self.figure_count = MIN_OF(self.figure_count, page->terminal.width / 2 / FIGURE_COLUMNS);
    page->indent = 0;
    page_end_line(page);
    page_words(page, STYLE_DIM,
               "Per line: warp instructions a launch; active lanes; global sectors and shared-memory "
               "passes a request, as actual/ideal.");
    page_end_line(page);
    VEC_EACH (row, *rows) {
        self.entry = row->main;
        page_end_line(page);
        page_words(page, STYLE_BOLD, "%s", row->main->kernel->name);
        if (!row->main->sum.counts.rows.count)
            page_words(page, STYLE_PLAIN, " has no counts");
        else if (row->shapes > 1)
            page_words(page, STYLE_PLAIN, ", in the launch shape that takes the most time");
        page_end_line(page);
        print_listing(&self);
    }
}
