#include "exec/run/collective.h"

#include "exec/check/check.h"
#include "exec/run/paths.h"
#include "exec/run/reference.h"
#include "exec/run/worker.h"

static bool compute_nothing(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in, IsaRow *out)
{
    (void)form, (void)context, (void)lanes, (void)in, (void)out;
    return true;
}

const IsaForm warp_sync_form = {
    .run = compute_nothing, .input_count = 1, .input_types = {PTX_B32}, .waits_for = ISA_MEMBERS};

/* Those of `lanes` whose partners, unless they have exited, are all among `present`. */
static LaneMask lanes_complete(const Gang *gang, const Op *op, uint32_t warp, LaneMask lanes, LaneMask present)
{
    const IsaForm *form = op->detail;
    const LaneMask absent = gang->live.warp[warp] & ~present;
    if (!absent)
        return lanes;
    if (form->waits_for == ISA_WHOLE_WARP)
        return 0;
    const uint32_t *members = row32(gang, op->all_operands[form->input_count - 1], warp);
    LaneMask complete = 0;
    EACH_LANE (lane, lanes)
        complete |= (LaneMask)((members[lane] & absent) == 0) << lane;
    return complete;
}

const Op *op_collective(Gang *gang, const Op *op)
{
    GangMask waiting = {0};
    EACH_WARP (warp, gang->warps) {
        const LaneMask lanes = gang->lanes.warp[warp];
        if (lanes_complete(gang, op, warp, lanes, lanes) != lanes)
            waiting.warp[warp] = lanes;
        else if (op->detail != &warp_sync_form && !reference_warp(gang, op, warp, lanes))
            return NULL;
    }
    if (!mask_any(&waiting))
        return op + 1;
    gang->parked_for_lanes = true;
    gang_park(gang, op, &waiting, WAIT_LANES, 0);
    mask_remove(&gang->lanes, &waiting);
    if (mask_any(&gang->lanes))
        gang_ready(gang, gang->frame, op + 1, &gang->lanes);
    return NULL;
}

static bool meets(const Path *path, const Op *op, uint32_t warp)
{
    return path->wait == WAIT_LANES && path->lanes.warp[warp] &&
           (path->op == op || strcmp(path->op->insn->mnemonic, op->insn->mnemonic) == 0);
}

/* The lanes of a warp, parked at instructions like this one, that can go on together. */
static LaneMask lanes_meeting(Gang *gang, const Op *op, uint32_t warp)
{
    LaneMask present = 0, complete = 0;
    VEC_EACH (path, gang->parked)
        if (meets(path, op, warp))
            present |= path->lanes.warp[warp];
    VEC_EACH (path, gang->parked)
        if (meets(path, op, warp)) {
            gang_use_frame(gang, path->frame);
            complete |= lanes_complete(gang, path->op, warp, path->lanes.warp[warp], present);
        }
    return complete;
}

static bool complete_meeting(Gang *gang, const Path *leader, uint32_t warp, LaneMask lanes)
{
    const Op *op = leader->op;
    Worker *worker = gang->worker;
    gang_use_frame(gang, leader->frame);
    reference_read(gang, op, warp, ALL_LANES, worker->inputs);
    VEC_EACH (path, gang->parked)
        if (path != leader && meets(path, op, warp)) {
            gang_use_frame(gang, path->frame);
            reference_read(gang, path->op, warp, path->lanes.warp[warp], worker->inputs);
        }
    VEC_EACH (path, gang->parked)
        if (gang->check && meets(path, op, warp) && (path->lanes.warp[warp] & lanes)) {
            gang_use_frame(gang, path->frame);
            check_meeting(gang, path->op, warp, path->lanes.warp[warp] & lanes, lanes);
        }
    gang_use_frame(gang, leader->frame);
    if (!reference_compute(gang, op, warp, lanes, worker->inputs, worker->outputs))
        return false;
    VEC_EACH (path, gang->parked)
        if (meets(path, op, warp) && (path->lanes.warp[warp] & lanes)) {
            GangMask released = {0};
            released.warp[warp] = path->lanes.warp[warp] & lanes;
            gang_use_frame(gang, path->frame);
            reference_write(gang, path->op, warp, released.warp[warp], worker->outputs);
            gang_release(gang, path, &released);
        }
    return true;
}

bool collectives_settle(Gang *gang)
{
    bool released = false;
    VEC_EACH (path, gang->parked)
        for (uint32_t warp = 0; path->wait == WAIT_LANES && warp < gang->width; warp++) {
            const LaneMask lanes = path->lanes.warp[warp] ? lanes_meeting(gang, path->op, warp) : 0;
            if (!lanes)
                continue;
            if (!complete_meeting(gang, path, warp, lanes))
                return false;
            released = true;
        }
    gang_sweep(gang);
    gang->parked_for_lanes = false;
    VEC_EACH (path, gang->parked)
        gang->parked_for_lanes |= path->wait == WAIT_LANES;
    return released;
}
