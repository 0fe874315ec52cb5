/* The rules, on real programs run by the cpu engine. */
#include <stdio.h>
#include <stdlib.h>

#include "advice/hints.h"
#include "advice/lesson.h"
#include "advice/rule.h"
#include "base/text.h"
#include "support/check.h"
#include "support/run.h"

static json_t *profile_of(const char *program)
{
    run_ok(LANEWISE " run --engine cpu --quiet -o %s.lw '" PROGRAM_DIR "/%s'", program, program);
    char name[64];
    snprintf(name, sizeof name, "%s.lw", program);
    return json_report(name);
}

/* Takes the finding out of the list. */
static bool take_finding(json_t *findings, uint64_t line, const char *rule, const char *words)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (json_count_at(finding, "line") == line && strcmp(json_text_at(finding, "rule"), rule) == 0 &&
            (strstr(json_text_at(finding, "evidence"), words) || strstr(json_text_at(finding, "fix"), words)))
            return json_array_remove(findings, i) == 0;
    }
    return false;
}

/* Only the rules that the file names are judged. */
static json_t *assert_cases(const char *program)
{
    json_t *report = profile_of(program), *findings = json_deep_copy(json_at(report, "findings"));
    char *path = string_printf(SOURCE_DIR "/tests/advice/%s.cu", program);
    Text wrong = {0}, rules = {0};
    unsigned line = 1;
    for (const char *at = read_text(path); *at; line += *at++ == '\n') {
        char rule[32], words[128];
        if (!string_starts_with(at, " //! ") || sscanf(at, " //! %31[^:]: %127[^\n]", rule, words) != 2)
            continue;
        text_printf(&rules, " %s", rule);
        if (!take_finding(findings, line, rule, words))
            text_printf(&wrong, "line %u lacks %s with \"%s\"\n", line, rule, words);
    }
    assert_true(count_occurrences(text_string(&rules), " ") > 20);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strstr(rules.bytes, json_text_at(finding, "rule")))
            text_printf(&wrong, "line %u has %s: %s. %s\n", (unsigned)json_count_at(finding, "line"),
                        json_text_at(finding, "rule"), json_text_at(finding, "evidence"), json_text_at(finding, "fix"));
    }
    if (wrong.length) {
        fputs(wrong.bytes, stderr);
        fail();
    }
    json_decref(findings);
    text_free(&rules);
    free(path);
    return report;
}

static void accesses_raise_what_their_comments_say_and_no_more(void **state)
{
    (void)state;
    assert_cases("access_cases");
    const char *text = run_ok(LANEWISE " report access_cases.lw --kernel two_fields").out;
    assert_int_equal(count_occurrences(text, "Keep one array per field"), 1);
    assert_contains(text, "Also: access_cases.cu:");
}

static void kernels_raise_what_their_comments_say_and_no_more(void **state)
{
    (void)state;
    json_t *report = assert_cases("kernel_cases"), *findings = json_at(report, "findings");
    assert_null(strstr(json_text_at(json_finding(report, "small-grid", "column_scans"), "fix"), "share"));
    assert_true(json_number_at(json_finding(report, "fp64-use", "stray_literal"), "speedup") > 1.2);
    assert_true(json_is_true(json_at(json_finding(report, "narrow-access", "copies_bytes"), "minor")));
    assert_contains(run_ok(LANEWISE " report kernel_cases.lw --kernel silenced").out, "2 findings are silenced");

    for (size_t i = 1; i < json_array_size(findings); i++) {
        json_t *earlier = json_array_get(findings, i - 1), *later = json_array_get(findings, i);
        const bool was_minor = json_is_true(json_at(earlier, "minor")),
                   is_minor = json_is_true(json_at(later, "minor"));
        assert_true(is_minor || !was_minor);
        assert_true(is_minor != was_minor || json_number_at(earlier, "saved_ns") >= json_number_at(later, "saved_ns"));
    }
}

