#include "advice/advice.h"

#include <math.h>
#include <string.h>

#include "advice/rule.h"
#include "base/map.h"
#include "model/roofline.h"

static const Rule rules[] = {
    {.name = "uncoalesced-global", .least_ratio = 1.5, .least_share = 0.01, .find = find_uncoalesced},
    {.name = "bank-conflict", .least_ratio = 1.2, .least_share = 0.01, .find = find_bank_conflicts},
    {.name = "divergence", .least_ratio = 1.25, .least_share = 0.10, .find = find_divergence},
};

/* A finding, while it is summed over a kernel's shapes. */
typedef struct Candidate {
    Finding finding;
    double waste_ns;       /* what the waste would take by itself: it ranks findings that save the same */
    double worst_waste_ns; /* of one shape */
    size_t order;
} Candidate;

/* The GPU whose ceilings the model uses. For one that the table lacks, the default still ranks the findings. */
typedef struct KnownDevice {
    const ProfileDevice *of;
    Device device;
    bool known;
} KnownDevice;

typedef struct KernelState {
    Code *code;
    double time_ns;
    bool unmodelled;
} KernelState;

typedef struct Adviser {
    Arena *arena;
    VEC(Candidate) candidates;
    Map positions; /* in `candidates`, from 1 */
    VEC(KnownDevice) ceilings;
    KernelState *kernels;
} Adviser;

static const KnownDevice *ceilings_for(Adviser *self, const ProfileDevice *device)
{
    VEC_EACH (ceilings, self->ceilings)
        if (ceilings->of == device)
            return ceilings;
    KnownDevice found = {.of = device};
    found.known = device->name && (device_find(device->name, &found.device, &(Error){0}) ||
                                   device_match(device->name, device->sm, device->multiprocessors, &found.device));
    if (!found.known)
        device_find(DEVICE_DEFAULT, &found.device, &(Error){0});
    VEC_PUSH(self->ceilings, found);
    return &self->ceilings.items[self->ceilings.count - 1];
}

/* Of one launch that does `work` without `removed`. Both are sums over the entry's counted launches. */
static double modelled_ns(const Device *device, const ProfileEntry *entry, const Totals *work, const Totals *removed)
{
    Totals mean;
#define MEAN(name) mean.name = (work->name - MIN_OF(work->name, removed->name)) / entry->sum.counted;
    TOTALS(MEAN)
    return roofline_time_ns(device, &mean, dim3_volume(entry->grid));
}

static const Totals nothing;

static double expected_time_ns(const Device *device, const ProfileEntry *entry)
{
    if (entry->sum.timed)
        return entry_total_time_ns(entry);
    return entry->sum.counted ? modelled_ns(device, entry, &entry->totals, &nothing) * (double)entry->sum.launches : 0;
}

static Candidate *candidate_for(Adviser *self, const Rule *rule, const ProfileKernel *kernel, Place place)
{
    const uint64_t key[] = {(uintptr_t)rule, kernel->index, place.source->index, place.line};
    uint64_t *position = map_entry(&self->positions, key, sizeof key);
    if (!*position) {
        const Candidate fresh = {{.rule = rule->name, .kernel = kernel, .place = place},
                                 .order = self->candidates.count};
        VEC_PUSH(self->candidates, fresh);
        *position = self->candidates.count;
    }
    return &self->candidates.items[*position - 1];
}

/* What the waste would take by itself. */
static double alone_ns(const Device *device, const ProfileEntry *entry, const Totals *excess)
{
    return modelled_ns(device, entry, excess, &nothing) - modelled_ns(device, entry, &nothing, &nothing);
}

/* The model gives the share of a launch that a fix saves, and that share is taken of the profile's own time.
 * Lines that have the same fix are modelled together, and split the saving. */
static double saving_ns(const Device *device, const ProfileEntry *entry, const WasteList *found, const Waste *waste)
{
    Totals together = {0};
    VEC_EACH (other, *found) {
        if (strcmp(other->fix.bytes, waste->fix.bytes) != 0)
            continue;
#define ADD(name) together.name += other->excess.name;
        TOTALS(ADD)
    }
    const double before = modelled_ns(device, entry, &entry->totals, &nothing);
    const double after = modelled_ns(device, entry, &entry->totals, &together);
    const double all_ns = alone_ns(device, entry, &together);
    const double part = all_ns > 0 ? fmin(1, alone_ns(device, entry, &waste->excess) / all_ns) : 0;
    return expected_time_ns(device, entry) * (1 - after / before) * part;
}

