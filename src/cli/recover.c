/* lanewise recover */
#include <glob.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/recovery.h"

static bool recover(const char *folder, const char *output)
{
    char *path = NULL, *real = realpath(folder, NULL);
    Error error;
    const bool ok = real && recovery_state(real) == RUN_GOING
                        ? error_set(&error, "the run in %s is still going", folder)
                        : recovery_save(real ? real : folder, output, &path, &error);
    if (!ok)
        cli_say("%s", error.message);
    else if (path)
        cli_say("recovered %s from %s", path, folder);
    else
        cli_say("the run in %s launched no kernel, so there was nothing to recover", folder);
    if (ok)
        workspace_remove(&(Workspace){.folder = real});
    else
        free(real);
    free(path);
    return ok;
}

typedef VEC(char *) Folders;

static void add_abandoned(Folders *folders, const char *parent)
{
    char *pattern = string_printf("%s/" WORKSPACE_PREFIX "??????", parent);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (recovery_state(found.gl_pathv[i]) == RUN_ABANDONED)
                VEC_PUSH(*folders, alloc_string(found.gl_pathv[i]));
    globfree(&found);
    free(pattern);
}

int command_recover(int argc, char **argv)
{
    const char *output = NULL;
    const Option options[] = {{.name = "output",
                               .letter = 'o',
                               .argument = "FILE.lw",
                               .help = "write there, not where the run would have",
                               .text = &output}};
    const Usage usage = {
        .synopsis = "recover [FOLDER...] [OPTION...]",
        .description =
            "Writes the profiles of runs that were killed along with lanewise, from the logs that they left.\n"
            "Without a folder, it finds this host's in TMPDIR, or else in /tmp.",
        .examples = "lanewise recover\n",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    const Operands given = options_parse(&usage, argc, argv);
    Folders folders = {0};
    for (size_t i = 0; i < given.count; i++)
        VEC_PUSH(folders, alloc_string(given.words[i]));
    const char *temporary = getenv("TMPDIR"), *parent = temporary && *temporary ? temporary : "/tmp";
    if (!given.count)
        add_abandoned(&folders, parent);
    int status = EXIT_SUCCESS;
    if (!folders.count)
        cli_say("no run of yours has left logs in %s", parent);
    if (output && folders.count > 1)
        status = usage_error(&usage, "-o takes one run, and there are %zu, such as %s", folders.count, *folders.items);
    const bool proceeds = status == EXIT_SUCCESS;
    VEC_EACH (folder, folders) {
        if (proceeds && !recover(*folder, output))
            status = EXIT_BAD_INPUT;
        free(*folder);
    }
    VEC_FREE(folders);
    return status;
}
