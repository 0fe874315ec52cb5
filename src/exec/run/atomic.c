#include "exec/run/atomic.h"

#include "exec/check/check.h"
#include "exec/run/fault.h"
#include "exec/run/request.h"

static inline uint64_t load_whole(const void *place, uint32_t size)
{
    if (size == 2)
        return __atomic_load_n((const uint16_t *)place, __ATOMIC_SEQ_CST);
    return size == 4 ? __atomic_load_n((const uint32_t *)place, __ATOMIC_SEQ_CST)
                     : __atomic_load_n((const uint64_t *)place, __ATOMIC_SEQ_CST);
}

/* A block's shared memory belongs to one host thread, so it needs no host atomic. */
static inline bool replace(void *place, uint32_t size, uint64_t old, uint64_t updated, bool shared)
{
    if (shared) {
        if (size == 2)
            *(uint16_t *)place = (uint16_t)updated;
        else if (size == 4)
            *(uint32_t *)place = (uint32_t)updated;
        else
            *(uint64_t *)place = updated;
        return true;
    }
    if (size == 2)
        return __sync_bool_compare_and_swap((uint16_t *)place, (uint16_t)old, (uint16_t)updated);
    return size == 4 ? __sync_bool_compare_and_swap((uint32_t *)place, (uint32_t)old, (uint32_t)updated)
                     : __sync_bool_compare_and_swap((uint64_t *)place, old, updated);
}

/* One element of an op, for one warp. */
typedef struct Update {
    const Atomic *atomic;
    uint64_t b[WARP_LANES], c[WARP_LANES], old[WARP_LANES];
} Update;

/* Applies several lanes to one address in lane order, with a single host atomic, or none if nothing changes. */
static inline void apply(Update *update, void *place, LaneMask lanes, bool shared)
{
    const Atomic *atomic = update->atomic;
    const uint32_t size = atomic->reference.size;
    const uint64_t kept = UINT64_MAX >> (64 - 8 * size);
    uint64_t before, after;
    do {
        before = after = load_whole(place, size);
        EACH_LANE (lane, lanes) {
            update->old[lane] = after;
            after = atomic->kind != ATOMIC_OTHER
                        ? after + update->b[lane]
                        : atomic->reference.combine(after, update->b[lane] & kept, update->c[lane] & kept,
                                                    shared ? PTX_SHARED : PTX_GLOBAL);
            after &= kept;
        }
    } while (after != before && !replace(place, size, before, after, shared));
}

__extension__ typedef unsigned __int128 Bits128;

static Bits128 read_halves(const Gang *gang, const Operand halves[2], uint32_t warp, uint32_t lane)
{
    return lane_read(gang, halves[0], warp, lane) | (Bits128)lane_read(gang, halves[1], warp, lane) << 64;
}

static void swap_wide(Gang *gang, const Op *op, uint32_t warp, char *const places[WARP_LANES])
{
    const Atomic *atomic = op->detail;
    const Operand *operands = op->all_operands + OPERAND_DATA, *results = operands + (atomic->compares ? 4 : 2);
    EACH_LANE (lane, gang->lanes.warp[warp]) {
        const Bits128 wanted = read_halves(gang, atomic->compares ? operands + 2 : operands, warp, lane);
        Bits128 expected, old = read_halves(gang, operands, warp, lane); /* for an exch, only a first guess */
        do {
            expected = old;
            old = __sync_val_compare_and_swap((Bits128 *)places[lane], expected, wanted);
        } while (!atomic->compares && old != expected);
        lane_write(gang, results[0], warp, lane, (uint64_t)old);
        lane_write(gang, results[1], warp, lane, (uint64_t)(old >> 64));
    }
}

