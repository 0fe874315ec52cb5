/* Indices and byte offsets are whole numbers held in doubles, which vector units divide and round quickly. */
#include "isa/sampler.h"

#include "base/alloc.h"
#include "isa/cube.h"
#include "isa/mipmap.h"
#include "isa/number.h"

enum { HALF_WEIGHT = WHOLE_WEIGHT / 2, MAX_TAPS = 4 * QUAD };
#define OUTSIDE (-0x1p60) /* an offset that stays negative when others are added */

/* Where each lane reads: one level of one layer or face. */
typedef struct Places {
    const IsaTexture *texture;
    const Lookups *lookups;
    RealRow coordinates[AXES], slices;
    RealRow extents[AXES], strides[AXES];
    const uint8_t *bases[WARP_LANES];
    uint8_t border[MAX_TEXEL_BYTES];
} Places;

static bool is_seamless(const IsaTexture *texture)
{
    return texture->cubemap && texture->seamless_cubemap;
}

/* Only normalised coordinates repeat. */
static IsaAddressMode mode_of(const IsaTexture *texture, uint32_t axis)
{
    const IsaAddressMode mode = texture->address_modes[axis];
    return mode == ISA_ADDRESS_BORDER || has_normalized_coordinates(texture) ? mode : ISA_ADDRESS_CLAMP;
}

static double clamp(double value, double lowest, double highest)
{
    return value > highest ? highest : value < lowest ? lowest : value;
}

static void project_on_cube(Places *places)
{
    EVERY_LANE (lane) {
        float direction[AXES];
        double coordinates[2];
        for (uint32_t axis = 0; axis < AXES; axis++)
            direction[axis] = (float)places->coordinates[axis][lane];
        places->slices[lane] += cube_project(direction, coordinates);
        places->coordinates[0][lane] = coordinates[0];
        places->coordinates[1][lane] = coordinates[1];
    }
}

static void find_places(const IsaTexture *texture, const Lookups *lookups, Places *places)
{
    places->texture = texture;
    places->lookups = lookups;
    memcpy(places->coordinates, lookups->coordinates, sizeof places->coordinates);
    const uint32_t faces = texture->cubemap ? CUBE_FACES : 1;
    const uint32_t last_layer = texture->layered ? texture->levels->depth / faces - 1 : 0;
    EVERY_LANE (lane)
        places->slices[lane] = (int32_t)(MIN_OF(lookups->layers[lane], last_layer) * faces);
    if (texture->cubemap)
        project_on_cube(places);
    border_texel(texture, places->border);
}

static inline void set_level(Places *places, size_t lane, IsaTextureLevel level, uint32_t texel_size)
{
    places->bases[lane] = level.texels;
    places->extents[0][lane] = level.width;
    places->extents[1][lane] = level.height;
    places->extents[2][lane] = level.depth;
    places->strides[0][lane] = texel_size;
    places->strides[1][lane] = (double)level.row_bytes;
    places->strides[2][lane] = (double)level.slice_bytes;
}

/* The whole level below `levels` + `bump`, or the last. */
static void choose_levels(Places *places, const IntegerRow levels, int32_t bump)
{
    const IsaTexture *texture = places->texture;
    const IsaTextureLevel first = texture->levels[0];
    const uint32_t size = texel_bytes(texture), last = texture->level_count - 1;
    if (!last)
        EVERY_LANE (lane)
            set_level(places, lane, first, size);
    else
        EVERY_LANE (lane)
            set_level(places, lane, texture->levels[MIN_OF((uint32_t)(levels[lane] + bump) / WHOLE_LEVEL, last)], size);
}

