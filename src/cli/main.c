#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/commands.h"
#include "cli/options.h"

typedef struct Command {
    const char *name;
    int (*function)(int argc, char **argv);
    const char *summary;
} Command;

static const Command commands[] = {
    {"run", command_run, "profile a CUDA program, with a GPU or without one"},
    {"report", command_report, "print what a profile says"},
    {"recover", command_recover, "write the profile of a run that was killed"},
    {"inspect", command_inspect, "list the kernels in a program, library or PTX file"},
    {"occupancy", command_occupancy, "work out how many blocks a multiprocessor holds, and what limits them"},
    {"device", command_device, "describe this machine's GPUs, or any in the table"},
    {"check", command_check, "find memory errors, races and misuse of CUDA, with no GPU"},
    {"diff", command_diff, "compare two profiles, and fail if the new one is slower"},
    {"predict", command_predict, "say what time and power a profile's kernels would take on other GPUs"},
    {"train", command_train, "make the model of time and power for this machine's GPU"},
    {"explain", command_explain, "teach a rule, with a before and after"},
    {"doctor", command_doctor, "say what works on this machine, and how to get the rest"},
};

static void print_help(FILE *out)
{
    fputs("usage: lanewise COMMAND [ARGUMENT...]\n\n"
          "Says why a CUDA kernel is slow, and at which source line.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\nTo start: nvcc -lineinfo app.cu && lanewise run ./a.out\n"
          "`lanewise COMMAND --help` lists a command's options; `lanewise --version` prints the version.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].function(argc, argv);
    if (strpbrk(argv[0], "/."))
        cli_say("\"%s\" is not a command; to profile a program, use `lanewise run %s`", argv[0], argv[0]);
    else
        cli_say("unknown %s \"%s\"; `lanewise --help` lists the commands", *argv[0] == '-' ? "option" : "command",
                argv[0]);
    return EXIT_BAD_INPUT;
}

static int run_command_line(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("lanewise " LW_VERSION);
        return 0;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return dispatch(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help(stdout);
        return 0;
    }
    return dispatch(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    const int status = run_command_line(argc, argv);
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout))) {
        cli_say("cannot write the output: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return status;
}
