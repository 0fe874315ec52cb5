/* What the survey finds decides whether a rehearsal is safe, so each finding has a case on either side. */
#include "ptx/parse.h"
#include "support/check.h"
#include "twin/twin.h"

static Error error;

/* `body` has the pointer parameter in `p`, and the thread's number in `t`. */
static bool survey(const char *body, TwinTraits *traits)
{
    char *text = string_printf(".version 8.0\n.target sm_90\n.address_size 64\n"
                               ".extern .func free(.param .b64 pointer);\n"
                               ".extern .func elsewhere();\n"
                               ".func leaf() { ret; }\n"
                               ".func again() { call again; ret; }\n"
                               ".entry kernel(.param .u64 pointer) {\n"
                               ".reg .b64 p, q; .reg .b32 t, v; .reg .f32 x, y; .reg .pred c;\n"
                               "ld.param.u64 p, [pointer]; mov.u32 t, %%tid.x;\n%s\nret; }\n",
                               body);
    PtxModule *module = ptx_parse(text, strlen(text), &error);
    if (!module)
        fail_msg("%s", error.message);
    const bool ok = twin_survey(module, ptx_find_function(module, "kernel"), traits, &error);
    ptx_module_free(module);
    free(text);
    return ok;
}

static TwinTraits traits_of(const char *body)
{
    TwinTraits traits;
    if (!survey(body, &traits))
        fail_msg("%s", error.message);
    return traits;
}

static void a_kernel_runs_dry_unless_memory_steers_it(void **state)
{
    (void)state;
    assert_true(traits_of("ld.global.u32 v, [p]; add.u32 v, v, t; st.global.u32 [p], v;").runs_dry);
    assert_true(traits_of("atom.global.add.u32 v, [p], 1; st.global.u32 [p+4], v;").runs_dry);
    assert_false(traits_of("ld.global.u32 v, [p]; mad.wide.u32 q, v, 4, p; ld.global.u32 v, [q];").runs_dry);
    assert_false(traits_of("ld.shared.u32 v, [t]; setp.eq.u32 c, v, 0; @c ret;").runs_dry);
    assert_false(traits_of("call leaf;").runs_dry);
#define PRODUCT "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {v, v}, p, p, c, 1, 1, 0, 0;"
    assert_true(traits_of(PRODUCT "st.global.u32 [p], v;").runs_dry);
    assert_false(traits_of(PRODUCT "setp.eq.u32 c, v, 0; @c ret;").runs_dry);
}

static void counts_repeat_unless_a_clock_or_a_constant_steers(void **state)
{
    (void)state;
#define STEERED_BY(source) source "; setp.eq.u32 c, v, 0; @c ret;"
    assert_true(traits_of(STEERED_BY("mov.u32 v, %ctaid.y") "mov.u32 t, %clock; st.global.u32 [p], t;").repeats);
    assert_false(traits_of(STEERED_BY("mov.u32 v, %clock")).repeats);
    assert_false(traits_of(STEERED_BY("ld.const.u32 v, [t]")).repeats);
    assert_false(traits_of(STEERED_BY("ld.global.u32 v, [p]")).repeats);
}

static void a_dry_twin_keeps_all_uses_of_a_product_or_none(void **state)
{
    (void)state;
#define STEERING "cvt.rn.f32.u32 x, t; mul.f32 y, x, x; add.f32 x, y, x; setp.lt.f32 c, x, 0f40000000; @c ret;"
    assert_true(traits_of(STEERING).runs_dry);
    assert_false(traits_of(STEERING "st.global.f32 [p], y;").runs_dry);
}

static void polling_needs_a_loop_and_a_fresh_value(void **state)
{
    (void)state;
#define LOOP(access) "spin: " access "; setp.eq.u32 c, t, 0; @c bra spin;"
    assert_true(traits_of(LOOP("ld.volatile.global.u32 t, [p]")).may_wait);
    assert_true(traits_of(LOOP("atom.global.cas.b32 t, [p], 0, 1")).may_wait);
    assert_false(traits_of(LOOP("ld.global.u32 t, [p]")).may_wait);
    assert_false(traits_of(LOOP("atom.global.add.u32 v, [p], 1")).may_wait);
    assert_false(traits_of("ld.volatile.global.u32 t, [p];").may_wait);
}

static void a_loaded_index_is_no_loaded_pointer(void **state)
{
    (void)state;
    assert_true(traits_of("ld.global.u64 q, [p]; add.u64 q, q, 8; st.u32 [q], t;").follows_pointers);
    assert_true(traits_of("ld.global.v2.u32 {t, v}, [p]; mov.b64 q, {t, v}; red.add.u32 [q], 1;").follows_pointers);
    assert_false(traits_of("ld.global.u64 q, [p]; ld.u32 v, [q]; st.global.u32 [p], v;").follows_pointers);
    assert_false(traits_of("{ .reg .b64 r; ld.global.u64 r, [p]; shl.b64 q, r, 2; add.u64 q, q, p; }"
                           "st.global.u32 [q], t;")
                     .follows_pointers);
}

static void other_hazards_are_found(void **state)
{
    (void)state;
    const TwinTraits plain = traits_of("call leaf; call leaf;");
    assert_false(plain.irreversible || plain.may_fail || plain.recurses || plain.takes_code_address);
    assert_true(traits_of("{ .param .b64 a; st.param.b64 [a], p; call free, (a); }").irreversible);
    assert_true(traits_of("sust.b.1d.b32.trap [p, {t}], {t};").irreversible);
    assert_true(traits_of("trap;").may_fail);
    assert_true(traits_of("call again;").recurses);
    assert_true(traits_of("mov.u64 q, leaf;").takes_code_address);
}

static void what_cannot_be_counted_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"frobnicate.u32 t, t;", "frobnicate.u32 (PTX line 11)"},
        {"cp.async.bulk.global.shared::cta.bulk_group [p], [t], 16;", "cp.async.bulk.global"},
        {"mapa.shared::cluster.u32 v, v, 0;", "mapa"},
        {"call elsewhere;", "a call to elsewhere"},
        {"form: .callprototype _ (); call p, (), form;", "a call through a pointer"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TwinTraits traits;
        assert_false(survey(cases[i][0], &traits));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_runs_dry_unless_memory_steers_it),
        cmocka_unit_test(counts_repeat_unless_a_clock_or_a_constant_steers),
        cmocka_unit_test(a_dry_twin_keeps_all_uses_of_a_product_or_none),
        cmocka_unit_test(polling_needs_a_loop_and_a_fresh_value),
        cmocka_unit_test(a_loaded_index_is_no_loaded_pointer),
        cmocka_unit_test(other_hazards_are_found),
        cmocka_unit_test(what_cannot_be_counted_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
