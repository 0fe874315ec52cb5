/* Pieces of wording that several rules share. */
#pragma once

#include "advice/subject.h"
#include "base/text.h"

/* Different names. A zeroed list is empty. */
typedef VEC(char *) Names;

/* Takes over the name, which may be NULL. */
void names_add(Names *names, char *name);
void names_free(Names *names);
/* Appends "`a`, `b` and `c`", or `otherwise` if there are none, and frees the list. */
void add_names(Text *text, Names *names, const char *otherwise);

/* What the kernel calls the global array that a step uses, for the caller to free; NULL if that is unknown. */
char *global_array_name(const Subject *subject, const Step *step);

/* Appends "256", or "32 x 8". */
void add_block(Text *text, Dim3 block);
/* Appends "512", "16 k" or "2.1 M". */
void add_amount(Text *text, double amount);
/* To one decimal, for %g. */
double tenths(double value);
