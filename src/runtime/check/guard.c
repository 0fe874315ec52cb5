#include "runtime/check/guard.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "runtime/check/window.h"

enum { SMALL_BYTES = 64 << 10, CHUNK_HEADER_BYTES = 16 };

static struct sigaction programs_action;

typedef struct Fault {
    const Object *object;
    int64_t offset;
    bool writes;
    uintptr_t instruction;
    Trace trace;
} Fault;

bool guard_covers(const Object *object)
{
    return object_is_host_visible(object) && !object->freed && checking_for(TOOL_HOST);
}

/* A system call on a closed page fails instead of faulting. So the page that a large buffer's pending part shares with
 * its neighbour, which the program may be writing out, stays open. */
static void close_runs(const Object *object, const Runs *runs, int access)
{
    if (!runs->count)
        return;
    const uint64_t page = (uint64_t)getpagesize();
    uint64_t low = runs->items[0].low, high = runs->items[runs->count - 1].high;
    if (object->size > SMALL_BYTES) {
        low = ROUND_UP(low, page);
        high = high == object->size ? high : high / page * page;
    }
    window_protect(object, low, high, access);
}

static bool close_reads(void *self, const Pending *pending, const Footprint *footprint)
{
    (void)self;
    if (!pending->footprints.signals_host)
        close_runs(footprint->object, &footprint->runs[CONTACT_READ], PROT_READ);
    return false;
}

static bool close_writes(void *self, const Pending *pending, const Footprint *footprint)
{
    (void)self;
    for (Contact contact = CONTACT_WRITE; !pending->footprints.signals_host && contact < CONTACT_KINDS; contact++)
        close_runs(footprint->object, &footprint->runs[contact], PROT_NONE);
    return false;
}

/* Closing pages to writes opens them to reads, so it is redone for the latest work that wrote there. */
static bool close_latest_writes(void *self, const Pending *pending, const Footprint *footprint)
{
    close_writes(self, pending, footprint);
    return footprint->runs[CONTACT_WRITE].count || footprint->runs[CONTACT_SIGNAL].count;
}

void guard_close(const Pending *pending)
{
    bool installed = false;
    VEC_EACH (footprint, pending->footprints.objects) {
        if (!guard_covers(footprint->object))
            continue;
        if (!installed)
            guard_install();
        installed = true;
        close_reads(NULL, pending, footprint);
        pending_visit(footprint->object, close_latest_writes, NULL);
    }
}

void guard_reopen(const Object *object)
{
    window_protect(object, 0, object->size, PROT_READ | PROT_WRITE);
    pending_visit(object, close_reads, NULL);
    pending_visit(object, close_writes, NULL);
}

static bool report_early_access(void *self, const Pending *pending, const Footprint *footprint)
{
    const Fault *fault = self;
    for (Contact contact = CONTACT_KINDS; contact-- > (fault->writes ? CONTACT_READ : CONTACT_WRITE);) {
        const Run *run = runs_find(&footprint->runs[contact], (uint64_t)fault->offset, (uint64_t)fault->offset + 1);
        if (!run || pending->footprints.signals_host)
            continue;
        Draft draft;
        if (!draft_open(&draft, KIND_EARLY_ACCESS, fault->trace, NULL))
            return true;
        char *memory = object_describe(fault->object);
        draft_say(&draft, pending->kernel, "The host %s byte %lld of %s without waiting for the %s that %s it.",
                  fault->writes ? "writes" : "reads", (long long)fault->offset, memory, pending_noun(pending),
                  contact == CONTACT_READ ? "reads" : "writes");
        free(memory);
        draft_place(&draft, fault->writes ? "write" : "read", fault->trace, NULL, NULL);
        draft_pending(&draft, pending, run, contact == CONTACT_READ ? "pending read" : "pending write");
        draft_object(&draft, fault->object);
        draft_submit(&draft);
        return true;
    }
    return false;
}

static bool is_in_allocator(uintptr_t instruction)
{
    Dl_info own, allocator;
    return dladdr((void *)instruction, &own) && dladdr(dlsym(RTLD_DEFAULT, "free"), &allocator) &&
           own.dli_fbase == allocator.dli_fbase;
}

