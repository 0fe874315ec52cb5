#include "report/digest.h"

#include <string.h>

#include "analysis/scheduling.h"
#include "profile/schema.h"

const char *time_source_of(Engine engine)
{
    return engine == ENGINE_CPU ? "modelled" : "measured";
}

const char *count_method_of(const ProfileEntry *entry)
{
    if (entry->partial)
        return vocabulary_word(&method_words, COUNT_PARTIAL);
    const uint32_t methods = entry->methods & ~(1u << COUNT_NONE | 1u << COUNT_PARTIAL);
    return methods ? vocabulary_word(&method_words, (uint32_t)__builtin_ctz(methods)) : NULL;
}

static bool is_partial(const ProfileEntry *entry)
{
    return entry->partial;
}

static bool omits_partial(const ProfileEntry *entry)
{
    return entry->sum.launches < entry->launches;
}

static bool has_place(const ProfileEntry *entry, bool (*test)(const Source *source))
{
    for (size_t i = 0; i < entry->sum.counts.rows.count; i++)
        if (test(entry->places[i].source))
            return true;
    return false;
}

static bool is_file(const Source *source)
{
    return source->path != NULL;
}

static bool is_missing(const Source *source)
{
    return !source->text && !source->is_system;
}

static bool lacks_lines(const ProfileEntry *entry)
{
    return entry->sum.counts.rows.count && !has_place(entry, is_file);
}

static bool lacks_source(const ProfileEntry *entry)
{
    return has_place(entry, is_missing);
}

static bool is_debug_build(const ProfileEntry *entry)
{
    return entry->kernel->module && entry->kernel->module->ptx->debug;
}

static bool has_twin(const ProfileEntry *entry)
{
    return entry->methods & (1u << COUNT_REHEARSED | 1u << COUNT_STOOD_IN);
}

static bool is_sampled(const ProfileEntry *entry)
{
    return entry->sampling != SAMPLING_GRID;
}

static bool was_emulated(const ProfileEntry *entry)
{
    return entry->device->engine == ENGINE_CPU;
}

static bool spun_when_emulated(const ProfileEntry *entry)
{
    return was_emulated(entry) && spins_or_retries(entry);
}

static const struct {
    bool (*applies)(const ProfileEntry *entry);
    NoteLevel level;
    bool names_kernels;
    const char *message;
} remarks[] = {
    {is_partial, NOTE_WARNING, true, "The launch did not finish, so its figures are partial."},
    {omits_partial, NOTE_WARNING, true, "A launch did not finish. The figures are of those that did."},
    {spun_when_emulated, NOTE_WARNING, true,
     "A loop goes round until an atomic, a flag or the clock ends it. If it waits or retries, a GPU's threads would do "
     "so more or less often than the CPU's did, so its counts and time are rough."},
    {lacks_lines, NOTE_WARNING, true,
     "There is no line information, so lines are those of the PTX. To see source lines, rebuild with nvcc -lineinfo "
     "(in any build system: NVCC_APPEND_FLAGS=-lineinfo; in Numba: lineinfo=True)."},
    {lacks_source, NOTE_INFO, false,
     "Some source text is missing: the files were not at the paths that the program was compiled from."},
    {is_debug_build, NOTE_WARNING, false,
     "The program was built with -G, which turns optimization off. Build with -lineinfo instead to profile the code "
     "that you ship."},
    {is_sampled, NOTE_INFO, false,
     "Counts are estimates: --sample counted one warp or one block in the middle of each grid, and scaled that up."},
    {has_twin, NOTE_INFO, false, "Times are of the untouched kernels. Counts come from a twin of each that counts."},
    {was_emulated, NOTE_INFO, false,
     "The kernels ran on the CPU: counts are exact for the PTX, and times are modelled. The program's own host timers "
     "measure the emulator, not a GPU."},
};

