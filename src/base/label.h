/* Figures as people read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A short string that is passed by value. */
typedef struct Label {
    char text[80];
} Label;

Label label_printf(const char *format, ...) PRINTF_LIKE(1, 2);
/* With three digits: "3.41 us", "27.5 M". Both give "-" for NaN. */
Label label_time(double ns);
Label label_count(double count);
Label label_bytes(double bytes);
/* Of a share: "42%", "<1%", or "-" for NaN. */
Label label_percent(double share);
/* "1 launch", "2 launches" */
Label label_plural(uint64_t count, const char *one, const char *many);
