#include "record/log_frames.h"

#include <link.h>
#include <stdlib.h>

typedef struct Search {
    uintptr_t address;
    LoadedFrame *frame;
    bool found;
} Search;

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    Search *search = context;
    const uintptr_t offset = search->address - object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr <= segment->p_memsz) {
            search->frame->offset = offset;
            search->found = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", search->frame->path);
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
