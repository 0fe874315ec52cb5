#include "exec/vector/planning.h"

#include "exec/run/worker.h"

enum { FARTHEST = INT32_MAX - 128 }; /* the largest offset in a plan */

static const int32_t lane_numbers[WARP_LANES] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

#ifdef VECTOR_WORDS
/* A load may take the words of its window in any order. A store needs them in the order of the lanes.
 * `words` is per lane, and `window` counts the vectors of the plan. */
ALWAYS_INLINE bool plan_window(Plan *plan, uint32_t window, const int32_t *offsets, LaneMask lanes, uint32_t words,
                               bool stores)
{
    int64_t start = lanes ? offsets[first_lane(lanes)] : 0;
    if (stores && lanes)
        start -= first_lane(lanes) * words * 4;
    else
        EACH_LANE (lane, lanes)
            start = MIN_OF(start, offsets[lane]);
    uint32_t touched = 0, *picks = plan->picks + window * VECTOR_WORDS;
    bool in_order = true;
    EACH_LANE (lane, lanes) {
        const uint64_t pick = (uint64_t)(offsets[lane] - start) / 4;
        in_order &= pick == (uint64_t)lane * words;
        if (pick >= VECTOR_WORDS || (stores && !in_order))
            return false;
        for (uint32_t word = 0; word < words; word++)
            picks[lane * words + word] = (uint32_t)pick + word;
        touched |= (2 * words - 1) << pick;
    }
    plan->window_starts[window] = (int32_t)start;
    plan->window_words[window] = (uint16_t)touched;
    if (!in_order || touched != (1u << VECTOR_WORDS) - 1)
        plan->kind = PLAN_WINDOWS;
    return true;
}

static void plan_windows(Plan *plan, const Gang *gang, const Access *access)
{
    if (access->element_bytes < 4 || (access->stores && access->elements > 1))
        return;
    const uint32_t words = access->element_bytes / 4u, per_vector = VECTOR_WORDS / words;
    plan->kind = PLAN_DENSE;
    for (uint32_t warp = gang->warp_begin, window = 0; warp < gang->warp_end; warp++)
        for (uint32_t lane = 0; lane < WARP_LANES; lane += per_vector)
            if (!plan_window(plan, window++, plan->offsets[warp] + lane,
                             gang->lanes.warp[warp] >> lane & ((1u << per_vector) - 1), words, access->stores)) {
                plan->kind = PLAN_BY_WARP;
                return;
            }
}
#endif

/* False if a difference takes more than 32 bits. */
static bool find_deltas(Plan *plan, const Gang *gang, const Op *op)
{
    static const int32_t zeros[WARP_LANES];
    const Operand operand = op->operands[OPERAND_ADDRESS];
    const uint64_t first = lane_read(gang, operand, gang->warp_begin, first_lane(gang->lanes.warp[gang->warp_begin]));
    LaneMask too_far = 0;
    for (uint32_t warp = gang->warp_begin; warp < gang->warp_end; warp++) {
        int32_t deltas[WARP_LANES];
        if (operand.width == WIDTH_64) {
            const uint64_t *row = row64(gang, operand, warp);
            int64_t far[WARP_LANES];
            EVERY_LANE (lane) {
                deltas[lane] = (int32_t)(row[lane] - first);
                far[lane] = row[lane] - first + 0x80000000u > UINT32_MAX ? -1 : 0;
            }
            too_far |= row_signs(far, sizeof *far) & gang->lanes.warp[warp];
        } else {
            const uint32_t *row = row32(gang, operand, warp);
            EVERY_LANE (lane)
                deltas[lane] = (int32_t)(row[lane] - (uint32_t)first);
        }
        row_select(plan->deltas[warp], deltas, zeros, gang->lanes.warp[warp], sizeof *deltas);
    }
    return !too_far;
}

