/* What a program's NVRTC is given under `lanewise run`. */
#include "support/check.h"
#include "support/run.h"

#define FOLDER BUILD_DIR "/tests/compilers/"
#define COMPILE                                                                                         \
    "XDG_CACHE_HOME=\"$PWD/cache\" " LANEWISE " run --engine cpu --quiet '" FOLDER "compilers_client' " \
    "'" FOLDER "libnvrtc.so' "

static void line_information_is_asked_for_once(void **state)
{
    (void)state;
    assert_contains(run_ok(COMPILE "text a.cu -O3").out, "options: -O3 -lineinfo\n");
    assert_contains(run_ok(COMPILE "text a.cu -G").out, "options: -G\n");
}

static void a_source_without_a_file_is_kept_under_its_name(void **state)
{
    (void)state;
    const char *given = run_ok(COMPILE "'the text' kept.cu").out;
    assert_contains(given, "name: kept.cu\n#line 1 \"/");
    assert_contains(given, "/kept.cu\"\nthe text\n");
    assert_string_equal(run_ok("cat cache/lanewise/sources/*/kept.cu").out, "the text");
    assert_contains(run_ok(COMPILE "text 'a\"b.cu'").out, "/nvrtc.cu\"\ntext\n");
}

static void a_source_with_a_file_is_left_alone(void **state)
{
    (void)state;
    scratch_write("real.cu", "text");
    assert_contains(run_ok(COMPILE "text real.cu").out, "name: real.cu\ntext\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_information_is_asked_for_once),
        cmocka_unit_test(a_source_without_a_file_is_kept_under_its_name),
        cmocka_unit_test(a_source_with_a_file_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
