#include "twin/footprint.h"

#include <math.h>

#define GOLDEN_RATIO 0x9e3779b9u
#define MIXER 0x85ebca6bu

enum {
    PLACE_BITS = 16,
    MOST_THINNING = 24,
    WANTED_MARKS = 4096,
    LEAST_MARKS = 4,
    LEAST_LOOP_THINNING = 4, /* else marking would cost a long kernel on little memory more than its own accesses */
};

_Static_assert(FOOTPRINT_PLACES == 1 << PLACE_BITS, "a hash's upper bits are its place");

uint32_t twin_thinning(const Twin *twin, uint64_t reachable_bytes)
{
    uint32_t thinning = twin->plan->traits.loops ? LEAST_LOOP_THINNING : 0;
    while (thinning < MOST_THINNING && reachable_bytes / SECTOR_BYTES >> thinning > WANTED_MARKS)
        thinning++;
    return thinning;
}

void footprint_declare(const Emitter *emitter)
{
    emit(emitter, ".reg .b32 lw$highest; ld.global.nc.u32 lw$highest, [lw$buffer+%d];",
         TWIN_THINNING_WORD * WORD_BYTES);
    emit(emitter, "shr.u32 lw$highest, 0xffffffff, lw$highest;");
}

void footprint_mark(const Emitter *emitter, uint64_t displacement, bool writes)
{
    emit(emitter, "shr.u64 lw$wide, lw$address, %d; cvt.u32.u64 lw$a, lw$wide; add.u32 lw$a, lw$a, %u;",
         __builtin_ctz(SECTOR_BYTES), (uint32_t)(displacement / SECTOR_BYTES));
    emit(emitter, "mul.lo.u32 lw$b, lw$a, %u; setp.le.and.u32 lw$p, lw$b, lw$highest, lw$on;", GOLDEN_RATIO);
    emit(emitter, "xor.b32 lw$a, lw$a, lw$b; mul.lo.u32 lw$a, lw$a, %u; shr.u32 lw$a, lw$a, %d;", MIXER,
         32 - PLACE_BITS);
    emit(emitter, "mad.wide.u32 lw$wide, lw$a, 1, lw$buffer;");
    emit(emitter, "@lw$p st.global.u8 [lw$wide+%zu], 1;",
         emitter->plan->footprint_word * WORD_BYTES + (writes ? FOOTPRINT_PLACES : 0));
}

/* Sectors share places as random ones would. */
static uint64_t sectors_of(uint32_t marks, uint64_t thinning, uint64_t most)
{
    const double share = (double)marks / FOOTPRINT_PLACES;
    const double sampled = round(-log(1 - share) * FOOTPRINT_PLACES);
    return MIN_OF(MAX_OF((uint64_t)sampled << thinning, 1), most);
}

void footprint_read(const TwinPlan *plan, const uint64_t *buffer, CountSet *counts)
{
    const uint8_t *read = (const uint8_t *)&buffer[plan->footprint_word], *written = read + FOOTPRINT_PLACES;
    const uint64_t thinning = buffer[TWIN_THINNING_WORD];
    uint32_t reads = 0, writes = 0, either = 0;
    for (size_t place = 0; place < FOOTPRINT_PLACES; place++) {
        reads += read[place];
        writes += written[place];
        either += read[place] | written[place];
    }
    if ((thinning && either < LEAST_MARKS) || either > FOOTPRINT_PLACES - LEAST_MARKS)
        return;
    uint64_t loaded = 0, stored = 0;
    VEC_EACH (row, counts->rows) {
        const PtxInsn *insn = &plan->module->insns[row->insn];
        Requests requests;
        requests_of(insn, &requests);
        loaded += requests.count && requests.items[0].reads ? row->counts.global_sectors : 0;
        stored += requests.count && requests.items[0].writes ? row->counts.global_sectors : 0;
    }
    CacheFigures *figures = &counts->cache.figures;
    figures->footprint_launches = 1;
    figures->footprint_read = sectors_of(reads, thinning, loaded);
    figures->footprint_written = sectors_of(writes, thinning, stored);
    figures->footprint = sectors_of(either, thinning, figures->footprint_read + figures->footprint_written);
}