static void add_wastes(Adviser *self, const Rule *rule, const ProfileEntry *entry, const Device *device,
                       const WasteList *found)
{
    VEC_EACH (waste, *found) {
        if (waste->place.source->is_system) {
            text_clear(&waste->fix);
            text_add(&waste->fix, "This is a library's own code. Only its input is yours to change: the order and "
                                  "layout of the data, and the size of an element.");
        }
    }
    VEC_EACH (waste, *found) {
        const double waste_ns = alone_ns(device, entry, &waste->excess) * (double)entry->sum.launches;
        Candidate *candidate = candidate_for(self, rule, entry->kernel, waste->place);
        candidate->finding.own.saved_ns += saving_ns(device, entry, found, waste);
        candidate->waste_ns += waste_ns;
        if (!candidate->finding.evidence || waste_ns > candidate->worst_waste_ns) {
            candidate->worst_waste_ns = waste_ns;
            candidate->finding.entry = entry;
            candidate->finding.insn = waste->insn;
            candidate->finding.warp =
                waste->warp.lanes ? arena_copy(self->arena, &waste->warp, 1, sizeof waste->warp) : NULL;
            candidate->finding.evidence = arena_string(self->arena, waste->evidence.bytes, waste->evidence.length);
            candidate->finding.fix = arena_string(self->arena, waste->fix.bytes, waste->fix.length);
        }
    }
}

static void examine(Adviser *self, const ProfileEntry *entry)
{
    const KnownDevice *ceilings = ceilings_for(self, entry->device);
    KernelState *kernel = &self->kernels[entry->kernel->index];
    kernel->time_ns += expected_time_ns(&ceilings->device, entry);
    kernel->unmodelled |= !ceilings->known;
    if (!entry->sum.counts.rows.count)
        return;
    if (!kernel->code)
        kernel->code = code_open(entry->kernel);
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        WasteList found = {0};
        rule->find(rule, &(Subject){entry, kernel->code}, &found);
        add_wastes(self, rule, entry, &ceilings->device, &found);
        VEC_EACH (waste, found) {
            text_free(&waste->evidence);
            text_free(&waste->fix);
        }
        VEC_FREE(found);
    }
}

static int by_worth(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;

    if (a->finding.own.saved_ns != b->finding.own.saved_ns)
        return a->finding.own.saved_ns < b->finding.own.saved_ns ? 1 : -1;
    if (a->waste_ns != b->waste_ns)
        return a->waste_ns < b->waste_ns ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

static double speedup_of(double time_ns, double saved_ns)
{
    return time_ns > saved_ns ? time_ns / (time_ns - saved_ns) : 1;
}

static void publish(Adviser *self, Advice *advice)
{
    if (self->candidates.count)
        qsort(self->candidates.items, self->candidates.count, sizeof(Candidate), by_worth);
    VEC_EACH (candidate, self->candidates) {
        Finding finding = candidate->finding;
        const KernelState *kernel = &self->kernels[finding.kernel->index];
        VEC_EACH (other, self->candidates)
            if (other->finding.kernel == finding.kernel && strcmp(other->finding.fix, finding.fix) == 0)
                finding.joint.saved_ns += other->finding.own.saved_ns;
        finding.joint.speedup = speedup_of(kernel->time_ns, finding.joint.saved_ns);
        finding.own.speedup = speedup_of(kernel->time_ns, finding.own.saved_ns);
        finding.minor = finding.joint.speedup < MINOR_BELOW_SPEEDUP;
        if (kernel->unmodelled)
            finding.own = finding.joint = (Gain){NAN, NAN};
        advice_add(advice, &finding);
    }
}

Advice advice_for(const Profile *profile)
{
    Advice advice = {0};
    Adviser self = {.arena = &advice.arena, .kernels = alloc_zeroed(profile->kernels.count + 1, sizeof(KernelState))};
    VEC_EACH (entry, profile->entries)
        examine(&self, entry);
    publish(&self, &advice);
    for (size_t i = 0; i < profile->kernels.count; i++)
        code_close(self.kernels[i].code);
    free(self.kernels);
    VEC_FREE(self.candidates);
    VEC_FREE(self.ceilings);
    map_free(&self.positions);
    return advice;
}
