/* `lanewise run` around the program: its streams, status, environment and end. */
#include <signal.h>

#include "base/alloc.h"
#include "cli/expect.h"

static void the_program_owns_its_streams(void **state)
{
    (void)state;
    const Run run =
        run_ok("mkdir temp; echo typed | TMPDIR=temp " RUN_CPU " sh -c 'cat; cd /; \"$0\"' " SCENES "; rmdir temp");
    assert_string_equal(run.out, "typed\nlast 31\n");
    assert_contains(run.err, "scenes.cu:11");
    assert_int_equal(launches_of("lanewise.lw", "fill"), 2);
    assert_string_equal(run_ok(RUN_CPU " --quiet " SCENES).err, "");
}

static void programs_of_a_script_share_one_profile(void **state)
{
    (void)state;
    assert_status(run_shell(RUN_CPU " -o script.lw -- sh -c '\"$0\" & \"$0\"; wait; \"$0\"; exit 7' " SCENES), 7);
    assert_int_equal(launches_of("script.lw", "fill"), 6);
}

static void forks_and_execs_share_one_profile(void **state)
{
    (void)state;
    assert_contains(run_ok(RUN_CPU " -o family.lw " SCENES " family").err, "in 4 processes");
    assert_int_equal(launches_of("family.lw", "fill"), 8);
}

static void ranks_name_their_own_files(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 SLURM_JOB_ID=77", "-o j%j-r%r.lw", "j77-r3.lw"},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3", "", "lanewise.3.lw"},
        {"SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0", "-q", "lanewise.lw"},
        {"SLURM_NTASKS=4 SLURM_PROCID=0", "-q", "lanewise.lw"},
        {"SLURM_NTASKS=4 SLURM_PROCID=1", "", "lanewise.1.lw"},
        {"PMI_RANK=2 PMI_SIZE=4", "-o ./run1", "run1.2"},
        {"PMI_RANK=2 PMI_SIZE=4", "-o rank%q{PMI_RANK}.lw", "rank2.lw"},
        {"PMI_RANK=2 PMI_SIZE=4", "-o 2-of-4.lw", "2-of-4.2.lw"},
        {"PMI_RANK=2 PMI_SIZE=4 SLURM_JOB_ID=2", "-o %j.lw", "2.2.lw"},
        {"", "-q -o %r-100%%-%20.lw", "0-100%-%20.lw"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Run run =
            run_ok("rm -rf ranks; mkdir ranks; cd ranks; %s " RUN_CPU " %s " SCENES " && test \"$(ls -A)\" = '%s'",
                   cases[i][0], cases[i][1], cases[i][2]);
        assert_string_equal(run.err, "");
    }
    run_ok(RUN_CPU " -o %%h.lw " SCENES " && test -s \"$(uname -n).lw\"");
    expect_one_message(run_shell(RUN_CPU " -o %%q{NOT_SET}.lw " SCENES), 125, "not set");
}

static void an_abrupt_end_keeps_finished_launches(void **state)
{
    (void)state;
    static const struct {
        const char *scene;
        int status;
        const char *words;
    } ends[] = {{"crash", 128 + SIGSEGV, "signal 11"},
                {"kill", 128 + SIGKILL, "signal 9"},
                {"exit", 42, "fill"},
                {"wild", 1, "scenes.cu:11"}};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const Run run = run_shell("ulimit -c 0; rm -f end.lw; " RUN_CPU " -o end.lw " SCENES " %s", ends[i].scene);
        assert_status(run, ends[i].status);
        assert_contains(run.err, ends[i].words);
        assert_true(launches_of("end.lw", "fill") >= 2);
    }
}

static void expect_partial_counts(const char *profile)
{
    assert_int_equal(launches_of(profile, "fill"), 2);
    assert_true(json_number_at(json_kernel(json_report(profile), "endless"), "counts.global_store_requests") > 0);
}

static void a_signal_is_passed_on_and_keeps_the_profile(void **state)
{
    (void)state;
    assert_status(run_shell(ONCE_STARTED(RUN_CPU " -o term.lw " SCENES " endless") "kill $!; wait $!"), 128 + SIGTERM);
    expect_partial_counts("term.lw");
    /* As Ctrl-C does it: to the whole group. The shell would start a background command with SIGINT ignored. */
    assert_status(run_shell(ONCE_STARTED("setsid env --default-signal=INT " RUN_CPU " -o int.lw " SCENES
                                         " endless") "kill -INT -$!; wait $!"),
                  128 + SIGINT);
    expect_partial_counts("int.lw");
}

