/* A diff for people: on a terminal, or as Markdown for a pull request's comment. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "diff/diff.h"
#include "diff/sheet.h"

enum { CODE_BYTES = 100 };

/* How much is shown. The abridged diff fits in a GitHub comment, which holds 65,536 characters. */
typedef struct Limits {
    size_t kernels, details, lines, findings;
} Limits;

static const Limits abridged = {20, 6, 8, 8}, unabridged = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};

static Label label_change(double percent)
{
    if (!isfinite(percent))
        return label_printf("%s", isnan(percent) ? "" : "new");
    if (percent == 0)
        return label_printf("same");
    return label_printf("%+.*f%%", fabs(percent) < 0.1 ? 3 : fabs(percent) < 10 ? 2 : 0, percent);
}

/* "4", or "4 -> 8" */
static Label label_pair(Label old, Label new)
{
    return strcmp(old.text, new.text) == 0 ? new : label_printf("%s -> %s", old.text, new.text);
}

static Label label_whole(uint64_t number)
{
    return label_printf("%" PRIu64, number);
}

static void add_times(Table *table, double old_ns, double new_ns, bool fails)
{
    const double percent = percent_change(old_ns, new_ns);
    table_add(table, STYLE_PLAIN, label_time(round(old_ns)).text);
    table_add(table, STYLE_PLAIN, label_time(round(new_ns)).text);
    const Style style = fails ? STYLE_ERROR : percent > 0 ? STYLE_WARNING : percent < 0 ? STYLE_GOOD : STYLE_DIM;
    table_add(table, style, label_change(percent).text);
}

static void add_transfers(Table *table, const char *name, const Transfers *old, const Transfers *new)
{
    if (!old->count && !new->count)
        return;
    table_add(table, STYLE_PLAIN, name);
    table_add(table, STYLE_PLAIN, label_pair(label_whole(old->count), label_whole(new->count)).text);
    add_times(table, old->total_ns, new->total_ns, false);
    table_add(table, STYLE_PLAIN, label_pair(label_count((double)old->bytes), label_count((double)new->bytes)).text);
}

static void add_total(Table *table, const char *name, double old_ns, double new_ns, bool fails)
{
    table_add(table, STYLE_BOLD, name);
    table_add(table, STYLE_PLAIN, "");
    add_times(table, old_ns, new_ns, fails);
    table_add(table, STYLE_PLAIN, "");
}

static void print_run(Sheet *sheet, const Diff *diff)
{
    Table table = {.columns = {{"run", COLUMN_WORDS},
                               {"count", COLUMN_NUMBER},
                               {"old", COLUMN_NUMBER},
                               {"new", COLUMN_NUMBER},
                               {"change", COLUMN_NUMBER},
                               {"bytes", COLUMN_NUMBER}}};
    table_add(&table, STYLE_PLAIN, "launches");
    table_add(&table, STYLE_PLAIN, label_pair(label_whole(diff->old.launches), label_whole(diff->new.launches)).text);
    add_times(&table, diff->old.kernels_ns, diff->new.kernels_ns, false);
    table_add(&table, STYLE_PLAIN, "");
    if (diff->with_transfers) {
        add_transfers(&table, "copies", &diff->old.copies, &diff->new.copies);
        add_transfers(&table, "memsets", &diff->old.memsets, &diff->new.memsets);
    }
    add_total(&table, "all GPU work", diff->old_ns, diff->new_ns, diff->run_fails);
    if (!isnan(diff->old.elapsed_ns + diff->new.elapsed_ns))
        add_total(&table, "start to end", diff->old.elapsed_ns, diff->new.elapsed_ns, diff->elapsed_fails);
    sheet_table(sheet, &table);
}

static const char *remark_on(const KernelChange *change)
{
    if (!change->old || !change->new)
        return change->old ? "removed" : "added";
    if (change->depends_on_scheduling)
        return change->fails     ? "fails; depends on scheduling"
               : change->excused ? "depends on scheduling; not gated"
                                 : "depends on scheduling";
    return change->fails ? "fails" : "";
}

