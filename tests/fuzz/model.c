#include "model/model.h"
#include "fuzz/targets.h"
#include "learn/trained.h"

/* The format's FNV-1a, in place of the last four bytes. */
static void seal(Text *model)
{
    uint32_t sum = 2166136261u;
    if (model->length < sizeof sum)
        return;
    model->length -= sizeof sum;
    for (size_t i = 0; i < model->length; i++)
        sum = (sum ^ (uint8_t)model->bytes[i]) * 16777619u;
    text_append(model, &sum, sizeof sum);
}

bool fuzz_model(const uint8_t *bytes, size_t size)
{
    Text model = {0};
    text_append(&model, bytes, size);
    seal(&model);
    Trained trained;
    const bool accepted = trained_parse(model.bytes, model.length, &trained, &(Error){0});
    for (Subject subject = 0; accepted && subject < SUBJECT_COUNT; subject++) {
        learner_sum(&trained.learners[subject], &(Facts){0});
        learner_factor(&trained.learners[subject], &(Facts){0});
    }
    trained_free(&trained);
    text_free(&model);
    return accepted;
}

Text fuzz_sample_model(void)
{
    static const ForestNode tree[] = {{.input = 0, .level = 9}, {.input = FOREST_LEAF}, {.input = FOREST_LEAF}};
    Trained trained = {.model_revision = MODEL_REVISION};
    for (Learner *learner = trained.learners; learner < trained.learners + SUBJECT_COUNT; learner++) {
        VEC_PUSH(learner->terms, (Term){FACT_one, 1});
        VEC_PUSH(learner->inputs, FACT_one);
        for (size_t i = 0; i < 2 * COUNT_OF(tree); i++)
            VEC_PUSH(learner->forest.nodes, tree[i % COUNT_OF(tree)]);
    }
    Text bytes = {0};
    trained_print(&trained, &bytes);
    trained_free(&trained);
    return bytes;
}
