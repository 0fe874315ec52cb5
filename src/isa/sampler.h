/* From coordinates to texels and their weights, in the texture unit's fixed point. Any coordinates are safe, so every
 * lane is worked out, active or not. */
#pragma once

#include "isa/isa.h"
#include "isa/texel.h"

enum { AXES = 3 };

typedef struct Lookups {
    RealRow coordinates[AXES]; /* 0 for an axis that the instruction lacks; a direction for a cubemap */
    IntegerRow offsets[AXES];  /* in texels */
    WordRow layers;
    bool has_levels;
    IntegerRow levels; /* see mipmap.h */
    IsaContext *context;
    LaneMask lanes; /* those whose results are wanted */
} Lookups;

static inline bool has_normalized_coordinates(const IsaTexture *texture)
{
    return texture->normalized_coordinates || texture->cubemap || texture->level_count > 1;
}

void sample_texture(const IsaTexture *texture, const Lookups *lookups, WordRow results[MAX_CHANNELS]);
/* One channel of the four texels that a linear filter would blend. */
void gather_texels(const IsaTexture *texture, const Lookups *lookups, uint32_t channel, WordRow results[QUAD]);
/* By whole coordinates, which are neither normalised nor filtered. Outside the texture they give zeros or, if a level
 * is named, the edge. */
void fetch_texels(const IsaTexture *texture, const Lookups *lookups, WordRow results[MAX_CHANNELS]);
