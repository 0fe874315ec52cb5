/* Events, cache counts and call sites, from the log to the loaded profile. */
#include "cli/expect.h"
#include "profile/fixture.h"
#include "profile/profile.h"

enum { VERSION_AT = 63 }; /* the low byte of an SQLite file's user_version */

static Profile *load(const char *path)
{
    return fixture_load(&path, 1);
}

static const Span *first_span(const Profile *profile, const char *name)
{
    VEC_EACH (span, profile->history.spans)
        if (strcmp(span->what->name, name) == 0)
            return span;
    fail_msg("no span is named %s", name);
    return NULL;
}

static void events_come_back_in_order_of_start(void **state)
{
    (void)state;
    Fixture fixture = fixture_start((FixtureSpec){0});
    LogLaunch launch = fixture_launch(&fixture, 1);
    launch.start_ns = 7000;
    launch.stream = 3;
    launch.correlation = 9;
    log_launch(fixture.log, &launch);
    log_event(fixture.log, &(LogEvent){.kind = EVENT_COPY,
                                       .name = log_name(fixture.log, "it's \"a\" copy"),
                                       .thread = LOG_UNKNOWN,
                                       .device = 1,
                                       .stream = 2,
                                       .correlation = 8,
                                       .site = LOG_UNKNOWN,
                                       .direction = DIRECTION_TO_HOST,
                                       .memory = MEMORY_PINNED,
                                       .start_ns = 5000,
                                       .duration_ns = 4000,
                                       .bytes = 1 << 20,
                                       .address = UINT64_MAX});
    Profile *profile = load(fixture_save(&fixture, "events.lw"));
    assert_int_equal(profile->history.spans.count, 2);
    const Span *copy = &profile->history.spans.items[0], *kernel = copy + 1;
    assert_string_equal(copy->what->name, "it's \"a\" copy");
    assert_true(copy->what->kind == EVENT_COPY && copy->what->device == 1 && copy->what->stream == 2);
    assert_true(copy->what->direction == DIRECTION_TO_HOST && copy->what->memory == MEMORY_PINNED);
    assert_true(copy->start_ns == 0 && copy->bytes == 1 << 20 && copy->address == UINT64_MAX && copy->correlation == 8);
    assert_true(kernel->what->kind == EVENT_LAUNCH && kernel->what->stream == 3 && kernel->what->entry == 0);
    assert_true(kernel->start_ns == 2000 && kernel->correlation == 9 && profile->history.end_ns == 4000);
    profile_free(profile);
}

static void processes_are_placed_by_their_clocks(void **state)
{
    (void)state;
    const char *paths[3];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Fixture fixture = fixture_start((FixtureSpec){0});
        LogLaunch launch = fixture_launch(&fixture, 1);
        launch.start_ns = 500;
        log_launch(fixture.log, &launch);
        paths[i] = fixture_save(&fixture, (const char *[]){"late.lw", "early.lw", "untied.lw"}[i]);
    }
    fixture_edit(paths[0], "INSERT INTO clock VALUES (1, 100, 9000)");
    fixture_edit(paths[1], "INSERT INTO clock VALUES (1, 700, 2000)");
    Profile *profile = fixture_load(paths, COUNT_OF(paths));
    HistoryProcess *const *processes = profile->history.processes.items;
    assert_true(processes[0]->alignment == ALIGNED_CLOCK && processes[0]->start_ns == 9400 - 1800);
    assert_true(processes[1]->start_ns == 0 && processes[2]->alignment == ALIGNED_START && processes[2]->start_ns == 0);
    profile_free(profile);
}

static void log_with_cache(const Fixture *fixture, uint64_t footprint)
{
    CountSet set = {.cache.figures = {.simulated_launches = 1, .footprint = footprint}};
    VEC_PUSH(set.rows, (CountRow){.insn = 5, .counts.warps = 1});
    VEC_PUSH(set.cache.rows, (CacheRow){.insn = 5, .l1_missed = 3});
    cache_counts_add_reuse(&set.cache, (ReuseBin){REUSE_L2_READ, 40, footprint});
    LogLaunch launch = fixture_launch(fixture, 1);
    launch.counts = log_counts(fixture->log, fixture->kernel, &set);
    log_launch(fixture->log, &launch);
    count_set_free(&set);
}

static void cache_counts_add_up_over_launches(void **state)
{
    (void)state;
    Fixture fixture = fixture_start((FixtureSpec){0});
    log_with_cache(&fixture, 100);
    log_with_cache(&fixture, 100);
    log_with_cache(&fixture, 7);
    const char *path = fixture_save(&fixture, "cache.lw");
    Profile *profile = load(path);
    const CacheCounts *cache = &profile->entries.items[0].sum.counts.cache;
    assert_true(cache->figures.simulated_launches == 3 && cache->figures.footprint == 207);
    assert_int_equal(cache_counts_row(cache, 5)->l1_missed, 9);
    assert_memory_equal(cache->reuses.items, (&(ReuseBin){REUSE_L2_READ, 40, 207}), sizeof(ReuseBin));
    profile_free(profile);

    fixture_edit(path, "ALTER TABLE cache DROP COLUMN footprint");
    profile = load(path);
    assert_int_equal(profile->entries.items[0].sum.counts.cache.figures.footprint, 0);
    profile_free(profile);
}

