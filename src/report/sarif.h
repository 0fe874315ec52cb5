/* Writes SARIF 2.1.0 for code scanning. It knows nothing of profiles, and copies every string that it is given. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

typedef struct Sarif Sarif;

typedef enum SarifLevel { SARIF_NOTE, SARIF_WARNING, SARIF_ERROR } SarifLevel;

/* Any field may be NULL or 0. */
typedef struct SarifPlace {
    const char *path;     /* as compiled */
    uint32_t line;        /* from 1 */
    const char *function; /* or kernel */
    const char *code;     /* the line's text */
    const char *message;  /* the part that a related place plays: "allocated here" */
} SarifPlace;

typedef struct SarifStack {
    const char *message;      /* "thread (3,0,0) of block (1,0,0)", or NULL */
    const SarifPlace *frames; /* innermost first */
    size_t frame_count;
} SarifStack;

typedef struct SarifResult {
    const char *rule;
    SarifLevel level;
    const char *message;
    SarifPlace place;
    const SarifPlace *related;
    size_t related_count;
    const SarifStack *stacks;
    size_t stack_count;
    bool silenced; /* by a comment in the source */
} SarifResult;

/* Paths come out relative to the folder `root`. NULL stands for the git work tree around the current folder or,
 * outside one, the current folder. A path that was compiled in another checkout becomes its longest ending that
 * exists under the root. Any other path stays absolute. */
Sarif *sarif_new(const char *root);
/* Describes a rule, before its first result. `help` may be NULL. A second description is ignored. */
void sarif_rule(Sarif *sarif, const char *rule, const char *summary, const char *help);
void sarif_add(Sarif *sarif, const SarifResult *result);
/* Something about the run itself, such as a kernel that was refused. SARIF_ERROR marks the run as failed. */
void sarif_notify(Sarif *sarif, SarifLevel level, const char *message);
/* Prints the log, and frees it. Fails if `out` cannot be written. */
bool sarif_print(Sarif *sarif, FILE *out, Error *error);