/* free() begins with the header just ahead of its pointer, which glibc's reads and AddressSanitizer's updates. */
static void report_forbidden(const Fault *fault)
{
    const Object *object = fault->object;
    const bool frees = fault->offset < 0 && fault->offset >= -CHUNK_HEADER_BYTES && fault->offset % 8 == 0 &&
                       is_in_allocator(fault->instruction);
    const Kind kind = frees                             ? KIND_WRONG_FREE
                      : !object_is_host_visible(object) ? KIND_DEVICE_POINTER
                      : object->freed                   ? KIND_USE_AFTER_FREE
                                                        : KIND_OVERRUN;
    Draft draft;
    if (!draft_open(&draft, kind, fault->trace, NULL))
        return;
    char *memory = object_describe(object);
    if (frees)
        draft_say(&draft, NULL, "The host gives %s to free or delete, which are for its own heap.", memory);
    else
        draft_say(&draft, NULL, "The host %s offset %lld of %s%s.", fault->writes ? "writes" : "reads",
                  (long long)fault->offset, memory, object->freed ? " that has been freed" : "");
    free(memory);
    draft_place(&draft, fault->writes ? "write" : "read", fault->trace, NULL, NULL);
    draft_object(&draft, object);
    draft_submit(&draft);
}

static Fault fault_of(const Object *object, const siginfo_t *info, const ucontext_t *context)
{
#if defined(__x86_64__)
    enum { BY_WRITE = 2 };
    const uintptr_t instruction = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
    const bool writes = context->uc_mcontext.gregs[REG_ERR] & BY_WRITE;
#else
    const uintptr_t instruction = context->uc_mcontext.pc;
    const bool writes = false;
#endif
    void *stack[SITE_FRAMES];
    const size_t depth = (size_t)backtrace(stack, SITE_FRAMES);
    for (size_t i = 0; i < depth; i++)
        if ((uintptr_t)stack[i] == instruction)
            stack[i] = (void *)(instruction + 1); /* a site's frames are return addresses */
    return (Fault){object, (int64_t)((uintptr_t)info->si_addr - object->base), writes, instruction,
                   trace_of_site(log_site(runtime.log, stack, depth))};
}

/* Returns whether the access can be tried again. A forked child only carries on. */
static bool resolve(const Object *object, const siginfo_t *info, const ucontext_t *context)
{
    const uint64_t offset = (uintptr_t)info->si_addr - object->base;
    const bool possible = object_is_host_visible(object) && offset < ROUND_UP(object->size, (uint64_t)getpagesize());
    bool whole = true;
    if (runtime.log) {
        Fault fault = fault_of(object, info, context);
        if (possible && !object->freed)
            whole = pending_visit(object, report_early_access, &fault);
        else
            report_forbidden(&fault);
    }
    if (possible)
        window_protect(object, whole ? 0 : offset, whole ? object->size : offset + 1, PROT_READ | PROT_WRITE);
    return possible;
}

/* The fault is the thread's own, in the program's code or in a call that holds our lock, so any function is safe. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
    Object *object =
        info->si_code > 0 && host_bytes(info->si_addr) != info->si_addr ? object_find((uintptr_t)info->si_addr) : NULL;
    bool resolved = false;
    if (object) {
        const bool locked = caller.call.entry;
        if (!locked)
            runtime_lock();
        resolved = resolve(object, info, context);
        if (!locked)
            runtime_unlock();
        object_release(object);
    }
    if (resolved)
        return;
    if (programs_action.sa_flags & SA_SIGINFO) {
        programs_action.sa_sigaction(signal, info, context);
    } else if (programs_action.sa_handler != SIG_DFL && programs_action.sa_handler != SIG_IGN) {
        programs_action.sa_handler(signal);
    } else {
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(SIGSEGV);
    }
}

void guard_install(void)
{
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, &before);
    if (before.sa_sigaction != on_fault)
        programs_action = before;
}
