/* Device files and calibrations, as people write and save them. */
#include "base/file.h"
#include "device/calibration.h"
#include "device/table.h"
#include "support/check.h"

#define HEADINGS "name,compute_capability,sms,boost_mhz,memory_gib,bandwidth_gbs,l2_kib\n"
#define ROW "RTX 4070,8.9,46,2475,12,504,36864\n"

static DeviceTable table;
static Error error;

static bool extend_with(const char *bytes, size_t length)
{
    table.count = 0;
    VEC_EACH (row, device_table())
        VEC_PUSH(table, *row);
    return device_table_parse(bytes, length, &table, &error);
}

static Device row_from(const char *bytes, size_t length, const char *name)
{
    if (!extend_with(bytes, length))
        fail_msg("%s, in:\n%s", error.message, bytes);
    VEC_EACH (row, table)
        if (device_row_is_named(row, name))
            return row->device;
    fail_msg("no %s in:\n%s", name, bytes);
    return (Device){0};
}

static void expect_the_4070(const char *bytes, size_t length)
{
    const Device device = row_from(bytes, length, "rtx4070");
    assert_int_equal(device.sm, 89);
    assert_int_equal(device.multiprocessors, 46);
    assert_int_equal(device.boost_mhz, 2475);
    assert_int_equal(device.memory_bytes, UINT64_C(12) << 30);
    assert_int_equal(device.bandwidth_gbs, 504);
    assert_int_equal(device.l2_bytes, 36 << 20);
    assert_int_equal(device.max_threads_per_sm, 1536); /* as the other GPUs of 8.9 */
    assert_int_equal(device.fp32_lanes, 128);
}

static void reads_files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const files[] = {
        HEADINGS ROW,
        "\xEF\xBB\xBF" HEADINGS ROW,
        "My GPUs\n\n" HEADINGS "\n,,,,,,\n# a note, with \"a quote\n" ROW "  \n",
        HEADINGS ROW HEADINGS ROW,
        "```csv\n" HEADINGS "RTX 4070,8.9,46,2475 MHz,12GB,504 GB/s,36864 KiB\n```\n",
        "aliases," HEADINGS "rtx4070,\u663E\u5361,8.9,46,2475,12,504,36864\n",
        "NAME;Compute Capability;SMs;Boost MHz;Memory (GiB);Bandwidth GB/s;L2 KiB;\r\n"
        "rtx 4070;8,9;46;2.475;12,0;504;36.864;\r\n",
        "sms\tname\tl2_kib\tcompute_capability\tboost_mhz\tmemory_gib\tbandwidth_gbs\tnotes\r"
        " 46 \t\"RTX 4070\"\t36,864\t8.9\t2.475e3\t12\t504\t\"two\nlines, and \"\"quotes\"\"\"",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        expect_the_4070(files[i], strlen(files[i]));
}

static void reads_utf16(void **state)
{
    (void)state;
    char wide[2 * sizeof HEADINGS ROW + 2] = "\xFF\xFE";
    size_t length = 2;
    for (const char *at = HEADINGS ROW; *at; at++, length += 2)
        wide[length] = *at;
    expect_the_4070(wide, length);
}

static void a_row_changes_only_the_cells_it_has(void **state)
{
    (void)state;
    static const char file[] = "name,boost_mhz,sms\nt4,1200,\n";
    const Device t4 = row_from(file, strlen(file), "tesla-t4");
    assert_int_equal(t4.boost_mhz, 1200);
    assert_int_equal(t4.multiprocessors, 40);
    assert_int_equal(table.count, device_table().count);
}

