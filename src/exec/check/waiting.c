#include "exec/check/waiting.h"

#include "exec/check/race.h"

enum { FAR_AWAY = 1 << 29 };

void shape_find_extents(Shape *shape)
{
    for (uint32_t warp = 0; !shape->has_extents && warp < GANG_WARPS; warp++) {
        int32_t low = FAR_AWAY, high = -FAR_AWAY;
        EACH_LANE (lane, shape->warps >> warp & 1 ? shape->lanes.warp[warp] : 0) {
            low = MIN_OF(low, shape->offsets[warp][lane]);
            high = MAX_OF(high, shape->offsets[warp][lane]);
        }
        shape->lows[warp] = low;
        shape->highs[warp] = high;
    }
    shape->has_extents = true;
}

void waiting_make_cells(const Waiting *request, const Shape *shape, Intent intent)
{
    request->target->activity.in_cells[intent] |= request->parts;
    race_remember(&(Span){.gang = request->gang,
                          .op = request->op,
                          .target = request->target,
                          .start = request->start,
                          .offsets = shape->offsets,
                          .lanes = &shape->lanes,
                          .warps = shape->warps,
                          .contiguous_warps = shape->contiguous_warps,
                          .number = request->number,
                          .size = access_size(&request->op->access),
                          .stores = intent != INTENT_READ,
                          .strong = intent == INTENT_ATOMIC},
                  request->time);
}
