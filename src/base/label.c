#include "base/label.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

Label label_printf(const char *format, ...)
{
    Label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

static Label scaled(double value, const char *const *units, size_t unit_count)
{
    if (isnan(value))
        return label_printf("-");
    size_t unit = 0;
    while (value >= 999.5 && unit + 1 < unit_count) {
        value /= 1000;
        unit++;
    }
    const int decimals = value >= 99.95 || (unit == 0 && value == floor(value)) ? 0 : value >= 9.995 ? 1 : 2;
    return label_printf("%.*f%s", decimals, value, units[unit]);
}

Label label_time(double ns)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    return scaled(ns, units, COUNT_OF(units));
}

Label label_count(double count)
{
    static const char *const units[] = {"", " k", " M", " G", " T", " P"};
    return scaled(count, units, COUNT_OF(units));
}

Label label_bytes(double bytes)
{
    static const char *const units[] = {" B", " kB", " MB", " GB", " TB", " PB"};
    return scaled(round(bytes), units, COUNT_OF(units));
}

Label label_percent(double share)
{
    if (!isfinite(share))
        return label_printf("-");
    return share > 0 && share < 0.005 ? label_printf("<1%%") : label_printf("%.0f%%", 100 * share);
}

Label label_plural(uint64_t count, const char *one, const char *many)
{
    return label_printf("%" PRIu64 " %s", count, count == 1 ? one : many);
}
