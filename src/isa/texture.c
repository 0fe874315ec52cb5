/* tex and tld4. */
#include "base/alloc.h"
#include "isa/handle.h"
#include "isa/mipmap.h"
#include "isa/number.h"

typedef struct TextureRead {
    Geometry geometry;
    PtxType type;
    bool by_index;
    int gathered_channel; /* of tld4, else ABSENT */
    /* Where these operands begin among the inputs, or 0. */
    uint32_t level, gradients[2], offsets;
} TextureRead;

static void read_floats(const IsaRow *rows, uint32_t count, size_t lane, float values[AXES])
{
    for (uint32_t axis = 0; axis < AXES; axis++)
        values[axis] = axis < count ? float_from_bits(rows[axis][lane]) : 0;
}

static int32_t level_of(const TextureRead *op, const IsaTexture *texture, const IsaRow *in, size_t lane)
{
    if (op->level)
        return level_from_float(op->by_index ? (float)(int32_t)in[op->level][lane]
                                             : float_from_bits(in[op->level][lane]));
    float direction[AXES], along_x[AXES], along_y[AXES];
    read_floats(in + 1 + op->geometry.layered, op->geometry.axes, lane, direction);
    read_floats(in + op->gradients[0], op->geometry.axes, lane, along_x);
    read_floats(in + op->gradients[1], op->geometry.axes, lane, along_y);
    return level_from_gradients(texture, direction, along_x, along_y);
}

static void read_lookups(const TextureRead *op, const IsaTexture *texture, const IsaRow *in, Lookups *lookups)
{
    const uint32_t offset_bits = op->gathered_channel == ABSENT ? 4 : 6;
    *lookups = (Lookups){.has_levels = op->level || op->gradients[0]};
    for (uint32_t axis = 0; axis < op->geometry.axes; axis++) {
        const uint64_t *row = in[1 + op->geometry.layered + axis];
        if (op->by_index)
            EVERY_LANE (lane)
                lookups->coordinates[axis][lane] = (int32_t)row[lane];
        else
            EVERY_LANE (lane)
                lookups->coordinates[axis][lane] = float_from_bits(row[lane]);
        if (op->offsets)
            EVERY_LANE (lane)
                lookups->offsets[axis][lane] = (int32_t)sign_extend(in[op->offsets + axis][lane], offset_bits);
    }
    if (op->geometry.layered)
        EVERY_LANE (lane)
            lookups->layers[lane] = (uint32_t)in[1][lane];
    if (lookups->has_levels)
        EVERY_LANE (lane)
            lookups->levels[lane] = level_of(op, texture, in, lane);
}

static void read_texture(const TextureRead *op, const IsaTexture *texture, IsaContext *context, LaneMask lanes,
                         const IsaRow *in, WordRow results[MAX_CHANNELS])
{
    Lookups lookups;
    read_lookups(op, texture, in, &lookups);
    lookups.context = context;
    lookups.lanes = lanes;
    /* Linear memory is read by a single index, and nothing else is. */
    if (texture->linear_memory != (op->by_index && op->geometry.axes == 1 && !op->geometry.layered))
        memset(results, 0, MAX_CHANNELS * sizeof *results);
    else if (op->gathered_channel != ABSENT)
        gather_texels(texture, &lookups, (uint32_t)op->gathered_channel, results);
    else if (op->by_index)
        fetch_texels(texture, &lookups, results);
    else
        sample_texture(texture, &lookups, results);
}

static void narrow_to_halves(WordRow results[MAX_CHANNELS], bool in_pairs)
{
    for (uint32_t channel = 0; channel < MAX_CHANNELS; channel++) {
        uint32_t *to = results[channel >> in_pairs];
        EVERY_LANE (lane) {
            const uint32_t half = (uint32_t)float_round_nearest(&FORMAT_F16, float_from_bits(results[channel][lane]));
            to[lane] = in_pairs && channel % 2 ? to[lane] | half << 16 : half;
        }
    }
}

