#include "html/parts.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/alloc.h"

enum { READABLE_BYTES = 2000000, ELEMENT_BYTES = 100 };

static void add_base64(Text *text, const unsigned char *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        const size_t taken = MIN_OF(length - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < taken; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= taken; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        text_append(text, group, 4);
    }
}

Part part_of_bytes(const void *bytes, size_t length)
{
    enum { LEVEL = 4 }; /* higher ones take several times as long on a timeline, and gain a few percent */
    uLongf packed_length = compressBound(length);
    unsigned char *packed = alloc_zeroed(packed_length, 1);
    if (compress2(packed, &packed_length, bytes, length, LEVEL) != Z_OK)
        abort(); /* with room for the worst case, only for want of memory */
    Part part = {.packed = true};
    add_base64(&part.text, packed, packed_length);
    free(packed);
    return part;
}

static int append_json(const char *bytes, size_t length, void *text)
{
    for (const char *angle; (angle = memchr(bytes, '<', length));) {
        text_append(text, bytes, (size_t)(angle - bytes));
        text_add(text, "\\u003c");
        length -= (size_t)(angle + 1 - bytes);
        bytes = angle + 1;
    }
    text_append(text, bytes, length);
    return 0;
}

Part part_of_json(const Parts *parts, json_t *value)
{
    Part plain = {0};
    json_dump_callback(value, append_json, &plain.text, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    json_decref(value);
    if (parts->used + plain.text.length <= READABLE_BYTES)
        return plain;
    const Part packed = part_of_bytes(plain.text.bytes, plain.text.length);
    text_free(&plain.text);
    return packed;
}

bool parts_print(Parts *parts, Part part, const char *kind, size_t number)
{
    const size_t bytes = part.text.length + ELEMENT_BYTES;
    const bool fits = parts->used + bytes <= parts->budget;
    if (fits) {
        fprintf(parts->out, "<script type=\"application/%s\" id=\"%s-%zu\">%s</script>\n",
                part.packed ? "zlib" : "json", kind, number, text_string(&part.text));
        parts->used += bytes;
    }
    text_free(&part.text);
    return fits;
}
