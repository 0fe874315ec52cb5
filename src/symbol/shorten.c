/* A library's kernel is often one template, and what it does is told by a functor deep within its arguments. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbol/symbol.h"

typedef struct Word {
    const char *text;
    size_t length;
} Word;

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' || (character & 0x80);
}

/* Past the bracket that closes the one at `at`, or the end. */
static const char *past_brackets(const char *at)
{
    for (size_t depth = 0; *at;) {
        depth += strchr("(<{[", *at) != NULL;
        depth -= depth && strchr(")>}]", *at);
        at++;
        if (!depth)
            break;
    }
    return at;
}

/* A lambda is known by the function that holds it. */
static const char *past_lambdas(const char *at)
{
    for (;;) {
        if (*at == '(')
            at = past_brackets(at);
        else if (string_starts_with(at, "::{"))
            at = past_brackets(at + strlen("::"));
        else if (string_starts_with(at, "::operator()"))
            at += strlen("::operator()");
        else if (string_starts_with(at, " const"))
            at += strlen(" const");
        else
            return at;
    }
}

/* Without scopes, casts, parameters and the closures within functions. */
static char *plain_name(const char *name)
{
    enum { DEEPEST = 64 };
    Text plain = {0};
    size_t starts[DEEPEST] = {0}, depth = 0; /* where the argument at each depth began */
    for (const char *at = name; *(at = past_lambdas(at));) {
        size_t *start = &starts[MIN_OF(depth, DEEPEST - 1)];
        if (string_starts_with(at, "::")) {
            plain.length = MIN_OF(plain.length, *start);
            at += strlen("::");
            continue;
        }
        if (!string_starts_with(at, " >"))
            text_append(&plain, at, 1);
        if (*at == '<')
            start = &starts[MIN_OF(depth + 1, DEEPEST - 1)];
        if (*at == '<' || (*at == ' ' && at > name && at[-1] == ','))
            *start = plain.length;
        depth += *at == '<';
        depth -= *at == '>' && depth;
        at++;
    }
    text_append(&plain, "", 0);
    return plain.bytes;
}

static bool has_part(Word word, const char *const *parts, size_t count)
{
    char *text = string_printf("%.*s", (int)word.length, word.text);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++)
        found = strcasestr(text, parts[i]) != NULL;
    free(text);
    return found;
}

/* 0 for a number, a type of element or a library's plumbing; most for what is likely to name an operation. */
static int weight_of(Word word)
{
    static const char *const dull[] = {"true",  "false", "void",     "bool",     "char",   "short",   "int",
                                       "long",  "float", "double",   "unsigned", "signed", "const",   "array",
                                       "tuple", "Half",  "BFloat16", "__half",   "half_t", "identity"};
    static const char *const plumbing[] = {"policy",    "iterator",    "traits",    "metadata",   "calculator",
                                           "WithCast",  "WithoutCast", "NullType",  "OpaqueType", "bfloat16_t",
                                           "wrapper",   "gpu_kernel",  "Generator", "_ptr",       "pointer",
                                           "OpFunctor", "OpScalar",    "decomposer"};
    static const char *const doers[] = {"functor", "kernel", "Ops"};
    for (size_t i = 0; i < COUNT_OF(dull); i++)
        if (strlen(dull[i]) == word.length && strncmp(dull[i], word.text, word.length) == 0)
            return 0;
    if (isdigit((unsigned char)*word.text) || has_part(word, plumbing, COUNT_OF(plumbing)))
        return 0;
    return has_part(word, doers, COUNT_OF(doers)) ? 2 : 1;
}

/* Later words win ties, since a wrapper comes before what it wraps. */
static Word most_telling(const char *arguments)
{
    Word best = {"", 0};
    int best_weight = 1;
    for (const char *at = arguments; *at;) {
        Word word = {at, 0};
        while (is_name_character(at[word.length]))
            word.length++;
        at += MAX_OF(word.length, 1);
        const int weight = word.length ? weight_of(word) : 0;
        if (weight >= best_weight) {
            best = word;
            best_weight = weight;
        }
    }
    return best;
}

char *symbol_shorten(const char *name, size_t length)
{
    if (strlen(name) <= length)
        return alloc_string(name);
    char *plain = plain_name(name);
    const char *arguments = strchr(plain, '<');
    if (strlen(plain) <= length || !arguments)
        return plain;
    const int stem = (int)(arguments - plain);
    const Word word = most_telling(arguments);
    char *shorter = word.length && (size_t)stem + word.length + strlen("<>") <= length
                        ? string_printf("%.*s<%.*s>", stem, plain, (int)word.length, word.text)
                        : string_printf("%.*s<...>", stem, plain);
    free(plain);
    return shorter;
}
