#include "record/sites.h"

#include <unwind.h>

#include "base/alloc.h"

/* Beyond these, a stack is unwound each time. */
enum { MOST_STACKS = 1 << 14, MOST_IN_LIST = 256 };

typedef struct Stack {
    struct Stack *next;
    uint32_t site, depth;
    void *addresses[SITE_FRAMES];
    void *const *slots[SITE_FRAMES]; /* where each of the addresses is kept: on x86-64, just above its callee's frame */
} Stack;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *closure)
{
    Stack *stack = closure;
    void *address = (void *)_Unwind_GetIP(frame);
    if (!address)
        return _URC_END_OF_STACK;
    stack->slots[stack->depth] = (void *const *)_Unwind_GetCFA(frame) - 1;
    stack->addresses[stack->depth++] = address;
    return stack->depth < SITE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* From the innermost frame outwards, so that each slot is read only once its frame is known to exist. */
__attribute__((no_sanitize("address", "thread"))) static bool is_current(const Stack *stack, const void *innermost)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        if ((const void *)stack->slots[i] > innermost && *stack->slots[i] != stack->addresses[i])
            return false;
    return true;
}

/* Moves the stack that it finds to the front of its list. */
static const Stack *find(uint64_t *list, const void *innermost, size_t *length)
{
    Stack *first = (Stack *)(uintptr_t)*list;
    for (Stack *stack = first, *before = NULL; stack; before = stack, stack = stack->next, ++*length) {
        if (!is_current(stack, innermost))
            continue;
        if (before) {
            before->next = stack->next;
            stack->next = first;
            *list = (uintptr_t)stack;
        }
        return stack;
    }
    return NULL;
}

static void remember(SiteCache *cache, const Stack *stack, const void *innermost)
{
    pthread_mutex_lock(&cache->lock);
    if (cache->stacks < MOST_STACKS) {
        Stack *kept = arena_copy(&cache->lists.keys, stack, 1, sizeof *stack);
        uint64_t *list = map_entry(&cache->lists, &innermost, sizeof innermost);
        kept->next = (Stack *)(uintptr_t)*list;
        *list = (uintptr_t)kept;
        cache->stacks++;
    }
    pthread_mutex_unlock(&cache->lock);
}

__attribute__((noinline)) uint32_t site_of_caller(SiteCache *cache, LogWriter *log)
{
    const void *innermost = __builtin_frame_address(0);
    static _Thread_local struct LastSite {
        const LogWriter *log;
        const void *innermost;
        const Stack *stack;
    } last; /* a loop of one call takes no lock */
    if (last.stack && last.log == log && last.innermost == innermost && is_current(last.stack, innermost))
        return last.stack->site;
    size_t length = 0;
    pthread_mutex_lock(&cache->lock);
    uint64_t *list = map_find(&cache->lists, &innermost, sizeof innermost);
    const Stack *known = list ? find(list, innermost, &length) : NULL;
    pthread_mutex_unlock(&cache->lock);
    last = (struct LastSite){log, innermost, known};
    if (known)
        return known->site;

    Stack stack = {0};
    _Unwind_Backtrace(add_frame, &stack);
    stack.site = log_site(log, stack.addresses, stack.depth);
    if (length < MOST_IN_LIST && is_current(&stack, innermost))
        remember(cache, &stack, innermost);
    return stack.site;
}