static void names_the_row_and_the_cause(void **state)
{
    (void)state;
    static const struct {
        const char *file, *message;
    } cases[] = {
        {HEADINGS "\nX,8.9,many,2475,12,504,36864", "row 3: sms: \"many\" is not a number"},
        {HEADINGS "X,8.9,46.5,2475,12,504,36864", "row 2: sms: 46.5 is not a whole number"},
        {HEADINGS "X,8.9,46,2.5,12,504,36864", "row 2: boost_mhz: 2.5 is not from"},
        {HEADINGS "X,8.9,46,2475,12,504,36 MB", "row 2: l2_kib: \"36 MB\" is not a number"},
        {HEADINGS "X,8.9,N/A,2475,12,504,36864", "row 2: sms is \"N/A\", and a number is needed"},
        {HEADINGS "X,8.9,46", "row 2: boost_mhz is empty"},
        {HEADINGS "X,8,9,46,2475,12,504,36864", "row 2: 8 cells under 7 headings"},
        {HEADINGS "X,9.9,46,2475,12,504,36864", "row 2: fp32_lanes_per_sm is not among the headings"},
        {HEADINGS ",8.9,46,2475,12,504,36864", "row 2: name is empty"},
        {HEADINGS "\"X,8.9", "row 2: a quote is never closed"},
        {HEADINGS "X\x1b,8.9,46,2475,12,504,36864", "row 2: it has a control character"},
        {HEADINGS ROW "rtx-4070,8.9,48", "row 3: an earlier row gives other figures"},
        {"aliases," HEADINGS "t4," ROW, "row 2: the alias \"t4\" already stands for the T4"},
        {"name,boost_mzh\nt4,1200", "is it boost_mhz?"},
        {"name,sms,SMs\nt4,1,2", "appears twice"},
        {ROW, "no row of headings"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(extend_with(cases[i].file, strlen(cases[i].file)));
        assert_contains(error.message, cases[i].message);
    }
    assert_false(extend_with("PK\3\4\0\0", 6));
    assert_contains(error.message, "save it as CSV");
}

static void a_calibration_keeps_its_figures(void **state)
{
    (void)state;
    Device t4;
    assert_true(device_find("t4", &t4, &error));
    Text text = {0};
    calibration_print(&t4, &(Ceilings){.dram_read_gbs = 271.5, .block_ns = 1.234}, &text);
    Ceilings ceilings = ceilings_from_data_sheet(&t4);
    assert_false(ceilings.calibrated);
    assert_true(calibration_parse(text.bytes, text.length, &ceilings, &error));
    assert_true(ceilings.calibrated && ceilings.dram_read_gbs == 271.5 && ceilings.block_ns == 1.234);
    assert_true(ceilings.clock_mhz == 1590);
    text_free(&text);
}

static void the_first_format_still_opens(void **state)
{
    (void)state;
    Text text = {0};
    Ceilings ceilings = {0};
    assert_true(file_read(SOURCE_DIR "/tests/device/version1.calibration", SIZE_MAX, &text, &error));
    assert_true(calibration_parse(text.bytes, text.length, &ceilings, &error));
    assert_true(ceilings.idle_w == 124.4 && ceilings.launch_call_ns == 3355.3);
    text_free(&text);
}

static void a_faulty_calibration_changes_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *file, *message;
    } cases[] = {
        {"figure,value\nformat,2\n", "row 2: format: 2 is from a newer lanewise"},
        {"figure,value\nformat,1\nclock_mhz,1.980\n", "could be 1.98 or 1980"},
        {"figure,value\nclock_mhz,900\n", "no row \"format\""},
        {"figure,value\nformat,1\nclock_mhz,900\nl2_read_gbs,0\n", "row 4: l2_read_gbs: 0 is not from"},
        {"figure,value\nformat,1\nl3_read_gbs,5\n", "row 3: l3_read_gbs: there is no such figure"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ceilings ceilings = {0};
        assert_false(calibration_parse(cases[i].file, strlen(cases[i].file), &ceilings, &error));
        assert_contains(error.message, cases[i].message);
        assert_true(!ceilings.calibrated && ceilings.clock_mhz == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_files_as_people_save_them),      cmocka_unit_test(reads_utf16),
        cmocka_unit_test(a_row_changes_only_the_cells_it_has),  cmocka_unit_test(names_the_row_and_the_cause),
        cmocka_unit_test(a_calibration_keeps_its_figures),      cmocka_unit_test(the_first_format_still_opens),
        cmocka_unit_test(a_faulty_calibration_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
