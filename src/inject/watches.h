/* What we do at the program's calls of the driver. */
#pragma once

#include "inject/launch.h"

typedef const CUpti_CallbackData Call;

/* Calls that share a row begin with the same parameters. */
typedef struct Watch {
    const char *names; /* an extended glob; the first row that fits is taken */
    Launch (*launch)(Call *call);
    void (*counts)(Call *call); /* first, while it may still run twins */
    void (*before)(Call *call);
    void (*succeeded)(Call *call);
    void (*after)(Call *call);
    bool is_bare;    /* it may come without a context, or destroy it */
    bool is_passive; /* it changes nothing on the GPU, so it need not wait while a twin runs */
} Watch;

/* NULL for a call that we leave alone. */
const Watch *watch_named(const char *name);
/* The driver, within cuInit, called us at this time. */
void watches_note_start(uint64_t start_ns);
