#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "advice/advice.h"
#include "base/file.h"
#include "profile/fixture.h"
#include "profile/profile.h"
#include "report/report.h"
#include "support/check.h"
#include "support/run.h"

static Profile *load(const char *path)
{
    return fixture_load(&path, 1);
}

static void assert_refused(const char *path, const char *cause)
{
    Error error;
    assert_null(profile_load_history(&path, 1, &error));
    assert_contains(error.message, path);
    assert_contains(error.message, cause);
    assert_null(strchr(error.message, '\n'));
}

static const char *plain_profile(const char *name)
{
    Fixture fixture = fixture_start((FixtureSpec){0});
    fixture_log(&fixture, 32);
    log_note(fixture.log, NOTE_INFO, fixture.kernel, "a note");
    return fixture_save(&fixture, name);
}

static const char *edited_profile(const char *sql)
{
    const char *path = plain_profile("edited.lw");
    fixture_edit(path, "%s", sql);
    return path;
}

static void launches_are_summed_per_shape_in_order_of_first_launch(void **state)
{
    (void)state;
    Fixture fixture = fixture_start((FixtureSpec){0});
    LogLaunch other_shape = fixture_launch(&fixture, 1), uncounted = other_shape, untimed = fixture_launch(&fixture, 2);
    other_shape.block = (Dim3){16, 16, 1};
    uncounted.method = COUNT_NONE;
    uncounted.counts = LOG_UNKNOWN;
    uncounted.duration_ns = 4000;
    untimed.timed = false;
    log_launch(fixture.log, &other_shape);
    fixture_log(&fixture, 2);
    log_launch(fixture.log, &uncounted);
    log_launch(fixture.log, &untimed);
    fixture_log(&fixture, 32);

    Profile *profile = load(fixture_save(&fixture, "sums.lw"));
    assert_int_equal(profile->entries.count, 2);
    assert_int_equal(profile->entries.items[0].block.y, 16);
    const ProfileEntry *entry = &profile->entries.items[1];
    assert_int_equal(entry->launches, 4);
    assert_int_equal(entry->sum.counted, 3);
    assert_true(entry_mean_time_ns(entry) == 2000 && entry_total_time_ns(entry) == 8000);
    assert_true(entry_per_launch(entry, entry->totals.global_load_sectors) == 16.0 * FIXTURE_WARPS);
    assert_true(entry_occupancy(entry) == 0.75);
    const AccessSample *worst = &entry->sum.counts.samples.items[0];
    assert_int_equal(worst->cost, 32);
    assert_int_equal(worst->addresses[31], 0x7f0000000000 + 31 * 128);
    profile_free(profile);
}

static void a_launch_that_was_cut_short_counts_only_if_none_finished(void **state)
{
    (void)state;
    Fixture fixture = fixture_start((FixtureSpec){0});
    LogLaunch cut_short = fixture_launch(&fixture, 32);
    cut_short.method = COUNT_PARTIAL;
    fixture_log(&fixture, 1);
    log_launch(fixture.log, &cut_short);
    cut_short.grid.x = 1;
    log_launch(fixture.log, &cut_short);

    Profile *profile = load(fixture_save(&fixture, "partial.lw"));
    const ProfileEntry *entries = profile->entries.items;
    assert_true(entries[0].launches == 2 && entries[0].sum.counted == 1 && !entries[0].partial);
    assert_int_equal(entries[0].totals.global_load_sectors, 4 * FIXTURE_WARPS);
    assert_true(entries[1].partial);
    assert_int_equal(entries[1].totals.global_load_sectors, 32 * FIXTURE_WARPS);
    profile_free(profile);
}

