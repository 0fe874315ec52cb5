/* suld, sust and sured. */
#include <pthread.h>

#include "base/alloc.h"
#include "isa/handle.h"
#include "isa/number.h"
#include "isa/texel.h"

typedef enum Boundary { TRAP, CLAMP, ZERO } Boundary;

typedef struct SurfaceAccess {
    PtxOp op;
    Geometry geometry;
    Boundary boundary;
    bool formatted; /* .p: x counts texels, not bytes */
    uint32_t element_bytes, elements;
    IsaAtomic reductions[2]; /* for an unsigned surface, and a signed one */
} SurfaceAccess;

/* False if it lies outside, once clamped if that is asked for. */
static bool limit(int64_t *coordinate, int64_t last, Boundary boundary)
{
    if (boundary == CLAMP)
        *coordinate = MAX_OF(0, MIN_OF(*coordinate, last));
    return *coordinate >= 0 && *coordinate <= last;
}

/* NULL if the bytes lie outside the surface. */
static uint8_t *locate(const SurfaceAccess *op, const IsaTexture *surface, const IsaRow *in, uint32_t lane,
                       uint32_t size)
{
    const IsaTextureLevel *level = surface->levels;
    int64_t at[3] = {0, 0, op->geometry.layered ? (int64_t)in[1][lane] : 0};
    for (uint32_t axis = 0; axis < op->geometry.axes; axis++)
        at[axis] = sign_extend(in[1 + op->geometry.layered + axis][lane], 32);
    at[0] = op->formatted ? at[0] : at[0] >> __builtin_ctz(size);
    const int64_t across = (int64_t)level->width * texel_bytes(surface) / size;
    if (!limit(&at[0], across - 1, op->boundary) || !limit(&at[1], level->height - 1, op->boundary) ||
        !limit(&at[2], level->depth - 1, op->boundary))
        return NULL;
    return level->texels + (size_t)at[0] * size + (size_t)at[1] * level->row_bytes + (size_t)at[2] * level->slice_bytes;
}

static uint64_t to_channel(const IsaTexture *surface, uint64_t value)
{
    const bool is_signed = surface->channel_kind == ISA_CHANNEL_SIGNED;
    if (surface->channel_kind != ISA_CHANNEL_FLOAT)
        return (uint64_t)saturate_integer(field_value(value, 0, 32, is_signed), surface->channel_bits, is_signed);
    if (surface->channel_bits == 32)
        return value;
    if (float_is_nan(&FORMAT_F32, value))
        return (value >> 16 & 0x8000) | 0x7c00 | MAX_OF(value >> 13 & 0x3ff, 1);
    return float_round(&FORMAT_F16, float_from_bits(value), ROUND_TO_ZERO);
}

static void store_formatted(const SurfaceAccess *op, const IsaTexture *surface, const IsaRow *values, uint32_t lane,
                            uint8_t *texel)
{
    const size_t size = surface->channel_bits / 8u;
    for (size_t i = 0; i < surface->channel_count; i++) {
        const uint64_t channel = i < op->elements ? to_channel(surface, values[i][lane]) : 0;
        memcpy(texel + i * size, &channel, size);
    }
}

static void reduce(const IsaAtomic *reduction, uint64_t value, uint8_t *place)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint64_t word = 0;
    pthread_mutex_lock(&lock);
    memcpy(&word, place, reduction->size);
    word = reduction->combine(word, value, 0, PTX_GLOBAL);
    memcpy(place, &word, reduction->size);
    pthread_mutex_unlock(&lock);
}

static bool run_surface(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in, IsaRow *out)
{
    const SurfaceAccess *op = form->detail;
    const IsaRow *values = op->op == PTX_OP_SULD ? NULL : in + form->input_count - op->elements;
    const bool converts = op->formatted && op->op == PTX_OP_SUST;
    const uint8_t *texels[WARP_LANES];
    LaneMask inside = 0;
    EACH_LANE (lane, lanes) {
        const IsaTexture *surface = image_of(context, lane, in[0][lane]);
        if (!surface)
            return false;
        uint8_t *place =
            locate(op, surface, in, lane, converts ? texel_bytes(surface) : op->element_bytes * op->elements);
        if (!place && op->boundary == TRAP)
            return context->fault(context, lane, "the coordinates lie outside the surface");
        texels[lane] = place;
        inside |= (LaneMask)(place != NULL) << lane;
        for (uint32_t i = 0; i < form->output_count; i++) {
            out[i][lane] = 0;
            if (place)
                memcpy(&out[i][lane], place + i * op->element_bytes, op->element_bytes);
        }
        if (!place || !values)
            continue;
        if (converts)
            store_formatted(op, surface, values, lane, place);
        else if (op->op == PTX_OP_SURED)
            reduce(&op->reductions[surface->channel_kind == ISA_CHANNEL_SIGNED], values[0][lane], place);
        else
            for (uint32_t i = 0; i < op->elements; i++)
                memcpy(place + i * op->element_bytes, &values[i][lane], op->element_bytes);
    }
    if (context->texels)
        context->texels(context, inside, texels);
    return true;
}

/* The arithmetic of sured.p takes its signedness from the surface. */
static PtxType take_reduction(IsaDecoder *decoder, SurfaceAccess *op)
{
    const PtxType type = isa_take_type(decoder, INTEGERS_32 | INTEGERS_64 | ONLY(B32) | ONLY(B64));
    const bool typed =
        !op->formatted || ptx_has_modifier(decoder->insn, "and") || ptx_has_modifier(decoder->insn, "or");
    IsaDecoder again = *decoder;
    isa_take_atomic_operation(&again, typed ? type : type == PTX_B64 ? PTX_U64 : PTX_U32, &op->reductions[false]);
    isa_take_atomic_operation(decoder, typed ? type : type == PTX_B64 ? PTX_S64 : PTX_S32, &op->reductions[true]);
    return type;
}

bool isa_decode_surface(IsaDecoder *decoder)
{
    SurfaceAccess op = {.op = decoder->insn->op, .elements = 1};
    if (op.op != PTX_OP_SULD && op.op != PTX_OP_SUST && op.op != PTX_OP_SURED)
        return false;
    const bool loads = op.op == PTX_OP_SULD;
    op.formatted = isa_require(decoder, loads ? "b" : "b p");
    op.boundary = isa_require(decoder, "trap clamp zero");
    op.geometry = isa_take_geometry(decoder, loads, PTX_S32);
    if (op.geometry.cube)
        isa_refuse(decoder, "the faces of a cubemap surface are addressed as layers, with .a2d");
    PtxType type;
    if (op.op == PTX_OP_SURED) {
        type = take_reduction(decoder, &op);
    } else {
        type = isa_take_type(decoder, op.formatted ? ONLY(B32) : WORDS | ONLY(B8));
        op.elements = isa_take_vector(decoder);
        isa_take_any(decoder, loads ? "ca cg cs cv" : "wb cg cs wt");
    }
    op.element_bytes = ptx_type_bits(type) / 8;
    (loads ? isa_add_outputs : isa_add_inputs)(decoder, type, op.elements);
    isa_set_run(decoder, run_surface, &op, sizeof op);
    return true;
}
