#include "exec/run/barrier.h"

#include "exec/check/check.h"
#include "exec/run/fault.h"
#include "exec/run/paths.h"

/* A parked path's subject is the barrier's number, with the warps that it expects (0: all) above it. */
enum { EXPECTED_SHIFT = 8, NUMBER_MASK = (1 << EXPECTED_SHIFT) - 1 };

static bool waits_at(const Path *path, uint32_t number)
{
    return path->wait == WAIT_BARRIER && (path->subject & NUMBER_MASK) == number;
}

const Op *op_barrier(Gang *gang, const Op *op)
{
    const Operand numbers = op->operands[OPERAND_BARRIER], counts = op->operands[OPERAND_THREADS];
    const bool uniform = !numbers.stride && !counts.stride;
    EACH_WARP (warp, gang->warps) {
        const uint32_t lane = first_lane(gang->lanes.warp[warp]);
        const uint32_t number = row32(gang, numbers, warp)[lane], threads = row32(gang, counts, warp)[lane];
        if (number >= BARRIERS || threads % WARP_LANES)
            return gang_fault(gang, op, warp, lane, EXEC_ILLEGAL_INSTRUCTION,
                              "barrier %u for %u threads (there are 16 barriers, and they count whole warps)", number,
                              threads);
        const uint64_t subject = number | (uint64_t)(threads / WARP_LANES) << EXPECTED_SHIFT;
        if (uniform) {
            if (op->immediate == BARRIER_SYNC && !threads && gang->block->gang_count == 1 && !gang->ready.count &&
                !gang->parked.count && !gang->check)
                return op + 1; /* the whole block is here */
            gang_park(gang, op, &gang->lanes, WAIT_BARRIER, subject);
            break;
        }
        GangMask one = {0};
        one.warp[warp] = gang->lanes.warp[warp];
        gang_park(gang, op, &one, WAIT_BARRIER, subject);
    }
    return NULL;
}

/* The common case: each gang that is left waits, whole, at the same plain barrier. */
static bool release_whole_block(Block *block)
{
    const Path *first = NULL;
    for (uint32_t i = 0; i < block->gang_count; i++) {
        const Gang *gang = block->gangs[i];
        if (!gang->parked.count)
            continue;
        const Path *path = gang->parked.items;
        first = first ? first : path;
        if (gang->parked.count > 1 || path->wait != WAIT_BARRIER || path->op->immediate != BARRIER_SYNC ||
            path->subject != first->subject || path->subject >> EXPECTED_SHIFT)
            return false;
    }
    if (first && block->check)
        check_barrier_release(block, (uint32_t)first->subject, UINT32_MAX);
    for (uint32_t i = 0; i < block->gang_count; i++) {
        Gang *gang = block->gangs[i];
        if (gang->parked.count)
            gang_ready(gang, gang->parked.items->frame, gang->parked.items->op + 1, &gang->parked.items->lanes);
        gang->parked.count = 0;
    }
    return first != NULL;
}

/* Sets of the block's warps. */
typedef struct Attendance {
    uint32_t live;
    uint32_t waiting, arriving; /* all their lanes are at bar.sync or bar.red; at bar.arrive */
    uint32_t expected;
} Attendance;

static Attendance attendance_at(const Block *block, uint32_t number)
{
    Attendance warps = {0};
    for (uint32_t i = 0; i < block->gang_count; i++) {
        const Gang *gang = block->gangs[i];
        GangMask here = {0}, arriving = {0};
        VEC_EACH (path, gang->parked)
            if (waits_at(path, number)) {
                mask_add(&here, &path->lanes);
                if (path->op->immediate == BARRIER_ARRIVE)
                    mask_add(&arriving, &path->lanes);
                warps.expected = (uint32_t)(path->subject >> EXPECTED_SHIFT);
            }
        for (uint32_t warp = 0; warp < gang->width; warp++) {
            const uint32_t bit = gang->live.warp[warp] ? 1u << (gang->first_warp + warp) : 0;
            warps.live |= bit;
            if (here.warp[warp] == gang->live.warp[warp])
                *(arriving.warp[warp] ? &warps.arriving : &warps.waiting) |= bit;
        }
    }
    return warps;
}

