/* lanewise occupancy */
#include "device/occupancy.h"

#include <math.h>

#include "base/alloc.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "report/json_out.h"

typedef struct Question {
    Device device;
    BlockNeeds needs;
    uint32_t blocks; /* of the grid; 0 unless given */
} Question;

typedef struct Answer {
    Occupancy occupancy;
    uint32_t allowed[LIMIT_BLOCKS + 1], blocks_per_wave;
    double waves; /* NaN without a grid, or if the block cannot launch */
    OccupancyPoint best;
} Answer;

static const struct {
    const char *key, *heading;
} axes[AXIS_COUNT] = {
    [AXIS_THREADS] = {"threads", "By threads per block:"},
    [AXIS_REGISTERS] = {"registers", "By registers per thread, up to:"},
    [AXIS_SHARED] = {"shared_bytes", "By shared bytes per block, up to:"},
};

static Answer answer_of(const Question *question)
{
    const Device *device = &question->device;
    const uint32_t threads = question->needs.of[AXIS_THREADS], registers = question->needs.of[AXIS_REGISTERS],
                   shared_bytes = question->needs.of[AXIS_SHARED];
    Answer answer = {.occupancy = occupancy_of(device, threads, registers, shared_bytes),
                     .best = occupancy_best_block(device, registers, shared_bytes)};
    for (OccupancyLimit limit = LIMIT_WARPS; limit <= LIMIT_BLOCKS; limit++)
        answer.allowed[limit] = occupancy_allowed(device, limit, threads, registers, shared_bytes);
    answer.blocks_per_wave = answer.occupancy.blocks_per_sm * device->multiprocessors;
    answer.waves = question->blocks && answer.blocks_per_wave ? (double)question->blocks / answer.blocks_per_wave : NAN;
    return answer;
}

static json_t *curve_json(const Question *question, OccupancyAxis axis)
{
    const OccupancyCurve curve = occupancy_curve(&question->device, question->needs, axis);
    json_t *points = json_array();
    for (const OccupancyPoint *point = curve.points; point < curve.points + curve.count; point++)
        json_array_append_new(
            points, json_pack("{si sf}", axes[axis].key, (int)point->value, "theoretical", point->theoretical));
    return points;
}

static json_t *answer_json(const Question *question, const Answer *answer)
{
    json_t *limits = json_object(), *curves = json_object();
    for (OccupancyLimit limit = LIMIT_WARPS; limit <= LIMIT_BLOCKS; limit++)
        json_object_set_new(limits, occupancy_limit_name(limit),
                            answer->allowed[limit] == UINT32_MAX ? json_null() : json_integer(answer->allowed[limit]));
    for (OccupancyAxis axis = 0; axis < AXIS_COUNT; axis++)
        json_object_set_new(curves, axes[axis].key, curve_json(question, axis));
    return json_pack("{so sf si ss so si so so so}", "gpu", json_out_string(question->device.name), "theoretical",
                     answer->occupancy.theoretical, "blocks_per_sm", (int)answer->occupancy.blocks_per_sm, "limit",
                     occupancy_limit_name(answer->occupancy.limit), "limits", limits, "blocks_per_wave",
                     (int)answer->blocks_per_wave, "waves", json_out_number(answer->waves), "best_threads",
                     answer->best.value ? json_integer(answer->best.value) : json_null(), "curves", curves);
}

static void print_curve(const Question *question, OccupancyAxis axis)
{
    enum { PER_LINE = 6 };
    const OccupancyCurve curve = occupancy_curve(&question->device, question->needs, axis);
    printf("\n%s", axes[axis].heading);
    for (uint32_t i = 0; i < curve.count; i++)
        printf("%s%7u %3.0f%%", i % PER_LINE ? " " : "\n", curve.points[i].value, 100 * curve.points[i].theoretical);
    putchar('\n');
}