static void processes_and_files_merge(void **state)
{
    (void)state;
    Fixture first = fixture_start((FixtureSpec){0});
    fixture_log(&first, 1);
    log_close(first.log);
    Fixture second = fixture_start((FixtureSpec){.folder = first.folder, .symbol = "other"});
    fixture_log(&second, 2);
    log_close(second.log);
    Fixture third = fixture_start((FixtureSpec){.folder = first.folder});
    fixture_log(&third, 4);
    log_note(third.log, NOTE_INFO, third.kernel, "a note");
    Fixture measured = fixture_start((FixtureSpec){.engine = ENGINE_GPU});
    fixture_log(&measured, 1);

    const char *paths[] = {fixture_save(&third, "three.lw"), plain_profile("one.lw"),
                           fixture_save(&measured, "gpu.lw")};
    Profile *profile = fixture_load(paths, COUNT_OF(paths));
    assert_int_equal(profile->processes, 5);
    assert_int_equal(profile->kernels.count, 2);
    assert_int_equal(profile->entries.count, 3);
    assert_int_equal(profile->entries.items[0].totals.global_load_sectors, (4 + 16 + 32) * FIXTURE_WARPS);
    assert_int_equal(profile->entries.items[1].totals.global_load_sectors, 8 * FIXTURE_WARPS);
    assert_int_equal(profile->entries.items[2].device->engine, ENGINE_GPU);
    assert_int_equal(profile->notes.count, 1);
    assert_int_equal(profile->notes.items[0].kernels.count, 1);
    profile_free(profile);
}

static void a_profile_holds_its_source(void **state)
{
    (void)state;
    const char *path = plain_profile("odd ?name#%20.lw");
    run_ok("rm copy.cu");
    Profile *profile = load(path);
    LineList lines = entry_lines(&profile->entries.items[0]);
    assert_int_equal(lines.count, 3);
    assert_int_equal(lines.items[0].totals.warp_instructions, 5 * FIXTURE_WARPS); /* one of them has line 0 */
    assert_string_equal(lines.items[1].place.source->name, "copy.cu");
    char *text = place_text(lines.items[1].place);
    assert_string_equal(text, "\tv = in[i * 32];");
    free(text);
    VEC_FREE(lines);
    profile_free(profile);
}

static void files_of_one_name_are_told_apart(void **state)
{
    (void)state;
    Fixture first = fixture_start((FixtureSpec){.source = "/project/a/src/k.cu"});
    fixture_log(&first, 1);
    log_close(first.log);
    Fixture second = fixture_start((FixtureSpec){.folder = first.folder, .source = "/project/b/src/k.cu"});
    fixture_log(&second, 1);
    Profile *profile = load(fixture_save(&second, "names.lw"));
    assert_string_equal(profile->entries.items[0].places[0].source->name, "a/src/k.cu");
    assert_string_equal(profile->entries.items[1].places[0].source->name, "b/src/k.cu");
    assert_null(place_text(profile->entries.items[0].places[0]));
    profile_free(profile);
}

/* The limit on a file's size stands in for a disk that fills up, at each page in turn. */
static void a_failed_write_keeps_the_earlier_profile(void **state)
{
    (void)state;
    run_ok("mkdir full && echo earlier > full/p.lw");
    Fixture fixture = fixture_start((FixtureSpec){0});
    fixture_log(&fixture, 1);
    log_close(fixture.log);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    const char *path = scratch_path("full/p.lw");
    unsigned failures = 0;
    ProfileDraft draft;
    for (;; failures++) {
        Error error;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){failures * 4096 + 100, usual.rlim_max});
        const bool built = profile_draft_build(&draft, path, fixture.folder, &fixture_run, &error);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_string_equal(read_text(path), "earlier\n");
        if (built)
            break;
        assert_contains(error.message, "File too large");
        assert_string_equal(run_ok("ls -A full").out, "p.lw\n");
    }
    assert_true(failures > 10);
    profile_free(load(draft.path));
    profile_draft_free(&draft);
    assert_string_equal(run_ok("ls -A full").out, "p.lw\n");
}

static void destinations_stay_what_they_are(void **state)
{
    (void)state;
    Error error;
    assert_false(profile_check_destination(scratch_folder(), &error));
    assert_contains(error.message, "Is a directory");
    assert_false(profile_check_destination(scratch_path("missing/p.lw"), &error));
    assert_false(profile_check_destination("", &error));

    run_ok("touch target.lw && chmod 640 target.lw && ln -s target.lw link.lw");
    plain_profile("link.lw");
    assert_string_equal(run_ok("test -L link.lw && stat -c %%a target.lw").out, "640\n");
    profile_free(load(scratch_path("target.lw")));

    run_ok("mkfifo pipe && { cat pipe > piped.part && mv piped.part piped.lw & } > /dev/null 2>&1");
    plain_profile("pipe");
    run_ok("test -p pipe && timeout 20 sh -c 'until test -e piped.lw; do sleep 0.05; done'");
    profile_free(load(scratch_path("piped.lw")));
}

