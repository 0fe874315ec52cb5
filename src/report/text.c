/* The text report: what ran, kernels by time, findings, notes. */
#include "report/text.h"

#include <math.h>
#include <string.h>

#include "report/formats.h"
#include "report/sections.h"

/* What fits on one screen after a run. */
enum { SUMMARY_KERNELS = 6, SUMMARY_FINDINGS_IN_FULL = 3, SUMMARY_FINDINGS = 8, SUMMARY_NOTES = 8 };
enum { NAMED_KERNELS = 3, NAME_COLUMNS = 40, TIMELINE_ROWS = 8 };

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
    if (profile->commands.count > 1)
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

static void print_where_to_go_on(Page *page, const char *path, bool abridged)
{
    Text word = {0};
    text_add(&word, *path == '-' ? "./" : "");
    add_shell_word(&word, path);
    page->indent = 2;
    page_words(page, STYLE_DIM, abridged ? "For the rest:" : "Line by line:");
    page_words(page, STYLE_PLAIN, " lanewise report %s%s", word.bytes, abridged ? "" : " --source");
    page_end_line(page);
    text_free(&word);
}

void print_text(const Digest *digest, const ReportOptions *options, FILE *out)
{
    const bool is_summary = options->summary_of != NULL;
    Page page = {.out = out, .terminal = terminal_of(out)};
    KernelRows rows = kernel_rows(digest);
    print_command(&page, digest->profile);
    print_overview(&page, digest, &rows);
    print_verdict(&page, digest);
    size_t left_out = is_summary && rows.count > SUMMARY_KERNELS + 1;
    if (rows.count) {
        page_end_line(&page);
        print_kernel_table(&page, &rows, is_summary ? SUMMARY_KERNELS : SIZE_MAX);
        if (!digest->findings.count)
            print_no_findings(&page, digest);
    }
    left_out += print_findings(&page, digest, is_summary ? SUMMARY_FINDINGS_IN_FULL : SIZE_MAX,
                               is_summary ? SUMMARY_FINDINGS : SIZE_MAX);
    if (!is_summary)
        print_timeline(&page, digest, options->timeline ? SIZE_MAX : TIMELINE_ROWS);
    if (rows.count && options->source)
        print_annotated_source(&page, digest, &rows);
    left_out += print_notes(&page, digest, is_summary ? SUMMARY_NOTES : SIZE_MAX);
    if (is_summary && (rows.count || left_out))
        print_where_to_go_on(&page, options->summary_of, left_out > 0);
    VEC_FREE(rows);
}
