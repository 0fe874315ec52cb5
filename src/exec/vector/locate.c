/* A global or shared access: finds the gang's plan, checks its addresses, counts it, and has its data moved. */
#include "exec/run/atomic.h"
#include "exec/run/request.h"
#include "exec/run/worker.h"
#include "exec/vector/planning.h"
#include "exec/vector/watch.h"

/* A site whose shapes keep changing looks for a plan, and makes a lasting one, only now and then. */
enum { EAGER_MISSES = 64, MISSES_PER_LOOK = 7, MISSES_PER_PLAN = 19 * MISSES_PER_LOOK };

/* Whether each active lane's operand is `first` plus its delta. */
ALWAYS_INLINE bool deltas_match(const Plan *plan, const Gang *gang, Rows rows, uint64_t first, bool wide, bool whole)
{
    const int32_t *deltas = plan->deltas[whole ? 0 : gang->warp_begin];
#ifdef __AVX512F__
    enum { OR_OF_XOR = 0xf6 };
    const __m512i less = wide ? _mm512_set1_epi64((long long)(0 - first)) : _mm512_set1_epi32((int)(0 - first));
    __m512i differing[2] = {_mm512_setzero_si512(), _mm512_setzero_si512()};
    SWEEP(lanes, gang, whole, {
        const __m512i *row = next_row(&rows);
        for (size_t i = 0; !wide && i < 2; i++)
            differing[i] =
                _mm512_mask_ternarylogic_epi32(differing[i], whole ? UINT16_MAX : ((const uint16_t *)lanes)[i],
                                               _mm512_add_epi32(less, row[i]), ((const __m512i *)deltas)[i], OR_OF_XOR);
        for (size_t i = 0; wide && i < 4; i++)
            differing[i % 2] = _mm512_mask_ternarylogic_epi64(
                differing[i % 2], whole ? UINT8_MAX : ((const uint8_t *)lanes)[i], _mm512_add_epi64(less, row[i]),
                _mm512_cvtepi32_epi64(((const __m256i *)deltas)[i]), OR_OF_XOR);
        deltas += WARP_LANES;
    })
    const __m512i any = _mm512_or_si512(differing[0], differing[1]);
    return !_mm512_test_epi32_mask(any, any);
#else
    uint64_t differing = 0;
    if (whole && rows.stride) {
        uint32_t narrow = 0;
        for (size_t i = 0; i < (size_t)gang->warp_end * WARP_LANES; i++)
            if (wide)
                differing |= (((const uint64_t *)rows.at)[i] - first) ^ (uint64_t)(int64_t)deltas[i];
            else
                narrow |= (((const uint32_t *)rows.at)[i] - (uint32_t)first) ^ (uint32_t)deltas[i];
        return !(differing | narrow);
    }
    EVERY_WARP (lanes, gang) {
        const void *row = next_row(&rows);
        int32_t narrow_flags[WARP_LANES];
        int64_t wide_flags[WARP_LANES];
        EVERY_LANE (lane)
            if (wide)
                wide_flags[lane] = ((const uint64_t *)row)[lane] - first != (uint64_t)(int64_t)deltas[lane] ? -1 : 0;
            else
                narrow_flags[lane] = ((const uint32_t *)row)[lane] - (uint32_t)first != (uint32_t)deltas[lane] ? -1 : 0;
        differing |= (wide ? row_signs(wide_flags, 8) : row_signs(narrow_flags, 4)) & *lanes;
        deltas += WARP_LANES;
    }
    return !differing;
#endif
}

ALWAYS_INLINE bool same_lanes(const GangMask *a, const GangMask *b)
{
#ifdef __AVX2__
    const __m256i differing = _mm256_xor_si256(*(const __m256i *)a, *(const __m256i *)b);
    return _mm256_testz_si256(differing, differing);
#else
    return memcmp(a, b, sizeof *a) == 0;
#endif
}

ALWAYS_INLINE bool plan_fits(const Plan *plan, const Gang *gang, Rows rows, uint64_t first, uint32_t shape, bool wide)
{
    return plan->shape == shape && same_lanes(&plan->lanes, &gang->lanes) &&
           (gang->whole ? deltas_match(plan, gang, rows, first, wide, true)
                        : deltas_match(plan, gang, rows, first, wide, false));
}

