#include "profile/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"
#include "profile/convert.h"
#include "record/job.h"

static bool cannot_write(const char *path, const char *cause, Error *error)
{
    return error_set(error, "cannot write the profile %s: %s", path, cause);
}

static bool is_device(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A draft is named after its `owner`, so that a second try clears away a first that was killed. On failure errno holds
 * the cause. */
static bool create(ProfileDraft *draft, const char *destination, const char *owner)
{
    char *resolved = is_device(destination) ? NULL : realpath(destination, NULL);
    *draft = (ProfileDraft){.destination = resolved ? resolved : alloc_string(destination)};
    struct stat status;
    const bool exists = stat(draft->destination, &status) == 0;
    if (!exists && (errno != ENOENT || !*destination))
        return false;
    if (exists && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    if (exists && access(draft->destination, W_OK) != 0)
        return false;

    const char *slash = strrchr(draft->destination, '/'), *temporary = getenv("TMPDIR");
    const LogProcess own = job_this_process();
    const uint64_t name = hash_bytes(owner, strlen(owner), hash_bytes(own.host, strlen(own.host), 0));
    char *path = is_device(destination)
                     ? string_printf("%s/.lanewise-%016" PRIx64, temporary && *temporary ? temporary : "/tmp", name)
                     : string_printf("%.*s.lanewise-%016" PRIx64, slash ? (int)(slash - draft->destination) + 1 : 0,
                                     draft->destination, name);
    unlink(path);
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        free(path);
        return false;
    }
    close(descriptor);
    draft->path = path;
    return true;
}

bool profile_check_destination(const char *path, Error *error)
{
    ProfileDraft draft;
    char *owner = string_printf("%" PRIx64, job_this_process().image);
    const bool ok =
        create(&draft, path, owner) ||
        error_set(error, "cannot write the profile %s: %s; name another place with -o", path, strerror(errno));
    free(owner);
    profile_draft_free(&draft);
    return ok;
}

bool profile_draft_build(ProfileDraft *draft, const char *destination, const char *log_folder, const ProfileRun *run,
                         Error *error)
{
    Error cause;
    const bool ok = (create(draft, destination, log_folder) || error_set(&cause, "%s", strerror(errno))) &&
                    convert_logs(draft->path, log_folder, run, &draft->tally, &cause);
    if (!ok)
        profile_draft_free(draft);
    return ok || cannot_write(destination, cause.message, error);
}

static bool copy_to_device(int from, const char *device)
{
    const int to = open(device, O_WRONLY | O_CLOEXEC);
    if (to < 0)
        return false;
    char buffer[16384];
    ssize_t got;
    while ((got = read(from, buffer, sizeof buffer)) > 0 && file_write_all(to, buffer, (size_t)got))
        continue;
    close(to);
    return got == 0;
}

/* Those of the file that it replaces, or else what the umask gives a new file. */
static mode_t permissions_for(const char *destination)
{
    struct stat status;
    if (stat(destination, &status) == 0)
        return status.st_mode & 0777;
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static bool move_into_place(ProfileDraft *draft, int descriptor)
{
    fchmod(descriptor, permissions_for(draft->destination)); /* not every file system has permissions */
    /* Some file systems report a full disk only here. */
    if ((fsync(descriptor) != 0 && errno != EINVAL) || rename(draft->path, draft->destination) != 0)
        return false;
    free(draft->path);
    draft->path = NULL;
    return true;
}

bool profile_draft_keep(ProfileDraft *draft, Error *error)
{
    const int descriptor = open(draft->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return cannot_write(draft->destination, strerror(errno), error);
    const bool ok = (is_device(draft->destination) ? copy_to_device(descriptor, draft->destination)
                                                   : move_into_place(draft, descriptor)) ||
                    cannot_write(draft->destination, strerror(errno), error);
    close(descriptor);
    return ok;
}

void profile_draft_free(ProfileDraft *draft)
{
    if (draft->path)
        unlink(draft->path);
    free(draft->path);
    free(draft->destination);
    draft->path = draft->destination = NULL;
}
