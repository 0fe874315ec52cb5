/* The reader. It holds one record at a time, and checks each before a visitor sees it. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "record/log_checksum.h"

typedef struct Reader {
    const LogVisitor *visitor;
    Error *error;
    FILE *file;
    uint64_t bytes_left;
    VEC(char) record;
    uint32_t modules, kernels, sets, names, sites; /* how many are defined so far */
} Reader;

typedef enum Outcome { OUTCOME_READ, OUTCOME_DAMAGED, OUTCOME_STOPPED } Outcome;

#define VISIT(reader, hook, record)                                                                          \
    (!(reader)->visitor->hook || (reader)->visitor->hook((reader)->visitor->self, (record), (reader)->error) \
         ? OUTCOME_READ                                                                                      \
         : OUTCOME_STOPPED)

/* A record's struct, or NULL if the record is too short for it. */
static void *fixed_part(const Reader *reader, size_t size)
{
    return reader->record.count >= sizeof(RecordHeader) + size ? reader->record.items + sizeof(RecordHeader) : NULL;
}

/* The string that follows a record's struct, or NULL if there is none. */
static const char *string_part(const Reader *reader, size_t size)
{
    const size_t begin = sizeof(RecordHeader) + size;
    const bool whole = begin < reader->record.count && !reader->record.items[reader->record.count - 1];
    return whole ? reader->record.items + begin : NULL;
}

static bool defined_or_unknown(uint32_t id, uint32_t defined)
{
    return id < defined || id == LOG_UNKNOWN;
}

static Outcome visit_device(Reader *reader)
{
    LogDevice *device = fixed_part(reader, sizeof *device);
    if (!string_part(reader, sizeof *device))
        return OUTCOME_DAMAGED;
    device->name = string_part(reader, sizeof *device);
    return VISIT(reader, device, device);
}

static Outcome visit_module(Reader *reader)
{
    LogModule *module = fixed_part(reader, sizeof *module);
    if (!string_part(reader, sizeof *module) || module->id != reader->modules++)
        return OUTCOME_DAMAGED;
    module->ptx = string_part(reader, sizeof *module);
    return VISIT(reader, module, module);
}

static Outcome visit_source(Reader *reader)
{
    LogSource source = {.path = string_part(reader, 0)};
    source.text = source.path ? string_part(reader, strlen(source.path) + 1) : NULL;
    return source.text ? VISIT(reader, source, &source) : OUTCOME_DAMAGED;
}

static Outcome visit_kernel(Reader *reader)
{
    LogKernel *kernel = fixed_part(reader, sizeof *kernel);
    if (!string_part(reader, sizeof *kernel) || kernel->id != reader->kernels++ ||
        !defined_or_unknown(kernel->module, reader->modules))
        return OUTCOME_DAMAGED;
    kernel->symbol = string_part(reader, sizeof *kernel);
    return VISIT(reader, kernel, kernel);
}

static Outcome visit_counts(Reader *reader)
{
    StoredCounts *stored = fixed_part(reader, sizeof *stored);
    if (!stored || stored->id != reader->sets++ || stored->kernel >= reader->kernels ||
        !fixed_part(reader, sizeof *stored + stored->row_count * sizeof(CountRow) +
                                stored->sample_count * sizeof(AccessSample) +
                                stored->cache_row_count * sizeof(CacheRow) + stored->reuse_count * sizeof(ReuseBin)))
        return OUTCOME_DAMAGED;
    CountRow *rows = (CountRow *)(stored + 1);
    AccessSample *samples = (AccessSample *)(rows + stored->row_count);
    CacheRow *cache_rows = (CacheRow *)(samples + stored->sample_count);
    ReuseBin *reuses = (ReuseBin *)(cache_rows + stored->cache_row_count);
    const CountSet set = {.rows = {.items = rows, .count = stored->row_count},
                          .samples = {.items = samples, .count = stored->sample_count},
                          .cache = {.figures = stored->figures,
                                    .rows = {.items = cache_rows, .count = stored->cache_row_count},
                                    .reuses = {.items = reuses, .count = stored->reuse_count}}};
    const LogCounts counts = {stored->id, stored->kernel, &set};
    return VISIT(reader, counts, &counts);
}

static Outcome visit_launch(Reader *reader)
{
    const LogLaunch *launch = fixed_part(reader, sizeof *launch);
    if (!launch || launch->kernel >= reader->kernels || !defined_or_unknown(launch->counts, reader->sets))
        return OUTCOME_DAMAGED;
    return VISIT(reader, launch, launch);
}

static Outcome visit_note(Reader *reader)
{
    LogNote *note = fixed_part(reader, sizeof *note);
    if (!string_part(reader, sizeof *note) || !defined_or_unknown(note->kernel, reader->kernels))
        return OUTCOME_DAMAGED;
    note->message = string_part(reader, sizeof *note);
    return VISIT(reader, note, note);
}

static Outcome visit_name(Reader *reader)
{
    LogName *name = fixed_part(reader, sizeof *name);
    if (!string_part(reader, sizeof *name) || name->id != reader->names++)
        return OUTCOME_DAMAGED;
    name->text = string_part(reader, sizeof *name);
    return VISIT(reader, name, name);
}

static Outcome visit_site(Reader *reader)
{
    const LogSite *site = fixed_part(reader, sizeof *site);
    if (!site || site->id != reader->sites++ || site->frame_count > SITE_FRAMES)
        return OUTCOME_DAMAGED;
    for (uint32_t i = 0; i < site->frame_count; i++)
        if (site->frames[i].object >= reader->names)
            return OUTCOME_DAMAGED;
    return VISIT(reader, site, site);
}

