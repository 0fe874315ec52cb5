/* Hints from a line's source text. Each is false where the text is unknown. */
#pragma once

#include "profile/profile.h"

bool line_mentions(Place place, const char *part);
/* Whether it has a whole identifier. */
bool line_has_word(Place place, const char *word);
/* Whether it seems to use a field of a struct. */
bool line_mentions_field(Place place);
/* Whether it calls something, and has no branch of its own. */
bool line_shows_no_condition(Place place);

/* The first literal of type double in a line's code, such as "2." or "1e-3", and its length; NULL if it has none. */
const char *find_double_literal(const char *code, size_t *length);
/* The name of a kernel's parameter, from the text at its heading, for the caller to free. NULL unless that
 * text shows `count` of them. */
char *parameter_name(Place heading, const char *kernel_name, uint32_t position, uint32_t count);

/* Whether it has the comment `lanewise: ignore`, alone or with a list of rules that has this one. */
bool line_silences(Place place, const char *rule);
/* The same for a line's text, which may be NULL, and which it changes. */
bool code_silences(char *code, const char *rule);
