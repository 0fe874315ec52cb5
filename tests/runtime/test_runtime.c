/* The virtual GPU, through whole programs under `lanewise run`. */
#include <signal.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/run.h"

#define RUN LANEWISE " run --engine cpu "
#define PROGRAM(name) " '" PROGRAM_DIR "/runtime_" name "' "
#define CLIENT(name) " '" BUILD_DIR "/tests/runtime_" name "' "
#define EVERY_PART                                                                                              \
    "forks devices launches allocation copies symbols pools textures ordering events callbacks threads graphs " \
    "capture capture-errors conditions reset fault"

static uint64_t launches_of(const char *kernel)
{
    return json_count_at(json_kernel(json_report("lanewise.lw"), kernel), "launches");
}

static void the_runtime_api_answers_as_a_gpu_does(void **state)
{
    (void)state;
    run_ok(RUN PROGRAM("api") EVERY_PART);
    const Run run = run_ok(RUN PROGRAM("api") "fault");
    assert_contains(run.err, "illegal address");
    assert_contains(run.err, "common.cuh:9");
}

static void processes_share_memory_and_events(void **state)
{
    (void)state;
    run_ok(RUN PROGRAM("api") "processes");
}

static void with_a_default_stream_per_thread(void **state)
{
    (void)state;
    run_ok(RUN PROGRAM("api_per_thread") EVERY_PART);
}

static void with_a_shared_runtime_whether_or_not_it_is_found(void **state)
{
    (void)state;
#ifdef CUDART
    run_ok(RUN PROGRAM("api_shared") EVERY_PART);
    run_ok(RUN "sh -c 'LD_PRELOAD=$LD_PRELOAD:" CUDART " exec \"$0\" launches graphs'" PROGRAM("api_shared"));
    assert_int_equal(launches_of("take_arguments"), 1);
#else
    skip();
#endif
}

static void with_the_runtime_of_cuda_12(void **state)
{
    (void)state;
    run_ok(RUN CLIENT("cuda12"));
}

static void a_stripped_runtime_is_named_with_the_way_out(void **state)
{
    (void)state;
    const Run run = run_shell(RUN PROGRAM("api_stripped") "devices");
    assert_status(run, 125);
    assert_contains(run.err, "runtime_api_stripped has a static CUDA runtime whose symbols were stripped");
    assert_contains(run.err, "-cudart shared");
}

static void kernels_run_in_linked_and_opened_libraries_of_a_sanitized_host(void **state)
{
    (void)state;
    assert_string_equal(run_ok(RUN PROGRAM("host") PROGRAM("opened.so")).out, "3 21 23 5");
}

static void thrust_and_grid_barriers_work(void **state)
{
    (void)state;
    run_ok(RUN PROGRAM("algorithms"));
    run_ok(RUN PROGRAM("scenes") "grid-sync");
}

static void the_driver_api_answers_as_a_gpu_does(void **state)
{
    (void)state;
    const Run run = run_ok(RUN CLIENT("driver") "contexts modules bad-ptx mapping words");
    assert_contains(run.err, ".entry broken");
}

static void a_cubin_from_nvrtc_runs_and_has_source_lines(void **state)
{
    (void)state;
#ifdef NVRTC
    run_ok(RUN CLIENT("jit"));
    assert_contains(json_text_at(json_kernel(json_report("lanewise.lw"), "jitted"), "lines.0.file"), "jit.cu");
#else
    skip();
#endif
}

static void a_closed_library_is_named_when_it_is_called(void **state)
{
    (void)state;
#ifdef CUBLAS
    assert_null(strstr(run_shell(RUN CLIENT("closed") CUBLAS).err, "closed library"));
    const Run run = run_shell(RUN CLIENT("closed") CUBLAS " start");
    assert_status(run, 125);
    assert_string_equal(run.out, "opened\n");
    assert_contains(run.err, "cuBLAS");
    assert_contains(run.err, "--engine gpu");
#else
    skip();
#endif
}

static void output_appears_at_synchronisation_and_at_exit(void **state)
{
    (void)state;
    assert_string_equal(run_ok(RUN PROGRAM("scenes") "output").out, "host 1\nkernel 1\nhost 2\nkernel 2\n");
    assert_int_equal(launches_of("say"), 2);
    assert_contains(run_ok(RUN PROGRAM("scenes") "assertion").err, "Assertion `value == 1` failed");
}

static void a_finished_launch_survives_a_kill(void **state)
{
    (void)state;
    assert_status(run_shell(RUN PROGRAM("scenes") "crash"), 128 + SIGKILL);
    assert_int_equal(launches_of("add"), 1);
}

static void an_unsupported_call_is_refused_by_name(void **state)
{
    (void)state;
    const Run run = run_shell(RUN PROGRAM("scenes") "unsupported");
    assert_status(run, 125);
    assert_string_equal(run.out, "");
    assert_contains(run.err, "cudaGraphicsMapResources");
    assert_int_equal(launches_of("add"), 1);
}

