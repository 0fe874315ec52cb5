/* Prints what a profile says. */
#pragma once

#include <stdio.h>

#include "profile/load.h"
#include "symbol/symbol.h"

typedef enum ReportFormat {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_CSV,
    REPORT_HTML,
    REPORT_TRACE,
    REPORT_SARIF
} ReportFormat;

typedef struct Digest Digest;

/* A zeroed one asks for the whole text report. */
typedef struct ReportOptions {
    ReportFormat format;
    /* For the one-screen summary after a run: the profile's path, to name where the rest can be read. */
    const char *summary_of;
    const char *path;            /* of the only profile, for the commands that the text suggests; or NULL */
    bool all;                    /* abridge no list of the text */
    const KernelFilter *kernels; /* NULL for all */
    bool source;                 /* add the annotated source to the text */
    struct json_t *sweep;        /* of several runs, for JSON and HTML to include; or NULL */
    bool timeline;               /* give the timeline's tables in full */
    /* The printer of HTML, a trace or SARIF. The caller names it, since src/html builds on this folder. */
    void (*print)(const Digest *digest, FILE *out);
} ReportOptions;

/* The text includes the profile's notes: faults, refusals and warnings. Fails if `out` cannot be written. */
bool report_print(const Profile *profile, const ReportOptions *options, FILE *out, Error *error);
