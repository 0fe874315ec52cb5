/* Each host thread's place in modelled time, and the one thing that is measured: the program's own code between two
 * calls. Nothing that the emulator takes counts as that: neither our calls, nor waiting for a core, nor waiting for
 * another thread's call, a callback or a kernel that the host can watch. None of this needs the runtime's lock. */
#pragma once

#include <stdbool.h>

#include "runtime/moment.h"

/* Real times of one thread, taken together. */
typedef struct ThreadTimes {
    uint64_t wall_ns, cpu_ns, delay_ns; /* the last is its time in the system's run queue */
} ThreadTimes;

typedef struct HostClock {
    Moment now;
    uint64_t left_at; /* when the thread last went back to the program, on the real clock; 0 if it never has */
    ThreadTimes sample;
    long sleeps;  /* how often it had gone to sleep by then */
    bool polling; /* it was told that work is not done, so how long it takes to ask again is the emulator's doing */
} HostClock;

/* A thread starts. */
void host_clock_begin(HostClock *clock, Moment now);
/* It has waited for another thread to end, and none of that time is its own. */
void host_clock_catch_up(HostClock *clock);
/* The thread comes from the program's code, and goes back to it. */
void host_clock_enter(HostClock *clock);
void host_clock_leave(HostClock *clock);
/* Both at once. */
void host_clock_tick(HostClock *clock);
/* In a forked child. */
void host_clocks_forget_threads(void);

/* How much of a stretch of the program's code, such as a callback, goes on the timeline. */
uint64_t host_code_ns(uint64_t real_ns);

/* These surround work whose effects a thread might wait for without a call. */
void host_signal_begin(void);
void host_signal_end(void);
