#include "advice/lesson.h"

const Lessons timeline_lessons = {"The timeline", NULL, 0};
