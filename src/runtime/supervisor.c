#include "runtime/supervisor.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "record/settings.h"

enum { MS = 1000000, GUARD_AFTER_NS = 10 * MS, SHOW_AFTER_NS = 1000 * MS, REDRAW_NS = 250 * MS };

static const int SIGNALS[] = {SIGINT, SIGTERM};

static struct {
    VEC(Supervised *) launches;
    bool guarding;
    struct sigaction programs_actions[COUNT_OF(SIGNALS)];
    atomic_int caught;
    pid_t process;
    uint64_t drawn_at; /* 0 while no progress is on the screen */
} state;

static void put_back_actions(void);

static void hold_signal(int number)
{
    if (getpid() == state.process) {
        state.caught = number;
        return;
    }
    put_back_actions(); /* a child has inherited the guard */
    raise(number);
}

static void put_back_actions(void)
{
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction current;
        if (sigaction(SIGNALS[i], NULL, &current) == 0 && current.sa_handler == hold_signal)
            sigaction(SIGNALS[i], &state.programs_actions[i], NULL);
    }
}

static void guard_signals(void)
{
    state.guarding = true;
    state.process = getpid();
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        if (sigaction(SIGNALS[i], NULL, &state.programs_actions[i]) == 0 &&
            state.programs_actions[i].sa_handler != SIG_IGN)
            sigaction(SIGNALS[i], &(struct sigaction){.sa_handler = hold_signal, .sa_flags = SA_RESTART}, NULL);
}

/* 0 unless progress may be drawn. */
static size_t terminal_columns(void)
{
    const char *kind = getenv("TERM");
    struct winsize size;
    if (getenv(ENV_QUIET) || (kind && strcmp(kind, "dumb") == 0) || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
        tcgetpgrp(STDERR_FILENO) != getpgrp())
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

static void add_duration(Text *line, double seconds)
{
    if (seconds < 120)
        text_printf(line, "%.0f s", MAX_OF(seconds, 1));
    else if (seconds < 7200)
        text_printf(line, "%.0f min", seconds / 60);
    else
        text_printf(line, "%.0f h", seconds / 3600);
}

static void draw(const Supervised *launch, uint64_t now, size_t columns)
{
    const double done = (double)launch->progress.blocks_done, blocks = (double)launch->blocks;
    const double seconds = (double)(now - launch->first_seen_at) / 1e9;
    Text line = {0};
    text_printf(&line, "\rlanewise: %.0f of %.0f blocks, ", done, blocks);
    text_add(&line, done > 0 ? "about " : "after ");
    add_duration(&line, done > 0 ? seconds * (blocks - done) / done : seconds);
    char *name = symbol_name(launch->symbol);
    text_printf(&line, "%s, in %s", done > 0 ? " left" : "", name);
    free(name);
    line.length = MIN_OF(line.length, columns);
    text_add(&line, "\033[K");
    file_write_all(STDERR_FILENO, line.bytes, line.length);
    text_free(&line);
    state.drawn_at = now;
}

void supervisor_tick(uint64_t now, bool stalled)
{
    if (!state.launches.count)
        return;
    VEC_EACH (launch, state.launches) {
        if (!(*launch)->first_seen_at)
            (*launch)->first_seen_at = now;
        (*launch)->progress.awaited = stalled;
        if (state.caught)
            (*launch)->progress.interrupt = true;
    }
    const Supervised *oldest = state.launches.items[0];
    const uint64_t age = now - oldest->first_seen_at;
    if (age >= GUARD_AFTER_NS && !state.guarding)
        guard_signals();
    if (age >= SHOW_AFTER_NS && now - state.drawn_at >= REDRAW_NS) {
        const size_t columns = terminal_columns();
        if (columns)
            draw(oldest, now, columns);
    }
}

bool supervisor_sees_polling(void)
{
    VEC_EACH (launch, state.launches)
        if ((*launch)->progress.polling)
            return true;
    return false;
}

void supervisor_add(Supervised *launch)
{
    VEC_PUSH(state.launches, launch);
}

void supervisor_remove(Supervised *launch)
{
    VEC_DROP(state.launches, launch);
    if (state.drawn_at) {
        static const char ERASE[] = "\r\033[K";
        file_write_all(STDERR_FILENO, ERASE, sizeof ERASE - 1);
        state.drawn_at = 0;
    }
    if (state.launches.count || !state.guarding)
        return;
    state.guarding = false;
    put_back_actions();
    const int caught = atomic_exchange(&state.caught, 0);
    if (caught) {
        runtime_flush_output();
        kill(getpid(), caught);
    }
}
