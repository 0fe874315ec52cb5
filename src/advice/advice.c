/* Runs the rules over each kernel's launch shapes, and prices what they find. */
#include "advice/advice.h"

#include <math.h>
#include <string.h>

#include "advice/rule.h"
#include "base/map.h"

enum { MOST_SHAPES = 48 }; /* of one kernel that are examined; they stand for the others */

static const double LEAST_SHAPE_SHARE = 0.005; /* of its time; a rare shape's faults are not the kernel's */

typedef struct Rule {
    const char *name;
    void (*find)(const Subject *subject, Remedies *remedies);
} Rule;

#define RULE(name, function) {name, function},
static const Rule rules[] = {KERNEL_RULES(RULE)};

/* A finding, while it is summed over a kernel's shapes. */
typedef struct Candidate {
    Finding finding;
    double most_saved_ns; /* in one shape */
    size_t order;
} Candidate;

typedef VEC(const ProfileEntry *) EntryList;

/* The work on one kernel. */
typedef struct Adviser {
    Advice *advice;
    Analysis *analysis;
    Code *code;
    VEC(Candidate) candidates;
    Map positions; /* in `candidates`, from 1 */
    double time_ns;
    bool unmodelled; /* the table lacks its GPU, so the default one only ranks the findings */
} Adviser;

static Candidate *candidate_for(Adviser *self, const Rule *rule, const ProfileKernel *kernel, Place place)
{
    const uint64_t key[] = {(uint64_t)(rule - rules), place.source->index, place.line};
    uint64_t *position = map_entry(&self->positions, key, sizeof key);
    if (!*position) {
        const Candidate fresh = {{.rule = rule->name, .kernel = kernel, .place = place},
                                 .order = self->candidates.count};
        VEC_PUSH(self->candidates, fresh);
        *position = self->candidates.count;
    }
    return &self->candidates.items[*position - 1];
}

/* The share of a launch's time that a remedy saves. If the launch was measured to be faster than modelled, the model
 * may overrate the waste, and the more so the more of the time it gives to that. */
static double saved_share(const Subject *subject, const Remedy *remedy)
{
    const double modelled_ns = subject->model->estimate.time_ns;
    double left = fmin(1, (subject_time_ns(subject, &remedy->after) + remedy->added_ns) / modelled_ns);
    if (remedy->rough)
        left = (1 + left) / 2;
    if (subject->entry->device->engine == ENGINE_GPU && subject->model->device_known)
        left *= pow(fmin(2, fmax(1, modelled_ns / subject->model->time_ns)), 1 - left);
    return left > 0 && left < 1 ? 1 - left : 0;
}

/* Without line information, only the kernel's name tells. */
static bool is_librarys(const Subject *subject, Place place)
{
    const char *name = subject->entry->kernel->name;
    return place.source->path ? place.source->is_system
                              : string_starts_with(name, "cub::") || string_starts_with(name, "thrust::");
}

/* In a library's own code, only the layout and type of the data are the user's to change. */
static const char *fix_for(const Rule *rule, const Remedy *remedy, bool in_library)
{
    if (!in_library)
        return text_string(&remedy->fix);
    return rule->find != find_uncoalesced ? NULL
                                          : "This is a library's own code. Only its input is yours to change: the "
                                            "order and layout of the data, and the size of an element.";
}

static void add_remedy(Adviser *self, const Rule *rule, const Subject *subject, const Remedy *remedy, double time_ns)
{
    const double share = remedy->sites.count ? saved_share(subject, remedy) : 0;
    if (1 / (1 - share) < remedy->least_speedup)
        return;
    Arena *arena = &self->advice->arena;
    double waste = 0;
    VEC_EACH (site, remedy->sites)
        waste += site->waste;
    VEC_EACH (site, remedy->sites) {
        const bool in_library = is_librarys(subject, site->place);
        const char *fix = fix_for(rule, remedy, in_library);
        if (!fix)
            continue;
        const double saved_ns = waste > 0 ? time_ns * share * site->waste / waste : 0;
        Candidate *candidate = candidate_for(self, rule, subject->entry->kernel, site->place);
        Finding *finding = &candidate->finding;
        if (finding->entry == subject->entry)
            continue; /* an earlier remedy has this line */
        finding->own.saved_ns += saved_ns;
        if (finding->entry && saved_ns <= candidate->most_saved_ns)
            continue;
        candidate->most_saved_ns = saved_ns;
        finding->entry = subject->entry;
        finding->insn = site->step ? site->step->insn : NULL;
        finding->warp = site->warp.lanes ? arena_copy(arena, &site->warp, 1, sizeof site->warp) : NULL;
        finding->evidence = arena_string(arena, text_string(&site->evidence), site->evidence.length);
        finding->fix = arena_string(arena, fix, strlen(fix));
        finding->rough = remedy->rough;
    }
}

