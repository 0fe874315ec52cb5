/* The stored format, which docs/profile-format.md describes. Every later release must open it. */
#pragma once

#include <stddef.h>

#include "record/events.h"

enum {
    SCHEMA_APPLICATION_ID = 0x4C616E65, /* "Lane" */
    /* A file has the lowest version whose readers get it right. */
    SCHEMA_FIRST = 1,
    SCHEMA_SECOND = 2, /* some counts are estimates, or sums over launches: neither is one launch's exact counts */
    SCHEMA_VERSION = SCHEMA_SECOND,
};

/* As CUDA allows. No size is 0. */
#define LARGEST_GRID ((Dim3){INT32_MAX, UINT16_MAX, UINT16_MAX})
#define LARGEST_BLOCK ((Dim3){1024, 1024, 64})

extern const char schema_sql[];

/* COLUMN(name): the members of InsnCounts, which are also the columns of the table `counts`. */
#define SCHEMA_COUNTS(COLUMN)       \
    COLUMN(warps)                   \
    COLUMN(lanes)                   \
    COLUMN(enabled)                 \
    COLUMN(divergent)               \
    COLUMN(global_requests)         \
    COLUMN(global_sectors)          \
    COLUMN(global_sectors_ideal)    \
    COLUMN(shared_requests)         \
    COLUMN(shared_wavefronts)       \
    COLUMN(shared_wavefronts_ideal) \
    COLUMN(local_lanes)

/* Enumerations are stored as words, so that their values in C are free to change. */
typedef struct Vocabulary {
    const char *const *words; /* by value; NULL where a value is never stored */
    size_t count;
} Vocabulary;

extern const Vocabulary engine_words, method_words, level_words, space_words, limit_words, sampling_words, kind_words,
    direction_words, memory_words, reuse_words, role_words;

/* NULL for a value that has no word. */
const char *vocabulary_word(const Vocabulary *vocabulary, uint32_t value);
/* LOG_UNKNOWN for NULL or a word that is not in it. */
uint32_t vocabulary_value(const Vocabulary *vocabulary, const char *word);