static void a_failed_launch_is_reported_though_the_program_ignores_it(void **state)
{
    (void)state;
    assert_contains(run_ok(RUN PROGRAM("scenes") "output unchecked-launch").err, "add<<<(1, 1, 1), (2048, 1, 1), 0>>>");
}

static void ptx_for_a_newer_gpu_names_one_that_it_fits(void **state)
{
    (void)state;
    const Run run = run_shell(RUN "--gpu t4" PROGRAM("scenes") "output");
    assert_status(run, 125);
    assert_contains(run.err, "sm_90");
    assert_contains(run.err, "--gpu h100");
}

static void the_kernel_filter_leaves_others_running(void **state)
{
    (void)state;
    assert_contains(run_ok(RUN "--kernel '^ro'" PROGRAM("scenes") "output grid-sync").out, "kernel 2");
    assert_int_equal(json_array_size(json_at(json_report("lanewise.lw"), "kernels")), 1);
    assert_int_equal(launches_of("rotate"), 2);
}

static void events_show_the_modelled_time(void **state)
{
    (void)state;
    const double elapsed_ns = strtod(run_ok(RUN PROGRAM("scenes") "timing").out, NULL);
    const double launching_ns = elapsed_ns - json_number_at(json_report("lanewise.lw"), "kernels.0.time_ns");
    assert_true(launching_ns > 1000 && launching_ns < 10000);
}

static void assert_partial_counts(void)
{
    assert_int_equal(launches_of("add"), 1);
    json_t *kernel = json_kernel(json_report("lanewise.lw"), "endless");
    assert_string_equal(json_text_at(kernel, "count_method"), "partial");
    assert_true(json_number_at(kernel, "counts.global_load_sectors") > 0);
}

static void an_interrupted_launch_keeps_its_counts(void **state)
{
    (void)state;
    const Run run = run_shell(RUN PROGRAM("scenes") "interrupt");
    assert_status(run, 128 + SIGINT);
    assert_string_equal(run.out, "");
    assert_partial_counts();
}

static void a_signal_handler_can_exit_during_a_call(void **state)
{
    (void)state;
    assert_status(run_shell(RUN "--timeout 60" PROGRAM("scenes") "exit-from-handler"), 7);
}

static void a_long_launch_shows_progress_on_a_terminal_until_the_timeout(void **state)
{
    (void)state;
    const Run run = run_shell("TERM=xterm script -qc \"" RUN "--timeout 3" PROGRAM("scenes") "long-launch\" /dev/null");
    assert_contains(run.out, " of 1073741824 blocks, ");
    assert_partial_counts();
}

static void the_gpus_are_those_asked_for(void **state)
{
    (void)state;
    assert_string_equal(
        run_shell("CUDA_VISIBLE_DEVICES=2,0,7,1 " RUN "--gpu t4 --gpus 3" PROGRAM("scenes") "list-gpus").out,
        "cudaSuccess: [NVIDIA T4 7.5, 40 SMs, bus 3] [NVIDIA T4 7.5, 40 SMs, bus 1]");
    const Run hidden = run_shell("CUDA_VISIBLE_DEVICES= " RUN PROGRAM("scenes") "list-gpus");
    assert_string_equal(hidden.out, "cudaErrorNoDevice:");
    assert_contains(hidden.err, "CUDA_VISIBLE_DEVICES");
    run_ok(RUN "--gpus 2" PROGRAM("scenes") "peers");
}

int main(void)
{
    unsetenv("CUDA_VISIBLE_DEVICES");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_runtime_api_answers_as_a_gpu_does),
        cmocka_unit_test(processes_share_memory_and_events),
        cmocka_unit_test(with_a_default_stream_per_thread),
        cmocka_unit_test(with_a_shared_runtime_whether_or_not_it_is_found),
        cmocka_unit_test(with_the_runtime_of_cuda_12),
        cmocka_unit_test(a_stripped_runtime_is_named_with_the_way_out),
        cmocka_unit_test(kernels_run_in_linked_and_opened_libraries_of_a_sanitized_host),
        cmocka_unit_test(thrust_and_grid_barriers_work),
        cmocka_unit_test(the_driver_api_answers_as_a_gpu_does),
        cmocka_unit_test(a_cubin_from_nvrtc_runs_and_has_source_lines),
        cmocka_unit_test(a_closed_library_is_named_when_it_is_called),
        cmocka_unit_test(output_appears_at_synchronisation_and_at_exit),
        cmocka_unit_test(a_finished_launch_survives_a_kill),
        cmocka_unit_test(an_unsupported_call_is_refused_by_name),
        cmocka_unit_test(a_failed_launch_is_reported_though_the_program_ignores_it),
        cmocka_unit_test(ptx_for_a_newer_gpu_names_one_that_it_fits),
        cmocka_unit_test(the_kernel_filter_leaves_others_running),
        cmocka_unit_test(events_show_the_modelled_time),
        cmocka_unit_test(an_interrupted_launch_keeps_its_counts),
        cmocka_unit_test(a_signal_handler_can_exit_during_a_call),
        cmocka_unit_test(a_long_launch_shows_progress_on_a_terminal_until_the_timeout),
        cmocka_unit_test(the_gpus_are_those_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
