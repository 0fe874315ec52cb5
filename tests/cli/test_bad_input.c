/* What `lanewise run` cannot profile gets one message, with the cause and the way out. */
#include "cli/expect.h"

static void a_program_that_cannot_start(void **state)
{
    (void)state;
    scratch_write("notes.txt", "");
    expect_one_message(run_shell(RUN_CPU " ./missing"), 127, "./missing: No such file");
    expect_one_message(run_shell(RUN_CPU " missing.cu"), 127, "missing.cu: No such file");
    expect_one_message(run_shell(RUN_CPU " notes.txt"), 127, "write ./notes.txt");
    expect_one_message(run_shell(RUN_CPU " ./notes.txt"), 126, "Permission denied");
    expect_one_message(run_shell("head -c 64 /dev/zero >zeros; chmod +x zeros; " RUN_CPU " ./zeros"), 126,
                       "format error");
    expect_one_message(run_shell(RUN_CPU " /"), 126, "it is a folder");
    expect_one_message(run_shell("echo '#!/missing' >script; chmod +x script; " RUN_CPU " ./script"), 127,
                       "interpreter");
}

static void a_source_that_does_not_compile(void **state)
{
    (void)state;
    scratch_write("broken.cu", "#error not today\n");
    expect_one_message(run_shell(RUN_CPU " broken.cu"), 125, "not today");
}

static void no_cuda(void **state)
{
    (void)state;
    expect_one_message(run_shell(RUN_CPU " -o none.lw true"), 0, "made no CUDA call");
    expect_one_message(run_shell(RUN_CPU " -o none.lw false"), 1, "made no CUDA call");
    run_ok("test \"$(echo none.lw*)\" = 'none.lw*'");
}

static void machine_code_only(void **state)
{
    (void)state;
    const Run run = run_shell(RUN_CPU " '" PROGRAM_DIR "/scenes_without_ptx'");
    expect_one_message(run, 125, "PTX");
    assert_contains(run.err, "-arch");
}

static void a_stripped_static_runtime(void **state)
{
    (void)state;
    const Run run = run_shell("strip -o bare " SCENES " && " RUN_CPU " ./bare");
    expect_one_message(run, 125, "-cudart shared");
    assert_contains(run.err, "bare");
}

static void a_damaged_fatbin(void **state)
{
    (void)state;
    run_ok("objcopy --dump-section .nv_fatbin=whole " SCENES " unused && tr '\\1-\\17' '\\377' <whole >broken && "
           "objcopy --update-section .nv_fatbin=broken " SCENES " damaged");
    expect_one_message(run_shell(RUN_CPU " ./damaged"), 125, "damaged");
}

static void what_is_unsupported_is_named(void **state)
{
    (void)state;
    Run run = run_shell(RUN_CPU " -o refused.lw " SCENES " instruction");
    assert_status(run, 125);
    assert_int_equal(count_occurrences(run.err, "multimem.st"), 1);
    assert_contains(run.err, "scenes.cu:22");
    assert_int_equal(launches_of("refused.lw", "fill"), 2);
    expect_one_message(run_shell(RUN_CPU " --quiet " SCENES " call"), 125, "cudaGraphicsUnmapResources");
}

static void an_unwritable_output_is_found_first(void **state)
{
    (void)state;
    expect_one_message(run_shell(RUN_CPU " -o nowhere/x.lw touch ran"), 125, "nowhere");
    expect_one_message(run_shell(RUN_CPU " -o . touch ran"), 125, "Is a directory");
    expect_one_message(run_shell(RUN_CPU " -o - touch ran"), 125, "standard output");
    expect_one_message(run_shell("echo >mine.cu; " RUN_CPU " -o ./mine.cu mine.cu"), 125, "would replace mine.cu");
    run_ok("test ! -e ran");
}

static void a_full_disk_loses_nothing(void **state)
{
    (void)state;
    const Run run = run_shell("mkdir spare; TMPDIR=spare " RUN_CPU " -o /dev/full " SCENES);
    assert_status(run, 125);
    assert_contains(run.err, "No space left on device; the profile is in spare/lanewise-");
    run_ok("mv spare/*.lw rescued.lw && rmdir spare");
    assert_int_equal(launches_of("rescued.lw", "fill"), 2);
}

static void a_log_without_room_is_reported(void **state)
{
    (void)state;
    const Run run = run_shell(RUN_CPU " -o short.lw sh -c 'ulimit -f 400; exec \"$0\" many' " SCENES);
    assert_status(run, 125);
    assert_string_equal(run.out, "last 31\n");
    assert_int_equal(count_occurrences(run.err, "File too large"), 1);
    assert_in_range(launches_of("short.lw", "fill"), 100, 19999);
}

static void no_room_anywhere_keeps_the_earlier_profile(void **state)
{
    (void)state;
    run_ok(RUN_CPU " -o earlier.lw " SCENES " && cp earlier.lw copy.lw");
    const Run run =
        run_shell("ulimit -S -f 16; " RUN_CPU " -o earlier.lw sh -c 'ulimit -S -f unlimited; exec \"$0\"' " SCENES);
    expect_one_message(run, 125, "earlier.lw");
    run_ok("cmp earlier.lw copy.lw && test \"$(echo earlier.lw*)\" = earlier.lw");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_that_cannot_start),
        cmocka_unit_test(a_source_that_does_not_compile),
        cmocka_unit_test(no_cuda),
        cmocka_unit_test(machine_code_only),
        cmocka_unit_test(a_stripped_static_runtime),
        cmocka_unit_test(a_damaged_fatbin),
        cmocka_unit_test(what_is_unsupported_is_named),
        cmocka_unit_test(an_unwritable_output_is_found_first),
        cmocka_unit_test(a_full_disk_loses_nothing),
        cmocka_unit_test(a_log_without_room_is_reported),
        cmocka_unit_test(no_room_anywhere_keeps_the_earlier_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
