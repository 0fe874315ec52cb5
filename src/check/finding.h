/* Reports findings from inside the checked program. Everything here is thread-safe. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "base/warp.h"
#include "check/kinds.h"
#include "record/log.h"

/* Starts afresh, with the log that findings go to. */
void findings_open(LogWriter *log);
/* Logs how often each finding has been seen, where that has changed. */
void findings_flush(void);
/* A limit of the checker that this run has met. Repeats are dropped. */
void findings_warn(const char *message);

/* A call stack in the form of check/wire.h. Equal ones are the same pointer, which stays valid. */
typedef const char *Trace;

Trace trace_of_site(uint32_t site);
void trace_add_frame(Text *frames, const char *file, uint32_t line, const char *function);
Trace trace_of_frames(const Text *frames);

/* A finding that is being written. */
typedef struct Draft {
    Text text;
    Kind kind;
    uint32_t id;
} Draft;

/* Findings of one kind with the same two subjects fold into one. Counts this one, and returns true only if it is the
 * first and its tool is in use. The caller must then go on to draft_say, any details, and draft_submit. */
bool draft_open(Draft *draft, Kind kind, const void *subject, const void *other);
/* `kernel` is a symbol, or NULL. */
void draft_say(Draft *draft, const char *kernel, const char *format, ...) PRINTF_LIKE(3, 4);
/* The first place is the finding's own. `thread` and `block` may be NULL. A NULL trace adds nothing. */
void draft_place(Draft *draft, const char *role, Trace trace, const Dim3 *thread, const Dim3 *block);
/* The memory concerned. `name` may be NULL. */
void draft_memory(Draft *draft, const char *kind, const char *name, uint64_t address, uint64_t bytes);
void draft_submit(Draft *draft);
