/* The page's data comes in parts, which it unpacks only when it shows them. A part is an inert <script> element that
 * holds either JSON with no '<' in it, or base64 of deflated bytes. So no text of a user's can end the element. */
#pragma once

#include "base/text.h"
#include "report/json_out.h"

typedef struct Parts {
    FILE *out;
    size_t used, budget; /* in bytes of the page */
} Parts;

typedef struct Part {
    Text text;
    bool packed;
} Part;

/* Releases the value. It stays readable JSON while the page is small. */
Part part_of_json(const Parts *parts, json_t *value);
Part part_of_bytes(const void *bytes, size_t length);
/* Prints the part with the id "KIND-NUMBER", unless that would break the budget; and frees it. */
bool parts_print(Parts *parts, Part part, const char *kind, size_t number);
