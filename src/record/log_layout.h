/* What the writer and the reader of a log agree on.
 *
 *   file:    LogHeader | record | record | ... | unused room
 *   record:  RecordHeader | the record's struct | its strings or arrays | padding to 8 bytes
 *
 * The structs of log.h are stored as they lie in memory; the reader sets their pointers anew. */
#pragma once

#include <stdatomic.h>

#include "record/events.h"

#define LOG_MAGIC UINT64_C(0x31474f4c454e414c) /* "LANELOG1" */
#define LOG_SUFFIX ".log"

enum { RECORD_ALIGNMENT = 8 };

typedef struct LogHeader {
    uint64_t magic;
    _Atomic uint64_t end; /* of the last whole record */
    int32_t failure;      /* the errno that stopped the writer, or 0; setting it needs no room on the disk */
    uint32_t unused;
    LogProcess process;
} LogHeader;

typedef enum RecordKind {
    RECORD_DEVICE,
    RECORD_MODULE,
    RECORD_KERNEL,
    RECORD_COUNTS,
    RECORD_LAUNCH,
    RECORD_NOTE,
    RECORD_SOURCE, /* two strings, and no struct */
    RECORD_NAME,
    RECORD_SITE,
    RECORD_EVENT,
    RECORD_CLOCK,
    RECORD_MPI_CALL,
} RecordKind;

typedef struct RecordHeader {
    uint64_t checksum; /* of the rest of the record */
    uint32_t kind;
    uint32_t length; /* of the whole record */
} RecordHeader;

/* Followed by the rows, the samples, the cache's rows and its reuses. */
typedef struct StoredCounts {
    uint32_t id, kernel, row_count, sample_count, cache_row_count, reuse_count;
    CacheFigures figures;
} StoredCounts;
