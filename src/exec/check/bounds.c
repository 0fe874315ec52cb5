/* Requests lane by lane: where each falls, and what is wrong with those that fall on nothing. */
#include <sys/mman.h>
#include <unistd.h>

#include "exec/check/access.h"
#include "exec/check/blame.h"
#include "exec/check/local.h"
#include "exec/run/atomic.h"
#include "exec/run/fault.h"
#include "exec/run/frames.h"

/* What becomes of a request's lanes. One that is out of bounds reads zero and writes nothing, and the kernel goes on.
 */
typedef struct Landing {
    Target *targets[WARP_LANES]; /* NULL in local memory, and out of bounds */
    uint64_t addresses[WARP_LANES];
    char *places[WARP_LANES];
    LaneMask shared, local, lost;
    alignas(16) char nowhere[MAX_ACCESS_BYTES];
} Landing;

static const char *verb_of(const Request *request)
{
    return request->op->access.atomic ? "atomic" : request->stores ? "write" : "read";
}

static const char *article_of(const Request *request)
{
    return request->size == 8 ? "An" : "A";
}

static const char *kernel_of(const Gang *gang)
{
    return launch_of(gang)->kernel->function->name;
}

static void report_overrun(Gang *gang, const Request *request, uint32_t lane, const Target *target, int64_t offset)
{
    const bool freed = target->object && target->object->freed;
    const Kind kind = freed                                     ? KIND_USE_AFTER_FREE
                      : target->array && target->array->dynamic ? KIND_DYNAMIC_OVERRUN
                                                                : KIND_OVERRUN;
    Draft draft;
    if (!blame_open(&draft, kind, gang, request->op, (const void *)(uintptr_t)request->stores))
        return;
    char *memory = target_describe(target);
    draft_say(&draft, kernel_of(gang), "%s %u-byte %s at offset %lld %s %s%s.", article_of(request), request->size,
              verb_of(request), (long long)offset,
              freed                             ? "touches"
              : offset < 0                      ? "lies before the start of"
              : (uint64_t)offset < target->size ? "runs over the end of"
                                                : "lies past the end of",
              memory, freed ? " that has been freed" : "");
    free(memory);
    blame_lane(&draft, gang, verb_of(request), request->op, request->warp, lane);
    blame_target(&draft, target);
    blame_submit(&draft, launch_of(gang));
}

static bool is_host_memory(uint64_t address)
{
    const uint64_t page = (uint64_t)getpagesize();
    unsigned char resident;
    return host_bytes((void *)(uintptr_t)address) == (void *)(uintptr_t)address &&
           mincore((void *)(uintptr_t)(address / page * page), 1, &resident) == 0;
}

/* These end the launch, as they do on a GPU. */
static bool fail(Gang *gang, const Request *request, uint32_t lane, const Target *target, uint64_t address)
{
    const bool misaligned = address % request->size && (target || address <= UINT32_MAX || !is_host_memory(address));
    const Kind kind = misaligned                           ? KIND_MISALIGNED
                      : !target && is_host_memory(address) ? KIND_HOST_POINTER
                                                           : KIND_WILD_ADDRESS;
    char *memory = target ? target_describe(target) : NULL;
    char *place = target ? string_printf("offset %lld of %s", (long long)(address - target->base), memory)
                         : string_printf("address 0x%llx", (unsigned long long)address);
    char *message = string_printf("%s %u-byte %s at %s %s", article_of(request), request->size, verb_of(request), place,
                                  misaligned                  ? "is not aligned to its size"
                                  : kind == KIND_HOST_POINTER ? "goes through a pointer to the host's memory"
                                  : target                    ? "touches another GPU's memory, without peer access"
                                  : address < 1u << 24        ? "goes through a null pointer"
                                                              : "is far from any allocation");
    Draft draft;
    if (blame_open(&draft, kind, gang, request->op, NULL)) {
        draft_say(&draft, kernel_of(gang), "%s.", message);
        blame_lane(&draft, gang, verb_of(request), request->op, request->warp, lane);
        if (target)
            blame_target(&draft, target);
        blame_submit(&draft, launch_of(gang));
    }
    launch_stop(gang->worker->launch, misaligned ? EXEC_MISALIGNED_ADDRESS : EXEC_ILLEGAL_ADDRESS, message);
    free(message);
    free(place);
    free(memory);
    return false;
}

/* cp.async may name fewer bytes than it has room for, and reads only those. */
static bool may_read_less(const Request *request)
{
    return request->op->insn->op == PTX_OP_CP && !request->stores && request->op->insn->operand_count > 3 &&
           !ptx_has_modifier(request->op->insn, "bulk");
}