/* Looks at the masks and a few of the lanes, which tells regular shapes apart. */
static size_t cache_place(const Gang *gang, Operand operand, uint64_t first, uint32_t shape)
{
    const uint32_t front = gang->warp_begin, back = gang->warp_end - 1;
    const LaneMask front_lanes = gang->lanes.warp[front], later_lanes = front_lanes & (front_lanes - 1);
    const uint32_t samples[] = {
        (uint32_t)(lane_read(gang, operand, front, first_lane(later_lanes ? later_lanes : front_lanes)) - first),
        (uint32_t)(lane_read(gang, operand, front, 31 - (uint32_t)__builtin_clz(front_lanes)) - first),
        (uint32_t)(lane_read(gang, operand, back, 31 - (uint32_t)__builtin_clz(gang->lanes.warp[back])) - first),
        front_lanes,
        gang->lanes.warp[back],
        gang->warps};
    uint64_t hash = shape;
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        hash = (hash + samples[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash >> 32) * PLAN_CACHE >> 32;
}

/* From the worker's cache, in which a shape has two places, or made anew. NULL if the access can have none. */
static __attribute__((noinline)) Plan *plan_find(Gang *gang, const Op *op, uint64_t first, uint32_t shape)
{
    const Operand *operand = &op->operands[OPERAND_ADDRESS];
    const Rows rows = rows_of(gang, operand);
    Site *site = &gang->sites[op->access.site];
    Plan *plan = &gang->worker->passing_plan;
    if (++site->misses > EAGER_MISSES && site->misses % MISSES_PER_LOOK)
        return plan_make(plan, gang, op, shape, false) ? plan : NULL;
    Plan **pair = &gang->worker->plans[cache_place(gang, *operand, first, shape) & ~(size_t)1];
    for (size_t i = 0; i < 2 && pair[i]; i++)
        if (operand->width == WIDTH_64 ? plan_fits(pair[i], gang, rows, first, shape, true)
                                       : plan_fits(pair[i], gang, rows, first, shape, false)) {
            site->misses = MIN_OF(site->misses - 1, (uint32_t)EAGER_MISSES - MISSES_PER_LOOK);
            return site->plan = pair[i];
        }
    const bool lasting = site->misses <= EAGER_MISSES || site->misses % MISSES_PER_PLAN == 0;
    if (lasting) {
        Plan **older = &pair[pair[0] && (!pair[1] || pair[1]->serial < pair[0]->serial)];
        *older = *older ? *older : alloc_aligned(sizeof(Plan));
        plan = site->plan = *older;
    }
    return plan_make(plan, gang, op, shape, lasting) ? plan : NULL;
}

/* Works out the plan's cost at this address if it is new, and keeps its worst request if that is the site's. */
static __attribute__((noinline)) void weigh(Gang *gang, const Op *op, Plan *plan, uint64_t address, RequestTally *tally)
{
    const bool shared = (plan->shape & SHAPE_SHARED) != 0;
    const uint32_t phase = (uint32_t)address % (shared ? BANK_BYTES : SECTOR_BYTES);
    PlanCost *cost = &plan->costs[phase];
    if (!cost->actual)
        *cost = plan_weigh(plan, &op->access, phase);
    if (cost->worst_waste < tally->worst_waste)
        return;
    uint64_t addresses[WARP_LANES];
    EVERY_LANE (lane)
        addresses[lane] = address + (uint64_t)(int64_t)plan->offsets[cost->worst_warp][lane];
    const Request request = {.op = op,
                             .lanes = plan->lanes.warp[cost->worst_warp],
                             .space = shared ? PTX_SHARED : PTX_GLOBAL,
                             .addresses = addresses,
                             .size = access_size(&op->access)};
    request_sample(gang, tally, &request, plan_warp_cost(plan, &op->access, phase, cost->worst_warp));
}

static __attribute__((noinline)) const Op *run_unplanned(Gang *gang, const Op *op)
{
    EACH_WARP (warp, gang->warps)
        if (!(op->access.atomic ? atomic_run : request_run)(gang, op, warp))
            return NULL;
    return op + 1;
}

ALWAYS_INLINE bool plan_within(const Plan *plan, uint64_t address, AddressRange range)
{
    const uint64_t low = address + (uint64_t)(int64_t)plan->low;
    return low >= range.low && low < range.high && address + (uint64_t)plan->high <= range.high;
}

/* `first` is the first active lane's operand, and `address` its address within the space. */
ALWAYS_INLINE const Op *access_space(Gang *gang, const Op *op, Rows rows, uint64_t first, uint64_t address,
                                     AddressForm form, bool shared)
{
    const Access *access = &op->access;
    const uint32_t shape = access->shape | (shared ? SHAPE_SHARED : 0);
    Site *site = &gang->sites[access->site];
    const Site *leader = access->leader == NO_SITE ? NULL : &gang->sites[access->leader];
    Plan *plan = leader ? leader->latest_plan : NULL;
    if (!plan || plan->serial != leader->latest_serial) {
        plan = site->plan;
        if (__builtin_expect(!plan || !plan_fits(plan, gang, rows, first, shape, form == ADDRESS_WIDE), 0))
            plan = plan_find(gang, op, first, shape);
        site->latest_plan = plan;
        site->latest_serial = plan ? plan->serial : 0;
    }
    if (__builtin_expect(!plan || (address & (access_size(access) - 1)), 0) ||
        ((form == ADDRESS_SIGNED || form == ADDRESS_UNSIGNED) && (uint32_t)first + plan->least > plan->room))
        return run_unplanned(gang, op);
    if (__builtin_expect(
            !plan_within(plan, address, shared ? (AddressRange){0, gang->block->shared_bytes} : site->range), 0)) {
        if (!shared)
            site->range = worker_range_of(gang->worker, address);
        if (shared || !plan_within(plan, address, site->range))
            return run_unplanned(gang, op);
    }
    RequestTally *tally = &site->requests[shared ? IN_SHARED : IN_GLOBAL];
    const PlanCost *cost = &plan->costs[address % (shared ? BANK_BYTES : SECTOR_BYTES)];
    if (__builtin_expect(!cost->actual || cost->worst_waste >= tally->worst_waste, 0))
        weigh(gang, op, plan, address, tally);
    tally->requests += gang->warp_count;
    tally->cost += cost->actual;
    tally->ideal += cost->ideal;
    if (!shared && __builtin_expect(gang->watch != NULL, 0))
        watch_plan(gang, op, plan, address, *cost);
    gang->access_step = shared ? 0 : address - site->last_address;
    site->last_address = address;
    access->move(gang, op, plan, shared ? shared_bytes(gang, address) : (char *)(uintptr_t)address);
    return op + 1;
}

/* A generic access goes where its first lane does. If others differ it fails a check, and takes the general way. */
ALWAYS_INLINE const Op *access_by(Gang *gang, const Op *op, AddressForm form)
{
    const Access *access = &op->access;
    const Rows rows = rows_of(gang, &op->operands[OPERAND_ADDRESS]);
    const uint32_t lane = first_lane(gang->lanes.warp[gang->warp_begin]);
    const uint64_t first = form == ADDRESS_WIDE     ? ((const uint64_t *)rows.at)[lane]
                           : form == ADDRESS_SIGNED ? (uint64_t)(int64_t)((const int32_t *)rows.at)[lane]
                                                    : ((const uint32_t *)rows.at)[lane];
    const uint64_t offset = (uint64_t)access->offset + (form == ADDRESS_WIDE ? first : first * access->scale);
    if (form == ADDRESS_WRAPPING)
        return access_space(gang, op, rows, first, *row32(gang, op->operands[OPERAND_BASE], 0) + (uint32_t)offset, form,
                            true);
    const uint64_t address = *row64(gang, op->operands[OPERAND_BASE], 0) + offset;
    if (__builtin_expect(address >= SHARED_WINDOW, 0) && access->space == PTX_GENERIC) {
        if (address - SHARED_WINDOW < WINDOW_BYTES)
            return access_space(gang, op, rows, first, address - SHARED_WINDOW, form, true);
        if (!access->atomic)
            return vector_code()->access_local(gang, op);
    }
    return access_space(gang, op, rows, first, address, form, false);
}

static const Op *access_wide(Gang *gang, const Op *op)
{
    return access_by(gang, op, ADDRESS_WIDE);
}

static const Op *access_signed(Gang *gang, const Op *op)
{
    return access_by(gang, op, ADDRESS_SIGNED);
}

static const Op *access_unsigned(Gang *gang, const Op *op)
{
    return access_by(gang, op, ADDRESS_UNSIGNED);
}

static const Op *access_wrapping(Gang *gang, const Op *op)
{
    return access_by(gang, op, ADDRESS_WRAPPING);
}

PART(locate, VECTOR_BUILD)
{
    code->access[ADDRESS_WIDE] = access_wide;
    code->access[ADDRESS_SIGNED] = access_signed;
    code->access[ADDRESS_UNSIGNED] = access_unsigned;
    code->access[ADDRESS_WRAPPING] = access_wrapping;
}