/* In texels. A normalised coordinate is first cut to as many bits as the level's size calls for. */
static void find_positions(const Places *places, uint32_t axis, RealRow positions)
{
    const IsaTexture *texture = places->texture;
    const double *extents = places->extents[axis];
    EVERY_LANE (lane) {
        const double coordinate = places->coordinates[axis][lane];
        positions[lane] = fabs(coordinate) >= 0x1p-126 ? clamp(coordinate, -0x1p25, 0x1p25) : 0;
    }
    const double large = texture->level_count > 1 ? 0x1p14 : 0x1p16;
    if (!has_normalized_coordinates(texture))
        return;
    EVERY_LANE (lane) {
        const int64_t bits = 21 + (extents[lane] > 0x1p13) + (extents[lane] > large);
        positions[lane] = floor(positions[lane] * power_of_two(bits)) * power_of_two(-bits) * extents[lane];
    }
}

/* Turns indices along an axis into byte offsets. */
static void address(const Places *places, uint32_t axis, IsaAddressMode mode, RealRow indices)
{
    const double *extents = places->extents[axis], *strides = places->strides[axis];
    if (mode == ISA_ADDRESS_BORDER) {
        EVERY_LANE (lane) {
            const double index = indices[lane], offset = index * strides[lane];
            indices[lane] = clamp(index, 0, extents[lane] - 1) == index ? offset : OUTSIDE;
        }
    } else if (mode == ISA_ADDRESS_CLAMP) {
        EVERY_LANE (lane)
            indices[lane] = clamp(indices[lane], 0, extents[lane] - 1) * strides[lane];
    } else {
        const double copies = mode == ISA_ADDRESS_MIRROR ? 2 : 1;
        EVERY_LANE (lane) {
            const double period = copies * extents[lane],
                         index = indices[lane] - floor(indices[lane] / period) * period;
            indices[lane] = MIN_OF(index, 2 * extents[lane] - 1 - index) * strides[lane];
        }
    }
}

static void start_offsets(const Places *places, RealRow offsets)
{
    EVERY_LANE (lane)
        offsets[lane] = places->slices[lane] * places->strides[2][lane];
}

static void add_offsets(RealRow offsets, const RealRow more)
{
    EVERY_LANE (lane)
        offsets[lane] += more[lane];
}

static LaneMask lanes_inside(const RealRow offsets)
{
    LaneMask inside = 0;
    EVERY_LANE (lane)
        inside |= (LaneMask)(offsets[lane] >= 0) << lane;
    return inside;
}

static void load_at(const Places *places, const RealRow offsets, Tap *tap)
{
    const uint8_t *texels[WARP_LANES];
    EVERY_LANE (lane) {
        const uintptr_t inside = (uintptr_t)places->bases[lane] + (uintptr_t)(int64_t)offsets[lane];
        texels[lane] = offsets[lane] < 0 ? places->border : (const uint8_t *)inside;
    }
    tap_load(places->texture, texels, tap);
    IsaContext *context = places->lookups->context;
    if (context->texels)
        context->texels(context, places->lookups->lanes & lanes_inside(offsets), texels);
}

static void load_nearest(const Places *places, Tap *tap)
{
    RealRow offsets, indices;
    start_offsets(places, offsets);
    for (uint32_t axis = 0; axis < places->texture->dimensions; axis++) {
        find_positions(places, axis, indices);
        EVERY_LANE (lane)
            indices[lane] = floor(indices[lane]) + places->lookups->offsets[axis][lane];
        address(places, axis, mode_of(places->texture, axis), indices);
        add_offsets(offsets, indices);
    }
    load_at(places, offsets, tap);
}

/* The texels that a linear filter reads along an axis, and the second one's share. */
typedef struct Span {
    RealRow first, offsets[2];
    IntegerRow fractions;
} Span;