static bool land_lane(Gang *gang, const Request *request, uint32_t lane, Landing *landing)
{
    uint64_t address = request->addresses[lane];
    const bool generic = request->space == PTX_GENERIC;
    const bool shared =
        request->space == PTX_SHARED || (generic && address - (SHARED_WINDOW - WINDOW_BYTES) < 2 * WINDOW_BYTES);
    const bool local =
        request->space == PTX_LOCAL || (generic && address - (LOCAL_WINDOW - WINDOW_BYTES) < 2 * WINDOW_BYTES);
    address = landing->addresses[lane] = shared || local ? (uint32_t)address : address;
    Target *target = landing->targets[lane] = local    ? NULL
                                              : shared ? target_in_shared(gang, address)
                                                       : target_in_global(gang, request->op, address);
    const bool freed = target && target->object && target->object->freed;
    const bool mapped = shared || local || range_holds(worker_range_of(gang->worker, address), address, request->size);
    if (!mapped && !target->object)
        return fail(gang, request, lane, NULL, address);
    landing->shared |= (LaneMask)shared << lane;
    landing->local |= (LaneMask)local << lane;
    if (address % request->size || (!mapped && !freed && target_holds(target, address, request->size)))
        return fail(gang, request, lane, target && (shared || target->object) ? target : NULL, address);
    bool lost = local && !local_check_bounds(gang, request, lane, (uint32_t)address);
    landing->places[lane] = target ? (char *)((uintptr_t)target->bytes + (address - target->base)) : NULL;
    if (target && (freed || !target_holds(target, address, request->size))) {
        landing->targets[lane] = NULL;
        lost = freed || !may_read_less(request) || !target_holds(target, address, 1);
        if (lost)
            report_overrun(gang, request, lane, target,
                           (shared ? (int32_t)address : (int64_t)address) - (int64_t)target->base);
    }
    if (lost) {
        landing->places[lane] = landing->nowhere;
        landing->lost |= 1u << lane;
    }
    return true;
}

static bool land(Gang *gang, const Request *request, Landing *landing)
{
    landing->shared = landing->local = landing->lost = 0;
    memset(landing->nowhere, 0, sizeof landing->nowhere);
    EACH_LANE (lane, request->lanes)
        if (!land_lane(gang, request, lane, landing))
            return false;
    return true;
}

/* Calls span_begin or span_end for each group of lanes that share a target. */
static void visit_spans(Gang *gang, const Request *request, Landing *landing, const uint8_t *data, size_t stride,
                        bool begins)
{
    const uint32_t warp = request->warp;
    const bool bulk =
        request->op->insn->op == PTX_OP_CP && request->counted && ptx_has_modifier(request->op->insn, "bulk");
    int32_t offsets[GANG_WARPS][WARP_LANES];
    for (LaneMask left = request->lanes; left;) {
        const uint32_t first = first_lane(left);
        GangMask lanes = {0};
        Span span = {.gang = gang,
                     .op = request->op,
                     .target = landing->targets[first],
                     .offsets = offsets,
                     .lanes = &lanes,
                     .warps = 1u << warp,
                     .size = request->size,
                     .stores = request->stores,
                     .strong = !request->counted, /* an mbarrier */
                     .by_first_lane = bulk,
                     .data = data,
                     .lane_stride = stride};
        EACH_LANE (lane, left) {
            const int64_t offset = (int64_t)(landing->addresses[lane] - landing->addresses[first]);
            if (landing->targets[lane] != span.target || offset < INT32_MIN / 2 || offset > INT32_MAX / 2)
                continue;
            lanes.warp[warp] |= 1u << lane;
            offsets[warp][lane] = (int32_t)offset;
            span.low = MIN_OF(span.low, (int32_t)offset);
            span.high = MAX_OF(span.high, (int32_t)offset + (int32_t)request->size);
        }
        left &= ~lanes.warp[warp];
        if (!span.target)
            continue;
        span.start = landing->addresses[first] - span.target->base;
        if (begins) {
            span_begin(&span);
            EACH_LANE (lane, span.written ? lanes.warp[warp] : 0)
                landing->places[lane] = landing->nowhere;
        } else {
            span.strong |= op_check(request->op)->strong[span.target->shared];
            span_end(&span);
        }
    }
}

static void end_spans(Gang *gang, const Request *request, Landing *landing)
{
    const OpCheck *check = op_check(request->op);
    if (check->acquires[IN_GLOBAL] || check->acquires[IN_SHARED])
        visit_spans(gang, request, landing, NULL, 0, false);
}

bool check_transfer(Gang *gang, const Request *request, uint8_t *data, size_t stride)
{
    Landing landing;
    if (!land(gang, request, &landing))
        return false;
    visit_spans(gang, request, &landing, data, stride, true);
    if (request->stores && request->op->insn->op == PTX_OP_CP)
        memset(gang->worker->check->carried_marks, MARK_SET, sizeof gang->worker->check->carried_marks);
    EACH_LANE (lane, request->lanes) {
        uint8_t *own = data + lane * stride;
        if ((landing.local & ~landing.lost) >> lane & 1)
            local_transfer_lane(gang, request, lane, (uint32_t)landing.addresses[lane], own);
        else if (request->stores)
            request_copy(landing.places[lane], own, request->size);
        else
            request_copy(own, landing.places[lane], request->size);
    }
    end_spans(gang, request, &landing);
    return true;
}

bool check_atomic(Gang *gang, const Request *request)
{
    Landing landing;
    if (!land(gang, request, &landing))
        return false;
    if (landing.local) {
        gang_fault(gang, request->op, request->warp, first_lane(landing.local), EXEC_ILLEGAL_ADDRESS,
                   "an atomic on local memory");
        return false;
    }
    visit_spans(gang, request, &landing, NULL, 0, true);
    atomic_update(gang, request->op, request->warp, landing.places, landing.shared);
    end_spans(gang, request, &landing);
    return true;
}
