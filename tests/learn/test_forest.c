#include <math.h>

#include "learn/forest.h"
#include "learn/random.h"
#include "learn/weights.h"
#include "support/check.h"

enum { EXAMPLES = 400, WIDTH = 4 };

typedef struct Table {
    Fixed inputs[EXAMPLES][WIDTH];
    double answers[EXAMPLES];
} Table;

/* The last input is noise. */
static ForestData fill(Table *table, uint64_t seed)
{
    Random random = {seed};
    for (size_t i = 0; i < EXAMPLES; i++) {
        double x[WIDTH];
        for (size_t j = 0; j < WIDTH; j++)
            table->inputs[i][j] = fixed_of(x[j] = 2 * random_unit(&random) - 1);
        table->answers[i] = sin(3 * x[0]) + x[1] * x[1] + (x[2] > 0.2);
    }
    return (ForestData){EXAMPLES, WIDTH, &table->inputs[0][0], table->answers};
}

static double rms_error(const Forest *forest, const Table *table)
{
    double sum = 0;
    for (size_t i = 0; i < EXAMPLES; i++)
        sum += pow(forest_answer(forest, table->inputs[i]) - table->answers[i], 2);
    return sqrt(sum / EXAMPLES);
}

static void learns_a_function_and_gains_from_more_trees(void **state)
{
    (void)state;
    Table seen, unseen;
    const ForestData data = fill(&seen, 1);
    fill(&unseen, 2);
    Forest one = forest_grow(&data, &(ForestPlan){.trees = 1}), many = forest_grow(&data, &(ForestPlan){.trees = 50});
    assert_true(rms_error(&one, &seen) < 1.0 / FIXED_ONE);
    assert_true(rms_error(&many, &unseen) < 0.2); /* a constant has 0.9 */
    assert_true(rms_error(&many, &unseen) < 0.7 * rms_error(&one, &unseen));
    forest_free(&one);
    forest_free(&many);
}

static void leaves_keep_their_least_size(void **state)
{
    (void)state;
    Table table;
    const ForestData data = fill(&table, 3);
    Forest tree = forest_grow(&data, &(ForestPlan){.trees = 1, .least_leaf = 25});
    assert_in_range(tree.nodes.count, 7, 2 * EXAMPLES / 25 - 1);
    forest_free(&tree);
}

static void takes_the_mean_where_inputs_do_not_differ(void **state)
{
    (void)state;
    const Fixed inputs[] = {7, 7};
    Forest forest = forest_grow(&(ForestData){2, 1, inputs, (const double[]){1, 2}}, &(ForestPlan){.trees = 3});
    assert_true(forest_answer(&forest, inputs) == 1.5);
    forest_free(&forest);
    assert_true(forest_answer(&forest, inputs) == 0);
}

static void half_a_tree_does_not_link(void **state)
{
    (void)state;
    Forest forest = {0};
    for (int leaves = 0; leaves <= 2; leaves++) {
        VEC_PUSH(forest.nodes, (ForestNode){.input = leaves ? FOREST_LEAF : 0});
        assert_int_equal(forest_link(&forest), leaves == 2);
    }
    forest_free(&forest);
}

static void inputs_saturate(void **state)
{
    (void)state;
    assert_true(fixed_of(1e300) == INT16_MAX && fixed_of(-INFINITY) == INT16_MIN && fixed_of(NAN) == 0);
}

static void weights_ignore_outliers_and_stay_positive(void **state)
{
    (void)state;
    double terms[EXAMPLES][WIDTH], answers[EXAMPLES], weights[WIDTH];
    Random random = {4};
    for (size_t i = 0; i < EXAMPLES; i++) {
        const double large = 1e6 * random_unit(&random), harmful = random_unit(&random);
        memcpy(terms[i], (double[WIDTH]){1, large, harmful, 0}, sizeof terms[i]);
        answers[i] = (100 + 3e-4 * large - harmful) * (i % 20 ? 1 : 5);
    }
    weights_fit(&terms[0][0], answers, EXAMPLES, WIDTH, weights);
    assert_float_equal(weights[0], 100, 2);
    assert_float_equal(1e6 * weights[1], 300, 6);
    assert_true(weights[2] >= 0 && weights[2] < 1 && weights[3] == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(learns_a_function_and_gains_from_more_trees),
        cmocka_unit_test(leaves_keep_their_least_size),
        cmocka_unit_test(takes_the_mean_where_inputs_do_not_differ),
        cmocka_unit_test(half_a_tree_does_not_link),
        cmocka_unit_test(inputs_saturate),
        cmocka_unit_test(weights_ignore_outliers_and_stay_positive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
