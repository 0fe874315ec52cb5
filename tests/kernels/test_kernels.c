/* Runs the kernel library on the cpu engine. The checks themselves are in check_kernels, which also runs on a GPU. */
#include "support/check.h"
#include "support/run.h"

#define RUN LANEWISE " run --engine cpu --quiet "
#define CHECK_KERNELS " '" PROGRAM_DIR "/check_kernels' "

static void part_is_correct(void **state)
{
    assert_contains(run_ok(RUN CHECK_KERNELS "%s", (const char *)*state).out, ": correct");
}

/* Other PTX, without asynchronous copies, and too little shared memory for some tiles. */
static void runs_on_turing(void **state)
{
    (void)state;
    assert_contains(run_ok(RUN "--gpu t4" CHECK_KERNELS "tiles 1 2").out, ": correct");
    assert_contains(run_ok(RUN "--gpu t4" CHECK_KERNELS "sgemm 1 2").out, ": correct");
}

static void the_checker_finds_nothing(void **state)
{
    (void)state;
    run_ok(LANEWISE " check" CHECK_KERNELS "all");
}

static void c_program_links_and_is_profiled_by_line(void **state)
{
    (void)state;
    assert_string_equal(run_ok(RUN "-o c.lw '" PROGRAM_DIR "/kernels_from_c'").out, "10 19 14 27\n");
    assert_contains(json_text_at(json_report("c.lw"), "kernels.0.name"), "sgemm_tile");
    assert_contains(run_ok(LANEWISE " report --format json c.lw").out, "tile.cuh");
}

static void exports_only_its_header(void **state)
{
    (void)state;
    const char *symbols = run_ok("nm -D --defined-only '" BUILD_DIR "/lib/liblanewise_kernels.so'").out;
    const char *header = read_text(SOURCE_DIR "/kernels/include/lanewise/kernels.h");
    assert_int_equal(count_occurrences(symbols, "\n"), count_occurrences(header, "LW_KERNELS_API int lw_"));
    assert_int_equal(count_occurrences(symbols, "\n"), count_occurrences(symbols, " T lw_"));
}

#define PART(name)                              \
    {                                           \
        name, part_is_correct, NULL, NULL, name \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        PART("tiles"),
        PART("sgemm"),
        PART("host"),
        PART("vectors"),
        PART("transpose"),
        PART("diffusion"),
        PART("julia"),
        PART("arguments"),
        PART("streams"),
        cmocka_unit_test(runs_on_turing),
        cmocka_unit_test(the_checker_finds_nothing),
        cmocka_unit_test(c_program_links_and_is_profiled_by_line),
        cmocka_unit_test(exports_only_its_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
