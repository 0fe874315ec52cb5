/* `lanewise report`, on profiles whose figures the test chose. */
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "profile/fixture.h"
#include "report/terminal.h"
#include "support/check.h"
#include "support/run.h"
#include "symbol/symbol.h"

static void save_strided(FixtureSpec spec, const char *name)
{
    Fixture fixture = fixture_start(spec);
    fixture_log(&fixture, 32);
    fixture_save(&fixture, name);
}

static void json_has_the_agreed_names(void **state)
{
    (void)state;
    Fixture fixture = fixture_start((FixtureSpec){.symbol = "_Z4copyIfEvPT_"});
    fixture_log(&fixture, 32);
    fixture_log(&fixture, 2);
    fixture_save(&fixture, "p.lw");
    json_t *report = json_report("p.lw");
    assert_int_equal(json_count_at(report, "format"), 1);
    assert_string_equal(json_text_at(report, "engine"), "cpu");
    assert_string_equal(json_text_at(report, "gpu"), "H100 SXM");
    assert_string_equal(json_text_at(report, "runs.0.command.1"), "two words");

    json_t *kernel = json_kernel(report, "copy<float>");
    assert_string_equal(json_text_at(kernel, "symbol"), "_Z4copyIfEvPT_");
    assert_int_equal(json_count_at(kernel, "block.0"), 256);
    assert_int_equal(json_count_at(kernel, "launches"), 2);
    assert_int_equal(json_count_at(kernel, "counted_launches"), 2);
    assert_int_equal(json_count_at(kernel, "time_ns"), 1000);
    assert_string_equal(json_text_at(kernel, "time_source"), "modelled");
    assert_int_equal(json_count_at(kernel, "registers"), 16);
    assert_int_equal(json_count_at(kernel, "shared_bytes"), 0);
    assert_true(json_number_at(kernel, "occupancy.theoretical") == 0.75);
    assert_string_equal(json_text_at(kernel, "occupancy.limit"), "shared");
    assert_int_equal(json_count_at(kernel, "counts.global_load_sectors"), 20 * FIXTURE_WARPS);
    assert_string_equal(json_text_at(kernel, "lines.1.file"), "copy.cu");
    assert_int_equal(json_count_at(kernel, "lines.1.line"), 2);
    assert_int_equal(json_count_at(kernel, "lines.1.counts.global_load_requests"), FIXTURE_WARPS);

    json_t *finding = json_finding(report, "uncoalesced-global", "copy<float>");
    assert_string_equal(json_text_at(finding, "file"), "copy.cu");
    assert_int_equal(json_count_at(finding, "line"), 2);
    assert_contains(json_text_at(finding, "evidence"), "20 sectors a request where 4 would do");
    assert_true(json_number_at(finding, "speedup") > 1.2);
}

static void what_is_unknown_is_null(void **state)
{
    (void)state;
    Fixture fixture = fixture_start((FixtureSpec){.engine = ENGINE_GPU, .gpu = "Future GPU"});
    LogLaunch launch = fixture_launch(&fixture, 32);
    launch.method = COUNT_STOOD_IN;
    launch.timed = false;
    log_launch(fixture.log, &launch);
    launch.kernel = log_kernel(fixture.log, &(LogKernel){0, LOG_UNKNOWN, "closed", LOG_UNKNOWN, LOG_UNKNOWN, 0});
    launch.method = COUNT_NONE;
    launch.timed = true;
    launch.counts = launch.blocks_per_sm = launch.occupancy_limit = LOG_UNKNOWN;
    log_launch(fixture.log, &launch);
    log_note(fixture.log, NOTE_INFO, launch.kernel, "it has no PTX");
    fixture_save(&fixture, "p.lw");

    json_t *report = json_report("p.lw");
    static const char *const unknown[] = {
        "kernels.0.time_ns",
        "kernels.0.time_source",
        "findings.0.speedup",
        "kernels.1.counts",
        "kernels.1.registers",
        "kernels.1.shared_bytes",
        "kernels.1.occupancy.theoretical",
        "kernels.1.occupancy.limit",
    };
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_true(json_is_null(json_at(report, unknown[i])));
    assert_string_equal(json_text_at(report, "kernels.1.time_source"), "measured");
    assert_contains(run_ok(LANEWISE " report p.lw --format csv").out,
                    "\nclosed,closed,Future GPU,8192,1,1,256,1,1,1,0,,1000,measured,,,,,,,");
    const char *text = run_ok(LANEWISE " report p.lw").out;
    assert_contains(text, "Note for closed: it has no PTX");
    assert_null(strstr(text, "emulator"));
    assert_null(strstr(text, "nan"));
}

