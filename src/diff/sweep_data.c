/* A sweep for programs, as JSON and CSV. The names are a contract, which docs/ci.md lists. */
#include <inttypes.h>
#include <math.h>

#include "diff/sweep.h"
#include "report/csv_out.h"

static json_t *shape_json(Dim3 size)
{
    return json_pack("[I,I,I]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}

static double rounded(double value)
{
    return round(value * 1000) / 1000;
}

static json_t *cell_json(const SweepPoint *point, const SideKernel *kernel)
{
    json_t *object = side_kernel_json(kernel);
    if (!kernel)
        return object;
    const SweepCell cell = sweep_cell(point, kernel);
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:o, s:o, s:o, s:s?, s:s?}", "grid", shape_json(cell.entry->grid), "block",
                          shape_json(cell.entry->block), "occupancy", json_out_ratio(cell.occupancy), "gflops",
                          json_out_ratio(rounded(cell.gflops)), "dram_gbs", json_out_ratio(rounded(cell.dram_gbs)),
                          "bound", cell.bound, "finding", cell.finding ? cell.finding->rule : NULL));
    return object;
}

json_t *sweep_json(const Sweep *sweep)
{
    json_t *runs = json_array(), *kernels = json_array();
    VEC_EACH (point, sweep->points) {
        json_t *run = side_json(&point->side, side_run_ns(&point->side));
        json_object_set_new(run, "label", json_out_string(point->label));
        json_object_set_new(run, "x", json_out_number(point->x));
        json_array_append_new(runs, run);
    }
    VEC_EACH (series, sweep->series) {
        json_t *cells = json_array();
        for (size_t i = 0; i < sweep->points.count; i++)
            json_array_append_new(cells, cell_json(&sweep->points.items[i], series->at[i]));
        json_array_append_new(kernels, json_pack("{s:o, s:o, s:o}", "name", json_out_string(series->name), "label",
                                                 json_out_string(series->label), "runs", cells));
    }
    return json_pack("{s:o, s:o, s:o}", "axis", json_out_string(sweep->axis), "runs", runs, "kernels", kernels);
}

static void print_row(const SweepPoint *point, const SweepSeries *series, const SideKernel *kernel, FILE *out)
{
    const SweepCell cell = sweep_cell(point, kernel);
    const char *const words[] = {point->side.path,     point->label,
                                 series->name,         side_time_source(&point->side),
                                 cell.bound,           cell.finding ? cell.finding->rule : NULL,
                                 point->side.shortfall};
    const double numbers[] = {(double)kernel->launches,
                              round(kernel->total_ns),
                              (double)dim3_volume(cell.entry->grid),
                              (double)dim3_volume(cell.entry->block),
                              cell.occupancy,
                              rounded(cell.gflops),
                              rounded(cell.dram_gbs)};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        fputs(i ? "," : "", out);
        csv_out_string(words[i], out);
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        fputc(',', out);
        csv_out_number(numbers[i], out);
    }
    fputc('\n', out);
}

void sweep_print_csv(const Sweep *sweep, FILE *out)
{
    fputs("profile,label,kernel,time_source,bound,finding,shortfall,launches,total_ns,blocks,threads_per_block,"
          "occupancy,gflops,"
          "dram_gbs\n",
          out);
    VEC_EACH (series, sweep->series)
        for (size_t i = 0; i < sweep->points.count; i++)
            if (series->at[i])
                print_row(&sweep->points.items[i], series, series->at[i], out);
}
