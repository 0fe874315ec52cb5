#include "diff/identity.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

static uint64_t hash_string(const char *string, uint64_t seed)
{
    return hash_bytes(string, strlen(string), seed);
}

/* A namespace whose name holds a hash of the file's path, or a library's version and architectures. */
static bool is_unstable_word(const char *word, size_t length)
{
    return string_starts_with(word, "_INTERNAL_") || string_starts_with(word, "_GLOBAL__N_") ||
           string_starts_with(word, "_V_") || (length > 3 && memcmp(word + length - 3, "_NS", 3) == 0);
}

/* Of the name without such namespaces and the numbers of its lambdas; for a stem, only up to its template arguments. */
static uint64_t name_key(const char *name, bool stem)
{
    uint64_t key = 0;
    for (size_t length; *name && !(stem && *name == '<'); name += length) {
        for (length = 0; isalnum((unsigned char)name[length]) || name[length] == '_';)
            length++;
        if (is_unstable_word(name, length) && string_starts_with(name + length, "::"))
            length += 2;
        else if (*name == '#')
            length = 1 + strspn(name + 1, "0123456789");
        else
            key = hash_bytes(name, length = MAX_OF(length, 1), key);
    }
    return key;
}

static const ProfileEntry *first_counted(const SideKernel *kernel)
{
    VEC_EACH (entry, kernel->entries)
        if ((*entry)->sum.counts.rows.count)
            return *entry;
    return NULL;
}

static const PtxInsn *row_insn(const ProfileEntry *entry, const CountRow *row)
{
    return &entry->kernel->module->ptx->insns[row->insn];
}

/* The text of PTX does not count, since every edit numbers its registers anew. */
static bool has_text(const SideKernel *kernel)
{
    VEC_EACH (line, kernel->lines)
        if (!line->place.source->path || (!line->place.source->text && !line->place.source->is_system))
            return false;
    return true;
}

static bool any_has_text(const Side *side)
{
    VEC_EACH (kernel, side->kernels)
        if (kernel->lines.count && has_text(kernel))
            return true;
    return false;
}

/* Text tells nothing unless both sides have it. The toolkit's is on some machines only. */
static void add_line_tokens(Traits *traits, Place place, bool by_text)
{
    char *text = by_text && place.source->path && !place.source->is_system ? place_text(place) : NULL;
    traits_add_tokens(traits, text ? text : "");
    free(text);
}

/* Its source, the instructions that it has, and as a last word its symbol and shape. */
static Traits kernel_traits(const SideKernel *kernel, bool by_text)
{
    Traits traits = {0};
    VEC_EACH (line, kernel->lines)
        add_line_tokens(&traits, line->place, by_text);
    const ProfileEntry *entry = first_counted(kernel);
    Map seen = {0};
    for (size_t i = 0; entry && i < entry->sum.counts.rows.count; i++) {
        const char *mnemonic = row_insn(entry, &entry->sum.counts.rows.items[i])->mnemonic;
        if ((*map_entry(&seen, mnemonic, strlen(mnemonic)))++ < 4) /* unrolling must not outweigh the source */
            VEC_PUSH(traits, hash_string(mnemonic, 0));
    }
    map_free(&seen);
    if (!entry)
        VEC_PUSH(traits, hash_string(kernel->kernel->symbol, 0));
    const ProfileEntry *first = kernel->entries.items[0];
    VEC_PUSH(traits, hash_bytes(&first->grid, sizeof first->grid, 0));
    VEC_PUSH(traits, hash_bytes(&kernel->launches, sizeof kernel->launches, 0));
    return traits;
}

static Candidates kernel_candidates(const Side *side, bool by_text)
{
    Candidates candidates = {0};
    VEC_EACH (kernel, side->kernels) {
        const char *name = kernel->kernel->name;
        VEC_PUSH(candidates, (Candidate){.keys = {name_key(name, false), name_key(name, true), 0},
                                         .traits = kernel_traits(kernel, by_text)});
    }
    return candidates;
}

