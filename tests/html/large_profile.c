/* usage: large_profile OUTPUT.lw LOG_FOLDER KERNELS LAUNCHES
 * Writes a profile that is hard to keep small: kernels come in random order, every time has a GPU's jitter, and
 * each launch has a call. Each kernel has a module and counts of its own. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "profile/draft.h"
#include "record/access.h"
#include "record/events.h"

enum { LOADS = 64, INSTRUCTIONS_PER_LOAD = 4, WARPS = 65536, STREAMS = 4 };

static uint32_t random_below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % limit;
}

static uint32_t log_code(LogWriter *log, const char *symbol)
{
    Text ptx = {0};
    text_printf(&ptx,
                ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"" __FILE__ "\"\n"
                ".visible .entry %s()\n{\n.reg .b32 %%r<1000>;\n.reg .b64 %%rd<1000>;\n",
                symbol);
    for (unsigned i = 1; i <= LOADS; i++)
        text_printf(&ptx,
                    ".loc 1 %u 0\nmul.wide.u32 %%rd%u, %%r%u, %u;\nadd.s64 %%rd%u, %%rd0, %%rd%u;\n"
                    "ld.global.f32 %%r%u, [%%rd%u+%u];\nadd.f32 %%r0, %%r0, %%r%u;\n",
                    i, i, random_below(i), random_below(4096), i + 500, i, i, i + 500, 4 * random_below(4096), i);
    text_add(&ptx, "ret;\n}\n");
    const uint32_t module = log_module(log, ptx.bytes);
    text_free(&ptx);
    return log_kernel(log, &(LogKernel){.module = module, .symbol = symbol, .registers = 32});
}

/* One load in sixteen is scattered. */
static uint32_t log_work(LogWriter *log, uint32_t kernel)
{
    CountSet set = {0};
    for (uint32_t insn = 0; insn <= LOADS * INSTRUCTIONS_PER_LOAD; insn++) {
        InsnCounts counts = {.warps = WARPS, .lanes = 32 * WARPS, .enabled = 32 * WARPS};
        if (insn % INSTRUCTIONS_PER_LOAD == 2) {
            AccessSample sample = {.insn = insn, .space = PTX_GLOBAL, .size = 4, .lanes = ALL_LANES};
            const bool scattered = random_below(16) == 0;
            EACH_LANE (lane, ALL_LANES)
                sample.addresses[lane] = 0x7f0000000000u + 4 * (scattered ? random_below(1 << 20) : lane);
            const AccessCost cost = access_sectors(sample.addresses, ALL_LANES, 4);
            sample.cost = cost.actual;
            sample.ideal = cost.ideal;
            VEC_PUSH(set.samples, sample);
            counts.global_requests = WARPS;
            counts.global_sectors = WARPS * cost.actual;
            counts.global_sectors_ideal = WARPS * cost.ideal;
        }
        VEC_PUSH(set.rows, (CountRow){insn, counts});
    }
    const uint32_t id = log_counts(log, kernel, &set);
    count_set_free(&set);
    return id;
}

static void log_launches(LogWriter *log, const LogLaunch *kinds, uint32_t kernels, uint32_t launches)
{
    LogEvent call = {.kind = EVENT_CALL, .name = log_name(log, "cudaLaunchKernel"), .thread = 1, .site = LOG_UNKNOWN};
    uint64_t free_ns[STREAMS] = {0};
    for (uint32_t i = 0; i < launches; i++) {
        LogLaunch launch = kinds[i < kernels ? i : random_below(kernels)];
        call.start_ns += call.duration_ns + random_below(2000);
        call.duration_ns = 2500 + random_below(3000);
        call.correlation = launch.correlation = i + 1;
        call.stream = launch.stream = 1 + launch.kernel % STREAMS;
        uint64_t *stream_ns = &free_ns[launch.stream - 1];
        launch.start_ns = MAX_OF(*stream_ns, call.start_ns + call.duration_ns) + 500 + random_below(1000);
        launch.duration_ns += random_below(1000);
        *stream_ns = launch.start_ns + launch.duration_ns;
        log_event(log, &call);
        log_launch(log, &launch);
    }
}

static int fail(const char *message)
{
    fprintf(stderr, "large_profile: %s\n", message);
    return 1;
}

int main(int argc, char **argv)
{
    const uint32_t kernels = argc == 5 ? (uint32_t)strtoul(argv[3], NULL, 10) : 0;
    if (!kernels)
        return fail("usage: large_profile OUTPUT.lw LOG_FOLDER KERNELS LAUNCHES");
    Error error;
    LogWriter *log = log_open(argv[2], ENGINE_GPU, &error);
    if (!log)
        return fail(error.message);
    log_device(log, &(LogDevice){0, "H100 SXM", 90, 132});
    LogLaunch *kinds = alloc_zeroed(kernels, sizeof *kinds);
    for (uint32_t i = 0; i < kernels; i++) {
        char *symbol = string_printf("_Z5stageILi%uEEvv", i);
        const uint32_t kernel = log_code(log, symbol);
        free(symbol);
        kinds[i] = (LogLaunch){.kernel = kernel,
                               .grid = {WARPS / 8, 1, 1},
                               .block = {256, 1, 1},
                               .blocks_per_sm = 8,
                               .max_warps_per_sm = 64,
                               .method = COUNT_REHEARSED,
                               .counts = log_work(log, kernel),
                               .timed = true,
                               .duration_ns = 2000 + random_below(30000)};
    }
    log_launches(log, kinds, kernels, (uint32_t)strtoul(argv[4], NULL, 10));
    free(kinds);
    log_close(log);

    ProfileDraft draft;
    const ProfileRun run = {.command = (const char *const[]){"large", NULL}};
    if (!profile_draft_build(&draft, argv[1], argv[2], &run, &error))
        return fail(error.message);
    const bool kept = profile_draft_keep(&draft, &error);
    profile_draft_free(&draft);
    return kept ? 0 : fail(error.message);
}
