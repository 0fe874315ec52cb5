/* The commands that read a profile, called in this process. */
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/commands.h"
#include "device/files.h"
#include "fuzz/targets.h"

typedef struct Command {
    int (*function)(int argc, char **argv);
    const char *words; /* with @ for the profile, and = for the sample */
    bool prints_json;
} Command;

static const Command commands[] = {
    {command_report, "report @", false},
    {command_report, "report @ --source", false},
    {command_report, "report @ --format json", true},
    {command_report, "report @ --format csv", false},
    {command_report, "report @ --format html", false},
    {command_report, "report @ --format trace", true},
    {command_report, "report @ --format sarif", true},
    {command_report, "report @ @ --format json", true},
    {command_report, "report @ = --timeline", false},
    {command_report, "report @ --kernel .", false},
    {command_predict, "predict @ --gpu all --format json", true},
    {command_predict, "predict @ --gpu t4", false},
    {command_diff, "diff @ =", false},
    {command_diff, "diff = @ --format json", true},
    {command_diff, "diff @ @ --format markdown", false},
    {command_report, "report @ --timeline", false},
};

_Static_assert(COUNT_OF(commands) == FUZZ_COMMANDS, "a command is never chosen");

/* Sends standard output and standard error to a file meanwhile. */
static int call(const Command *command, const char *profile, const char *output)
{
    char *words = alloc_string(command->words), *argv[8] = {0};
    int argc = 0;
    for (char *rest = words; rest; argc++) {
        argv[argc] = strsep(&rest, " ");
        if (strcmp(argv[argc], "@") == 0 || strcmp(argv[argc], "=") == 0)
            argv[argc] = *argv[argc] == '@' ? (char *)profile : FUZZ_SAMPLE;
    }
    FILE *const usual_out = stdout, *const usual_err = stderr;
    remove(output);
    stdout = stderr = fopen(output, "we");
    const int status = command->function(argc, argv);
    fclose(stdout);
    stdout = usual_out;
    stderr = usual_err;
    free(words);
    return status;
}

static const char *fault_in(const Text *output, bool is_json)
{
    if (memchr(output->bytes, '\033', output->length))
        return "an escape for the terminal";
    json_t *value = is_json ? json_loadb(output->bytes, output->length, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
    const bool parses = value != NULL;
    json_decref(value);
    return is_json && !parses ? "bad JSON" : NULL;
}

/* Reading the shipped model would take most of each run. */
static void use_small_model(void)
{
    static bool is_in_place;
    if (is_in_place)
        return;
    char *folder = fuzz_path(""), *path = fuzz_path("h100-sxm.model");
    Text model = fuzz_sample_model();
    fuzz_write(path, model.bytes, model.length);
    is_in_place = setenv(ENV_CONFIG, folder, true) == 0;
    text_free(&model);
    free(path);
    free(folder);
}

bool fuzz_command(const char *profile, size_t choice)
{
    const Command *command = &commands[choice % FUZZ_COMMANDS];
    use_small_model();
    char *path = fuzz_path("output");
    const bool accepted = call(command, profile, path) != EXIT_BAD_INPUT;
    Text output = {0};
    file_read(path, SIZE_MAX, &output, &(Error){0});
    const char *fault = accepted || output.length ? fault_in(&output, accepted && command->prints_json) : "no message";
    if (fault) {
        fprintf(stderr, "`%s` gave %s:\n%.2000s\n", command->words, fault, output.bytes);
        abort();
    }
    text_free(&output);
    free(path);
    return accepted;
}
