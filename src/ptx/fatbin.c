/* A fatbin is a header and a row of entries, each a header and a payload. */
#include "ptx/fatbin.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "ptx/cubin.h"
#include "ptx/lex.h"
#include "ptx/sections.h"

#define WRAPPER_MAGIC 0x466243B1u
#define FATBIN_MAGIC 0xBA55ED50u
#define DAMAGED "the fatbin is damaged: "
#define REBUILD "; build the program again"

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO = 8 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ARCH_SPECIFIC = 0x100000, FLAG_FAMILY_SPECIFIC = 0x200000 };
enum { MAX_UNPACKED_BYTES = 1 << 30, LZ4_BEST_RATIO = 255, USUAL_RATIO = 16 };

/* As in the toolkit's fatbinary_section.h. */
typedef struct Wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *units; /* in version 2: a fatbin for each source file, then NULL */
} Wrapper;

typedef struct FatbinHeader {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
} FatbinHeader;

typedef struct EntryHeader {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t packed_size, options_offset;
    uint16_t code_minor, code_major;
    uint32_t sm, name_offset, name_length;
    uint64_t flags, key, unpacked_size;
} EntryHeader;

/* Compares a byte at a time, since text of unknown size may end sooner. */
static bool has_magic(const void *bytes, size_t size, uint32_t magic)
{
    return size >= sizeof magic && strncmp(bytes, (const char *)&magic, sizeof magic) == 0;
}

size_t fatbin_size(const void *fatbin, size_t size)
{
    FatbinHeader header;
    if (size < sizeof header || !has_magic(fatbin, size, FATBIN_MAGIC))
        return 0;
    memcpy(&header, fatbin, sizeof header);
    if (header.header_size < sizeof header || header.header_size > size || header.entries_size > UINT32_MAX ||
        header.entries_size > size - header.header_size)
        return 0;
    return header.header_size + header.entries_size;
}

static Image image_of(const EntryHeader *entry, const uint8_t *payload, uint32_t unit)
{
    const bool packed = entry->flags & (FLAG_LZ4 | FLAG_ZSTD);
    return (Image){.kind = entry->kind == KIND_PTX     ? IMAGE_PTX
                           : entry->kind == KIND_CUBIN ? IMAGE_CUBIN
                                                       : IMAGE_LTO,
                   .sm = entry->sm,
                   .arch_specific = entry->flags & FLAG_ARCH_SPECIFIC,
                   .family_specific = entry->flags & FLAG_FAMILY_SPECIFIC,
                   .compression = !packed                    ? IMAGE_PLAIN
                                  : entry->flags & FLAG_ZSTD ? IMAGE_ZSTD
                                                             : IMAGE_LZ4,
                   .bytes = payload,
                   .size = packed ? entry->packed_size : entry->padded_size,
                   .unpacked_size = packed ? entry->unpacked_size : entry->padded_size,
                   .unit = unit};
}

static bool list_entries(const uint8_t *fatbin, size_t size, uint32_t unit, Images *images, Error *error)
{
    const size_t end = fatbin ? fatbin_size(fatbin, size) : 0;
    if (!end)
        return error_set(error, DAMAGED "its header is wrong, or it is cut short" REBUILD);
    FatbinHeader header;
    memcpy(&header, fatbin, sizeof header);
    for (size_t at = header.header_size; at < end;) {
        EntryHeader entry = {0};
        memcpy(&entry, fatbin + at, MIN_OF(sizeof entry, end - at));
        if (entry.header_size < sizeof entry || entry.header_size > end - at ||
            entry.padded_size > end - at - entry.header_size || entry.packed_size > entry.padded_size)
            return error_set(error, DAMAGED "the entry at byte %zu does not fit in it" REBUILD, at);
        if (entry.kind == KIND_PTX || entry.kind == KIND_CUBIN || entry.kind == KIND_LTO)
            VEC_PUSH(*images, image_of(&entry, fatbin + at + entry.header_size, unit));
        at += entry.header_size + entry.padded_size;
    }
    return true;
}

static bool list_wrapped(const void *container, Images *images, Error *error)
{
    Wrapper wrapper;
    memcpy(&wrapper, container, sizeof wrapper);
    if (wrapper.version != 1 && wrapper.version != 2)
        return error_set(error, "the fatbin wrapper has version %u; only 1 and 2 are known", wrapper.version);
    bool ok = list_entries(wrapper.fatbin, SIZE_MAX, 0, images, error);
    for (uint32_t i = 0; ok && wrapper.version == 2 && wrapper.units && wrapper.units[i]; i++)
        ok = list_entries(wrapper.units[i], SIZE_MAX, i + 1, images, error);
    return ok;
}

