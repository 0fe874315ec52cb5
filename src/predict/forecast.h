/* The predictions for a profile on several GPUs, and their two formats. */
#pragma once

#include <stdio.h>

#include "predict/predict.h"
#include "symbol/symbol.h"

typedef VEC(Destination) Destinations;

/* Some launches together on one GPU. */
typedef struct Outlook {
    Range time_ns, power_w, energy_j; /* sums over the launches that have a time; for power, of watts times time */
    double launches;                  /* that have a time */
    const Prediction *main;           /* that of the shape which takes the most time; or NULL */
    double main_ns;
    const Prediction *missing; /* that of a shape with no time, by preference one that cannot launch; or NULL */
} Outlook;

typedef struct Forecast {
    const Profile *profile;
    const Destinations *destinations;
    VEC(const ProfileEntry *) entries;
    Prediction *predictions; /* by entry, and then by destination */
} Forecast;

Forecast forecast_of(const Profile *profile, const KernelFilter *filter, const Destinations *destinations);
void forecast_free(Forecast *forecast);

static inline const Prediction *forecast_at(const Forecast *forecast, size_t entry, size_t destination)
{
    return &forecast->predictions[entry * forecast->destinations->count + destination];
}

/* Adds an entry's launches to an outlook that started zeroed. */
void outlook_add(Outlook *outlook, const Forecast *forecast, size_t entry, size_t destination);
Outlook forecast_total(const Forecast *forecast, size_t destination);

void forecast_print_json(const Forecast *forecast, FILE *out);
/* Of the `most_kernels` that take the most time. */
void forecast_print_text(const Forecast *forecast, size_t most_kernels, FILE *out);