/* By name; then by the name of the template, if they are alike; then as renamed, if they are nearly the same. */
Matches match_kernels(const Side *old, const Side *new)
{
    const bool by_text = any_has_text(old) && any_has_text(new);
    Matches matches = {kernel_candidates(old, by_text), kernel_candidates(new, by_text)};
    match_candidates(&matches.old, &matches.new, (const double[]){0, 0.5, 0.85});
    return matches;
}

static uint64_t hash_traits(const Traits *traits)
{
    return traits->count ? hash_bytes(traits->items, traits->count * sizeof *traits->items, 0) : 0;
}

/* A line is its tokens or, where the profile has no text, its instructions. Its neighbours tell equal lines apart. */
static Candidates line_candidates(const SideKernel *kernel, bool by_text)
{
    Candidates candidates = {0};
    VEC_EACH (line, kernel->lines) {
        Candidate candidate = {0};
        add_line_tokens(&candidate.traits, line->place, by_text);
        candidate.keys[1] = hash_traits(&candidate.traits);
        VEC_PUSH(candidates, candidate);
    }
    const ProfileEntry *entry = first_counted(kernel);
    for (size_t i = 0; entry && i < entry->sum.counts.rows.count; i++) {
        Candidate *candidate = &candidates.items[side_line(kernel, entry->places[i]) - kernel->lines.items];
        if (!candidate->keys[1])
            VEC_PUSH(candidate->traits, hash_string(row_insn(entry, &entry->sum.counts.rows.items[i])->mnemonic, 0));
    }
    VEC_EACH (candidate, candidates)
        candidate->keys[1] = hash_traits(&candidate->traits);
    for (size_t i = 0; i < candidates.count; i++) {
        const uint64_t around[] = {i ? candidates.items[i - 1].keys[1] : 0, candidates.items[i].keys[1],
                                   i + 1 < candidates.count ? candidates.items[i + 1].keys[1] : 0};
        candidates.items[i].keys[0] = hash_bytes(around, sizeof around, 0);
    }
    return candidates;
}

/* Equal lines between equal neighbours; then equal lines; then edited ones. */
Matches match_lines(const SideKernel *old, const SideKernel *new)
{
    const bool by_text = has_text(old) && has_text(new);
    Matches matches = {line_candidates(old, by_text), line_candidates(new, by_text)};
    match_candidates(&matches.old, &matches.new, (const double[]){0, 0, 0.5});
    return matches;
}

void matches_free(Matches *matches)
{
    candidates_free(&matches->old);
    candidates_free(&matches->new);
}

static uint64_t hash_operands(const PtxOperand *operands, uint32_t count, uint64_t hash)
{
    for (const PtxOperand *operand = operands; count--; operand++) {
        const uint64_t parts[] = {operand->kind, operand->kind == PTX_OPERAND_REGISTER ? operand->reg : operand->value};
        hash = hash_operands(operand->items, operand->item_count, hash_bytes(parts, sizeof parts, hash));
    }
    return hash;
}

/* Each function counts once, whatever the order in which it is reached. */
static uint64_t hash_code(const PtxFunction *function, bool *reached)
{
    if (reached[function->index])
        return 0;
    reached[function->index] = true;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const PtxInsn *insn = &function->insns[i];
        hash = hash_operands(insn->operands, insn->operand_count, hash_string(insn->mnemonic, hash));
        if (insn_callee(insn))
            hash += hash_code(insn_callee(insn), reached);
    }
    return hash;
}

static uint64_t work_key(const SideKernel *kernel)
{
    const ProfileModule *module = kernel->kernel->module;
    const PtxFunction *function = module ? ptx_find_function(module->ptx, kernel->kernel->symbol) : NULL;
    if (!function)
        return 0;
    bool *reached = alloc_zeroed(module->ptx->function_count, sizeof *reached);
    uint64_t key = hash_code(function, reached);
    free(reached);
    VEC_EACH (entry, kernel->entries) {
        const Dim3 shape[] = {(*entry)->grid, (*entry)->block};
        key += hash_bytes(shape, sizeof shape, (*entry)->launches);
    }
    return key;
}

bool is_same_work(const SideKernel *old, const SideKernel *new)
{
    const uint64_t key = work_key(old);
    return key && key == work_key(new);
}
