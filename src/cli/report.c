/* lanewise report: prints profiles. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "report/report.h"

static bool is_an_input(const struct stat *output, Operands inputs)
{
    struct stat input;
    for (size_t i = 0; i < inputs.count; i++)
        if (stat(inputs.words[i], &input) == 0 && input.st_dev == output->st_dev && input.st_ino == output->st_ino)
            return true;
    return false;
}

/* An earlier report is replaced only by a whole new one. */
static bool replace_file(const Profile *profile, const ReportOptions *options, const char *path, Error *error)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&bytes, &length);
    if (!memory)
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    const bool ok = report_print(profile, options, memory, error) && file_replace(path, bytes, length, error);
    fclose(memory);
    free(bytes);
    return ok;
}

/* For a device, a pipe or a link, which must stay what it is. */
static bool write_through(const Profile *profile, const ReportOptions *options, const char *path, Error *error)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    const bool ok = report_print(profile, options, out, error);
    return (fclose(out) == 0 && ok) || error_set(error, "cannot write %s: %s", path, strerror(errno));
}

static bool print_to(const Profile *profile, const ReportOptions *options, const char *path, Error *error)
{
    if (!path || strcmp(path, "-") == 0)
        return report_print(profile, options, stdout, error);
    struct stat status;
    const bool is_plain = lstat(path, &status) != 0 || S_ISREG(status.st_mode);
    return (is_plain ? replace_file : write_through)(profile, options, path, error);
}

int command_report(int argc, char **argv)
{
    int format = REPORT_TEXT;
    const char *output = NULL, *pattern = NULL;
    ReportOptions report = {0};
    const Option options[] = {
        {.name = "format",
         .argument = "text|json|csv",
         .help = "what to print (default: text)",
         .choice = &format,
         .planned = "html|trace|sarif"},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "write there, not to standard output",
         .text = &output},
        {.name = "kernel", .argument = "REGEX", .help = "only kernels whose name matches", .text = &pattern},
        {.name = "source", .help = "add each kernel's source, with the cost of each line", .flag = &report.source},
    };
    const Usage usage = {
        .synopsis = "report FILE.lw... [OPTION...]",
        .description = "Prints a profile that `lanewise run` wrote. Several profiles are merged into one report.",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    const Operands files = options_parse(&usage, argc, argv);
    report.format = (ReportFormat)format;
    struct stat status;
    if (!files.count)
        return usage_error(&usage, "name a profile, as in `lanewise report lanewise.lw`");
    if (report.source && report.format != REPORT_TEXT)
        return usage_error(&usage, "--source goes with --format text; JSON always has the counts per line");
    if (output && stat(output, &status) == 0 && is_an_input(&status, files))
        return usage_error(&usage, "-o %s would overwrite the profile", output);

    Error error;
    KernelFilter filter;
    if (!kernel_filter_init(&filter, pattern, &error))
        return cli_fail(&error);
    report.kernels = &filter;
    Profile *profile = profile_load_history((const char *const *)files.words, files.count, &error);
    const bool ok = profile && print_to(profile, &report, output, &error);
    profile_free(profile);
    kernel_filter_free(&filter);
    return ok ? EXIT_SUCCESS : cli_fail(&error);
}
