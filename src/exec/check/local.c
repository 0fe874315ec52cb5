#include "exec/check/local.h"

#include "exec/check/blame.h"
#include "exec/check/init.h"
#include "exec/check/taint.h"
#include "exec/run/frames.h"
#include "exec/vector/vector.h"

/* NULL unless the init tool is in use. */
static uint32_t *marks_of(Gang *gang)
{
    GangCheck *check = gang->check;
    if (check->local_capacity < gang->local_bytes && launch_of(gang)->check->tools & 1u << TOOL_INIT) {
        const size_t lanes = (size_t)gang->width * WARP_LANES;
        uint32_t *grown = alloc_aligned(gang->local_bytes * lanes);
        if (check->local_marks)
            memcpy(grown, check->local_marks, check->local_capacity * lanes);
        free(check->local_marks);
        check->local_marks = grown;
        check->local_capacity = gang->local_bytes;
    }
    return check->local_marks;
}

static uint32_t *marks_row(const Gang *gang, uint32_t warp, uint32_t address)
{
    return gang->check->local_marks + (local_row(gang, warp, address) - gang->local);
}

/* Sets some bits of a word in some lanes of a row to those of `word`. */
static VECTOR_CLONES void fill_row(uint32_t *row, LaneMask lanes, uint32_t bits, uint32_t word)
{
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        row[lane] ^= (row[lane] ^ word) & bits & -(lanes >> lane & 1);
}

static VECTOR_CLONES bool row_is_set(const uint32_t *row, LaneMask lanes, uint32_t bits)
{
    uint32_t unset = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        unset |= ~row[lane] & -(lanes >> lane & 1);
    return !(unset & bits);
}

void local_mark(Gang *gang, const GangMask *lanes, uint32_t address, uint32_t bytes, uint8_t mark)
{
    for (uint32_t at = 0; marks_of(gang) && at < bytes; at += 4)
        for (uint32_t warp = 0; warp < gang->width; warp++)
            if (lanes->warp[warp])
                fill_row(marks_row(gang, warp, address + at), lanes->warp[warp], UINT32_MAX, mark * 0x01010101u);
}

void check_frame_begin(Gang *gang, const GangMask *lanes)
{
    const Frame *frame = gang->frame;
    const Routine *routine = frame->state->routine;
    if (!gang->check)
        gang->check = alloc_zeroed(1, sizeof *gang->check);
    if (!frame->caller)
        gang->check->landmarks.count = 0;
    if (!(launch_of(gang)->check->tools & 1u << TOOL_INIT))
        return;
    taint_begin_frame(gang, lanes);
    const Depot *depot = routine->depot;
    const uint32_t depot_end = depot->place.offset + depot->place.size;
    local_mark(gang, lanes, frame->local_base, depot->place.offset, MARK_UNSET);
    local_mark(gang, lanes, frame->local_base + depot_end, routine->local_bytes - depot_end, MARK_UNSET);
    for (const LocalSlot *piece = depot->pieces; piece < depot->pieces + depot->piece_count; piece++)
        local_mark(gang, lanes, frame->local_base + depot->place.offset + piece->offset / 4 * 4,
                   piece->offset % 4 + piece->size, MARK_UNSET);
}

void check_local_copy(Gang *gang, const GangMask *lanes, uint32_t to, uint32_t from, uint32_t bytes)
{
    uint32_t *marks = marks_of(gang), *local = gang->local;
    if (!marks)
        return;
    gang->local = marks;
    vector_code()->copy_local(gang, lanes, to, from, bytes);
    gang->local = local;
}

/* The variable that an address lies in or is nearest to, or else the stretch of arguments or allocas around it. */
static AddressRange variable_at(const Gang *gang, uint32_t address)
{
    const Frame *frame = gang->frame, *callee = NULL;
    address = (int32_t)address < 0 ? 0 : address;
    for (; frame->caller && address < frame->local_base; frame = frame->caller)
        callee = frame;
    const Routine *routine = frame->state->routine;
    const Depot *depot = routine->depot;
    const uint32_t start = frame->local_base + depot->place.offset, end = start + depot->place.size;
    const uint32_t top = !routine->allocates ? frame->local_base + routine->local_bytes
                         : callee            ? callee->local_base
                                             : gang->local_bytes;
    if (!depot->piece_count)
        return (AddressRange){frame->local_base, top};
    if (address >= frame->local_base && address < start)
        return (AddressRange){frame->local_base, start};
    if (address >= end && address < top)
        return (AddressRange){end, top};
    const LocalSlot *piece = depot->pieces, *last = piece + depot->piece_count - 1;
    while (piece < last && address >= start + (piece->offset + piece->size + 3 * piece[1].offset) / 4)
        piece++;
    return (AddressRange){start + piece->offset, start + piece->offset + piece->size};
}

bool local_check_bounds(Gang *gang, const Request *request, uint32_t lane, uint32_t address)
{
    const AddressRange variable = variable_at(gang, address);
    if (range_holds(variable, address, request->size))
        return true;
    Draft draft;
    if (!blame_open(&draft, KIND_OVERRUN, gang, request->op, (const void *)(uintptr_t)request->stores))
        return false;
    const char *verb = request->stores ? "write" : "read";
    draft_say(&draft, launch_of(gang)->kernel->function->name,
              "%s %u-byte %s at offset %d lies outside a local array of %u bytes.", request->size == 8 ? "An" : "A",
              request->size, verb, (int32_t)(address - (uint32_t)variable.low),
              (uint32_t)(variable.high - variable.low));
    blame_lane(&draft, gang, verb, request->op, request->warp, lane);
    draft_memory(&draft, "local", NULL, 0, variable.high - variable.low);
    blame_submit(&draft, launch_of(gang));
    return false;
}

