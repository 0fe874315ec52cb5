/* What the page is told. page/data.d.ts describes each value; none is a stored format. All return a new reference. */
#pragma once

#include "html/catalog.h"
#include "report/json_out.h"

json_t *overview_data(const Catalog *catalog);
json_t *kernel_data(const Catalog *catalog, const PageKernel *kernel);
json_t *source_data(const Source *source);
/* Takes NULL. */
json_t *warp_data(const AccessSample *sample, const PtxInsn *insn);

/* The functions of a kernel that ran, as one list of instructions. */
typedef struct Listing {
    const ProfileModule *module;
    uint32_t *first_of; /* by PtxFunction.index: the position of its first instruction */
    json_t *data;
} Listing;

/* The caller frees `first_of`, and owns `data`. */
Listing listing_of(const PageKernel *kernel);
/* Adds the members "lines", "rows" and "accesses" to a shape. */
void add_code_data(json_t *shape, const Listing *listing, const EntryModel *model);

/* Null for a number that the profile does not know. */
static inline json_t *known_data(uint32_t value)
{
    return value == LOG_UNKNOWN ? json_null() : json_integer(value);
}

static inline json_t *size_data(Dim3 size)
{
    return json_pack("[I,I,I]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}
