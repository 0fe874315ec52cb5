#include "diff/match.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/hash.h"

/* Beyond so many pairs with one key, as in generated code, only those at the same position are tried. */
enum { MOST_PAIRS = 1 << 18 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct Keyed {
    uint64_t key;
    size_t position;
} Keyed;

typedef VEC(Keyed) KeyedList;

typedef struct Pairing {
    double likeness;
    size_t old, new;
} Pairing;

typedef VEC(Pairing) Pairings;

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

void traits_add_tokens(Traits *traits, const char *code)
{
    for (size_t length; *code; code += length) {
        for (length = 1; is_word_byte(*code) && is_word_byte(code[length]);)
            length++;
        if (!isspace((unsigned char)*code))
            VEC_PUSH(*traits, hash_bytes(code, length, 0));
    }
}

/* Both for hashes and for a Keyed, which starts with one. */
static int by_hash(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int by_key(const void *left, const void *right)
{
    const int order = by_hash(left, right);
    return order ? order : ORDER(((const Keyed *)left)->position, ((const Keyed *)right)->position);
}

static int by_likeness(const void *left, const void *right)
{
    const Pairing *a = left, *b = right;
    if (a->likeness != b->likeness)
        return ORDER(b->likeness, a->likeness);
    return a->old != b->old ? ORDER(a->old, b->old) : ORDER(a->new, b->new);
}

/* The traits in both over those in either. */
static double likeness_of(const Traits *a, const Traits *b)
{
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        const uint64_t left = a->items[i], right = b->items[j];
        shared += left == right;
        i += left <= right;
        j += right <= left;
    }
    return shared ? (double)shared / (double)(a->count + b->count - shared) : 0;
}

static KeyedList unpaired(const Candidates *candidates, size_t round)
{
    KeyedList list = {0};
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].partner == NO_PARTNER)
            VEC_PUSH(list, (Keyed){candidates->items[i].keys[round], i});
    if (list.count)
        qsort(list.items, list.count, sizeof(Keyed), by_key);
    return list;
}

static size_t count_with_key(const KeyedList *list, size_t first, uint64_t key)
{
    size_t end = first;
    while (end < list->count && list->items[end].key == key)
        end++;
    return end - first;
}

static Pairings pairings_of(const Candidates *old, const Candidates *new, size_t round, double least)
{
    Pairings pairings = {0};
    KeyedList olds = unpaired(old, round), news = unpaired(new, round);
    for (size_t i = 0, j = 0; i < olds.count && j < news.count;) {
        const uint64_t key = MIN_OF(olds.items[i].key, news.items[j].key);
        const size_t old_count = count_with_key(&olds, i, key), new_count = count_with_key(&news, j, key);
        const bool all = old_count * new_count <= MOST_PAIRS;
        for (size_t a = 0; a < old_count; a++)
            for (size_t b = all ? 0 : a; b < new_count && (all || b == a); b++) {
                Pairing pairing = {.old = olds.items[i + a].position, .new = news.items[j + b].position};
                pairing.likeness = likeness_of(&old->items[pairing.old].traits, &new->items[pairing.new].traits);
                if (pairing.likeness >= least)
                    VEC_PUSH(pairings, pairing);
            }
        i += old_count;
        j += new_count;
    }
    VEC_FREE(olds);
    VEC_FREE(news);
    if (pairings.count)
        qsort(pairings.items, pairings.count, sizeof(Pairing), by_likeness);
    return pairings;
}

static void prepare(Candidates *candidates)
{
    VEC_EACH (candidate, *candidates) {
        candidate->partner = NO_PARTNER;
        if (candidate->traits.count)
            qsort(candidate->traits.items, candidate->traits.count, sizeof(uint64_t), by_hash);
    }
}

void match_candidates(Candidates *old, Candidates *new, const double least[MATCH_KEYS])
{
    prepare(old);
    prepare(new);
    for (size_t round = 0; round < MATCH_KEYS; round++) {
        Pairings pairings = pairings_of(old, new, round, least[round]);
        VEC_EACH (pairing, pairings) {
            Candidate *before = &old->items[pairing->old], *after = &new->items[pairing->new];
            if (before->partner == NO_PARTNER && after->partner == NO_PARTNER) {
                before->partner = pairing->new;
                after->partner = pairing->old;
            }
        }
        VEC_FREE(pairings);
    }
}

void candidates_free(Candidates *candidates)
{
    VEC_EACH (candidate, *candidates)
        VEC_FREE(candidate->traits);
    VEC_FREE(*candidates);
}
