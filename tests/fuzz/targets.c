#include "fuzz/targets.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"

const FuzzTarget *fuzz_target_for(const char *word)
{
    static const FuzzTarget targets[] = {
        {"text", fuzz_text, NULL},
        {"binary", fuzz_binary, NULL},
        {"log", fuzz_log, fuzz_sample_log},
        {"database", fuzz_database, NULL},
        {"rows", fuzz_rows, NULL},
        {"data", fuzz_data, NULL},
        {"model", fuzz_model, fuzz_sample_model},
    };
    const size_t length = strcspn(word, "-");
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strlen(targets[i].name) == length && strncmp(targets[i].name, word, length) == 0)
            return &targets[i];
    return NULL;
}

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *fuzz_path(const char *name)
{
    if (!folder) {
        folder = string_printf("%s/lanewise-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        if (!mkdtemp(folder))
            abort();
        atexit(remove_folder);
    }
    return string_printf("%s/%s", folder, name);
}

void fuzz_write(const char *path, const void *bytes, size_t size)
{
    remove(path); /* some file systems flush a file that replaces another */
    if (!file_replace(path, bytes, size, &(Error){0}))
        abort();
}
