/* Writes a twin's module: only what the kernel reaches, so that it compiles quickly and holds no large arrays. */
#include "twin/twin.h"

#include <inttypes.h>

#include "twin/body.h"
#include "twin/costs.h"
#include "twin/survey.h"
#include "twin/tally.h"

enum { MATCH_SM = 70, REDUX_SM = 80, REDUX_VERSION = 70 };

static void write_header(Twin *twin)
{
    const TwinPlan *plan = twin->plan;
    const uint32_t version = MAX_OF(plan->module->version, REDUX_VERSION);
    text_printf(&twin->ptx, ".version %u.%u\n", version / 10, version % 10);
    if (plan->target_sm == plan->module->sm)
        text_printf(&twin->ptx, ".target %s\n", plan->module->target);
    else
        text_printf(&twin->ptx, ".target sm_%u\n", plan->target_sm);
    text_printf(&twin->ptx, ".address_size 64\n\n.visible .global .align 128 .u64 " TWIN_BUFFER "[%zu];\n",
                twin->buffer_words);
}

static void write_variable(Text *ptx, const PtxVariable *variable)
{
    const char *space = variable->space == PTX_SHARED ? "shared" : variable->space == PTX_CONST ? "const" : "global";
    if (!variable->size) {
        text_printf(ptx, ".extern .%s .align %u .b8 %s[];\n", space, variable->align, variable->name);
        return;
    }
    text_printf(ptx, "%s.%s .align %u .b8 %s[%" PRIu64 "]", variable->space == PTX_CONST ? ".visible " : "", space,
                variable->align, variable->name, variable->size);
    const uint64_t initial_size = survey_is_literal(variable) ? variable->initial_size : 0;
    for (uint64_t i = 0; i < initial_size; i++)
        text_printf(ptx, "%s%u", i ? ", " : " = {", variable->initial[i]);
    text_add(ptx, initial_size ? "};\n" : ";\n");
}

static void write_declarations(Twin *twin)
{
    const TwinPlan *plan = twin->plan;
    for (uint32_t i = 0; i < plan->module->variable_count; i++) {
        const PtxVariable *variable = plan->module->variables[i];
        if (plan->reach.variables[i] && !variable->owner &&
            (variable->space != PTX_GLOBAL || survey_is_literal(variable)))
            write_variable(&twin->ptx, variable);
    }
    for (uint32_t i = 0; i < plan->module->function_count; i++)
        if (plan->reach.functions[i] && !plan->module->functions[i]->is_kernel) {
            body_write_signature(twin, plan->module->functions[i]);
            text_add(&twin->ptx, ";\n");
        }
    const PtxFunction *print = ptx_find_function(plan->module, "vprintf");
    if (plan->options.mode == TWIN_REHEARSAL && print && plan->reach.functions[print->index])
        text_add(&twin->ptx, ".func (.param .b32 result) " SILENT_PRINTF "(.param .b64 format, .param .b64 values)\n"
                             "{\n\tst.param.b32 [result], 0;\n\tret;\n}\n");
    text_add(&twin->ptx, "\n");
}

static void list_variables(Twin *twin)
{
    const TwinPlan *plan = twin->plan;
    for (uint32_t i = 0; i < plan->module->variable_count; i++) {
        const PtxVariable *variable = plan->module->variables[i];
        if (!plan->reach.variables[i] || survey_is_literal(variable))
            continue;
        if (variable->space == PTX_GLOBAL)
            VEC_PUSH(twin->bound, variable);
        if (variable->space == PTX_CONST)
            VEC_PUSH(twin->copied, variable);
    }
}

static bool check(const TwinTraits *traits, const TwinOptions *options, Error *error)
{
    if (options->sm < MATCH_SM)
        return error_set(error, "counting needs compute capability 7.0 or newer");
    if (options->mode == TWIN_DRY && !traits->runs_dry)
        return error_set(error, "its branches or addresses depend on memory");
    if (options->mode == TWIN_STAND_IN && traits->takes_code_address)
        return error_set(error, "it takes the address of a function, so no twin can run in its place");
    return true;
}

Twin *twin_create(const PtxModule *module, const PtxFunction *kernel, const TwinOptions *options, Error *error)
{
    TwinTraits traits;
    if (!twin_survey(module, kernel, &traits, error) || !check(&traits, options, error))
        return NULL;
    Twin *twin = alloc_zeroed(1, sizeof *twin);
    TwinPlan *plan = twin->plan = alloc_zeroed(1, sizeof *plan);
    *plan = (TwinPlan){.module = module, .options = *options, .traits = traits};
    plan->target_sm = MAX_OF(module->sm, options->sm >= REDUX_SM ? REDUX_SM : MATCH_SM);
    plan->skips_probes = options->sampling != SAMPLING_GRID &&
                         (options->mode != TWIN_DRY || (options->sampling == SAMPLING_WARP && traits.has_barriers));
    plan->reach = ptx_reach(module, kernel, &plan->arena);
    list_variables(twin);
    plan_counters(plan, TWIN_ADDRESS_WORD + twin->bound.count);
    twin->buffer_words = plan->buffer_words;

    write_header(twin);
    write_declarations(twin);
    const Emitter emitter = {.out = &twin->ptx, .twin = twin, .plan = plan};
    tally_write_routine(&emitter);
    costs_write_routines(&emitter);
    VEC_EACH (function, plan->functions)
        body_write(twin, function);
    return twin;
}

void twin_free(Twin *twin)
{
    if (!twin)
        return;
    VEC_FREE(twin->plan->functions);
    VEC_FREE(twin->plan->sites);
    VEC_FREE(twin->plan->uses);
    VEC_FREE(twin->plan->routines);
    arena_free(&twin->plan->arena);
    free(twin->plan);
    VEC_FREE(twin->bound);
    VEC_FREE(twin->copied);
    text_free(&twin->ptx);
    free(twin);
}
