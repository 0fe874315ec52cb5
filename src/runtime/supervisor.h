/* Looks after launches that take long: shows their progress on a terminal, and lets SIGINT and SIGTERM wait until
 * their partial counts are in the log. The program's signal actions are touched only while such a launch runs. */
#pragma once

#include "runtime/runtime.h"

typedef struct Supervised {
    const char *symbol;
    uint64_t blocks;
    ExecProgress progress;
    uint64_t first_seen_at; /* by a tick */
} Supervised;

void supervisor_add(Supervised *launch);
/* Call once the launch is logged. After the last one, a signal that was held back takes effect. */
void supervisor_remove(Supervised *launch);
/* Whether a launch has been seen to wait for a value, whatever its code promised. */
bool supervisor_sees_polling(void);
/* Call some tens of times a second while launches run. `stalled` says that the host waits, and that no other work
 * could end a kernel's spin-wait. */
void supervisor_tick(uint64_t now, bool stalled);