static void add_remarks(Digest *digest, NoteLevel level)
{
    bool *named = alloc_zeroed(digest->profile->kernels.count + 1, sizeof *named);
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        if (remarks[i].level != level)
            continue;
        ProfileNote note = {.level = level};
        memset(named, 0, digest->profile->kernels.count * sizeof *named);
        VEC_EACH (entry, digest->entries) {
            const ProfileKernel *kernel = (*entry)->kernel;
            if (named[kernel->index] || !remarks[i].applies(*entry))
                continue;
            named[kernel->index] = true;
            note.message = remarks[i].message;
            if (remarks[i].names_kernels)
                VEC_PUSH(note.kernels, kernel);
        }
        if (note.message)
            VEC_PUSH(digest->notes, note);
    }
    free(named);
}

static void add_notes(Digest *digest, NoteLevel level, const bool *passes)
{
    VEC_EACH (stored, digest->profile->notes) {
        if (stored->level != level)
            continue;
        ProfileNote note = {.level = level, .message = stored->message};
        VEC_EACH (kernel, stored->kernels)
            if (passes[(*kernel)->index])
                VEC_PUSH(note.kernels, *kernel);
        if (note.kernels.count || !stored->kernels.count)
            VEC_PUSH(digest->notes, note);
    }
    add_remarks(digest, level);
}

/* The one that was launched on or, if nothing was launched, the one that the program saw. */
static const char *sole_gpu(const Profile *profile)
{
    const char *name = profile->devices.count == 1 ? profile->devices.items[0]->name : NULL;
    if (profile->entries.count)
        name = profile->entries.items[0].device->name;
    VEC_EACH (entry, profile->entries)
        if (!name || !entry->device->name || strcmp(name, entry->device->name) != 0)
            return NULL;
    return name;
}

static void add_timeline_findings(Advice *advice, const Timeline *timeline)
{
    VEC_EACH (found, timeline->findings)
        advice_add(advice, &(Finding){.rule = found->rule,
                                      .place = found->place,
                                      .evidence = found->evidence,
                                      .fix = found->fix,
                                      .own = {found->saved_ns, found->speedup},
                                      .minor = found->speedup < MINOR_BELOW_SPEEDUP});
}

Digest digest_of(const Profile *profile, const KernelFilter *filter)
{
    Digest digest = {.profile = profile, .analysis = analysis_open(profile), .gpu = sole_gpu(profile)};
    digest.filtered = filter && filter->active;
    digest.timeline = timeline_of(profile, digest.analysis);
    digest.advice = advice_for(profile, digest.analysis);
    add_timeline_findings(&digest.advice, &digest.timeline);
    advice_rank(&digest.advice);
    if (__builtin_popcount(profile->engines) == 1)
        digest.engine = vocabulary_word(&engine_words, (uint32_t)__builtin_ctz(profile->engines));

    bool *passes = alloc_zeroed(profile->kernels.count + 1, sizeof *passes);
    VEC_EACH (kernel, profile->kernels)
        passes[(*kernel)->index] = !filter || kernel_filter_passes(filter, (*kernel)->symbol);
    VEC_EACH (entry, profile->entries)
        if (passes[entry->kernel->index])
            VEC_PUSH(digest.entries, entry);
    VEC_EACH (finding, digest.advice.findings)
        if (finding->kernel ? passes[finding->kernel->index] : !digest.filtered)
            VEC_PUSH(digest.findings, finding);

    VEC_EACH (finding, digest.advice.silenced)
        if (finding->kernel ? passes[finding->kernel->index] : !digest.filtered)
            VEC_PUSH(digest.silenced, finding);

    static const NoteLevel gravest_first[] = {NOTE_REFUSAL, NOTE_FAULT, NOTE_WARNING, NOTE_INFO};
    for (size_t i = 0; i < COUNT_OF(gravest_first); i++)
        add_notes(&digest, gravest_first[i], passes);
    free(passes);
    return digest;
}

void digest_free(Digest *digest)
{
    VEC_EACH (note, digest->notes)
        VEC_FREE(note->kernels);
    VEC_FREE(digest->notes);
    VEC_FREE(digest->entries);
    VEC_FREE(digest->findings);
    VEC_FREE(digest->silenced);
    advice_free(&digest->advice);
    timeline_free(&digest->timeline);
    analysis_close(digest->analysis);
}
