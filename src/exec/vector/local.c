/* Local memory. It is interleaved by word, so where the lanes agree on an address a word is one row. */
#include "exec/run/watch.h"
#include "exec/vector/lanes.h"

static void move_doubles(Gang *gang, Rows data, uint32_t address, bool stores)
{
    uint32_t *low = local_row(gang, gang->warp_begin, address), *high = local_row(gang, gang->warp_begin, address + 4);
    EVERY_WARP (lanes, gang) {
        uint64_t *row = next_row(&data), values[WARP_LANES];
        uint32_t lows[WARP_LANES], highs[WARP_LANES];
        if (stores) {
            EVERY_LANE (lane) {
                lows[lane] = (uint32_t)row[lane];
                highs[lane] = (uint32_t)(row[lane] >> 32);
            }
            row_store_by(low, lows, lanes, sizeof *low);
            row_store_by(high, highs, lanes, sizeof *high);
        } else {
            EVERY_LANE (lane)
                values[lane] = low[lane] | (uint64_t)high[lane] << 32;
            row_store_by(row, values, lanes, sizeof *row);
        }
        low += WARP_LANES;
        high += WARP_LANES;
    }
}

static void move_within_word(Gang *gang, Rows data, uint32_t address, uint32_t size, bool stores)
{
    const uint32_t shift = address % 4 * 8, kept = UINT32_MAX >> (32 - 8 * size);
    uint32_t *words = local_row(gang, gang->warp_begin, address);
    EVERY_WARP (lanes, gang) {
        uint32_t *row = next_row(&data), values[WARP_LANES];
        if (stores)
            EVERY_LANE (lane)
                values[lane] = (words[lane] & ~(kept << shift)) | (row[lane] & kept) << shift;
        else
            EVERY_LANE (lane)
                values[lane] = words[lane] >> shift & kept;
        row_store_by(stores ? words : row, values, lanes, sizeof *values);
        words += WARP_LANES;
    }
}

/* Whether an operand has the given value in every active lane. */
static bool is_everywhere(const Gang *gang, const Operand *operand, uint64_t value)
{
    Rows rows = rows_of(gang, operand);
    LaneMask differing = 0;
    EVERY_WARP (lanes, gang) {
        const void *row = next_row(&rows);
        int32_t narrow[WARP_LANES];
        int64_t wide[WARP_LANES];
        if (operand->width == WIDTH_64) {
            EVERY_LANE (lane)
                wide[lane] = ((const uint64_t *)row)[lane] != value ? -1 : 0;
            differing |= row_signs(wide, sizeof *wide) & *lanes;
        } else {
            EVERY_LANE (lane)
                narrow[lane] = ((const uint32_t *)row)[lane] != (uint32_t)value ? -1 : 0;
            differing |= row_signs(narrow, sizeof *narrow) & *lanes;
        }
    }
    return !differing;
}

static uint64_t window_for(const Access *access)
{
    return access->space == PTX_GENERIC ? LOCAL_WINDOW : 0;
}

/* For lanes that have addresses of their own. False if the request needs the general way. */
static bool move_by_lane(Gang *gang, const Op *op, uint32_t warp)
{
    const Access *access = &op->access;
    const LaneMask lanes = gang->lanes.warp[warp];
    const uint64_t window = window_for(access), limit = gang->local_bytes, size = access_size(access);
    uint64_t addresses[WARP_LANES];
    int64_t invalid[WARP_LANES];
    request_addresses(gang, op, warp, addresses);
    EVERY_LANE (lane)
        invalid[lane] = (addresses[lane] - window >= limit) | ((addresses[lane] & (size - 1)) != 0) ? -1 : 0;
    if (access->element_bytes < 4 || (row_signs(invalid, sizeof *invalid) & lanes))
        return false;
    const size_t step = (size_t)gang->width * WARP_LANES, words = access->element_bytes / 4u;
    for (size_t word = 0; word < size / 4; word++) {
        uint32_t *memory = local_row(gang, warp, 0) + word * step;
        uint32_t *row = row32(gang, op->operands[OPERAND_DATA + word / words], warp) + word % words;
        if (access->stores)
            EACH_LANE (lane, lanes)
                memory[(uint32_t)addresses[lane] / 4 * step + lane] = row[lane * words];
        else
            EACH_LANE (lane, lanes)
                row[lane * words] = memory[(uint32_t)addresses[lane] / 4 * step + lane];
    }
    gang->sites[access->site].local_lanes += lane_count(lanes);
    return true;
}

static __attribute__((noinline)) const Op *access_by_warp(Gang *gang, const Op *op)
{
    EACH_WARP (warp, gang->warps)
        if (!move_by_lane(gang, op, warp) && !request_run(gang, op, warp))
            return NULL;
    return op + 1;
}

static const Op *access_local(Gang *gang, const Op *op)
{
    const Access *access = &op->access;
    const Operand *varying = &op->operands[OPERAND_ADDRESS];
    if (__builtin_expect(gang->watch != NULL, 0))
        watch_local(gang, op);
    const uint64_t first = lane_read(gang, *varying, gang->warp_begin, first_lane(gang->lanes.warp[gang->warp_begin]));
    const uint64_t address = request_address(access, request_base(gang, op), first) - window_for(access);
    if (address >= gang->local_bytes || (address & (access_size(access) - 1)) ||
        (varying->stride && !is_everywhere(gang, varying, first)))
        return access_by_warp(gang, op);
    for (uint32_t i = 0; i < access->elements; i++) {
        const Rows data = rows_of(gang, &op->operands[OPERAND_DATA + i]);
        const uint32_t at = (uint32_t)address + i * access->element_bytes;
        if (access->element_bytes == 8)
            move_doubles(gang, data, at, access->stores);
        else
            move_within_word(gang, data, at, access->element_bytes, access->stores);
    }
    gang->sites[access->site].local_lanes += gang->lane_count;
    return op + 1;
}

static void copy_local(Gang *gang, const GangMask *lanes, uint32_t to, uint32_t from, uint32_t bytes)
{
    const uint32_t width = gang->width;
    uint32_t *target = local_row(gang, 0, to);
    const uint32_t *source = local_row(gang, 0, from);
    for (uint32_t at = 0; at < bytes; at += 4)
        for (uint32_t warp = 0; warp < width; warp++, target += WARP_LANES, source += WARP_LANES)
            row_store_by(target, source, &lanes->warp[warp], sizeof *source);
}

PART(local, VECTOR_BUILD)
{
    code->access_local = access_local;
    code->copy_local = copy_local;
}
