/* The time model's terms, on kernels whose limit is known. */
#include <math.h>

#include "base/text.h"
#include "device/table.h"
#include "model/roofline.h"
#include "model/specimen.h"
#include "support/check.h"

#define LOOP(body) "LOOP: " body " add.s32 %r1, %r1, -1; setp.ne.s32 %p0, %r1, 0; @%p0 bra LOOP;"
#define FOUR(text) text text text text
#define SUM_IN_MEMORY \
    LOOP("ld.global.f32 %f1, [%rd1]; add.f32 %f0, %f0, %f1; st.global.f32 [%rd0], %f0; add.s64 %rd1, %rd1, 4096;")

#define assert_between(value, low, high)                                                           \
    do {                                                                                           \
        const double value_ = (value);                                                             \
        if (!(value_ >= (low) && value_ <= (high)))                                                \
            fail_msg("%s is %g, outside %g to %g", #value, value_, (double)(low), (double)(high)); \
    } while (0)

static const LaunchShape ONE_WARP = {.blocks = 1, .threads = 32, .registers = 32};
static const LaunchShape FULL = {.blocks = 132 * 8 * 4, .threads = 256, .registers = 32};
static const double CLOCKS_PER_NS = 1.98;

static Estimate on_h100(const Work *work)
{
    const ModelTarget h100 = data_sheet("h100");
    return model_estimate(work, &h100);
}

static Estimate estimate_of(const char *body, LaunchShape shape, uint64_t turns)
{
    Specimen specimen = specimen_of(body);
    const Estimate estimate = on_h100(specimen_work(&specimen, shape, turns));
    specimen_free(&specimen);
    return estimate;
}

static void each_unit_binds_the_kernel_that_uses_it_most(void **state)
{
    (void)state;
    static const struct {
        const char *body;
        Unit unit;
        Bound bound;
        double lanes_per_clock; /* of the four instructions */
    } cases[] = {
        {LOOP(FOUR("fma.rn.f64 %fd0, %fd0, %fd1, %fd1;")), UNIT_FP64, BOUND_COMPUTE, 64},
        {LOOP(FOUR("sin.approx.f32 %f0, %f0;")), UNIT_SPECIAL, BOUND_COMPUTE, 16},
        {LOOP(FOUR("mad.lo.s32 %r0, %r0, %r0, 3;")), UNIT_INTEGER, BOUND_COMPUTE, 64},
        {LOOP(FOUR("fma.rn.f32 %f0, %f0, %f1, %f1;")), UNIT_ISSUE, BOUND_COMPUTE, 128},
        {LOOP(FOUR("ld.volatile.shared.f32 %f0, [%r0];")), UNIT_L1, BOUND_MEMORY, 32},
        {LOOP(FOUR("ld.global.f32 %f0, [%rd0];")), UNIT_DRAM, BOUND_MEMORY, 3352 / 4.0 / 132 / CLOCKS_PER_NS},
        {LOOP(FOUR("bar.sync 0;")), UNIT_BARRIERS, BOUND_LATENCY, 16},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Estimate estimate = estimate_of(cases[i].body, FULL, 1000);
        const double least_ns =
            4000.0 * (double)FULL.blocks * FULL.threads / 132 / cases[i].lanes_per_clock / CLOCKS_PER_NS;
        assert_string_equal(unit_name(estimate.unit), unit_name(cases[i].unit));
        assert_int_equal(estimate.bound, cases[i].bound);
        assert_between(estimate.time_ns / least_ns, 1, 1.5);
        assert_float_equal(estimate.time_ns, estimate.launch_ns + estimate.body_ns + estimate.tail_ns, 1);
        assert_between(estimate.achieved_occupancy, 0.8, 1);
    }
}

static void a_lone_warp_takes_its_chain_of_latencies(void **state)
{
    (void)state;
    const Estimate arithmetic = estimate_of(LOOP(FOUR("fma.rn.f64 %fd0, %fd0, %fd1, %fd1;")), ONE_WARP, 10000);
    assert_int_equal(arithmetic.bound, BOUND_LATENCY);
    assert_between(arithmetic.time_ns * CLOCKS_PER_NS / 40000, 8, 10);
    assert_between(arithmetic.achieved_occupancy * 64, 0.95, 1);
    const Estimate chase = estimate_of(LOOP("ld.global.u64 %rd0, [%rd0];"), ONE_WARP, 1000);
    assert_between(chase.time_ns * CLOCKS_PER_NS / 1000, 600, 850);
}

static void a_load_before_a_loop_is_waited_for_once(void **state)
{
    (void)state;
#define SPLIT_LOOP LOOP("add.f32 %f0, %f0, %f1; bar.sync 0;")
    const double more_ns = estimate_of("ld.global.f32 %f1, [%rd0];" SPLIT_LOOP, ONE_WARP, 1000).time_ns -
                           estimate_of(SPLIT_LOOP, ONE_WARP, 1000).time_ns;
    assert_between(more_ns * CLOCKS_PER_NS, 400, 1200);
    /* Nor does that wait hide those of the loop's own loads. */
    const char *search =
        "ld.global.f32 %f1, [%rd0];" LOOP("ld.global.f32 %f2, [%rd1]; add.f32 %f0, %f2, %f1; bar.sync 0;");
    assert_between(estimate_of(search, ONE_WARP, 1000).time_ns * CLOCKS_PER_NS / 1000, 650, 950);
}

static void one_block_too_many_costs_a_wave(void **state)
{
    (void)state;
    const char *body = LOOP(FOUR("fma.rn.f64 %fd0, %fd0, %fd1, %fd1;"));
    LaunchShape shape = {.blocks = 132, .threads = 1024, .registers = 64};
    const Estimate whole = estimate_of(body, shape, 10000);
    shape.blocks++;
    const Estimate over = estimate_of(body, shape, 10000);
    assert_float_equal(whole.waves, 1, 1e-9);
    assert_between(whole.tail_ns / whole.time_ns, 0, 0.01);
    assert_between(over.time_ns / whole.time_ns, 1.9, 2.1);
    assert_between(over.tail_ns / over.time_ns, 0.45, 0.55);
}

static void low_occupancy_exposes_latency(void **state)
{
    (void)state;
    const char *copy = "ld.global.f32 %f0, [%rd1]; st.global.f32 [%rd0], %f0;";
    LaunchShape shape = {.blocks = 100000, .threads = 256, .registers = 16};
    const Estimate full = estimate_of(copy, shape, 1);
    shape.shared_bytes = 200 << 10;
    const Estimate starved = estimate_of(copy, shape, 1);
    assert_int_equal(full.bound, BOUND_MEMORY);
    assert_int_equal(starved.bound, BOUND_LATENCY);
    assert_between(starved.time_ns / full.time_ns, 4, 8);
    assert_between(starved.achieved_occupancy, 0.06, 0.125);
}

static void the_slowest_block_of_an_uneven_loop_sets_the_time(void **state)
{
    (void)state;
    Specimen specimen = specimen_of("mov.u32 %r1, %r18;" LOOP("sin.approx.f32 %f0, %f0;"));
    Work *work = specimen_work(&specimen, (LaunchShape){.blocks = 100, .threads = 32}, 10000);
    const double even_ns = on_h100(work).time_ns;
    work->block_imbalance = 10;
    assert_between(on_h100(work).time_ns / even_ns, 8, 11);
    specimen_free(&specimen);
}

static void a_serial_loop_on_one_thread_of_the_grid_takes_its_whole_time(void **state)
{
    (void)state;
    Specimen specimen =
        specimen_of("setp.ne.u32 %p1, %r18, 0; @%p1 bra END; mov.u32 %r2, 0;" LOOP("sin.approx.f32 %f0, %f0;") "END:");
    const double alone_ns = on_h100(specimen_work(&specimen, ONE_WARP, 10000)).time_ns;
    Work *work = specimen_work(&specimen, (LaunchShape){.blocks = 1, .threads = 256}, 10000);
    for (uint32_t position = 2; position < 7; position++)
        work_row_scale(specimen_row(&specimen, position), 1.0 / 8);
    assert_between(on_h100(work).time_ns / alone_ns, 0.9, 1.1);
    /* The same with what the cpu engine counts. */
    work->traffic.source = TRAFFIC_SIMULATED;
    work->warp_imbalance = 8;
    assert_between(on_h100(work).time_ns / alone_ns, 0.9, 1.1);
    specimen_free(&specimen);
}

static void fixes_are_priced_by_editing_the_work(void **state)
{
    (void)state;
    Specimen sum = specimen_of(SUM_IN_MEMORY);
    Work *work = specimen_work(&sum, ONE_WARP, 1000);
    const double before_ns = on_h100(work).time_ns;
    work->restricted = true;
    assert_between(before_ns / on_h100(work).time_ns, 2.5, 4);
    work->restricted = false;
    work_row_scale(specimen_row(&sum, 2), 0.001);
    assert_between(before_ns / on_h100(work).time_ns, 2.5, 4);
    specimen_free(&sum);

    const ModelTarget t4 = data_sheet("t4");
    Specimen twice = specimen_of(LOOP(FOUR("fma.rn.f64 %fd0, %fd0, %fd1, %fd1;")));
    work = specimen_work(&twice, FULL, 1000);
    const double double_ns = model_estimate(work, &t4).time_ns;
    VEC_EACH (row, work->rows)
        row->as_fp32 = true;
    assert_between(double_ns / model_estimate(work, &t4).time_ns, 24, 32);
    specimen_free(&twice);
}

static void waits_are_charged_to_the_instruction_waited_for(void **state)
{
    (void)state;
    const ModelTarget h100 = data_sheet("h100");
    Specimen specimen = specimen_of(SUM_IN_MEMORY);
    const Work *work = specimen_work(&specimen, ONE_WARP, 1000);
    Stalls *stalls = model_stalls(work, &h100);
    double total = 0;
    for (size_t i = 0; i < work->rows.count; i++)
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            total += stalls[i].share[stall];
    assert_float_equal(total, 1, 1e-6);
    assert_between(stalls[specimen_row(&specimen, 0) - work->rows.items].share[STALL_MEMORY], 0.9, 1);
    free(stalls);
    specimen_free(&specimen);
}

static void the_roofline_divides_flops_by_each_levels_bytes(void **state)
{
    (void)state;
    const ModelTarget h100 = data_sheet("h100");
    Specimen specimen = specimen_of("ld.global.f64 %fd0, [%rd0];" FOUR("fma.rn.f64 %fd0, %fd0, %fd0, %fd0;"));
    const Work *work = specimen_work(&specimen, FULL, 1);
    specimen_row(&specimen, 0)->l2_sectors /= 2;
    specimen_row(&specimen, 0)->dram_sectors = 0;
    const Roofline roofline = roofline_of(work, &h100, 1000);
    assert_string_equal(roofline.precision, "fp64");
    assert_float_equal(roofline.gflops, 8.0 * (double)FULL.blocks * FULL.threads / 1000, 1e-3);
    assert_float_equal(roofline.peak_gflops, 2 * 64 * 132 * CLOCKS_PER_NS, 1e-2);
    assert_float_equal(roofline.levels[LEVEL_L1].intensity, 1, 1e-6);
    assert_float_equal(roofline.levels[LEVEL_L2].intensity, 2, 1e-6);
    assert_true(isnan(roofline.levels[LEVEL_DRAM].intensity));
    specimen_free(&specimen);
}

/* `diff` gates on the time, so more of the same work must never come out faster. */
static void more_work_never_takes_less_time(void **state)
{
    (void)state;
    Specimen specimen = specimen_of(SUM_IN_MEMORY);
    for (uint32_t threads = 32; threads <= 1024; threads *= 2) {
        double last_ns = 0;
        for (uint64_t blocks = 1; blocks < 20000; blocks += 1 + blocks / 40) {
            const double ns =
                on_h100(specimen_work(&specimen, (LaunchShape){.blocks = blocks, .threads = threads}, 9)).time_ns;
            assert_between(ns / fmax(last_ns, 1), 0.99, INFINITY);
            last_ns = ns;
        }
    }
    specimen_free(&specimen);
}

static uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

static char *tangled_body(uint32_t *seed)
{
    static const char *const statements[] = {"ld.global.f32 %f0, [%rd0];",
                                             "st.shared.f32 [%r0], %f0;",
                                             "bar.sync 0;",
                                             "div.rn.f32 %f0, %f0, %f0;",
                                             "setp.lt.u32 %p0, %r0, %r1;",
                                             "setp.lt.f32 %p1, %f0, %f1;",
                                             "@%p0 ret;",
                                             "atom.global.add.u32 %r2, [%rd19], 1;"};
    enum { LABELS = 12 };
    Text text = {0};
    for (uint32_t label = 0; label < LABELS; label++) {
        text_printf(&text, "L%u: %s\n", label, statements[next_random(seed) % COUNT_OF(statements)]);
        const uint32_t kind = next_random(seed) % 6;
        if (kind < 3)
            text_printf(&text, "%s bra L%u;\n",
                        kind == 0   ? "@%p0"
                        : kind == 1 ? "@%p1"
                                    : "",
                        next_random(seed) % LABELS);
    }
    return text.bytes;
}

/* A profile's counts need not be those of any run, and a loop can have several ways in or none out. */
static void any_flow_and_counts_give_a_time_on_every_gpu(void **state)
{
    (void)state;
    const DeviceTable table = device_table();
    for (uint32_t round = 0, seed = 1; round < 600; round++) {
        const Device *device = &table.items[round % table.count].device;
        const ModelTarget target = {*device, ceilings_from_data_sheet(device)};
        char *body = tangled_body(&seed);
        Specimen specimen = specimen_of(body);
        const LaunchShape shape = {
            .blocks = next_random(&seed) % 3000, .threads = next_random(&seed) % 1025, .registers = round % 256};
        Work *work = specimen_work(&specimen, shape, 50);
        VEC_EACH (row, work->rows)
            work_row_scale(row, round % 2 ? next_random(&seed) % 4 : 1);
        const Estimate estimate = model_estimate(work, &target);
        assert_between(estimate.time_ns, target.ceilings.kernel_ns, 1e15);
        assert_between(estimate.achieved_occupancy, 0, 1 + 1e-9);
        Stalls *stalls = model_stalls(work, &target);
        for (size_t i = 0; i < work->rows.count; i++)
            for (Stall stall = 0; stall < STALL_COUNT; stall++)
                assert_between(stalls[i].share[stall], 0, 1 + 1e-9);
        free(stalls);
        specimen_free(&specimen);
        free(body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_unit_binds_the_kernel_that_uses_it_most),
        cmocka_unit_test(a_lone_warp_takes_its_chain_of_latencies),
        cmocka_unit_test(a_load_before_a_loop_is_waited_for_once),
        cmocka_unit_test(one_block_too_many_costs_a_wave),
        cmocka_unit_test(low_occupancy_exposes_latency),
        cmocka_unit_test(the_slowest_block_of_an_uneven_loop_sets_the_time),
        cmocka_unit_test(a_serial_loop_on_one_thread_of_the_grid_takes_its_whole_time),
        cmocka_unit_test(fixes_are_priced_by_editing_the_work),
        cmocka_unit_test(waits_are_charged_to_the_instruction_waited_for),
        cmocka_unit_test(the_roofline_divides_flops_by_each_levels_bytes),
        cmocka_unit_test(more_work_never_takes_less_time),
        cmocka_unit_test(any_flow_and_counts_give_a_time_on_every_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
