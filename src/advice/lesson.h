/* What `lanewise explain` teaches, and what other formats say about a rule. */
#pragma once

#include <stddef.h>

/* Prose is whole sentences, with no line breaks. Code has lines of at most 76 columns, each with its newline. */
typedef struct Lesson {
    const char *rule;
    const char *summary; /* a clause of at most 56 columns, in lower case and with no full stop */
    const char *why;     /* what the GPU does, and why that costs or fails */
    const char *when;    /* when the rule is raised, and when not */
    const char *before, *after;
    const char *fix; /* what changed between them, and other ways */
} Lesson;

typedef struct Lessons {
    const char *title;
    const Lesson *items;
    size_t count;
} Lessons;

extern const Lessons kernel_lessons, timeline_lessons, check_lessons;

/* Those three, followed by NULL. */
extern const Lessons *const all_lessons[];

/* NULL for a name that is no rule's. */
const Lesson *lesson_for(const char *rule);