static void find_span(const Places *places, uint32_t axis, bool weighted, Span *span)
{
    const IsaAddressMode mode = mode_of(places->texture, axis);
    const bool stops_at_edges = weighted && mode == ISA_ADDRESS_CLAMP && !is_seamless(places->texture);
    RealRow positions;
    find_positions(places, axis, positions);
    EVERY_LANE (lane)
        positions[lane] =
            floor(positions[lane] * WHOLE_WEIGHT + 0.5) / WHOLE_WEIGHT - 0.5 + places->lookups->offsets[axis][lane];
    if (stops_at_edges)
        EVERY_LANE (lane)
            positions[lane] = clamp(positions[lane], 0, places->extents[axis][lane] - 1);
    EVERY_LANE (lane) {
        span->offsets[0][lane] = span->first[lane] = floor(positions[lane]);
        span->offsets[1][lane] = span->first[lane] + 1;
        span->fractions[lane] = (int32_t)((positions[lane] - span->first[lane]) * WHOLE_WEIGHT);
    }
    address(places, axis, mode, span->offsets[0]);
    address(places, axis, mode, span->offsets[1]);
}

/* A weight is split along z, then x, then y, and rounded each time. Bits 0 to 2 of a tap's number are its x, y and z.
 */
static void weigh_tap(const Span spans[AXES], const IntegerRow weights, uint32_t number, IntegerRow shares)
{
    const bool x = number & 1, y = number & 2, z = number & 4;
    EVERY_LANE (lane) {
        const int32_t back = (weights[lane] * spans[2].fractions[lane] + HALF_WEIGHT - 1) >> 8;
        const int32_t slice = z ? back : weights[lane] - back,
                      right = (slice * spans[0].fractions[lane] + HALF_WEIGHT) >> 8;
        const int32_t column = x ? right : slice - right,
                      lower = (column * spans[1].fractions[lane] + HALF_WEIGHT - !x) >> 8;
        shares[lane] = y ? lower : column - lower;
    }
}

/* Texels beyond an edge come from the next face. There is none beyond a corner, so the other three share its weight. */
static void cross_seams(const Places *places, const Span spans[AXES], uint32_t number, RealRow offsets, Tap *taps)
{
    EVERY_LANE (lane) {
        int64_t texel[2] = {(int64_t)spans[0].first[lane] + (number & 1),
                            (int64_t)spans[1].first[lane] + (number >> 1)};
        const uint32_t slice = (uint32_t)places->slices[lane], first_face = slice / CUBE_FACES * CUBE_FACES;
        uint32_t face = slice - first_face;
        if (cube_cross_edge(&face, texel, (uint32_t)places->extents[0][lane])) {
            offsets[lane] = (double)texel[0] * places->strides[0][lane] + (double)texel[1] * places->strides[1][lane] +
                            (first_face + face) * places->strides[2][lane];
            continue;
        }
        const int32_t weight = taps[number].weights[lane], share = (weight + 1) / 3;
        taps[number].weights[lane] = 0;
        taps[number ^ 1].weights[lane] += share;
        taps[number ^ 2].weights[lane] += share;
        taps[number ^ 3].weights[lane] += weight - 2 * share;
    }
}

/* Gives the taps of one quad, or of two for a volume. A line is filtered as a plane of one row, unless it is layered.
 */
static uint32_t load_linear(const Places *places, const IntegerRow weights, bool weighted, Tap *taps)
{
    const IsaTexture *texture = places->texture;
    const uint32_t axes = MAX_OF(texture->dimensions, 2u - texture->layered), count = axes == 3 ? 2 * QUAD : QUAD;
    Span spans[AXES];
    for (uint32_t axis = 0; axis < AXES; axis++) {
        if (axis < axes)
            find_span(places, axis, weighted, &spans[axis]);
        else
            memset(spans[axis].fractions, 0, sizeof spans[axis].fractions);
    }
    for (uint32_t i = 0; i < count; i++)
        weigh_tap(spans, weights, i, taps[i].weights);
    for (uint32_t i = 0; i < count; i++) {
        RealRow offsets;
        start_offsets(places, offsets);
        for (uint32_t axis = 0; axis < axes; axis++)
            add_offsets(offsets, spans[axis].offsets[i >> axis & 1]);
        if (is_seamless(texture))
            cross_seams(places, spans, i, offsets, taps);
        load_at(places, offsets, &taps[i]);
    }
    return count;
}

