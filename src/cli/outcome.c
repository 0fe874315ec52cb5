#include "cli/outcome.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/options.h"
#include "profile/draft.h"
#include "record/log.h"
#include "record/settings.h"
#include "report/report.h"

/* What came of writing the profile. */
typedef struct Saved {
    ProfileTally tally;
    Profile *profile;  /* loaded, if there is a report to print */
    bool earlier_kept; /* since nothing ran */
    bool shows_work, written;
} Saved;

static bool note_if_alive(void *found, const LogProcess *process, Error *error)
{
    (void)error;
    *(bool *)found |= !process->is_companion && process_is_alive((pid_t)process->pid);
    return true;
}

bool outcome_cuda_still_runs(const char *log_folder)
{
    bool found = false;
    log_read(log_folder, &(LogVisitor){.self = &found, .process = note_if_alive}, &(Error){0});
    return found;
}

/* Why the profile may not be of the whole program, or NULL. */
static char *early_end_warning(const Outcome *outcome)
{
    if (outcome->end.timed_out)
        return alloc_string("the program was stopped at the --timeout, so only what ran until then is shown");
    if (outcome->end.signal)
        return string_printf("the program was killed by signal %d (%s), so only what ran until then is shown",
                             outcome->end.signal, strsignal(outcome->end.signal));
    if (child_any_left() && outcome_cuda_still_runs(outcome->log_folder))
        return alloc_string("the program ended while a process that it started was still using CUDA, so later launches "
                            "are missing; make it wait for its children");
    return NULL;
}

static void explain_no_cuda(const Outcome *outcome)
{
    const char *program = outcome->command[0];
    if (outcome->end.timed_out || outcome->end.signal)
        cli_say("%s %s before any CUDA call, so no profile was written", program,
                outcome->end.timed_out ? "reached the --timeout" : "was killed");
    else if (outcome->end.status)
        cli_say(
            "%s failed (status %d) and made no CUDA call, so no profile was written; check that it works on its own",
            program, outcome->end.status);
    else
        cli_say("%s made no CUDA call, so no profile was written; give a program built with nvcc, a .cu file, or a "
                "script that starts one and passes on its environment",
                program);
}

static bool say_if_serious(void *self, const LogNote *note, Error *error)
{
    (void)self, (void)error;
    if (note->level >= NOTE_FAULT)
        cli_say("%s", note->message);
    return true;
}

/* For when no report shows them. */
static void say_serious_notes(const Outcome *outcome, const char *warning)
{
    Error error;
    log_read(outcome->log_folder, &(LogVisitor){.note = say_if_serious}, &error);
    if (warning)
        cli_say("%s", warning);
}

static void explain_no_launch(const Outcome *outcome, const Saved *saved, const char *warning)
{
    say_serious_notes(outcome, warning);
    if (saved->tally.refusals || saved->tally.faults || warning || outcome->quiet) {
        if (saved->earlier_kept && !saved->tally.refusals && !outcome->quiet)
            cli_say("the earlier %s was kept, since no kernel ran", outcome->output);
        return;
    }
    char *kept = saved->earlier_kept ? string_printf("; the earlier %s was kept", outcome->output) : alloc_string("");
    if (outcome->start_paused)
        cli_say("no kernel was recorded; with --start-paused, the program must call cudaProfilerStart%s", kept);
    else if (outcome->kernel_filter)
        cli_say("no kernel that matches --kernel '%s' was launched (`lanewise inspect` lists the names)%s",
                outcome->kernel_filter, kept);
    else
        cli_say("%s used CUDA but launched no kernel%s", outcome->command[0], kept);
    free(kept);
}

static bool holds_a_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* Copies count for a program that went well with no kernel at all, such as a test of bandwidth. */
static bool shows_work(const Outcome *outcome, const ProfileRun *run, const ProfileTally *tally)
{
    return tally->launches ||
           (tally->copies && !run->exit_status && !tally->faults && !tally->refusals && !outcome->kernel_filter);
}

