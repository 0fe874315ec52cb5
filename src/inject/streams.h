/* The log's numbers for streams: CUPTI's, but for each context's default stream. Thread-safe. */
#pragma once

#include "inject/api.h"

/* Once for each context, before its first work is queued. */
void streams_add_context(CUcontext context);
/* Work in this stream is ours, and not the program's. */
void streams_add_own(CUcontext context, CUstream stream);
/* A handle may be given out again. */
void streams_forget_handles(void);
/* It changes whenever that happens, and is never 0. */
unsigned streams_generation(void);

uint32_t stream_number(uint32_t cupti_id);
bool stream_is_own(uint32_t cupti_id);
/* LOG_UNKNOWN for a handle that is not valid. */
uint32_t stream_number_of(CUcontext context, CUstream stream);
/* The stream that a call means by `stream`, which for 0 depends on how the program was built. */
CUstream stream_meant_by(const CUpti_CallbackData *call, CUstream stream);
