/* lanewise check */
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/program.h"
#include "findings/print.h"
#include "findings/suppress.h"
#include "record/settings.h"

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_SARIF };

typedef struct Request {
    Program program;
    int format;
    const char *tools, *output, *suppressions_path;
    Suppressions suppressions;
    bool concluded;
} Request;

/* NULL if nothing went wrong. The caller frees it. */
static char *failure_of(const Faults *faults, const ChildEnd *end)
{
    VEC_EACH (note, faults->notes)
        if (note->level == NOTE_REFUSAL)
            return alloc_string("the program needs something that the cpu engine does not support");
    if (end->timed_out)
        return alloc_string("the program was stopped at the timeout");
    if (end->signal)
        return string_printf("the program was killed by signal %d (%s)", end->signal, strsignal(end->signal));
    if (end->status)
        return string_printf("the program exited with status %d", end->status);
    VEC_EACH (note, faults->notes)
        if (note->level == NOTE_FAULT && !faults->found.count && !faults->suppressed.count)
            return alloc_string("a launch or an allocation failed");
    return faults->ran_kernel ? NULL : alloc_string("no kernel ran");
}

static bool print(const Request *request, const CheckResult *result, Error *error)
{
    static OutputPrinter *const PRINTERS[] = {
        [FORMAT_TEXT] = check_print_text, [FORMAT_JSON] = check_print_json, [FORMAT_SARIF] = check_print_sarif};
    if (!request->output)
        return PRINTERS[request->format](result, stderr, error);
    if (!output_write(request->output, PRINTERS[request->format], result, error)) {
        check_print_text(result, stderr, &(Error){""});
        return false;
    }
    char *summary = check_summary(result);
    if (!request->program.quiet && strcmp(request->output, "-") != 0)
        cli_say("%s; see %s", summary, request->output);
    free(summary);
    return true;
}

static int conclude(void *self, const Workspace *workspace, const ChildEnd *end)
{
    Request *request = self;
    request->concluded = true;
    Faults faults;
    Error error;
    int status = EXIT_BAD_INPUT;
    if (faults_read(workspace->folder, &faults, &error)) {
        faults_suppress(&faults, &request->suppressions);
        char *failure = failure_of(&faults, end);
        const bool clean = !faults.found.count && !failure;
        const bool silent = clean && request->program.quiet && !request->output && request->format == FORMAT_TEXT;
        if (silent || print(request, &(CheckResult){&faults, end->status, failure}, &error))
            status = clean ? 0 : EXIT_FOUND_SOMETHING;
        free(failure);
    }
    faults_free(&faults);
    return status == EXIT_BAD_INPUT ? cli_fail(&error) : status;
}

static bool prepare(Request *request, Error *error)
{
    unsigned tools;
    if (!tools_parse(request->tools, &tools, error))
        return error_prefix(error, "--tool");
    if (request->output && program_is_at(&request->program, request->output))
        return error_set(error, "the findings would replace %s itself; name another file with -o",
                         request->program.command.words[0]);
    return (!request->suppressions_path ||
            suppressions_read(&request->suppressions, request->suppressions_path, error)) &&
           program_choose_cpu(&request->program, error);
}

int command_check(int argc, char **argv)
{
    Request request = {.tools = ALL_TOOLS};
    const Option options[] = {
        {.name = "tool", .argument = "NAME,...", .help = "some of " ALL_TOOLS " (all)", .text = &request.tools},
        {.name = "format", .argument = "text|json|sarif", .help = "of the findings (text)", .choice = &request.format},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "write them there, and not to standard error",
         .text = &request.output},
        {.name = "suppressions",
         .argument = "FILE",
         .help = "lines of RULE:PATTERN, for findings to leave out",
         .text = &request.suppressions_path},
        PROGRAM_OPTIONS(request.program),
        {.name = "quiet", .letter = 'q', .help = "print nothing if all is well", .flag = &request.program.quiet},
    };
    const Usage usage = {
        .synopsis = "check [OPTION...] [--] PROGRAM|SOURCE.cu [ARGUMENT...]",
        .description = "Runs a CUDA program and its children on the cpu engine, and reports their errors.\n"
                       "Exits with 1 if it finds any, if the program fails, or if no kernel runs.",
        .examples = "lanewise check app.cu\n"
                    "lanewise check --tool race,sync ./a.out\n"
                    "lanewise check --suppressions known.txt --format sarif -o check.sarif -- ctest -j4\n",
        .options = options,
        .option_count = COUNT_OF(options),
        .runs_program = true};
    program_parse(&request.program, &usage, argc, argv);
    Error error;
    int status;
    if (prepare(&request, &error)) {
        const Setting settings[] = {{ENV_CHECK, request.tools}, {ENV_START_PAUSED, "1"}};
        status = program_run(&request.program, &(ProgramHooks){.settings = settings,
                                                               .setting_count = COUNT_OF(settings),
                                                               .self = &request,
                                                               .conclude = conclude});
        status = request.concluded || status > EXIT_SIGNAL_BASE ? status : EXIT_BAD_INPUT;
    } else {
        status = cli_fail(&error);
    }
    suppressions_free(&request.suppressions);
    return status;
}
