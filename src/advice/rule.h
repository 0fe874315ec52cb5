/* What a rule is given, and what it gives back. */
#pragma once

#include "advice/code.h"
#include "base/text.h"
#include "profile/profile.h"

/* The launches of one kernel in one shape, with at least one row of counts. */
typedef struct Subject {
    const ProfileEntry *entry;
    Code *code;
} Subject;

typedef struct Waste {
    Place place;
    const PtxInsn *insn;
    AccessSample warp; /* with no lanes, if there is none to show */
    Totals excess;     /* what the entry's totals would lose with the fix */
    Text evidence, fix;
} Waste;

typedef VEC(Waste) WasteList;

typedef struct Rule Rule;

struct Rule {
    const char *name;
    double least_ratio; /* of actual to ideal cost, above which an instruction or a branch is wasteful */
    double least_share; /* of the kernel's cost in the same unit, that a line must waste */
    void (*find)(const Rule *rule, const Subject *subject, WasteList *found);
};

void find_uncoalesced(const Rule *rule, const Subject *subject, WasteList *found);
void find_bank_conflicts(const Rule *rule, const Subject *subject, WasteList *found);
void find_divergence(const Rule *rule, const Subject *subject, WasteList *found);

static inline const PtxInsn *subject_insn(const Subject *subject, const CountRow *row)
{
    return &subject->entry->kernel->module->ptx->insns[row->insn];
}

static inline Place subject_place(const Subject *subject, const CountRow *row)
{
    return subject->entry->places[row - subject->entry->sum.counts.rows.items];
}

/* An estimate as a count. */
static inline uint64_t count_from(double estimate)
{
    return estimate >= 0x1p64 ? UINT64_MAX : estimate > 0 ? (uint64_t)estimate : 0;
}