/* PTX begins `.version 9.0 .target sm_90a`, perhaps after comments. */
static bool list_text(const char *text, size_t size, Images *images, Error *error)
{
    const size_t length = strnlen(text, size);
    Text copy = {0};
    text_append(&copy, text, length);
    Token token = token_first(copy.bytes);
    const bool is_ptx = token_is(&token, ".version");
    while (is_ptx && token.kind != TOKEN_END && !string_starts_with(token.text, "sm_") &&
           !string_starts_with(token.text, "compute_"))
        token = token_after(&token);
    Image image = {.kind = IMAGE_PTX, .bytes = (const uint8_t *)text, .size = length, .unpacked_size = length};
    if (is_ptx && token.kind != TOKEN_END) {
        char *suffix;
        image.sm = (uint32_t)strtoul(strchr(token.text, '_') + 1, &suffix, 10);
        image.arch_specific = *suffix == 'a';
        image.family_specific = *suffix == 'f';
    }
    text_free(&copy);
    if (!is_ptx)
        return error_set(error, "not device code: expected a fatbin, a cubin or PTX");
    VEC_PUSH(*images, image);
    return true;
}

bool fatbin_list(const void *container, size_t size, Images *images, Error *error)
{
    /* A wrapper holds pointers, which mean nothing in a buffer that was read from a file. */
    if (size == SIZE_MAX && has_magic(container, size, WRAPPER_MAGIC))
        return list_wrapped(container, images, error);
    if (has_magic(container, size, FATBIN_MAGIC))
        return list_entries(container, size, 0, images, error);
    if (!elf_has_magic(container, size))
        return list_text(container, size, images, error);
    Image image;
    if (!cubin_image(container, size, &image, error))
        return false;
    VEC_PUSH(*images, image);
    return true;
}

typedef enum Unpacked { UNPACKED_WHOLE, UNPACKED_TOO_LONG, UNPACKED_WRONG } Unpacked;

static Unpacked unpack_zstd(const Image *image, char *bytes, size_t capacity)
{
    const unsigned long long own_claim = ZSTD_getFrameContentSize(image->bytes, image->size);
    if (own_claim != ZSTD_CONTENTSIZE_UNKNOWN && own_claim != image->unpacked_size)
        return UNPACKED_WRONG;
    const size_t size = ZSTD_decompress(bytes, capacity, image->bytes, image->size);
    if (size == image->unpacked_size)
        return UNPACKED_WHOLE;
    return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? UNPACKED_TOO_LONG : UNPACKED_WRONG;
}

static Unpacked unpack_lz4(const Image *image, char *bytes, size_t capacity)
{
    if (image->size > INT32_MAX || image->unpacked_size > LZ4_BEST_RATIO * image->size)
        return UNPACKED_WRONG;
    const char *packed = (const char *)image->bytes;
    const int size = (int)image->size, room = (int)capacity;
    if (capacity == image->unpacked_size)
        return LZ4_decompress_safe(packed, bytes, size, room) == room ? UNPACKED_WHOLE : UNPACKED_WRONG;
    return LZ4_decompress_safe_partial(packed, bytes, size, room, room) == room ? UNPACKED_TOO_LONG : UNPACKED_WRONG;
}

/* The buffer grows only as the data proves to need it, whatever size the entry claims. NULL if they differ. */
static char *unpack(const Image *image)
{
    for (size_t capacity = USUAL_RATIO * (image->size + 1);; capacity *= 4) {
        capacity = MIN_OF(capacity, image->unpacked_size);
        char *bytes = malloc(capacity + 1);
        if (!bytes)
            return NULL;
        const Unpacked outcome = (image->compression == IMAGE_ZSTD ? unpack_zstd : unpack_lz4)(image, bytes, capacity);
        if (outcome == UNPACKED_WHOLE)
            return bytes;
        free(bytes);
        if (outcome == UNPACKED_WRONG || capacity == image->unpacked_size)
            return NULL;
    }
}

bool fatbin_unpack(const Image *image, Text *contents, Error *error)
{
    char *unpacked = NULL;
    if (image->compression != IMAGE_PLAIN) {
        if (image->unpacked_size > MAX_UNPACKED_BYTES)
            return error_set(
                error,
                "the fatbin is damaged or too large: its entry for sm_%u claims %zu bytes, and the limit is %d MB",
                image->sm, image->unpacked_size, MAX_UNPACKED_BYTES >> 20);
        unpacked = unpack(image);
        if (!unpacked)
            return error_set(error, DAMAGED "its entry for sm_%u does not unpack to the %zu bytes it claims" REBUILD,
                             image->sm, image->unpacked_size);
    }
    const char *bytes = unpacked ? unpacked : (const char *)image->bytes;
    text_append(contents, bytes,
                image->kind == IMAGE_PTX ? strnlen(bytes, image->unpacked_size) : image->unpacked_size);
    free(unpacked);
    return true;
}
