/* Kernels whose traffic can be worked out by hand, through the executor and traffic_of. */
#include <math.h>
#include <sys/mman.h>

#include "cache/traffic.h"
#include "exec/rig.h"

enum { KIB = 1024, MIB = 1024 * KIB, MEMORY_BYTES = 96 * MIB, THREADS = 256, SMS = 132, CODE_BYTES = 4 * KIB };

#define assert_near(value, expected, share) assert_float_equal((value), (expected), (expected) * (share) + 0.5)

#define COPY "ld.global.f32 %f0, [%own]; st.global.f32 [%own+33554432], %f0; ret;"

/* Each block reads `%r1` bytes of its own, a line a warp, `%r2` times over. */
#define ROUNDS(bytes, rounds, load)                                                                             \
    "mov.u32 %r1, " #bytes "; mov.u32 %r2, " #rounds "; mul.wide.u32 %rd1, %b, %r1; add.s64 %rd1, %rd1, %data;" \
    "round: shl.b32 %r3, %t, 2; step: cvt.u64.u32 %rd2, %r3; add.s64 %rd2, %rd2, %rd1;" load " %f0, [%rd2];"    \
    "add.f32 %f1, %f1, %f0; mad.lo.u32 %r3, %n, 4, %r3; setp.lt.u32 %p0, %r3, %r1; @%p0 bra step;"              \
    "sub.u32 %r2, %r2, 1; setp.ne.u32 %p0, %r2, 0; @%p0 bra round;"                                             \
    "setp.eq.f32 %p0, %f1, 0f3F800000; @%p0 st.global.f32 [%data], %f1; ret;"

static void *memory;

static Rig *open_with(const char *prelude, const char *body)
{
    Rig *rig = rig_open(prelude, body);
    memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    exec_memory_map(rig->memory, memory, MEMORY_BYTES);
    rig->launch.parameters = (const void *)&memory;
    rig->launch.caches = cache_stream_create();
    return rig;
}

static Rig *run_once(const char *body, uint32_t blocks)
{
    Rig *rig = open_with("", body);
    rig_run(rig, blocks, THREADS);
    return rig;
}

static void close_rig(Rig *rig)
{
    cache_stream_destroy(rig->launch.caches);
    rig_close(rig);
    munmap(memory, MEMORY_BYTES);
}

static Traffic traffic_on(const Rig *rig, const char *gpu, bool cold)
{
    Device device;
    assert_true(device_find(gpu, &device, &(Error){0}));
    return traffic_of(&(TrafficQuery){.module = rig->ptx,
                                      .counts = &rig->result.counts,
                                      .launches = 1,
                                      .device = &device,
                                      .blocks = rig->launch.grid.x,
                                      .block_threads = THREADS,
                                      .blocks_per_sm = device.max_threads_per_sm / THREADS,
                                      .cold = cold});
}

static const CacheRow *only_row(const Rig *rig)
{
    assert_int_equal(rig->result.counts.cache.rows.count, 1);
    return rig->result.counts.cache.rows.items;
}

static void a_small_copy_is_followed_exactly(void **state)
{
    (void)state;
    Rig *rig = run_once(COPY, 100);
    const Traffic traffic = traffic_on(rig, "h100", true);
    assert_int_equal(traffic.source, TRAFFIC_SIMULATED);
    assert_true(traffic.footprint == 200 * KIB && traffic.footprint_read == 100 * KIB);
    assert_true(traffic.l2_read == 100 * KIB && traffic.l2_written == 100 * KIB && traffic.dram_written == 0);
    assert_in_range(traffic.dram_read, 100 * KIB, 100 * KIB + CODE_BYTES);
    assert_true(traffic.l1_hit_rate == 0 && traffic.l2_hit_rate == 0);
    assert_true(traffic.l1_misses.compulsory == 100 * KIB && traffic.l2_misses.compulsory == traffic.dram_read);
    close_rig(rig);
}

