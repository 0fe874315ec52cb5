#pragma once

#include "support/check.h"
#include "support/run.h"

#define RUN_CPU LANEWISE " run --engine cpu"
#define SCENES "'" PROGRAM_DIR "/scenes'"

/* Starts a run in the background, and waits until it has made the file `started`. */
#define ONCE_STARTED(command) "rm -f started; " command " & while [ ! -e started ] && kill -0 $!; do sleep 0.02; done; "

/* For what a process other than the test's child writes. */
static inline void await_file(const char *name)
{
    run_ok("timeout 60 sh -c 'until test -e \"$0\"; do sleep 0.02; done' '%s'", name);
}

/* The command exits with this status, and says one thing, which has these words in it. */
static inline void expect_one_message(Run run, int status, const char *words)
{
    assert_status(run, status);
    assert_contains(run.err, words);
    if (count_occurrences(run.err, "lanewise: ") != 1)
        fail_msg("%s did not give one message:\n%s", run.command, run.err);
}

static inline uint64_t launches_of(const char *profile, const char *kernel)
{
    return json_count_at(json_kernel(json_report(profile), kernel), "launches");
}
