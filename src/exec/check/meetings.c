/* Warp-wide instructions: their masks, the order that they give, and the values that pass between lanes. */
#include "exec/check/blame.h"
#include "exec/check/sync.h"
#include "exec/check/taint.h"
#include "exec/vector/vector.h"

typedef struct Meeting {
    Gang *gang;
    const Op *op;
    uint32_t warp;
    LaneMask lanes, present;
    const uint32_t *masks; /* by lane; NULL if the whole warp takes part */
} Meeting;

static const uint32_t *masks_of(const Gang *gang, const Op *op, uint32_t warp)
{
    const IsaForm *form = op->detail;
    return form->waits_for == ISA_MEMBERS ? row32(gang, op->all_operands[form->input_count - 1], warp) : NULL;
}

/* The lanes that have the same mask as one of them. */
static VECTOR_CLONES LaneMask lanes_with(const uint32_t *masks, LaneMask mask)
{
    LaneMask lanes = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        lanes |= (LaneMask)(masks[lane] == mask) << lane;
    return lanes;
}

static void report_mask(const Meeting *meeting, uint32_t lane, LaneMask mask, uint32_t other)
{
    Gang *gang = meeting->gang;
    Draft draft;
    if (!blame_open(&draft, KIND_WRONG_MASK, gang, meeting->op, NULL))
        return;
    const char *kernel = launch_of(gang)->kernel->function->name;
    if (other == lane)
        draft_say(&draft, kernel, "Lane %u takes part, but its mask 0x%08x leaves it out.", lane, mask);
    else
        draft_say(&draft, kernel, "Lane %u has the mask 0x%08x, but lane %u, which that names, has 0x%08x.", lane, mask,
                  other, meeting->masks[other]);
    blame_lane(&draft, gang, "arrives", meeting->op, meeting->warp, lane);
    blame_submit(&draft, launch_of(gang));
}

static void check_group(const Meeting *meeting, LaneMask group, LaneMask mask)
{
    Gang *gang = meeting->gang;
    const uint32_t warp = meeting->warp;
    if (group & ~mask)
        report_mask(meeting, first_lane(group & ~mask), mask, first_lane(group & ~mask));
    else if (mask & meeting->lanes & ~group)
        report_mask(meeting, first_lane(group), mask, first_lane(mask & meeting->lanes & ~group));
    GangMask exited = {0};
    exited.warp[warp] = mask & gang->threads.warp[warp] & ~gang->live.warp[warp];
    if (!exited.warp[warp])
        return;
    Path waiting = {.op = meeting->op, .frame = gang->frame};
    waiting.lanes.warp[warp] = group;
    sync_find_skippers(gang, &exited, gang, &waiting, KIND_WRONG_MASK);
}

/* As PTX defines shfl. */
static uint32_t source_lane(const Meeting *meeting, uint32_t lane)
{
    const Op *op = meeting->op;
    const int32_t distance = (int32_t)(lane_read(meeting->gang, op->all_operands[1], meeting->warp, lane) & 31);
    const uint64_t limits = lane_read(meeting->gang, op->all_operands[2], meeting->warp, lane);
    const int32_t own = (int32_t)lane, segment = (int32_t)(limits >> 8 & 31);
    const int32_t bound = (own & segment) | ((int32_t)(limits & 31) & ~segment);
    const uint8_t mode = op_check(op)->exchange;
    const int32_t source = mode == SHUFFLE_UP          ? own - distance
                           : mode == SHUFFLE_DOWN      ? own + distance
                           : mode == SHUFFLE_BUTTERFLY ? own ^ distance
                                                       : (own & segment) | (distance & ~segment);
    return (mode == SHUFFLE_UP ? source >= bound : source <= bound) ? (uint32_t)source : lane;
}

static Unset shuffled(const Meeting *meeting, uint32_t lane)
{
    const uint32_t source = source_lane(meeting, lane);
    if (source != lane && !((meeting->present & meeting->masks[lane]) >> source & 1))
        return (Unset){UINT32_MAX, taint_origin(meeting->gang, meeting->op, KIND_WRONG_MASK, NULL) | MARK_COMPUTED};
    return meeting->lanes >> source & 1 ? taint_get(meeting->gang, meeting->op->all_operands[0], meeting->warp, source)
                                        : (Unset){0, MARK_SET};
}

