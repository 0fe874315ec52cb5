#pragma once

#include "findings/faults.h"

/* The text of a frame's line, without its indentation. NULL if the file cannot be read. The caller frees it. */
char *source_line_of(CallFrame frame);