static bool find_extent(Plan *plan, const Gang *gang, const Access *access)
{
    const int32_t *deltas = plan->deltas[gang->warp_begin];
    const uint32_t scale = access->scale, size = access_size(access);
    int32_t least = 0, most = 0, bits = 0;
    for (size_t i = 0; i < (size_t)(gang->warp_end - gang->warp_begin) * WARP_LANES; i++) {
        least = MIN_OF(least, deltas[i]);
        most = MAX_OF(most, deltas[i]);
        bits |= deltas[i];
    }
    if ((int64_t)least * scale < -FARTHEST || (int64_t)most * scale > FARTHEST || ((uint32_t)bits * scale & (size - 1)))
        return false;
    plan->low = least * (int32_t)scale;
    plan->high = most * (int32_t)scale + (int32_t)size;
    plan->least = (uint32_t)least + (access->form == ADDRESS_SIGNED ? 0x80000000u : 0);
    plan->room = UINT32_MAX - ((uint32_t)most - (uint32_t)least);
    return true;
}

static void find_offsets(Plan *plan, const Gang *gang, const Access *access)
{
    const int32_t scale = (int32_t)access->scale;
    const uint32_t size = access_size(access);
    plan->contiguous_warps = 0;
    EACH_WARP (warp, gang->warps) {
        const LaneMask lanes = gang->lanes.warp[warp];
        const int32_t first = plan->deltas[warp][first_lane(lanes)] * scale;
        int32_t offsets[WARP_LANES], firsts[WARP_LANES], astray[WARP_LANES];
        EVERY_LANE (lane) {
            offsets[lane] = plan->deltas[warp][lane] * scale;
            firsts[lane] = first;
            astray[lane] = (uint32_t)offsets[lane] != (uint32_t)first + (uint32_t)lane_numbers[lane] * size ? -1 : 0;
        }
        row_select(plan->offsets[warp], offsets, firsts, lanes, sizeof *offsets);
        plan->contiguous_warps |= (uint32_t)(lanes == ALL_LANES && !row_signs(astray, sizeof *astray)) << warp;
    }
}

bool plan_make(Plan *plan, const Gang *gang, const Op *op, uint32_t shape, bool lasting)
{
    plan->shape = 0;
    plan->serial = ++gang->worker->plans_made;
    if (!find_deltas(plan, gang, op) || !find_extent(plan, gang, &op->access))
        return false;
    find_offsets(plan, gang, &op->access);
    plan->lanes = gang->lanes;
    plan->shape = shape;
    plan->kind = PLAN_BY_WARP;
    plan->spans.state = lasting ? SPANS_UNKNOWN : SPANS_TOO_MANY;
    memset(plan->costs, 0, sizeof plan->costs);
#ifdef VECTOR_WORDS
    if (lasting)
        plan_windows(plan, gang, &op->access);
#endif
    return true;
}

/* The lanes whose value an earlier lane has too. */
ALWAYS_INLINE LaneMask repeats_in(const int32_t values[WARP_LANES])
{
#ifdef __AVX512CD__
    const __m512i low = _mm512_loadu_si512(values), high = _mm512_loadu_si512(values + VECTOR_WORDS);
    keep_in_memory(values);
    __m512i nearest = _mm512_set1_epi32(-1); /* 0 where an upper lane equals a lower one */
#pragma GCC unroll 16
    for (uint32_t lane = 0; lane < VECTOR_WORDS; lane++)
        nearest = _mm512_min_epu32(nearest, _mm512_xor_si512(high, _mm512_set1_epi32(values[lane])));
    const __m512i in_low = _mm512_conflict_epi32(low), in_high = _mm512_conflict_epi32(high);
    return _mm512_test_epi32_mask(in_low, in_low) |
           (LaneMask)(_mm512_test_epi32_mask(in_high, in_high) | _mm512_testn_epi32_mask(nearest, nearest))
               << VECTOR_WORDS;
#else
    int32_t repeats[WARP_LANES] = {0};
    keep_in_memory(values);
    for (int32_t earlier = 0; earlier < WARP_LANES - 1; earlier++)
        EVERY_LANE (lane)
            repeats[lane] |= -((values[lane] == values[earlier]) & (lane_numbers[lane] > earlier));
    return row_signs(repeats, sizeof *repeats);
#endif
}

