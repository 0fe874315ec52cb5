/* From a twin's PTX to a loaded module. Compiling is most of what a first run costs, so spare cores compile the twins
 * that may be wanted next. Thread-safe. */
#pragma once

#include "base/text.h"
#include "inject/context.h"

/* `was_slow` tells whether it had to be compiled now, being in no cache. */
bool compiler_load(const Context *context, const Text *ptx, CUmodule *module, bool *was_slow, Error *error);

/* Takes the text. */
void compiler_work_ahead(const Context *context, Text *ptx);
/* Ends the work ahead, before a context is destroyed under it. */
void compiler_stop(void);