static void stopping_a_script_stops_what_it_started(void **state)
{
    (void)state;
    assert_status(
        run_shell(ONCE_STARTED(RUN_CPU " -o nested.lw sh -c '\"$0\" endless; true' " SCENES) "kill $!; wait $!"),
        128 + SIGTERM);
    expect_partial_counts("nested.lw");
}

static void the_timeout_stops_the_program(void **state)
{
    (void)state;
    const Run run = run_shell(RUN_CPU " --timeout 1 sh -c 'sleep 600 & echo $! >sleeper; wait'");
    expect_one_message(run, 128 + SIGTERM, "--timeout");
    assert_status(run_shell("kill -0 $(cat sleeper)"), 1);
}

static void an_earlier_profile_outlives_a_run_of_nothing(void **state)
{
    (void)state;
    expect_one_message(run_shell(RUN_CPU " -o kept.lw " SCENES " idle"), 0, "launched no kernel");
    assert_int_equal(json_array_size(json_at(json_report("kept.lw"), "kernels")), 0);
    run_ok(RUN_CPU " -o kept.lw " SCENES " && cp kept.lw copy.lw");
    expect_one_message(run_shell(RUN_CPU " -o kept.lw " SCENES " idle"), 0, "earlier kept.lw was kept");
    expect_one_message(run_shell(RUN_CPU " -o kept.lw --kernel nothing " SCENES), 0, "matches --kernel 'nothing'");
    run_ok(RUN_CPU " -o kept.lw true && cmp kept.lw copy.lw && test \"$(echo kept.lw*)\" = kept.lw");
}

static void the_environment_keeps_its_entries(void **state)
{
    (void)state;
    const Run run = run_ok("LD_LIBRARY_PATH=/mine ASAN_OPTIONS=verbosity=0 LANEWISE_KERNEL=stale " RUN_CPU " env");
    assert_contains(run.out, ":/mine\n");
    assert_contains(run.out, "ASAN_OPTIONS=verbosity=0:");
    assert_null(strstr(run.out, "stale"));
}

static void a_copy_works_from_any_folder(void **state)
{
    (void)state;
    run_ok("mkdir -p 'a b:c/bin' && cp -R '" BUILD_DIR "/lib' 'a b:c' && cp " LANEWISE
           " 'a b:c/bin' && ln -s 'a b:c/bin/lanewise' link");
    run_ok("./link run --engine cpu -o 'a b:c/moved.lw' " SCENES);
    assert_int_equal(launches_of("a b:c/moved.lw", "fill"), 2);
    expect_one_message(run_shell("rm -r 'a b:c/lib'; ./link run --engine cpu true"), 125, "side by side");
}

static void compiles_a_source_file(void **state)
{
    (void)state;
    scratch_write("my app.cu",
                  "#include <stdio.h>\n"
                  "__global__ void greet() { printf(\"%d\\n\", NUMBER); }\n"
                  "int main(int, char **words) { puts(words[1]); greet<<<1, 1>>>(); cudaDeviceSynchronize(); }\n");
    assert_string_equal(run_ok(RUN_CPU " --gpu t4 -o source.lw --nvcc-flags '-DNUMBER=5' 'my app.cu' --help").out,
                        "--help\n5\n");
    json_t *report = json_report("source.lw");
    assert_string_equal(json_text_at(report, "gpu"), "T4");
    assert_int_equal(json_count_at(report, "kernels.0.lines.0.line"), 2);
}

static void runs_a_default_cmake_project(void **state)
{
    (void)state;
    const Run run = run_ok(RUN_CPU " -o cmake.lw '" PROGRAM_DIR "/two_libraries/app'");
    assert_string_equal(run.out, "last 93\n");
    assert_int_equal(launches_of("cmake.lw", "count_up"), 1);
    assert_int_equal(launches_of("cmake.lw", "triple"), 1);
    assert_int_equal(count_occurrences(run.err, "NVCC_APPEND_FLAGS=-lineinfo"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_owns_its_streams),
        cmocka_unit_test(programs_of_a_script_share_one_profile),
        cmocka_unit_test(forks_and_execs_share_one_profile),
        cmocka_unit_test(ranks_name_their_own_files),
        cmocka_unit_test(an_abrupt_end_keeps_finished_launches),
        cmocka_unit_test(a_signal_is_passed_on_and_keeps_the_profile),
        cmocka_unit_test(stopping_a_script_stops_what_it_started),
        cmocka_unit_test(the_timeout_stops_the_program),
        cmocka_unit_test(an_earlier_profile_outlives_a_run_of_nothing),
        cmocka_unit_test(the_environment_keeps_its_entries),
        cmocka_unit_test(a_copy_works_from_any_folder),
        cmocka_unit_test(compiles_a_source_file),
        cmocka_unit_test(runs_a_default_cmake_project),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
