/* The command line, and the commands that run no program. */
#include "base/alloc.h"
#include "cli/expect.h"

#define MOCK_DRIVER "LD_LIBRARY_PATH='" BUILD_DIR "/tests/cli/mock_driver' "

static void helps(void **state)
{
    (void)state;
    assert_string_equal(run_ok(LANEWISE " --version").out, "lanewise " LW_VERSION "\n");
    assert_contains(run_ok(LANEWISE " --help").out, "occupancy");
    assert_contains(run_ok(LANEWISE " run --help").out, "--timeout SECONDS");
    assert_contains(run_ok(LANEWISE " help run").out, "--sample grid|block|warp");
    assert_status(run_shell(LANEWISE), 2);
}

static void bad_usage_gets_one_message(void **state)
{
    (void)state;
    static const struct {
        const char *arguments;
        int status;
        const char *words;
    } cases[] = {
        {"frobnicate", 2, "unknown command \"frobnicate\""},
        {"./a.out", 2, "use `lanewise run ./a.out`"},
        {"predict x.lw", 2, "cannot open the profile x.lw"},
        {"device --measure --list", 2, "do not go together"},
        {"device h1000", 2, "nearest names are h100"},
        {"device \"$(printf 'x\\033[2J')\"", 2, "x\\x1b[2J"},
        {"device t4 --list", 2, "one name"},
        {"device --list=yes", 2, "takes no value"},
        {"device t4 --format yaml", 2, "takes text|json"},
        {"device t4 >/dev/full", 2, "No space left"},
        {"occupancy --threads 64", 2, "--registers are needed"},
        {"occupancy --threads 2048 --registers 8", 2, "from 1 to 1024"},
        {"occupancy --threads 64 --registers -8", 2, "from 0 to 255"},
        {"occupancy --threads 64 --registers", 2, "needs a value"},
        {"run", 125, "give a program"},
        {"run --fast true", 125, "unknown option --fast"},
        {"run --sample thread true", 125, "takes grid|block|warp"},
        {"run --timeout nan true", 125, "seconds above 0"},
        {"run --kernel '(' true", 125, "--kernel"},
        {"run --gpu t5 true", 125, "nearest names are t4"},
        {"run --nvcc-flags -O3 true", 125, "is for a .cu file"},
        {"run --engine gpu --gpus 2 true", 125, "CUDA_VISIBLE_DEVICES"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_one_message(run_shell(LANEWISE " %s", cases[i].arguments), cases[i].status, cases[i].words);
}

static void describes_the_table(void **state)
{
    (void)state;
    assert_contains(run_ok(LANEWISE " device T4").out, "320 GB/s");
    assert_contains(run_ok(LANEWISE " device --list").out, "rtx2070");
    json_t *k80 = json_parse(run_ok(LANEWISE " device --format=json k80").out);
    assert_string_equal(json_text_at(k80, "compute_capability"), "3.7");
    assert_true(json_is_null(json_at(k80, "tdp_w")));
    json_t *list = json_parse(run_ok(LANEWISE " device --list --format json").out);
    assert_string_equal(json_text_at(list, "devices.0.aliases.0"), "k20");
}

static void takes_the_users_rows(void **state)
{
    (void)state;
    scratch_write("mine.csv", "name;boost_mhz\r\nH100;990\r\n");
    json_t *shipped = json_parse(run_ok(LANEWISE " device h100 --format json").out);
    json_t *slowed = json_parse(run_ok("LANEWISE_CONFIG=. " LANEWISE " device h100 --format json").out);
    assert_true(json_is_true(json_at(shipped, "calibrated")) && json_is_false(json_at(slowed, "calibrated")));
    assert_float_equal(json_number_at(slowed, "ceilings.clock_mhz"), json_number_at(shipped, "ceilings.clock_mhz") / 2,
                       0.1);
    assert_true(json_number_at(slowed, "ceilings.dram_read_gbs") == json_number_at(shipped, "ceilings.dram_read_gbs"));
    scratch_write("faulty", "name,sms\nt4,lots\n");
    expect_one_message(run_shell("LANEWISE_DEVICES=faulty " LANEWISE " device --list"), 2, "faulty: row 2: sms");
}

static void describes_real_gpus(void **state)
{
    (void)state;
    json_t *gpus = json_parse(run_ok(MOCK_DRIVER LANEWISE " device --format json").out);
    assert_string_equal(json_text_at(gpus, "name"), "Tesla T4");
    assert_int_equal(json_count_at(gpus, "bandwidth_gbs"), 320);
    assert_int_equal(json_count_at(gpus, "tdp_w"), 70);
    assert_true(json_is_null(json_at(gpus, "others.0.tdp_w")));
}

static void a_faulty_driver_leaves_the_cpu_engine(void **state)
{
    (void)state;
    assert_contains(run_ok("MOCK_DRIVER=crash " MOCK_DRIVER LANEWISE " run true").err, "using the cpu engine");
    assert_contains(run_ok(MOCK_DRIVER LANEWISE " run --gpu a100 true").err, "standing in for the A100");
    expect_one_message(run_shell("MOCK_DRIVER=empty " MOCK_DRIVER LANEWISE " run --engine gpu true"), 125,
                       "shows no GPU; --engine cpu runs without one");
}

static void auto_takes_a_gpu(void **state)
{
    (void)state;
    const Run run = run_ok(MOCK_DRIVER LANEWISE " run printenv CUDA_INJECTION64_PATH");
    assert_contains(run.err, "using the gpu engine, on the Tesla T4");
    assert_contains(run.out, "/lib/liblanewise_inject.so");
}

static void works_out_occupancy(void **state)
{
    (void)state;
    json_t *answer = json_parse(
        run_ok(LANEWISE " occupancy --gpu H100 --threads 256 --registers 26 --shared 32768 --format json").out);
    assert_true(json_number_at(answer, "theoretical") == 0.75);
    assert_int_equal(json_count_at(answer, "blocks_per_sm"), 6);
    assert_string_equal(json_text_at(answer, "limit"), "shared");
    assert_int_equal(json_count_at(answer, "limits.registers"), 8);
    assert_int_equal(json_count_at(answer, "blocks_per_wave"), 6 * 132);
    assert_int_equal(json_count_at(answer, "best_threads"), 1024);
    assert_int_equal(json_count_at(answer, "curves.registers.0.registers"), 40);
    assert_contains(run_ok(LANEWISE " occupancy --gpu t4 --threads 512 --registers 32 --blocks 100").out,
                    "Waves: 1.25. The last has 20 of 80 blocks.");
    assert_contains(run_ok(LANEWISE " occupancy --gpu t4 --threads 1024 --registers 65").out, "cannot launch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(helps),
        cmocka_unit_test(bad_usage_gets_one_message),
        cmocka_unit_test(describes_the_table),
        cmocka_unit_test(takes_the_users_rows),
        cmocka_unit_test(describes_real_gpus),
        cmocka_unit_test(a_faulty_driver_leaves_the_cpu_engine),
        cmocka_unit_test(auto_takes_a_gpu),
        cmocka_unit_test(works_out_occupancy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
