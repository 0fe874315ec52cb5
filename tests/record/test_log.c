#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "record/log.h"
#include "support/check.h"
#include "support/run.h"

typedef struct Seen {
    Text records; /* all but the launches */
    uint64_t launches, total_ns;
} Seen;

static bool see_process(void *self, const LogProcess *process, Error *error)
{
    (void)error;
    text_printf(&((Seen *)self)->records, "process(%s) ", process->engine == ENGINE_CPU ? "cpu" : "gpu");
    return true;
}

static bool see_device(void *self, const LogDevice *device, Error *error)
{
    (void)error;
    text_printf(&((Seen *)self)->records, "device(%s %u) ", device->name, device->sm);
    return true;
}

static bool see_module(void *self, const LogModule *module, Error *error)
{
    (void)error;
    text_printf(&((Seen *)self)->records, "module(%u %zu) ", module->id, strlen(module->ptx));
    return true;
}

static bool see_kernel(void *self, const LogKernel *kernel, Error *error)
{
    text_printf(&((Seen *)self)->records, "kernel(%u %s) ", kernel->id, kernel->symbol);
    return strcmp(kernel->symbol, "unwelcome") != 0 || error_set(error, "refused by the visitor");
}

static bool see_counts(void *self, const LogCounts *counts, Error *error)
{
    (void)error;
    const CountSet *set = counts->set;
    text_printf(&((Seen *)self)->records, "counts(%u of %u: %u %u) ", counts->id, counts->kernel,
                (unsigned)set->rows.items[set->rows.count - 1].counts.warps,
                (unsigned)set->samples.items[0].addresses[31]);
    return true;
}

static bool see_launch(void *self, const LogLaunch *launch, Error *error)
{
    (void)error;
    ((Seen *)self)->launches++;
    ((Seen *)self)->total_ns += launch->duration_ns;
    return true;
}

static bool see_note(void *self, const LogNote *note, Error *error)
{
    (void)error;
    text_printf(&((Seen *)self)->records, "%s(%s) ", note->level == NOTE_REFUSAL ? "refusal" : "note", note->message);
    return true;
}

static Seen seen;
static const LogVisitor visitor = {.self = &seen,
                                   .process = see_process,
                                   .device = see_device,
                                   .module = see_module,
                                   .kernel = see_kernel,
                                   .counts = see_counts,
                                   .launch = see_launch,
                                   .note = see_note};

static const char *read_back(const char *folder)
{
    text_clear(&seen.records);
    seen.launches = seen.total_ns = 0;
    Error error;
    assert_true(log_read(scratch_path(folder), &visitor, &error));
    return text_string(&seen.records);
}

/* A log with kernel 0 defined. */
static LogWriter *open_in(const char *folder)
{
    mkdir(scratch_path(folder), 0700);
    Error error;
    LogWriter *log = log_open(scratch_path(folder), ENGINE_CPU, &error);
    assert_non_null(log);
    log_kernel(log, &(LogKernel){.module = LOG_UNKNOWN, .symbol = "k"});
    return log;
}

static void launch(LogWriter *log, unsigned times)
{
    while (times--)
        log_launch(log, &(LogLaunch){.counts = LOG_UNKNOWN, .duration_ns = 3});
}

static uint32_t count(LogWriter *log, uint32_t kernel, uint64_t warps, uint64_t address)
{
    CountRow rows[] = {{.insn = 1}, {.insn = 7, .counts.warps = warps}};
    AccessSample sample = {.addresses[31] = address};
    return log_counts(log, kernel, &(CountSet){.rows = {rows, 2, 2}, .samples = {&sample, 1, 1}});
}

static void records_come_back_and_repeats_are_shared(void **state)
{
    (void)state;
    LogWriter *log = open_in("plain");
    log_device(log, &(LogDevice){.name = "T4", .sm = 75});
    char *ptx = string_printf("%3000000s", "");
    assert_int_equal(log_module(log, ptx), 0);
    free(ptx);
    assert_int_equal(log_kernel(log, &(LogKernel){.id = 9, .symbol = "12345678"}), 1);
    assert_int_equal(count(log, 0, 5, 64), 0);
    assert_int_equal(count(log, 0, 5, 128), 0);
    assert_int_equal(count(log, 1, 5, 128), 1);
    assert_int_equal(count(log, 0, 6, 128), 2);
    assert_true(log_note(log, NOTE_INFO, 0, "%d%%", 5));
    assert_false(log_note(log, NOTE_INFO, 0, "5%%"));
    log_close(log);
    assert_string_equal(read_back("plain"),
                        "process(cpu) kernel(0 k) device(T4 75) module(0 3000000) kernel(1 12345678) "
                        "counts(0 of 0: 5 64) counts(1 of 1: 5 128) counts(2 of 0: 6 128) note(5%) ");
}

