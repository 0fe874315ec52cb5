/* A new thread starts at its creator's modelled time, and a join catches up with it. Without these two, its place
 * would depend on how far the emulator had got with the other threads' work. */
#include <dlfcn.h>

#include "runtime/entry/entries.h"
#include "runtime/runtime.h"

typedef int ThreadCreate(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef int ThreadJoin(pthread_t, void **);

typedef struct Birth {
    void *(*main)(void *);
    void *argument;
    Moment at;
} Birth;

static void *begin_thread(void *closure)
{
    const Birth birth = *(Birth *)closure;
    free(closure);
    host_clock_begin(&caller.clock, birth.at);
    void *result = birth.main(birth.argument);
    host_clock_tick(&caller.clock);
    return result;
}

/* Only the first call asks the loader, whose lock a library's constructor may hold. */
static void *behind(void *_Atomic *known, const char *symbol)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, symbol);
    return *known;
}

static bool is_first_wrapper(void)
{
    Dl_info first, own;
    return dladdr(dlsym(RTLD_DEFAULT, "pthread_create"), &first) && dladdr((void *)begin_thread, &own) &&
           first.dli_fbase == own.dli_fbase;
}

/* A sanitizer that comes before us has not yet set up the thread in which begin_thread runs. AddressSanitizer copes
 * with that, and ThreadSanitizer crashes. */
static bool may_wrap(void)
{
    static _Atomic int known; /* 1 plus the answer */
    if (!known)
        known = 1 + (is_first_wrapper() || dlsym(RTLD_DEFAULT, "__asan_init"));
    return known == 2;
}

static bool runs_program(void)
{
    return caller.clock.left_at && !caller.call.entry;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *), void *argument)
{
    static void *_Atomic next;
    ThreadCreate *create = (ThreadCreate *)behind(&next, "pthread_create");
    Birth *birth = runs_program() && may_wrap() ? malloc(sizeof *birth) : NULL;
    if (!birth)
        return create(thread, attributes, main, argument);
    host_clock_enter(&caller.clock);
    *birth = (Birth){main, argument, caller.clock.now};
    const int failure = create(thread, attributes, begin_thread, birth);
    if (failure)
        free(birth);
    host_clock_leave(&caller.clock);
    return failure;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int pthread_join(pthread_t thread, void **result)
{
    static void *_Atomic next;
    const bool is_timed = runs_program();
    if (is_timed)
        host_clock_tick(&caller.clock);
    const int failure = ((ThreadJoin *)behind(&next, "pthread_join"))(thread, result);
    if (is_timed)
        host_clock_catch_up(&caller.clock);
    return failure;
}
