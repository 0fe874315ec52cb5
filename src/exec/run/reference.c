#include "exec/run/reference.h"

#include "exec/run/fault.h"
#include "exec/run/request.h"
#include "exec/run/watch.h"
#include "exec/run/worker.h"
#include "exec/vector/vector.h"

typedef struct Services {
    IsaContext context; /* first, so that the callbacks find the rest */
    Gang *gang;
    const Op *op;
    uint32_t warp;
} Services;

static bool serve_access(IsaContext *context, IsaAccess access, PtxSpace space, LaneMask lanes, const IsaRow addresses,
                         uint32_t size, uint8_t data[WARP_LANES][16], bool counted)
{
    const Services *services = (const Services *)context;
    const Request request = {.op = services->op,
                             .warp = services->warp,
                             .lanes = lanes,
                             .space = space,
                             .addresses = addresses,
                             .size = size,
                             .stores = access == ISA_STORE,
                             .counted = counted};
    return request_transfer(services->gang, &request, data[0], sizeof data[0]);
}

static bool serve_fault(IsaContext *context, uint32_t lane, const char *message)
{
    const Services *services = (const Services *)context;
    gang_fault(services->gang, services->op, services->warp, lane, EXEC_ILLEGAL_INSTRUCTION, "%s", message);
    return false;
}

static const struct IsaTexture *serve_texture(IsaContext *context, uint64_t handle)
{
    Worker *worker = ((const Services *)context)->gang->worker;
    if (!worker->texture || worker->texture_handle != handle) {
        worker->texture = memory_texture(worker->launch->kernel->module->memory, handle);
        worker->texture_handle = handle;
    }
    return worker->texture;
}

static void serve_texels(IsaContext *context, LaneMask lanes, const uint8_t *const texels[WARP_LANES])
{
    const Services *services = (const Services *)context;
    watch_texels(services->gang, services->op, lanes, texels);
}

static uint64_t type_mask(PtxType type)
{
    const uint32_t bits = ptx_type_bits(type);
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

void reference_read(const Gang *gang, const Op *op, uint32_t warp, LaneMask lanes, IsaRow *in)
{
    const IsaForm *form = op->detail;
    const VectorCode *code = vector_code();
    for (uint32_t i = 0; i < form->input_count; i++)
        code->widen_row(gang, op->all_operands[i], warp, lanes, type_mask(form->input_types[i]), in[i]);
}

void reference_write(Gang *gang, const Op *op, uint32_t warp, LaneMask lanes, IsaRow *out)
{
    const IsaForm *form = op->detail;
    const VectorCode *code = vector_code();
    for (uint32_t i = 0; i < form->output_count; i++)
        code->narrow_row(gang, op->all_operands[form->input_count + i], warp, lanes, out[i]);
}

bool reference_compute(Gang *gang, const Op *op, uint32_t warp, LaneMask lanes, IsaRow *in, IsaRow *out)
{
    const IsaForm *form = op->detail;
    Services services = {
        .context = {.access = serve_access,
                    .fault = serve_fault,
                    .texture = serve_texture,
                    .texels = gang->watch ? serve_texels : NULL,
                    .sm = gang->worker->launch->kernel->module->device.sm},
        .gang = gang,
        .op = op,
        .warp = warp,
    };
    if (!form->run(form, &services.context, lanes, (const IsaRow *)in, out))
        return false;
    if (form->polls)
        gang_note_poll(gang, in[0][first_lane(lanes)] * 3 + (form->output_count ? out[0][first_lane(lanes)] : 0));
    return true;
}

bool reference_warp(Gang *gang, const Op *op, uint32_t warp, LaneMask lanes)
{
    Worker *worker = gang->worker;
    reference_read(gang, op, warp, ALL_LANES, worker->inputs);
    if (!reference_compute(gang, op, warp, lanes, worker->inputs, worker->outputs))
        return false;
    reference_write(gang, op, warp, lanes, worker->outputs);
    return true;
}

const Op *op_reference(Gang *gang, const Op *op)
{
    EACH_WARP (warp, gang->warps)
        if (!reference_warp(gang, op, warp, gang->lanes.warp[warp]))
            return NULL;
    return op + 1;
}