static void add_kernel(Table *table, const KernelChange *change)
{
    const SideKernel *old = change->old, *new = change->new;
    table_add(table, STYLE_PLAIN, latest_kernel(change)->label);
    table_add(table, STYLE_PLAIN,
              label_pair(label_whole(old ? old->launches : 0), label_whole(new ? new->launches : 0)).text);
    add_times(table, old ? old->total_ns : NAN, new ? new->total_ns : NAN, change->fails);
    table_add(table, change->fails ? STYLE_ERROR : STYLE_DIM, remark_on(change));
}

static void print_kernels(Sheet *sheet, const Diff *diff, const Limits *limits)
{
    Table table = {.columns = {{"kernel", COLUMN_CODE},
                               {"launches", COLUMN_NUMBER},
                               {"old", COLUMN_NUMBER},
                               {"new", COLUMN_NUMBER},
                               {"change", COLUMN_NUMBER},
                               {"", COLUMN_WORDS}}};
    size_t shown = 0, more = 0, same = 0;
    VEC_EACH (change, diff->kernels) {
        if (!change->differs && !change->depends_on_scheduling && limits != &unabridged)
            same++;
        else if (shown++ < limits->kernels)
            add_kernel(&table, change);
        else
            more++;
    }
    sheet_table(sheet, &table);
    if (more)
        sheet_paragraph(sheet, STYLE_DIM, "`--all` shows %s.", label_plural(more, "more kernel", "more kernels").text);
    if (same)
        sheet_paragraph(sheet, STYLE_DIM, "%s the same.", label_plural(same, "kernel is", "kernels are").text);
}

/* Exact where three digits would hide the difference. */
static void add_counts(Table *table, const char *name, double old, double new)
{
    const bool exact = strcmp(label_count(old).text, label_count(new).text) == 0;
    table_add(table, STYLE_PLAIN, name);
    table_add(table, STYLE_PLAIN, (exact ? label_printf("%.10g", old) : label_count(old)).text);
    table_add(table, STYLE_PLAIN, (exact ? label_printf("%.10g", new) : label_count(new)).text);
    table_add(table, STYLE_PLAIN, label_change(percent_change(old, new)).text);
}

static void print_counts(Sheet *sheet, const SideKernel *old, const SideKernel *new)
{
    Table table = {
        .columns = {
            {"per launch", COLUMN_WORDS}, {"old", COLUMN_NUMBER}, {"new", COLUMN_NUMBER}, {"change", COLUMN_NUMBER}}};
    const double old_ns = old->total_ns / (double)old->launches, new_ns = new->total_ns / (double)new->launches;
    table_add(&table, STYLE_PLAIN, "time");
    add_times(&table, old_ns, new_ns, false);
    const Resources before = resources_of(old), after = resources_of(new);
    for (Resource i = 0; i < RESOURCE_COUNT; i++)
        if (figures_differ(before.amounts[i], after.amounts[i]))
            add_counts(&table, resource_name(i), before.amounts[i], after.amounts[i]);
    for (Figure i = 0; old->counted && new->counted &&i < FIGURE_COUNT; i++)
        if (figures_differ(old->counts[i], new->counts[i]))
            add_counts(&table, figure_name(i), old->counts[i], new->counts[i]);
    sheet_table(sheet, &table);
}

static double line_count(const SideLine *line, Figure figure)
{
    return line ? line->counts[figure] : 0;
}

/* The count that moved by the largest factor, of those that cost time. Of equals, the first in this list. */
static Label telling_count(const LineChange *line)
{
    static const Figure telling[] = {FIGURE_shared_wavefronts,
                                     FIGURE_global_load_sectors,
                                     FIGURE_global_store_sectors,
                                     FIGURE_atomics,
                                     FIGURE_local_bytes,
                                     FIGURE_flops_fp64,
                                     FIGURE_barriers,
                                     FIGURE_divergent_branches,
                                     FIGURE_warp_instructions,
                                     FIGURE_thread_instructions};
    Label label = {""};
    double most = 0;
    for (const Figure *figure = telling; figure < telling + COUNT_OF(telling); figure++) {
        const double old = line_count(line->old, *figure), new = line_count(line->new, *figure);
        const double moved = figures_differ(old, new) ? fabs(new - old) / fmax(old, new) : 0;
        if (moved > most) {
            most = moved;
            label = label_printf("%s %s -> %s", figure_name(*figure), label_count(old).text, label_count(new).text);
        }
    }
    return label;
}

