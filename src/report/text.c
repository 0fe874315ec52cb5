/* The text report, from the top down: the run, its kernels, their limiters and lines, and then the findings. */
#include "report/text.h"

#include <math.h>
#include <string.h>

#include "report/formats.h"
#include "report/sections.h"

enum { NAMED_KERNELS = 3, NAME_COLUMNS = 40 };

/* How much of each list is shown. */
typedef struct Plan {
    Extent kernels;     /* those in full get their limiter and source */
    size_t whole_table; /* the most kernels that are listed without abridging, if all have counts */
    Extent findings;
    size_t timeline_rows, notes;
} Plan;

static Plan plan_for(const Digest *digest, const ReportOptions *options)
{
    static const Plan one_screen = {{0, 6}, 7, {3, 8}, 0, 8}, usual = {{0, 15}, 40, {8, 30}, 5, 20};
    static const Extent whole = {SIZE_MAX, SIZE_MAX};
    if (options->summary_of)
        return one_screen;
    Plan plan = usual;
    if (options->all)
        plan = (Plan){{0, SIZE_MAX}, SIZE_MAX, whole, usual.timeline_rows, SIZE_MAX};
    if (digest->filtered) {
        plan.kernels.in_full = plan.kernels.most;
        plan.findings = whole;
        plan.timeline_rows = 0;
    }
    if (options->source)
        plan.kernels.in_full = SIZE_MAX;
    if (options->timeline)
        plan.timeline_rows = SIZE_MAX;
    return plan;
}

static void add_shell_word(Text *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++)
        text_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(text, "'");
}

static void print_command(Page *page, const Profile *profile)
{
    Text line = {0};
    const ProfileCommand *command = &profile->commands.items[0];
    text_add(&line, "Profile of");
    VEC_EACH (argument, command->arguments) {
        text_add(&line, " ");
        add_shell_word(&line, *argument);
    }
    size_t ranks = 0;
    VEC_EACH (each, profile->commands)
        ranks += each->rank != LOG_UNKNOWN;
    if (ranks > 1 && ranks == profile->commands.count)
        text_printf(&line, " on %zu ranks", ranks);
    else if (profile->commands.count > 1)
        text_printf(&line, " and %s", label_plural(profile->commands.count - 1, "other run", "other runs").text);
    else if (command->exit_status != 0 && command->exit_status != LOG_UNKNOWN)
        text_printf(&line, " (exit status %u)", command->exit_status);
    page_clipped(page, STYLE_BOLD, line.bytes);
    page_end_line(page);
    text_free(&line);
}

static void print_overview(Page *page, const Digest *digest, const KernelRows *rows)
{
    const Profile *profile = digest->profile;
    uint64_t launches = 0;
    double time_ns = 0;
    VEC_EACH (row, *rows) {
        launches += row->launches;
        time_ns += isnan(row->time_ns) ? 0 : row->time_ns;
    }
    if (launches)
        page_words(page, STYLE_PLAIN, "%s of %s", label_plural(launches, "launch", "launches").text,
                   label_plural(rows->count, "kernel", "kernels").text);
    else
        page_words(page, STYLE_PLAIN, profile->entries.count ? "No kernel matches --kernel" : "No kernel was launched");
    if (profile->processes > 1)
        page_words(page, STYLE_PLAIN, " in %s", label_plural(profile->processes, "process", "processes").text);
    if (digest->gpu)
        page_words(page, STYLE_PLAIN, " on %s", digest->gpu);
    if (digest->engine)
        page_words(page, STYLE_PLAIN, " (%s engine)", digest->engine);
    if (digest->engine && time_ns > 0)
        page_words(page, STYLE_PLAIN, ": %s, %s", label_time(round(time_ns)).text,
                   time_source_of(rows->items[0].main->device->engine));
    page_end_line(page);
}

static void print_no_findings(Page *page, const Digest *digest)
{
    size_t counted = 0;
    VEC_EACH (entry, digest->entries)
        counted += (*entry)->sum.counted > 0;
    page_end_line(page);
    if (!counted)
        page_words(page, STYLE_PLAIN, "No kernel has counts, so none was examined.");
    else
        page_words(page, STYLE_GOOD, "No findings%s.",
                   counted < digest->entries.count ? " in the kernels that have counts" : "");
    page_end_line(page);
}

static void print_note(Page *page, const ProfileNote *note)
{
    static const struct {
        const char *label;
        Style style;
    } levels[] = {
        [NOTE_INFO] = {"Note", STYLE_DIM},
        [NOTE_WARNING] = {"Warning", STYLE_WARNING},
        [NOTE_FAULT] = {"Fault", STYLE_ERROR},
        [NOTE_REFUSAL] = {"Error", STYLE_ERROR},
    };
    page->indent = 2;
    page_words(page, levels[note->level].style, "%s", levels[note->level].label);
    const bool names_itself =
        note->kernels.count == 1 && note->level >= NOTE_FAULT && strstr(note->message, note->kernels.items[0]->name);
    for (size_t i = 0; !names_itself && i < note->kernels.count && i < NAMED_KERNELS; i++) {
        char *name = short_name(note->kernels.items[i]->name, NAME_COLUMNS);
        page_words(page, STYLE_PLAIN, "%s %s", i ? "," : " for", name);
        free(name);
    }
    if (note->kernels.count > NAMED_KERNELS)
        page_words(page, STYLE_PLAIN, " and %zu more", note->kernels.count - NAMED_KERNELS);
    page_words(page, STYLE_PLAIN, ": %s", note->message);
    page_end_line(page);
}

