/* Follows values that were never set through registers, bit by bit. A frame that holds none costs one test an op. */
#pragma once

#include "exec/check/state.h"

/* Within a launch, a mark between MARK_UNSET and MARK_SET is the number of an Origin, plus this once arithmetic has
 * been done on the value. */
enum { MARK_COMPUTED = 0x80, MARK_OF_REGISTER = 1 };

/* The bits of one lane's value that were never set. */
typedef struct Unset {
    uint64_t bits;
    uint8_t mark;
} Unset;

/* Both go by a register's offset, in units of PLACE_BYTES. */
typedef struct Taint {
    uint32_t tainted_places, place_count;
    GangMask *lanes;
    Unset **values; /* each has GANG_LANES */
} Taint;

enum { PLACE_BYTES = 64 };

static inline bool is_tainted(const Gang *gang)
{
    return gang->frame->taint && gang->frame->taint->tainted_places;
}

static inline LaneMask taint_lanes(const Gang *gang, Operand operand, uint32_t warp)
{
    return is_tainted(gang) ? gang->frame->taint->lanes[operand.offset / PLACE_BYTES].warp[warp] : 0;
}

Unset taint_get(const Gang *gang, Operand operand, uint32_t warp, uint32_t lane);
void taint_set_lanes(Gang *gang, Operand operand, uint32_t warp, LaneMask lanes, Unset unset);
/* Those of some lanes, which are not none, that have the same bits unset as the first, from the same origin. */
LaneMask taint_lanes_alike(const Gang *gang, Operand operand, uint32_t warp, LaneMask lanes);

static inline void taint_set(Gang *gang, Operand operand, uint32_t warp, uint32_t lane, Unset unset)
{
    taint_set_lanes(gang, operand, warp, 1u << lane, unset);
}

void taint_clear(Gang *gang, Operand operand, const GangMask *lanes);
void taint_clear_outputs(Gang *gang, const Op *op, const GangMask *lanes);
/* Starts the current frame with only its undefined registers tainted. */
void taint_begin_frame(Gang *gang, const GangMask *lanes);

/* The mark for what an op has found unset. `target` is NULL for local memory and other lanes' registers. */
uint8_t taint_origin(Gang *gang, const Op *op, Kind kind, const Target *target);
/* Whether an origin has been reported so often that following more of its values is not worth the time. */
bool taint_is_stale(const Gang *gang, uint8_t mark);
/* Between the marks of a value's bytes and its lane. */
Unset unset_of_marks(Gang *gang, const Op *op, const Target *target, const uint8_t *marks, uint32_t size);
void marks_of_unset(Unset unset, uint8_t *marks, uint32_t size);

/* `use` is as in "decides a branch". */
void taint_report(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint8_t mark, const char *use);
/* Reports the running lanes in which an operand is tainted. */
void taint_report_operand(Gang *gang, const Op *op, Operand operand, const char *use);

/* Runs a pure op in a tainted frame. */
const Op *taint_compute(Gang *gang, const Op *op);