static void text_gives_line_evidence_and_fix(void **state)
{
    (void)state;
    save_strided((FixtureSpec){0}, "p.lw");
    const char *text = run_ok(LANEWISE " report p.lw").out;
    assert_contains(text, "Profile of ./app 'two words'");
    assert_contains(text, "1. copy.cu:2: uncoalesced-global in copy\n   | v = in[i * 32];\n");
    assert_contains(text, "32 sectors a request where 4 would do");
    assert_contains(text, "128 bytes apart");
    assert_contains(text, "Fix: ");
    assert_contains(text, "(modelled)");
    assert_int_equal(count_occurrences(text, "host timers measure the emulator"), 1);
    assert_null(strchr(text, '\033'));
    assert_contains(run_ok(LANEWISE " report p.lw --source").out, "32/4     2 |     v = in[i * 32];\n");
}

static void without_line_information_lines_are_the_ptx(void **state)
{
    (void)state;
    save_strided((FixtureSpec){.source = ""}, "p.lw");
    assert_int_equal(json_count_at(json_report("p.lw"), "findings.0.line"), FIXTURE_LOAD_PTX_LINE);
    const char *text = run_ok(LANEWISE " report p.lw").out;
    assert_contains(text, "module1.ptx:16");
    assert_contains(text, "| ld.global.f32 %r1, [%rd2];");
    assert_int_equal(count_occurrences(text, "NVCC_APPEND_FLAGS=-lineinfo"), 1);
}

static void findings_rank_by_time_saved_and_fold(void **state)
{
    (void)state;
    Fixture once = fixture_start((FixtureSpec){.symbol = "once"});
    fixture_log(&once, 32);
    log_close(once.log);
    static const char *const instances[] = {"_Z5oftenILi1EEvv", "_Z5oftenILi2EEvv"};
    for (size_t i = 0; i < COUNT_OF(instances); i++) {
        Fixture often = fixture_start((FixtureSpec){.folder = once.folder, .symbol = instances[i]});
        for (LogLaunch launch = fixture_launch(&often, 16); launch.dynamic_shared_bytes < 19;
             launch.dynamic_shared_bytes++)
            log_launch(often.log, &launch);
        fixture_save(&often, "p.lw");
    }
    json_t *report = json_report("p.lw");
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1 + 2 * 19);
    assert_int_equal(json_array_size(json_at(report, "findings")), 3);
    assert_string_equal(json_text_at(report, "findings.2.kernel"), "once");
    assert_true(json_number_at(report, "findings.2.speedup") > json_number_at(report, "findings.0.speedup"));
    const char *text = run_ok(LANEWISE " report p.lw").out;
    assert_contains(text, "in often<1> and 1 other instance\n");
    assert_contains(text, "19 shapes");
    assert_int_equal(count_occurrences(text, "Fix:"), 2);

    report = json_parse(run_ok(LANEWISE " report p.lw --kernel '^on|<2>$' --format json").out);
    assert_int_equal(json_array_size(json_at(report, "kernels")), 1 + 19);
    assert_int_equal(json_array_size(json_at(report, "findings")), 2);
    assert_contains(run_ok(LANEWISE " report p.lw --kernel absent").out, "No kernel matches");
}

static void a_kernel_is_shown_from_its_limiter_to_its_lines(void **state)
{
    (void)state;
    save_strided((FixtureSpec){.symbol = "_ZN2ns4copyIfEEvPT_"}, "p.lw");
    const char *text = run_ok(LANEWISE " report p.lw").out;
    assert_null(strstr(text, "Occupancy  7"));
    assert_contains(text, "lanewise report p.lw --kernel copy\n");
    assert_contains(text, "lanewise explain uncoalesced-global\n");

    text = run_ok(LANEWISE " report p.lw --kernel copy").out;
    static const char *const in_order[] = {"8192 blocks of 256 threads",
                                           "75% possible (limit: shared)",
                                           "Limiter    memory: ",
                                           "Busy",
                                           "Waits for  global",
                                           "Roofline",
                                           "32/4",
                                           "^ uncoalesced-global",
                                           "Fix:"};
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        assert_contains(text, in_order[i]);
        text = strstr(text, in_order[i]);
    }
}

