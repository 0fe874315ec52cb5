/* The writer. It copies records into a shared mapping of the file: that needs no system call, outlives a killed
 * process, and holds no descriptor that the program could close or reuse. */
#include "record/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "record/job.h"
#include "record/log_checksum.h"
#include "record/log_frames.h"

enum {
    LARGEST_GROWTH = 1 << 20, /* bytes of spare room that the file gains at a time */
    REMEMBERED = 1 << 14,     /* sets, names or sites: beyond these, an old one that comes again is written again */
    NAME_BYTES = 1024,        /* a longer name is cut */
    NOTES_PER_LEVEL = 1000,
};

struct LogWriter {
    pthread_mutex_t lock;
    char *path;
    unsigned forks; /* the process's count when the log was opened */
    LogHeader *header;
    char *window; /* maps the file's bytes from window_begin to its end */
    uint64_t window_begin, file_size;
    uint32_t modules, kernels, sets, names, sites;
    uint32_t notes[NOTE_REFUSAL + 1];
    Map known_sets, known_notes, known_names, known_sites;
};

/* A forked child inherits the mapping, and must leave its parent's log alone. */
static unsigned forks;

static void count_fork(void)
{
    forks++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* Maps bytes of the file, after claiming their room on the disk. On failure errno holds the cause. */
static void *map_range(const char *path, int flags, uint64_t begin, uint64_t end)
{
    const int descriptor = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    if (descriptor < 0)
        return NULL;
    struct rlimit limit; /* passing it would raise SIGXFSZ in the program */
    int cause = getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur ? EFBIG : EINTR;
    while (cause == EINTR)
        cause = posix_fallocate(descriptor, (off_t)begin, (off_t)(end - begin));
    void *bytes = MAP_FAILED;
    if (!cause) {
        bytes = mmap(NULL, end - begin, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)begin);
        cause = errno;
    }
    close(descriptor);
    errno = cause;
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void drop_window(LogWriter *log)
{
    if (log->window)
        munmap(log->window, log->file_size - log->window_begin);
    log->window = NULL;
}

/* The place for the next record, or NULL if the log has failed. */
static char *make_room(LogWriter *log, uint64_t length)
{
    if (log->header->failure)
        return NULL;
    const uint64_t at = log->header->end;
    if (at + length > log->file_size) {
        drop_window(log);
        const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
        log->window_begin = at / page * page;
        log->file_size = ROUND_UP(at + length + MIN_OF(at / 2, (uint64_t)LARGEST_GROWTH), page);
        errno = EFBIG;
        if (length <= UINT32_MAX)
            log->window = map_range(log->path, 0, log->window_begin, log->file_size);
        if (!log->window) {
            log->header->failure = errno;
            return NULL;
        }
    }
    return log->window + (at - log->window_begin);
}

typedef struct Piece {
    const void *bytes;
    size_t length;
} Piece;

static void append(LogWriter *log, RecordKind kind, const Piece *pieces, size_t piece_count)
{
    uint64_t length = sizeof(RecordHeader);
    for (size_t i = 0; i < piece_count; i++)
        length += pieces[i].length;
    length = ROUND_UP(length, RECORD_ALIGNMENT);
    const int program_errno = errno;
    RecordHeader *record = (RecordHeader *)make_room(log, length);
    errno = program_errno;
    if (!record)
        return;
    char *at = (char *)(record + 1);
    for (size_t i = 0; i < piece_count; i++)
        if (pieces[i].length)
            at = mempcpy(at, pieces[i].bytes, pieces[i].length);
    record->kind = kind;
    record->length = (uint32_t)length;
    record->checksum = record_checksum(record, length);
    atomic_store_explicit(&log->header->end, log->header->end + length, memory_order_release);
}

static void append_with_string(LogWriter *log, RecordKind kind, const void *fixed, size_t size, const char *string)
{
    const Piece pieces[] = {{fixed, size}, {string, strlen(string) + 1}};
    append(log, kind, pieces, COUNT_OF(pieces));
}

static bool enter(LogWriter *log)
{
    return log->forks == forks && pthread_mutex_lock(&log->lock) == 0;
}

static void leave(LogWriter *log)
{
    pthread_mutex_unlock(&log->lock);
}

static LogWriter *open_log(const char *folder, Engine engine, bool is_companion, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    const int program_errno = errno;
    char *path = string_printf("%s/%s%020" PRIu64 "-%d" LOG_SUFFIX, folder, is_companion ? "mpi-" : "", clock_now_ns(),
                               (int)gettid());
    LogHeader *header = map_range(path, O_CREAT | O_EXCL, 0, sizeof *header);
    LogWriter *log = NULL;
    if (header) {
        header->process = job_this_process();
        header->process.engine = engine;
        header->process.is_companion = is_companion;
        header->end = sizeof *header;
        header->magic = LOG_MAGIC;
        log = alloc_zeroed(1, sizeof *log);
        *log = (LogWriter){.lock = PTHREAD_MUTEX_INITIALIZER, .path = path, .forks = forks, .header = header};
    } else {
        error_set(error, "cannot start a log in %s: %s%s", folder, strerror(errno),
                  errno == ENOENT ? "; if this process is on another host, put `lanewise run` after mpirun or srun"
                                  : "");
        free(path);
    }
    errno = program_errno;
    return log;
}

LogWriter *log_open(const char *folder, Engine engine, Error *error)
{
    return open_log(folder, engine, false, error);
}

LogWriter *log_open_companion(const char *folder, Engine engine, Error *error)
{
    return open_log(folder, engine, true, error);
}

void log_close(LogWriter *log)
{
    /* In a forked child, another thread may have left the writer half changed. */
    if (!log || log->forks != forks)
        return;
    drop_window(log);
    munmap(log->header, sizeof *log->header);
    map_free(&log->known_sets);
    map_free(&log->known_notes);
    map_free(&log->known_names);
    map_free(&log->known_sites);
    free(log->path);
    free(log);
}

void log_device(LogWriter *log, const LogDevice *device)
{
    if (!enter(log))
        return;
    append_with_string(log, RECORD_DEVICE, device, sizeof *device, device->name);
    leave(log);
}

uint32_t log_module(LogWriter *log, const char *ptx)
{
    if (!enter(log))
        return LOG_UNKNOWN;
    const LogModule module = {.id = log->modules++};
    append_with_string(log, RECORD_MODULE, &module, sizeof module, ptx);
    leave(log);
    return module.id;
}

void log_source(LogWriter *log, const LogSource *source)
{
    if (!enter(log))
        return;
    append_with_string(log, RECORD_SOURCE, source->path, strlen(source->path) + 1, source->text);
    leave(log);
}

uint32_t log_kernel(LogWriter *log, const LogKernel *kernel)
{
    if (!enter(log))
        return LOG_UNKNOWN;
    LogKernel numbered = *kernel;
    numbered.id = log->kernels++;
    append_with_string(log, RECORD_KERNEL, &numbered, sizeof numbered, kernel->symbol);
    leave(log);
    return numbered.id;
}

/* The place of a thing's id plus 1, which is 0 if the thing is new or forgotten. */
static uint64_t *remembered(Map *known, const void *key, size_t length)
{
    uint64_t *number = map_find(known, key, length);
    if (!number && known->count == REMEMBERED)
        map_free(known);
    return number ? number : map_entry(known, key, length);
}

typedef struct SetKey {
    uint64_t kernel, rows, counts_hash, insns_hash, cache_hash;
} SetKey;

/* Field by field, since a row has padding. */
static SetKey key_of(uint32_t kernel, const CountSet *set)
{
    SetKey key = {.kernel = kernel, .rows = set->rows.count};
    for (size_t i = 0; i < set->rows.count; i++) {
        const CountRow *row = &set->rows.items[i];
        key.counts_hash = hash_bytes(&row->counts, sizeof row->counts, key.counts_hash);
        key.insns_hash = hash_bytes(&row->insn, sizeof row->insn, key.insns_hash ^ key.counts_hash);
    }
    const CacheCounts *cache = &set->cache;
    key.cache_hash = hash_bytes(&cache->figures, sizeof cache->figures, 0);
    key.cache_hash = hash_bytes(cache->rows.items, cache->rows.count * sizeof(CacheRow), key.cache_hash);
    key.cache_hash = hash_bytes(cache->reuses.items, cache->reuses.count * sizeof(ReuseBin), key.cache_hash);
    return key;
}

uint32_t log_counts(LogWriter *log, uint32_t kernel, const CountSet *set)
{
    const SetKey key = key_of(kernel, set);
    if (!enter(log))
        return LOG_UNKNOWN;
    uint64_t *number = remembered(&log->known_sets, &key, sizeof key);
    if (!*number) {
        const StoredCounts stored = {.id = log->sets,
                                     .kernel = kernel,
                                     .row_count = (uint32_t)set->rows.count,
                                     .sample_count = (uint32_t)set->samples.count,
                                     .cache_row_count = (uint32_t)set->cache.rows.count,
                                     .reuse_count = (uint32_t)set->cache.reuses.count,
                                     .figures = set->cache.figures};
        const Piece pieces[] = {{&stored, sizeof stored},
                                {set->rows.items, set->rows.count * sizeof(CountRow)},
                                {set->samples.items, set->samples.count * sizeof(AccessSample)},
                                {set->cache.rows.items, set->cache.rows.count * sizeof(CacheRow)},
                                {set->cache.reuses.items, set->cache.reuses.count * sizeof(ReuseBin)}};
        append(log, RECORD_COUNTS, pieces, COUNT_OF(pieces));
        *number = ++log->sets;
    }
    const uint32_t id = (uint32_t)*number - 1;
    leave(log);
    return id;
}

static void log_fixed(LogWriter *log, RecordKind kind, const void *record, size_t size)
{
    if (!enter(log))
        return;
    append(log, kind, &(Piece){record, size}, 1);
    leave(log);
}

void log_launch(LogWriter *log, const LogLaunch *launch)
{
    log_fixed(log, RECORD_LAUNCH, launch, sizeof *launch);
}

void log_event(LogWriter *log, const LogEvent *event)
{
    log_fixed(log, RECORD_EVENT, event, sizeof *event);
}

void log_mpi_call(LogWriter *log, const LogMpiCall *call)
{
    log_fixed(log, RECORD_MPI_CALL, call, sizeof *call);
}

void log_clock(LogWriter *log, uint64_t now_ns)
{
    const LogClock clock = {now_ns, clock_wall_ns()};
    log_fixed(log, RECORD_CLOCK, &clock, sizeof clock);
}

uint32_t log_name(LogWriter *log, const char *name)
{
    if (!name || !enter(log))
        return LOG_UNKNOWN;
    const size_t length = strnlen(name, NAME_BYTES);
    uint64_t *number = remembered(&log->known_names, name, length);
    if (!*number) {
        const LogName stored = {.id = log->names};
        const Piece pieces[] = {{&stored, sizeof stored}, {name, length}, {"", 1}};
        append(log, RECORD_NAME, pieces, COUNT_OF(pieces));
        *number = ++log->names;
    }
    const uint32_t id = (uint32_t)*number - 1;
    leave(log);
    return id;
}

static LogSite describe_site(LogWriter *log, void *const *addresses, size_t count)
{
    const int program_errno = errno;
    LogSite site = {0};
    LoadedFrame frame;
    for (size_t i = 0; i < count; i++)
        if (frame_locate(addresses[i], &frame))
            site.frames[site.frame_count++] = (SiteFrame){log_name(log, frame.path), frame.offset};
    errno = program_errno;
    return site;
}

uint32_t log_site(LogWriter *log, void *const *addresses, size_t count)
{
    count = MIN_OF(count, SITE_FRAMES);
    if (!count || !enter(log))
        return LOG_UNKNOWN;
    uint64_t number = *remembered(&log->known_sites, addresses, count * sizeof *addresses);
    leave(log);
    if (!number) {
        LogSite site = describe_site(log, addresses, count);
        enter(log);
        site.id = log->sites;
        append(log, RECORD_SITE, &(Piece){&site, sizeof site}, 1);
        number = *remembered(&log->known_sites, addresses, count * sizeof *addresses) = ++log->sites;
        leave(log);
    }
    return (uint32_t)number - 1;
}

static bool append_new_note(LogWriter *log, LogNote note)
{
    const uint64_t key[] = {note.level, note.kernel, hash_bytes(note.message, strlen(note.message), 0)};
    if (log->notes[note.level] > NOTES_PER_LEVEL || map_find(&log->known_notes, key, sizeof key))
        return false;
    map_entry(&log->known_notes, key, sizeof key);
    const bool kept = log->notes[note.level]++ < NOTES_PER_LEVEL;
    if (!kept)
        note = (LogNote){note.level, LOG_UNKNOWN, "there were more messages of this kind than a profile keeps"};
    append_with_string(log, RECORD_NOTE, &note, sizeof note, note.message);
    return kept;
}

bool log_note(LogWriter *log, NoteLevel level, uint32_t kernel, const char *format, ...)
{
    if (!enter(log))
        return false;
    const int program_errno = errno;
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    const bool is_new = append_new_note(log, (LogNote){level, kernel, text_string(&message)});
    text_free(&message);
    errno = program_errno;
    leave(log);
    return is_new;
}
