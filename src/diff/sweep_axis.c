#include "diff/sweep_axis.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

static bool are_distinct(const Sweep *sweep, bool by_number)
{
    VEC_EACH (a, sweep->points)
        for (const SweepPoint *b = sweep->points.items; b <= a; b++)
            if (by_number ? isnan(b->x) || (a != b && a->x == b->x) : a != b && strcmp(a->label, b->label) == 0)
                return false;
    return true;
}

static void set_label(SweepPoint *point, char *label, double x)
{
    free(point->label);
    point->label = label;
    point->x = x;
}

/* How much of its start a string shares with another, short of cutting a number. */
static size_t shared_start(const char *a, const char *b, size_t most)
{
    size_t length = 0;
    while (length < most && a[length] && a[length] == b[length])
        length++;
    while (length && (isdigit((unsigned char)a[length - 1]) ||
                      (length > 1 && a[length - 1] == '.' && isdigit((unsigned char)a[length - 2]))))
        length--;
    return length;
}

/* Of "4096", "0.5" or "16M", whatever follows. NaN for anything else. */
static double leading_number(const char *text)
{
    static const char units[] = "kmg";
    if (!isdigit((unsigned char)*text))
        return NAN;
    char *digits = string_printf("%.*s", (int)strspn(text, "0123456789.eE+-"), text), *end; /* never hexadecimal */
    const double number = strtod(digits, &end);
    const char *rest = text + (end - digits);
    free(digits);
    const char *unit = *rest && !isalnum((unsigned char)rest[1]) ? strchr(units, tolower((unsigned char)*rest)) : NULL;
    return !isfinite(number) ? NAN : unit ? ldexp(number, 10 * (int)(unit - units + 1)) : number;
}

/* Gives each point the first number that its label does not share with the others. Returns the length before it. */
static size_t number_the_labels(Sweep *sweep)
{
    size_t start = SIZE_MAX;
    VEC_EACH (point, sweep->points)
        start = shared_start(sweep->points.items[0].label, point->label, start);
    VEC_EACH (point, sweep->points)
        point->x = leading_number(point->label + start);
    return start;
}

static const char *argument_of(const SweepPoint *point, size_t position)
{
    const Profile *profile = point->profile;
    const bool has = profile->commands.count && position < profile->commands.items[0].arguments.count;
    return has ? profile->commands.items[0].arguments.items[position] : NULL;
}

static bool argument_varies(const Sweep *sweep, size_t position)
{
    const char *first = argument_of(&sweep->points.items[0], position);
    VEC_EACH (point, sweep->points) {
        const char *argument = argument_of(point, position);
        if (!first != !argument || (first && strcmp(first, argument) != 0))
            return true;
    }
    return false;
}

/* The arguments that differ: named for their option, as in `--size 4096` and `--size=4096`, or for their position. */
static char *axis_of_arguments(Sweep *sweep)
{
    size_t first = 0, varying = 0;
    VEC_EACH (point, sweep->points) {
        Text label = {0};
        for (size_t i = 1; argument_of(point, i); i++)
            if (argument_varies(sweep, i)) {
                text_printf(&label, "%s%s", label.length ? " " : "", argument_of(point, i));
                first = first ? MIN_OF(first, i) : i;
                varying++;
            }
        set_label(point, alloc_string(label.length ? label.bytes : "(none)"), NAN);
        text_free(&label);
    }
    if (!are_distinct(sweep, false))
        return NULL;
    const size_t start = number_the_labels(sweep);
    const char *label = sweep->points.items[0].label, *before = argument_of(&sweep->points.items[0], first - 1);
    if (varying != sweep->points.count)
        return alloc_string("arguments");
    if (start > 1 && label[start - 1] == '=') {
        char *axis = string_printf("%.*s", (int)start - 1, label);
        VEC_EACH (point, sweep->points)
            set_label(point, alloc_string(point->label + start), point->x);
        return axis;
    }
    return before && *before == '-' ? alloc_string(before) : string_printf("argument %zu", first);
}

static const ProfileEntry *longest_of(const Side *side)
{
    const SideKernel *longest = NULL;
    VEC_EACH (kernel, side->kernels)
        if (!longest || kernel->total_ns > longest->total_ns)
            longest = kernel;
    return longest ? longest->longest : NULL;
}

/* By the launch shape of each run's longest kernel. */
static char *axis_of_shapes(Sweep *sweep, bool whole_grid)
{
    VEC_EACH (point, sweep->points) {
        const ProfileEntry *entry = longest_of(&point->side);
        const double threads =
            entry ? (double)dim3_volume(entry->block) * (whole_grid ? (double)dim3_volume(entry->grid) : 1) : NAN;
        set_label(point, string_printf("%.0f", threads), threads);
    }
    return are_distinct(sweep, true) ? alloc_string(whole_grid ? "threads" : "threads per block") : NULL;
}

static char *axis_of_gpus(Sweep *sweep)
{
    VEC_EACH (point, sweep->points)
        set_label(point, alloc_string(point->side.digest.gpu ? point->side.digest.gpu : "unknown"), NAN);
    return are_distinct(sweep, false) ? alloc_string("GPU") : NULL;
}

static char *axis_of_paths(Sweep *sweep)
{
    VEC_EACH (point, sweep->points)
        set_label(point, alloc_string(basename(point->side.path)), NAN);
    if (!are_distinct(sweep, false))
        VEC_EACH (point, sweep->points)
            set_label(point, alloc_string(point->side.path), NAN);
    number_the_labels(sweep);
    return alloc_string("profile");
}

void sweep_find_axis(Sweep *sweep)
{
    char *axis = axis_of_arguments(sweep);
    axis = axis ? axis : axis_of_gpus(sweep);
    axis = axis ? axis : axis_of_shapes(sweep, false);
    axis = axis ? axis : axis_of_shapes(sweep, true);
    sweep->axis = axis ? axis : axis_of_paths(sweep);
    if (!are_distinct(sweep, true))
        VEC_EACH (point, sweep->points)
            point->x = NAN;
}