/* `time_ns` is of all the launches that the entry stands for. */
static void examine(Adviser *self, const ProfileEntry *entry, double time_ns)
{
    const EntryModel *model = analysis_entry(self->analysis, entry);
    if (!model || !model->work.shape.blocks || !model->work.shape.threads ||
        model->work.shape.threads > DEVICE_THREADS_PER_BLOCK)
        return;
    self->unmodelled |= !model->device_known;
    if (!self->code)
        self->code = code_open(entry->kernel);
    Subject subject = subject_of(model, self->code);
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        Remedies remedies = {0};
        rule->find(&subject, &remedies);
        VEC_EACH (remedy, remedies)
            add_remedy(self, rule, &subject, *remedy, time_ns);
        remedies_free(&remedies);
    }
    subject_free(&subject);
}

static double expected_time_ns(Adviser *self, const ProfileEntry *entry)
{
    if (entry->sum.timed)
        return entry_total_time_ns(entry);
    const EntryModel *model = analysis_entry(self->analysis, entry);
    return model ? model->time_ns * (double)entry->launches : 0;
}

static bool has_counts(const ProfileEntry *entry)
{
    return entry->sum.counted && entry->sum.counts.rows.count;
}

/* Of a kernel with very many shapes, one is examined for each equal slice of its time. */
static void examine_shapes(Adviser *self, const EntryList *entries)
{
    double counted_ns = 0, pending_ns = 0;
    size_t counted = 0;
    VEC_EACH (entry, *entries) {
        const double time_ns = expected_time_ns(self, *entry);
        self->time_ns += time_ns;
        counted += has_counts(*entry);
        counted_ns += has_counts(*entry) ? time_ns : 0;
    }
    const double slice_ns = counted > MOST_SHAPES ? counted_ns / MOST_SHAPES : 0;
    VEC_EACH (entry, *entries) {
        if (!has_counts(*entry))
            continue;
        pending_ns += expected_time_ns(self, *entry);
        if (!--counted || pending_ns >= slice_ns) {
            if (pending_ns >= LEAST_SHAPE_SHARE * counted_ns)
                examine(self, *entry, pending_ns);
            pending_ns = 0;
        }
    }
}

static int by_worth(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->finding.own.saved_ns != b->finding.own.saved_ns)
        return a->finding.own.saved_ns < b->finding.own.saved_ns ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

static double speedup_of(double time_ns, double saved_ns)
{
    return time_ns > saved_ns ? time_ns / (time_ns - saved_ns) : 1;
}

static void publish(Adviser *self)
{
    if (self->candidates.count)
        qsort(self->candidates.items, self->candidates.count, sizeof(Candidate), by_worth);
    VEC_EACH (candidate, self->candidates) {
        Finding finding = candidate->finding;
        VEC_EACH (other, self->candidates)
            if (other->finding.rule == finding.rule && strcmp(other->finding.fix, finding.fix) == 0)
                finding.joint.saved_ns += other->finding.own.saved_ns;
        finding.joint.speedup = speedup_of(self->time_ns, finding.joint.saved_ns);
        finding.own.speedup = speedup_of(self->time_ns, finding.own.saved_ns);
        finding.minor = finding.joint.speedup < MINOR_BELOW_SPEEDUP;
        if (self->unmodelled)
            finding.own = finding.joint = (Gain){NAN, NAN};
        advice_add(self->advice, &finding);
    }
}

Advice advice_for(const Profile *profile, Analysis *analysis)
{
    Advice advice = {0};
    EntryList *by_kernel = alloc_zeroed(profile->kernels.count + 1, sizeof *by_kernel);
    VEC_EACH (entry, profile->entries)
        VEC_PUSH(by_kernel[entry->kernel->index], entry);
    for (EntryList *entries = by_kernel; entries < by_kernel + profile->kernels.count; entries++) {
        Adviser self = {.advice = &advice, .analysis = analysis};
        examine_shapes(&self, entries);
        publish(&self);
        code_close(self.code);
        VEC_FREE(self.candidates);
        map_free(&self.positions);
        VEC_FREE(*entries);
    }
    free(by_kernel);
    return advice;
}
