#include "advice/lesson.h"

#include <string.h>

const Lessons *const all_lessons[] = {&kernel_lessons, &timeline_lessons, &check_lessons, NULL};

const Lesson *lesson_for(const char *rule)
{
    for (const Lessons *const *group = all_lessons; *group; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            if (strcmp((*group)->items[i].rule, rule) == 0)
                return &(*group)->items[i];
    return NULL;
}