void atomic_update(Gang *gang, const Op *op, uint32_t warp, char *const places[WARP_LANES], LaneMask shared)
{
    const Atomic *atomic = op->detail;
    if (atomic->kind == ATOMIC_SWAP128) {
        swap_wide(gang, op, warp, places);
        return;
    }
    const LaneMask lanes = gang->lanes.warp[warp];
    const uint32_t elements = op->access.elements;
    const Operand *operands = op->all_operands + OPERAND_DATA, *results = operands + elements + atomic->compares;
    Update update;
    update.atomic = atomic;
    uint64_t olds[2 * MAX_ELEMENTS][WARP_LANES]; /* a result may share its row with a later element's operand */
    for (uint32_t i = 0; i < elements; i++) {
        EACH_LANE (lane, lanes) {
            update.b[lane] = lane_read(gang, operands[i], warp, lane);
            update.c[lane] = atomic->compares ? lane_read(gang, operands[elements], warp, lane) : 0;
        }
        for (LaneMask left = lanes; left;) {
            const uint32_t first = first_lane(left);
            LaneMask run = 1u << first;
            for (left &= left - 1; left && places[first_lane(left)] == places[first]; left &= left - 1)
                run |= 1u << first_lane(left);
            apply(&update, places[first] + (size_t)i * atomic->reference.size, run, shared >> first & 1);
        }
        EACH_LANE (lane, atomic->returns ? lanes : 0)
            olds[i][lane] = update.old[lane];
    }
    for (uint32_t i = 0; atomic->returns && i < elements; i++)
        EACH_LANE (lane, lanes)
            lane_write(gang, results[i], warp, lane, olds[i][lane]);
}

static void add_in_shared(Gang *gang, const Op *op, uint32_t warp, char *first, const int32_t *offsets)
{
    const Atomic *atomic = op->detail;
    const uint32_t *addends = row32(gang, op->operands[OPERAND_DATA], warp);
    uint32_t unused[WARP_LANES];
    uint32_t *results = atomic->returns ? row32(gang, op->operands[OPERAND_DATA + 1], warp) : unused;
    EACH_LANE (lane, gang->lanes.warp[warp]) {
        uint32_t *place = (uint32_t *)(first + offsets[lane]);
        const uint32_t old = *place;
        *place = old + addends[lane];
        results[lane] = old;
    }
}

void atomic_move(Gang *gang, const Op *op, const Plan *plan, char *first)
{
    const Atomic *atomic = op->detail;
    const bool shared = (plan->shape & SHAPE_SHARED) != 0;
    EACH_WARP (warp, gang->warps) {
        if (shared && atomic->kind == ATOMIC_ADD32) {
            add_in_shared(gang, op, warp, first, plan->offsets[warp]);
            continue;
        }
        char *places[WARP_LANES];
        for (uint32_t lane = 0; lane < WARP_LANES; lane++)
            places[lane] = first + plan->offsets[warp][lane];
        atomic_update(gang, op, warp, places, shared ? ALL_LANES : 0);
    }
}

bool atomic_run(Gang *gang, const Op *op, uint32_t warp)
{
    uint64_t addresses[WARP_LANES];
    request_addresses(gang, op, warp, addresses);
    const Request request = {.op = op,
                             .warp = warp,
                             .lanes = gang->lanes.warp[warp],
                             .space = op->access.space,
                             .addresses = addresses,
                             .size = access_size(&op->access),
                             .stores = true,
                             .counted = true};
    if (gang->check)
        return check_atomic(gang, &request);
    Resolved resolved;
    if (!request_resolve(gang, &request, &resolved))
        return false;
    if (resolved.local) {
        gang_fault(gang, op, warp, first_lane(resolved.local), EXEC_ILLEGAL_ADDRESS, "an atomic on local memory");
        return false;
    }
    char *places[WARP_LANES];
    EACH_LANE (lane, request.lanes)
        places[lane] = resolved.shared >> lane & 1 ? shared_bytes(gang, resolved.addresses[lane])
                                                   : (char *)(uintptr_t)resolved.addresses[lane];
    atomic_update(gang, op, warp, places, resolved.shared);
    return true;
}

const Op *op_fence(Gang *gang, const Op *op)
{
    (void)gang;
    if (op->immediate == memory_order_seq_cst)
        atomic_thread_fence(memory_order_seq_cst);
    else
        atomic_thread_fence(memory_order_acq_rel);
    return op + 1;
}
