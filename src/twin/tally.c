#include "twin/tally.h"

#include <assert.h>

enum { MAX_BLOCK_WARPS = 32, FULL_SITES = 6, FULL_SLOTS = 24, PACKED_VALUES = 4, CHOSEN_VALUES = 2 * PACKED_VALUES };

/* lw$wide = the buffer's address, moved on to the multiprocessor's copy of a part of it. */
static void find_replica(const Emitter *emitter, const Replicated *part)
{
    emit(emitter, "mov.u32 lw$a, %%smid; and.b32 lw$a, lw$a, %u;", part->replicas - 1);
    emit(emitter, "mad.wide.u32 lw$wide, lw$a, %zu, lw$buffer;", part->words * WORD_BYTES);
}

/* The lanes of the request call it. No atomic returns a value: ptxas would take a loop with one for a wait, and stop
 * holding its lanes together. */
void tally_write_routine(const Emitter *emitter)
{
    const TwinPlan *plan = emitter->plan;
    const size_t samples = (plan->worsts.first_word + plan->sample_word) * WORD_BYTES;
    text_add(emitter->out, ".func lw$keep(.reg .b64 address, .reg .b32 rank, .reg .b32 site)\n{");
    emit_registers(emitter);
    find_replica(emitter, &plan->worsts);
    emit_linear_index(emitter, "lw$a", "tid");
    emit_linear_index(emitter, "lw$start", "ctaid");
    emit(emitter, "shr.u32 lw$a, lw$a, %d; mad.lo.u32 lw$a, lw$start, %d, lw$a;", __builtin_ctz(WARP_LANES),
         MAX_BLOCK_WARPS);
    emit(emitter, "and.b32 lw$a, lw$a, %u; mad.lo.u32 lw$start, rank, %u, lw$a;", (1u << WARP_NUMBER_BITS) - 1,
         1u << WARP_NUMBER_BITS);
    emit(emitter, "mov.b64 {lw$a, lw$b}, address; activemask.b32 lw$active;");
    emit(emitter, "match.any.sync.b32 lw$same, lw$b, lw$active; and.b32 lw$c, lw$active, lw$below;");
    emit(emitter, "setp.eq.u32 lw$first, lw$c, 0; setp.ne.or.u32 lw$p, lw$same, lw$active, lw$first;");

    emit(emitter, "mad.wide.u32 lw$address, site, %zu, lw$wide;", sizeof(uint32_t));
    emit(emitter, "@lw$first red.global.max.u32 [lw$address+%zu], rank;", plan->worsts.first_word * WORD_BYTES);
    emit(emitter, "mad.lo.u32 lw$c, site, %d, lw$lane; mad.wide.u32 lw$address, lw$c, %d, lw$wide;", SAMPLE_WORDS,
         WORD_BYTES);
    emit(emitter, "mov.b64 lw$wide, {lw$a, lw$start}; red.global.max.u64 [lw$address+%zu], lw$wide;", samples);
    emit(emitter, "mov.b64 lw$wide, {lw$b, lw$start}; @lw$p red.global.max.u64 [lw$address+%zu], lw$wide;",
         samples + (size_t)WARP_LANES * WORD_BYTES);
    text_add(emitter->out, "ret;\n}\n\n");
}

/* Calls `visit` for each counter of the function that lives in a register. */
static void each_register_counter(const Emitter *emitter, void (*visit)(const Emitter *, Slot))
{
    const FunctionPlan *function = emitter->function;
    for (const BlockPlan *block = function->blocks; block < function->blocks + function->block_count; block++)
        for (Slot slot = block->first_slot; block->in_registers && slot < block->slot_end; slot++)
            visit(emitter, slot);
}

static void declare_counter(const Emitter *emitter, Slot slot)
{
    emit(emitter, ".reg .b64 lw$count%u; mov.u64 lw$count%u, 0;", slot, slot);
}

static size_t place_of(const Emitter *emitter, Slot slot)
{
    return (emitter->plan->counters.first_word + slot) * WORD_BYTES;
}

static void add_up_counter(const Emitter *emitter, Slot slot)
{
    emit(emitter, "setp.ne.and.u64 lw$p, lw$count%u, 0, lw$on;", slot);
    emit(emitter, "@lw$p red.global.add.u64 [lw$wide+%zu], lw$count%u;", place_of(emitter, slot), slot);
}

void tally_declare(const Emitter *emitter)
{
    const uint32_t slots = emitter->plan->slot_count;
    emit(emitter, ".reg .b32 lw$leads, lw$packed<%u>, lw$waste<%u>; .reg .pred lw$any_worse, lw$worse<%u>;",
         slots / PACKED_VALUES + 2, slots, slots);
    each_register_counter(emitter, declare_counter);
}

void tally_add_up_registers(const Emitter *emitter)
{
    if (!emitter->function->uses_registers)
        return;
    /* An address that differs by lane keeps ptxas from summing each add over the warp first. */
    emit(emitter, "mov.u32 lw$a, %%smid; add.u32 lw$a, lw$a, lw$lane; and.b32 lw$a, lw$a, %u;",
         emitter->plan->counters.replicas - 1);
    emit(emitter, "mad.wide.u32 lw$wide, lw$a, %zu, lw$buffer;", emitter->plan->counters.words * WORD_BYTES);
    each_register_counter(emitter, add_up_counter);
}

Emitter tally_later(const Emitter *emitter)
{
    Emitter later = *emitter;
    later.out = &emitter->tally->code;
    return later;
}

