#include "exec/check/guess.h"

#include "exec/check/access.h"

static uint64_t now_in(const Gang *gang)
{
    return gang->block->check->order.past + gang->block->check->order.now;
}

/* Only straight code lies between a guess and its choices, so one from before a synchronisation is done with. */
static void drop_stale(Gang *gang)
{
    size_t kept = 0;
    VEC_EACH (guess, gang->check->guesses)
        if (guess->stamp == now_in(gang))
            gang->check->guesses.items[kept++] = *guess;
    gang->check->guesses.count = kept;
}

void guess_note(const Span *span)
{
    Gang *gang = span->gang;
    drop_stale(gang);
    VEC_EACH (guess, gang->check->guesses)
        if (guess->load == span->op && guess->number == span->number) {
            mask_add(&guess->lanes, span->lanes);
            return;
        }
    VEC_PUSH(gang->check->guesses,
             (Guess){span->op, span->target, span_low(span), now_in(gang), span->number, *span->lanes});
}

static void settle(Gang *gang, Guess *guess, const Op *select, bool if_true)
{
    static const int32_t same_place[GANG_WARPS][WARP_LANES];
    const uint32_t size = access_size(&guess->load->access);
    GangMask chosen = {0};
    uint32_t warps = 0;
    EACH_WARP (warp, gang->warps)
        EACH_LANE (lane, gang->lanes.warp[warp] & guess->lanes.warp[warp])
            if ((lane_read(gang, select->all_operands[2], warp, lane) != 0) == if_true) {
                chosen.warp[warp] |= 1u << lane;
                warps |= 1u << warp;
            }
    mask_remove(&guess->lanes, &chosen);
    if (warps)
        span_look_for_races(&(Span){.gang = gang,
                                    .op = guess->load,
                                    .target = guess->target,
                                    .start = guess->start,
                                    .offsets = same_place,
                                    .high = (int32_t)size,
                                    .lanes = &chosen,
                                    .warps = warps,
                                    .number = guess->number,
                                    .size = size});
}

void guesses_settle(Gang *gang, const Op *select)
{
    drop_stale(gang);
    VEC_EACH (guess, gang->check->guesses) {
        const Choices *choices = &op_check(guess->load)->choices;
        for (uint32_t i = 0; i < choices->count; i++)
            if (choices->selects[i] == select->insn->index)
                settle(gang, guess, select, choices->if_true[i]);
    }
}
