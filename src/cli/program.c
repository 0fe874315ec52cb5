#include "cli/program.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/guard.h"
#include "ptx/elf.h"
#include "record/settings.h"
#include "toolchain/toolchain.h"

static bool is_source(const Program *program)
{
    return string_ends_with(program->command.words[0], ".cu");
}

static bool parse_timeout(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return end > text && !*end && *seconds > 0 && *seconds < 1e9;
}

void program_parse(Program *program, const Usage *usage, int argc, char **argv)
{
    program->command = options_parse(usage, argc, argv);
    if (!program->command.count)
        exit(usage_error(usage, "give a program or a .cu file to run"));
    if (program->timeout && !parse_timeout(program->timeout, &program->timeout_seconds))
        exit(usage_error(usage, "--timeout takes a number of seconds above 0, not \"%s\"", program->timeout));
    if (program->nvcc_flags && !is_source(program))
        exit(usage_error(usage, "--nvcc-flags is for a .cu file, and %s is not one", program->command.words[0]));
}

static const char *virtual_gpu(const Program *program)
{
    return program->gpu ? program->gpu : DEVICE_DEFAULT;
}

bool program_choose_cpu(Program *program, Error *error)
{
    program->engine = ENGINE_CPU;
    return device_find(virtual_gpu(program), &program->device, error);
}

bool program_is_at(const Program *program, const char *path)
{
    struct stat other, own;
    return stat(path, &other) == 0 && stat(program->command.words[0], &own) == 0 && other.st_dev == own.st_dev &&
           other.st_ino == own.st_ino;
}

static bool needs_library(const Binary *binary, const char *prefix)
{
    VEC_EACH (name, binary->needed)
        if (string_starts_with(*name, prefix))
            return true;
    return false;
}

/* The engines come into a program by way of the dynamic loader. */
static bool prepare_loader(const Workspace *workspace, const char *executable, Engine engine, Error *error)
{
    Binary binary = {0};
    const bool is_known = strchr(executable, '/') && binary_open(&binary, executable, &(Error){0}); /* no script is */
    const bool is_static = is_known && binary.has_static_runtime && !binary.is_dynamic;
    if (needs_library(&binary, "libtsan.so") || needs_library(&binary, "liblsan.so"))
        workspace_export_room_for_sanitizers();
    /* To audit symbols the loader calls calloc, which a static ThreadSanitizer cannot serve so early. */
    if (!binary.has_static_tsan && (engine == ENGINE_CPU || !getenv(ENV_TIMELINE_ONLY)))
        workspace_export_compilers(workspace);
    binary_close(&binary);
    return !is_static || engine != ENGINE_CPU ||
           error_set(
               error,
               "the program is fully static, so the cpu engine cannot be loaded into it; link it without -static");
}

static void export_settings(const Program *program, const ProgramHooks *hooks)
{
    static const char *const optional[] = {ENV_KERNEL,        ENV_QUIET,        ENV_SAMPLE, ENV_RANGE,
                                           ENV_TIMELINE_ONLY, ENV_START_PAUSED, ENV_CHECK};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        unsetenv(optional[i]);
    char gpus[16];
    snprintf(gpus, sizeof gpus, "%u", MAX_OF(program->gpus, 1));
    setenv(ENV_GPU, virtual_gpu(program), 1);
    setenv(ENV_GPUS, gpus, 1);
    if (program->quiet)
        setenv(ENV_QUIET, "1", 1);
    for (const Setting *setting = hooks->settings; setting < hooks->settings + hooks->setting_count; setting++)
        if (setting->value)
            setenv(setting->name, setting->value, 1);
        else
            unsetenv(setting->name);
}

static int fail(const Error *error, int status)
{
    cli_say("%s", error->message);
    return status;
}

typedef struct Running {
    const ProgramHooks *hooks;
    Workspace *workspace;
} Running;

static void tell_of_lingering(void *self)
{
    const Running *running = self;
    if (running->hooks->lingers)
        running->hooks->lingers(running->hooks->self, running->workspace);
}

static void take_over(void *self)
{
    const Running *running = self;
    if (!running->hooks->take_over || running->hooks->take_over(running->workspace->folder))
        workspace_remove(running->workspace);
}

/* Runs `executable` with the program's arguments. */
static int execute(const Program *program, const ProgramHooks *hooks, Workspace *workspace, char *executable)
{
    if (child_deferred_signal())
        return EXIT_SIGNAL_BASE + child_deferred_signal();
    export_settings(program, hooks);
    workspace_export(workspace, program->engine);
    Error error;
    if (!prepare_loader(workspace, executable, program->engine, &error))
        return fail(&error, EXIT_OWN_FAILURE);
    if (hooks->begin)
        hooks->begin(hooks->self, workspace);
    char **command = alloc_zeroed(program->command.count + 1, sizeof *command);
    memcpy(command, program->command.words, program->command.count * sizeof *command);
    command[0] = executable;
    const Child child = {command, program->timeout_seconds, workspace->guard, tell_of_lingering,
                         &(Running){hooks, workspace}};
    ChildEnd end;
    const bool ran = child_run(&child, &end, &error);
    free(command);
    return ran ? hooks->conclude(hooks->self, workspace, &end) : fail(&error, end.status);
}

static int compile_and_execute(const Program *program, const ProgramHooks *hooks, Workspace *workspace)
{
    const char *source = program->command.words[0];
    if (access(source, R_OK) != 0) {
        const int cause = errno;
        cli_say("cannot read %s: %s", source, strerror(cause));
        return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }
    const char *name = basename(source);
    char *executable =
        string_printf("%s/%.*s.out", workspace->folder, (int)MIN_OF(strlen(name) - strlen(".cu"), 200), name);
    Error error;
    const bool compiled = toolchain_compile(source, program->nvcc_flags, program->device.sm, executable, &error);
    const int status = compiled || child_deferred_signal() ? execute(program, hooks, workspace, executable)
                                                           : fail(&error, EXIT_OWN_FAILURE);
    free(executable);
    return status;
}

int program_run(const Program *program, const ProgramHooks *hooks)
{
    child_defer_signals();
    Workspace workspace;
    Error error;
    if (!workspace_create(&workspace, program->engine, &error))
        return fail(&error, EXIT_OWN_FAILURE);
    const pid_t guard = workspace.guard = guard_post(take_over, &(Running){hooks, &workspace});
    const int status = is_source(program) ? compile_and_execute(program, hooks, &workspace)
                                          : execute(program, hooks, &workspace, program->command.words[0]);
    workspace_remove(&workspace);
    guard_dismiss(guard);
    return status;
}
