#include "html/catalog.h"

#include <math.h>

#include "device/table.h"
#include "report/names.h"

enum { LONGEST_SHAPES = 4, MOST_SHAPES = 12 };

static int longer_first(double a_ns, double b_ns)
{
    return (fmax(b_ns, 0) > fmax(a_ns, 0)) - (fmax(b_ns, 0) < fmax(a_ns, 0));
}

/* A shape with counts goes before one without, since there is more to say of it. */
static int by_entry_time(const void *left, const void *right)
{
    const ProfileEntry *a = *(const ProfileEntry *const *)left, *b = *(const ProfileEntry *const *)right;
    if (!a->sum.counted != !b->sum.counted)
        return a->sum.counted ? -1 : 1;
    const int order = longer_first(entry_total_time_ns(a), entry_total_time_ns(b));
    return order ? order : (a > b) - (a < b);
}

static int by_kernel_time(const void *left, const void *right)
{
    const PageKernel *a = left, *b = right;
    const int order = longer_first(a->time_ns, b->time_ns);
    return order ? order : (a->kernel->index > b->kernel->index) - (a->kernel->index < b->kernel->index);
}

size_t shown_position(const PageKernel *kernel, const ProfileEntry *entry)
{
    size_t position = 0;
    while (position < kernel->shown.count && kernel->shown.items[position] != entry)
        position++;
    return position;
}

static void group_entries(Catalog *catalog)
{
    VEC_EACH (each, catalog->digest->entries) {
        const ProfileEntry *entry = *each;
        uint32_t *number = &catalog->number_of[entry->kernel->index];
        if (*number == LOG_UNKNOWN) {
            *number = (uint32_t)catalog->kernels.count;
            VEC_PUSH(catalog->kernels, (PageKernel){.kernel = entry->kernel, .time_ns = NAN});
        }
        PageKernel *kernel = &catalog->kernels.items[*number];
        VEC_PUSH(kernel->shown, entry);
        kernel->shapes++;
        kernel->launches += entry->launches;
        if (entry->sum.timed)
            kernel->time_ns = fmax(kernel->time_ns, 0) + entry_total_time_ns(entry); /* fmax drops the NaN */
    }
}

static void choose_shapes(Catalog *catalog)
{
    VEC_EACH (kernel, catalog->kernels) {
        qsort(kernel->shown.items, kernel->shown.count, sizeof *kernel->shown.items, by_entry_time);
        kernel->shown.count = MIN_OF(kernel->shown.count, LONGEST_SHAPES);
    }
    VEC_EACH (finding, catalog->digest->findings) {
        const ProfileEntry *entry = (*finding)->entry;
        PageKernel *kernel = entry ? &catalog->kernels.items[catalog->number_of[entry->kernel->index]] : NULL;
        if (kernel && kernel->shown.count < MOST_SHAPES && shown_position(kernel, entry) == kernel->shown.count)
            VEC_PUSH(kernel->shown, entry);
    }
}

static void name_kernels(Catalog *catalog)
{
    const ProfileEntry **entries = ARENA_NEW(&catalog->arena, const ProfileEntry *, catalog->kernels.count + 1);
    for (size_t i = 0; i < catalog->kernels.count; i++)
        entries[i] = catalog->kernels.items[i].shown.items[0];
    catalog->names = distinct_names(entries, catalog->kernels.count, &catalog->arena);
}

Catalog catalog_of(const Digest *digest)
{
    const size_t count = digest->profile->kernels.count;
    Catalog catalog = {.digest = digest, .number_of = alloc_zeroed(count + 1, sizeof *catalog.number_of)};
    for (size_t i = 0; i < count; i++)
        catalog.number_of[i] = LOG_UNKNOWN;
    group_entries(&catalog);
    if (catalog.kernels.count)
        qsort(catalog.kernels.items, catalog.kernels.count, sizeof(PageKernel), by_kernel_time);
    for (uint32_t i = 0; i < catalog.kernels.count; i++)
        catalog.number_of[catalog.kernels.items[i].kernel->index] = i;
    choose_shapes(&catalog);
    name_kernels(&catalog);

    const DeviceTable table = device_table();
    VEC_EACH (row, table) {
        Destination target;
        destination_open(&row->device, PREDICTOR_DEFAULT, &target,
                         &(Error){0}); /* the data sheet will do, and the page says so */
        VEC_PUSH(catalog.targets, target);
    }
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    VEC_EACH (kernel, catalog->kernels)
        VEC_FREE(kernel->shown);
    VEC_FREE(catalog->kernels);
    VEC_EACH (target, catalog->targets)
        destination_close(target);
    VEC_FREE(catalog->targets);
    free(catalog->number_of);
    arena_free(&catalog->arena);
}
