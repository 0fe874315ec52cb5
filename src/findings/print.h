/* The formats of `lanewise check`. */
#pragma once

#include <stdio.h>

#include "findings/faults.h"

typedef struct CheckResult {
    const Faults *faults;
    int exit_status;     /* the program's */
    const char *failure; /* why the check fails, findings aside; or NULL */
} CheckResult;

/* Each takes a CheckResult. */
bool check_print_text(const void *result, FILE *out, Error *error);
bool check_print_json(const void *result, FILE *out, Error *error);
bool check_print_sarif(const void *result, FILE *out, Error *error);
/* The last line of the text, without its newline. The caller frees it. */
char *check_summary(const CheckResult *result);

/* A kernel's fault is worth a note only if no finding has told of it. */
static inline bool check_shows_note(const CheckResult *result, const FaultNote *note)
{
    return note->level != NOTE_FAULT || (!result->faults->found.count && !result->faults->suppressed.count);
}
