/* What the commands share: reading a command line, --help, and messages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Set one of `text`, `flag`, `number` and `choice`. Its target holds the default. */
typedef struct Option {
    const char *name;     /* "format" for --format */
    char letter;          /* 'o' for -o, or 0 */
    const char *argument; /* for --help: "FILE". A choice lists its words here: "text|json". NULL for a flag */
    const char *help;
    const char **text;
    bool *flag;
    uint32_t *number; /* from `least` to `most` */
    uint32_t least, most;
    int *choice; /* the position of the word in `argument` */
} Option;

typedef struct Usage {
    const char *synopsis;    /* "report FILE.lw... [OPTION...]" */
    const char *description; /* a sentence or two */
    const char *examples;    /* command lines, each with its newline */
    const Option *options;
    size_t option_count;
    bool runs_program;  /* the first operand ends the options */
    bool passes_status; /* it exits as the program did, so bad usage exits with 125 instead of 2 */
} Usage;

typedef struct Operands {
    char **words; /* followed by NULL */
    size_t count;
} Operands;

/* Takes --name VALUE, --name=VALUE, -o VALUE and `--`, and returns what is left, within argv. Ends the process
 * after --help or bad usage. */
Operands options_parse(const Usage *usage, int argc, char **argv);
/* Says what is wrong with the command line and where help is. Returns the status to exit with. */
int usage_error(const Usage *usage, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints "lanewise: ", the message and a newline on standard error. */
void cli_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Says the error, and returns EXIT_BAD_INPUT. */
int cli_fail(const Error *error);