static void meant_doubles_count_only_where_they_are_slow(void **state)
{
    (void)state;
    run_ok(LANEWISE " run --engine cpu --gpu rtx4090 --kernel meant --quiet -o slow.lw '" PROGRAM_DIR "/kernel_cases'");
    assert_true(json_number_at(json_finding(json_report("slow.lw"), "fp64-use", "meant_doubles"), "speedup") > 2);
}

static void the_recorded_patterns_raise_these_and_no_more(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *rule;
        uint64_t line;
        const char *words;
    } expected[] = {
        {"global_stride2", "uncoalesced-global", 33, "8 sectors a request where 4 would do"},
        {"global_stride32", "uncoalesced-global", 34, "32 sectors a request where 4 would do"},
        {"global_store_stride8", "uncoalesced-global", 35, "in the store"},
        {"global_gather", "uncoalesced-global", 38, "scattered"},
        {"global_struct", "uncoalesced-global", 42, "array of structs"},
        {"matmul_rows", "uncoalesced-global", 117, "Swap the roles"},
        {"shared_stride2", "bank-conflict", 58, "2 passes through the banks a request where 1 would do"},
        {"shared_stride32", "bank-conflict", 58, "128 bytes apart"},
        {"shared_gather", "bank-conflict", 58, "scattered"},
        {"shared_double_stride2", "bank-conflict", 58, "4 passes through the banks a request where 2 would do"},
        {"shared_float4_stride2", "bank-conflict", 58, "8 passes through the banks a request where 4 would do"},
        {"transpose_tile", "bank-conflict", 152, "[32 + 1]"},
        {"branch_by_lane", "divergence", 83, "16 of 32 lanes"},
        {"julia", "divergence", 162, "leave the loop"},
    };
    json_t *report = profile_of("patterns"), *findings = json_at(report, "findings");
    size_t about_accesses = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        about_accesses += strstr("uncoalesced-global bank-conflict divergence",
                                 json_text_at(json_array_get(findings, i), "rule")) != NULL;
    assert_int_equal(about_accesses, sizeof expected / sizeof *expected);
    assert_non_null(json_finding(report, "local-memory", "local_array"));
    assert_non_null(json_finding(report, "narrow-access", "global_bytes"));
    assert_non_null(json_finding(report, "missed-reuse", "matmul_columns"));
    for (const char *const *clean = (const char *const[]){"global_unit", "global_float4", "global_odd_lanes",
                                                          "branch_by_warp", "shared_unit", NULL};
         *clean; clean++)
        for (size_t i = 0; i < json_array_size(findings); i++)
            assert_false(json_equal(json_at(json_array_get(findings, i), "kernel"),
                                    json_at(json_kernel(report, *clean), "name")));
    assert_true(json_number_at(json_finding(report, "uncoalesced-global", "matmul_rows"), "speedup") > 2);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        json_t *finding = json_finding(report, expected[i].rule, expected[i].kernel);
        if (!finding)
            fail_msg("%s lacks %s", expected[i].kernel, expected[i].rule);
        assert_string_equal(json_text_at(finding, "file"), "patterns.cu");
        assert_int_equal(json_count_at(finding, "line"), expected[i].line);
        if (!strstr(json_text_at(finding, "fix"), expected[i].words))
            assert_contains(json_text_at(finding, "evidence"), expected[i].words);
    }
}

/* With -G, the headers' functions are called and not inlined. */
static void library_functions_are_charged_to_their_callers(void **state)
{
    (void)state;
    scratch_write("debug.cu", "__device__ float data[1024];\n"
                              "__global__ void add()\n"
                              "{\n"
                              "    atomicAdd(&data[threadIdx.x * 32], 1.0f);\n"
                              "}\n"
                              "int main() { add<<<1, 32>>>(); return cudaDeviceSynchronize(); }\n");
    run_ok(NVCC " -G debug.cu -o debug && " LANEWISE " run --engine cpu --quiet -o debug.lw ./debug");
    json_t *report = json_report("debug.lw"), *lines = json_at(report, "kernels.0.lines");
    for (size_t i = 0; i < json_array_size(lines); i++)
        assert_string_equal(json_text_at(json_array_get(lines, i), "file"), "debug.cu");
    assert_int_equal(json_count_at(json_finding(report, "uncoalesced-global", "add"), "line"), 4);
    assert_contains(json_text_at(report, "notes.0.message"), "-G");
}

