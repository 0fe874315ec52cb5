#include "exec/check/guess.h"

#include "exec/check/access.h"

static uint64_t now_in(const Gang *gang)
{
    return gang->block->check->order.past + gang->block->check->order.now;
}

/* No synchronisation lies between a guess and its takers, so an older one is done with. */
static void drop_settled(Gang *gang)
{
    size_t kept = 0;
    VEC_EACH (guess, gang->check->guesses)
        if (guess->stamp == now_in(gang) && mask_any(&guess->lanes))
            gang->check->guesses.items[kept++] = *guess;
    gang->check->guesses.count = kept;
}

void guess_note(const Span *span)
{
    Gang *gang = span->gang;
    drop_settled(gang);
    VEC_EACH (guess, gang->check->guesses)
        if (guess->load == span->op && guess->number == span->number) {
            mask_add(&guess->lanes, span->lanes);
            guess->plan = 0;
            return;
        }
    VEC_PUSH(gang->check->guesses, (Guess){span->op, span->target, span_low(span), now_in(gang),
                                           span->low ? 0 : span->plan, span->number, *span->lanes});
}

static LaneMask lanes_that_take(const Gang *gang, const Op *op, Taking taking, uint32_t warp, LaneMask lanes)
{
    EACH_LANE (lane, taking.gate == NO_GATE ? 0 : lanes)
        if ((lane_read(gang, op->all_operands[taking.gate], warp, lane) != 0) != taking.if_true)
            lanes &= ~(1u << lane);
    return lanes;
}

static void settle(Gang *gang, Guess *guess, const Op *op, Taking taking)
{
    static const int32_t same_place[GANG_WARPS][WARP_LANES];
    GangMask lanes = {0};
    uint32_t warps = 0;
    EACH_WARP (warp, gang->warps) {
        lanes.warp[warp] = lanes_that_take(gang, op, taking, warp, gang->lanes.warp[warp] & guess->lanes.warp[warp]);
        warps |= (uint32_t)(lanes.warp[warp] != 0) << warp;
    }
    if (!warps)
        return;
    mask_remove(&guess->lanes, &lanes);
    if (mask_any(&guess->lanes))
        guess->plan = 0;
    const uint32_t size = access_size(&guess->load->access);
    span_look_for_races(&(Span){.gang = gang,
                                .op = guess->load,
                                .target = guess->target,
                                .start = guess->start,
                                .offsets = same_place,
                                .high = (int32_t)size,
                                .lanes = &lanes,
                                .warps = warps,
                                .plan = guess->plan,
                                .number = guess->number,
                                .size = size});
}

const Op *checked_taker(Gang *gang, const Op *op)
{
    const OpCheck *check = op_check(op);
    drop_settled(gang);
    VEC_EACH (guess, gang->check->guesses)
        for (uint32_t i = 0; i < check->taker.count; i++)
            if (check->taker.takings[i].load == guess->load->insn->index)
                settle(gang, guess, op, check->taker.takings[i]);
    return check->wrapper(gang, op);
}
