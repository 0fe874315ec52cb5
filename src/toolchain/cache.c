#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "toolchain/toolchain.h"

/* What is cached shows the user's code, and gets loaded as code. So others may not read it, and a folder that they
 * could have written to is not used. */
static bool make_private(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) || chmod(path, 0700) == 0;
}

/* Whether nobody else could put another folder in the place of one of ours within it. */
static bool guards_its_entries(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return stat(path, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
           (!(status.st_mode & S_IWOTH) || (status.st_mode & S_ISVTX));
}

char *toolchain_cache_folder(const char *name)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    Text path = {0};
    if (caches && *caches == '/')
        text_add(&path, caches);
    else if (home && *home == '/')
        text_printf(&path, "%s/.cache", home);
    else
        return NULL;
    const bool is_guarded = guards_its_entries(path.bytes);
    text_add(&path, "/lanewise");
    if (is_guarded && make_private(path.bytes)) {
        text_printf(&path, "/%s", name);
        if (make_private(path.bytes))
            return path.bytes;
    }
    text_free(&path);
    return NULL;
}

typedef struct CachedFile {
    char *name;
    time_t used;
    size_t size;
} CachedFile;

static int newest_first(const void *left, const void *right)
{
    const CachedFile *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

void toolchain_cache_trim(const char *folder, size_t limit)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    VEC(CachedFile) files = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            VEC_PUSH(files, (CachedFile){alloc_string(entry->d_name), status.st_mtime, (size_t)status.st_size});
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    size_t total = 0;
    VEC_EACH (file, files) {
        if ((total += file->size) > limit)
            unlinkat(dirfd(listing), file->name, 0);
        free(file->name);
    }
    VEC_FREE(files);
    closedir(listing);
}