static void add_code(Table *table, Place place)
{
    char *text = place_text(place);
    Text code = {0};
    for (const char *at = text; at && *at && (code.length < CODE_BYTES || (*at & 0xC0) == 0x80); at++)
        if (!isblank((unsigned char)*at) || (code.length && code.bytes[code.length - 1] != ' '))
            text_append(&code, *at == '\t' ? " " : at, 1);
    table_add(table, STYLE_PLAIN, text_string(&code));
    text_free(&code);
    free(text);
}

static void add_line(Table *table, const LineChange *line)
{
    const Place place = (line->new ? line->new : line->old)->place;
    const bool moved = line->old && line->new != NULL && line->old->place.line != place.line;
    char *where = string_printf("%s:%u", place.source->name, place.line);
    table_add(table, STYLE_PLAIN, where);
    free(where);
    table_add(table, STYLE_DIM,
              moved        ? label_printf("was %u", line->old->place.line).text
              : !line->old ? "added"
              : !line->new ? "removed"
                           : "");
    table_add(table, STYLE_PLAIN, label_time(line->old ? round(line->old->time_ns) : NAN).text);
    table_add(table, STYLE_PLAIN, label_time(line->new ? round(line->new->time_ns) : NAN).text);
    add_code(table, place);
    table_add(table, STYLE_PLAIN, telling_count(line).text);
}

static void print_lines(Sheet *sheet, const KernelChange *change, const Limits *limits)
{
    Table table = {.columns = {{"line", COLUMN_CODE},
                               {"", COLUMN_WORDS},
                               {"old", COLUMN_NUMBER},
                               {"new", COLUMN_NUMBER},
                               {"source", COLUMN_CODE},
                               {"per launch", COLUMN_WORDS}}};
    const size_t shown = MIN_OF(change->lines.count, limits->lines);
    for (size_t i = 0; i < shown; i++)
        add_line(&table, &change->lines.items[i]);
    sheet_table(sheet, &table);
    if (shown < change->lines.count)
        sheet_paragraph(sheet, STYLE_DIM, "`--all` shows %s.",
                        label_plural(change->lines.count - shown, "more line", "more lines").text);
}

static void print_details(Sheet *sheet, const Diff *diff, const Limits *limits)
{
    size_t shown = 0;
    VEC_EACH (change, diff->kernels) {
        if (!change->differs || !change->old || !change->new || shown++ >= limits->details)
            continue;
        const bool renamed = strcmp(change->old->label, change->new->label) != 0;
        char *words = renamed ? string_printf(", which was %s", change->old->label) : alloc_string("");
        sheet_fold(sheet, change->new->label, words);
        print_counts(sheet, change->old, change->new);
        print_lines(sheet, change, limits);
        sheet_unfold(sheet);
        free(words);
    }
}

static void print_finding(Sheet *sheet, const Side *side, const Finding *finding, FindingState state)
{
    const char *quote = sheet->markdown ? "`" : "";
    Text words = {0};
    text_add(&words, finding->rule);
    const SideKernel *kernel = finding->kernel ? side_kernel(side, finding->kernel) : NULL;
    if (kernel)
        text_printf(&words, " in %s%s%s", quote, kernel->label, quote);
    if (finding->place.source)
        text_printf(&words, " at %s%s:%u%s", quote, finding->place.source->name, finding->place.line, quote);
    if (finding->minor)
        text_add(&words, " (minor)");
    else if (state == FINDING_NEW && finding->own.speedup > 1)
        text_printf(&words, " (about %.2fx)", finding->own.speedup);
    if (state == FINDING_NEW)
        text_printf(&words, ": %s. %s", finding->evidence, finding->fix);
    sheet_item(sheet, STYLE_PLAIN, "%s", text_string(&words));
    text_free(&words);
}

