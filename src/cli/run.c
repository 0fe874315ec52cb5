/* lanewise run */
#include <string.h>

#include "cli/commands.h"
#include "cli/output_name.h"
#include "cli/probe.h"
#include "cli/program.h"
#include "cli/recovery.h"
#include "profile/draft.h"
#include "record/job.h"
#include "record/settings.h"
#include "symbol/symbol.h"

enum { CHOICE_AUTO, CHOICE_CPU, CHOICE_GPU };
enum { NOT_GIVEN = -1 };

typedef struct Request {
    Program program;
    int engine, sampling;
    const char *output, *kernel, *range; /* the last two are NULL unless given */
    bool timeline_only, start_paused;
} Request;

static void check_combinations(const Request *request, const Usage *usage)
{
    if (request->engine == CHOICE_GPU && (request->program.gpu || request->program.gpus))
        exit(usage_error(usage, "--gpu and --gpus describe the cpu engine's virtual GPUs; choose among real ones with "
                                "CUDA_VISIBLE_DEVICES"));
    if (request->timeline_only && request->sampling != NOT_GIVEN)
        exit(usage_error(usage, "--sample says how much to count, and --timeline-only counts nothing"));
}

/* Ends the process on bad usage. */
static Request parse_request(int argc, char **argv)
{
    Request request = {.output = "lanewise.lw", .sampling = NOT_GIVEN};
    const Option options[] = {
        {.name = "engine",
         .argument = "auto|cpu|gpu",
         .help = "auto, the default, takes a GPU where there is one",
         .choice = &request.engine},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE.lw",
         .help = "the profile (lanewise.lw); %r rank, %h host, %j job",
         .text = &request.output},
        PROGRAM_OPTIONS(request.program),
        {.name = "kernel",
         .argument = "REGEX",
         .help = "profile only the kernels whose names match",
         .text = &request.kernel},
        {.name = "range",
         .argument = "REGEX",
         .help = "count only inside NVTX ranges whose names match",
         .text = &request.range},
        {.name = "start-paused", .help = "record nothing until cudaProfilerStart", .flag = &request.start_paused},
        {.name = "sample",
         .argument = "grid|block|warp",
         .help = "count all of a launch, or estimate from a part",
         .choice = &request.sampling},
        {.name = "timeline-only", .help = "time everything and count nothing", .flag = &request.timeline_only},
        {.name = "quiet",
         .letter = 'q',
         .help = "print only errors: no report, no progress",
         .flag = &request.program.quiet},
    };
    const Usage usage = {.synopsis = "run [OPTION...] [--] PROGRAM|SOURCE.cu [ARGUMENT...]",
                         .description =
                             "Runs a CUDA program, writes its profile, and prints a report on standard error.\n"
                             "The exit status is the program's, or 125 if lanewise itself failed.",
                         .examples = "lanewise run ./a.out\n"
                                     "lanewise run --engine cpu --gpu a100 app.cu 1024\n"
                                     "lanewise run --timeline-only -- python train.py\n"
                                     "mpirun -n 4 lanewise run -o rank%r.lw ./app\n",
                         .options = options,
                         .option_count = COUNT_OF(options),
                         .runs_program = true,
                         .passes_status = true};
    program_parse(&request.program, &usage, argc, argv);
    check_combinations(&request, &usage);
    return request;
}

static bool check_pattern(const char *option, const char *pattern, Error *error)
{
    regex_t regex;
    const int status = pattern ? regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) : 0;
    if (pattern && !status)
        regfree(&regex);
    if (!status)
        return true;
    char cause[128];
    regerror(status, &regex, cause, sizeof cause);
    return error_set(error, "%s '%s' is not an extended regular expression: %s", option, pattern, cause);
}

static bool check_filter(const char *pattern, Error *error)
{
    KernelFilter filter = {0};
    if (!kernel_filter_init(&filter, pattern, error))
        return false;
    kernel_filter_free(&filter);
    return true;
}