static void hundreds_of_kernels_make_a_short_report(void **state)
{
    (void)state;
    enum { KERNELS = 300 };
    Fixture fixture = fixture_start((FixtureSpec){.engine = ENGINE_GPU});
    LogLaunch launch = fixture_launch(&fixture, 32);
    for (int i = 0; i < KERNELS; i++) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "closed_%03d", i);
        launch.kernel = log_kernel(fixture.log, &(LogKernel){.module = LOG_UNKNOWN, .symbol = symbol});
        launch.method = COUNT_NONE;
        launch.counts = LOG_UNKNOWN;
        log_launch(fixture.log, &launch);
    }
    fixture_save(&fixture, "p.lw");
    const char *text = run_ok(LANEWISE " report p.lw").out;
    assert_in_range(count_occurrences(text, "\n"), 15, 45);
    assert_contains(text, "and 285 more kernels, with 95% of the time");
    assert_contains(text, "lanewise report p.lw --all");
    assert_int_equal(count_occurrences(run_ok(LANEWISE " report p.lw --all").out, "closed_"), KERNELS);
    assert_contains(run_ok(LANEWISE " report p.lw --source").out, "300 kernels have no counts");
    assert_contains(run_ok(LANEWISE " report p.lw --kernel 007").out, "the kernel has no counts");
}

static void a_comment_silences_its_line(void **state)
{
    (void)state;
    static const struct {
        const char *comment;
        bool silences;
    } cases[] = {
        {"// lanewise: ignore", true},
        {"/* lanewise:ignore the layout is fixed */", true},
        {"// lanewise: ignore divergence, uncoalesced-global", true},
        {"// lanewise: ignore bank-conflict", false},
        {"/* lanewise: ignore divergence */ // uncoalesced-global", false},
        {"// lanewise found this", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "{\nv = in[i * 32]; %s\n}\n", cases[i].comment);
        save_strided((FixtureSpec){.source = scratch_write("quiet.cu", text)}, "p.lw");
        json_t *report = json_report("p.lw");
        assert_int_equal(json_finding(report, "uncoalesced-global", "copy") == NULL, cases[i].silences);
        assert_int_equal(json_array_size(json_at(report, "silenced")), cases[i].silences);
    }
}

static void users_text_stays_text(void **state)
{
    (void)state;
    const char *source =
        scratch_write("e\033[2J\xff.cu", "{\nv = in[i]; // \033]0;x\a \xc2\x9b \xe2\x80\xae \xc3 \xc3\xa9\n}");
    Fixture fixture = fixture_start((FixtureSpec){.source = source});
    LogLaunch launch = fixture_launch(&fixture, 32);
    log_launch(fixture.log, &launch);
    launch.kernel = log_kernel(fixture.log, &(LogKernel){.module = LOG_UNKNOWN, .symbol = "=cmd(\"a,b\")\033[1m\n"});
    launch.method = COUNT_NONE;
    launch.counts = LOG_UNKNOWN;
    log_launch(fixture.log, &launch);
    log_note(fixture.log, NOTE_FAULT, launch.kernel, "%%s\033[0m\r");
    fixture_save(&fixture, "p.lw");

    static const char *const options[] = {"--source", "--kernel .", "--all", "--format json", "--format csv"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *out = run_ok(LANEWISE " report p.lw %s", options[i]).out;
        assert_null(strpbrk(out, "\033\a\r\xff\x9b\xae"));
    }
    assert_contains(run_ok(LANEWISE " report p.lw").out, "// \\x1b]0;x\\x07 \\u009b \\u202e \\xc3 \xc3\xa9\n");
    assert_contains(run_ok(LANEWISE " report p.lw --format csv").out, "\n\"'=cmd(\"\"a,b\"\")\\x1b[1m\\x0a\",");
    assert_string_equal(json_text_at(json_report("p.lw"), "findings.0.file"), "e\033[2J\xef\xbf\xbd.cu");
}

