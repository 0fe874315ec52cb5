#include "nvtx/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <regex.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "record/settings.h"

/* The handle of a domain, or of a registered string, is its text. */
typedef struct OpenRange {
    char *name;
    nvtxDomainHandle_t domain;
    nvtxRangeId_t id; /* 0 for one that was pushed */
    uint32_t thread;
    bool selected;
    uint64_t start_ns;
} OpenRange;

typedef VEC(OpenRange) OpenRanges;

static const NvtxHost *_Atomic engine;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OpenRanges open_ranges; /* oldest first */
static nvtxRangeId_t last_id;
static Map handles;
static bool filters;
static regex_t filter;
static _Thread_local uint32_t own_thread;

static uint32_t thread_id(void)
{
    return own_thread ? own_thread : (own_thread = (uint32_t)gettid());
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* The parent logs the ranges that were open. */
static void start_child(void)
{
    VEC_EACH (range, open_ranges)
        free(range->name);
    open_ranges.count = 0;
    own_thread = 0;
    drop_lock();
}

static void set_up(void)
{
    const char *pattern = getenv(ENV_RANGE);
    filters = pattern && regcomp(&filter, pattern, REG_EXTENDED | REG_NOSUB) == 0;
    pthread_atfork(take_lock, drop_lock, start_child);
}

static void set_up_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
}

/* As UTF-8, whatever the program's locale is. */
static void add_wide(Text *text, const wchar_t *wide)
{
    for (; wide && *wide; wide++) {
        const uint32_t code = (uint32_t)*wide < 0x110000 ? (uint32_t)*wide : 0xFFFD;
        const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        text_printf(text, "%c", (int)((trailing ? 0xFF80u >> trailing & 0xFF : 0) | code >> 6 * trailing));
        for (int i = trailing; i--;)
            text_printf(text, "%c", (int)(0x80 | (code >> 6 * i & 0x3F)));
    }
}

static char *name_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    Text name = {0};
    if (domain)
        text_printf(&name, "%s:", (const char *)domain);
    const size_t prefix_length = name.length;
    const int32_t type = attributes ? attributes->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        add_wide(&name, attributes->message.unicode);
    else if ((type == NVTX_MESSAGE_TYPE_ASCII || type == NVTX_MESSAGE_TYPE_REGISTERED) && attributes->message.ascii)
        text_add(&name, attributes->message.ascii);
    if (name.length == prefix_length)
        text_add(&name, "(unnamed)");
    return name.bytes;
}

/* Frees the range's name. */
static void record(EventKind kind, const OpenRange *range, uint64_t end_ns)
{
    LogWriter *log = engine->log();
    if (log)
        log_event(log, &(LogEvent){.kind = kind,
                                   .name = log_name(log, range->name),
                                   .thread = range->thread,
                                   .device = LOG_UNKNOWN,
                                   .stream = LOG_UNKNOWN,
                                   .correlation = kind == EVENT_RANGE && !range->id ? LOG_UNKNOWN : 0,
                                   .site = LOG_UNKNOWN,
                                   .start_ns = range->start_ns,
                                   .duration_ns = end_ns - MIN_OF(end_ns, range->start_ns)});
    free(range->name);
}

static OpenRange begin(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    char *name = name_of(domain, attributes);
    return (OpenRange){
        name, domain, 0, thread_id(), filters && regexec(&filter, name, 0, NULL, 0) == 0, engine->now_ns()};
}

static bool is_on_stack(const OpenRange *range, nvtxDomainHandle_t domain)
{
    return !range->id && range->thread == thread_id() && range->domain == domain;
}

/* Under the lock. */
static int stack_depth(nvtxDomainHandle_t domain)
{
    int depth = 0;
    VEC_EACH (range, open_ranges)
        depth += is_on_stack(range, domain);
    return depth;
}

/* Ends the range with this id, or for 0 the thread's innermost. Gives the depth of that one, or -1. */
static int end_range(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    OpenRange ended = {0};
    take_lock();
    for (size_t i = open_ranges.count; !ended.name && i--;)
        if (id ? open_ranges.items[i].id == id : is_on_stack(&open_ranges.items[i], domain)) {
            ended = open_ranges.items[i];
            VEC_REMOVE(open_ranges, i);
        }
    const int depth = ended.name ? stack_depth(domain) : -1;
    drop_lock();
    if (ended.name)
        record(EVENT_RANGE, &ended, engine->now_ns());
    return depth;
}

static void domain_mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    const OpenRange mark = begin(domain, attributes);
    record(EVENT_MARK, &mark, mark.start_ns);
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    OpenRange range = begin(domain, attributes);
    take_lock();
    range.id = ++last_id;
    VEC_PUSH(open_ranges, range);
    drop_lock();
    return range.id;
}

