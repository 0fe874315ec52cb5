#include "device/device.h"

#include <string.h>

#include "base/text.h"
#include "device/table.h"

enum { NAME_SIZE = 64, SUGGESTIONS = 3 };

/* A name in lower case, with only its letters and digits, so that "RTX 4090" and "rtx-4090" are one. */
typedef struct PlainName {
    char letters[NAME_SIZE];
} PlainName;

static PlainName plain_name(const char *name, size_t length)
{
    PlainName plain = {0};
    size_t kept = 0;
    for (size_t i = 0; i < length && kept < NAME_SIZE - 1; i++) {
        const char letter = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
        if (!strchr(" -_()", letter))
            plain.letters[kept++] = letter;
    }
    return plain;
}

static size_t edit_distance(const char *from, const char *to)
{
    const size_t length = strlen(to);
    size_t row[NAME_SIZE];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *from; from++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (*from != to[j - 1]);
            diagonal = row[j];
            row[j] = MIN_OF(replaced, MIN_OF(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* Twice the edits, but 1 where one name starts the other, as "rtx40" does "rtx4090". */
static size_t name_distance(const PlainName *wanted, const PlainName *name)
{
    const size_t edits = edit_distance(wanted->letters, name->letters);
    const size_t shorter = MIN_OF(strlen(wanted->letters), strlen(name->letters));
    return edits && shorter >= 4 && strncmp(wanted->letters, name->letters, shorter) == 0 ? 1 : 2 * edits;
}

/* To the nearest of a row's name and aliases. */
static size_t distance_to_row(const PlainName *wanted, const DeviceRow *row)
{
    PlainName name = plain_name(row->device.name, strlen(row->device.name));
    size_t nearest = name_distance(wanted, &name);
    for (const char *alias = row->aliases; *alias; alias += strspn(alias, " ")) {
        const size_t length = strcspn(alias, " ");
        name = plain_name(alias, length);
        const size_t distance = name_distance(wanted, &name);
        nearest = MIN_OF(nearest, distance);
        alias += length;
    }
    return nearest;
}

const char *device_name_without_brand(const char *name)
{
    static const char *const brands[] = {"nvidia", "geforce"};
    for (size_t i = 0; i < COUNT_OF(brands); i++) {
        const size_t length = strlen(brands[i]);
        const char *rest = strncasecmp(name, brands[i], length) ? "" : name + length + strspn(name + length, " -_");
        name = *rest ? rest : name;
    }
    return name;
}

static PlainName wanted_name(const char *name)
{
    const char *rest = device_name_without_brand(name + strspn(name, " "));
    return plain_name(rest, strlen(rest));
}

bool device_row_is_named(const DeviceRow *row, const char *name)
{
    const PlainName whole = plain_name(name, strlen(name)), wanted = wanted_name(name);
    return distance_to_row(&whole, row) == 0 || distance_to_row(&wanted, row) == 0;
}

bool device_names_are_near(const char *typed, const char *meant)
{
    const PlainName a = plain_name(typed, strlen(typed)), b = plain_name(meant, strlen(meant));
    return name_distance(&a, &b) <= (strlen(b.letters) > 6 ? 4 : 2);
}

const DeviceRow *device_find_row(const char *name, Error *error)
{
    if (!device_table_check(error))
        return NULL;
    const PlainName wanted = wanted_name(name);
    struct {
        size_t distance;
        const char *aliases;
    } nearest[SUGGESTIONS + 1] = {0};
    size_t found = 0;
    VEC_EACH (row, device_table()) {
        if (device_row_is_named(row, name))
            return row;
        const size_t distance = distance_to_row(&wanted, row);
        size_t at = found;
        for (; at > 0 && nearest[at - 1].distance > distance; at--)
            nearest[at] = nearest[at - 1];
        nearest[at].distance = distance;
        nearest[at].aliases = row->aliases;
        found = MIN_OF(found + 1, (size_t)SUGGESTIONS);
    }
    Text names = {0};
    for (size_t i = 0; i < found; i++)
        text_printf(&names, "%s%.*s", i ? ", " : "", (int)strcspn(nearest[i].aliases, " "), nearest[i].aliases);
    error_set(error, "unknown GPU \"%.100s\"; the nearest names are %s, and `lanewise device --list` shows all", name,
              text_string(&names));
    text_free(&names);
    return NULL;
}

bool device_find(const char *name, Device *device, Error *error)
{
    const DeviceRow *row = device_find_row(name, error);
    if (row)
        *device = row->device;
    return row != NULL;
}

/* Whether some run of whole words in the driver's name spells the plain name. */
static bool spells(const char *driver_name, const char *plain)
{
    for (const char *begin = driver_name; *begin; begin++) {
        if (begin > driver_name && !strchr(" -", begin[-1]))
            continue;
        for (size_t length = 1; begin[length - 1]; length++)
            if (strchr(" -", begin[length]) && strcmp(plain_name(begin, length).letters, plain) == 0)
                return true;
    }
    return false;
}

/* How many parts of a row's first alias, such as "a100" and "80gb", the driver's name has; 0 unless it has all. */
static size_t parts_named(const char *driver_name, const DeviceRow *row)
{
    size_t parts = 0;
    for (const char *part = row->aliases;; part++) {
        const size_t length = strcspn(part, " -");
        if (!spells(driver_name, plain_name(part, length).letters))
            return 0;
        parts++;
        part += length;
        if (*part != '-')
            return parts;
    }
}

bool device_match(const char *driver_name, uint32_t sm, uint32_t multiprocessors, Device *device)
{
    VEC_EACH (row, device_table()) {
        if (row->is_users && row->device.sm == sm && row->device.multiprocessors == multiprocessors &&
            device_row_is_named(row, driver_name)) {
            *device = row->device;
            return true;
        }
    }
    /* These share a name and a multiprocessor count with a row, but not its clocks or memory. */
    if (spells(driver_name, "nvl") || spells(driver_name, "laptop") || spells(driver_name, "maxq"))
        return false;
    size_t best = 0;
    VEC_EACH (row, device_table()) {
        if (row->device.sm != sm || row->device.multiprocessors != multiprocessors)
            continue;
        const size_t parts = parts_named(driver_name, row);
        if (parts > best) {
            best = parts;
            *device = row->device;
        }
    }
    return best > 0;
}
