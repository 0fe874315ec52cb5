#pragma once

#include <jansson.h>

/* Parses a trace, and fails the test unless every span lies on a named track, nests with the others there, and has
 * both ends of its arrow. Returns its events. */
json_t *checked_trace(const char *text);
/* The nth event of a category, from 0, or NULL. */
json_t *trace_event(json_t *events, const char *category, size_t nth);
