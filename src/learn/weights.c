#include "learn/weights.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"

enum { REWEIGHINGS = 12, SWEEPS = 300 };

static const double SMALL_ERROR = 0.03; /* below it, errors count by their squares */

static double dot(const double *a, const double *b, size_t width)
{
    double sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Least squares by one weight at a time. Each row of the normal equations ends with its right-hand side. */
static void descend(const double *equations, size_t width, double *weights)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t i = 0; i < width; i++) {
            const double *row = equations + i * (width + 1);
            if (row[i] > 0)
                weights[i] = fmax(0, weights[i] + (row[width] - dot(row, weights, width)) / row[i]);
        }
    }
}

void weights_fit(const double *terms, const double *answers, size_t count, size_t width, double *weights)
{
    for (size_t i = 0; i < width; i++)
        weights[i] = 0;
    for (int round = 0; round < REWEIGHINGS; round++) {
        double *equations = alloc_zeroed(width * (width + 1), sizeof *equations);
        for (size_t example = 0; example < count; example++) {
            const double *own = terms + example * width, answer = answers[example];
            const double say = 1 / fmax(fabs(dot(own, weights, width) / answer - 1), SMALL_ERROR) / (answer * answer);
            for (size_t i = 0; i < width; i++)
                for (size_t j = 0; j <= width; j++)
                    equations[i * (width + 1) + j] += say * own[i] * (j < width ? own[j] : answer);
        }
        descend(equations, width, weights);
        free(equations);
    }
}
