#include "profile/loader.h"

#include "base/text.h"

uint64_t *loader_known(Loader *self, Key key)
{
    Text bytes = {0};
    text_append(&bytes, &key.kind, sizeof key.kind);
    text_append(&bytes, key.figures, sizeof key.figures);
    text_add(&bytes, key.text ? key.text : "");
    uint64_t *value = map_entry(&self->known, bytes.bytes, bytes.length);
    text_free(&bytes);
    return value;
}

const char *loader_text(Loader *self, const char *text)
{
    if (!text)
        return NULL;
    uint64_t *kept = loader_known(self, (Key){.kind = 't', .text = text});
    if (!*kept)
        *kept = (uintptr_t)arena_string(&self->profile->arena, text, strlen(text));
    return (const char *)(uintptr_t)*kept;
}

void loader_define(Map *ids, uint64_t id, const void *address)
{
    *map_entry(ids, &id, sizeof id) = (uintptr_t)address;
}

void *loader_look_up(Loader *self, const Map *ids, uint64_t id)
{
    const uint64_t *value = map_find(ids, &id, sizeof id);
    if (!value)
        reader_damaged(&self->reader, "a row refers to one that is missing");
    return value ? (void *)(uintptr_t)*value : NULL;
}

void *loader_reference(Loader *self, Row *row, const Map *ids)
{
    return loader_look_up(self, ids, row_integer(row));
}
