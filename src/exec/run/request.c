#include "exec/run/request.h"

#include "exec/check/check.h"
#include "exec/run/fault.h"
#include "exec/run/frames.h"
#include "exec/run/watch.h"
#include "exec/run/worker.h"

AccessCost request_cost(const Request *request)
{
    if (request->space != PTX_SHARED)
        return access_sectors(request->addresses, request->lanes, request->size);
    return access_wavefronts(request->addresses, request->lanes, request->size, request->op->access.bank_rule);
}

void request_sample(const Gang *gang, RequestTally *tally, const Request *request, AccessCost cost)
{
    if (!tally->sample)
        tally->sample = alloc_zeroed(1, sizeof *tally->sample);
    *tally->sample = (AccessSample){.insn = request->op->insn->index,
                                    .space = request->space,
                                    .size = request->size,
                                    .lanes = request->lanes,
                                    .cost = cost.actual,
                                    .ideal = cost.ideal};
    EACH_LANE (lane, request->lanes)
        tally->sample->addresses[lane] = request->addresses[lane];
    tally->worst_waste = cost.actual - cost.ideal + 1;
    tally->worst_block = gang->block->number;
}

static void count_part(const Gang *gang, Site *site, Request part)
{
    if (!part.lanes)
        return;
    const bool shared = part.space == PTX_SHARED;
    const AccessCost cost = request_cost(&part);
    RequestTally *tally = &site->requests[shared ? IN_SHARED : IN_GLOBAL];
    tally->requests++;
    tally->cost += cost.actual;
    tally->ideal += cost.ideal;
    if (cost.actual - cost.ideal >= tally->worst_waste)
        request_sample(gang, tally, &part, cost);
}

static void count(const Gang *gang, Site *site, const Request *request, const Resolved *resolved)
{
    Request part = *request;
    part.addresses = resolved->addresses;
    part.space = PTX_GLOBAL;
    part.lanes = request->lanes & ~resolved->shared & ~resolved->local;
    count_part(gang, site, part);
    part.space = PTX_SHARED;
    part.lanes = resolved->shared;
    count_part(gang, site, part);
    site->local_lanes += lane_count(resolved->local);
}

static bool refuse(Gang *gang, const Request *request, uint32_t lane, PtxSpace space, uint64_t address)
{
    const char *verb = request->op->insn->op == PTX_OP_ATOM || request->op->insn->op == PTX_OP_RED ? "an atomic"
                       : request->stores                                                           ? "a store"
                                                                                                   : "a load";
    const unsigned long long at = address;
    const Op *op = request->op;
    if (address % request->size)
        gang_fault(gang, op, request->warp, lane, EXEC_MISALIGNED_ADDRESS,
                   "misaligned address: %s of %u bytes at 0x%llx", verb, request->size, at);
    else if (space == PTX_SHARED)
        gang_fault(gang, op, request->warp, lane, EXEC_ILLEGAL_ADDRESS,
                   "illegal address: %s of %u bytes at offset %d of shared memory, of which the block has %u bytes",
                   verb, request->size, (int)(address - SHARED_START), gang->worker->launch->shared_bytes);
    else if (space == PTX_LOCAL)
        gang_fault(gang, op, request->warp, lane, EXEC_ILLEGAL_ADDRESS,
                   "illegal address: %s of %u bytes at offset %d of local memory, outside the thread's stack", verb,
                   request->size, (int)(address - LOCAL_START));
    else
        gang_fault(gang, op, request->warp, lane, EXEC_ILLEGAL_ADDRESS,
                   "illegal address: %s of %u bytes at 0x%llx, which is not device memory", verb, request->size, at);
    return false;
}

static bool is_mapped(const Gang *gang, Site *site, uint64_t address, uint32_t size)
{
    if (!range_holds(site->range, address, size))
        site->range = worker_range_of(gang->worker, address);
    return range_holds(site->range, address, size);
}

bool request_resolve(Gang *gang, const Request *request, Resolved *resolved)
{
    Site *site = &gang->sites[request->op->access.site];
    const AddressRange shared = {0, gang->block->shared_bytes}, local = {0, gang->local_bytes};
    resolved->shared = resolved->local = 0;
    EACH_LANE (lane, request->lanes) {
        uint64_t address = request->addresses[lane];
        PtxSpace space = request->space;
        if (space == PTX_GENERIC && address - SHARED_WINDOW < WINDOW_BYTES)
            space = PTX_SHARED;
        else if (space == PTX_GENERIC && address - LOCAL_WINDOW < WINDOW_BYTES)
            space = PTX_LOCAL;
        bool valid;
        if (space == PTX_SHARED || space == PTX_LOCAL) {
            address = (uint32_t)address;
            *(space == PTX_SHARED ? &resolved->shared : &resolved->local) |= 1u << lane;
            valid = range_holds(space == PTX_SHARED ? shared : local, address, request->size);
        } else {
            valid = is_mapped(gang, site, address, request->size);
        }
        if (!valid || (address & (request->size - 1)))
            return refuse(gang, request, lane, space, address);
        resolved->addresses[lane] = address;
    }
    if (request->counted)
        count(gang, site, request, resolved);
    if (gang->watch)
        watch_request(gang, request, resolved);
    return true;
}

bool request_transfer(Gang *gang, const Request *request, uint8_t *data, size_t stride)
{
    if (gang->check)
        return check_transfer(gang, request, data, stride);
    Resolved resolved;
    if (!request_resolve(gang, request, &resolved))
        return false;
    EACH_LANE (lane, request->lanes) {
        const uint64_t address = resolved.addresses[lane];
        uint8_t *own = data + lane * stride;
        if (resolved.local >> lane & 1) {
            if (request->stores)
                local_write(gang, request->warp, lane, (uint32_t)address, own, request->size);
            else
                local_read(gang, request->warp, lane, (uint32_t)address, own, request->size);
            continue;
        }
        void *host = resolved.shared >> lane & 1 ? shared_bytes(gang, address) : (void *)(uintptr_t)address;
        request_copy(request->stores ? host : own, request->stores ? own : host, request->size);
    }
    return true;
}

bool request_run(Gang *gang, const Op *op, uint32_t warp)
{
    const Access *access = &op->access;
    const uint32_t bytes = access->element_bytes;
    uint64_t addresses[WARP_LANES];
    alignas(16) uint8_t data[WARP_LANES][MAX_ACCESS_BYTES];
    request_addresses(gang, op, warp, addresses);
    const Request request = {.op = op,
                             .warp = warp,
                             .lanes = gang->lanes.warp[warp],
                             .space = access->space,
                             .addresses = addresses,
                             .size = access_size(access),
                             .stores = access->stores,
                             .counted = true};
    for (uint32_t i = 0; access->stores && i < access->elements; i++)
        EACH_LANE (lane, request.lanes) {
            const uint64_t value = lane_read(gang, op->operands[OPERAND_DATA + i], warp, lane);
            request_copy_element(&data[lane][i * bytes], &value, bytes);
        }
    if (!request_transfer(gang, &request, data[0], sizeof data[0]))
        return false;
    for (uint32_t i = 0; !access->stores && i < access->elements; i++)
        EACH_LANE (lane, request.lanes) {
            uint64_t value = 0;
            request_copy_element(&value, &data[lane][i * bytes], bytes);
            lane_write(gang, op->operands[OPERAND_DATA + i], warp, lane, value);
        }
    return true;
}

const Op *op_transfer(Gang *gang, const Op *op)
{
    EACH_WARP (warp, gang->warps)
        if (!request_run(gang, op, warp))
            return NULL;
    return op + 1;
}
