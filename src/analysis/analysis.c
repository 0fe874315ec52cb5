#include "analysis/analysis.h"

#include <math.h>

struct Analysis {
    const Profile *profile;
    const ModelTarget *fallback;
    const ModelTarget **targets; /* as Profile.devices; NULL where the table lacks one */
    ModelKernel **kernels;       /* as Profile.kernels */
    EntryModel **entries;        /* as Profile.entries */
    Arena arena;
};

static const ModelTarget *find_target(const ProfileDevice *wanted, Arena *arena)
{
    Device device;
    if (!wanted->name || !(device_find(wanted->name, &device, &(Error){0}) ||
                           device_match(wanted->name, wanted->sm, wanted->multiprocessors, &device)))
        return NULL;
    ModelTarget *target = ARENA_NEW(arena, ModelTarget, 1);
    model_target(&device, target, &(Error){0}); /* the data sheet will do, and `calibrated` says so */
    return target;
}

Analysis *analysis_open(const Profile *profile)
{
    Analysis *self = alloc_zeroed(1, sizeof *self);
    self->profile = profile;
    self->targets = ARENA_NEW(&self->arena, const ModelTarget *, profile->devices.count);
    self->kernels = ARENA_NEW(&self->arena, ModelKernel *, profile->kernels.count);
    self->entries = ARENA_NEW(&self->arena, EntryModel *, profile->entries.count);
    self->fallback = find_target(&(ProfileDevice){.name = DEVICE_DEFAULT}, &self->arena);
    for (size_t i = 0; i < profile->devices.count; i++)
        self->targets[i] = find_target(profile->devices.items[i], &self->arena);
    return self;
}

void analysis_close(Analysis *analysis)
{
    if (!analysis)
        return;
    for (size_t i = 0; i < analysis->profile->entries.count; i++)
        if (analysis->entries[i])
            work_free(&analysis->entries[i]->work);
    for (size_t i = 0; i < analysis->profile->kernels.count; i++)
        model_kernel_close(analysis->kernels[i]);
    arena_free(&analysis->arena);
    free(analysis);
}

const ModelTarget *analysis_target(Analysis *analysis, const ProfileDevice *device)
{
    for (size_t i = 0; i < analysis->profile->devices.count; i++)
        if (analysis->profile->devices.items[i] == device)
            return analysis->targets[i];
    return NULL;
}

static const ModelKernel *kernel_for(Analysis *self, const ProfileKernel *kernel)
{
    ModelKernel **known = &self->kernels[kernel->index];
    const PtxFunction *function = *known ? NULL : ptx_find_function(kernel->module->ptx, kernel->symbol);
    if (function)
        *known = model_kernel_open(kernel->module->ptx, function);
    return *known;
}

LaunchShape entry_shape(const ProfileEntry *entry)
{
    const double shared_bytes = entry_shared_bytes(entry);
    const ProfileKernel *kernel = entry->kernel;
    return launch_shape(entry->grid, entry->block, kernel->registers == LOG_UNKNOWN ? 0 : kernel->registers,
                        isnan(shared_bytes) ? 0 : (uint32_t)fmin(shared_bytes, UINT32_MAX),
                        kernel->local_bytes == LOG_UNKNOWN ? 0 : kernel->local_bytes);
}

const EntryModel *analysis_entry(Analysis *analysis, const ProfileEntry *entry)
{
    EntryModel **known = &analysis->entries[entry - analysis->profile->entries.items];
    if (*known || !entry->sum.counted || !entry->sum.counts.rows.count)
        return *known;
    const ModelKernel *kernel = kernel_for(analysis, entry->kernel);
    if (!kernel)
        return NULL;
    const ModelTarget *target = analysis_target(analysis, entry->device);
    EntryModel *model = *known = ARENA_NEW(&analysis->arena, EntryModel, 1);
    model->entry = entry;
    model->target = target ? target : analysis->fallback;
    model->device_known = target;
    model->work = work_of(kernel, &entry->sum.counts, entry->sum.counted, entry_shape(entry), &model->target->device);
    model->estimate = model_estimate(&model->work, model->target);
    model->time_ns = entry_mean_time_ns(entry) > 0 ? entry_mean_time_ns(entry) : model->estimate.time_ns;
    model->estimate.bound = estimate_bound(&model->estimate, model->time_ns);
    model->roofline = roofline_of(&model->work, model->target, model->time_ns);
    return model;
}

static int by_place(const void *left, const void *right)
{
    return place_compare(((const LineStalls *)left)->place, ((const LineStalls *)right)->place);
}

LineStallList entry_stalls(const EntryModel *model)
{
    Stalls *stalls = model_stalls(&model->work, model->target);
    LineStallList rows = {0}, lines = {0};
    for (size_t i = 0; i < model->work.rows.count; i++)
        VEC_PUSH(rows, (LineStalls){.place = model->entry->places[i], .stalls = stalls[i]});
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, by_place);
    VEC_EACH (row, rows) {
        if (!lines.count || by_place(row, &lines.items[lines.count - 1]))
            VEC_PUSH(lines, (LineStalls){.place = row->place});
        LineStalls *line = &lines.items[lines.count - 1];
        for (Stall stall = 0; stall < STALL_COUNT; stall++) {
            line->stalls.share[stall] += row->stalls.share[stall];
            line->share += row->stalls.share[stall];
        }
    }
    VEC_FREE(rows);
    free(stalls);
    return lines;
}
