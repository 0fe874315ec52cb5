/* A big-endian Patricia tree. Joining skips the subtrees that both sides share. */
#include "exec/check/knowledge.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/alloc.h"

struct Knowledge {
    atomic_uint references;
    uint64_t prefix; /* a leaf's key */
    uint64_t bit;    /* the highest in which the keys below differ; 0 in a leaf */
    union {
        uint64_t time;
        Knowledge *sides[2];
    };
};

static uint64_t above(uint64_t key, uint64_t bit)
{
    return key & ~(bit | (bit - 1));
}

static Knowledge *retain(Knowledge *node)
{
    atomic_fetch_add_explicit(&node->references, 1, memory_order_relaxed);
    return node;
}

static void release(Knowledge *node)
{
    if (!node || atomic_fetch_sub(&node->references, 1) != 1)
        return;
    if (node->bit) {
        release(node->sides[0]);
        release(node->sides[1]);
    }
    free(node);
}

/* Takes both sides over. */
static Knowledge *branch(uint64_t prefix, uint64_t bit, Knowledge *low, Knowledge *high)
{
    Knowledge *node = alloc_resize(NULL, 1, sizeof *node);
    *node = (Knowledge){1, prefix, bit, .sides = {low, high}};
    return node;
}

static bool spans(const Knowledge *outer, const Knowledge *inner)
{
    return outer->bit > inner->bit && above(inner->prefix, outer->bit) == outer->prefix;
}

/* A new reference. It is one of the two, and `b` if it can be, unless each adds to the other. */
static Knowledge *joined(Knowledge *a, Knowledge *b)
{
    if (!a || !b || a == b)
        return retain(b ? b : a);
    const bool alike = a->bit == b->bit && a->prefix == b->prefix;
    if (alike && !a->bit)
        return retain(a->time > b->time ? a : b);
    if (!alike && !spans(a, b) && !spans(b, a)) {
        const uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll(a->prefix ^ b->prefix));
        const bool a_is_high = a->prefix & bit;
        return branch(above(a->prefix, bit), bit, retain(a_is_high ? b : a), retain(a_is_high ? a : b));
    }
    Knowledge *outer = b->bit >= a->bit ? b : a, *sides[2];
    for (size_t side = 0; side < 2; side++) {
        Knowledge *of_a = a->bit == outer->bit ? a->sides[side] : !(a->prefix & outer->bit) == !side ? a : NULL;
        Knowledge *of_b = b->bit == outer->bit ? b->sides[side] : !(b->prefix & outer->bit) == !side ? b : NULL;
        sides[side] = joined(of_a, of_b);
    }
    if (alike && (sides[0] != b->sides[0] || sides[1] != b->sides[1]))
        outer = a;
    if (sides[0] != outer->sides[0] || sides[1] != outer->sides[1])
        return branch(outer->prefix, outer->bit, sides[0], sides[1]);
    release(sides[0]);
    release(sides[1]);
    return retain(outer);
}

uint64_t knowledge_time(const Knowledge *knowledge, uint64_t key)
{
    while (knowledge && knowledge->bit)
        knowledge = knowledge->sides[(key & knowledge->bit) != 0];
    return knowledge && knowledge->prefix == key ? knowledge->time : 0;
}

void knowledge_join(Knowledge **knowledge, Knowledge *other)
{
    if (!other || other == *knowledge)
        return;
    Knowledge *before = *knowledge;
    *knowledge = joined(before, other);
    release(before);
}

void knowledge_add(Knowledge **knowledge, uint64_t key, uint64_t time)
{
    if (knowledge_time(*knowledge, key) >= time)
        return;
    Knowledge *leaf = alloc_resize(NULL, 1, sizeof *leaf);
    *leaf = (Knowledge){1, key, 0, .time = time};
    knowledge_join(knowledge, leaf);
    release(leaf);
}

void knowledge_drop(Knowledge **knowledge)
{
    release(*knowledge);
    *knowledge = NULL;
}
