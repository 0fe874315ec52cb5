/* What the fuzzer calls, and the tests again with the inputs that once crashed. Each takes any bytes, and returns
 * whether they were accepted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

#define FUZZ_SAMPLE SOURCE_DIR "/tests/profile/events.lw"

enum { FUZZ_COMMANDS = 16 };

/* Parses, analyses, prints and links PTX. A form feed separates units. */
bool fuzz_text(const uint8_t *bytes, size_t size);
/* Reads a host binary, a fatbin or a cubin, and all that is in it. */
bool fuzz_binary(const uint8_t *bytes, size_t size);
/* Gives a log the checksums that it lacks, turns it into a profile, and reports that. */
bool fuzz_log(const uint8_t *bytes, size_t size);
/* Reports a file as a profile. */
bool fuzz_database(const uint8_t *bytes, size_t size);
/* Takes the bytes for edits to the rows of a sample profile, and reports the result. */
bool fuzz_rows(const uint8_t *bytes, size_t size);
/* Gives a trained model the checksum that it lacks, reads it, and asks it. */
bool fuzz_model(const uint8_t *bytes, size_t size);
/* Reads the bytes as a table of GPUs, a calibration, and readings. */
bool fuzz_data(const uint8_t *bytes, size_t size);

typedef struct FuzzTarget {
    const char *name;
    bool (*run)(const uint8_t *bytes, size_t size);
    Text (*sample)(void); /* a sound input, where no file holds a small one; or NULL */
} FuzzTarget;

/* The target whose name begins a word such as "text" or "text-deep-nesting"; or NULL. */
const FuzzTarget *fuzz_target_for(const char *word);

/* For the targets: a path in a folder that lasts until the process exits. The caller frees it. */
char *fuzz_path(const char *name);
void fuzz_write(const char *path, const void *bytes, size_t size);
/* Puts a profile through the `choice`th of the commands that read one, and aborts unless its output is well formed. */
bool fuzz_command(const char *profile, size_t choice);
/* A log with each kind of record. */
Text fuzz_sample_log(void);
Text fuzz_sample_model(void);
