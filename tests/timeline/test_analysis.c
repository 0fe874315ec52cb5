/* The analysis, on histories in which the test chooses every time. */
#include <math.h>
#include <stdio.h>

#include "report/trace.h"
#include "support/check.h"
#include "support/run.h"
#include "timeline/intervals.h"
#include "timeline/trace_check.h"

static const uint64_t US = 1000, MS = 1000000;

static Profile profile;
static Digest digest;
static uint32_t correlation;

static void add_process(uint32_t rank)
{
    HistoryProcess *process = ARENA_NEW(&profile.arena, HistoryProcess, 1);
    *process = (HistoryProcess){(uint32_t)profile.history.processes.count, ENGINE_GPU, .rank = rank};
    VEC_PUSH(profile.history.processes, process);
}

static int start(void **state)
{
    (void)state;
    add_process(LOG_UNKNOWN);
    return 0;
}

static int finish(void **state)
{
    (void)state;
    timeline_free(&digest.timeline);
    analysis_close(digest.analysis);
    VEC_FREE(profile.history.processes);
    VEC_FREE(profile.history.activities);
    VEC_FREE(profile.history.spans);
    arena_free(&profile.arena);
    digest = (Digest){0};
    return 0;
}

/* To the latest process. */
static void add(Activity what, Span span)
{
    History *history = &profile.history;
    HistoryProcess *process = history->processes.items[history->processes.count - 1];
    what.process = process;
    what.index = (uint32_t)history->activities.count;
    VEC_PUSH(history->activities, arena_copy(&profile.arena, &what, 1, sizeof what));
    span.what = history->activities.items[what.index];
    size_t at = history->spans.count;
    while (at && history->spans.items[at - 1].start_ns > span.start_ns)
        at--;
    VEC_INSERT(history->spans, at, span);
    process->end_ns = MAX_OF(process->end_ns, span_end_ns(&span));
}

static void on_host(EventKind kind, const char *name, uint64_t start_ns, uint64_t duration_ns)
{
    add((Activity){.kind = kind, .name = name},
        (Span){.start_ns = start_ns, .duration_ns = duration_ns, .correlation = ++correlation});
}

/* Each comes with a call that ends as it starts. */
static void kernel(const char *name, uint32_t stream, uint64_t start_ns, uint64_t duration_ns)
{
    on_host(EVENT_CALL, "cudaLaunchKernel", start_ns, 0);
    add((Activity){.kind = EVENT_UNLISTED, .name = name, .stream = stream},
        (Span){.start_ns = start_ns, .duration_ns = duration_ns, .correlation = correlation});
}

static void copy(Direction direction, MemoryKind memory, uint32_t stream, uint64_t start_ns, uint64_t duration_ns)
{
    on_host(EVENT_CALL, "cudaMemcpyAsync", start_ns, 0);
    add((Activity){.kind = EVENT_COPY, .name = "", .stream = stream, .direction = direction, .memory = memory},
        (Span){
            .start_ns = start_ns, .duration_ns = duration_ns, .bytes = 10 * duration_ns, .correlation = correlation});
}

static const Timeline *analyse(void)
{
    timeline_free(&digest.timeline);
    analysis_close(digest.analysis);
    digest = (Digest){.profile = &profile, .analysis = analysis_open(&profile)};
    digest.timeline = timeline_of(&profile, digest.analysis);
    return &digest.timeline;
}

static const TimelineFinding *finding_of(const Timeline *timeline, const char *rule)
{
    VEC_EACH (finding, timeline->findings)
        if (strcmp(finding->rule, rule) == 0)
            return finding;
    return NULL;
}

static void assert_ns(double ns, uint64_t expected_ns)
{
    assert_int_equal(llround(ns), expected_ns);
}

static void figures_follow_their_definitions(void **state)
{
    (void)state;
    kernel("a", 1, 0, 4 * MS);
    kernel("a", 2, 2 * MS, 4 * MS);
    copy(DIRECTION_TO_HOST, MEMORY_PINNED, 3, 5 * MS, 2 * MS);
    kernel("a", 1, 9 * MS, MS);
    const Timeline *timeline = analyse();
    assert_ns(timeline->span_ns, 10 * MS);
    assert_ns(timeline->bound_ns[RUN_TRANSFERS], MS);
    assert_ns(timeline->host_ns[HOST_CODE], 2 * MS);
    assert_float_equal(timeline->utilisation, 0.8, 1e-6);
    assert_float_equal(timeline->kernel_utilisation, 0.7, 1e-6);
    assert_float_equal(timeline->overlap, 0.5, 1e-6);
    assert_float_equal(timeline->concurrency, 9.0 / 7, 1e-6);
    assert_int_equal(timeline->peak_concurrency, 2);
    assert_int_equal(timeline->verdict, RUN_KERNELS);
    assert_true(isnan(timeline->modelled_ns));
}

