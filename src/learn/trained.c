#include "learn/trained.h"

#include <math.h>

enum { FORMAT = 1, NODE_BYTES = 3 };

static const char MAGIC[] = "lanewise model\n";

/* FNV-1a. It is part of the format, so it cannot be a hash that may change. */
static uint32_t checksum(const char *bytes, size_t length)
{
    uint32_t sum = 2166136261u;
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ (uint8_t)bytes[i]) * 16777619u;
    return sum;
}

static void put(Text *bytes, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        text_append(bytes, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

static void put_real(Text *bytes, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put(bytes, bits, sizeof bits);
}

static void put_fact(Text *bytes, Fact fact)
{
    text_append(bytes, fact_name(fact), strlen(fact_name(fact)) + 1);
}

static void put_accuracy(Text *bytes, Accuracy accuracy)
{
    put_real(bytes, accuracy.low);
    put_real(bytes, accuracy.high);
    put_real(bytes, accuracy.median_error);
}

static void put_learner(Text *bytes, const Learner *learner)
{
    put_accuracy(bytes, learner->sum_accuracy);
    put_accuracy(bytes, learner->accuracy);
    put(bytes, learner->terms.count, 1);
    VEC_EACH (term, learner->terms) {
        put_fact(bytes, term->fact);
        put_real(bytes, term->weight);
    }
    put(bytes, learner->inputs.count, 1);
    VEC_EACH (fact, learner->inputs)
        put_fact(bytes, *fact);
    put(bytes, learner->forest.nodes.count, 4);
    VEC_EACH (node, learner->forest.nodes)
        put(bytes, node->input | (uint32_t)(uint16_t)node->level << 8, NODE_BYTES);
}

void trained_print(const Trained *trained, Text *bytes)
{
    text_clear(bytes);
    text_add(bytes, MAGIC);
    put(bytes, FORMAT, 4);
    put(bytes, trained->model_revision, 4);
    put_real(bytes, trained->idle_w);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        put_learner(bytes, &trained->learners[subject]);
    put(bytes, checksum(bytes->bytes, bytes->length), 4);
}

/* After a fault it reads zeros. */
typedef struct Reader {
    const char *at, *end;
    bool faulty;
    const char *unknown_fact;
} Reader;

static uint64_t take(Reader *reader, unsigned size)
{
    uint64_t value = 0;
    reader->faulty |= reader->end - reader->at < size;
    for (unsigned i = 0; i < size && !reader->faulty; i++)
        value |= (uint64_t)(uint8_t)*reader->at++ << 8 * i;
    return value;
}

static double take_real(Reader *reader)
{
    const uint64_t bits = take(reader, sizeof bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    reader->faulty |= !isfinite(value) || value < 0;
    return value;
}

static Fact take_fact(Reader *reader)
{
    const char *name = reader->at;
    while (take(reader, 1))
        continue;
    for (Fact fact = 0; fact < FACT_COUNT && !reader->faulty; fact++)
        if (strcmp(name, fact_name(fact)) == 0)
            return fact;
    if (!reader->faulty)
        reader->unknown_fact = name;
    return FACT_one;
}

static void take_accuracy(Reader *reader, Accuracy *accuracy)
{
    accuracy->low = take_real(reader);
    accuracy->high = take_real(reader);
    accuracy->median_error = take_real(reader);
}

static void take_forest(Reader *reader, size_t inputs, Forest *forest)
{
    const size_t count = take(reader, 4);
    reader->faulty |= count > (size_t)(reader->end - reader->at) / NODE_BYTES;
    for (size_t i = 0; i < count && !reader->faulty; i++) {
        const uint64_t bits = take(reader, NODE_BYTES);
        const ForestNode node = {.input = (uint8_t)bits, .level = (Fixed)(bits >> 8)};
        reader->faulty |= node.input != FOREST_LEAF && node.input >= inputs;
        VEC_PUSH(forest->nodes, node);
    }
    reader->faulty |= !forest_link(forest);
}

static void take_learner(Reader *reader, Learner *learner)
{
    take_accuracy(reader, &learner->sum_accuracy);
    take_accuracy(reader, &learner->accuracy);
    for (uint64_t left = take(reader, 1); left; left--) {
        const Fact fact = take_fact(reader);
        VEC_PUSH(learner->terms, (Term){fact, take_real(reader)});
    }
    for (uint64_t left = take(reader, 1); left; left--)
        VEC_PUSH(learner->inputs, take_fact(reader));
    take_forest(reader, learner->inputs.count, &learner->forest);
}

bool trained_parse(const char *bytes, size_t length, Trained *trained, Error *error)
{
    *trained = (Trained){0};
    if (length < strlen(MAGIC) || memcmp(bytes, MAGIC, strlen(MAGIC)) != 0)
        return error_set(error, "it is not a model that `lanewise train` made");
    Reader reader = {.at = bytes + strlen(MAGIC), .end = bytes + length};
    const uint64_t format = take(&reader, 4);
    if (format > FORMAT)
        return error_set(error, "its format %u is from a newer lanewise; this one reads %d", (unsigned)format, FORMAT);
    trained->model_revision = (uint32_t)take(&reader, 4);
    trained->idle_w = take_real(&reader);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        take_learner(&reader, &trained->learners[subject]);
    const uint32_t sum = checksum(bytes, (size_t)(reader.at - bytes));
    if (take(&reader, 4) != sum || reader.faulty || reader.at != reader.end)
        return error_set(error, "it is damaged or cut short; remove it, or run `lanewise train` again");
    return !reader.unknown_fact ||
           error_set(error, "it is from a newer lanewise, and needs the feature \"%.40s\"", reader.unknown_fact);
}

void trained_free(Trained *trained)
{
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        learner_free(&trained->learners[subject]);
}