static void domain_end(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    if (id)
        end_range(domain, id);
}

static int domain_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    const OpenRange range = begin(domain, attributes);
    take_lock();
    const int depth = stack_depth(domain);
    VEC_PUSH(open_ranges, range);
    drop_lock();
    return depth;
}

static int domain_pop(nvtxDomainHandle_t domain)
{
    return end_range(domain, 0);
}

static void *handle_for(const char *text)
{
    if (!text)
        return NULL;
    take_lock();
    uint64_t *entry = map_entry(&handles, text, strlen(text));
    if (!*entry)
        *entry = (uintptr_t)alloc_string(text);
    void *handle = (void *)(uintptr_t)*entry;
    drop_lock();
    return handle;
}

static void *handle_for_wide(const wchar_t *wide)
{
    Text text = {0};
    add_wide(&text, wide);
    void *handle = handle_for(text.bytes);
    text_free(&text);
    return handle;
}

#define NARROW(text)                                                    \
    &(nvtxEventAttributes_t)                                            \
    {                                                                   \
        .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text) \
    }
#define WIDE(text)                                                          \
    &(nvtxEventAttributes_t)                                                \
    {                                                                       \
        .messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = (text) \
    }

// clang-format off
static void mark(const nvtxEventAttributes_t *attributes) { domain_mark(NULL, attributes); }
static void mark_narrow(const char *text) { mark(NARROW(text)); }
static void mark_wide(const wchar_t *text) { mark(WIDE(text)); }
static nvtxRangeId_t start(const nvtxEventAttributes_t *attributes) { return domain_start(NULL, attributes); }
static nvtxRangeId_t start_narrow(const char *text) { return start(NARROW(text)); }
static nvtxRangeId_t start_wide(const wchar_t *text) { return start(WIDE(text)); }
static void end(nvtxRangeId_t id) { domain_end(NULL, id); }
static int push(const nvtxEventAttributes_t *attributes) { return domain_push(NULL, attributes); }
static int push_narrow(const char *text) { return push(NARROW(text)); }
static int push_wide(const wchar_t *text) { return push(WIDE(text)); }
static int pop(void) { return domain_pop(NULL); }
static void *register_narrow(nvtxDomainHandle_t domain, const char *text) { (void)domain; return handle_for(text); }
static void *register_wide(nvtxDomainHandle_t domain, const wchar_t *text) { (void)domain; return handle_for_wide(text); }
// clang-format on

#define CALL(module, name, function)                                                          \
    {                                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} calls[] = {
    CALL(CORE, MarkEx, mark),
    CALL(CORE, MarkA, mark_narrow),
    CALL(CORE, MarkW, mark_wide),
    CALL(CORE, RangeStartEx, start),
    CALL(CORE, RangeStartA, start_narrow),
    CALL(CORE, RangeStartW, start_wide),
    CALL(CORE, RangeEnd, end),
    CALL(CORE, RangePushEx, push),
    CALL(CORE, RangePushA, push_narrow),
    CALL(CORE, RangePushW, push_wide),
    CALL(CORE, RangePop, pop),
    CALL(CORE2, DomainMarkEx, domain_mark),
    CALL(CORE2, DomainRangeStartEx, domain_start),
    CALL(CORE2, DomainRangeEnd, domain_end),
    CALL(CORE2, DomainRangePushEx, domain_push),
    CALL(CORE2, DomainRangePop, domain_pop),
    CALL(CORE2, DomainRegisterStringA, register_narrow),
    CALL(CORE2, DomainRegisterStringW, register_wide),
    CALL(CORE2, DomainCreateA, handle_for),
    CALL(CORE2, DomainCreateW, handle_for_wide),
};

int nvtx_attach(const void *get_export_table, const NvtxHost *host)
{
    const NvtxExportTableCallbacks *exported = ((NvtxGetExportTableFunc_t)get_export_table)(NVTX_ETID_CALLBACKS);
    if (!exported)
        return 0;
    set_up_once();
    engine = host;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (exported->GetModuleFunctionTable(calls[i].module, &table, &size) && calls[i].id < size &&
            table[calls[i].id])
            *table[calls[i].id] = calls[i].function;
    }
    return 1;
}

bool nvtx_selects_launch(void)
{
    set_up_once();
    if (!filters)
        return true;
    bool selected = false;
    take_lock();
    VEC_EACH (range, open_ranges)
        selected |= range->selected && (range->id || range->thread == thread_id());
    drop_lock();
    return selected;
}

void nvtx_finish(void)
{
    take_lock();
    OpenRanges left = open_ranges;
    open_ranges = (OpenRanges){0};
    drop_lock();
    for (size_t i = left.count; i--;)
        record(EVENT_RANGE, &left.items[i], engine->now_ns());
    VEC_FREE(left);
}
