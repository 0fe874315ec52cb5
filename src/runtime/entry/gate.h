/* The one way into the virtual GPU. The gate takes the lock, checks what the call needs, and keeps the last error.
 *
 * Every argument of a CUDA function travels in integer registers or on the stack, so a call of any type can be
 * passed on as a row of machine words. The surplus words are read and never used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t Word;

enum { MOST_ENTRIES = 2048 };
enum { CALL_WORDS = 14 }; /* cudaIpcOpenMemHandle reaches furthest: six registers and eight words of stack */

/* What a program calls. It is variadic because such a function never writes to its caller's stack. */
typedef Word Door(Word first, ...);
typedef Word Implementation(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

/* From NEEDS_NOTHING on, each includes those above it. */
typedef enum Needs {
    NEEDS_NO_LOCK, /* as NEEDS_RAW, and it touches only the thread's own state */
    NEEDS_RAW,     /* the result is not the call's error code */
    NEEDS_NOTHING,
    NEEDS_DEVICES,    /* CUDA is initialised */
    NEEDS_CONTEXT,    /* the thread has a context that has not faulted, and is not in a callback */
    NEEDS_NO_CAPTURE, /* no stream capture forbids unsafe calls */
} Needs;

typedef struct Entry {
    const char *name;
    Implementation *function;
    uint32_t index; /* among all entries */
    uint32_t version;
    Needs needs;
    bool per_thread; /* stream 0 is the thread's own default stream */
    bool driver;
} Entry;

Word gate_pass(const Entry *entry, const void *return_address, const Word words[CALL_WORDS]);

/* The function that a name such as "cuMemAlloc" means in a version of the driver API, or NULL. */
Door *driver_door(const char *name, uint32_t version, bool per_thread);
