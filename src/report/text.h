/* The parts of the text report. */
#pragma once

#include "report/digest.h"
#include "report/page.h"

/* One kernel, over all of its launch shapes. */
typedef struct KernelRow {
    const ProfileEntry *main; /* the shape that takes the most time */
    uint64_t shapes, launches;
    double time_ns; /* NaN if no launch was timed */
    size_t order;
} KernelRow;

typedef VEC(KernelRow) KernelRows;

/* By time, the longest first. The caller frees the list. */
KernelRows kernel_rows(const Digest *digest);

/* How much of a list is shown: the first `in_full` with all that there is to say, and up to `most` in a line each. */
typedef struct Extent {
    size_t in_full, most;
} Extent;

void print_kernel_table(Page *page, const Digest *digest, const KernelRows *rows, size_t most);
/* Returns how many did not get all. An `in_full` of SIZE_MAX abridges nothing. */
size_t print_findings(Page *page, const Digest *digest, Extent extent);
/* A kernel's launch and limiter; if it was asked for by name, also its roofline, traffic and mix.
 * `total_ns` is of all the kernels. */
void print_kernel_details(Page *page, const Digest *digest, const KernelRow *row, double total_ns);
/* Its source, with the cost of each line. */
void print_annotated_source(Page *page, const Digest *digest, const ProfileEntry *entry);
void print_source_legend(Page *page);

/* "32x8" */
Label label_dim3(Dim3 size);
/* What bounds a launch, in a word or two. */
const char *limiter_words(const Estimate *estimate);

/* A name of about so many columns: inner template arguments go first, then namespaces. The caller frees it. */
char *short_name(const char *name, size_t columns);
