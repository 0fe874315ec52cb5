/* The parts of the text and JSON reports that tell of one subject each. A part with nothing to say prints nothing,
 * or gives JSON's null. */
#pragma once

#include "report/json.h"
#include "report/page.h"

/* Of the run. */

/* Of one kernel in one launch shape. The text is of whole lines that start with page_field. */