void tally_count(const Emitter *later, Slot slot, const char *value)
{
    Tally *tally = later->tally;
    if (later->block->in_registers) {
        emit(later, "mad.wide.u32 lw$count%u, %s, lw$leads, lw$count%u;", slot, value, slot);
        return;
    }
    if (tally->first_slot == tally->slot_end)
        tally->first_slot = slot;
    assert(slot >= tally->slot_end);
    tally->slot_end = slot + 1;
    const uint32_t word = (slot - tally->first_slot) / PACKED_VALUES, byte = (slot - tally->first_slot) % PACKED_VALUES;
    emit(later, "mad.lo.u32 lw$packed%u, %s, %u, lw$packed%u;", word, value, 1u << 8 * byte, word);
}

void tally_offer_sample(const Emitter *later, uint32_t site, const char *waste)
{
    emit(later, "mov.b32 lw$waste%u, %s;", later->plan->sites.items[site].cost, waste);
    VEC_PUSH(later->tally->sites, site);
}

bool tally_is_full(const Tally *tally)
{
    return tally->sites.count >= FULL_SITES || tally->slot_end - tally->first_slot >= FULL_SLOTS;
}

/* Each active lane adds another value, so one request serves them all. Few lanes need several turns. */
static void add_packed(const Emitter *emitter, size_t label)
{
    const Tally *tally = emitter->tally;
    const uint32_t count = tally->slot_end - tally->first_slot;
    find_replica(emitter, &emitter->plan->counters);
    emit(emitter, "and.b32 lw$start, lw$active, lw$below; popc.b32 lw$start, lw$start; mov.u32 lw$group, 0;");
    emit(emitter, "lw$turn%zu: .pragma \"nounroll\";", label);
    emit(emitter, "add.u32 lw$c, lw$start, lw$group; and.b32 lw$b, lw$c, %d;", CHOSEN_VALUES - 1);
    emit(emitter, "prmt.b32 lw$a, lw$packed0, lw$packed1, lw$b;");
    for (uint32_t first = CHOSEN_VALUES; first < count; first += CHOSEN_VALUES)
        emit(emitter, "setp.ge.u32 lw$p, lw$c, %u; @lw$p prmt.b32 lw$a, lw$packed%u, lw$packed%u, lw$b;", first,
             first / PACKED_VALUES, first / PACKED_VALUES + 1);
    emit(emitter, "and.b32 lw$a, lw$a, 255; setp.lt.u32 lw$p, lw$c, %u; setp.ne.and.u32 lw$p, lw$a, 0, lw$p;", count);
    emit(emitter, "mad.wide.u32 lw$address, lw$c, %d, lw$wide; { .reg .b64 lw$value; cvt.u64.u32 lw$value, lw$a;",
         WORD_BYTES);
    emit(emitter, "@lw$p red.global.add.u64 [lw$address+%zu], lw$value; }", place_of(emitter, tally->first_slot));
    emit(emitter, "popc.b32 lw$a, lw$active; add.u32 lw$group, lw$group, lw$a;");
    emit(emitter, "setp.lt.u32 lw$p, lw$group, %u; @lw$p bra lw$turn%zu;", count, label);
}

/* The load is a plain one, since ptxas takes a loop with a volatile one for a wait. */
static void compare_with_worsts(const Emitter *emitter)
{
    const TwinPlan *plan = emitter->plan;
    find_replica(emitter, &plan->worsts);
    emit(emitter, "mov.pred lw$q, 0;");
    VEC_EACH (site, emitter->tally->sites) {
        const Slot slot = plan->sites.items[*site].cost;
        emit(emitter, "ld.global.u32 lw$a, [lw$wide+%zu];",
             plan->worsts.first_word * WORD_BYTES + *site * sizeof(uint32_t));
        emit(emitter, "setp.ge.and.u32 lw$worse%u, lw$waste%u, lw$a, lw$noted_on%u; or.pred lw$q, lw$q, lw$worse%u;",
             slot, slot, slot, slot);
    }
    emit(emitter, "vote.sync.any.pred lw$any_worse, lw$q, lw$active;");
}

static void keep_samples(const Emitter *emitter, size_t label)
{
    emit(emitter, "@!lw$any_worse bra lw$past%zu;", label);
    VEC_EACH (site, emitter->tally->sites) {
        const Slot slot = emitter->plan->sites.items[*site].cost;
        emit(emitter, "add.u32 lw$a, lw$waste%u, 1; mov.u32 lw$b, %u;", slot, *site);
        emit(emitter, "@lw$worse%u call lw$keep, (lw$noted_address%u, lw$a, lw$b);", slot, slot);
    }
}

void tally_place(const Emitter *emitter)
{
    Tally *tally = emitter->tally;
    const size_t label = emitter->out->length;
    const uint32_t packed = ROUND_UP(tally->slot_end - tally->first_slot, CHOSEN_VALUES) / PACKED_VALUES;
    if (!tally->code.length)
        return;
    if (emitter->plan->skips_probes)
        emit(emitter, "@lw$skips bra lw$past%zu;", label);
    emit(emitter, "activemask.b32 lw$active;");
    if (emitter->block->in_registers)
        emit(emitter, "and.b32 lw$a, lw$active, lw$below; setp.eq.u32 lw$p, lw$a, 0; selp.u32 lw$leads, 1, 0, lw$p;");
    for (uint32_t word = 0; word < packed; word++)
        emit(emitter, "mov.b32 lw$packed%u, 0;", word);
    text_append(emitter->out, tally->code.bytes, tally->code.length);
    if (tally->sites.count)
        compare_with_worsts(emitter);
    if (packed)
        add_packed(emitter, label);
    if (tally->sites.count)
        keep_samples(emitter, label);
    if (tally->sites.count || emitter->plan->skips_probes)
        emit(emitter, "lw$past%zu:", label);
    text_clear(&tally->code);
    tally->sites.count = tally->first_slot = tally->slot_end = 0;
}

void tally_free(Tally *tally)
{
    text_free(&tally->code);
    VEC_FREE(tally->sites);
}