static uint32_t banks_touched(const int32_t words[WARP_LANES])
{
    uint32_t banks = 0;
    EVERY_LANE (lane)
        banks |= 1u << (words[lane] & (SHARED_BANKS - 1));
    return lane_count(banks);
}

/* The most of the given lanes that want one bank. */
static uint32_t deepest_bank(const int32_t words[WARP_LANES], LaneMask lanes)
{
    static const int32_t nowhere[WARP_LANES];
    int32_t banks[WARP_LANES], wanted[WARP_LANES];
    EVERY_LANE (lane)
        banks[lane] = (words[lane] & (SHARED_BANKS - 1)) + 1;
    row_select(wanted, banks, nowhere, lanes, sizeof *banks);
    uint8_t wanted_bytes[WARP_LANES], depths[SHARED_BANKS] = {0}, deepest = 0;
    EVERY_LANE (lane)
        wanted_bytes[lane] = (uint8_t)wanted[lane];
    keep_in_memory(wanted_bytes);
    EVERY_LANE (lane)
        for (uint8_t bank = 0; bank < (uint8_t)SHARED_BANKS; bank++)
            depths[bank] = (uint8_t)(depths[bank] + ((uint8_t)(bank + 1) == wanted_bytes[lane]));
    for (size_t bank = 0; bank < SHARED_BANKS; bank++)
        deepest = MAX_OF(deepest, depths[bank]);
    return deepest;
}

/* The same as record/access.h gives, several times faster for the irregular shapes that no plan can keep. */
AccessCost plan_warp_cost(const Plan *plan, const Access *access, uint32_t phase, uint32_t warp)
{
    const bool shared = (plan->shape & SHAPE_SHARED) != 0;
    const uint32_t size = access_size(access);
    const LaneMask lanes = plan->lanes.warp[warp];
    const int32_t *offsets = plan->offsets[warp];
    if (shared && size > BANK_BYTES) {
        uint64_t addresses[WARP_LANES];
        EVERY_LANE (lane)
            addresses[lane] = (uint32_t)offsets[lane];
        return access_wavefronts(addresses, lanes, size, access->bank_rule);
    }
    if (!shared && (plan->contiguous_warps >> warp & 1))
        return (AccessCost){size + (((uint32_t)offsets[0] + phase) % SECTOR_BYTES != 0), size};
    int32_t units[WARP_LANES];
    EVERY_LANE (lane)
        units[lane] = (offsets[lane] + (int32_t)phase) >> (shared ? 2 : 5);
    if (shared && banks_touched(units) == lane_count(lanes))
        return (AccessCost){1, 1};
    if (shared)
        return (AccessCost){deepest_bank(units, access->bank_rule == BANKS_ATOMIC ? lanes : ~repeats_in(units)), 1};
    const uint32_t sectors = lane_count(~repeats_in(units));
    return (AccessCost){sectors, MIN_OF(sectors, (lane_count(lanes) * size + SECTOR_BYTES - 1) / SECTOR_BYTES)};
}

PlanCost plan_weigh(const Plan *plan, const Access *access, uint32_t phase)
{
    PlanCost total = {0};
    for (uint32_t warp = 0; warp < GANG_WARPS; warp++) {
        if (!plan->lanes.warp[warp])
            continue;
        const AccessCost cost = plan_warp_cost(plan, access, phase, warp);
        const bool worst = !total.actual || cost.actual - cost.ideal > total.worst_waste;
        total.worst_warp = worst ? (uint8_t)warp : total.worst_warp;
        total.worst_waste = worst ? (uint8_t)(cost.actual - cost.ideal) : total.worst_waste;
        total.actual += (uint16_t)cost.actual;
        total.ideal += (uint16_t)cost.ideal;
    }
    return total;
}