static GangMask lanes_in_warps(const Gang *gang, const Path *path, uint32_t warps)
{
    GangMask lanes = {0};
    for (uint32_t warp = 0; warp < gang->width; warp++)
        lanes.warp[warp] = warps >> (gang->first_warp + warp) & 1 ? path->lanes.warp[warp] : 0;
    return lanes;
}

typedef struct Votes {
    uint32_t yes, all;
} Votes;

static Votes count_votes(const Block *block, uint32_t number, uint32_t warps)
{
    Votes votes = {0, 0};
    for (uint32_t i = 0; i < block->gang_count; i++) {
        Gang *gang = block->gangs[i];
        VEC_EACH (path, gang->parked) {
            if (!waits_at(path, number) || path->op->immediate < BARRIER_POPC)
                continue;
            const GangMask lanes = lanes_in_warps(gang, path, warps);
            gang_use_frame(gang, path->frame);
            for (uint32_t warp = 0; warp < gang->width; warp++) {
                votes.yes += lane_count(lanes.warp[warp] & predicate(gang, path->op->operands[OPERAND_VOTE])[warp]);
                votes.all += lane_count(lanes.warp[warp]);
            }
        }
    }
    return votes;
}

static void give_verdict(Gang *gang, const Path *path, const GangMask *lanes, Votes votes)
{
    const uint64_t kind = path->op->immediate;
    const uint32_t verdict = kind == BARRIER_POPC  ? votes.yes
                             : kind == BARRIER_AND ? votes.yes == votes.all
                                                   : !!votes.yes;
    gang_use_frame(gang, path->frame);
    for (uint32_t warp = 0; warp < gang->width; warp++)
        EACH_LANE (lane, lanes->warp[warp])
            lane_write(gang, path->op->operands[OPERAND_VERDICT], warp, lane, verdict);
}

static void release_warps(Block *block, uint32_t number, uint32_t warps)
{
    const Votes votes = count_votes(block, number, warps);
    for (uint32_t i = 0; i < block->gang_count; i++) {
        Gang *gang = block->gangs[i];
        VEC_EACH (path, gang->parked) {
            const GangMask lanes = lanes_in_warps(gang, path, warps);
            if (!waits_at(path, number) || !mask_any(&lanes))
                continue;
            if (path->op->immediate >= BARRIER_POPC)
                give_verdict(gang, path, &lanes, votes);
            gang_release(gang, path, &lanes);
        }
        gang_sweep(gang);
    }
}

static uint32_t lowest_warps(uint32_t warps, uint32_t count)
{
    uint32_t rest = warps;
    while (count--)
        rest &= rest - 1;
    return warps & ~rest;
}

static bool settle(Block *block, uint32_t number)
{
    const Attendance warps = attendance_at(block, number);
    uint32_t *arrivals = &block->arrivals[number];
    if (warps.arriving) {
        *arrivals += lane_count(warps.arriving);
        if (block->check)
            check_barrier_arrival(block, number, warps.arriving);
        release_warps(block, number, warps.arriving);
    }
    uint32_t released = 0;
    if (warps.expected && *arrivals + lane_count(warps.waiting) >= warps.expected) {
        const uint32_t arrived = MIN_OF(*arrivals, warps.expected - (warps.waiting != 0));
        released = lowest_warps(warps.waiting, warps.expected - arrived);
        *arrivals -= arrived;
    } else if (warps.waiting == warps.live) { /* exited warps count as arrived */
        released = warps.waiting;
        *arrivals = 0;
    }
    if (released && block->check)
        check_barrier_release(block, number, released);
    if (released)
        release_warps(block, number, released);
    return warps.arriving || released;
}

bool barriers_settle(Block *block)
{
    if (release_whole_block(block))
        return true;
    uint32_t in_use = 0;
    for (uint32_t i = 0; i < block->gang_count; i++)
        VEC_EACH (path, block->gangs[i]->parked)
            in_use |= path->wait == WAIT_BARRIER ? 1u << (path->subject & NUMBER_MASK) : 0;
    bool released = false;
    EACH_LANE (number, in_use)
        released |= settle(block, number);
    return released;
}
