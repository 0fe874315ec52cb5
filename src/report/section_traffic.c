/* A kernel's traffic at each level of memory. docs/caches.md lists the JSON names. */
#include <math.h>

#include "analysis/traffic.h"
#include "report/sections.h"

static const double NOTABLE_SHARE = 0.1;

static double over_footprint(const Traffic *traffic, double bytes)
{
    return traffic->source != TRAFFIC_GUESSED && traffic->footprint > 0 ? bytes / traffic->footprint : (double)NAN;
}

static void print_level(Page *page, const Traffic *traffic, const char *name, double bytes, double hit_rate)
{
    const double times = over_footprint(traffic, bytes);
    page_words(page, STYLE_PLAIN, "%s %s", name, label_bytes(bytes).text);
    if (!isnan(times))
        page_words(page, STYLE_PLAIN, isnan(hit_rate) ? " (%.*fx)" : " (%.*fx, %s hits)", times < 10, times,
                   label_percent(hit_rate).text);
}

/* Only where more than first reads miss. */
static void print_misses(Page *page, const char *name, Misses misses)
{
    const double all = misses.compulsory + misses.capacity + misses.conflict;
    if (misses.capacity + misses.conflict > NOTABLE_SHARE * all)
        page_words(page, STYLE_PLAIN, " %s misses: %s compulsory, %s capacity, %s conflict.", name,
                   label_percent(misses.compulsory / all).text, label_percent(misses.capacity / all).text,
                   label_percent(misses.conflict / all).text);
}

void print_traffic(Page *page, const EntryModel *model)
{
    const Traffic cold = entry_traffic(model, true), warm = entry_traffic(model, false);
    if (cold.source == TRAFFIC_GUESSED || cold.l1_read + cold.l1_written <= 0)
        return;
    page_field(page, "Caches");
    page_words(page, STYLE_PLAIN, "footprint %s; ", label_bytes(cold.footprint).text);
    print_level(page, &cold, "L1", cold.l1_read + cold.l1_written, cold.l1_hit_rate);
    print_level(page, &cold, ", L2", cold.l2_read + cold.l2_written, cold.l2_hit_rate);
    print_level(page, &cold, ", DRAM", cold.dram_read + cold.dram_written, NAN);
    page_words(page, STYLE_DIM, ", %s.", traffic_source_name(cold.source));
    if (cold.source == TRAFFIC_ESTIMATED) {
        page_end_line(page);
        return;
    }
    print_misses(page, "L1", cold.l1_misses);
    print_misses(page, "L2", cold.l2_misses);
    if (warm.inherited > NOTABLE_SHARE * cold.dram_read)
        page_words(page, STYLE_PLAIN, " Earlier work leaves %s of those DRAM reads in L2.",
                   label_percent(warm.inherited / cold.dram_read).text);
    page_end_line(page);
}

static json_t *bytes_json(double bytes)
{
    return json_out_number(round(bytes));
}

static json_t *rounded_json(double ratio)
{
    return json_out_ratio(round(ratio * 1e4) / 1e4);
}

static json_t *level_json(const Traffic *traffic, double read, double written)
{
    return json_pack("{s:o, s:o, s:o}", "read_bytes", bytes_json(read), "written_bytes", bytes_json(written),
                     "traffic_over_footprint", rounded_json(over_footprint(traffic, read + written)));
}

static json_t *cache_json(const Traffic *traffic, json_t *level, double capacity, double hit_rate, Misses misses)
{
    json_object_set_new(level, "capacity_bytes", bytes_json(capacity));
    json_object_set_new(level, "hit_rate", rounded_json(hit_rate));
    json_object_set_new(level, "missed_bytes",
                        traffic->source == TRAFFIC_ESTIMATED
                            ? json_null()
                            : json_pack("{s:o, s:o, s:o}", "compulsory", bytes_json(misses.compulsory), "capacity",
                                        bytes_json(misses.capacity), "conflict", bytes_json(misses.conflict)));
    return level;
}

json_t *traffic_json(const EntryModel *model)
{
    if (!model)
        return json_null();
    const Traffic cold = entry_traffic(model, true), warm = entry_traffic(model, false);
    if (cold.source == TRAFFIC_GUESSED)
        return json_null();
    json_t *object = json_pack("{s:s, s:o, s:o, s:o}", "source", traffic_source_name(cold.source), "footprint_bytes",
                               bytes_json(cold.footprint), "footprint_read_bytes", bytes_json(cold.footprint_read),
                               "footprint_written_bytes", bytes_json(cold.footprint_written));
    json_object_set_new(object, "l1",
                        cache_json(&cold, level_json(&cold, cold.l1_read, cold.l1_written), cold.l1_capacity,
                                   cold.l1_hit_rate, cold.l1_misses));
    json_object_set_new(object, "l2",
                        cache_json(&cold, level_json(&cold, cold.l2_read, cold.l2_written), cold.l2_capacity,
                                   cold.l2_hit_rate, cold.l2_misses));
    json_object_set_new(object, "dram", level_json(&cold, cold.dram_read, cold.dram_written));
    json_object_set_new(object, "warm",
                        cold.source == TRAFFIC_ESTIMATED
                            ? json_null()
                            : json_pack("{s:o, s:o, s:o}", "l2_hit_rate", rounded_json(warm.l2_hit_rate),
                                        "dram_read_bytes", bytes_json(warm.dram_read), "dram_written_bytes",
                                        bytes_json(warm.dram_written)));
    return object;
}

void add_line_traffic_json(const EntryModel *model, json_t *lines)
{
    LineTrafficList traffic = model ? entry_line_traffic(model) : (LineTrafficList){0};
    for (size_t i = 0; i < traffic.count; i++) {
        const LineTraffic *line = &traffic.items[i];
        if (line->sum.l1 > 0)
            json_object_set_new(json_array_get(lines, i), "caches",
                                json_pack("{s:o, s:o, s:o, s:o, s:o}", "l1_bytes", bytes_json(line->sum.l1), "l2_bytes",
                                          bytes_json(line->sum.l2), "dram_read_bytes", bytes_json(line->sum.dram),
                                          "l1_hit_rate", rounded_json(line->l1_hit_rate), "l2_hit_rate",
                                          rounded_json(line->l2_hit_rate)));
    }
    VEC_FREE(traffic);
}
