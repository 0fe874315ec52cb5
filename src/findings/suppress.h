/* A suppressions file: a line `RULE:PATTERN` for each finding that is known and accepted. */
#pragma once

#include "findings/faults.h"

typedef struct Suppression {
    const char *rule; /* or a tool's name, or "*" */
    const char *pattern;
} Suppression;

/* A zeroed one is empty. */
typedef struct Suppressions {
    VEC(Suppression) entries;
    Arena arena;
} Suppressions;

/* Both add to what is there. An error names the line and its fault. */
bool suppressions_parse(Suppressions *suppressions, const char *text, size_t length, Error *error);
bool suppressions_read(Suppressions *suppressions, const char *path, Error *error);
void suppressions_free(Suppressions *suppressions);

/* Sets aside the faults that an entry matches, or that a `lanewise: ignore` comment on their line silences. */
void faults_suppress(Faults *faults, const Suppressions *suppressions);
