/* lanewise diff: compares two profiles, and gates on their times. */
#include "diff/diff.h"

#include <math.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_MARKDOWN };

typedef struct Printing {
    const Diff *diff;
    int format;
    bool everything;
} Printing;

/* "2", "0.5" or "2%" */
static bool parse_percent(const char *text, double *percent)
{
    const size_t length = strspn(text, "0123456789.");
    char *end;
    *percent = strtod(text, &end);
    return length && end == text + length && (!*end || strcmp(end, "%") == 0) && isfinite(*percent);
}

static bool print_diff(const void *subject, FILE *out, Error *error)
{
    const Printing *printing = subject;
    if (printing->format == FORMAT_JSON)
        return json_out_print(diff_json(printing->diff), out, error);
    diff_print(printing->diff, printing->format == FORMAT_MARKDOWN, printing->everything, out);
    return true;
}

static int compare(char *const *paths, const KernelFilter *filter, double limit, Printing printing, const char *output)
{
    Error error;
    Profile *old = profile_load_history((const char *const *)paths, 1, &error);
    Profile *new = old ? profile_load_history((const char *const *)paths + 1, 1, &error) : NULL;
    if (!new) {
        profile_free(old);
        return cli_fail(&error);
    }
    Diff *diff = diff_of(side_of(old, paths[0], filter), side_of(new, paths[1], filter), limit);
    printing.diff = diff;
    int status = diff->failures.count ? EXIT_FOUND_SOMETHING : EXIT_SUCCESS;
    if (filter->active && !diff->kernels.count) {
        cli_say("--kernel matches no kernel of either profile");
        status = EXIT_BAD_INPUT;
    } else if (!output_write(output, print_diff, &printing, &error)) {
        status = cli_fail(&error);
    } else if (output && diff->failures.count) { /* so that a job's log says why it is red */
        cli_say("%s", diff->failures.items[0]);
    }
    diff_free(diff);
    profile_free(old);
    profile_free(new);
    return status;
}

int command_diff(int argc, char **argv)
{
    Printing printing = {.format = FORMAT_TEXT};
    const char *output = NULL, *pattern = NULL, *percent = NULL;
    const Option options[] = {
        {.name = "fail-above",
         .argument = "PERCENT",
         .help = "exit with 1 if a kernel or the run takes more than this much longer",
         .text = &percent},
        {.name = "format",
         .argument = "text|json|markdown",
         .help = "what to print (default: text)",
         .choice = &printing.format},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "write there, not to standard output",
         .text = &output},
        {.name = "kernel",
         .argument = "REGEX",
         .help = "only kernels whose name matches, and no copies",
         .text = &pattern},
        {.name = "all", .help = "list every kernel, line and finding", .flag = &printing.everything},
    };
    const Usage usage = {
        .synopsis = "diff OLD.lw NEW.lw [OPTION...]",
        .description = "Compares two profiles, kernel by kernel and line by line: time, counts and findings.\n"
                       "The cpu engine's times have no noise, so this can gate a pull request with no GPU.",
        .examples = "lanewise diff before.lw after.lw\n"
                    "lanewise diff main.lw branch.lw --fail-above 2 --format markdown -o comment.md\n",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    const Operands files = options_parse(&usage, argc, argv);
    double limit = NAN;
    if (files.count != 2)
        return usage_error(&usage, "name two profiles, as in `lanewise diff old.lw new.lw`%s",
                           files.count > 2 ? "; `lanewise report --sweep` compares more" : "");
    if (percent && !parse_percent(percent, &limit))
        return usage_error(&usage, "--fail-above takes a percentage of 0 or more, such as 2, not \"%s\"", percent);
    if (output_is_an_input(output, files))
        return usage_error(&usage, "-o %s would overwrite the profile", output);

    Error error;
    KernelFilter filter;
    if (!kernel_filter_init(&filter, pattern, &error))
        return cli_fail(&error);
    const int status = compare(files.words, &filter, limit, printing, output);
    kernel_filter_free(&filter);
    return status;
}
