#include "learn/forest.h"

#include <math.h>

#include "learn/random.h"

Fixed fixed_of(double value)
{
    return (Fixed)(isnan(value) ? 0 : fmax(INT16_MIN, fmin(round(value * FIXED_ONE), INT16_MAX)));
}

typedef struct Grower {
    const ForestData *data;
    uint32_t least_leaf;
    Random random;
    Forest forest;
} Grower;

/* The examples that reach a node. */
typedef struct Group {
    uint32_t *examples;
    size_t count;
} Group;

typedef struct Cut {
    uint8_t input;
    Fixed level;
    double score; /* the fall in squared error, plus what is the same for all cuts; negative if it is no cut */
} Cut;

static Fixed input_of(const ForestData *data, uint32_t example, size_t input)
{
    return data->inputs[example * data->width + input];
}

/* At a random level between the group's least and greatest. */
static Cut draw_cut(Grower *grower, Group group, uint8_t input, double total)
{
    const ForestData *data = grower->data;
    int least = INT16_MAX, greatest = INT16_MIN;
    for (size_t i = 0; i < group.count; i++) {
        least = MIN_OF(least, input_of(data, group.examples[i], input));
        greatest = MAX_OF(greatest, input_of(data, group.examples[i], input));
    }
    Cut cut = {.input = input, .score = -1};
    if (least == greatest)
        return cut;
    cut.level = (Fixed)(least + (int)random_below(&grower->random, (size_t)(greatest - least)));
    size_t lower = 0;
    double sum = 0;
    for (size_t i = 0; i < group.count; i++) {
        const bool is_lower = input_of(data, group.examples[i], input) <= cut.level;
        lower += is_lower;
        sum += is_lower ? data->answers[group.examples[i]] : 0;
    }
    const size_t upper = group.count - lower;
    if (MIN_OF(lower, upper) >= grower->least_leaf)
        cut.score = sum * sum / (double)lower + (total - sum) * (total - sum) / (double)upper;
    return cut;
}

/* Moves the lower side to the front, and returns its size. */
static size_t partition(const ForestData *data, Group group, Cut cut)
{
    size_t lower = 0;
    for (size_t i = 0; i < group.count; i++) {
        const uint32_t example = group.examples[i];
        if (input_of(data, example, cut.input) <= cut.level) {
            group.examples[i] = group.examples[lower];
            group.examples[lower++] = example;
        }
    }
    return lower;
}

static void grow(Grower *grower, Group group)
{
    const ForestData *data = grower->data;
    double total = 0;
    bool all_same = true;
    for (size_t i = 0; i < group.count; i++) {
        total += data->answers[group.examples[i]];
        all_same &= data->answers[group.examples[i]] == data->answers[group.examples[0]];
    }
    Cut best = {FOREST_LEAF, fixed_of(total / (double)group.count), -1};
    for (uint8_t input = 0; input < data->width && !all_same && group.count / 2 >= grower->least_leaf; input++) {
        const Cut cut = draw_cut(grower, group, input, total);
        if (cut.score > best.score)
            best = cut;
    }
    VEC_PUSH(grower->forest.nodes, (ForestNode){.input = best.input, .level = best.level});
    if (best.input == FOREST_LEAF)
        return;
    const size_t lower = partition(data, group, best);
    grow(grower, (Group){group.examples, lower});
    grow(grower, (Group){group.examples + lower, group.count - lower});
}

Forest forest_grow(const ForestData *data, const ForestPlan *plan)
{
    Grower grower = {.data = data, .least_leaf = MAX_OF(plan->least_leaf, 1), .random = {plan->seed}};
    const Group all = {alloc_zeroed(data->count, sizeof *all.examples), data->count};
    for (uint32_t i = 0; i < all.count; i++)
        all.examples[i] = i;
    for (uint32_t tree = 0; tree < plan->trees; tree++)
        grow(&grower, all);
    free(all.examples);
    forest_link(&grower.forest);
    return grower.forest;
}

bool forest_link(Forest *forest)
{
    VEC(uint32_t) waiting = {0}; /* branches whose upper side is yet to come */
    ForestNode *nodes = forest->nodes.items;
    forest->roots.count = 0;
    bool after_leaf = true;
    for (uint32_t at = 0; at < forest->nodes.count; at++) {
        if (after_leaf && waiting.count)
            nodes[waiting.items[--waiting.count]].upper = at;
        else if (after_leaf)
            VEC_PUSH(forest->roots, at);
        after_leaf = nodes[at].input == FOREST_LEAF;
        if (!after_leaf)
            VEC_PUSH(waiting, at);
    }
    const bool whole = !waiting.count && after_leaf;
    VEC_FREE(waiting);
    return whole;
}

double forest_answer(const Forest *forest, const Fixed *inputs)
{
    double sum = 0;
    VEC_EACH (root, forest->roots) {
        const ForestNode *node = &forest->nodes.items[*root];
        while (node->input != FOREST_LEAF)
            node = inputs[node->input] > node->level ? &forest->nodes.items[node->upper] : node + 1;
        sum += node->level;
    }
    return sum / FIXED_ONE / (double)MAX_OF(forest->roots.count, 1);
}

void forest_free(Forest *forest)
{
    VEC_FREE(forest->nodes);
    VEC_FREE(forest->roots);
}