static void narrow_terminals_are_respected(void **state)
{
    (void)state;
    save_strided(
        (FixtureSpec){.symbol = "_ZN26a_namespace_with_long_name32a_kernel_with_a_still_longer_oneISt4pairIifEEEvv"},
        "p.lw");
    for (size_t width = 20; width <= 100; width += 16) {
        const char *text =
            run_ok("COLUMNS=%zu " LANEWISE " report p.lw %s", width, width % 32 == 4 ? "--source" : "--kernel .").out;
        assert_contains(text, "Fix:");
        for (const char *line = text; *line; line = strchr(line, '\n') + 1)
            assert_in_range(terminal_columns(line, strcspn(line, "\n")), 0, width);
    }
}

static const char *report_on_terminal(const char *environment)
{
    const int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    run_ok("env -u NO_COLOR TERM=xterm %s " LANEWISE " report p.lw > %s", environment, ptsname(master));
    static char text[4096];
    const ssize_t length = read(master, text, sizeof text - 1);
    close(master);
    assert_true(length > 0);
    text[length] = '\0';
    return text;
}

static void color_is_for_terminals_that_want_it(void **state)
{
    (void)state;
    save_strided((FixtureSpec){0}, "p.lw");
    assert_non_null(strchr(report_on_terminal(""), '\033'));
    assert_null(strchr(report_on_terminal("NO_COLOR=1"), '\033'));
    assert_null(strchr(report_on_terminal("TERM=dumb"), '\033'));
}

static void bad_usage_exits_with_2_and_loses_nothing(void **state)
{
    (void)state;
    save_strided((FixtureSpec){0}, "p.lw");
    static const struct {
        const char *arguments, *cause;
    } cases[] = {
        {"", "name a profile"},
        {"p.lw absent.lw -o out.txt", "absent.lw"},
        {"p.lw --format pdf -o out.txt", "pdf"},
        {"p.lw --kernel '('", "regular expression"},
        {"p.lw --source --format csv", "--source"},
        {"p.lw -o ./p.lw", "overwrite"},
        {"p.lw -o missing/out.txt", "missing/out.txt"},
        {"p.lw > /dev/full", "No space left"},
    };
    run_ok(LANEWISE " report p.lw -o out.txt");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Run run = run_shell(LANEWISE " report %s", cases[i].arguments);
        assert_status(run, 2);
        assert_contains(run.err, cases[i].cause);
    }
    assert_string_equal(read_text(scratch_path("out.txt")), run_ok(LANEWISE " report p.lw").out);
}

static void names_have_no_parameters(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"f", "f"},
        {"_Znonsense", "_Znonsense"},
        {"_Z5applyPFffEPf", "apply"},
        {"_ZN8__main__3addB2v1B4cw51Ei", "__main__::add"},
        {"_ZN2ns6reduceIfLj256EEEvPT_", "ns::reduce<float, 256u>"},
        {"_ZN12_GLOBAL__N_13barIZ4mainEUlvE_EEvT_", "(anonymous namespace)::bar<main::{lambda()#1}>"},
        {"__nv_static_21__bdc53221_4_s_cu_main__Z3fooPi", "foo"},
        {"__nv_static_99_x", "__nv_static_99_x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = symbol_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

int main(void)
{
    unsetenv("COLUMNS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_the_agreed_names),
        cmocka_unit_test(what_is_unknown_is_null),
        cmocka_unit_test(text_gives_line_evidence_and_fix),
        cmocka_unit_test(without_line_information_lines_are_the_ptx),
        cmocka_unit_test(findings_rank_by_time_saved_and_fold),
        cmocka_unit_test(a_kernel_is_shown_from_its_limiter_to_its_lines),
        cmocka_unit_test(hundreds_of_kernels_make_a_short_report),
        cmocka_unit_test(a_comment_silences_its_line),
        cmocka_unit_test(users_text_stays_text),
        cmocka_unit_test(narrow_terminals_are_respected),
        cmocka_unit_test(color_is_for_terminals_that_want_it),
        cmocka_unit_test(bad_usage_exits_with_2_and_loses_nothing),
        cmocka_unit_test(names_have_no_parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
