#include "advice/lesson.h"

const Lessons check_lessons = {"Errors (lanewise check)", NULL, 0};
