#include "report/sarif_path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "ptx/source.h"

static bool exists_in(const char *folder, size_t folder_length, const char *name)
{
    char *path = string_printf("%.*s/%s", (int)folder_length, folder, name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

char *repository_root(const char *folder)
{
    char *root = realpath(folder ? folder : ".", NULL);
    if (!root)
        return alloc_string(folder ? folder : ".");
    for (char *end = root + strlen(root); !folder && end && end > root; end = memrchr(root, '/', (size_t)(end - root)))
        if (exists_in(root, (size_t)(end - root), ".git")) {
            *end = '\0';
            break;
        }
    return root;
}

/* Each part after a slash, with no empty or dotted parts, as in /build/../src/./a.cu. */
static char *plain_path(const char *path)
{
    Text plain = {0};
    while (*path) {
        const size_t length = strcspn(path, "/");
        if (length == 2 && string_starts_with(path, "..")) {
            if (plain.length)
                plain.length = (size_t)((char *)memrchr(plain.bytes, '/', plain.length) - plain.bytes);
        } else if (length > 1 || (length == 1 && *path != '.')) {
            text_add(&plain, "/");
            text_append(&plain, path, length);
        }
        path += length + (path[length] == '/');
    }
    text_add(&plain, "");
    return plain.bytes;
}

/* What follows the root in the path, or NULL. */
static const char *after_root(const char *root, const char *path)
{
    const size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return path && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static const char *longest_ending_in(const char *root, const char *plain)
{
    for (const char *slash = strchr(plain, '/'); slash; slash = strchr(slash + 1, '/'))
        if (exists_in(root, strlen(root), slash + 1))
            return slash + 1;
    return NULL;
}

char *repository_path(const char *root, const char *path)
{
    char *plain = plain_path(path), *real = realpath(path, NULL);
    const char *relative = after_root(root, real);
    if (!relative)
        relative = after_root(root, plain);
    if (!relative && !ptx_is_system_file(path))
        relative = longest_ending_in(root, plain);
    char *copy = relative ? alloc_string(relative) : NULL;
    free(real);
    free(plain);
    return copy;
}