static Outcome visit_event(Reader *reader)
{
    const LogEvent *event = fixed_part(reader, sizeof *event);
    if (!event || event->kind >= EVENT_LAUNCH || !defined_or_unknown(event->name, reader->names) ||
        !defined_or_unknown(event->site, reader->sites))
        return OUTCOME_DAMAGED;
    return VISIT(reader, event, event);
}

static Outcome visit_clock(Reader *reader)
{
    const LogClock *clock = fixed_part(reader, sizeof *clock);
    return clock ? VISIT(reader, clock, clock) : OUTCOME_DAMAGED;
}

static Outcome visit_mpi_call(Reader *reader)
{
    const LogMpiCall *call = fixed_part(reader, sizeof *call);
    if (!call || call->role > MPI_ROLE_MEETING || !defined_or_unknown(call->name, reader->names) ||
        !defined_or_unknown(call->site, reader->sites))
        return OUTCOME_DAMAGED;
    return VISIT(reader, mpi_call, call);
}

static Outcome read_record(Reader *reader)
{
    RecordHeader header;
    if (fread(&header, sizeof header, 1, reader->file) != 1 || header.length <= sizeof header ||
        header.length > reader->bytes_left)
        return OUTCOME_DAMAGED;
    reader->bytes_left -= header.length;
    VEC_RESERVE(reader->record, header.length);
    reader->record.count = header.length;
    char *bytes = memcpy(reader->record.items, &header, sizeof header);
    if (fread(bytes + sizeof header, header.length - sizeof header, 1, reader->file) != 1 ||
        record_checksum(bytes, header.length) != header.checksum)
        return OUTCOME_DAMAGED;
    switch (header.kind) {
    case RECORD_DEVICE: return visit_device(reader);
    case RECORD_MODULE: return visit_module(reader);
    case RECORD_KERNEL: return visit_kernel(reader);
    case RECORD_COUNTS: return visit_counts(reader);
    case RECORD_LAUNCH: return visit_launch(reader);
    case RECORD_NOTE: return visit_note(reader);
    case RECORD_SOURCE: return visit_source(reader);
    case RECORD_NAME: return visit_name(reader);
    case RECORD_SITE: return visit_site(reader);
    case RECORD_EVENT: return visit_event(reader);
    case RECORD_CLOCK: return visit_clock(reader);
    case RECORD_MPI_CALL: return visit_mpi_call(reader);
    default: return OUTCOME_DAMAGED;
    }
}

static Outcome report_unfinished(Reader *reader, const LogHeader *header)
{
    char *message =
        header->failure
            ? string_printf("the log of process %u could not be written to its end (%s), so its later launches are "
                            "missing; make room, or set TMPDIR to a folder that has some",
                            header->process.pid, strerror(header->failure))
            : string_printf("the log of process %u is damaged, so its later launches are missing; check whether "
                            "the program writes through a wild pointer",
                            header->process.pid);
    const LogNote note = {NOTE_REFUSAL, LOG_UNKNOWN, message};
    const Outcome outcome = VISIT(reader, note, &note);
    free(message);
    return outcome;
}

static bool wants_records(const LogVisitor *visitor)
{
    return memcmp(visitor, &(LogVisitor){.self = visitor->self, .process = visitor->process}, sizeof *visitor) != 0;
}

static Outcome read_records(Reader *reader)
{
    LogHeader header;
    if (fread(&header, sizeof header, 1, reader->file) != 1 || !header.magic)
        return OUTCOME_READ; /* log_open failed, and said so, or never returned */
    LogProcess *process = &header.process;
    process->host[sizeof process->host - 1] = process->job[sizeof process->job - 1] = '\0';
    process->program[sizeof process->program - 1] = '\0';
    Outcome outcome = VISIT(reader, process, &header.process);
    if (!wants_records(reader->visitor))
        return outcome;
    if (outcome == OUTCOME_READ && (header.magic != LOG_MAGIC || header.end < sizeof header))
        outcome = OUTCOME_DAMAGED;
    reader->bytes_left = header.end - sizeof header;
    while (outcome == OUTCOME_READ && reader->bytes_left)
        outcome = read_record(reader);
    if (outcome == OUTCOME_DAMAGED || (outcome == OUTCOME_READ && header.failure))
        outcome = report_unfinished(reader, &header);
    return outcome;
}

static bool read_log(const char *path, const LogVisitor *visitor, Error *error)
{
    Reader reader = {.visitor = visitor, .error = error, .file = fopen(path, "rbe")};
    if (!reader.file)
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    char buffer[1 << 16];
    setvbuf(reader.file, buffer, _IOFBF, sizeof buffer);
    const Outcome outcome = read_records(&reader);
    fclose(reader.file);
    VEC_FREE(reader.record);
    return outcome == OUTCOME_READ;
}

static int is_log(const struct dirent *entry)
{
    return string_ends_with(entry->d_name, LOG_SUFFIX);
}

bool log_read(const char *folder, const LogVisitor *visitor, Error *error)
{
    struct dirent **entries; /* their names begin with the time of opening */
    const int count = scandir(folder, &entries, is_log, alphasort);
    if (count < 0)
        return error_set(error, "cannot list the logs in %s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *path = string_printf("%s/%s", folder, entries[i]->d_name);
        ok = ok && read_log(path, visitor, error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}
