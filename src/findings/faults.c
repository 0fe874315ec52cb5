#include "findings/faults.h"

#include "ptx/source.h"

CallFrame place_frame(const FaultPlace *place)
{
    VEC_EACH (frame, place->stack)
        if (frame->file && !ptx_is_system_file(frame->file))
            return *frame;
    return place->stack.count ? place->stack.items[0] : (CallFrame){0};
}

/* Where its own place has no line of the user's, as inside Thrust, the use or the launch serves better. */
CallFrame fault_frame(const Fault *fault)
{
    VEC_EACH (place, fault->places) {
        const CallFrame frame = place_frame(place);
        const bool of_memory = strcmp(place->role, "allocated") == 0 || strcmp(place->role, "freed") == 0;
        if (frame.file && !ptx_is_system_file(frame.file) && (place == fault->places.items || !of_memory))
            return frame;
    }
    return fault->places.count ? place_frame(fault->places.items) : (CallFrame){0};
}

void fault_free(Fault *fault)
{
    VEC_EACH (place, fault->places)
        VEC_FREE(place->stack);
    VEC_FREE(fault->places);
}

void faults_free(Faults *faults)
{
    VEC_EACH (fault, faults->found)
        fault_free(fault);
    VEC_EACH (fault, faults->suppressed)
        fault_free(fault);
    VEC_FREE(faults->found);
    VEC_FREE(faults->suppressed);
    VEC_FREE(faults->notes);
    arena_free(&faults->arena);
}

static int compare_strings(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_frames(CallFrame a, CallFrame b)
{
    const int by_file = compare_strings(a.file, b.file);
    if (by_file || a.line != b.line)
        return by_file ? by_file : (a.line > b.line) - (a.line < b.line);
    return a.file ? 0 : compare_strings(a.function, b.function);
}

static bool is_kernel_race(const Fault *fault)
{
    return kind_infos[fault->kind].tool == TOOL_RACE && fault->places.count > 1;
}

/* The races of one line are one finding, whichever threads they were between. */
static Kind family_of(const Fault *fault)
{
    return is_kernel_race(fault) ? KIND_RACE_IN_WARP : fault->kind;
}

/* 0 for two that fold. */
static int compare_subjects(const Fault *a, const Fault *b)
{
    int order = (int)family_of(a) - (int)family_of(b);
    order = order ? order : compare_frames(fault_frame(a), fault_frame(b));
    order = order ? order : compare_strings(a->kernel, b->kernel);
    if (!order && a->places.count && b->places.count)
        order = compare_frames(place_frame(a->places.items), place_frame(b->places.items));
    if (!order && !fault_frame(a).file && !is_kernel_race(a))
        order = compare_strings(a->message, b->message);
    return order;
}

/* The widest race comes first, since its fix is the one that is needed. */
static int by_subject(const void *left, const void *right)
{
    const Fault *a = left, *b = right;
    const int order = compare_subjects(a, b);
    if (order || a->kind != b->kind)
        return order ? order : (int)b->kind - (int)a->kind;
    return is_kernel_race(a) ? compare_frames(place_frame(&a->places.items[1]), place_frame(&b->places.items[1]))
                             : compare_strings(a->message, b->message);
}

/* A read that runs ahead of the write that it races with finds nothing written. That is the race's doing. */
static bool follows_from_race(const Faults *faults, const Fault *fault)
{
    if (kind_infos[fault->kind].tool != TOOL_INIT || !fault->places.count)
        return false;
    VEC_EACH (race, faults->found)
        for (size_t side = 0; is_kernel_race(race) && side < 2; side++)
            if (compare_strings(race->kernel, fault->kernel) == 0 &&
                compare_frames(place_frame(&race->places.items[side]), place_frame(fault->places.items)) == 0)
                return true;
    return false;
}

/* Keeps the other side of a race, if it is a line that the finding does not show yet. */
static void absorb(Fault *fault, Fault *repeat)
{
    fault->count += repeat->count;
    if (!is_kernel_race(repeat))
        return;
    size_t at = 1;
    for (; at < fault->places.count && fault->places.items[at].has_thread; at++)
        if (compare_frames(place_frame(&fault->places.items[at]), place_frame(&repeat->places.items[1])) == 0)
            return;
    VEC_INSERT(fault->places, at, repeat->places.items[1]);
    VEC_REMOVE(repeat->places, 1);
}

void faults_fold(Faults *faults)
{
    if (!faults->found.count)
        return;
    qsort(faults->found.items, faults->found.count, sizeof(Fault), by_subject);
    VEC_EACH (fault, faults->found)
        if (follows_from_race(faults, fault))
            fault->count = 0;
    size_t kept = 0;
    VEC_EACH (fault, faults->found) {
        Fault *last = kept ? &faults->found.items[kept - 1] : NULL;
        const bool repeats = last && compare_subjects(last, fault) == 0;
        if (repeats)
            absorb(last, fault);
        if (repeats || !fault->count)
            fault_free(fault);
        else
            faults->found.items[kept++] = *fault;
    }
    faults->found.count = kept;
}
