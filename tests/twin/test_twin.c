/* Each twin runs on the executor, and must give the executor's own counts for the original. */
#include <stdio.h>

#include "base/file.h"
#include "exec/exec.h"
#include "ptx/parse.h"
#include "support/check.h"
#include "toolchain/toolchain.h"
#include "twin/twin.h"

enum { WORDS = 1 << 17, SIDE = 32 };

typedef struct Bench {
    Device device;
    ExecMemory *memory;
    uint32_t *in, *out, input_limit;
    const PtxModule *ptx;
    ExecModule *module; /* the original's */
} Bench;

/* What a launch left behind. */
typedef struct Outcome {
    ExecResult result;
    Text memory;
} Outcome;

static PtxModule *parse(const Text *text)
{
    Error error;
    PtxModule *module = ptx_parse(text->bytes, text->length, &error);
    if (!module)
        fail_msg("%s", error.message);
    return module;
}

static ExecModule *load(const Bench *bench, const PtxModule *ptx)
{
    Error error;
    ExecModule *module = exec_module_load(ptx, &bench->device, bench->memory, NULL, &error);
    if (!module)
        fail_msg("%s", error.message);
    return module;
}

/* Variables get other values than their initialisers, so that a twin's own copies would not do. */
static void reset_memory(const Bench *bench)
{
    for (uint32_t i = 0; i < WORDS; i++)
        bench->in[i] = ((i + 1) * 2654435761u >> 9) % bench->input_limit;
    memset(bench->out, 0, WORDS * sizeof *bench->out);
    static const char *const names[] = {"visits", "total", "strides"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const PtxVariable *variable = ptx_find_variable(bench->ptx, names[i]);
        for (uint32_t word = 0; variable && word < variable->size / 4; word++)
            ((uint32_t *)exec_variable_address(bench->module, variable))[word] = 3 + word;
    }
}

static Text memory_contents(const Bench *bench)
{
    Text contents = {0};
    text_append(&contents, bench->out, WORDS * sizeof *bench->out);
    const PtxVariable *visits = ptx_find_variable(bench->ptx, "visits");
    if (visits)
        text_append(&contents, exec_variable_address(bench->module, visits), visits->size);
    return contents;
}

static void shape_launch(const Bench *bench, const char *name, ExecLaunch *launch)
{
    launch->grid = (Dim3){3, 1, 1};
    if (ptx_find_function(bench->ptx, "uneven_loops")) {
        launch->block = (Dim3){string_starts_with(name, "whole_") ? 64 : 80, 1, 1};
    } else if (ptx_find_function(bench->ptx, "bare_return")) {
        launch->grid = (Dim3){1, 1, 1};
        launch->block = (Dim3){240, 1, 1};
    } else if (string_starts_with(name, "matmul") || strcmp(name, "julia") == 0) {
        launch->grid = (Dim3){2, 2, 1};
        launch->block = (Dim3){SIDE / 2, SIDE / 2, 1};
    } else if (string_starts_with(name, "transpose")) {
        launch->grid = (Dim3){1, 1, 1};
        launch->block = (Dim3){SIDE, SIDE, 1};
    } else {
        launch->block = (Dim3){256, 1, 1};
    }
}

/* The last pointer is the output, the others are the input, and any integer is SIDE. */
static Outcome launch(const Bench *bench, const PtxFunction *original, ExecModule *module, const PtxFunction *entry)
{
    uint64_t parameters[8] = {0};
    for (uint32_t i = 0; i < original->parameter_count; i++) {
        const bool is_last_pointer = i + 1 == original->parameter_count || original->parameters[i + 1]->size != 8;
        parameters[i] =
            original->parameters[i]->size != 8 ? SIDE : (uintptr_t)(is_last_pointer ? bench->out : bench->in);
    }
    Error error;
    ExecKernel *kernel = exec_kernel(module, entry, &error);
    if (!kernel)
        fail_msg("%s: %s", original->name, error.message);
    ExecLaunch settings = {.parameters = parameters};
    shape_launch(bench, original->name, &settings);
    Outcome outcome = {0};
    exec_launch(kernel, &settings, &outcome.result);
    if (outcome.result.status != EXEC_OK)
        fail_msg("%s: %s", original->name, outcome.result.error.message);
    outcome.memory = memory_contents(bench);
    return outcome;
}

static void outcome_free(Outcome *outcome)
{
    exec_result_free(&outcome->result);
    text_free(&outcome->memory);
}