static void other_files_are_named_as_what_they_are(void **state)
{
    (void)state;
    assert_refused(scratch_path("absent.lw"), "No such file");
    assert_refused(scratch_folder(), "is a directory");
    assert_refused(scratch_write("empty.lw", ""), "it is empty");
    assert_refused(scratch_write("text.lw", "#include <stdio.h>\n"), "not a lanewise profile");
    assert_refused(edited_profile("PRAGMA application_id = 0"), "not a lanewise profile");
    assert_refused(edited_profile("PRAGMA user_version = 3"), "newer lanewise");
}

static void damage_is_refused(void **state)
{
    (void)state;
    static const char *const edits[] = {
        "DROP TABLE launch",
        "DELETE FROM kernel",
        "DELETE FROM shape",
        "DELETE FROM count_set",
        "DELETE FROM module",
        "UPDATE kernel SET module = NULL",
        "UPDATE module SET ptx = 'nonsense'",
        "UPDATE module SET ptx = replace(ptx, 'mov.u32', 'mov.b32')",
        "UPDATE counts SET instruction = instruction + 100",
        "UPDATE counts SET warps = -1",
        "UPDATE counts SET lanes = 'many'",
        "UPDATE sample SET addresses = x'00'",
        "UPDATE sample SET size = 0",
        "UPDATE sample SET lanes = 0",
        "UPDATE shape SET grid_z = 0",
        "UPDATE shape SET block_x = 4096",
        "UPDATE launch SET method = 'guessed'",
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_refused(edited_profile(edits[i]), "is damaged");
}

static void code_in_a_profile_is_never_run(void **state)
{
    (void)state;
    assert_refused(
        edited_profile("DROP TABLE argument; CREATE VIEW argument AS WITH RECURSIVE n(position) AS"
                       " (SELECT 1 UNION ALL SELECT position + 1 FROM n) SELECT position, 'x' AS text FROM n"),
        "is damaged");
    assert_refused(edited_profile("DROP TABLE argument; CREATE TABLE argument (position, text AS (hex(zeroblob(9))));"
                                  "INSERT INTO argument VALUES (0)"),
                   "is damaged");
    assert_refused(edited_profile("DROP TABLE argument; CREATE VIRTUAL TABLE argument USING fts4(position, text)"),
                   "is damaged");
}

static void a_small_file_cannot_cause_much_work(void **state)
{
    (void)state;
#define COUNT_TO(last) "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < " #last ") "
    static const char *const edits[] = {
        /* Each row reads as a long text that is stored once. */
        "DROP TABLE argument; CREATE TABLE argument (position);" COUNT_TO(
            9000) "INSERT INTO argument SELECT i FROM n;"
                  "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = printf('CREATE TABLE argument "
                  "(position, text"
                  " DEFAULT ''%.50000c'')', 'x') WHERE name = 'argument'",
        /* Without its index, a table is read whole for each count set. */
        "CREATE TABLE bare AS SELECT * FROM counts; DROP TABLE counts; ALTER TABLE bare RENAME TO counts;" COUNT_TO(
            9000) "INSERT INTO count_set SELECT i, 1, 1 FROM n;"
                  "INSERT INTO counts (count_set) SELECT 0 FROM count_set;"
                  "INSERT INTO launch (shape, count_set, method) SELECT 1, id, 'executed' FROM count_set",
        /* Each module declares a great many variables in a few words. */
        COUNT_TO(99) "INSERT INTO module SELECT i, '.version 8.0 .target sm_90 .address_size 64 .global .u32 v' || i ||"
                     " '_<100000>;' FROM n",
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_refused(edited_profile(edits[i]), "far more than its size");
}

static void additions_within_a_version_are_ignored(void **state)
{
    (void)state;
    profile_free(load(edited_profile("CREATE TABLE later (x); ALTER TABLE launch ADD COLUMN later;"
                                     "CREATE VIEW mine AS SELECT * FROM launch")));
}

static void cut_or_changed_bytes_never_crash_a_report(void **state)
{
    (void)state;
    Text whole = {0};
    Error error;
    assert_true(file_read(plain_profile("whole.lw"), SIZE_MAX, &whole, &error));
    const char *path = scratch_path("mutant.lw");
    for (size_t length = 20; length < whole.length; length += 2038) {
        assert_true(file_replace(path, whole.bytes, length, &error));
        assert_refused(path, "is damaged");
    }
    FILE *sink = tmpfile();
    unsigned seed = 1, loaded = 0, refused = 0;
    while (loaded + refused < 600) {
        char *byte = &whole.bytes[(size_t)rand_r(&seed) % whole.length];
        const char old = *byte;
        if (!old)
            continue; /* mostly free space */
        *byte = (char)(old ^ 1 << rand_r(&seed) % 8);
        assert_true(file_replace(path, whole.bytes, whole.length, &error));
        *byte = old;
        Profile *profile = profile_load_history(&path, 1, &error);
        for (ReportFormat format = REPORT_TEXT; profile && format <= REPORT_CSV; format++)
            assert_true(report_print(profile, &(ReportOptions){.format = format, .source = true}, sink, &error));
        ++*(profile ? &loaded : &refused);
        profile_free(profile);
    }
    assert_true(loaded > 50 && refused > 50);
    fclose(sink);
    text_free(&whole);
}

/* Written by the first release. Never regenerate it: a new version of the format gets a sample of its own. */
static void version_1_still_opens(void **state)
{
    (void)state;
    Profile *profile = load(SOURCE_DIR "/tests/profile/version1.lw");
    assert_int_equal(profile->entries.count, 3);
    const ProfileEntry *entries = profile->entries.items;
    assert_string_equal(entries[0].kernel->name, "transpose<32>");
    assert_string_equal(entries[0].device->name, "H100 SXM");
    assert_true(entries[0].launches == 2 && entry_occupancy(&entries[0]) == 1 &&
                entry_shared_bytes(&entries[0]) == 4096);
    assert_true(entry_per_launch(&entries[0], entries[0].totals.shared_wavefronts) == 32 * 33);
    assert_int_equal(entries[1].totals.global_store_sectors, 32);
    assert_true(entries[2].partial);
    assert_int_equal(profile->notes.items[0].level, NOTE_FAULT);
    assert_int_equal(profile->commands.items[0].exit_status, 1);

    Analysis *analysis = analysis_open(profile);
    Advice advice = advice_for(profile, analysis);
    const Finding *conflict = &advice.findings.items[0];
    assert_string_equal(conflict->rule, "bank-conflict");
    assert_contains(conflict->evidence, "128 bytes apart");
    char *text = place_text(conflict->place);
    assert_contains(text, "= tile[threadIdx.x][threadIdx.y];");
    free(text);
    advice_free(&advice);
    analysis_close(analysis);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_are_summed_per_shape_in_order_of_first_launch),
        cmocka_unit_test(a_launch_that_was_cut_short_counts_only_if_none_finished),
        cmocka_unit_test(processes_and_files_merge),
        cmocka_unit_test(a_profile_holds_its_source),
        cmocka_unit_test(files_of_one_name_are_told_apart),
        cmocka_unit_test(a_failed_write_keeps_the_earlier_profile),
        cmocka_unit_test(destinations_stay_what_they_are),
        cmocka_unit_test(other_files_are_named_as_what_they_are),
        cmocka_unit_test(damage_is_refused),
        cmocka_unit_test(code_in_a_profile_is_never_run),
        cmocka_unit_test(a_small_file_cannot_cause_much_work),
        cmocka_unit_test(additions_within_a_version_are_ignored),
        cmocka_unit_test(version_1_still_opens),
        cmocka_unit_test(cut_or_changed_bytes_never_crash_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