static void *launch_many(void *log)
{
    launch(log, 20000);
    return NULL;
}

static void threads_lose_nothing(void **state)
{
    (void)state;
    LogWriter *log = open_in("threads");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, launch_many, log);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    log_close(log);
    assert_string_equal(read_back("threads"), "process(cpu) kernel(0 k) ");
    assert_int_equal(seen.total_ns, 4 * 20000 * 3);
}

static void a_killed_child_keeps_its_own_log(void **state)
{
    (void)state;
    LogWriter *log = open_in("fork");
    const pid_t child = fork();
    if (child == 0) {
        launch(log, 1000); /* not its log */
        LogWriter *own = open_in("fork");
        launch(own, 500);
        log_note(own, NOTE_INFO, 0, "child");
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    launch(log, 7);
    log_note(log, NOTE_INFO, 0, "parent");
    log_close(log);
    assert_string_equal(read_back("fork"),
                        "process(cpu) kernel(0 k) note(parent) process(cpu) kernel(0 k) note(child) ");
    assert_int_equal(seen.launches, 507);
}

static void a_full_disk_is_reported(void **state)
{
    (void)state;
    LogWriter *log = open_in("full");
    struct rlimit original;
    getrlimit(RLIMIT_FSIZE, &original);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, original.rlim_max});
    errno = EDOM;
    launch(log, 10000);
    const int errno_after = errno;
    setrlimit(RLIMIT_FSIZE, &original);
    assert_int_equal(errno_after, EDOM);
    log_close(log);
    assert_contains(read_back("full"), "could not be written to its end (File too large)");
    assert_in_range(seen.launches, 1000, 9999);
}

static void damage_ends_a_log_with_a_refusal(void **state)
{
    (void)state;
    LogWriter *log = open_in("damaged");
    launch(log, 100);
    log_close(log);
    run_ok("cp -r damaged cut && truncate -s 3000 cut/*.log && printf '\\377' | dd of=$(echo damaged/*.log) bs=1 "
           "seek=3000 conv=notrunc");
    const char *const folders[] = {"damaged", "cut"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        assert_contains(read_back(folders[i]), "is damaged");
        assert_in_range(seen.launches, 10, 99);
    }
}

static void notes_are_bounded(void **state)
{
    (void)state;
    LogWriter *log = open_in("notes");
    for (int i = 0; i < 5000; i++)
        log_note(log, NOTE_WARNING, LOG_UNKNOWN, "number %d", i);
    log_note(log, NOTE_REFUSAL, LOG_UNKNOWN, "still kept");
    log_close(log);
    const char *records = read_back("notes");
    assert_int_equal(count_occurrences(records, "note(number"), 1000);
    assert_contains(records, "than a profile keeps) refusal(still kept)");
}

static void failures_name_their_cause(void **state)
{
    (void)state;
    Error error;
    assert_null(log_open(scratch_path("missing"), ENGINE_GPU, &error));
    assert_contains(error.message, "missing: No such file");
    assert_false(log_read(scratch_path("missing"), &visitor, &error));
    LogWriter *log = open_in("stopped");
    log_kernel(log, &(LogKernel){.module = LOG_UNKNOWN, .symbol = "unwelcome"});
    log_close(log);
    assert_false(log_read(scratch_path("stopped"), &visitor, &error));
    assert_string_equal(error.message, "refused by the visitor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_and_repeats_are_shared),
        cmocka_unit_test(threads_lose_nothing),
        cmocka_unit_test(a_killed_child_keeps_its_own_log),
        cmocka_unit_test(a_full_disk_is_reported),
        cmocka_unit_test(damage_ends_a_log_with_a_refusal),
        cmocka_unit_test(notes_are_bounded),
        cmocka_unit_test(failures_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
