/* lanewise report: prints profiles. */
#include "report/report.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "diff/sweep.h"
#include "html/html.h"
#include "report/sarif_report.h"
#include "report/trace.h"

enum { SWEEP_KERNELS = 4 }; /* at the end of a text report */

/* Either may be missing. */
typedef struct Printing {
    Profile *profile;
    Sweep sweep;
    ReportOptions options;
} Printing;

static bool print_sweep(const void *subject, FILE *out, Error *error)
{
    const Printing *printing = subject;
    if (printing->options.format == REPORT_JSON)
        return json_out_print(json_pack("{s:o}", "sweep", sweep_json(&printing->sweep)), out, error);
    if (printing->options.format == REPORT_CSV)
        sweep_print_csv(&printing->sweep, out);
    else
        sweep_print_text(&printing->sweep, SIZE_MAX, out);
    return true;
}

static bool print_report(const void *subject, FILE *out, Error *error)
{
    const Printing *printing = subject;
    const bool swept = printing->sweep.points.count;
    ReportOptions options = printing->options;
    options.sweep = swept ? sweep_json(&printing->sweep) : NULL;
    if (options.format == REPORT_SARIF)
        options.print = print_sarif;
    if (options.format == REPORT_TRACE)
        options.print = print_trace;
    if (options.format == REPORT_HTML)
        options.print = print_html;
    const bool ok = report_print(printing->profile, &options, out, error);
    json_decref(options.sweep);
    if (ok && swept && options.format == REPORT_TEXT) {
        fputc('\n', out);
        sweep_print_text(&printing->sweep, SWEEP_KERNELS, out);
    }
    return ok;
}

static bool report_files(Operands files, ReportOptions options, bool sweep_only, const char *output, Error *error)
{
    const char *const *paths = (const char *const *)files.words;
    const bool shows_sweep =
        options.format == REPORT_TEXT || options.format == REPORT_JSON || options.format == REPORT_HTML;
    const bool merges = !sweep_only || options.format == REPORT_HTML;
    Printing printing = {.profile = merges ? profile_load_history(paths, files.count, error) : NULL,
                         .options = options};
    bool ok = !merges || printing.profile;
    if (ok && (sweep_only || (shows_sweep && is_sweep(printing.profile))))
        ok = sweep_load(&printing.sweep, paths, files.count, options.kernels, error);
    ok = ok && output_write(output, merges ? print_report : print_sweep, &printing, error);
    sweep_free(&printing.sweep);
    profile_free(printing.profile);
    return ok;
}

static ReportFormat default_format(const char *output)
{
    if (output && string_ends_with(output, ".html"))
        return REPORT_HTML;
    return output && string_ends_with(output, ".sarif") ? REPORT_SARIF : REPORT_TEXT;
}

int command_report(int argc, char **argv)
{
    int format = -1;
    const char *output = NULL, *pattern = NULL;
    bool sweep_only = false;
    ReportOptions report = {0};
    const Option options[] = {
        {.name = "format",
         .argument = "text|json|csv|html|trace|sarif",
         .help = "what to print (default: text, unless -o ends in .html or .sarif)",
         .choice = &format},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "write there, not to standard output",
         .text = &output},
        {.name = "kernel",
         .argument = "REGEX",
         .help = "only kernels whose name matches, each with its limiter and source",
         .text = &pattern},
        {.name = "source", .help = "add each kernel's source, with the cost of each line", .flag = &report.source},
        {.name = "all", .help = "leave out no kernel and no finding", .flag = &report.all},
        {.name = "timeline", .help = "give the timeline's tables in full, with CUDA's calls", .flag = &report.timeline},
        {.name = "sweep", .help = "only compare the profiles side by side", .flag = &sweep_only},
    };
    const Usage usage = {
        .synopsis = "report FILE.lw... [OPTION...]",
        .description = "Prints a profile that `lanewise run` wrote. Several profiles are merged into one report.\n"
                       "Unless they are the ranks of one job, it also compares them, as a sweep.",
        .examples = "lanewise report lanewise.lw --kernel matmul --source\n"
                    "lanewise report lanewise.lw --format html -o report.html\n"
                    "lanewise report rank*.lw --format trace -o trace.json\n",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    const Operands files = options_parse(&usage, argc, argv);
    report.format = format < 0 ? default_format(output) : (ReportFormat)format;
    if (!files.count)
        return usage_error(&usage, "name a profile, as in `lanewise report lanewise.lw`");
    if (report.source && report.format != REPORT_TEXT)
        return usage_error(&usage, "--source goes with --format text; JSON always has the counts per line");
    if (report.timeline && report.format != REPORT_TEXT)
        return usage_error(&usage, "--timeline goes with --format text; JSON always has the timeline");
    if (sweep_only && (report.format == REPORT_TRACE || report.format == REPORT_SARIF))
        return usage_error(&usage, "--sweep goes with --format text, json, csv or html");
    if (output_is_an_input(output, files))
        return usage_error(&usage, "-o %s would overwrite the profile", output);

    Error error;
    KernelFilter filter;
    if (report.format == REPORT_HTML && !html_is_available(&error))
        return cli_fail(&error);
    if (!kernel_filter_init(&filter, pattern, &error))
        return cli_fail(&error);
    report.kernels = &filter;
    report.path = files.count == 1 ? files.words[0] : NULL;
    const bool ok = report_files(files, report, sweep_only, output, &error);
    kernel_filter_free(&filter);
    return ok ? EXIT_SUCCESS : cli_fail(&error);
}