static uint32_t load_weighted(const Places *places, const IntegerRow weights, Tap *taps)
{
    if (places->texture->linear_filter)
        return load_linear(places, weights, true, taps);
    memset(taps, 0, QUAD * sizeof *taps);
    memcpy(taps->weights, weights, sizeof taps->weights);
    load_nearest(places, taps);
    return QUAD;
}

static void read_channels(const IsaTexture *texture, const Tap *tap, WordRow results[MAX_CHANNELS])
{
    for (uint32_t channel = 0; channel < MAX_CHANNELS; channel++)
        channel_read(texture, tap, channel, results[channel]);
}

VECTORIZED void sample_texture(const IsaTexture *texture, const Lookups *lookups, WordRow results[MAX_CHANNELS])
{
    const bool mipmapped = texture->level_count > 1, blends = texture_reads_floats(texture);
    const bool blends_levels = blends && mipmapped && texture->linear_level_filter;
    Places places;
    find_places(texture, lookups, &places);
    IntegerRow levels = {0}, weights;
    if (mipmapped)
        limit_levels(texture, lookups, levels);
    Tap taps[MAX_TAPS];
    if (!blends_levels && !(blends && texture->linear_filter)) {
        choose_levels(&places, levels, WHOLE_LEVEL / 2);
        load_nearest(&places, taps);
        read_channels(texture, taps, results);
        return;
    }
    uint32_t count = 0;
    for (int32_t coarser = 0; coarser <= blends_levels; coarser++) {
        choose_levels(&places, levels, blends_levels ? coarser * WHOLE_LEVEL : WHOLE_LEVEL / 2);
        EVERY_LANE (lane) {
            const int32_t fraction = blends_levels ? levels[lane] & (WHOLE_LEVEL - 1) : 0;
            weights[lane] = coarser ? fraction : WHOLE_WEIGHT - fraction;
        }
        count += load_weighted(&places, weights, taps + count);
    }
    for (uint32_t channel = 0; channel < MAX_CHANNELS; channel++)
        channel_blend(texture, taps, count, channel, results[channel]);
}

VECTORIZED void gather_texels(const IsaTexture *texture, const Lookups *lookups, uint32_t channel,
                              WordRow results[QUAD])
{
    static const uint32_t order[QUAD] = {2, 3, 1, 0};
    static const IntegerRow zeros;
    Places places;
    find_places(texture, lookups, &places);
    choose_levels(&places, zeros, 0);
    Tap taps[2 * QUAD];
    load_linear(&places, zeros, false, taps);
    for (uint32_t i = 0; i < QUAD; i++)
        channel_read(texture, &taps[order[i]], channel, results[i]);
}

VECTORIZED void fetch_texels(const IsaTexture *texture, const Lookups *lookups, WordRow results[MAX_CHANNELS])
{
    Places places;
    places.texture = texture;
    places.lookups = lookups;
    memset(places.border, 0, sizeof places.border);
    choose_levels(&places, lookups->levels, 0);
    RealRow offsets, indices;
    const uint32_t layers = texture->layered ? texture->levels->depth : 1;
    EVERY_LANE (lane) {
        const bool exists =
            (lookups->layers[lane] < layers) & ((uint32_t)lookups->levels[lane] < texture->level_count * WHOLE_LEVEL);
        offsets[lane] = exists ? (int32_t)lookups->layers[lane] * places.strides[2][lane] : OUTSIDE;
    }
    for (uint32_t axis = 0; axis < texture->dimensions; axis++) {
        EVERY_LANE (lane)
            indices[lane] = lookups->coordinates[axis][lane] + lookups->offsets[axis][lane];
        address(&places, axis, lookups->has_levels ? ISA_ADDRESS_CLAMP : ISA_ADDRESS_BORDER, indices);
        add_offsets(offsets, indices);
    }
    Tap tap;
    load_at(&places, offsets, &tap);
    read_channels(texture, &tap, results);
}