/* Returns how many were left out. The last one, on how the figures were made, always shows. */
static size_t print_notes(Page *page, const Digest *digest, size_t most)
{
    const size_t count = digest->notes.count;
    if (count)
        page_end_line(page);
    for (size_t i = 0; i < count; i++)
        if (i + 1 < most || i + 1 == count)
            print_note(page, &digest->notes.items[i]);
    return count > most ? count - most : 0;
}

static void print_step(Page *page, const char *purpose, const char *command)
{
    page->indent = 2;
    page_words(page, STYLE_DIM, "%s", purpose);
    page_words(page, STYLE_PLAIN, " %s", command);
    page_end_line(page);
}

/* A pattern for --kernel that finds a name. A template's arguments are left off, and so are namespaces. */
static void add_pattern(Text *text, const char *name)
{
    char *stem = short_name(name, 0);
    Text pattern = {0};
    for (const char *at = stem; *at && *at != '<'; at++)
        text_printf(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *at) ? "\\" : "", *at);
    add_shell_word(text, text_string(&pattern));
    text_free(&pattern);
    free(stem);
}

/* The next level down: from the run to its first finding's kernel, and from a kernel to its rule. */
static void print_next_steps(Page *page, const Digest *digest, const KernelRows *rows, const char *path, bool abridged)
{
    const Finding *first = digest->findings.count ? digest->findings.items[0] : NULL;
    const ProfileKernel *kernel = NULL;
    for (size_t i = rows->count; i--;)
        if (rows->items[i].main->sum.counts.rows.count)
            kernel = rows->items[i].main->kernel;
    for (size_t i = digest->findings.count; i--;)
        if (digest->findings.items[i]->kernel && !digest->findings.items[i]->minor)
            kernel = digest->findings.items[i]->kernel;
    Text command = {0};
    text_add(&command, path && *path == '-' ? "lanewise report ./" : "lanewise report ");
    add_shell_word(&command, path ? path : "...");
    const size_t stem = command.length;
    if (digest->filtered)
        kernel = NULL;
    if (first || abridged || (rows->count && !digest->filtered))
        page_end_line(page);
    if (kernel) {
        text_add(&command, " --kernel ");
        add_pattern(&command, kernel->name);
        print_step(page, "Line by line:", command.bytes);
    }
    if (abridged) {
        command.length = stem;
        text_add(&command, " --all");
        print_step(page, "For the rest:", command.bytes);
    }
    if (path && rows->count && !digest->filtered) {
        command.length = stem;
        text_add(&command, " -o report.html");
        print_step(page, "As a page:   ", command.bytes);
    }
    if (first)
        print_step(page, "For the rule:", label_printf("lanewise explain %s", first->rule).text);
    text_free(&command);
}

/* Returns how many were left out. A kernel with no counts is told of only if it was asked for. */
static size_t print_kernels_in_full(Page *page, const Digest *digest, const KernelRows *rows, size_t most)
{
    double total_ns = 0;
    VEC_EACH (entry, digest->profile->entries)
        total_ns += fmax(entry_total_time_ns(entry), 0);
    size_t shown = 0, uncounted = 0;
    bool has_listing = false;
    for (size_t i = 0; i < rows->count && shown < most; i++) {
        const KernelRow *row = &rows->items[i];
        const bool has_counts = row->main->sum.counts.rows.count;
        uncounted += !has_counts && !digest->filtered;
        if (!has_counts && !digest->filtered)
            continue;
        shown++;
        page_end_line(page);
        print_kernel_details(page, digest, row, total_ns);
        if (has_counts)
            print_annotated_source(page, digest, row->main);
        has_listing |= has_counts;
    }
    if (has_listing)
        print_source_legend(page);
    if (uncounted) {
        page_end_line(page);
        page_words(page, STYLE_DIM, "%s no counts, and so no lines to show.",
                   label_plural(uncounted, "kernel has", "kernels have").text);
        page_end_line(page);
    }
    return most ? rows->count - shown - uncounted : 0;
}

static bool all_have_counts(const KernelRows *rows)
{
    VEC_EACH (row, *rows)
        if (!row->main->sum.counts.rows.count)
            return false;
    return true;
}

void print_text(const Digest *digest, const ReportOptions *options, FILE *out)
{
    const Plan plan = plan_for(digest, options);
    Page page = {.out = out, .terminal = terminal_of(out)};
    KernelRows rows = kernel_rows(digest);
    print_command(&page, digest->profile);
    print_overview(&page, digest, &rows);
    if (!digest->filtered)
        print_verdict(&page, digest);
    size_t left_out = rows.count > (all_have_counts(&rows) ? plan.whole_table : plan.kernels.most) &&
                      rows.count - 1 > plan.kernels.most;
    if (rows.count > (digest->filtered ? 1 : 0)) {
        page_end_line(&page);
        print_kernel_table(&page, digest, &rows, left_out ? plan.kernels.most : SIZE_MAX);
    }
    if (plan.timeline_rows)
        print_timeline(&page, digest, plan.timeline_rows);
    left_out += print_kernels_in_full(&page, digest, &rows, plan.kernels.in_full);
    if (rows.count && !digest->findings.count)
        print_no_findings(&page, digest);
    left_out += print_findings(&page, digest, plan.findings);
    left_out += print_notes(&page, digest, plan.notes);
    print_next_steps(&page, digest, &rows, options->summary_of ? options->summary_of : options->path, left_out > 0);
    VEC_FREE(rows);
}
