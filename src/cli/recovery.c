#include "cli/recovery.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "record/job.h"

#define NOTE_NAME "run"

enum { NOTE_BYTES_LIMIT = 16 << 20, POLL_US = 10000, POLLS_FOR_PROGRAM = 300, POLLS_FOR_GUARD = 6000 };

/* The note is these strings and then the command's words, each followed by a NUL. */
enum {
    FIELD_WRITER,
    FIELD_HOST,
    FIELD_OWNER,
    FIELD_GUARD,
    FIELD_RANK,
    FIELD_OUTPUT,
    FIELD_STAMP,
    FIELD_FOLDER,
    FIELDS
};

typedef struct Note {
    Text text;
    VEC(char *) fields; /* then NULL */
} Note;

/* It changes when the file is replaced. */
static char *stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return alloc_string("");
    return string_printf("%ju %jd.%ld", (uintmax_t)status.st_ino, (intmax_t)status.st_mtime, status.st_mtim.tv_nsec);
}

void recovery_prepare(const Workspace *workspace, const Outcome *outcome)
{
    char *stamp = stamp_of(outcome->output), *folder = getcwd(NULL, 0);
    Text text = {0};
    text_printf(&text, "%s%c%s%c%d%c%d%c%u%c%s%c%s%c%s%c", LW_VERSION, 0, job_this_process().host, 0, (int)getpid(), 0,
                (int)workspace->guard, 0, outcome->is_rank ? outcome->rank : LOG_UNKNOWN, 0, outcome->output, 0, stamp,
                0, folder ? folder : "/", 0);
    for (char *const *word = outcome->command; *word; word++)
        text_append(&text, *word, strlen(*word) + 1);
    char *path = string_printf("%s/" NOTE_NAME, workspace->folder);
    file_replace(path, text.bytes, text.length, &(Error){0}); /* the run can do without */
    free(path);
    text_free(&text);
    free(folder);
    free(stamp);
}

/* The note says where to write and the logs what to read, so nobody else may have had a hand in them. */
static bool is_private(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* It needs freeing either way. */
static bool read_note(const char *folder, Note *note)
{
    *note = (Note){0};
    char *path = string_printf("%s/" NOTE_NAME, folder);
    const bool found = is_private(folder) && file_read(path, NOTE_BYTES_LIMIT, &note->text, &(Error){0});
    free(path);
    for (size_t at = 0; found && at < note->text.length; at += strlen(note->text.bytes + at) + 1)
        VEC_PUSH(note->fields, note->text.bytes + at);
    VEC_PUSH(note->fields, NULL);
    return note->fields.count > FIELDS + 1;
}

static void note_free(Note *note)
{
    text_free(&note->text);
    VEC_FREE(note->fields);
}

static uint32_t number_in(const Note *note, size_t field)
{
    return (uint32_t)strtoul(note->fields.items[field], NULL, 10);
}

static RunState state_of(const Note *note)
{
    if (strcmp(note->fields.items[FIELD_HOST], job_this_process().host) != 0)
        return RUN_ELSEWHERE;
    if (process_is_alive((pid_t)number_in(note, FIELD_OWNER)))
        return RUN_GOING;
    for (int poll = 0; poll < POLLS_FOR_GUARD; poll++, usleep(POLL_US))
        if (!process_is_alive((pid_t)number_in(note, FIELD_GUARD)))
            return RUN_ABANDONED;
    return RUN_GOING;
}

RunState recovery_state(const char *folder)
{
    Note note;
    const RunState state = read_note(folder, &note) ? state_of(&note) : RUN_NONE;
    note_free(&note);
    return is_private(folder) ? state : RUN_NONE;
}

static char *path_from(const char *folder, const char *path)
{
    return *path == '/' || !folder ? alloc_string(path) : string_printf("%s/%s", folder, path);
}

static bool is_superseded(const Note *note)
{
    char *path = path_from(note->fields.items[FIELD_FOLDER], note->fields.items[FIELD_OUTPUT]), *stamp = stamp_of(path);
    const bool superseded = *stamp && strcmp(stamp, note->fields.items[FIELD_STAMP]) != 0;
    free(stamp);
    free(path);
    return superseded;
}

static bool save(const Note *note, const char *folder, const char *output, char **path, Error *error)
{
    char *const *fields = note->fields.items;
    if (strcmp(fields[FIELD_WRITER], LW_VERSION) != 0)
        return error_set(error, "only lanewise %s can read the logs in %s", fields[FIELD_WRITER], folder);
    if (!output && is_superseded(note))
        return error_set(error, "%s has been written since the run in %s began; name another file with -o",
                         fields[FIELD_OUTPUT], folder);
    *path = output ? alloc_string(output) : path_from(fields[FIELD_FOLDER], fields[FIELD_OUTPUT]);
    const uint32_t rank = number_in(note, FIELD_RANK);
    const Outcome outcome = {.command = fields + FIELDS,
                             .directory = fields[FIELD_FOLDER],
                             .log_folder = folder,
                             .output = *path,
                             .is_rank = rank != LOG_UNKNOWN,
                             .rank = rank};
    bool written = false;
    const bool ok =
        outcome_save_unfinished(&outcome, "lanewise was killed, so only what ran until then is shown", &written, error);
    if (!written) {
        free(*path);
        *path = NULL;
    }
    return ok;
}

bool recovery_save(const char *folder, const char *output, char **path, Error *error)
{
    *path = NULL;
    Note note;
    const bool ok = read_note(folder, &note)
                        ? save(&note, folder, output, path, error)
                        : error_set(error, "%s is not a folder that a `lanewise run` of yours left behind", folder);
    note_free(&note);
    return ok;
}

bool recovery_take_over(const char *folder)
{
    /* The program has had SIGTERM, and an engine may yet log the launch that it was running. */
    for (int poll = 0; poll < POLLS_FOR_PROGRAM && outcome_cuda_still_runs(folder); poll++)
        usleep(POLL_US);
    Note note;
    char *path = NULL;
    const bool done =
        !read_note(folder, &note) || is_superseded(&note) || save(&note, folder, NULL, &path, &(Error){0});
    free(path);
    note_free(&note);
    return done;
}
