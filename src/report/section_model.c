/* A kernel's roofline, and the terms of its modelled time. docs/model.md lists the JSON names. */
#include <math.h>

#include "analysis/traffic.h"
#include "report/sections.h"

/* Of what L2 moves, below which DRAM counts as idle. */
static const double NEGLIGIBLE_SHARE = 0.001;

static const char *const level_words[LEVEL_COUNT] = {"L1", "L2", "DRAM"};

static Label label_rate(double giga, const char *unit)
{
    const double value = giga < 999.5 ? giga : giga / 1000;
    return label_printf("%.*f %c%s", value < 9.995 ? 2 : value < 99.95, value, giga < 999.5 ? 'G' : 'T', unit);
}

/* At DRAM, had the launch found L2 empty. NaN if that is unknown, or if no byte would move. */
static double cold_intensity(const EntryModel *model)
{
    const Traffic cold = entry_traffic(model, true);
    const double bytes = cold.dram_read + cold.dram_written;
    return cold.source != TRAFFIC_GUESSED && bytes >= 1 ? model->roofline.flops / bytes : (double)NAN;
}

static Label label_intensity(double intensity)
{
    return label_printf(intensity < 999.5 ? "%.3g FLOP/B" : "%.0f FLOP/B", intensity);
}

void print_roofline(Page *page, const EntryModel *model)
{
    const Roofline *roofline = &model->roofline;
    page_field(page, "Roofline");
    if (roofline->flops > 0)
        page_words(page, STYLE_PLAIN, "%s, %s of the %s peak", label_rate(roofline->gflops, "FLOP/s").text,
                   label_percent(roofline->gflops / roofline->peak_gflops).text, roofline->precision);
    else
        page_words(page, STYLE_PLAIN, "no FLOPs");
    for (Level at = 0; at < LEVEL_COUNT; at++) {
        const RooflineLevel *level = &roofline->levels[at];
        if (level->bytes <= NEGLIGIBLE_SHARE * roofline->levels[at == LEVEL_DRAM ? LEVEL_L2 : at].bytes) {
            if (at == LEVEL_DRAM && cold_intensity(model) > 0)
                page_words(page, STYLE_PLAIN, "; DRAM idle, or at %s if L2 were empty",
                           label_intensity(cold_intensity(model)).text);
            continue;
        }
        page_words(page, STYLE_PLAIN, "; %s %s (%s)", level_words[at], label_rate(level->gbs, "B/s").text,
                   label_percent(level->gbs / level->peak_gbs).text);
        if (roofline->flops > 0)
            page_words(page, STYLE_PLAIN, " at %s", label_intensity(level->intensity).text);
    }
    page_end_line(page);
}

void print_terms(Page *page, const EntryModel *model)
{
    const Estimate *estimate = &model->estimate;
    page_field(page, "Model");
    page_words(page, STYLE_PLAIN, "%s = launch %s + body %s + tail %s. In the body, latency (%s) overlaps with %s (%s)",
               label_time(round(estimate->time_ns)).text, label_time(round(estimate->launch_ns)).text,
               label_time(round(estimate->body_ns)).text, label_time(round(estimate->tail_ns)).text,
               label_time(round(estimate->latency_ns)).text, unit_words(estimate->unit),
               label_time(round(estimate->unit_ns[estimate->unit])).text);
    page_end_line(page);
}

static json_t *whole_json(double value)
{
    return json_out_number(round(value));
}

static json_t *ratio_json(double value)
{
    return json_out_ratio(round(value * 1e4) / 1e4);
}

json_t *roofline_json(const EntryModel *model)
{
    if (!model || !model->device_known)
        return json_null();
    const Roofline *roofline = &model->roofline;
    json_t *levels = json_object(), *shares = json_object();
    for (Level at = 0; at < LEVEL_COUNT; at++) {
        const RooflineLevel *level = &roofline->levels[at];
        json_object_set_new(levels, level_name(at),
                            json_pack("{s:o, s:o, s:o, s:o}", "bytes", whole_json(level->bytes), "intensity",
                                      ratio_json(level->intensity), "gbs", ratio_json(level->gbs), "peak_gbs",
                                      whole_json(level->peak_gbs)));
    }
    json_object_set_new(json_object_get(levels, level_name(LEVEL_DRAM)), "cold_intensity",
                        ratio_json(cold_intensity(model)));
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        json_object_set_new(shares, unit_name(unit),
                            ratio_json(estimate_share(&model->estimate, unit, model->time_ns)));
    return json_pack("{s:s, s:s, s:o, s:s, s:o, s:o, s:o, s:o}", "bound", bound_name(model->estimate.bound), "unit",
                     unit_name(model->estimate.unit), "speed_of_light", shares, "precision", roofline->precision,
                     "flops", whole_json(roofline->flops), "gflops", ratio_json(roofline->gflops), "peak_gflops",
                     whole_json(roofline->peak_gflops), "levels", levels);
}

static json_t *stalls_json(const Stalls *stalls)
{
    json_t *object = json_object();
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        json_object_set_new(object, stall_name(stall), ratio_json(stalls->share[stall]));
    return object;
}

json_t *model_json(const EntryModel *model, json_t *lines)
{
    if (!model || !model->device_known)
        return json_null();
    const Estimate *estimate = &model->estimate;
    LineStallList stalls = entry_stalls(model);
    Stalls all = {0};
    for (size_t i = 0; i < stalls.count; i++) {
        json_object_set_new(json_array_get(lines, i), "waits", stalls_json(&stalls.items[i].stalls));
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            all.share[stall] += stalls.items[i].stalls.share[stall];
    }
    VEC_FREE(stalls);
    json_t *units = json_object();
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        json_object_set_new(units, unit_name(unit), whole_json(estimate->unit_ns[unit]));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "time_ns", whole_json(estimate->time_ns),
                     "launch_ns", whole_json(estimate->launch_ns), "body_ns", whole_json(estimate->body_ns), "tail_ns",
                     whole_json(estimate->tail_ns), "latency_ns", whole_json(estimate->latency_ns), "units_ns", units,
                     "achieved_occupancy", ratio_json(estimate->achieved_occupancy), "waves",
                     ratio_json(estimate->waves), "waits", stalls_json(&all), "calibrated",
                     model->target->ceilings.calibrated);
}
