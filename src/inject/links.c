#include "inject/links.h"

#include <pthread.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"

typedef struct Link {
    CUlinkState handle;
    Images inputs; /* only PTX, with bytes of their own */
    uint32_t units;
} Link;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(Link) open_links;
static VEC(Images) completed;
static Map positions; /* in `completed`, plus 1, by the cubin's hash */

static Link *link_of(CUlinkState handle)
{
    VEC_EACH (link, open_links)
        if (link->handle == handle)
            return link;
    VEC_PUSH(open_links, (Link){.handle = handle});
    return &open_links.items[open_links.count - 1];
}

void links_add(CUlinkState handle, const void *input, size_t size)
{
    Images images = {0};
    Error error;
    const bool is_code = size && fatbin_list(input, size, &images, &error);
    pthread_mutex_lock(&lock);
    Link *link = link_of(handle);
    link->units++;
    VEC_EACH (image, images)
        if (is_code && image->kind == IMAGE_PTX) {
            image->bytes = memcpy(alloc_zeroed(image->size + 1, 1), image->bytes, image->size);
            image->unit = link->units;
            VEC_PUSH(link->inputs, *image);
        }
    pthread_mutex_unlock(&lock);
    VEC_FREE(images);
}

void links_add_file(CUlinkState handle, const char *path)
{
    Text contents = {0};
    Error error;
    if (file_read(path, INT32_MAX, &contents, &error))
        links_add(handle, contents.bytes, contents.length);
    text_free(&contents);
}

static bool hash_cubin(const Images *images, uint64_t *hash)
{
    if (images->count != 1 || images->items[0].kind != IMAGE_CUBIN)
        return false;
    *hash = hash_bytes(images->items[0].bytes, images->items[0].size, 0);
    return true;
}

void links_complete(CUlinkState handle, const void *cubin, size_t size)
{
    Images result = {0};
    Error error;
    uint64_t hash;
    if (fatbin_list(cubin, size, &result, &error) && hash_cubin(&result, &hash)) {
        pthread_mutex_lock(&lock);
        uint64_t *position = map_entry(&positions, &hash, sizeof hash);
        if (!*position) {
            Link *link = link_of(handle);
            VEC_PUSH(completed, link->inputs);
            link->inputs = (Images){0};
            *position = completed.count;
        }
        pthread_mutex_unlock(&lock);
    }
    VEC_FREE(result);
}

void links_destroy(CUlinkState handle)
{
    pthread_mutex_lock(&lock);
    Link *link = link_of(handle);
    VEC_EACH (image, link->inputs)
        free((void *)image->bytes);
    VEC_FREE(link->inputs);
    *link = open_links.items[--open_links.count];
    pthread_mutex_unlock(&lock);
}

void links_add_inputs(Images *images)
{
    uint64_t hash;
    pthread_mutex_lock(&lock);
    const uint64_t *position =
        completed.count && hash_cubin(images, &hash) ? map_find(&positions, &hash, sizeof hash) : NULL;
    if (position)
        VEC_EACH (input, completed.items[*position - 1])
            VEC_PUSH(*images, *input);
    pthread_mutex_unlock(&lock);
}
