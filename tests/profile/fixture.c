#include "profile/fixture.h"

#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "device/occupancy.h"
#include "record/access.h"
#include "support/check.h"
#include "support/run.h"

enum { LOAD = 5, STORE = 6 };

const ProfileRun fixture_run = {.command = (const char *const[]){"./app", "two words", NULL}};

static char *ptx_for(const char *symbol, const char *source)
{
    const char *loc = *source ? ".loc 1" : "//";
    return string_printf(".version 8.0\n.target sm_90\n.address_size 64\n"
                         ".visible .entry %s(.param .u64 data)\n{\n"
                         ".reg .b32 %%r<2>;\n.reg .b64 %%rd<3>;\n"
                         "%s 1 0\n"
                         "ld.param.u64 %%rd0, [data];\n"
                         "mov.u32 %%r0, %%tid.x;\n"
                         "mul.wide.u32 %%rd1, %%r0, 128;\n"
                         "add.s64 %%rd2, %%rd0, %%rd1;\n"
                         "%s 0 0\n"
                         "cvta.to.global.u64 %%rd2, %%rd2;\n"
                         "%s 2 0\n"
                         "ld.global.f32 %%r1, [%%rd2];\n"
                         "%s 3 0\n"
                         "st.global.f32 [%%rd2], %%r1;\n"
                         "ret;\n}\n"
                         "%s 1 \"%s\"\n",
                         symbol, loc, loc, loc, loc, *source ? ".file" : "//", source);
}

Fixture fixture_start(FixtureSpec spec)
{
    static unsigned runs;
    Fixture fixture = {.folder = spec.folder};
    if (!fixture.folder) {
        char name[32];
        snprintf(name, sizeof name, "logs%u", ++runs);
        fixture.folder = scratch_path(name);
        assert_int_equal(mkdir(fixture.folder, 0700), 0);
    }
    Error error;
    fixture.log = log_open(fixture.folder, spec.engine, &error);
    assert_non_null(fixture.log);
    log_device(fixture.log, &(LogDevice){0, spec.gpu ? spec.gpu : "H100 SXM", spec.gpu ? 130 : 90, 132});
    const char *symbol = spec.symbol ? spec.symbol : "copy";
    const char *source = spec.source ? spec.source : scratch_write("copy.cu", "{\r\n\tv = in[i * 32];\r\n\t*out = v;");
    char *ptx = ptx_for(symbol, source);
    fixture.module = log_module(fixture.log, ptx);
    free(ptx);
    fixture.kernel = log_kernel(fixture.log, &(LogKernel){.module = fixture.module, .symbol = symbol, .registers = 16});
    return fixture;
}

LogLaunch fixture_launch(const Fixture *fixture, uint32_t stride)
{
    AccessSample sample = {.insn = LOAD, .space = PTX_GLOBAL, .size = 4, .lanes = ALL_LANES};
    EACH_LANE (lane, ALL_LANES)
        sample.addresses[lane] = 0x7f0000000000 + lane * stride * 4;
    const AccessCost cost = access_sectors(sample.addresses, ALL_LANES, 4);
    sample.cost = cost.actual;
    sample.ideal = cost.ideal;

    CountSet set = {0};
    VEC_PUSH(set.samples, sample);
    for (uint32_t insn = 0; insn < FIXTURE_INSTRUCTIONS; insn++) {
        InsnCounts counts = {.warps = FIXTURE_WARPS, .lanes = FIXTURE_WARPS * 32, .enabled = FIXTURE_WARPS * 32};
        if (insn == LOAD || insn == STORE) {
            counts.global_requests = FIXTURE_WARPS;
            counts.global_sectors = FIXTURE_WARPS * (insn == LOAD ? cost.actual : 1);
            counts.global_sectors_ideal = FIXTURE_WARPS * (insn == LOAD ? cost.ideal : 1);
        }
        VEC_PUSH(set.rows, (CountRow){insn, counts});
    }
    const uint32_t counts = log_counts(fixture->log, fixture->kernel, &set);
    count_set_free(&set);
    return (LogLaunch){
        .kernel = fixture->kernel,
        .grid = {FIXTURE_WARPS / 8, 1, 1},
        .block = {256, 1, 1},
        .blocks_per_sm = 6,
        .max_warps_per_sm = 64,
        .occupancy_limit = LIMIT_SHARED,
        .method = COUNT_EXECUTED,
        .counts = counts,
        .timed = true,
        .duration_ns = 1000,
    };
}

void fixture_log(const Fixture *fixture, uint32_t stride)
{
    const LogLaunch launch = fixture_launch(fixture, stride);
    log_launch(fixture->log, &launch);
}

const char *fixture_save(Fixture *fixture, const char *name)
{
    log_close(fixture->log);
    const char *path = scratch_path(name);
    ProfileDraft draft;
    Error error;
    if (!profile_draft_build(&draft, path, fixture->folder, &fixture_run, &error) ||
        !profile_draft_keep(&draft, &error))
        fail_msg("%s", error.message);
    profile_draft_free(&draft);
    return path;
}

void fixture_edit(const char *path, const char *format, ...)
{
    Text sql = {0};
    text_add(&sql, "PRAGMA synchronous = OFF;");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&sql, format, arguments);
    va_end(arguments);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    if (sqlite3_exec(db, sql.bytes, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql.bytes, sqlite3_errmsg(db));
    sqlite3_close(db);
    text_free(&sql);
}

Profile *fixture_load(const char *const *paths, size_t count)
{
    Error error;
    Profile *profile = profile_load_history(paths, count, &error);
    if (!profile)
        fail_msg("%s", error.message);
    return profile;
}
