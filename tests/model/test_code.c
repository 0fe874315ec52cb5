/* What the model takes ptxas to make of PTX. */
#include "model/specimen.h"
#include "support/check.h"

#define COUNT_DOWN "add.s32 %r1, %r1, -1; setp.ne.s32 %p0, %r1, 0; @%p0 bra LOOP;"

static float issues_of(const char *body)
{
    Specimen specimen = specimen_of(body);
    float issues = 0;
    for (uint32_t at = 0; specimen_site(&specimen, at)->insn->op != PTX_OP_RET; at++)
        issues += specimen_site(&specimen, at)->cost.issues;
    specimen_free(&specimen);
    return issues;
}

static void neighbours_fold_into_one_instruction(void **state)
{
    (void)state;
    static const char *const single[] = {
        "mul.f32 %f1, %f0, %f0; add.f32 %f2, %f1, %f0;",
        "neg.f32 %f1, %f0; mov.f32 %f2, %f1; mul.f32 %f3, %f2, %f2;",
        "mul.wide.s32 %rd2, %r0, 4; add.s64 %rd3, %rd0, %rd2;",
        "shl.b32 %r2, %r0, 2; add.s32 %r3, %r2, %r1;",
        "add.s32 %r2, %r0, %r1; add.s32 %r3, %r2, 7;",
        "and.b32 %r2, %r0, %r1; xor.b32 %r3, %r2, %r0;",
        "and.b32 %r2, %r0, %r1; not.b32 %r3, %r0; and.b32 %r4, %r3, %r19; or.b32 %r5, %r2, %r4;",
    };
    for (size_t i = 0; i < COUNT_OF(single); i++)
        assert_float_equal(issues_of(single[i]), 1, 1e-6);
    assert_float_equal(issues_of("ld.shared.f32 %f0, [left+8]; ld.shared.f32 %f1, [left+12];"), 1, 1e-6);
}

static void folding_has_its_limits(void **state)
{
    (void)state;
    assert_float_equal(issues_of("mul.rn.f32 %f1, %f0, %f0; add.rn.f32 %f2, %f1, %f0;"), 2, 1e-6);
    assert_float_equal(issues_of("add.s32 %r2, %r0, %r1; add.s32 %r3, %r2, 7; add.s32 %r4, %r3, %r0;"), 2, 1e-6);
    assert_float_equal(issues_of("shl.b32 %r2, %r0, 2; add.s32 %r3, %r2, %r1; st.global.u32 [%rd0], %r2;"), 3, 1e-6);
    assert_float_equal(issues_of("ld.shared.f32 %f0, [left+4]; ld.shared.f32 %f1, [left+8];"), 2, 1e-6);
}

static void divisions_become_sequences(void **state)
{
    (void)state;
    const float first = issues_of("div.u32 %r2, %r0, %r1;");
    assert_true(first > 15);
    assert_true(issues_of("div.u32 %r2, %r0, %r1; rem.u32 %r3, %r2, %r1;") < 1.6 * first);
    assert_true(issues_of("div.u64 %rd2, %rd0, %rd1;") > 3 * first);
    assert_true(issues_of("div.rn.f32 %f2, %f0, %f1;") > 4 * issues_of("div.approx.ftz.f32 %f2, %f0, %f1;"));
}

static void only_short_branches_become_predicates(void **state)
{
    (void)state;
    Specimen short_way = specimen_of("setp.lt.u32 %p0, %r0, 5; @%p0 bra END; add.f32 %f0, %f0, %f0;"
                                     "END: st.global.f32 [%rd0], %f0;");
    assert_true(specimen_site(&short_way, 2)->predicated);
    assert_int_equal(short_way.outline->stretch_count, 1);
    specimen_free(&short_way);

    Specimen long_way = specimen_of("setp.lt.u32 %p0, %r0, 5; @%p0 bra END; sqrt.rn.f32 %f0, %f0;"
                                    "END: st.global.f32 [%rd0], %f0;");
    assert_false(specimen_site(&long_way, 2)->predicated);
    assert_int_equal(specimen_site(&long_way, 1)->varies, VARIES_THREAD_X);
    assert_int_equal(long_way.outline->stretch_count, 3);
    specimen_free(&long_way);
}