static Unset pooled(const Meeting *meeting, uint32_t lane)
{
    const Operand input = meeting->op->all_operands[0];
    const LaneMask tainted = taint_lanes(meeting->gang, input, meeting->warp) & meeting->lanes & meeting->masks[lane];
    if (!tainted)
        return (Unset){0, MARK_SET};
    return (Unset){op_check(meeting->op)->exchange == VOTE_BALLOT ? tainted : UINT64_MAX,
                   taint_get(meeting->gang, input, meeting->warp, first_lane(tainted)).mark | MARK_COMPUTED};
}

/* The results of matrix instructions and of match count as set. */
static void pass_taint(const Meeting *meeting, bool all_there)
{
    Gang *gang = meeting->gang;
    const Op *op = meeting->op;
    const PtxOp kind = op->insn->op;
    const bool tainted = op_check(op)->inputs && taint_lanes(gang, op->all_operands[0], meeting->warp) & meeting->lanes;
    const bool followed =
        meeting->masks &&
        (kind == PTX_OP_SHFL ? tainted || !all_there : tainted && (kind == PTX_OP_VOTE || kind == PTX_OP_REDUX));
    Unset results[WARP_LANES];
    EACH_LANE (lane, followed ? meeting->lanes : 0)
        results[lane] = kind == PTX_OP_SHFL ? shuffled(meeting, lane) : pooled(meeting, lane);
    GangMask lanes = {0};
    lanes.warp[meeting->warp] = meeting->lanes;
    if (is_tainted(gang))
        taint_clear_outputs(gang, op, &lanes);
    EACH_LANE (lane, followed ? meeting->lanes : 0)
        taint_set(gang, op->all_operands[op_check(op)->inputs], meeting->warp, lane, results[lane]);
}

void check_meeting(Gang *gang, const Op *op, uint32_t warp, LaneMask lanes, LaneMask present)
{
    const Meeting meeting = {gang, op, warp, lanes, present, masks_of(gang, op, warp)};
    bool all_there = present == ALL_LANES;
    for (LaneMask left = lanes; left;) {
        const LaneMask mask = meeting.masks ? meeting.masks[first_lane(left)] : ALL_LANES;
        const LaneMask group = meeting.masks ? left & lanes_with(meeting.masks, mask) : left;
        if ((group != ALL_LANES || mask != ALL_LANES) && meeting.masks) {
            all_there = false;
            check_group(&meeting, group, mask);
        }
        order_meet(&gang->block->check->order, gang->first_warp + warp, (mask & present) | group,
                   gang->live.warp[warp]);
        left &= ~group;
    }
    pass_taint(&meeting, all_there);
}

static bool is_complete(const Gang *gang, const Op *op, uint32_t warp)
{
    const LaneMask lanes = gang->lanes.warp[warp], absent = gang->live.warp[warp] & ~lanes;
    const uint32_t *masks = masks_of(gang, op, warp);
    LaneMask named = masks ? 0 : ALL_LANES;
    EACH_LANE (lane, absent && masks ? lanes : 0)
        named |= masks[lane];
    return !(named & absent);
}

/* Lanes that must wait are seen to when their meeting completes. */
const Op *checked_collective(Gang *gang, const Op *op)
{
    uint32_t complete = 0;
    EACH_WARP (warp, gang->warps)
        if (is_complete(gang, op, warp)) {
            complete |= 1u << warp;
            check_meeting(gang, op, warp, gang->lanes.warp[warp], gang->lanes.warp[warp]);
        }
    const Op *next = op_check(op)->run(gang, op);
    /* A matrix's lanes load and store for one another. */
    EACH_WARP (warp, op_check(op)->number ? complete : 0)
        order_meet(&gang->block->check->order, gang->first_warp + warp, ALL_LANES, ALL_LANES);
    return next;
}