/* Launches take turns between two shapes, and every third has the counts of the one before it. */
static void counts_that_never_repeat_are_pooled_exactly(void **state)
{
    (void)state;
    enum { LAUNCHES = 3000 };
    Fixture fixture = fixture_start((FixtureSpec){0});
    LogLaunch launch = fixture_launch(&fixture, 1);
    uint64_t expected[2] = {0}, warps = 0;
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        warps += i % 3 != 2;
        CountSet set = {.cache.figures.footprint = warps};
        VEC_PUSH(set.rows, (CountRow){.insn = 5, .counts.warps = warps});
        VEC_PUSH(set.samples, (AccessSample){5, PTX_GLOBAL, 4, 1, .cost = warps == 1000 ? 9 : 2, .ideal = 1});
        launch.counts = log_counts(fixture.log, fixture.kernel, &set);
        launch.grid.x = 1 + i % 2;
        log_launch(fixture.log, &launch);
        expected[i % 2] += warps;
        count_set_free(&set);
    }
    const char *path = fixture_save(&fixture, "pooled.lw");
    assert_int_equal(read_text(path)[VERSION_AT], 2);
    fixture_edit(path, "CREATE TABLE few (sets CHECK (sets < 300)); INSERT INTO few SELECT count(*) FROM count_set");
    Profile *profile = load(path);
    for (size_t shape = 0; shape < 2; shape++) {
        const LaunchSum *sum = &profile->entries.items[shape].sum;
        assert_int_equal(sum->counted, LAUNCHES / 2);
        assert_int_equal(sum->counts.rows.items[0].counts.warps, expected[shape]);
        assert_int_equal(sum->counts.cache.figures.footprint, expected[shape]);
        assert_int_equal(sum->counts.samples.items[0].cost, 9);
    }
    profile_free(profile);
    fixture_edit(path, "DELETE FROM launch WHERE id = 2000");
    assert_null(profile_load(&path, 1, &(Error){0}));
}

static void estimates_raise_the_version(void **state)
{
    (void)state;
    for (Sampling sampling = SAMPLING_GRID; sampling <= SAMPLING_WARP; sampling++) {
        Fixture fixture = fixture_start((FixtureSpec){.engine = ENGINE_GPU});
        LogLaunch launch = fixture_launch(&fixture, 1);
        log_launch(fixture.log, &launch);
        launch.sampling = sampling;
        log_launch(fixture.log, &launch);
        const char *path = fixture_save(&fixture, "sampled.lw");
        assert_int_equal(read_text(path)[VERSION_AT], sampling == SAMPLING_GRID ? 1 : 2);
        Profile *profile = load(path);
        assert_int_equal(profile->entries.items[0].sampling, sampling);
        profile_free(profile);
    }
}

static void expect_site(const Profile *profile, const char *call, const char *function, const char *comment)
{
    const HostSite *site = first_span(profile, call)->what->site;
    assert_non_null(site);
    if (function)
        assert_string_equal(site->function, function);
    assert_true(!comment == !site->source);
    char *line = comment ? place_text((Place){site->source, site->line}) : NULL;
    if (comment)
        assert_contains(line, comment);
    free(line);
}

/* A library of the same name that has none of its functions stands for a machine without libdw. */
static void calls_have_the_users_own_lines(void **state)
{
    (void)state;
    run_ok("mkdir lacking && cc -shared -x c /dev/null -o lacking/libdw.so.1");
    static const char *const machines[] = {"", "LD_LIBRARY_PATH=lacking"};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        run_ok("%s " RUN_CPU " -q -o sites.lw '" PROGRAM_DIR "/sites'", machines[i]);
        Profile *profile = load(scratch_path("sites.lw"));
        expect_site(profile, "cudaMallocManaged", "main", "// template");
        expect_site(profile, "cudaLaunchKernel", "app::launch", "// launch");
        expect_site(profile, "cudaMemcpy", NULL, "// inlined");
        profile_free(profile);
    }
    assert_contains(run_ok("LD_LIBRARY_PATH=lacking PATH= " RUN_CPU " '" PROGRAM_DIR "/sites'").err,
                    "libdw or addr2line");

    run_ok("strip --strip-debug '" PROGRAM_DIR "/sites' -o bare && " RUN_CPU " -q -o bare.lw ./bare");
    Profile *profile = load(scratch_path("bare.lw"));
    expect_site(profile, "cudaLaunchKernel", "app::launch", NULL);
    profile_free(profile);
}

/* Two ranks of one program. Never regenerate these: a new version of the format gets a sample of its own. */
static Profile *load_sample(const char *path)
{
    Profile *profile = load(path);
    const ProfileEntry *transpose = &profile->entries.items[0];
    assert_true(transpose->launches == 6 && entry_per_launch(transpose, transpose->totals.shared_wavefronts) == 67584);
    expect_site(profile, "MPI_Allreduce", "main", "MPI_Allreduce(sum");
    assert_int_equal(first_span(profile, "MPI_Finalize")->what->process->alignment, ALIGNED_MPI);
    assert_int_equal(first_span(profile, "step")->what->kind, EVENT_RANGE);
    return profile;
}

static void the_samples_still_open(void **state)
{
    (void)state;
    Profile *modelled = load_sample(SOURCE_DIR "/tests/profile/events.lw");
    assert_int_equal(modelled->entries.items[0].sum.counts.cache.figures.footprint, 6 * 16384);
    profile_free(modelled);

    Profile *measured = load_sample(SOURCE_DIR "/tests/profile/version2.lw");
    assert_int_equal(measured->entries.items[0].sampling, SAMPLING_BLOCK);
    assert_true(measured->entries.items[0].sum.time_ns == 11744);
    profile_free(measured);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_in_order_of_start),
        cmocka_unit_test(processes_are_placed_by_their_clocks),
        cmocka_unit_test(cache_counts_add_up_over_launches),
        cmocka_unit_test(estimates_raise_the_version),
        cmocka_unit_test(counts_that_never_repeat_are_pooled_exactly),
        cmocka_unit_test(calls_have_the_users_own_lines),
        cmocka_unit_test(the_samples_still_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
