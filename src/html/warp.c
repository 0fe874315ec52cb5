/* One warp's request, for the picture of its lanes. */
#include <inttypes.h>

#include "html/data.h"
#include "record/access.h"

enum { LINE_BYTES = 128, WIDEST_ACCESS = 32 };

/* The pass through the banks that serves each lane. The groups of lanes go one after another; within one, a bank serves
 * its words in the order of their first lanes. */
static void find_passes(const AccessSample *sample, BankRule rule, uint32_t passes[WARP_LANES])
{
    const uint32_t group_lanes = access_group_lanes(sample->addresses, sample->lanes, sample->size, rule);
    uint32_t next_pass[SHARED_BANKS] = {0}, end = 0, group = 0;
    EACH_LANE (lane, sample->lanes) {
        if (lane / group_lanes != group)
            for (size_t bank = 0; bank < SHARED_BANKS; bank++)
                next_pass[bank] = end;
        group = lane / group_lanes;
        const uint64_t word = sample->addresses[lane] / BANK_BYTES;
        uint32_t first = rule == BANKS_ATOMIC ? lane : group * group_lanes;
        while (!(sample->lanes >> first & 1) || sample->addresses[first] / BANK_BYTES != word)
            first++;
        passes[lane] = first < lane ? passes[first] : next_pass[word % SHARED_BANKS]++;
        end = MAX_OF(end, passes[lane] + 1);
    }
}

static const char *verb_of(const PtxInsn *insn, PtxSpace space)
{
    if (insn->op == PTX_OP_ATOM || insn->op == PTX_OP_RED)
        return "updates";
    const bool writes =
        space == PTX_GLOBAL ? global_use_of(insn) == GLOBAL_STORE : (ptx_op_properties(insn->op) & PTX_WRITES) != 0;
    return writes ? "writes" : "reads";
}

/* Offsets are from the start of the lowest lane's line, so they keep their sectors and banks and fit a double. */
json_t *warp_data(const AccessSample *sample, const PtxInsn *insn)
{
    if (!sample || !insn || !sample->lanes || !sample->size || sample->size > WIDEST_ACCESS)
        return json_null();
    const bool shared = sample->space == PTX_SHARED;
    uint64_t base = UINT64_MAX;
    EACH_LANE (lane, sample->lanes)
        base = MIN_OF(base, sample->addresses[lane] / LINE_BYTES * LINE_BYTES);
    uint32_t pass_of[WARP_LANES] = {0};
    if (shared)
        find_passes(sample, access_bank_rule(insn), pass_of);
    json_t *offsets = json_array(), *passes = shared ? json_array() : json_null();
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        const bool active = sample->lanes >> lane & 1;
        json_array_append_new(offsets,
                              active ? json_out_number((double)(sample->addresses[lane] - base)) : json_null());
        if (shared)
            json_array_append_new(passes, json_integer(pass_of[lane]));
    }
    return json_pack("{s:s, s:o, s:i, s:I, s:I, s:o, s:o, s:o}", "verb", verb_of(insn, sample->space), "mnemonic",
                     json_out_string(insn->mnemonic), "size", (int)sample->size, "cost", (json_int_t)sample->cost,
                     "ideal", (json_int_t)sample->ideal, "base", json_sprintf("0x%" PRIx64, base), "offsets", offsets,
                     "passes", passes);
}
