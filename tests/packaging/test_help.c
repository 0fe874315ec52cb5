/* --help and `lanewise doctor`. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "support/check.h"
#include "support/run.h"

static void every_command_has_examples_and_is_documented(void **state)
{
    (void)state;
    const char *manual = read_text(SOURCE_DIR "/docs/commands.md");
    char *names = alloc_string(run_ok(LANEWISE " --help | awk '/^  [a-z]/ { print $1 }'").out), *rest;
    size_t count = 0;
    for (const char *name = strtok_r(names, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest), count++) {
        const char *help = run_ok(LANEWISE " %s --help", name).out;
        char *example = string_printf(" lanewise %s", name), *heading = string_printf("\n## %s\n", name);
        assert_contains(help, "\nExamples:\n");
        assert_contains(strstr(help, "\nExamples:\n"), example);
        assert_contains(manual, heading);
        free(example);
        free(heading);
    }
    free(names);
    assert_true(count >= 12);
}

static void doctor_says_what_is_missing(void **state)
{
    (void)state;
    json_t *parts = json_at(json_parse(run_ok(LANEWISE " doctor --format json").out), "parts");
    assert_string_equal(json_text_at(parts, "0.name"), "cpu engine");
    assert_true(json_is_true(json_at(parts, "0.works")));
    const Run alone = run_shell("mkdir -p alone/bin && cp " LANEWISE " alone/bin && alone/bin/lanewise doctor");
    assert_status(alone, 1);
    assert_contains(alone.out, "missing  cpu engine");
    assert_contains(alone.out, "side by side");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_examples_and_is_documented),
        cmocka_unit_test(doctor_says_what_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
