/* A process may end without running its exit handlers: Python's forked workers call _exit, and a pool ends them with
 * SIGTERM. Its last launches are logged first. The library is preloaded, and wraps _exit and exec for that. */
#pragma once

/* For the signals that would end the program, where it has no handler of its own. */
void endings_catch_signals(void);