static bool is_unrolled(const char *body)
{
    Specimen specimen = specimen_of(body);
    const bool unrolled = specimen_stretch(&specimen, 0)->unrolled.node_count;
    specimen_free(&specimen);
    return unrolled;
}

static void only_short_counted_loops_are_unrolled(void **state)
{
    (void)state;
    assert_true(is_unrolled("LOOP: add.f32 %f0, %f0, %f0;" COUNT_DOWN));
    assert_false(is_unrolled("LOOP: .pragma \"nounroll\"; add.f32 %f0, %f0, %f0;" COUNT_DOWN));
    assert_false(is_unrolled("LOOP: div.s32 %r2, %r2, %r0;" COUNT_DOWN));
    assert_false(is_unrolled("LOOP: add.s32 %r0, %r0, %r19; setp.lt.s32 %p0, %r0, %r1; @%p0 bra LOOP;"));
    assert_false(is_unrolled("LOOP: ld.global.u64 %rd0, [%rd0]; setp.ne.s64 %p0, %rd0, 0; @%p0 bra LOOP;"));
}

static void loops_nest_and_know_what_ends_them(void **state)
{
    (void)state;
    Specimen specimen = specimen_of("LOOP: mov.u32 %r2, 0;"
                                    "INNER: add.s32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, %r0; @%p1 bra INNER;"
                                    "bar.sync 0;" COUNT_DOWN);
    const Stretch *outer = specimen_stretch(&specimen, 0), *inner = specimen_stretch(&specimen, 1);
    assert_ptr_equal(&specimen.outline->stretches[inner->loop], inner);
    assert_ptr_equal(&specimen.outline->stretches[inner->outer_loop], outer);
    assert_int_equal(specimen_stretch(&specimen, 5)->loop, outer->loop);
    assert_int_equal(specimen_stretch(&specimen, 8)->loop, PTX_NONE);
    assert_true(outer->has_barrier && !inner->has_barrier);
    assert_int_equal(inner->trips_vary, VARIES_THREAD_X);
    assert_int_equal(outer->trips_vary, 0);
    specimen_free(&specimen);
}

/* Whether the last instruction of the body, a load, is scheduled ahead of its store. */
static bool load_passes_store(const char *body)
{
    Specimen specimen = specimen_of(body);
    const Schedule *schedule = &specimen_stretch(&specimen, 0)->once;
    uint32_t loads = 0;
    for (const Node *node = schedule->nodes; specimen.outline->sites[node->site].kind != SITE_STORE; node++)
        loads += specimen.outline->sites[node->site].kind == SITE_LOAD;
    specimen_free(&specimen);
    return loads == 2;
}

static void loads_pass_only_stores_that_cannot_overlap_them(void **state)
{
    (void)state;
#define COPY "ld.global.f32 %f0, [%rd1]; st.global.f32 [%rd0], %f0;"
    assert_false(load_passes_store(COPY "ld.global.f32 %f1, [%rd1+4];"));
    assert_false(load_passes_store(COPY "ld.global.f32 %f1, [%rd0];"));
    assert_true(load_passes_store(COPY "ld.global.f32 %f1, [%rd0+4];"));
    assert_true(load_passes_store(COPY "ld.global.nc.f32 %f1, [%rd1+4];"));
    assert_true(load_passes_store(COPY "ld.shared.f32 %f1, [left];"));
#define STAGE "ld.global.f32 %f0, [%rd1]; mov.u32 %r2, left; add.s32 %r3, %r2, %r0; st.shared.f32 [%r3], %f0;"
    assert_false(load_passes_store(STAGE "ld.shared.f32 %f1, [left];"));
    assert_true(load_passes_store(STAGE "ld.shared.f32 %f1, [right];"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_fold_into_one_instruction),
        cmocka_unit_test(folding_has_its_limits),
        cmocka_unit_test(divisions_become_sequences),
        cmocka_unit_test(only_short_branches_become_predicates),
        cmocka_unit_test(only_short_counted_loops_are_unrolled),
        cmocka_unit_test(loops_nest_and_know_what_ends_them),
        cmocka_unit_test(loads_pass_only_stores_that_cannot_overlap_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
