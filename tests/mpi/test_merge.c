/* Ranks' files on one axis, from logs in which the test chooses every time. */
#include <stdio.h>

#include "base/text.h"
#include "profile/fixture.h"
#include "profile/profile.h"
#include "support/check.h"
#include "support/run.h"

static const uint64_t US = 1000, MS = 1000000, SECOND = 1000000000, EPOCH = 1800000000000000000;

typedef struct Rank {
    Fixture fixture;
    LogWriter *mpi;
    uint32_t rank;
} Rank;

static void set_number(const char *variable, uint32_t value)
{
    char text[16];
    snprintf(text, sizeof text, "%u", value);
    setenv(variable, text, 1);
}

static Rank rank_start(Engine engine, uint32_t rank, uint32_t ranks)
{
    set_number("OMPI_COMM_WORLD_RANK", rank);
    set_number("OMPI_COMM_WORLD_SIZE", ranks);
    Rank self = {.fixture = fixture_start((FixtureSpec){.engine = engine}), .rank = rank};
    self.mpi = log_open_companion(self.fixture.folder, engine, &(Error){0});
    assert_non_null(self.mpi);
    return self;
}

/* Times count from when the host's clock showed EPOCH. */
static void call(const Rank *self, MpiRole role, uint64_t own_ns, uint64_t wall_ns, uint64_t duration_ns)
{
    log_mpi_call(self->mpi, &(LogMpiCall){.name = log_name(self->mpi, "call"),
                                          .site = LOG_UNKNOWN,
                                          .role = role,
                                          .start = {own_ns, EPOCH + wall_ns},
                                          .duration_ns = duration_ns,
                                          .wall_duration_ns = duration_ns});
}

static void launch(const Rank *self, uint64_t start_ns, uint64_t duration_ns)
{
    LogLaunch logged = fixture_launch(&self->fixture, 1);
    logged.start_ns = start_ns;
    logged.duration_ns = duration_ns;
    log_launch(self->fixture.log, &logged);
}

static const char *rank_save(Rank *self, uint32_t host)
{
    log_close(self->mpi);
    char *name = string_printf("rank%u.lw", self->rank);
    const char *path = fixture_save(&self->fixture, name);
    free(name);
    fixture_edit(path,
                 "INSERT INTO clock VALUES (1, 0, %ju); UPDATE process SET host = 'node%u'; UPDATE run SET rank = %u",
                 (uintmax_t)EPOCH, host, self->rank);
    return path;
}

static const Span *nth_span(const Profile *profile, uint32_t rank, EventKind kind, size_t nth)
{
    VEC_EACH (span, profile->history.spans)
        if (span->what->process->rank == rank && span->what->kind == kind && nth-- == 0)
            return span;
    fail_msg("rank %u has too few spans", rank);
    return NULL;
}

static void assert_near(uint64_t a, uint64_t b, uint64_t tolerance)
{
    assert_in_range(a + tolerance, b, b + 2 * tolerance);
}

enum { MEETINGS = 30 };

/* Each second all ranks launch at once, come to a meeting at their own times, and leave it within a few microseconds.
 */
static const char *skewed_rank(uint32_t rank, uint32_t ranks, uint32_t host, int64_t skew_ns, double drift)
{
    Rank self = rank_start(ENGINE_GPU, rank, ranks);
    for (uint64_t step = 0; step < MEETINGS; step++) {
        const uint64_t at =
            1000 * SECOND + step * SECOND + (uint64_t)skew_ns + (uint64_t)(drift * (double)(step * SECOND));
        const uint64_t early_ns = (rank + step) % 2 * 50 * US + 10 * US;
        const uint64_t late_ns = step == 7 && rank ? 300 * MS : (rank * 7 + step * 3) % 5 * US;
        launch(&self, at, 100 * US);
        call(&self, MPI_ROLE_MEETING, at + MS - early_ns, at + MS - early_ns, early_ns + late_ns);
    }
    return rank_save(&self, host);
}

static void sixty_four_ranks_merge_across_skewed_hosts(void **state)
{
    (void)state;
    enum { RANKS = 64, RANKS_PER_HOST = 8 };
    const char *paths[RANKS];
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        const int64_t host = rank / RANKS_PER_HOST, skew_ns = host * (host % 2 ? 7000 : -3) * (int64_t)MS;
        paths[rank * 5 % RANKS] = skewed_rank(rank, RANKS, (uint32_t)host, skew_ns, 0);
    }
    Profile *profile = fixture_load(paths, RANKS);
    assert_int_equal(profile->entries.items[0].launches, RANKS * MEETINGS);
    assert_int_equal(profile->notes.count, 0);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        const Span *last = nth_span(profile, rank, EVENT_LAUNCH, MEETINGS - 1);
        assert_near(last->start_ns, (MEETINGS - 1) * SECOND, 10 * US);
        assert_int_equal(last->duration_ns, 100 * US);
        assert_int_equal(last->what->process->alignment, ALIGNED_MPI);
        assert_int_equal(last->start_ns,
                         nth_span(profile, rank - rank % RANKS_PER_HOST, EVENT_LAUNCH, MEETINGS - 1)->start_ns);
    }
    assert_near((uint64_t)nth_span(profile, RANKS_PER_HOST, EVENT_MPI, 0)->what->process->skew_ns, 7 * SECOND, 5 * US);
    profile_free(profile);
}

