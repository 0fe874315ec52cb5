#include "runtime/entry/entries.h"

#include <ctype.h>
#include <string.h>

#define ENTRY(name, version, needs, per_thread, function) \
    Implementation api_##function;                        \
    static Word door_##name##_##version(Word first, ...) DOOR_BODY(ENTRY_##name##_##version)
// NOLINTBEGIN(readability-redundant-declaration): many entries share an implementation
#include "runtime/entry/runtime.def"

#include "runtime/entry/driver.def"
// NOLINTEND(readability-redundant-declaration)
#undef ENTRY

Door *const lanewise_doors[ENTRY_COUNT] = {
#define ENTRY(name, version, needs, per_thread, function) door_##name##_##version,
#include "runtime/entry/runtime.def"

#include "runtime/entry/driver.def"
#undef ENTRY
};

_Static_assert(ENTRY_COUNT - MOST_ENTRIES <= 0, "raise MOST_ENTRIES");

static const Entry entries[ENTRY_COUNT] = {
#define ENTRY(name, version, needs, per_thread, function) \
    {#name,                                               \
     api_##function,                                      \
     ENTRY_##name##_##version,                            \
     version,                                             \
     NEEDS_##needs,                                       \
     per_thread,                                          \
     ENTRY_##name##_##version >= RUNTIME_ENTRY_COUNT},
#include "runtime/entry/runtime.def"

#include "runtime/entry/driver.def"
#undef ENTRY
};

/* The surplus words lie in the caller's frame, where a sanitizer has its guard zones. */
__attribute__((no_sanitize("address", "thread"))) Word lanewise_call(uint32_t entry, const void *return_address,
                                                                     Word first, va_list rest)
{
    Word words[CALL_WORDS] = {first};
    for (int i = 1; i < CALL_WORDS; i++)
        words[i] = va_arg(rest, Word);
    return gate_pass(&entries[entry], return_address, words);
}

/* 1 for "cuMemAlloc", 2 for "cuMemAlloc_v2", and 0 if the entry is not a form of this name. */
static int revision_of(const Entry *entry, const char *name)
{
    const size_t length = strlen(name);
    if (strncmp(entry->name, name, length) != 0)
        return 0;
    const char *suffix = entry->name + length;
    if (suffix[0] == '_' && suffix[1] == 'v' && isdigit((unsigned char)suffix[2]))
        return suffix[2] - '0';
    return suffix[0] == '\0' || suffix[0] == '_';
}

Door *driver_door(const char *name, uint32_t version, bool per_thread)
{
    Door *best = NULL;
    int best_revision = 1;
    /* A per-thread twin follows its plain entry, and so replaces it. */
    for (uint32_t i = RUNTIME_ENTRY_COUNT; i < ENTRY_COUNT; i++) {
        const int revision = revision_of(&entries[i], name);
        if (revision >= best_revision && entries[i].version <= version && (per_thread || !entries[i].per_thread)) {
            best = lanewise_doors[i];
            best_revision = revision;
        }
    }
    return best;
}