static void a_large_copy_is_sampled(void **state)
{
    (void)state;
    Rig *rig = run_once(COPY, 30000);
    const Traffic traffic = traffic_on(rig, "h100", true);
    assert_int_equal(traffic.source, TRAFFIC_SAMPLED);
    assert_near(traffic.footprint, 60000.0 * KIB, 0.005);
    assert_near(traffic.l2_read, 30000.0 * KIB, 0.02);
    assert_near(traffic.dram_read, 30000.0 * KIB, 0.005);
    assert_in_range(traffic.dram_written, 5 * MIB, 20 * MIB); /* the rest is still in L2 */
    close_rig(rig);
}

static void dram_sends_sectors_in_pairs(void **state)
{
    (void)state;
    Rig *rig = run_once("mul.wide.u32 %rd1, %id, 256; add.s64 %rd1, %rd1, %data; ld.global.f32 %f0, [%rd1];"
                        "st.global.f32 [%rd1], %f0; ret;",
                        8);
    const Traffic traffic = traffic_on(rig, "h100", true);
    assert_true(traffic.footprint == 8 * THREADS * 32 && traffic.l2_read == traffic.footprint);
    assert_in_range(traffic.dram_read, 2 * traffic.footprint, 2 * traffic.footprint + CODE_BYTES);
    assert_int_equal(rig->result.counts.cache.rows.items[0].lines, 8 * THREADS);
    close_rig(rig);
}

static void what_was_written_first_is_not_read_from_dram(void **state)
{
    (void)state;
    Rig *rig = run_once("st.global.u32 [%own], %t; bar.sync 0; xor.b64 %rd1, %own, 128; ld.global.u32 %r0, [%rd1];"
                        "st.global.u32 [%own+1048576], %r0; ret;",
                        64);
    const Traffic traffic = traffic_on(rig, "h100", true);
    assert_true(traffic.footprint_read == 0 && traffic.l1_hit_rate == 1 && traffic.dram_read < CODE_BYTES);
    close_rig(rig);
}

static void l1_holds_what_fits(void **state)
{
    (void)state;
    Rig *rig = run_once(ROUNDS(98304, 4, "ld.global.f32"), SMS);
    assert_near(traffic_on(rig, "h100", true).l1_hit_rate * 100, 75, 0.02);
    const Traffic smaller = traffic_on(rig, "t4", true);
    assert_true(smaller.l1_hit_rate < 0.15 && smaller.l1_misses.capacity > 2 * smaller.l1_misses.compulsory);
    close_rig(rig);

    rig = run_once(ROUNDS(524288, 4, "ld.global.f32"), 16);
    const Traffic traffic = traffic_on(rig, "h100", true);
    assert_true(traffic.l1_hit_rate < 0.02 && traffic.l1_misses.conflict == 0);
    assert_near(traffic.l1_misses.capacity, 24.0 * MIB, 0.03);
    assert_near(traffic.l2_hit_rate * 100, 75, 0.02);
    close_rig(rig);
}

static void a_nearly_full_cache_has_conflict_misses(void **state)
{
    (void)state;
    Rig *rig = run_once(ROUNDS(225280, 4, "ld.global.f32"), 8);
    const Misses misses = traffic_on(rig, "h100", true).l1_misses;
    assert_true(misses.capacity == 0 && misses.conflict > 0.05 * misses.compulsory);
    close_rig(rig);
}

static void volatile_loads_go_past_l1(void **state)
{
    (void)state;
    Rig *rig = run_once(ROUNDS(4096, 8, "ld.volatile.global.f32"), 4);
    const Traffic traffic = traffic_on(rig, "h100", true);
    assert_true(traffic.l1_hit_rate == 0 && traffic.l2_read == 4 * 8 * 4096);
    close_rig(rig);
}

static void one_profile_serves_any_size_of_l2(void **state)
{
    (void)state;
    Rig *rig = run_once(ROUNDS(131072, 3, "ld.global.cg.f32"), SMS);
    const double footprint = SMS * 128.0 * KIB;
    assert_near(traffic_on(rig, "h100", true).dram_read, footprint, 0.02);
    const Traffic smaller = traffic_on(rig, "t4", true);
    assert_near(smaller.dram_read, 3 * footprint, 0.05);
    assert_near(smaller.l2_misses.capacity, 2 * footprint, 0.05);
    close_rig(rig);
}