static void move_marks(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint32_t address)
{
    const uint32_t size = access_size(&op->access), step = MIN_OF(size, 4u);
    uint8_t marks[MAX_ACCESS_BYTES];
    if (op->access.stores)
        init_store_lane(gang, op, warp, lane, marks);
    for (uint32_t at = 0; at < size; at += step) {
        uint8_t *own = (uint8_t *)&marks_row(gang, warp, address + at)[lane] + address % 4;
        memcpy(op->access.stores ? own : marks + at, op->access.stores ? marks + at : own, step);
    }
    if (!op->access.stores && marks_run(marks, size) != size)
        init_load_lane(gang, op, warp, lane, marks);
}

void local_transfer_lane(Gang *gang, const Request *request, uint32_t lane, uint32_t address, uint8_t *data)
{
    GangMask only = {0};
    only.warp[request->warp] = 1u << lane;
    if (op_check(request->op)->is_access && marks_of(gang))
        move_marks(gang, request->op, request->warp, lane, address);
    else if (request->stores)
        local_mark(gang, &only, address / 4 * 4, request->size, MARK_SET);
    if (request->stores)
        local_write(gang, request->warp, lane, address, data, request->size);
    else
        local_read(gang, request->warp, lane, address, data, request->size);
}

/* For lanes that all have one address. */
static void move_rows(Gang *gang, const Op *op, uint32_t warp, uint32_t address)
{
    const uint32_t size = access_size(&op->access);
    const uint32_t bits = size < 4 ? ((1u << 8 * size) - 1) << address % 4 * 8 : UINT32_MAX;
    const LaneMask lanes = gang->lanes.warp[warp];
    LaneMask by_lane = op->access.stores ? init_tainted_data(gang, op, warp) & lanes : 0;
    for (uint32_t at = 0; at < size; at += 4)
        if (op->access.stores)
            fill_row(marks_row(gang, warp, address + at), lanes, bits, UINT32_MAX);
        else if (!row_is_set(marks_row(gang, warp, address + at), lanes, bits))
            by_lane = lanes;
    EACH_LANE (lane, by_lane)
        move_marks(gang, op, warp, lane, address);
}

static void move_words(Gang *gang, const Op *op, uint32_t warp, const uint64_t *addresses)
{
    const bool stores = op->access.stores, one_word = access_size(&op->access) == 4;
    const LaneMask tainted = stores ? init_tainted_data(gang, op, warp) : 0;
    EACH_LANE (lane, gang->lanes.warp[warp]) {
        uint32_t *word = &marks_row(gang, warp, (uint32_t)addresses[lane])[lane];
        if (!one_word || (stores ? tainted >> lane & 1 : *word != UINT32_MAX))
            move_marks(gang, op, warp, lane, (uint32_t)addresses[lane]);
        else
            *word = UINT32_MAX;
    }
}

/* The least and greatest address of some lanes. */
static VECTOR_CLONES AddressRange extent_of(const uint64_t *addresses, LaneMask lanes)
{
    const uint64_t first = addresses[first_lane(lanes)];
    AddressRange extent = {first, first};
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        const uint64_t address = lanes >> lane & 1 ? addresses[lane] : first;
        extent.low = MIN_OF(extent.low, address);
        extent.high = MAX_OF(extent.high, address);
    }
    return extent;
}

const Op *local_access(Gang *gang, const Op *op)
{
    const uint32_t size = access_size(&op->access);
    const uint64_t window = op->access.space == PTX_GENERIC ? LOCAL_WINDOW : 0;
    const bool uniform = !op->operands[OPERAND_ADDRESS].stride;
    uint64_t addresses[GANG_WARPS][WARP_LANES];
    AddressRange extents[GANG_WARPS], variable = {0, 0};
    EACH_WARP (warp, gang->warps) {
        if (uniform) {
            const uint64_t address = request_address(&op->access, request_base(gang, op),
                                                     lane_read(gang, op->operands[OPERAND_ADDRESS], 0, 0));
            extents[warp] = (AddressRange){address, address};
        } else {
            request_addresses(gang, op, warp, addresses[warp]);
            extents[warp] = extent_of(addresses[warp], gang->lanes.warp[warp]);
        }
        const uint64_t low = extents[warp].low - window, bytes = extents[warp].high - extents[warp].low + size;
        if (!range_holds(variable, low, bytes))
            variable = variable_at(gang, (uint32_t)low);
        if (!range_holds(variable, low, bytes) || low % size || bytes % size)
            return op_transfer(gang, op);
    }
    EACH_WARP (warp, marks_of(gang) ? gang->warps : 0)
        if (extents[warp].low == extents[warp].high)
            move_rows(gang, op, warp, (uint32_t)extents[warp].low);
        else
            move_words(gang, op, warp, addresses[warp]);
    return op_check(op)->run(gang, op);
}
