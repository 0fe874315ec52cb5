#include "check/finding.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/vec.h"
#include "check/wire.h"

enum { RECENT_FOLDS = 16 };

typedef struct FoldKey {
    uintptr_t kind, subject, other;
} FoldKey;

typedef struct Fold {
    FoldKey key;
    uint32_t id;
    atomic_uint_fast64_t count;
    uint64_t logged_count;
} Fold;

static struct {
    pthread_mutex_t lock;
    LogWriter *log;
    Map fold_of_key, traces;
    VEC(Fold *) folds;
} findings = {.lock = PTHREAD_MUTEX_INITIALIZER};

void findings_open(LogWriter *log)
{
    findings.log = log;
}

void findings_flush(void)
{
    pthread_mutex_lock(&findings.lock);
    VEC_EACH (each, findings.folds) {
        Fold *fold = *each;
        const uint64_t count = fold->count;
        if (count > MAX_OF(fold->logged_count, 1u))
            log_note(findings.log, NOTE_INFO, LOG_UNKNOWN, WIRE_COUNT "\t%u\t%" PRIu64, fold->id, count);
        fold->logged_count = count;
    }
    pthread_mutex_unlock(&findings.lock);
}

void findings_warn(const char *message)
{
    log_note(findings.log, NOTE_WARNING, LOG_UNKNOWN, "%s", message);
}

static void add_field(Text *text, const char *field)
{
    text_add(text, "\t");
    for (const char *at = field ? field : ""; *at; at++)
        if (*at == '\t' || *at == '\n' || *at == '\\')
            text_add(text, *at == '\t' ? "\\t" : *at == '\n' ? "\\n" : "\\\\");
        else
            text_append(text, at, 1);
}

void trace_add_frame(Text *frames, const char *file, uint32_t line, const char *function)
{
    text_add(frames, "\n" WIRE_FRAME);
    add_field(frames, file);
    text_printf(frames, "\t%u", line);
    add_field(frames, function);
}

Trace trace_of_frames(const Text *frames)
{
    pthread_mutex_lock(&findings.lock);
    uint64_t *known = map_entry(&findings.traces, text_string(frames), frames->length);
    if (!*known)
        *known = (uintptr_t)arena_string(&findings.traces.keys, text_string(frames), frames->length);
    Trace trace = (Trace)(uintptr_t)*known;
    pthread_mutex_unlock(&findings.lock);
    return trace;
}

Trace trace_of_site(uint32_t site)
{
    Text frames = {0};
    if (site != LOG_UNKNOWN)
        text_printf(&frames, "\n" WIRE_SITE "\t%u", site);
    Trace trace = trace_of_frames(&frames);
    text_free(&frames);
    return trace;
}

/* A faulty line may run for every thread of a grid, so a repeat takes no lock. */
static Fold *fold_of(FoldKey key)
{
    static _Thread_local Fold *recent[RECENT_FOLDS];
    Fold **cached = &recent[((key.subject * 31 + key.other) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % RECENT_FOLDS];
    if (*cached && memcmp(&(*cached)->key, &key, sizeof key) == 0)
        return *cached;
    pthread_mutex_lock(&findings.lock);
    uint64_t *known = map_entry(&findings.fold_of_key, &key, sizeof key);
    if (!*known) {
        Fold *fold = alloc_zeroed(1, sizeof *fold);
        fold->key = key;
        fold->id = (uint32_t)findings.folds.count;
        VEC_PUSH(findings.folds, fold);
        *known = (uintptr_t)fold;
    }
    *cached = (Fold *)(uintptr_t)*known;
    pthread_mutex_unlock(&findings.lock);
    return *cached;
}

bool draft_open(Draft *draft, Kind kind, const void *subject, const void *other)
{
    if (!checking_for(kind_infos[kind].tool))
        return false;
    Fold *fold = fold_of((FoldKey){kind, (uintptr_t)subject, (uintptr_t)other});
    *draft = (Draft){.kind = kind, .id = fold->id};
    return atomic_fetch_add_explicit(&fold->count, 1, memory_order_relaxed) == 0;
}

void draft_say(Draft *draft, const char *kernel, const char *format, ...)
{
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    text_printf(&draft->text, WIRE_FINDING "\t%u\t%u", draft->id, (unsigned)draft->kind);
    add_field(&draft->text, kernel);
    add_field(&draft->text, text_string(&message));
    text_free(&message);
}

void draft_place(Draft *draft, const char *role, Trace trace, const Dim3 *thread, const Dim3 *block)
{
    if (!trace)
        return;
    text_add(&draft->text, "\n" WIRE_PLACE);
    add_field(&draft->text, role);
    if (thread && block)
        text_printf(&draft->text, "\t%u\t%u\t%u\t%u\t%u\t%u", thread->x, thread->y, thread->z, block->x, block->y,
                    block->z);
    text_add(&draft->text, trace);
}

void draft_memory(Draft *draft, const char *kind, const char *name, uint64_t address, uint64_t bytes)
{
    text_add(&draft->text, "\n" WIRE_OBJECT);
    add_field(&draft->text, kind);
    add_field(&draft->text, name);
    text_printf(&draft->text, "\t%" PRIu64 "\t%" PRIu64, address, bytes);
}

void draft_submit(Draft *draft)
{
    log_note(findings.log, NOTE_INFO, LOG_UNKNOWN, "%s", text_string(&draft->text));
    text_free(&draft->text);
}
