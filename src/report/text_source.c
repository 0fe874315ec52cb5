/* A kernel's source, with what its lines cost. */
#include <math.h>

#include "analysis/traffic.h"
#include "report/text.h"

enum { CONTEXT_LINES = 2, GAP = 2, NUMBER_COLUMNS = 6, LEAST_CODE_COLUMNS = 64, NARROW_WIDTH = 110 };

static const double HOT_SHARE = 0.1, NOTABLE_SHARE = 0.05; /* of the warps' time */

/* All that is known of a line that ran. The last two may be NULL. */
typedef struct LineCost {
    const ProfileEntry *entry;
    const Totals *totals;
    const LineStalls *stalls;
    const LineTraffic *traffic;
} LineCost;

static const Label blank;

static Label share_label(LineCost line)
{
    return line.stalls && line.stalls->share >= 0.005 ? label_percent(line.stalls->share) : blank;
}

static Label wait_label(LineCost line)
{
    if (!line.stalls || line.stalls->share < NOTABLE_SHARE)
        return blank;
    Stall longest = 0;
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        longest = line.stalls->stalls.share[stall] > line.stalls->stalls.share[longest] ? stall : longest;
    return label_printf("%s", stall_name(longest));
}

static Label instructions_label(LineCost line)
{
    return label_count(entry_per_launch(line.entry, line.totals->warp_instructions));
}

static Label lanes_label(LineCost line)
{
    return label_printf("%.0f",
                        (double)line.totals->thread_instructions / fmax(1, (double)line.totals->warp_instructions));
}

/* Actual and ideal cost of a request: "32/4". */
static Label cost_label(uint64_t requests, uint64_t actual, uint64_t ideal)
{
    if (!requests)
        return blank;
    return label_printf("%.2g/%.2g", (double)actual / (double)requests, (double)ideal / (double)requests);
}

static Label global_label(LineCost line)
{
    const Totals *totals = line.totals;
    return cost_label(totals->global_load_requests + totals->global_store_requests,
                      totals->global_load_sectors + totals->global_store_sectors,
                      totals->global_load_sectors_ideal + totals->global_store_sectors_ideal);
}

static Label shared_label(LineCost line)
{
    return cost_label(line.totals->shared_requests, line.totals->shared_wavefronts,
                      line.totals->shared_wavefronts_ideal);
}

static Label hits_label(LineCost line)
{
    return line.traffic && !isnan(line.traffic->l1_hit_rate) ? label_percent(line.traffic->l1_hit_rate) : blank;
}

static Label dram_label(LineCost line)
{
    return line.traffic && line.traffic->sum.dram >= 1 ? label_bytes(line.traffic->sum.dram) : blank;
}

/* A narrow terminal keeps those of the lowest rank. One that is blank on every line is left out. */
static const struct {
    const char *heading;
    Label (*label)(LineCost line);
    unsigned rank;
} figures[] = {
    {"Time", share_label, 0},  {"Waits for", wait_label, 5}, {"Instr", instructions_label, 4},
    {"Lanes", lanes_label, 3}, {"Global", global_label, 1},  {"Shared", shared_label, 2},
    {"L1 hit", hits_label, 7}, {"DRAM", dram_label, 6},
};

typedef struct Listing {
    Page *page;
    const Digest *digest;
    const ProfileEntry *entry;
    LineList lines;
    LineStallList stalls; /* these two are empty, or as long as `lines` */
    LineTrafficList traffic;
    size_t widths[COUNT_OF(figures)], all_widths;
} Listing;

static LineCost cost_of(const Listing *self, size_t line)
{
    return (LineCost){self->entry, &self->lines.items[line].totals,
                      line < self->stalls.count ? &self->stalls.items[line] : NULL,
                      line < self->traffic.count ? &self->traffic.items[line] : NULL};
}

static size_t width_of(const Listing *self, size_t figure)
{
    size_t widest = 0;
    for (size_t line = 0; line < self->lines.count; line++) {
        const size_t needed = strlen(figures[figure].label(cost_of(self, line)).text);
        widest = MAX_OF(widest, needed);
    }
    return widest ? GAP + MAX_OF(widest, strlen(figures[figure].heading)) : 0;
}

static void choose_widths(Listing *self)
{
    const size_t width = self->page->terminal.width;
    const size_t room = width ? width - NUMBER_COLUMNS - MIN_OF((size_t)LEAST_CODE_COLUMNS, width / 2) : SIZE_MAX;
    for (unsigned rank = 0; rank < COUNT_OF(figures); rank++) {
        for (size_t i = 0; i < COUNT_OF(figures); i++) {
            const size_t needed = figures[i].rank == rank ? width_of(self, i) : 0;
            if (self->all_widths + needed > room)
                return;
            self->widths[i] += needed;
            self->all_widths += needed;
        }
    }
}

