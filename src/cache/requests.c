#include "cache/requests.h"

#include "record/access.h"

static void add_shapes(Requests *requests, RequestShapes added)
{
    uint64_t *position = map_entry(&requests->positions, &added.insn, sizeof added.insn);
    if (!*position) {
        VEC_PUSH(requests->shapes, (RequestShapes){.insn = added.insn});
        *position = requests->shapes.count;
    }
    RequestShapes *sum = &requests->shapes.items[*position - 1];
    sum->requests += added.requests;
    sum->sectors += added.sectors;
    sum->lines += added.lines;
    sum->turns += added.turns;
    sum->sent += added.sent;
    sum->texel_sectors += added.texel_sectors;
    sum->local_lanes += added.local_lanes;
    sum->local_lines += added.local_lines;
    sum->local_sectors += added.local_sectors;
}

/* The lanes whose place lies in the same unit of memory as that of the first. */
static LaneMask lanes_like_first(const uint64_t places[WARP_LANES], LaneMask lanes, uint64_t unit)
{
    const uint64_t first = places[__builtin_ctz(lanes)];
    LaneMask like = 0;
    EACH_LANE (lane, lanes)
        like |= (LaneMask)((places[lane] ^ first) < unit) << lane;
    return like;
}

typedef struct Sharing {
    uint32_t addresses, most_lanes;
} Sharing;

static Sharing sharing_of(const uint64_t places[WARP_LANES], LaneMask lanes)
{
    Sharing sharing = {0};
    for (LaneMask like; lanes; lanes &= ~like, sharing.addresses++) {
        like = lanes_like_first(places, lanes, 1);
        sharing.most_lanes = MAX_OF(sharing.most_lanes, lane_count(like));
    }
    return sharing;
}

/* Lanes at one address go to L2 one after another, unless ptxas can see that and combine their integers. */
static void add_atomic_shape(RequestShapes *shape, const PtxInsn *insn, bool uniform, const uint64_t places[WARP_LANES],
                             LaneMask lanes)
{
    shape->turns = sharing_of(places, lanes).most_lanes;
    if (uniform && ptx_type_kind(insn->types[0]) != PTX_KIND_FLOAT && !ptx_has_modifier(insn, "cas")) {
        shape->sent = 1;
        return;
    }
    for (LaneMask like; lanes; lanes &= ~like) {
        like = lanes_like_first(places, lanes, SECTOR_BYTES);
        shape->sent += sharing_of(places, like).most_lanes;
    }
}

/* Returns the sectors that no other warp's store is waiting with. */
static uint32_t join_waiting(WaitingStores *waiting, const CacheAccess *access, uint64_t line, uint32_t sectors)
{
    if (waiting->block != access->seat->block || waiting->issued != access->issued || waiting->insn != access->insn)
        *waiting = (WaitingStores){.block = access->seat->block, .issued = access->issued, .insn = access->insn};
    size_t at = 0;
    while (at < WAITING_LINES && waiting->lines[at] != line)
        at++;
    if (at == WAITING_LINES) {
        at = waiting->count++ % WAITING_LINES;
        waiting->lines[at] = line;
        waiting->sectors[at] = 0;
    }
    const uint32_t added = sectors & ~(uint32_t)waiting->sectors[at];
    waiting->sectors[at] |= (uint8_t)sectors;
    return added;
}

void requests_add(Requests *requests, const PtxInsn *insn, const CacheAccess *access, const uint64_t places[WARP_LANES],
                  LaneMask lanes)
{
    RequestShapes shape = {.insn = access->insn, .requests = 1};
    if (access->use == GLOBAL_ATOMIC)
        add_atomic_shape(&shape, insn, access->uniform, places, lanes);
    else if (insn->spaces[0] == PTX_CONST)
        shape.turns = sharing_of(places, lanes).addresses;
    for (LaneMask like; lanes; lanes &= ~like, shape.lines++) {
        like = lanes_like_first(places, lanes, LINE_BYTES);
        uint32_t sectors = 0;
        EACH_LANE (lane, like)
            sectors |= 1u << places[lane] / SECTOR_BYTES % LINE_SECTORS;
        shape.sectors += lane_count(sectors);
        if (access->use == GLOBAL_STORE)
            shape.sent +=
                lane_count(join_waiting(&requests->waiting, access, places[__builtin_ctz(like)] / LINE_BYTES, sectors));
    }
    add_shapes(requests, shape);
}

static uint64_t *atomic_counters(Requests *requests)
{
    if (!requests->atomics)
        requests->atomics = alloc_zeroed(ATOMIC_COUNTERS, sizeof *requests->atomics);
    return requests->atomics;
}

void requests_add_atomic(Requests *requests, const uint64_t places[WARP_LANES], LaneMask lanes)
{
    uint64_t *counters = atomic_counters(requests), counted[ATOMIC_COUNTERS / 64] = {0};
    EACH_LANE (lane, lanes) {
        const uint32_t counter = (uint32_t)((uint64_t)line_hash(places[lane] / LINE_BYTES) * ATOMIC_COUNTERS >> 32);
        counters[counter] += ~counted[counter / 64] >> counter % 64 & 1;
        counted[counter / 64] |= UINT64_C(1) << counter % 64;
    }
}

/* A line holds the same word of each lane's stack. */
void requests_add_local(Requests *requests, uint32_t insn, const uint64_t addresses[WARP_LANES], LaneMask lanes,
                        uint32_t size)
{
    enum { WORD_BYTES = 4, SECTOR_LANES = SECTOR_BYTES / WORD_BYTES };
    const uint32_t words = MAX_OF(size / WORD_BYTES, 1u);
    RequestShapes shape = {.insn = insn, .local_lanes = lane_count(lanes)};
    for (LaneMask like; lanes; lanes &= ~like, shape.local_lines += words) {
        like = lanes_like_first(addresses, lanes, WORD_BYTES);
        for (uint32_t first = 0; first < WARP_LANES; first += SECTOR_LANES)
            shape.local_sectors += like >> first & ((1u << SECTOR_LANES) - 1) ? words : 0;
    }
    add_shapes(requests, shape);
}

void requests_add_texels(Requests *requests, uint32_t insn, uint32_t sectors)
{
    add_shapes(requests, (RequestShapes){.insn = insn, .texel_sectors = sectors});
}

void requests_merge(Requests *sum, const Requests *part)
{
    VEC_EACH (shapes, part->shapes)
        add_shapes(sum, *shapes);
    for (size_t i = 0; part->atomics && i < ATOMIC_COUNTERS; i++)
        atomic_counters(sum)[i] += part->atomics[i];
}

void requests_free(Requests *requests)
{
    map_free(&requests->positions);
    VEC_FREE(requests->shapes);
    free(requests->atomics);
}

const RequestShapes *request_shapes_of(const Requests *requests, uint32_t insn)
{
    const uint64_t *position = map_find(&requests->positions, &insn, sizeof insn);
    return position ? &requests->shapes.items[*position - 1] : NULL;
}

uint64_t requests_at_hottest_line(const Requests *requests)
{
    if (!requests->atomics)
        return 0;
    uint64_t most = 0, least = UINT64_MAX;
    for (size_t i = 0; i < ATOMIC_COUNTERS; i++) {
        most = MAX_OF(most, requests->atomics[i]);
        least = MIN_OF(least, requests->atomics[i]);
    }
    return MAX_OF(most - least, 1u);
}
