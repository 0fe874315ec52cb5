/* CUPTI's records of copies, memsets and migrations, which become events. */
#pragma once

#include "inject/api.h"

/* The program has managed memory, so migrations are asked for from now on. That costs other programs nothing. */
void transfers_expect_migrations(void);

/* Both pass over records of other kinds. */
bool transfers_is_unfinished(const CUpti_Activity *record);
void transfers_log(const CUpti_Activity *record);
