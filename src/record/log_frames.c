#include "record/log_frames.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

typedef struct Search {
    uintptr_t address;
    LoadedFrame *frame;
    bool found;
} Search;

/* realpath takes some 10 us, and a new stack has many frames. */
static bool find_path(const struct dl_phdr_info *object, char path[PATH_MAX])
{
    static struct Answer {
        uintptr_t base;
        unsigned long long unloads; /* of the process: after one, another object may lie there */
        char *path;
    } answers[32];
    struct Answer *answer = &answers[hash_bytes(&object->dlpi_addr, sizeof object->dlpi_addr, 0) % COUNT_OF(answers)];
    if (!answer->path || answer->base != object->dlpi_addr || answer->unloads != object->dlpi_subs) {
        free(answer->path);
        *answer = (struct Answer){object->dlpi_addr, object->dlpi_subs,
                                  realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", NULL)};
    }
    return answer->path && snprintf(path, PATH_MAX, "%s", answer->path) < PATH_MAX;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    Search *search = context;
    const uintptr_t offset = search->address - object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr <= segment->p_memsz) {
            search->frame->offset = offset;
            /* The loader's lock already keeps other threads out, but ThreadSanitizer cannot see that one. */
            static pthread_mutex_t visible_lock = PTHREAD_MUTEX_INITIALIZER;
            const bool locked = pthread_mutex_trylock(&visible_lock) == 0;
            search->found = find_path(object, search->frame->path);
            if (locked)
                pthread_mutex_unlock(&visible_lock);
            return 1;
        }
    }
    return 0;
}

bool frame_locate(const void *address, LoadedFrame *frame)
{
    Search search = {(uintptr_t)address, frame, false};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}
