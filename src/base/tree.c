#include "base/tree.h"

#include <search.h>

static _Thread_local struct {
    void (*visit)(void *item, void *closure);
    void *closure;
} walk;

static void step(const void *node, VISIT order, int depth)
{
    (void)depth;
    if (order == postorder || order == leaf)
        walk.visit(*(void *const *)node, walk.closure);
}

void tree_visit(const void *root, void (*visit)(void *item, void *closure), void *closure)
{
    walk.visit = visit;
    walk.closure = closure;
    twalk(root, step);
}