static void print_heading(const Listing *self, const Source *source)
{
    page_end_line(self->page);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        page_right(self->page, STYLE_BOLD, figures[i].heading, self->widths[i]);
    page_right(self->page, STYLE_BOLD, "Line", NUMBER_COLUMNS);
    page_clipped(self->page, STYLE_PLAIN, "   ");
    page_clipped(self->page, STYLE_BOLD, source->name);
    page_end_line(self->page);
}

static void print_marks(const Listing *self, Place place, size_t column)
{
    VEC_EACH (each, self->digest->findings) {
        const Finding *finding = *each;
        if (finding->kernel != self->entry->kernel || !finding->entry || place_compare(finding->place, place) != 0)
            continue;
        page_left(self->page, STYLE_PLAIN, "", column);
        page_clipped(self->page, finding->minor ? STYLE_DIM : STYLE_WARNING,
                     label_printf("^ %s%s", finding->rule, finding->minor ? " (minor)" : "").text);
        page_end_line(self->page);
    }
}

/* `cost` is NULL for a line that is only context. */
static void print_line(const Listing *self, Place place, const LineCost *cost)
{
    char *code = place_text(place);
    if (!code && !cost)
        return;
    Page *page = self->page;
    const bool is_hot = cost && cost->stalls && cost->stalls->share >= HOT_SHARE;
    const Style style = is_hot ? STYLE_BOLD : cost ? STYLE_PLAIN : STYLE_DIM;
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        page_right(page, style, cost ? figures[i].label(*cost).text : "", self->widths[i]);
    page_right(page, STYLE_DIM, label_printf("%u", place.line).text, NUMBER_COLUMNS);
    page_clipped(page, STYLE_DIM, code && *code ? " | " : " |");
    const size_t code_column = page->column;
    /* A narrow terminal has room for only half of the indentation. */
    const bool is_narrow = page->terminal.width && page->terminal.width < NARROW_WIDTH;
    page_code(page, style, !code ? "" : is_narrow ? code + strspn(code, " \t") / 2 : code);
    page_end_line(page);
    free(code);
    print_marks(self, place, code_column);
}

static void print_context(const Listing *self, const Source *source, uint64_t first, uint64_t last)
{
    for (uint64_t line = first; line <= last; line++)
        print_line(self, (Place){source, (uint32_t)line}, NULL);
}

static void print_listing(const Listing *self)
{
    const LineList lines = self->lines;
    uint64_t printed = 0; /* the file's last line so far */
    for (size_t i = 0; i < lines.count; i++) {
        const Place place = lines.items[i].place;
        const bool starts_file = i == 0 || lines.items[i - 1].place.source != place.source;
        const bool ends_file = i + 1 == lines.count || lines.items[i + 1].place.source != place.source;
        if (starts_file) {
            print_heading(self, place.source);
            printed = 0;
        }
        const uint64_t before = starts_file ? 0 : CONTEXT_LINES;
        const uint64_t first = place.line > printed + before ? place.line - before : printed + 1;
        if (!starts_file && first > printed + 1) {
            page_right(self->page, STYLE_DIM, "...", self->all_widths + NUMBER_COLUMNS);
            page_end_line(self->page);
        }
        if (place.line)
            print_context(self, place.source, first, place.line - 1);
        const LineCost cost = cost_of(self, i);
        print_line(self, place, &cost);
        printed =
            ends_file ? place.line : MIN_OF((uint64_t)place.line + CONTEXT_LINES, lines.items[i + 1].place.line - 1);
        print_context(self, place.source, (uint64_t)place.line + 1, printed);
    }
}

void print_annotated_source(Page *page, const Digest *digest, const ProfileEntry *entry)
{
    Listing self = {.page = page, .digest = digest, .entry = entry, .lines = entry_lines(entry)};
    const EntryModel *model = analysis_entry(digest->analysis, entry);
    if (model) {
        self.stalls = entry_stalls(model);
        self.traffic = entry_line_traffic(model);
    }
    choose_widths(&self);
    print_listing(&self);
    VEC_FREE(self.lines);
    VEC_FREE(self.stalls);
    VEC_FREE(self.traffic);
}

void print_source_legend(Page *page)
{
    page->indent = 0;
    page_end_line(page);
    page_words(
        page, STYLE_DIM,
        "Time is a line's modelled share of the warps' time, and Instr its warp instructions a launch. Global and "
        "Shared are sectors and passes a request, as actual/ideal.");
    page_end_line(page);
}
