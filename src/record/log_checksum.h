/* The checksum of a log's record. It is not stored beyond the run, so it may change. */
#pragma once

#include <string.h>

#include "base/hash.h"
#include "record/log_layout.h"

/* `record` is `length` bytes long, and need not be aligned. Four sums that do not wait for each other make this three
 * times as fast as hash_bytes on a count set. */
static inline uint64_t record_checksum(const void *record, size_t length)
{
    const unsigned char *at = (const unsigned char *)record + offsetof(RecordHeader, kind),
                        *end = (const unsigned char *)record + length;
    uint64_t sums[4] = {0}, words[4];
    for (; (size_t)(end - at) >= sizeof words; at += sizeof words) {
        memcpy(words, at, sizeof words);
        for (size_t i = 0; i < COUNT_OF(sums); i++) {
            const uint64_t product = (sums[i] + words[i] + 1) * 0x9e3779b97f4a7c15u;
            sums[i] = product << 31 | product >> 33;
        }
    }
    return hash_bytes(at, (size_t)(end - at), sums[0] + 3 * sums[1] + 5 * sums[2] + 7 * sums[3]);
}
