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
    uint32_t *in, *out, input_limit, thinning;
    PtxModule *ptx;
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
    ExecLaunch settings = {.parameters = parameters, .caches = entry == original ? cache_stream_create() : NULL};
    shape_launch(bench, original->name, &settings);
    Outcome outcome = {0};
    exec_launch(kernel, &settings, &outcome.result);
    if (settings.caches)
        cache_stream_destroy(settings.caches);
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
    buffer[TWIN_THINNING_WORD] = bench->thinning;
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

/* The cpu engine's model has the footprint too. The twin's sectors seldom share a place in its table. */
static void compare_footprints(const char *name, const CacheFigures *expected, const CacheFigures *got)
{
    assert_int_equal(got->footprint_launches, 1);
    const uint64_t pairs[][2] = {{expected->footprint, got->footprint},
                                 {expected->footprint_written, got->footprint_written}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (labs((long)(pairs[i][1] - pairs[i][0])) > 2 + (long)pairs[i][0] / 32)
            fail_msg("%s: a footprint of %d sectors, not %d", name, (int)pairs[i][1], (int)pairs[i][0]);
}

static uint64_t entry_warps(const PtxFunction *kernel, const CountSet *counts)
{
    VEC_EACH (row, counts->rows)
        if (row->insn == kernel->insns[0].index)
            return row->counts.warps;
    return 0;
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
    if (options.sampling == SAMPLING_GRID) {
        compare_counts(bench, name, &expected->result.counts, &counts);
        compare_samples(bench, name, &expected->result.counts, &counts);
        compare_footprints(name, &expected->result.counts.cache.figures, &counts.cache.figures);
    } else {
        /* One warp or block has begun, and stands for all. */
        assert_int_equal(entry_warps(kernel, &counts), entry_warps(kernel, &expected->result.counts));
    }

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
    const Sampling sampling = kernel->index % 2 ? SAMPLING_WARP : SAMPLING_BLOCK;
    check_twin(bench, kernel, &expected, (TwinOptions){TWIN_STAND_IN, 90, 64, 8, 3, sampling});
    if (traits.runs_dry) {
        check_twin(bench, kernel, &expected, (TwinOptions){TWIN_DRY, 90, 64, 8, 3, SAMPLING_GRID});
        check_twin(bench, kernel, &expected, (TwinOptions){TWIN_DRY, 90, 64, 8, 3, sampling});
    }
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

static Bench open_bench(PtxModule *ptx, uint32_t input_limit)
{
    const size_t size = WORDS * sizeof(uint32_t);
    Bench bench = {.memory = exec_memory_create(), .in = alloc_aligned(size), .out = alloc_aligned(size), .ptx = ptx};
    bench.input_limit = input_limit;
    Error error;
    assert_true(device_find("h100", &bench.device, &error));
    exec_memory_map(bench.memory, bench.in, size);
    exec_memory_map(bench.memory, bench.out, size);
    return bench;
}

static void close_bench(Bench *bench)
{
    exec_module_unload(bench->module);
    exec_memory_destroy(bench->memory);
    ptx_module_free(bench->ptx);
    free(bench->in);
    free(bench->out);
}

static void check_module(const char *path, unsigned least_kernels, uint32_t input_limit)
{
    Bench bench = open_bench(read_module(path), input_limit);
    bench.module = load(&bench, bench.ptx);
    unsigned kernels = 0;
    for (uint32_t i = 0; i < bench.ptx->function_count; i++)
        if (bench.ptx->functions[i]->is_kernel) {
            check_kernel(&bench, bench.ptx->functions[i]);
            kernels++;
        }
    assert_true(kernels >= least_kernels);
    close_bench(&bench);
}

/* Each thread of warp w reads w + 1 words that no other does, and writes one. */
static const char triangle[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                               ".entry triangle(.param .u64 in, .param .u64 out) {\n"
                               ".reg .b32 t, a, v, left; .reg .b64 p, q; .reg .pred more;\n"
                               "mov.u32 t, %tid.x; mov.u32 a, %ctaid.x; mad.lo.u32 t, a, 256, t;\n"
                               "ld.param.u64 p, [in]; mad.wide.u32 p, t, 4, p; shr.u32 left, t, 5;\n"
                               "again: ld.global.u32 v, [p]; add.u64 p, p, 3072;\n"
                               "setp.ne.u32 more, left, 0; sub.u32 left, left, 1; @more bra again;\n"
                               "ld.param.u64 q, [out]; mad.wide.u32 q, t, 4, q; st.global.u32 [q], v; ret; }\n";

static CountSet count_triangle(TwinMode mode, Sampling sampling, uint32_t thinning)
{
    Text text = {0};
    text_add(&text, triangle);
    Bench bench = open_bench(parse(&text), UINT32_MAX);
    bench.module = load(&bench, bench.ptx);
    bench.thinning = thinning;
    Error error;
    CountSet counts = {0};
    Twin *twin = twin_create(bench.ptx, bench.ptx->functions[0], &(TwinOptions){mode, 90, 64, 8, 3, sampling}, &error);
    Outcome outcome = run_twin(&bench, bench.ptx->functions[0], twin, &counts);
    outcome_free(&outcome);
    twin_free(twin);
    close_bench(&bench);
    text_free(&text);
    return counts;
}

/* Warps 0 to 23 load 300 times in all; those of the middle block 100 times; and warp 11, in its middle, 12 times. */
static void a_sample_is_taken_from_the_middle_and_scaled(void **state)
{
    (void)state;
    enum { LOAD = 6 };
    static const int loads[] = {[SAMPLING_GRID] = 300, [SAMPLING_BLOCK] = 3 * 100, [SAMPLING_WARP] = 24 * 12};
    for (TwinMode mode = TWIN_DRY; mode <= TWIN_STAND_IN; mode++)
        for (Sampling sampling = 0; sampling < COUNT_OF(loads); sampling++) {
            CountSet counts = count_triangle(mode, sampling, 0);
            assert_int_equal(counts.rows.items[LOAD].counts.global_requests, loads[sampling]);
            assert_int_equal(counts.rows.items[LOAD].counts.global_sectors, 4 * loads[sampling]);
            assert_int_equal(counts.cache.figures.footprint_launches, sampling == SAMPLING_GRID);
            count_set_free(&counts);
        }
}

static void a_thinned_footprint_is_near_or_unknown(void **state)
{
    (void)state;
    CountSet counts = count_triangle(TWIN_DRY, SAMPLING_GRID, 3);
    assert_in_range(counts.cache.figures.footprint_read, 1100, 1200);
    assert_in_range(counts.cache.figures.footprint_written, 80, 96);
    count_set_free(&counts);
    counts = count_triangle(TWIN_DRY, SAMPLING_GRID, 16);
    assert_int_equal(counts.cache.figures.footprint_launches, 0);
    count_set_free(&counts);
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
        const TwinOptions options = {TWIN_REHEARSAL, 90, 64, 8, 3, (Sampling)(i % 3)};
        Twin *twin = twin_create(ptx, ptx->functions[i], &options, &error);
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
        cmocka_unit_test(a_sample_is_taken_from_the_middle_and_scaled),
        cmocka_unit_test(a_thinned_footprint_is_near_or_unknown),
        cmocka_unit_test(ptxas_takes_the_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