static void our_own_work_is_left_out_unless_the_gpu_was_busy(void **state)
{
    (void)state;
    kernel("a", 0, 0, 2 * MS);
    on_host(EVENT_OVERHEAD, "counting", MS, 100 * MS);
    kernel("a", 0, 101 * MS, MS);
    const Timeline *timeline = analyse();
    assert_ns(timeline->span_ns, 3 * MS);
    assert_ns(timeline->removed_ns, 99 * MS);
    assert_int_equal(timeline->findings.count, 0);
}

static void a_pipeline_that_counting_took_apart_is_not_blamed(void **state)
{
    (void)state;
    for (uint32_t chunk = 0; chunk < 3; chunk++) {
        const uint64_t at = chunk * 10 * MS;
        copy(DIRECTION_TO_DEVICE, MEMORY_PINNED, chunk + 1, at, MS);
        kernel("a", chunk + 1, at + 8 * MS, MS);
        copy(DIRECTION_TO_HOST, MEMORY_PINNED, chunk + 1, at + 9 * MS, MS);
    }
    assert_non_null(finding_of(analyse(), "no-overlap"));
    for (uint32_t chunk = 0; chunk < 3; chunk++)
        on_host(EVENT_OVERHEAD, "counting", chunk * 10 * MS + US, 7 * MS);
    assert_null(finding_of(analyse(), "no-overlap"));
}

static void compiling_a_kernel_is_set_up_however_long_it_takes(void **state)
{
    (void)state;
    kernel("a", 0, 0, MS);
    kernel("b", 0, 901 * MS, MS);
    assert_ns(finding_of(analyse(), "gpu-idle")->saved_ns, 900 * MS);
    on_host(EVENT_CALL, "cuModuleLoadData", 900 * MS, 100 * US);
    const Timeline *timeline = analyse();
    assert_null(finding_of(timeline, "gpu-idle"));
    assert_ns(timeline->outside_ns, 900 * MS);
}

/* Weights go up one by one, the first step is slow, and each step then reads its loss. */
static void a_training_loop_with_a_slow_start_has_no_findings(void **state)
{
    (void)state;
    uint64_t at = 0;
    for (int weight = 0; weight < 40; weight++, at += 3 * MS) {
        copy(DIRECTION_TO_DEVICE, MEMORY_PAGEABLE, 0, at, weight % 2 ? MS : 2 * US);
        kernel("convert", 0, at + MS, 2 * US);
    }
    for (int step = 0; step < 20; step++, at += 100 * US) {
        for (int layer = 0; layer < 20; layer++, at += 302 * US) {
            at += step == 0 && layer < 2 ? 400 * MS : 0;
            kernel(layer ? "backward" : "forward", 0, at, 300 * US);
        }
        copy(DIRECTION_TO_HOST, MEMORY_PAGEABLE, 0, at, 2 * US);
    }
    const Timeline *timeline = analyse();
    assert_int_equal(timeline->verdict, RUN_KERNELS);
    assert_int_equal(timeline->findings.count, 0);
}

static void one_short_wait_is_no_pattern(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 3; i++)
        kernel("a", 0, i * 5 * MS, 100 * US);
    assert_null(finding_of(analyse(), "gpu-idle"));
    kernel("a", 0, 15 * MS, 100 * US);
    assert_contains(finding_of(analyse(), "gpu-idle")->evidence, "3 gaps");
}

static void a_host_that_waits_too_is_not_in_its_own_code(void **state)
{
    (void)state;
    for (uint64_t at = 0; at < 50 * MS; at += 10 * MS) {
        kernel("a", 0, at, MS);
        on_host(EVENT_SYNC, "cudaStreamSynchronize", at, 10 * MS);
    }
    const Timeline *timeline = analyse();
    assert_ns(timeline->host_ns[HOST_HELD], 36 * MS);
    assert_contains(finding_of(timeline, "gpu-idle")->fix, "callback");
}

static void a_range_within_one_of_its_name_adds_no_time(void **state)
{
    (void)state;
    on_host(EVENT_RANGE, "solve", 0, 10 * MS);
    on_host(EVENT_RANGE, "solve", MS, 2 * MS);
    kernel("a", 0, 2 * MS, 20 * MS);
    kernel("a", 0, 22 * MS, MS);
    const RangeUse *range = analyse()->ranges.items;
    assert_int_equal(range->ranges, 2);
    assert_int_equal(range->launches, 1);
    assert_ns(range->host_ns, 10 * MS);
    assert_ns(range->kernel_ns, 20 * MS);
}

