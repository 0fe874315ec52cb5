#include "model/model.h"
#include "model/roofline.h"

typedef struct Label {
    const char *name, *words;
} Label;

#define UNIT(id, name, words, bound) {name, words},
static const Label units[] = {MODEL_UNITS(UNIT)};
#define STALL(id, name, words) {name, words},
static const Label stalls[] = {MODEL_STALLS(STALL)};

const char *unit_name(Unit unit)
{
    return units[unit].name;
}

const char *unit_words(Unit unit)
{
    return units[unit].words;
}

const char *stall_name(Stall stall)
{
    return stalls[stall].name;
}

const char *stall_words(Stall stall)
{
    return stalls[stall].words;
}

const char *bound_name(Bound bound)
{
    static const char *const names[] = {"compute", "memory", "latency"};
    return names[bound];
}

const char *level_name(Level level)
{
    static const char *const names[] = {"l1", "l2", "dram"};
    return names[level];
}
