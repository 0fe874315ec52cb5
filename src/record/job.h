/* Where a process stands in a cluster job, by the environment that its launcher gave it. */
#pragma once

#include "record/log.h"

/* Describes the calling process, all but its engine. */
LogProcess job_this_process(void);
