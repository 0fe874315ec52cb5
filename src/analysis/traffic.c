#include "analysis/traffic.h"

#include <math.h>

#include "device/occupancy.h"

Traffic entry_traffic(const EntryModel *model, bool cold)
{
    const ProfileEntry *entry = model->entry;
    const Device *device = &model->target->device;
    const LaunchShape shape = entry_shape(entry);
    return traffic_of(&(TrafficQuery){
        .module = entry->kernel->module->ptx,
        .counts = &entry->sum.counts,
        .launches = entry->sum.counted,
        .device = device,
        .blocks = shape.blocks,
        .block_threads = shape.threads,
        .shared_bytes = shape.shared_bytes,
        .blocks_per_sm = occupancy_of(device, shape.threads, shape.registers, shape.shared_bytes).blocks_per_sm,
        .local_bytes = entry->kernel->local_bytes == LOG_UNKNOWN ? 0 : entry->kernel->local_bytes,
        .cold = cold,
    });
}

typedef struct RowTraffic {
    Place place;
    InsnTraffic traffic;
    bool loads;
} RowTraffic;

static int by_place(const void *left, const void *right)
{
    return place_compare(((const RowTraffic *)left)->place, ((const RowTraffic *)right)->place);
}

static void add_traffic(InsnTraffic *sum, InsnTraffic part)
{
    sum->l1 += part.l1;
    sum->l2 += part.l2;
    sum->dram += part.dram;
    sum->l1_missed += part.l1_missed;
}

static LineTraffic line_of(const RowTraffic *rows, size_t count)
{
    LineTraffic line = {.place = rows->place};
    InsnTraffic loads = {0};
    for (size_t i = 0; i < count; i++) {
        add_traffic(&line.sum, rows[i].traffic);
        if (rows[i].loads)
            add_traffic(&loads, rows[i].traffic);
    }
    line.l1_hit_rate = hit_rate(loads.l1_missed, loads.l1);
    line.l2_hit_rate = hit_rate(loads.dram, loads.l2);
    return line;
}

LineTrafficList entry_line_traffic(const EntryModel *model)
{
    const ProfileEntry *entry = model->entry;
    const Traffic traffic = entry_traffic(model, true);
    const size_t count = entry->sum.counts.rows.count;
    LineTrafficList lines = {0};
    if (traffic.source == TRAFFIC_GUESSED)
        return lines;
    RowTraffic *rows = alloc_zeroed(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const CountRow *row = &entry->sum.counts.rows.items[i];
        const PtxInsn *insn = &entry->kernel->module->ptx->insns[row->insn];
        rows[i] = (RowTraffic){entry->places[i], traffic_of_insn(&traffic, insn, &row->counts), false};
        rows[i].loads = rows[i].traffic.l1 > 0 && global_use_of(insn) == GLOBAL_LOAD;
    }
    qsort(rows, count, sizeof *rows, by_place);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && !by_place(&rows[begin], &rows[end]))
            end++;
        VEC_PUSH(lines, line_of(rows + begin, end - begin));
    }
    free(rows);
    return lines;
}
