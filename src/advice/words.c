#include "advice/words.h"

#include <math.h>

#include "advice/hints.h"
#include "symbol/symbol.h"

enum { MOST_NAMES = 4 };

void names_add(Names *names, char *name)
{
    VEC_EACH (known, *names) {
        if (name && strcmp(*known, name) == 0) {
            free(name);
            return;
        }
    }
    if (name)
        VEC_PUSH(*names, name);
}

void names_free(Names *names)
{
    VEC_EACH (name, *names)
        free(*name);
    VEC_FREE(*names);
}

static int by_spelling(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void add_names(Text *text, Names *names, const char *otherwise)
{
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, by_spelling);
    else
        text_add(text, otherwise);
    for (size_t i = 0; i < names->count; i++) {
        if (i < MOST_NAMES)
            text_printf(text, "%s`%s`", !i ? "" : i + 1 < names->count ? ", " : " and ", names->items[i]);
        else if (i == MOST_NAMES)
            text_add(text, " and the others");
    }
    names_free(names);
}

char *global_array_name(const Subject *subject, const Step *step)
{
    const PtxVariable *variable = step_address(step, PTX_GLOBAL).origin.variable;
    const PtxFunction *kernel = subject->kernel;
    if (variable && variable->space == PTX_GLOBAL)
        return symbol_variable_name(variable->name);
    for (uint32_t i = 0; variable && i < kernel->parameter_count; i++)
        if (kernel->parameters[i] == variable && variable->size == sizeof(uint64_t))
            return parameter_name(subject->heading, subject->entry->kernel->name, i, kernel->parameter_count);
    return NULL;
}

void add_block(Text *text, Dim3 block)
{
    text_printf(text, "%u", block.x);
    if (block.y > 1 || block.z > 1)
        text_printf(text, " x %u", block.y);
    if (block.z > 1)
        text_printf(text, " x %u", block.z);
}

void add_amount(Text *text, double amount)
{
    if (amount < 99999.5)
        text_printf(text, "%.0f", amount);
    else if (amount < 999500)
        text_printf(text, "%.0f k", amount / 1e3);
    else
        text_printf(text, "%g %s", tenths(amount / (amount < 1e9 ? 1e6 : 1e9)), amount < 1e9 ? "M" : "G");
}

double tenths(double value)
{
    return round(value * 10) / 10;
}
