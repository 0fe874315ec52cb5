/* A twin runs while nothing else does: no other thread of the program starts work or changes memory, and the
 * context is idle. Waiting for that must never hang a program whose running work waits for what comes next. */
#pragma once

#include "inject/context.h"

/* Around each of the program's calls that starts work or changes memory. They nest. */
void quiet_call_begins(void);
void quiet_call_ends(void);

/* Work has been queued that may wait for something else. From now on our waits have a limit. */
void quiet_expect_waits(void);
/* How long to wait for such work. It is short once a wait has run out. */
uint64_t quiet_patience_ns(void);
void quiet_lose_patience(void);

/* +1 and -1 as stream captures begin and end. Synchronizing would ruin one. */
void quiet_count_captures(int change);
bool quiet_any_capture(void);

/* For each launch. */
void quiet_note_stream(Context *context, CUstream stream);
/* Whether the stream that was launched in before this one is still at work. Waiting would undo their overlap. */
bool quiet_would_undo_overlap(const Context *context);

/* Keeps other threads out until quiet_end, and waits for the context's work. */
bool quiet_begin(const Context *context, Error *error);
void quiet_end(void);
