/* Sums the launches per kernel and shape as they are read, so that memory need not grow with their number. */
#include <endian.h>

#include "profile/loader.h"
#include "profile/sum.h"
#include "record/access.h"

typedef struct Shape {
    ProfileEntry entry; /* with nothing summed */
    size_t position;    /* in Profile.entries, from 1; 0 until it is launched */
    const ProcessDevice *place;
} Shape;

static Dim3 row_dim3(Row *row)
{
    Dim3 size;
    size.x = row_small(row);
    size.y = row_small(row);
    size.z = row_small(row);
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
        entry->grid = row_dim3(&row);
        entry->block = row_dim3(&row);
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

static LaunchSum *sum_for(Loader *self, size_t entry, bool partial)
{
    return partial ? &self->unfinished.items[entry] : &self->profile->entries.items[entry].sum;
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
        LaunchSum *sum = sum_for(self, entry, method == COUNT_PARTIAL);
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

static void read_rows(Row *row, const ProfileModule *module, CountSet *set)
{
    while (row_next(row)) {
        CountRow counted = {.insn = row_small(row)};
        InsnCounts *counts = &counted.counts;
#define READ(name) counts->name = row_integer(row);
        SCHEMA_COUNTS(READ)
        const bool in_order = !set->rows.count || set->rows.items[set->rows.count - 1].insn < counted.insn;
        if (!module || counted.insn >= module->ptx->insn_count || !in_order)
            reader_damaged(row->reader, "it counts an instruction that its PTX lacks");
        VEC_PUSH(set->rows, counted);
    }
}

static void read_samples(Row *row, CountSet *set)
{
    while (row_next(row)) {
        AccessSample sample = {.insn = row_small(row)};
        sample.space = (PtxSpace)row_word(row, &space_words);
        sample.size = row_small(row);
        sample.lanes = row_small(row);
        sample.cost = row_small(row);
        sample.ideal = row_small(row);
        row_blob(row, sample.addresses, sizeof sample.addresses);
        for (size_t lane = 0; lane < WARP_LANES; lane++)
            sample.addresses[lane] = le64toh(sample.addresses[lane]);
        if (__builtin_popcount(sample.size) != 1 || sample.size > SECTOR_BYTES || !sample.lanes ||
            sample.cost < sample.ideal)
            reader_damaged(row->reader, "a sample is not of a possible access");
        VEC_PUSH(set->samples, sample);
    }
}

void load_counts(Loader *self)
{
#define LISTED(name) ", " #name
    Row rows = reader_query(&self->reader,
                            "SELECT instruction" SCHEMA_COUNTS(LISTED) " FROM counts"
                                                                       " WHERE count_set = ? ORDER BY instruction");
    Row samples = reader_query(&self->reader, "SELECT instruction, space, size, lanes, cost, ideal, addresses"
                                              " FROM sample WHERE count_set = ? ORDER BY instruction, space");
    CountSet set = {0};
    VEC_EACH (use, self->file.uses) {
        const ProfileKernel *kernel = self->profile->entries.items[use->entry].kernel;
        if (loader_look_up(self, &self->file.sets, use->set) != kernel)
            reader_damaged(&self->reader, "a launch has another kernel's counts");
        set.rows.count = set.samples.count = 0;
        row_restart(&rows, use->set);
        read_rows(&rows, kernel->module, &set);
        row_restart(&samples, use->set);
        read_samples(&samples, &set);
        LaunchSum *sum = sum_for(self, use->entry, use->partial);
        count_set_add(&sum->counts, &set, use->times);
        if (!set.rows.count) /* stopped before its first instruction */
            sum->counted -= use->times;
    }
    count_set_free(&set);
}