static bool save(const Outcome *outcome, const ProfileRun *run, const char *path, Saved *saved, Error *error)
{
    ProfileDraft draft = {0};
    if (!profile_draft_build(&draft, path, outcome->log_folder, run, error))
        return false;
    saved->tally = draft.tally;
    saved->shows_work = shows_work(outcome, run, &draft.tally);
    saved->earlier_kept = !saved->shows_work && !outcome->is_rank && holds_a_file(path);
    Error unread;
    if (saved->shows_work && !outcome->quiet && !outcome->is_rank && !saved->profile) {
        saved->profile = profile_load_history((const char *[]){draft.path}, 1, &unread);
        if (!saved->profile)
            cli_say("%s", unread.message);
    }
    /* A rank that did nothing still replaces its file, which would else be merged with the others' new ones. */
    const bool is_wanted = outcome->is_rank || (draft.tally.processes && !saved->earlier_kept);
    const bool ok = !is_wanted || profile_draft_keep(&draft, error);
    saved->written = is_wanted && ok;
    profile_draft_free(&draft);
    return ok;
}

/* Saves the profile wherever there is room, so that the run is not lost. Returns its path, or NULL. */
static char *rescue(const Outcome *outcome, const ProfileRun *run, Saved *saved)
{
    const char *const folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        char *path = string_printf("%s/lanewise-XXXXXX.lw", folders[i]);
        const int descriptor = mkstemps(path, strlen(".lw"));
        if (descriptor >= 0) {
            close(descriptor);
            Error error;
            if (save(outcome, run, path, saved, &error) && holds_a_file(path))
                return path;
            unlink(path);
        }
        free(path);
    }
    return NULL;
}

static void tell_as_rank(const Outcome *outcome, const char *path, const char *warning)
{
    say_serious_notes(outcome, outcome_speaks(outcome) ? warning : NULL);
    if (outcome_speaks(outcome) && !outcome->quiet)
        cli_say("each rank writes its own profile, such as %s; give them all to `lanewise report`", path);
}

static void tell(const Outcome *outcome, const Saved *saved, const char *path, const char *warning)
{
    Error error; /* with standard error gone there is nobody to tell, and the profile is safe */
    if (outcome->is_rank)
        tell_as_rank(outcome, path, warning);
    else if (!saved->tally.processes)
        explain_no_cuda(outcome);
    else if (!saved->shows_work)
        explain_no_launch(outcome, saved, warning);
    else if (saved->profile)
        report_print(saved->profile, &(ReportOptions){.summary_of = path}, stderr, &error);
    else
        say_serious_notes(outcome, warning);
}

static ProfileRun run_of(const Outcome *outcome, uint32_t exit_status, const char *warning)
{
    return (ProfileRun){.command = (const char *const *)outcome->command,
                        .directory = outcome->directory,
                        .exit_status = exit_status,
                        .warning = warning,
                        .is_rank = outcome->is_rank,
                        .rank = outcome->rank};
}

bool outcome_save_unfinished(const Outcome *outcome, const char *warning, bool *written, Error *error)
{
    Outcome silent = *outcome;
    silent.quiet = true;
    const ProfileRun run = run_of(outcome, LOG_UNKNOWN, warning);
    Saved saved = {0};
    const bool ok = save(&silent, &run, outcome->output, &saved, error);
    *written = saved.written;
    return ok;
}

int outcome_conclude(const Outcome *outcome)
{
    char *warning = early_end_warning(outcome);
    const ProfileRun run = run_of(outcome, (uint32_t)outcome->end.status, warning);
    Saved saved = {0};
    Error error;
    const bool ok = save(outcome, &run, outcome->output, &saved, &error);
    char *rescued = ok ? NULL : rescue(outcome, &run, &saved);
    if (ok || rescued)
        tell(outcome, &saved, ok ? outcome->output : rescued, warning);
    if (rescued)
        cli_say("%s; the profile is in %s instead", error.message, rescued);
    else if (!ok)
        cli_say("%s; make room, or name another place with -o", error.message);
    if (saved.profile)
        profile_free(saved.profile);
    free(rescued);
    free(warning);
    return ok && !saved.tally.refusals ? outcome->end.status : EXIT_OWN_FAILURE;
}