/* The lanes that name one texture are served together. */
VECTORIZED static bool run_texture(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in,
                                   IsaRow *out)
{
    const TextureRead *op = form->detail;
    const uint32_t values = op->type == PTX_F16X2 ? 2 : MAX_CHANNELS;
    while (lanes) {
        const uint32_t first = (uint32_t)__builtin_ctz(lanes);
        const uint64_t handle = in[0][first];
        const IsaTexture *texture = image_of(context, first, handle);
        if (!texture)
            return false;
        if (op->gradients[0] && texture->max_anisotropy > 1)
            return context->fault(context, first, "anisotropic filtering is not supported");
        WordRow results[MAX_CHANNELS];
        const LaneMask served = lanes & lanes_equal_to(in[0], handle);
        read_texture(op, texture, context, served, in, results);
        if (type_in(op->type, HALVES))
            narrow_to_halves(results, op->type == PTX_F16X2);
        for (uint32_t i = 0; i < values; i++)
            EVERY_LANE (lane)
                out[i][lane] = in[0][lane] == handle ? results[i][lane] : out[i][lane];
        lanes &= ~served;
    }
    if (form->output_count > values)
        EVERY_LANE (lane)
            out[values][lane] = true; /* it is resident */
    return true;
}

/* Adds the next operand, which has a row per axis at least, and gives its place. */
static uint32_t add_vector(IsaDecoder *decoder, uint32_t *position, PtxType type, uint32_t axes)
{
    const uint32_t first = decoder->form->input_count, rows = isa_operand_rows(decoder->insn, (*position)++);
    isa_add_inputs(decoder, type, MAX_OF(rows, axes));
    return first;
}

static void decode_read(IsaDecoder *decoder, bool gathers)
{
    const PtxInsn *insn = decoder->insn;
    TextureRead op = {
        .type = isa_take_type(decoder, INTEGERS_32 | ONLY(F32) | (gathers ? 0 : ONLY(F16) | ONLY(F16X2))),
        .gathered_channel = gathers ? isa_require(decoder, "r g b a") : ABSENT,
    };
    const PtxType coordinate_type = isa_take_type(decoder, ONLY(F32) | (gathers ? 0 : ONLY(S32)));
    op.by_index = coordinate_type == PTX_S32;
    op.geometry = isa_take_geometry(decoder, 1, coordinate_type);
    const uint32_t values = op.type == PTX_F16X2 ? 2 : MAX_CHANNELS;
    if (isa_take_vector(decoder) != values)
        isa_refuse(decoder, "the modifier .v%u is needed", values);
    isa_add_outputs(decoder, op.type, values);
    isa_add_outputs(decoder, PTX_PRED, isa_operand_rows(insn, 0) > values);

    enum { BASE, LEVEL, GRADIENTS };
    const int mipmap = gathers ? ABSENT : isa_take_any(decoder, "base level grad");
    uint32_t position = 2;
    if (mipmap == LEVEL)
        op.level = add_vector(decoder, &position, coordinate_type, 1);
    for (uint32_t i = 0; mipmap == GRADIENTS && i < 2; i++)
        op.gradients[i] = add_vector(decoder, &position, PTX_F32, op.geometry.axes);
    if (position < insn->operand_count && insn->operands[position].kind == PTX_OPERAND_VECTOR)
        op.offsets = add_vector(decoder, &position, PTX_S32, op.geometry.axes);
    if (position < insn->operand_count)
        isa_refuse(decoder, "depth comparison is not supported");
    isa_set_run(decoder, run_texture, &op, sizeof op);
}

bool isa_decode_texture(IsaDecoder *decoder)
{
    if (decoder->insn->op != PTX_OP_TEX && decoder->insn->op != PTX_OP_TLD4)
        return false;
    decode_read(decoder, decoder->insn->op == PTX_OP_TLD4);
    return true;
}
