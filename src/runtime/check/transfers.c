#include "runtime/check/transfers.h"

#include "runtime/check/pending.h"

enum { MOST_RUNS = 1 << 14 };

/* One end of a copy or fill. */
typedef struct End {
    Rows rows;
    Object *object; /* a reference; NULL for pageable memory */
} End;

static End end_of(Rows rows, struct cudaExtent extent)
{
    const size_t span = (extent.depth - 1) * rows.slice_pitch + (extent.height - 1) * rows.pitch + extent.width;
    Object *object = object_find((uintptr_t)rows.base);
    if (object && (object->freed || !object_holds(object, (uintptr_t)rows.base, span))) {
        object_release(object);
        object = NULL;
    }
    return (End){rows, object};
}

static uint64_t offset_of(const End *end, size_t row, struct cudaExtent extent)
{
    const char *start =
        end->rows.base + row % extent.height * end->rows.pitch + row / extent.height * end->rows.slice_pitch;
    return (uintptr_t)start - (end->object ? end->object->base : 0);
}

static const void *bytes_of(const End *end, size_t row, struct cudaExtent extent)
{
    const uint64_t offset = offset_of(end, row, extent);
    return end->object ? end->object->bytes + offset : host_bytes((void *)(uintptr_t)offset);
}

static void add_rows(Footprints *footprints, const End *end, struct cudaExtent extent, Contact contact)
{
    Runs *runs = end->object ? &footprint_of(footprints, end->object)->runs[contact] : NULL;
    const size_t rows = extent.height * extent.depth;
    for (size_t row = 0; runs && row < rows; row++) {
        const uint64_t low = offset_of(end, row, extent);
        if (runs->count && runs->items[runs->count - 1].high == low)
            runs->items[runs->count - 1].high += extent.width;
        else if (runs->count < MOST_RUNS || row + 1 == rows)
            VEC_PUSH(*runs, (Run){low, low + extent.width, NULL});
    }
}

static void copy_marks(const End *to, const End *from, struct cudaExtent extent)
{
    for (size_t row = 0; to->object && to->object->marks.bytes && row < extent.height * extent.depth; row++) {
        const uint64_t source = offset_of(from, row, extent);
        if (!from->object || marks_set_below(&from->object->marks, source + extent.width))
            marks_set(&to->object->marks, offset_of(to, row, extent), extent.width);
        else
            marks_write(&to->object->marks, offset_of(to, row, extent), from->object->marks.bytes + source,
                        extent.width);
    }
}

static bool changes_memory(const End *to, const End *from, struct cudaExtent extent)
{
    for (size_t row = 0; row < extent.height * extent.depth; row++)
        if (memcmp(bytes_of(to, row, extent), bytes_of(from, row, extent), extent.width) != 0)
            return true;
    return false;
}

/* `from` has no rows for a fill. */
static void follow(const Task *task, const Job *job, End to, End from, struct cudaExtent extent)
{
    copy_marks(&to, &from, extent);
    Footprints footprints = {0};
    add_rows(&footprints, &from, extent, CONTACT_READ);
    add_rows(&footprints, &to, extent, CONTACT_WRITE);
    if (to.object)
        footprint_of(&footprints, to.object)->changed =
            !from.rows.base || !pending_elsewhere(job) || changes_memory(&to, &from, extent);
    footprints_settle(&footprints);
    if (task->kind == TASK_COPY || !task->fill.internal)
        pending_add(task, job, &footprints);
    footprints_free(&footprints);
    object_release(to.object);
    object_release(from.object);
}

void check_copy(const Task *task, const Job *job)
{
    const Copy *copy = &task->copy;
    follow(task, job, end_of(copy->to, copy->extent), end_of(copy->from, copy->extent), copy->extent);
}

void check_fill(const Task *task, const Job *job)
{
    struct cudaExtent extent = task->fill.extent;
    extent.width *= task->fill.element_bytes;
    follow(task, job, end_of(task->fill.to, extent), (End){0}, extent);
}
