#include "predict/forecast.h"

#include <math.h>

Forecast forecast_of(const Profile *profile, const KernelFilter *filter, const Destinations *destinations)
{
    Forecast self = {.profile = profile, .destinations = destinations};
    VEC_EACH (entry, profile->entries)
        if (kernel_filter_passes(filter, entry->kernel->symbol))
            VEC_PUSH(self.entries, entry);
    Prediction *next = self.predictions = alloc_zeroed(self.entries.count * destinations->count + 1, sizeof *next);
    Analysis *analysis = analysis_open(profile);
    VEC_EACH (entry, self.entries)
        VEC_EACH (destination, *destinations)
            *next++ = predict_entry(analysis, *entry, destination);
    analysis_close(analysis);
    return self;
}

void forecast_free(Forecast *forecast)
{
    VEC_FREE(forecast->entries);
    free(forecast->predictions);
}

static void add_range(Range *sum, Range range, double times)
{
    *sum = (Range){sum->value + range.value * times, sum->low + range.low * times, sum->high + range.high * times};
}

void outlook_add(Outlook *outlook, const Forecast *forecast, size_t entry, size_t destination)
{
    const Prediction *prediction = forecast_at(forecast, entry, destination);
    const double launches = (double)forecast->entries.items[entry]->launches;
    if (isnan(prediction->time_ns.value)) {
        if (!outlook->missing || prediction->basis > outlook->missing->basis)
            outlook->missing = prediction;
        return;
    }
    if (prediction->time_ns.value * launches >= outlook->main_ns) {
        outlook->main = prediction;
        outlook->main_ns = prediction->time_ns.value * launches;
    }
    outlook->launches += launches;
    add_range(&outlook->time_ns, prediction->time_ns, launches);
    add_range(&outlook->power_w, prediction->power_w, launches * prediction->time_ns.value);
    add_range(&outlook->energy_j, prediction->energy_j, launches);
}

Outlook forecast_total(const Forecast *forecast, size_t destination)
{
    Outlook total = {0};
    for (size_t entry = 0; entry < forecast->entries.count; entry++)
        outlook_add(&total, forecast, entry, destination);
    return total;
}
