/* Sums the launches per kernel and shape as they are read, so that memory need not grow with their number. */
#include "profile/loader.h"

typedef struct Shape {
    ProfileEntry entry; /* with nothing summed */
    size_t position;    /* in Profile.entries, from 1; 0 until it is launched */
    const ProcessDevice *place;
} Shape;

static Dim3 row_dim3(Row *row, Dim3 most)
{
    Dim3 size;
    size.x = row_small(row);
    size.y = row_small(row);
    size.z = row_small(row);
    if (!size.x || !size.y || !size.z || size.x > most.x || size.y > most.y || size.z > most.z)
        reader_damaged(row->reader, "a launch has a size that CUDA does not allow");
    return size;
}

void load_shapes(Loader *self)
{
    Row row =
        reader_query(&self->reader, "SELECT id, kernel, device, grid_x, grid_y, grid_z, block_x, block_y, block_z,"
                                    " dynamic_shared_bytes, blocks_per_sm, max_warps_per_sm, occupancy_limit"
                                    " FROM shape");
    while (row_next(&row)) {
        Shape *shape = ARENA_NEW(&self->profile->arena, Shape, 1);
        loader_define(&self->file.shapes, row_integer(&row), shape);
        ProfileEntry *entry = &shape->entry;
        entry->kernel = loader_reference(self, &row, &self->file.kernels);
        shape->place = loader_reference(self, &row, &self->file.devices);
        entry->device = shape->place ? shape->place->device : NULL;
        entry->grid = row_dim3(&row, LARGEST_GRID);
        entry->block = row_dim3(&row, LARGEST_BLOCK);
        entry->dynamic_shared_bytes = row_small(&row);
        entry->blocks_per_sm = row_small(&row);
        entry->max_warps_per_sm = row_small(&row);
        entry->occupancy_limit = row_skip_null(&row) ? LOG_UNKNOWN : row_word(&row, &limit_words);
    }
}

static size_t entry_for(Loader *self, Shape *shape)
{
    if (!shape->position) {
        const ProfileEntry *entry = &shape->entry;
        const Dim3 grid = entry->grid, block = entry->block;
        uint64_t *position =
            loader_known(self, (Key){'e',
                                     {(uintptr_t)entry->kernel, (uintptr_t)entry->device, grid.x, grid.y, grid.z,
                                      block.x, block.y, block.z, entry->dynamic_shared_bytes},
                                     NULL});
        if (!*position) {
            VEC_PUSH(self->profile->entries, *entry);
            VEC_PUSH(self->unfinished, (LaunchSum){0});
            *position = self->profile->entries.count;
        }
        shape->position = *position;
    }
    return shape->position - 1;
}

static void use_set(Loader *self, SetUse use)
{
    uint64_t *position = map_entry(&self->file.use_positions, &use, sizeof use);
    if (!*position) {
        VEC_PUSH(self->file.uses, use);
        *position = self->file.uses.count;
    }
    self->file.uses.items[*position - 1].times++;
}

static const Activity *launch_activity(Loader *self, const Shape *shape, uint32_t stream)
{
    const uint64_t key[] = {(uintptr_t)shape, stream};
    uint64_t *address = map_entry(&self->file.launch_activities, key, sizeof key);
    if (!*address)
        *address = (uintptr_t)loader_add_activity(self, (Activity){.kind = EVENT_LAUNCH,
                                                                   .process = shape->place->process,
                                                                   .name = shape->entry.kernel->name,
                                                                   .entry = (uint32_t)shape->position - 1,
                                                                   .thread = LOG_UNKNOWN,
                                                                   .device = shape->place->ordinal,
                                                                   .stream = stream});
    return (const Activity *)(uintptr_t)*address;
}

/* From the row's last columns. */
static void add_span(Loader *self, Row *row, const Shape *shape, uint64_t duration_ns)
{
    Span span = {.start_ns = row_integer(row), .duration_ns = duration_ns};
    span.what = launch_activity(self, shape, row_small(row));
    span.correlation = (uint32_t)row_bits(row);
    VEC_PUSH(self->profile->history.spans, span);
}

void load_launches(Loader *self)
{
    Row row = reader_select(&self->reader, "shape, duration_ns, count_set, method",
                            self->wants_history ? "sampling, start_ns, stream, correlation" : "sampling", "launch",
                            "ORDER BY id");
    while (row_next(&row)) {
        Shape *shape = loader_reference(self, &row, &self->file.shapes);
        if (!shape)
            return;
        const bool timed = !row_skip_null(&row);
        const uint64_t duration_ns = timed ? row_integer(&row) : 0;
        const bool counted = !row_skip_null(&row);
        const uint64_t set = counted ? row_integer(&row) : 0;
        const uint32_t method = counted ? row_word(&row, &method_words) : row_optional_word(&row, &method_words);
        const Sampling sampling = (Sampling)row_optional_word(&row, &sampling_words);

        const size_t entry = entry_for(self, shape);
        ProfileEntry *summed = &self->profile->entries.items[entry];
        summed->launches++;
        summed->methods |= 1u << method;
        summed->sampling = MAX_OF(summed->sampling, sampling);
        LaunchSum *sum = loader_sum(self, entry, method == COUNT_PARTIAL);
        sum->launches++;
        sum->timed += timed;
        sum->time_ns += (double)duration_ns;
        sum->counted += counted;
        if (counted)
            use_set(self, (SetUse){.set = set, .entry = entry, .partial = method == COUNT_PARTIAL});
        if (timed && self->wants_history)
            add_span(self, &row, shape, duration_ns);
    }
}
