/* Hints from a line's source text. Each is false where the text is unknown. */
#pragma once

#include "profile/profile.h"

bool line_mentions(Place place, const char *part);
/* Whether it seems to use a field of a struct. */
bool line_mentions_field(Place place);
/* Whether it calls something, and has no branch of its own. */
bool line_shows_no_condition(Place place);

/* Whether it has the comment `lanewise: ignore`, alone or with a list of rules that has this one. */
bool line_silences(Place place, const char *rule);