static void print_findings_in(Sheet *sheet, const Diff *diff, FindingState state, const Limits *limits)
{
    static const char *const titles[] = {[FINDING_NEW] = "New findings",
                                         [FINDING_FIXED] = "Fixed findings",
                                         [FINDING_SILENCED] = "Silenced findings",
                                         [FINDING_KEPT] = "Findings that remain"};
    const FindingList *list = &diff->findings[state];
    if (!list->count)
        return;
    if (state == FINDING_KEPT && limits != &unabridged) {
        sheet_paragraph(sheet, STYLE_DIM, "%s.", label_plural(list->count, "finding remains", "findings remain").text);
        return;
    }
    sheet_heading(sheet, STYLE_BOLD, "%s", titles[state]);
    for (size_t i = 0; i < MIN_OF(list->count, limits->findings); i++)
        print_finding(sheet, state == FINDING_FIXED ? &diff->old : &diff->new, list->items[i], state);
    if (list->count > limits->findings)
        sheet_item(sheet, STYLE_DIM, "and %zu more, which `--all` shows", list->count - limits->findings);
}

static void print_verdict(Sheet *sheet, const Diff *diff, const Limits *limits)
{
    const Label change = diff->percent == 0     ? label_printf("the same GPU time")
                         : isinf(diff->percent) ? label_printf("GPU time where there was none")
                                                : label_printf("%s GPU time", label_change(diff->percent).text);
    if (isnan(diff->limit))
        sheet_heading(sheet, STYLE_BOLD, "lanewise diff: %s", change.text);
    else
        sheet_heading(sheet, diff->failures.count ? STYLE_ERROR : STYLE_GOOD, "lanewise diff %s the limit of %g%%: %s",
                      diff->failures.count ? "fails" : "passes", diff->limit, change.text);
    for (size_t i = 0; i < MIN_OF(diff->failures.count, limits->kernels); i++)
        sheet_item(sheet, STYLE_PLAIN, "%s", diff->failures.items[i]);
    if (diff->failures.count > limits->kernels)
        sheet_item(sheet, STYLE_DIM, "and %zu more", diff->failures.count - limits->kernels);
    VEC_EACH (warning, diff->warnings)
        sheet_item(sheet, STYLE_WARNING, "Warning: %s", *warning);
}

static void print_conditions(Sheet *sheet, const Diff *diff)
{
    const Digest *digest = &diff->new.digest;
    const char *quote = sheet->markdown ? "`" : "";
    const uint32_t engines = digest->profile->engines | diff->old.digest.profile->engines;
    const char *times = engines == 1u << ENGINE_CPU   ? "Times are modelled"
                        : engines == 1u << ENGINE_GPU ? "Times are measured, and shared among lines by the model"
                                                      : "Some times are modelled and some measured";
    sheet_paragraph(sheet, STYLE_DIM, "From %s%s%s to %s%s%s%s%s. %s.", quote, diff->old.path, quote, quote,
                    diff->new.path, quote, digest->gpu ? ", on " : "", digest->gpu ? digest->gpu : "", times);
}

/* The verdict comes first in a comment, and last on a terminal, where the end is what one sees. */
void diff_print(const Diff *diff, bool markdown, bool everything, FILE *out)
{
    const Limits *limits = everything ? &unabridged : &abridged;
    Sheet sheet = sheet_open(out, markdown);
    if (markdown)
        print_verdict(&sheet, diff, limits);
    print_conditions(&sheet, diff);
    print_run(&sheet, diff);
    print_kernels(&sheet, diff, limits);
    print_details(&sheet, diff, limits);
    for (FindingState state = 0; state < FINDING_STATES; state++)
        print_findings_in(&sheet, diff, state, limits);
    if (!markdown)
        print_verdict(&sheet, diff, limits);
}
