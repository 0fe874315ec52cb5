/* The program's calls of CUDA, as events. A call of the runtime API stands for the driver's calls beneath it. */
#pragma once

#include "inject/api.h"
#include "record/events.h"

/* A function of either API whose calls are events. */
typedef struct Traced {
    bool is_traced;
    EventKind kind;
    _Atomic uint32_t name; /* its id in the log, plus 1 once it has one */
} Traced;

/* `name` is CUPTI's, such as "cudaMemcpy_v3020". Calls that only ask for a fact are too many, and cost nothing. */
void trace_classify(const char *name, Traced *function);

/* Around each call of a traced function. They nest. */
void trace_enter(Traced *function, const CUpti_CallbackData *call);
void trace_leave(void);

/* The calling thread's event, for a driver's call within it to add what it knows. Never NULL. */
LogEvent *trace_event(void);
/* We have held the call up until now, and that is an event of its own. */
void trace_restart(void);

/* Logs the calls that have ended. */
void trace_flush(void);
/* The same, and from now on each is logged as it ends. */
void trace_finish(void);