static Outcome run_twin(const Bench *bench, const PtxFunction *original, const Twin *twin, CountSet *counts)
{
    PtxModule *ptx = parse(&twin->ptx);
    ExecModule *module = load(bench, ptx);
    reset_memory(bench);
    uint64_t *buffer = exec_variable_address(module, ptx_find_variable(ptx, TWIN_BUFFER));
    for (size_t i = 0; i < twin->bound.count; i++)
        buffer[TWIN_ADDRESS_WORD + i] = (uintptr_t)exec_variable_address(bench->module, twin->bound.items[i]);
    VEC_EACH (variable, twin->copied)
        memcpy(exec_variable_address(module, ptx_find_variable(ptx, (*variable)->name)),
               exec_variable_address(bench->module, *variable), (*variable)->size);
    const Outcome outcome = launch(bench, original, module, ptx_find_function(ptx, TWIN_KERNEL));
    assert_int_equal(buffer[TWIN_STOP_WORD], TWIN_RUNNING);
    ExecLaunch shape;
    shape_launch(bench, original->name, &shape);
    twin_read(twin, buffer, shape.grid, shape.block, counts);
    exec_module_unload(module);
    ptx_module_free(ptx);
    return outcome;
}

static void describe(const Bench *bench, const CountRow *row, Text *text)
{
    uint64_t fields[sizeof row->counts / sizeof(uint64_t)];
    memcpy(fields, &row->counts, sizeof fields);
    const PtxInsn *insn = &bench->ptx->insns[row->insn];
    text_printf(text, "\nPTX line %u, %s:", insn->ptx_line, insn->mnemonic);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        text_printf(text, " %llu", (unsigned long long)fields[i]);
}

static void compare_counts(const Bench *bench, const char *name, const CountSet *expected, const CountSet *got)
{
    assert_true(expected->rows.count > 0);
    for (size_t i = 0; i < MIN_OF(expected->rows.count, got->rows.count); i++) {
        const CountRow *wanted = &expected->rows.items[i], *row = &got->rows.items[i];
        if (wanted->insn == row->insn && memcmp(&wanted->counts, &row->counts, sizeof row->counts) == 0)
            continue;
        Text text = {0};
        describe(bench, wanted, &text);
        describe(bench, row, &text);
        fail_msg("%s: the executor's counts, then the twin's:%s", name, text.bytes);
    }
    assert_int_equal(got->rows.count, expected->rows.count);
}

/* Requests may tie for the most waste, so only that must be the same. The twin's cost comes from its addresses. */
static void compare_samples(const Bench *bench, const char *name, const CountSet *expected, const CountSet *got)
{
    assert_int_equal(got->samples.count, expected->samples.count);
    for (size_t i = 0; i < got->samples.count; i++) {
        const AccessSample *wanted = &expected->samples.items[i], *sample = &got->samples.items[i];
        if (sample->insn != wanted->insn || sample->space != wanted->space || sample->size != wanted->size ||
            sample->cost - sample->ideal != wanted->cost - wanted->ideal)
            fail_msg("%s: the sample of PTX line %u costs %u/%u, not %u/%u", name,
                     bench->ptx->insns[wanted->insn].ptx_line, sample->cost, sample->ideal, wanted->cost,
                     wanted->ideal);
    }
}

static void check_twin(const Bench *bench, const PtxFunction *kernel, const Outcome *expected, TwinOptions options)
{
    Error error;
    Twin *twin = twin_create(bench->ptx, kernel, &options, &error);
    if (!twin)
        fail_msg("%s: %s", kernel->name, error.message);
    char name[128];
    snprintf(name, sizeof name, "%s in mode %d", kernel->name, options.mode);
    CountSet counts = {0};
    Outcome outcome = run_twin(bench, kernel, twin, &counts);
    compare_counts(bench, name, &expected->result.counts, &counts);
    compare_samples(bench, name, &expected->result.counts, &counts);

    reset_memory(bench);
    Text untouched = memory_contents(bench);
    const Text *memory = options.mode == TWIN_DRY ? &untouched : &expected->memory;
    if (memcmp(outcome.memory.bytes, memory->bytes, memory->length) != 0)
        fail_msg("%s leaves other memory contents", name);
    assert_string_equal(text_string(&outcome.result.output),
                        options.mode == TWIN_STAND_IN ? text_string(&expected->result.output) : "");
    text_free(&untouched);
    count_set_free(&counts);
    outcome_free(&outcome);
    twin_free(twin);
}