static void neighbours_merge_their_misses_on_hopper(void **state)
{
    (void)state;
    Rig *rig = run_once("mul.wide.u32 %rd1, %t, 4; add.s64 %rd1, %rd1, %data; ld.global.f32 %f0, [%rd1];"
                        "st.global.f32 [%own+1048576], %f0; ret;",
                        SMS);
    const Traffic hopper = traffic_on(rig, "h100", true);
    assert_near(hopper.l2_read, SMS * KIB / 4.0, 0.05);
    assert_near(hopper.l2_read + hopper.merged, SMS * KIB, 0.0);
    assert_true(traffic_on(rig, "a100", true).l2_read == SMS * KIB);
    close_rig(rig);
}

static void a_launch_finds_what_earlier_work_left(void **state)
{
    (void)state;
    Rig *rig = run_once(COPY, 4096);
    assert_near(traffic_on(rig, "h100", false).dram_read, 4.0 * MIB, 0.01);
    rig_run(rig, 4096, THREADS);
    assert_true(traffic_on(rig, "h100", false).dram_read < 0.01 * MIB);
    assert_near(traffic_on(rig, "h100", true).dram_read, 4.0 * MIB, 0.01);
    const Traffic smaller = traffic_on(rig, "t4", false);
    assert_near(smaller.dram_read, 4.0 * MIB, 0.02);
    assert_near(smaller.dram_written, 4.0 * MIB, 0.02);

    exec_memory_touched(rig->memory, rig->launch.caches, (char *)memory + 8 * MIB, 80 * MIB);
    rig_run(rig, 4096, THREADS);
    assert_near(traffic_on(rig, "h100", false).dram_read, 4.0 * MIB, 0.01);
    close_rig(rig);
}

static void repeats_are_mostly_scaled_from_the_first(void **state)
{
    (void)state;
    Rig *rig = run_once(COPY, 256);
    const Traffic first = traffic_on(rig, "h100", true);
    uint64_t scaled = 0;
    for (int i = 0; i < 50; i++) {
        rig_run(rig, 256, THREADS);
        const Traffic again = traffic_on(rig, "h100", true);
        assert_true(again.footprint == first.footprint && again.l2_read == first.l2_read);
        scaled += rig->result.counts.cache.figures.scaled_launches;
    }
    assert_in_range(scaled, 45, 50);
    rig_run(rig, 200, THREADS);
    assert_int_equal(rig->result.counts.cache.figures.simulated_launches, 1);
    close_rig(rig);
}

static void launches_that_differ_only_in_their_data_are_followed(void **state)
{
    (void)state;
    Rig *rig =
        run_once("ld.global.u32 %r0, [%data]; setp.lt.u32 %p0, %b, %r0; @%p0 st.global.u32 [%own+4096], %t; ret;", 64);
    for (uint32_t blocks = 8; blocks <= 64; blocks += 8) {
        *(uint32_t *)memory = blocks;
        rig_run(rig, 64, THREADS);
    }
    assert_true(traffic_on(rig, "h100", true).footprint_written == 64 * KIB);
    close_rig(rig);
}

static void atomics_tell_their_hottest_line(void **state)
{
    (void)state;
    Rig *rig = run_once("and.b32 %r1, %t, 3; mul.wide.u32 %rd1, %r1, 4; add.s64 %rd1, %rd1, %data;"
                        "red.global.add.u32 [%rd1], 1; ret;",
                        300);
    assert_int_equal(rig->result.counts.cache.figures.hottest_atomics, 300 * 8);
    assert_int_equal(only_row(rig)->turns, 300 * 8 * 8);
    close_rig(rig);

    rig = run_once("red.global.add.u32 [%own], 1; ret;", 3000);
    assert_in_range(rig->result.counts.cache.figures.hottest_atomics, 1, 8);
    assert_near(traffic_on(rig, "h100", true).dram_read, 3000.0 * KIB, 0.01);
    close_rig(rig);
}

