/* A profile from a stranger is data: no command runs anything for it, or opens a file that it names. */
#include <sys/inotify.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/expect.h"
#include "profile/fixture.h"

static const char *const commands[] = {
    "report p.lw --source",       "report p.lw --format json",  "report p.lw --format csv", "report p.lw --format html",
    "report p.lw --format trace", "report p.lw --format sarif", "report p.lw p.lw",         "diff p.lw p.lw",
    "predict p.lw --gpu all",
};

/* Every name in the profile leads into `bait`, where the only programs on PATH and SQLite's own side files are too. */
static void lay_bait(void)
{
    run_ok("mkdir bait && cd bait && cp '" SOURCE_DIR "/tests/profile/events.lw' . && chmod u+w events.lw && "
           "for name in sample.cu gpu gpu.calibration gpu.model ptxas nvcc addr2line git sh; do "
           "echo '#!/bin/true' > $name && chmod +x $name; done && mv events.lw ../p.lw");
    const char *bait = scratch_path("bait");
    fixture_edit(scratch_path("p.lw"),
                 "UPDATE module SET ptx = replace(ptx, (SELECT path FROM source), '%1$s/sample.cu');"
                 "UPDATE source SET path = '%1$s/sample.cu', text = NULL; UPDATE run SET directory = '%1$s';"
                 "UPDATE argument SET text = '%1$s/sh'; UPDATE process SET program = '%1$s/sh';"
                 "UPDATE device SET name = '../bait/gpu' WHERE id = 1; UPDATE kernel SET registers = NULL",
                 bait);
    run_ok("mkdir config && for side in journal wal shm; do ln -s bait/gpu p.lw-$side; done");
}

static void nothing_is_run_and_no_other_file_is_opened(void **state)
{
    (void)state;
    lay_bait();
    const int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, scratch_path("bait"), IN_OPEN | IN_CREATE) >= 0);
    char events[4096];
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_true(*run_ok("PATH=\"$PWD/bait\" LANEWISE_CONFIG=config " LANEWISE " %s", commands[i]).out);
        if (read(watch, events, sizeof events) > 0)
            fail_msg("`lanewise %s` opened %s", commands[i], events + sizeof(struct inotify_event));
    }
    run_ok("cat bait/sample.cu");
    assert_true(read(watch, events, sizeof events) > 0);
    close(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_run_and_no_other_file_is_opened)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
