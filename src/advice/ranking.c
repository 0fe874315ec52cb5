/* The one list that the findings of kernels and of the timeline share. */
#include <math.h>
#include <string.h>

#include "advice/advice.h"
#include "advice/hints.h"
#include "base/map.h"
#include "base/text.h"

void advice_add(Advice *advice, const Finding *finding)
{
    Finding copy = *finding;
    copy.evidence = arena_string(&advice->arena, finding->evidence, strlen(finding->evidence));
    copy.fix = arena_string(&advice->arena, finding->fix, strlen(finding->fix));
    if (copy.joint.speedup == 0)
        copy.joint = copy.own;
    if (copy.place.source && line_silences(copy.place, copy.rule))
        VEC_PUSH(advice->silenced, copy);
    else
        VEC_PUSH(advice->findings, copy);
}

/* Findings of equal or unknown worth keep their order, which `leader` holds during the sort. */
static int by_worth(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    const double a_ns = fmax(a->joint.saved_ns, 0), b_ns = fmax(b->joint.saved_ns, 0); /* NaN becomes 0 */
    if (a->minor != b->minor)
        return a->minor ? 1 : -1;
    if (a_ns != b_ns)
        return a_ns < b_ns ? 1 : -1;
    return a->leader < b->leader ? -1 : 1;
}

static void link_leaders(Advice *advice)
{
    Map leaders = {0};
    Text key = {0};
    VEC_EACH (finding, advice->findings) {
        finding->leader = finding;
        if (!finding->entry)
            continue;
        text_clear(&key);
        text_printf(&key, "%u %s %s", finding->kernel->index, finding->rule, finding->fix);
        uint64_t *position = map_entry(&leaders, key.bytes, key.length);
        if (!*position)
            *position = (uint64_t)(finding - advice->findings.items) + 1;
        finding->leader = &advice->findings.items[*position - 1];
    }
    text_free(&key);
    map_free(&leaders);
}

void advice_rank(Advice *advice)
{
    VEC_EACH (finding, advice->findings)
        finding->leader = finding;
    if (advice->findings.count)
        qsort(advice->findings.items, advice->findings.count, sizeof(Finding), by_worth);
    link_leaders(advice);
    VEC_EACH (finding, advice->silenced)
        finding->leader = finding;
}

void advice_free(Advice *advice)
{
    VEC_FREE(advice->findings);
    VEC_FREE(advice->silenced);
    arena_free(&advice->arena);
}
