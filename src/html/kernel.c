/* A kernel's part: for each shape that is shown, what the model says of it. */
#include <math.h>

#include "analysis/traffic.h"
#include "html/data.h"
#include "predict/predict.h"
#include "profile/schema.h"
#include "record/access.h"

static json_t *limiter_data(const EntryModel *model)
{
    const Estimate *estimate = &model->estimate;
    json_t *shares = json_array();
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        json_array_append_new(shares, json_out_number(estimate_share(estimate, unit, model->time_ns)));
    return json_pack("{s:s, s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "bound", bound_name(estimate->bound), "unit",
                     estimate->unit, "shares", shares, "launch_ns", json_out_number(estimate->launch_ns), "body_ns",
                     json_out_number(estimate->body_ns), "tail_ns", json_out_number(estimate->tail_ns), "waves",
                     json_out_number(estimate->waves), "achieved_occupancy",
                     json_out_number(estimate->achieved_occupancy));
}

static json_t *roofline_data(const Roofline *roofline)
{
    json_t *levels = json_array();
    for (Level i = 0; i < LEVEL_COUNT; i++) {
        const RooflineLevel *level = &roofline->levels[i];
        json_array_append_new(levels, json_pack("{s:s, s:o, s:o, s:o}", "name", level_name(i), "intensity",
                                                json_out_number(level->intensity), "gbs", json_out_number(level->gbs),
                                                "peak_gbs", json_out_number(level->peak_gbs)));
    }
    return json_pack("{s:s?, s:o, s:o, s:o}", "precision", roofline->precision, "gflops",
                     json_out_number(roofline->gflops), "peak_gflops", json_out_number(roofline->peak_gflops), "levels",
                     levels);
}

/* The bytes that lanes read from shared memory, and write to it, with each pass through the banks at its full width. */
static void add_shared_traffic(json_t *memory, const ProfileEntry *entry)
{
    enum { PASS_BYTES = SHARED_BANKS * BANK_BYTES };
    uint64_t read = 0, written = 0;
    VEC_EACH (row, entry->sum.counts.rows) {
        const PtxOp op = entry->kernel->module->ptx->insns[row->insn].op;
        const bool writes = ptx_op_properties(op) & PTX_WRITES;
        *(writes ? &written : &read) += row->counts.shared_wavefronts;
    }
    json_object_set_new(memory, "shared_read", json_out_number(PASS_BYTES * entry_per_launch(entry, read)));
    json_object_set_new(memory, "shared_written", json_out_number(PASS_BYTES * entry_per_launch(entry, written)));
}

static json_t *memory_data(const EntryModel *model)
{
    const Traffic traffic = entry_traffic(model, false);
    json_t *memory = json_pack("{s:s}", "source", traffic_source_name(traffic.source));
#define SET(name) json_object_set_new(memory, #name, json_out_number(traffic.name))
    SET(l1_read);
    SET(l1_written);
    SET(l2_read);
    SET(l2_written);
    SET(dram_read);
    SET(dram_written);
    SET(l1_hit_rate);
    SET(l2_hit_rate);
    SET(footprint);
    add_shared_traffic(memory, model->entry);
    return memory;
}

/* Of a run of equal steps, only the last is kept. */
static json_t *curve_data(const Device *device, BlockNeeds needs, OccupancyAxis axis)
{
    const OccupancyCurve curve = occupancy_curve(device, needs, axis);
    json_t *points = json_array();
    for (const OccupancyPoint *point = curve.points; point < curve.points + curve.count; point++)
        if (axis == AXIS_THREADS || point + 1 == curve.points + curve.count ||
            point[1].theoretical != point->theoretical)
            json_array_append_new(points, json_pack("[i,o]", (int)point->value, json_out_number(point->theoretical)));
    return points;
}

static json_t *curves_data(const ModelTarget *target, const ProfileEntry *entry)
{
    if (!target)
        return json_null();
    const LaunchShape shape = entry_shape(entry);
    const BlockNeeds needs = {
        {[AXIS_THREADS] = shape.threads, [AXIS_REGISTERS] = shape.registers, [AXIS_SHARED] = shape.shared_bytes}};
    const Device *device = &target->device;
    return json_pack("{s:o, s:o, s:o}", "threads", curve_data(device, needs, AXIS_THREADS), "registers",
                     curve_data(device, needs, AXIS_REGISTERS), "shared", curve_data(device, needs, AXIS_SHARED));
}

static json_t *prediction_data(const Prediction *prediction)
{
    const Range time = prediction->time_ns;
    if (isnan(time.value))
        return json_pack("{s:o}", "reason", json_out_string(prediction->reason));
    return json_pack(
        "{s:[o,o,o], s:o, s:s?, s:s}", "time_ns", json_out_number(round(time.value)), json_out_number(round(time.low)),
        json_out_number(round(time.high)), "power_w", json_out_number(round(prediction->power_w.value)), "bound",
        prediction->has_bound ? bound_name(prediction->bound) : NULL, "basis", basis_name(prediction->basis));
}

static json_t *predictions_data(const Catalog *catalog, const ProfileEntry *entry)
{
    json_t *predictions = json_array();
    VEC_EACH (target, catalog->targets) {
        const Prediction prediction = predict_entry(catalog->digest->analysis, entry, target);
        json_array_append_new(predictions, prediction_data(&prediction));
    }
    return predictions;
}

static json_t *shape_data(const Catalog *catalog, const Listing *listing, const ProfileEntry *entry)
{
    Analysis *analysis = catalog->digest->analysis;
    const ModelTarget *target = analysis_target(analysis, entry->device);
    json_t *shape = json_pack(
        "{s:o, s:o, s:I, s:o, s:s, s:o, s:o, s:o, s:o, s:s?, s:o, s:b}", "grid", size_data(entry->grid), "block",
        size_data(entry->block), "launches", (json_int_t)entry->launches, "time_ns",
        json_out_number(round(entry_mean_time_ns(entry))), "time_source", time_source_of(entry->device->engine), "gpu",
        json_out_string(target ? target->device.name : entry->device->name), "registers",
        known_data(entry->kernel->registers), "shared_bytes", json_out_number(entry_shared_bytes(entry)), "occupancy",
        json_out_number(entry_occupancy(entry)), "occupancy_limit",
        vocabulary_word(&limit_words, entry->occupancy_limit), "curves", curves_data(target, entry), "sampled",
        entry->sampling != SAMPLING_GRID);
    json_object_set_new(shape, "predictions", predictions_data(catalog, entry));
    const EntryModel *model = analysis_entry(analysis, entry);
    if (!model)
        return shape;
    json_t *counted =
        json_pack("{s:o, s:o, s:o, s:o}", "gpu", json_out_string(model->target->device.name), "limiter",
                  limiter_data(model), "roofline", roofline_data(&model->roofline), "memory", memory_data(model));
    add_code_data(counted, listing, model);
    json_object_set_new(shape, "counted", counted);
    return shape;
}

json_t *kernel_data(const Catalog *catalog, const PageKernel *kernel)
{
    const Listing listing = listing_of(kernel);
    json_t *shapes = json_array();
    VEC_EACH (entry, kernel->shown)
        json_array_append_new(shapes, shape_data(catalog, &listing, *entry));
    free(listing.first_of);
    return json_pack("{s:o, s:o}", "ptx", listing.data, "shapes", shapes);
}