static void a_clock_that_drifts_is_followed(void **state)
{
    (void)state;
    const char *paths[] = {skewed_rank(0, 2, 0, 0, 0), skewed_rank(1, 2, 1, -5 * (int64_t)SECOND, 50e-6)};
    Profile *profile = fixture_load(paths, 2);
    for (size_t step = 0; step < MEETINGS; step++)
        assert_near(nth_span(profile, 1, EVENT_LAUNCH, step)->start_ns,
                    nth_span(profile, 0, EVENT_LAUNCH, step)->start_ns, 60 * US);
    profile_free(profile);
}

/* Rank 1's kernel takes 300 us in the model and a second to emulate, and rank 0 really waits for that second. */
static void waiting_for_the_emulator_becomes_modelled_waiting(void **state)
{
    (void)state;
    for (MpiRole role = MPI_ROLE_POLL; role <= MPI_ROLE_MEETING; role++) {
        Rank waiter = rank_start(ENGINE_CPU, 0, 2), worker = rank_start(ENGINE_CPU, 1, 2);
        launch(&waiter, 0, 100 * US);
        call(&waiter, role, 100 * US, MS, SECOND - MS + 5 * US);
        launch(&waiter, 100 * US + SECOND - MS + 5 * US, 100 * US);
        launch(&worker, 0, 300 * US);
        call(&worker, role, 300 * US, SECOND, 5 * US);
        const char *paths[] = {rank_save(&waiter, 0), rank_save(&worker, 0)};
        Profile *profile = fixture_load(paths, 2);
        assert_int_equal(nth_span(profile, 0, EVENT_MPI, 0)->duration_ns, 205 * US);
        assert_int_equal(nth_span(profile, 1, EVENT_MPI, 0)->duration_ns, 5 * US);
        assert_int_equal(nth_span(profile, 0, EVENT_LAUNCH, 1)->start_ns, 305 * US);
        assert_int_equal(profile->history.end_ns, 405 * US);
        profile_free(profile);
    }
}

static void a_shortened_wait_keeps_kernels_in_order(void **state)
{
    (void)state;
    Rank waiter = rank_start(ENGINE_CPU, 0, 2), other = rank_start(ENGINE_CPU, 1, 2);
    launch(&waiter, 0, 400 * US);
    launch(&waiter, 400 * US, 400 * US);
    call(&waiter, MPI_ROLE_MEETING, 10 * US, 0, SECOND + US);
    launch(&waiter, SECOND + 11 * US, US);
    call(&other, MPI_ROLE_MEETING, 20 * US, SECOND, US);
    const char *paths[] = {rank_save(&waiter, 0), rank_save(&other, 0)};
    Profile *profile = fixture_load(paths, 2);
    assert_int_equal(nth_span(profile, 0, EVENT_LAUNCH, 1)->start_ns, 400 * US);
    assert_int_equal(nth_span(profile, 0, EVENT_LAUNCH, 2)->start_ns, 800 * US);
    profile_free(profile);
}

static void expect_note(const char *const *paths, size_t count, const char *words)
{
    Profile *profile = fixture_load(paths, count);
    assert_int_equal(profile->notes.count, 1);
    assert_contains(profile->notes.items[0].message, words);
    profile_free(profile);
}

static void missing_and_stale_ranks_are_named(void **state)
{
    (void)state;
    const char *paths[] = {skewed_rank(0, 3, 0, 0, 0), skewed_rank(2, 3, 0, 0, 0), skewed_rank(3, 4, 0, 0, 0)};
    expect_note(paths + 1, 1, "rank 2 of 3");
    expect_note(paths, 2, "missing is rank 1");
    expect_note(paths, 3, "rank3.lw is from another run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sixty_four_ranks_merge_across_skewed_hosts),
        cmocka_unit_test(a_clock_that_drifts_is_followed),
        cmocka_unit_test(waiting_for_the_emulator_becomes_modelled_waiting),
        cmocka_unit_test(a_shortened_wait_keeps_kernels_in_order),
        cmocka_unit_test(missing_and_stale_ranks_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