static void check_kernel(const Bench *bench, const PtxFunction *kernel)
{
    reset_memory(bench);
    Outcome expected = launch(bench, kernel, bench->module, kernel);
    TwinTraits traits;
    Error error;
    if (!twin_survey(bench->ptx, kernel, &traits, &error))
        fail_msg("%s: %s", kernel->name, error.message);
    check_twin(bench, kernel, &expected, (TwinOptions){TWIN_REHEARSAL, 90, 128, 24, 1000, SAMPLING_GRID});
    check_twin(bench, kernel, &expected, (TwinOptions){TWIN_STAND_IN, bench->ptx->sm, 0, 0, 0, SAMPLING_GRID});
    if (traits.runs_dry)
        check_twin(bench, kernel, &expected, (TwinOptions){TWIN_DRY, 90, 64, 8, 3, SAMPLING_GRID});
    outcome_free(&expected);
}

static PtxModule *read_module(const char *path)
{
    Text text = {0};
    Error error;
    assert_true(file_read(path, SIZE_MAX, &text, &error));
    PtxModule *ptx = parse(&text);
    text_free(&text);
    return ptx;
}

static void check_module(const char *path, unsigned least_kernels, uint32_t input_limit)
{
    const size_t size = WORDS * sizeof(uint32_t);
    PtxModule *ptx = read_module(path);
    Bench bench = {.memory = exec_memory_create(), .in = alloc_aligned(size), .out = alloc_aligned(size), .ptx = ptx};
    bench.input_limit = input_limit;
    Error error;
    assert_true(device_find("h100", &bench.device, &error));
    exec_memory_map(bench.memory, bench.in, size);
    exec_memory_map(bench.memory, bench.out, size);
    bench.module = load(&bench, ptx);
    unsigned kernels = 0;
    for (uint32_t i = 0; i < ptx->function_count; i++)
        if (ptx->functions[i]->is_kernel) {
            check_kernel(&bench, ptx->functions[i]);
            kernels++;
        }
    assert_true(kernels >= least_kernels);
    exec_module_unload(bench.module);
    exec_memory_destroy(bench.memory);
    ptx_module_free(ptx);
    free(bench.in);
    free(bench.out);
}

static void twins_of_the_patterns_count_as_the_executor_does(void **state)
{
    (void)state;
    check_module(PROGRAM_DIR "/twin_patterns.ptx", 39, UINT32_MAX);
}

static void twins_of_hard_kernels_do(void **state)
{
    (void)state;
    check_module(PROGRAM_DIR "/twin_hard.ptx", 18, UINT32_MAX);
}

static void twins_of_a_debug_build_do(void **state)
{
    (void)state;
    check_module(PROGRAM_DIR "/twin_hard_debug.ptx", 18, UINT32_MAX);
}

static void twins_bring_lanes_together_in_the_same_places(void **state)
{
    (void)state;
    check_module(PROGRAM_DIR "/twin_reconvergence.ptx", 16, 100);
}

/* Our parser takes more than NVIDIA's does. */
static void ptxas_takes_the_twins(void **state)
{
    (void)state;
    PtxModule *ptx = read_module(PROGRAM_DIR "/twin_hard.ptx");
    for (uint32_t i = 0; i < ptx->function_count; i++) {
        if (!ptx->functions[i]->is_kernel)
            continue;
        Error error;
        Text cubin = {0};
        Twin *twin =
            twin_create(ptx, ptx->functions[i], &(TwinOptions){TWIN_REHEARSAL, 90, 64, 8, 3, SAMPLING_GRID}, &error);
        if (!twin || !toolchain_assemble(twin->ptx.bytes, twin->ptx.length, 90, &cubin, &error))
            fail_msg("%s: %s", ptx->functions[i]->name, error.message);
        text_free(&cubin);
        twin_free(twin);
    }
    ptx_module_free(ptx);
}

int main(void)
{
    setenv("XDG_CACHE_HOME", BUILD_DIR "/tests/cache", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twins_of_the_patterns_count_as_the_executor_does),
        cmocka_unit_test(twins_of_hard_kernels_do),
        cmocka_unit_test(twins_of_a_debug_build_do),
        cmocka_unit_test(twins_bring_lanes_together_in_the_same_places),
        cmocka_unit_test(ptxas_takes_the_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
