/* The names are a contract, which docs/prediction.md lists. */
#include <math.h>

#include "predict/forecast.h"
#include "report/json.h"

enum { JSON_FORMAT = 1 };

/* To five digits, which is more than any prediction knows, but not below a whole `least`. */
static json_t *figure_json(double value, double least)
{
    const double unit = value > 0 ? fmin(pow(10, floor(log10(value)) - 4), 1) : 1, step = fmax(unit, least);
    return json_out_number(round(value / step) / round(1 / step));
}

static void set_range(json_t *object, const char *name, const char *range_name, Range range, double least)
{
    json_object_set_new(object, name, figure_json(range.value, least));
    json_object_set_new(object, range_name,
                        isnan(range.value)
                            ? json_null()
                            : json_pack("[o,o]", figure_json(range.low, least), figure_json(range.high, least)));
}

static json_t *prediction_json(const Prediction *prediction, const Destination *destination)
{
    json_t *object = json_pack("{s:o, s:b, s:s}", "gpu", json_out_string(destination->target.device.name), "calibrated",
                               destination->target.ceilings.calibrated, "basis", basis_name(prediction->basis));
    json_object_set_new(object, "reason", json_out_string(prediction->reason[0] ? prediction->reason : NULL));
    set_range(object, "time_ns", "time_range_ns", prediction->time_ns, 1);
    set_range(object, "power_w", "power_range_w", prediction->power_w, 0.1);
    set_range(object, "energy_j", "energy_range_j", prediction->energy_j, 0);
    json_object_set_new(object, "bound", json_out_string(prediction->has_bound ? bound_name(prediction->bound) : NULL));
    json_object_set_new(object, "unit", json_out_string(prediction->has_bound ? unit_name(prediction->unit) : NULL));
    return object;
}

static json_t *entry_json(const void *subject, size_t index)
{
    const Forecast *forecast = subject;
    const ProfileEntry *entry = forecast->entries.items[index];
    json_t *predictions = json_array();
    for (size_t i = 0; i < forecast->destinations->count; i++)
        json_array_append_new(predictions,
                              prediction_json(forecast_at(forecast, index, i), &forecast->destinations->items[i]));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:I, s:o}", "name", json_out_string(entry->kernel->name), "symbol",
                     json_out_string(entry->kernel->symbol), "grid", dim3_json(entry->grid), "block",
                     dim3_json(entry->block), "shared_bytes", json_out_number(entry_shared_bytes(entry)), "launches",
                     (json_int_t)entry->launches, "predictions", predictions);
}

static json_t *destination_json(const Forecast *forecast, size_t index)
{
    const Destination *destination = &forecast->destinations->items[index];
    const Outlook total = forecast_total(forecast, index);
    const Range unknown = {NAN, NAN, NAN};
    json_t *object =
        json_pack("{s:o, s:b, s:s, s:s}", "gpu", json_out_string(destination->target.device.name), "calibrated",
                  destination->target.ceilings.calibrated, "time_predictor", predictor_name(destination->time),
                  "power_predictor", predictor_name(destination->power));
    set_range(object, "time_ns", "time_range_ns", total.missing ? unknown : total.time_ns, 1);
    set_range(object, "energy_j", "energy_range_j", total.missing ? unknown : total.energy_j, 0);
    return object;
}

void forecast_print_json(const Forecast *forecast, FILE *out)
{
    json_t *gpus = json_array();
    for (size_t i = 0; i < forecast->destinations->count; i++)
        json_array_append_new(gpus, destination_json(forecast, i));
    print_with_kernels(json_pack("{s:i, s:o}", "format", JSON_FORMAT, "gpus", gpus), forecast->entries.count,
                       entry_json, forecast, out);
}
