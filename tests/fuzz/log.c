#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "fuzz/targets.h"
#include "profile/draft.h"
#include "record/log_checksum.h"

static void seal(Text *log)
{
    if (log->length < sizeof(LogHeader))
        return;
    size_t at = sizeof(LogHeader);
    for (RecordHeader record; log->length - at >= sizeof record; at += record.length) {
        memcpy(&record, log->bytes + at, sizeof record);
        if (record.length < sizeof record || record.length > log->length - at)
            break;
        record.checksum = record_checksum(log->bytes + at, record.length);
        memcpy(log->bytes + at, &record, sizeof record);
    }
    LogHeader *header = (LogHeader *)log->bytes;
    header->end = header->end % 2 ? header->end : at; /* an odd one stays, to be a lie */
}

bool fuzz_log(const uint8_t *bytes, size_t size)
{
    char *folder = fuzz_path(""), *path = fuzz_path("only" LOG_SUFFIX), *destination = fuzz_path("converted.lw");
    Text log = {0};
    text_append(&log, bytes, size);
    seal(&log);
    fuzz_write(path, log.bytes, log.length);
    ProfileDraft draft;
    const ProfileRun run = {.command = (const char *const[]){"app", NULL}};
    const bool accepted = profile_draft_build(&draft, destination, folder, &run, &(Error){0}) &&
                          fuzz_command(draft.path, hash_bytes(bytes, size, 0)) && !draft.tally.refusals;
    profile_draft_free(&draft);
    unlink(path);
    text_free(&log);
    free(destination);
    free(path);
    free(folder);
    return accepted;
}

static uint32_t log_some_counts(LogWriter *log, uint32_t kernel)
{
    CountSet set = {.cache.figures = {.simulated_launches = 1, .footprint = 32}};
    for (uint32_t insn = 0; insn < 3; insn++)
        VEC_PUSH(set.rows, (CountRow){insn, {8, 256, 256, .global_requests = 8 * (insn == 1)}});
    VEC_PUSH(set.samples, (AccessSample){1, PTX_GLOBAL, 4, 3, 2, 1, {256, 512}});
    VEC_PUSH(set.cache.rows, (CacheRow){.insn = 1, .l1_missed = 8});
    cache_counts_add_reuse(&set.cache, (ReuseBin){REUSE_L2_READ, 9, 4});
    const uint32_t id = log_counts(log, kernel, &set);
    count_set_free(&set);
    return id;
}

static void log_everything(LogWriter *log)
{
    log_clock(log, 0);
    log_device(log, &(LogDevice){0, "H100 SXM", 90, 132});
    log_source(log, &(LogSource){"k.cu", "out[0] = 1;\n"});
    const uint32_t module =
        log_module(log, ".version 8.0 .target sm_90 .address_size 64 .entry k(.param .u64 p) {\n"
                        ".reg .b64 a; .loc 1 1 0\nld.param.u64 a, [p]; st.global.u32 [a], 1; ret; }\n"
                        ".file 1 \"k.cu\"\n");
    const uint32_t kernel = log_kernel(log, &(LogKernel){.module = module, .symbol = "k", .registers = 16});
    const uint32_t name = log_name(log, "cudaMemcpy"), site = log_site(log, (void *[]){(void *)getpid}, 1);
    for (EventKind kind = 0; kind < EVENT_LAUNCH; kind++)
        log_event(log, &(LogEvent){.kind = kind,
                                   .name = name,
                                   .correlation = kind,
                                   .site = site,
                                   .direction = DIRECTION_TO_DEVICE,
                                   .memory = MEMORY_PAGEABLE,
                                   .start_ns = 1000 * kind,
                                   .duration_ns = 900,
                                   .bytes = 4096});
    log_launch(log, &(LogLaunch){.kernel = kernel,
                                 .grid = {2, 1, 1},
                                 .block = {128, 1, 1},
                                 .blocks_per_sm = 16,
                                 .max_warps_per_sm = 64,
                                 .method = COUNT_EXECUTED,
                                 .counts = log_some_counts(log, kernel),
                                 .timed = true,
                                 .start_ns = 4000,
                                 .duration_ns = 2000,
                                 .correlation = EVENT_CALL});
    log_mpi_call(log, &(LogMpiCall){name, 1, site, MPI_ROLE_MEETING, {20000, 20000}, 100, 100});
    log_note(log, NOTE_WARNING, kernel, "a note");
}

Text fuzz_sample_log(void)
{
    char *folder = fuzz_path(""), *pattern = fuzz_path("*" LOG_SUFFIX);
    LogWriter *log = log_open(folder, ENGINE_CPU, &(Error){0});
    log_everything(log);
    log_close(log);
    glob_t found;
    Text bytes = {0};
    if (glob(pattern, 0, NULL, &found) != 0 || !file_read(found.gl_pathv[0], SIZE_MAX, &bytes, &(Error){0}))
        abort();
    bytes.length = ((const LogHeader *)bytes.bytes)->end;
    unlink(found.gl_pathv[0]);
    globfree(&found);
    free(pattern);
    free(folder);
    return bytes;
}