static void print_answer(const Question *question, const Answer *answer)
{
    const Occupancy *occupancy = &answer->occupancy;
    const uint32_t *needs = question->needs.of;
    printf("%s: %u threads, %u registers, %u bytes of shared memory\n", question->device.name, needs[AXIS_THREADS],
           needs[AXIS_REGISTERS], needs[AXIS_SHARED]);
    if (occupancy->blocks_per_sm)
        printf("Occupancy is %.4g%%, limited by %s. Blocks: %u per multiprocessor, %u per wave.\n",
               100 * occupancy->theoretical, occupancy_limit_name(occupancy->limit), occupancy->blocks_per_sm,
               answer->blocks_per_wave);
    else
        printf("Such a block cannot launch: it is over the limit on %s.\n", occupancy_limit_name(occupancy->limit));
    if (occupancy->blocks_per_sm && needs[AXIS_SHARED] > DEVICE_SHARED_PER_BLOCK)
        puts("Over 48 KiB, shared memory must be dynamic and allowed by cudaFuncSetAttribute.");
    if (!isnan(answer->waves))
        printf("Waves: %.2f. The last has %u of %u blocks.\n", answer->waves,
               (question->blocks - 1) % answer->blocks_per_wave + 1, answer->blocks_per_wave);
    if (answer->best.value)
        printf("The best block size is %u threads, at %.4g%%%s.\n", answer->best.value, 100 * answer->best.theoretical,
               answer->best.theoretical > occupancy->theoretical ? "" : ", which this one equals");
    puts("\nBlocks per multiprocessor that each limit allows:");
    for (OccupancyLimit limit = LIMIT_WARPS; limit <= LIMIT_BLOCKS; limit++)
        if (answer->allowed[limit] != UINT32_MAX)
            printf("  %-10s %u\n", occupancy_limit_name(limit), answer->allowed[limit]);
    for (OccupancyAxis axis = 0; axis < AXIS_COUNT; axis++)
        print_curve(question, axis);
}

int command_occupancy(int argc, char **argv)
{
    const char *gpu = DEVICE_DEFAULT;
    int as_json = 0;
    Question question = {.needs.of[AXIS_REGISTERS] = UINT32_MAX};
    const Option options[] = {
        {.name = "gpu",
         .argument = "NAME",
         .help = "a name from `lanewise device --list`; " DEVICE_DEFAULT " by default",
         .text = &gpu},
        {.name = "threads",
         .argument = "N",
         .help = "threads per block",
         .number = &question.needs.of[AXIS_THREADS],
         .least = 1,
         .most = DEVICE_THREADS_PER_BLOCK},
        {.name = "registers",
         .argument = "N",
         .help = "registers per thread",
         .number = &question.needs.of[AXIS_REGISTERS],
         .most = OCCUPANCY_MOST_REGISTERS},
        {.name = "shared",
         .argument = "BYTES",
         .help = "shared memory per block, static plus dynamic",
         .number = &question.needs.of[AXIS_SHARED],
         .most = INT32_MAX},
        {.name = "blocks",
         .argument = "N",
         .help = "blocks in the grid, to count its waves",
         .number = &question.blocks,
         .least = 1,
         .most = UINT32_MAX},
        {.name = "format", .argument = "text|json", .help = "text by default", .choice = &as_json},
    };
    const Usage usage = {.synopsis = "occupancy --gpu NAME --threads N --registers N [OPTION...]",
                         .description =
                             "Works out how many blocks a multiprocessor holds at once, and what limits them.",
                         .examples = "lanewise occupancy --gpu t4 --threads 256 --registers 72\n"
                                     "lanewise occupancy --threads 128 --registers 40 --shared 16384 --blocks 4096\n",
                         .options = options,
                         .option_count = COUNT_OF(options)};
    const Operands operands = options_parse(&usage, argc, argv);
    if (operands.count)
        return usage_error(&usage, "\"%s\" is not an option", operands.words[0]);
    if (!question.needs.of[AXIS_THREADS] || question.needs.of[AXIS_REGISTERS] == UINT32_MAX)
        return usage_error(&usage,
                           "both --threads and --registers are needed (`lanewise inspect` shows a kernel's registers)");
    Error error;
    if (!device_find(gpu, &question.device, &error))
        return cli_fail(&error);
    const Answer answer = answer_of(&question);
    if (as_json)
        return json_out_print(answer_json(&question, &answer), stdout, &error) ? 0 : cli_fail(&error);
    print_answer(&question, &answer);
    return 0;
}