static void ranks_that_wait_in_mpi_show_an_imbalance(void **state)
{
    (void)state;
    for (uint32_t rank = 0; rank < 4; rank++) {
        add_process(3 - rank);
        on_host(EVENT_MPI, "MPI_Init", 0, 100 * MS);
        for (uint64_t at = 100 * MS, work_ns = rank ? MS : 5 * MS; at < 150 * MS; at += 5 * MS) {
            kernel("a", 0, at, work_ns);
            on_host(EVENT_MPI, "MPI_Allreduce", at + work_ns, 5 * MS - work_ns);
        }
        on_host(EVENT_MPI, "MPI_Finalize", 150 * MS, 70 * MS);
    }
    const Timeline *timeline = analyse();
    assert_ns(timeline->ranks.items[0].mpi_ns, 40 * MS);
    assert_ns(timeline->ranks.items[3].work_ns, 50 * MS);
    assert_float_equal(timeline->imbalance, 1.5, 1e-6);
    assert_float_equal(timeline->gpu_imbalance, 1.5, 1e-6);
    assert_contains(timeline->summary, "waits mostly for MPI");
    assert_contains(finding_of(timeline, "gpu-idle")->fix, "MPI_Isend");
}

static uint64_t random_below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % limit;
}

static void add_random_span(uint64_t scale_ns)
{
    static const char *const NAMES[] = {"a", "prefetch", "cuModuleLoad", "MPI_Init", "MPI_Finalize", "\xff\""};
    const Activity what = {.kind = (EventKind)random_below(EVENT_LAUNCH),
                           .name = NAMES[random_below(COUNT_OF(NAMES))],
                           .thread = (uint32_t)random_below(2),
                           .device = (uint32_t)random_below(3) - 1,
                           .stream = (uint32_t)random_below(4) - 1,
                           .direction = (Direction)random_below(DIRECTION_PEER + 1),
                           .memory = (MemoryKind)random_below(MEMORY_DEVICE + 1)};
    add(what, (Span){NULL, random_below(400) * scale_ns, random_below(8) * scale_ns, UINT64_C(1) << random_below(50),
                     random_below(4) << 16, (uint32_t)random_below(60)});
}

static void any_history_adds_up_and_makes_a_valid_trace(void **state)
{
    for (int round = 0; round < 150; round++) {
        const uint64_t scale_ns = UINT64_C(1) << random_below(round % 10 ? 22 : 30);
        for (uint64_t count = 1 + random_below(200); count--;)
            add_random_span(scale_ns);
        const Timeline *timeline = analyse();
        double sum_ns = 0;
        for (RunBound bound = 0; bound < RUN_BOUND_COUNT; bound++) {
            assert_true(timeline->bound_ns[bound] >= 0);
            sum_ns += timeline->bound_ns[bound];
        }
        assert_true(fabs(sum_ns - timeline->span_ns) < 1 &&
                    timeline->span_ns + timeline->outside_ns <= 408.0 * (double)scale_ns);
        VEC_EACH (finding, timeline->findings)
            assert_true(finding->speedup >= 1 && isfinite(finding->speedup));

        char *text;
        size_t length;
        FILE *out = open_memstream(&text, &length);
        print_trace(&digest, out);
        fclose(out);
        checked_trace(text);
        free(text);
        finish(state);
        start(state);
    }
}

static void lanes_are_as_few_as_overlap_at_once(void **state)
{
    (void)state;
    enum { COUNT = 500 };
    uint64_t ends[COUNT] = {0}, start_ns = 0;
    uint32_t most = 0;
    Lanes lanes = {0};
    for (int i = 0; i < COUNT; i++, start_ns += random_below(4)) {
        const uint64_t end_ns = start_ns + 1 + random_below(30);
        const uint32_t lane = lanes_take(&lanes, start_ns, end_ns);
        assert_true(ends[lane] <= start_ns);
        ends[lane] = end_ns;
        uint32_t busy = 0;
        for (int other = 0; other < COUNT; other++)
            busy += ends[other] > start_ns;
        most = MAX_OF(most, busy);
    }
    assert_int_equal(lanes.count, most);
    lanes_free(&lanes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(figures_follow_their_definitions),
        TEST(our_own_work_is_left_out_unless_the_gpu_was_busy),
        TEST(a_pipeline_that_counting_took_apart_is_not_blamed),
        TEST(compiling_a_kernel_is_set_up_however_long_it_takes),
        TEST(a_training_loop_with_a_slow_start_has_no_findings),
        TEST(one_short_wait_is_no_pattern),
        TEST(a_host_that_waits_too_is_not_in_its_own_code),
        TEST(a_range_within_one_of_its_name_adds_no_time),
        TEST(ranks_that_wait_in_mpi_show_an_imbalance),
        TEST(any_history_adds_up_and_makes_a_valid_trace),
        cmocka_unit_test(lanes_are_as_few_as_overlap_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