/* To those who know compilers, -o can look like the name of the program. */
static bool check_output(const Program *program, const char *output, Error *error)
{
    if (strcmp(output, "-") == 0)
        return error_set(error, "a profile cannot go to standard output, which is the program's; name a file with -o");
    if (program_is_at(program, output))
        return error_set(error, "the profile would replace %s itself; name another file with -o",
                         program->command.words[0]);
    return profile_check_destination(output, error);
}

/* Naming a virtual GPU asks for the cpu engine. */
static bool choose_engine(int choice, Program *program, Error *error)
{
    if (choice != CHOICE_CPU && !program->gpu && !program->gpus) {
        RealGpus gpus;
        Error absence;
        if (probe_gpus(&gpus, &absence)) {
            program->engine = ENGINE_GPU;
            program->device = gpus.devices[0];
            return true;
        }
        if (choice == CHOICE_GPU)
            return error_set(error, "the gpu engine needs a GPU, but %s; --engine cpu runs without one",
                             absence.message);
    }
    return program_choose_cpu(program, error);
}

typedef struct Profiling {
    const Request *request;
    Outcome outcome;
} Profiling;

static void begin(void *self, const Workspace *workspace)
{
    Profiling *profiling = self;
    profiling->outcome.log_folder = workspace->folder;
    recovery_prepare(workspace, &profiling->outcome);
    workspace_export_mpi(workspace);
    const Program *program = &profiling->request->program;
    if (profiling->request->engine != CHOICE_AUTO || program->quiet || !outcome_speaks(&profiling->outcome))
        return;
    if (program->engine == ENGINE_GPU)
        cli_say("using the gpu engine, on the %s", program->device.name);
    else
        cli_say("using the cpu engine, standing in for the %s", program->device.name);
}

static void lingers(void *self, const Workspace *workspace)
{
    const Outcome *outcome = &((const Profiling *)self)->outcome;
    bool written;
    outcome_save_unfinished(outcome,
                            "the program was sent SIGTERM, and only what ran until a few seconds after that is shown",
                            &written, &(Error){0});
    recovery_prepare(workspace, outcome);
}

static int conclude(void *self, const Workspace *workspace, const ChildEnd *end)
{
    Outcome *outcome = &((Profiling *)self)->outcome;
    (void)workspace;
    outcome->end = *end;
    return outcome_conclude(outcome);
}

static int profile(const Request *request, const LogProcess *own, const char *output)
{
    static const char *const samplings[] = {
        [SAMPLING_GRID] = "grid", [SAMPLING_BLOCK] = "block", [SAMPLING_WARP] = "warp"};
    const Setting settings[] = {
        {ENV_KERNEL, request->kernel},
        {ENV_RANGE, request->range},
        {ENV_SAMPLE, request->sampling == NOT_GIVEN ? NULL : samplings[request->sampling]},
        {ENV_TIMELINE_ONLY, request->timeline_only ? "1" : NULL},
        {ENV_START_PAUSED, request->start_paused ? "1" : NULL},
    };
    Profiling profiling = {request,
                           {.command = request->program.command.words,
                            .output = output,
                            .kernel_filter = request->kernel,
                            .start_paused = request->start_paused,
                            .quiet = request->program.quiet,
                            .is_rank = is_one_of_ranks(own),
                            .rank = own->rank}};
    return program_run(&request->program, &(ProgramHooks){settings, COUNT_OF(settings), &profiling, begin, conclude,
                                                          lingers, recovery_take_over});
}

int command_run(int argc, char **argv)
{
    Request request = parse_request(argc, argv);
    const LogProcess own = job_this_process();
    Error error;
    char *output = output_name_expand(request.output, &own, &error);
    int status = EXIT_OWN_FAILURE;
    if (output && check_filter(request.kernel, &error) && check_pattern("--range", request.range, &error) &&
        choose_engine(request.engine, &request.program, &error) && check_output(&request.program, output, &error))
        status = profile(&request, &own, output);
    else
        cli_say("%s", error.message);
    free(output);
    return status;
}