static void the_tuned_library_is_promised_nothing(void **state)
{
    (void)state;
    json_t *report = profile_of("tuned"), *findings = json_at(report, "findings");
    assert_true(json_array_size(json_at(report, "kernels")) > 15);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (!json_is_null(json_at(finding, "kernel")) && json_number_at(finding, "speedup") > 1.1)
            fail_msg("%s claims %g for %s", json_text_at(finding, "rule"), json_number_at(finding, "speedup"),
                     json_text_at(finding, "kernel"));
    }
}

static void only_double_literals_are_found(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"x = 2. * y;", "2."},   {"x = .5f + 1e-3;", "1e-3"}, {"a1.b2 = 3 * 0x1e5 + 4.f;", NULL},
        {"x = y; // 0.5", NULL}, {"f(1.0e+6F, .25)", ".25"},  {"v.x = 1.5L;", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t length = 0;
        const char *found = find_double_literal(cases[i][0], &length);
        assert_int_equal(found != NULL, cases[i][1] != NULL);
        if (found && cases[i][1]) {
            assert_int_equal(length, strlen(cases[i][1]));
            assert_memory_equal(found, cases[i][1], length);
        }
    }
}

static void parameters_are_named_only_when_their_count_agrees(void **state)
{
    (void)state;
    const char *text = "__global__ void __launch_bounds__(64, 2) step(Pair<int, 2> *cells, /* a, b */\n"
                       "    const float in[], // more, words\n"
                       "    float *__restrict__ out)\n";
    const Source source = {.path = "a.cu", .text = text, .lines = {.items = &text, .count = 1}};
    static const char *const names[] = {"cells", "in", "out"};
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        char *name = parameter_name((Place){&source, 1}, "ns::step<3>", i, COUNT_OF(names));
        assert_string_equal(name, names[i]);
        free(name);
    }
    assert_null(parameter_name((Place){&source, 1}, "step", 0, 4));
    assert_null(parameter_name((Place){&source, 1}, "other", 0, 3));
}

static void every_rule_has_a_lesson(void **state)
{
    (void)state;
    const char *list = run_ok(LANEWISE " explain").out;
#define RULE(name, function) name,
    static const char *const rules[] = {KERNEL_RULES(RULE)};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        assert_non_null(lesson_for(rules[i]));
    for (const Lessons *const *group = all_lessons; *group; group++) {
        for (const Lesson *lesson = (*group)->items; lesson < (*group)->items + (*group)->count; lesson++) {
            assert_contains(list, lesson->rule);
            const char *text = run_ok("COLUMNS=80 " LANEWISE " explain %s", lesson->rule).out;
            assert_contains(text, "\nBefore\n");
            assert_contains(text, "\nAfter\n");

            assert_string_not_equal(lesson->before, lesson->after);
        }
    }
    const Run wrong = run_shell(LANEWISE " explain bank");
    assert_status(wrong, 2);
    assert_contains(wrong.err, "bank-conflict");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_raise_what_their_comments_say_and_no_more),
        cmocka_unit_test(kernels_raise_what_their_comments_say_and_no_more),
        cmocka_unit_test(meant_doubles_count_only_where_they_are_slow),
        cmocka_unit_test(the_tuned_library_is_promised_nothing),
        cmocka_unit_test(only_double_literals_are_found),
        cmocka_unit_test(parameters_are_named_only_when_their_count_agrees),
        cmocka_unit_test(every_rule_has_a_lesson),
        cmocka_unit_test(library_functions_are_charged_to_their_callers),
        cmocka_unit_test(the_recorded_patterns_raise_these_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
