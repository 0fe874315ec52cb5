/* The functions that stand in front of MPI's, for C and for Fortran. They know no implementation's types: each
 * argument of these calls is an integer or a pointer, so it travels as one word and is passed on as it came. */
#include <errno.h>
#include <stdatomic.h>

#include "mpi/lookup.h"
#include "mpi/recording.h"

typedef uintptr_t Word;

/* As many as the longest call has. What the caller did not pass, the callee does not look at. */
#define PARAMETERS \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m
typedef int Function(PARAMETERS);

enum { NO_COMMUNICATOR = -1, NO_MPI = 1 /* any value but MPI_SUCCESS */ };

typedef struct Call {
    const char *name;
    MpiRole role;
    int communicator; /* its position among the arguments */
} Call;

typedef struct Entry {
    const char *symbol;
    const Call *call;
    bool is_fortran;
    void *_Atomic behind;
} Entry;

static void *behind(Entry *entry)
{
    void *address = atomic_load_explicit(&entry->behind, memory_order_acquire);
    if (!address)
        entry->behind = address = lookup_behind(entry->symbol);
    return address;
}

/* Where handles are integers, as in MPICH, C and Fortran share them and there may be no function to convert one. */
static Word communicator_from_fortran(int handle)
{
    static Entry convert = {.symbol = "PMPI_Comm_f2c"};
    static atomic_bool is_absent;
    Word (*function)(int) = is_absent ? NULL : behind(&convert);
    is_absent = !function;
    return function ? function(handle) : (Word)handle;
}

/* After a call that failed, the communicator may be one that MPI must not be asked about. */
static bool joined_all_ranks(const Entry *entry, const Word *words, int result)
{
    static Entry ask_size = {.symbol = "PMPI_Comm_size"};
    const int position = entry->call->communicator;
    Word communicator = words[position];
    if (entry->is_fortran) {
        const int *status = (const int *)words[position + 1]; /* optional in mpi_f08 */
        result = status ? *status : 0;
        communicator = communicator_from_fortran(*(const int *)communicator);
    }
    int (*size_of)(Word, int *) = result == 0 && recording_ranks() != LOG_UNKNOWN ? behind(&ask_size) : NULL;
    int size;
    return size_of && size_of(communicator, &size) == 0 && (uint32_t)size == recording_ranks();
}

static int forward(Function *function, const Word *w)
{
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]);
}

static int intercept(Entry *entry, const Word *words)
{
    static _Thread_local bool is_inside; /* MPI may call its own public functions */
    int program_errno = errno;
    Function *function = behind(entry);
    if (!function || is_inside)
        return function ? forward(function, words) : NO_MPI;
    const LogClock start = recording_now();
    errno = program_errno;
    is_inside = true;
    const int result = forward(function, words);
    is_inside = false;
    program_errno = errno;
    const Call *call = entry->call;
    const bool is_meeting = call->communicator != NO_COMMUNICATOR && joined_all_ranks(entry, words, result);
    recording_add(call->name, is_meeting ? MPI_ROLE_MEETING : call->role, start);
    errno = program_errno;
    return result;
}

#define ENTRY(symbol_, call_, is_fortran_)                                                       \
    __attribute__((visibility("default"))) Function symbol_;                                     \
    int symbol_(PARAMETERS)                                                                      \
    {                                                                                            \
        static Entry entry = {.symbol = #symbol_, .call = (call_), .is_fortran = (is_fortran_)}; \
        return intercept(&entry, (const Word[]){a, b, c, d, e, f, g, h, i, j, k, l, m});         \
    }

#define ENTRIES(name, fortran, role, communicator)                         \
    static const Call fortran##_call = {"MPI_" #name, role, communicator}; \
    ENTRY(MPI_##name, &fortran##_call, false)                              \
    ENTRY(mpi_##fortran##_, &fortran##_call, true)                         \
    ENTRY(mpi_##fortran##_f08_, &fortran##_call, true)

#define CALL(name, fortran, role) ENTRIES(name, fortran, role, NO_COMMUNICATOR)
#define COLLECTIVE(name, fortran, communicator) ENTRIES(name, fortran, MPI_ROLE_WAIT, communicator)
#include "mpi/calls.def"
