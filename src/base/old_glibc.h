/* What glibc gained in 2.30. With an older one, the build puts this ahead of every file. */
#pragma once

#include <search.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

typedef struct TreeWalk {
    void (*action)(const void *node, VISIT visit, void *closure);
    void *closure;
} TreeWalk;

static inline TreeWalk *tree_walk(void)
{
    static _Thread_local TreeWalk walk;
    return &walk;
}

static inline void tree_walk_step(const void *node, VISIT visit, int depth)
{
    (void)depth;
    tree_walk()->action(node, visit, tree_walk()->closure);
}

static inline void twalk_r(const void *root, void (*action)(const void *node, VISIT visit, void *closure),
                           void *closure)
{
    *tree_walk() = (TreeWalk){action, closure};
    twalk(root, tree_walk_step);
}