static void constant_loads_tell_their_addresses(void **state)
{
    (void)state;
    Rig *rig = open_with(".const .align 4 .b8 table[64];",
                         "and.b32 %r1, %t, 3; mul.wide.u32 %rd1, %r1, 4; mov.u64 %rd2, table; add.s64 %rd1, %rd1, %rd2;"
                         "ld.const.u32 %r2, [%rd1]; setp.ne.u32 %p0, %r2, 0; @%p0 trap; ret;");
    rig_run(rig, 10, THREADS);
    assert_int_equal(only_row(rig)->turns, 10 * 8 * 4);
    assert_true(traffic_on(rig, "h100", true).footprint == 0);
    close_rig(rig);
}

static void instructions_add_up_to_the_launch(void **state)
{
    (void)state;
    Rig *rig = run_once("ld.global.f32 %f0, [%own]; bar.sync 0; ld.global.f32 %f1, [%own+4]; add.f32 %f0, %f0, %f1;"
                        "st.global.f32 [%own+33554432], %f0; ret;",
                        9000);
    const Traffic traffic = traffic_on(rig, "h100", true);
    InsnTraffic sum = {0}, loads[2];
    size_t load_count = 0;
    VEC_EACH (row, rig->result.counts.rows) {
        const PtxInsn *insn = &rig->ptx->insns[row->insn];
        const InsnTraffic own = traffic_of_insn(&traffic, insn, &row->counts);
        sum = (InsnTraffic){sum.l1 + own.l1, sum.l2 + own.l2, sum.dram + own.dram, 0};
        if (own.l1 > 0 && insn->op == PTX_OP_LD)
            loads[load_count++] = own;
    }
    assert_true(sum.l1 == traffic.l1_read + traffic.l1_written);
    assert_near(sum.l2, traffic.l2_read + traffic.l2_written, 0.01);
    assert_near(sum.dram, traffic.dram_read, 0.01);
    assert_int_equal(load_count, 2);
    assert_true(loads[1].l2 < 0.05 * loads[0].l2 && loads[1].dram < 0.05 * loads[0].dram);
    close_rig(rig);
}

static void counts_alone_still_give_an_estimate(void **state)
{
    (void)state;
    Rig *rig = run_once(COPY, 64);
    cache_counts_free(&rig->result.counts.cache);
    rig->result.counts.cache.figures = (CacheFigures){0};
    Traffic traffic = traffic_on(rig, "h100", true);
    assert_int_equal(traffic.source, TRAFFIC_GUESSED);
    assert_true(traffic.l2_read == 64 * KIB);

    rig->result.counts.cache.figures = (CacheFigures){
        .footprint_launches = 1, .footprint = 2048 + 128, .footprint_read = 128, .footprint_written = 2048};
    traffic = traffic_on(rig, "h100", true);
    assert_int_equal(traffic.source, TRAFFIC_ESTIMATED);
    assert_in_range(traffic.l2_read, 5 * KIB, 32 * KIB);
    assert_in_range(traffic.dram_read, 4 * KIB, 4 * KIB + CODE_BYTES);
    close_rig(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_copy_is_followed_exactly),
        cmocka_unit_test(a_large_copy_is_sampled),
        cmocka_unit_test(dram_sends_sectors_in_pairs),
        cmocka_unit_test(what_was_written_first_is_not_read_from_dram),
        cmocka_unit_test(l1_holds_what_fits),
        cmocka_unit_test(a_nearly_full_cache_has_conflict_misses),
        cmocka_unit_test(volatile_loads_go_past_l1),
        cmocka_unit_test(one_profile_serves_any_size_of_l2),
        cmocka_unit_test(neighbours_merge_their_misses_on_hopper),
        cmocka_unit_test(a_launch_finds_what_earlier_work_left),
        cmocka_unit_test(repeats_are_mostly_scaled_from_the_first),
        cmocka_unit_test(launches_that_differ_only_in_their_data_are_followed),
        cmocka_unit_test(atomics_tell_their_hottest_line),
        cmocka_unit_test(constant_loads_tell_their_addresses),
        cmocka_unit_test(instructions_add_up_to_the_launch),
        cmocka_unit_test(counts_alone_still_give_an_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
