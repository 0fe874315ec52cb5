#include "twin/plan.h"

#include "twin/dataflow.h"
#include "twin/exits.h"
#include "twin/products.h"
#include "twin/survey.h"

enum { LINE_WORDS = 16, MAX_REPLICAS = 128, MAX_WORST_REPLICAS = 32, MAX_PART_WORDS = 1 << 17 };

/* The state within one block. */
typedef struct Planner {
    TwinPlan *plan;
    BlockPlan *block;
    VEC(uint32_t) open_sites; /* those whose address and guard still hold the values that were measured */
    bool after_call;          /* from which fewer lanes may have come back */
} Planner;

static Slot new_slot(TwinPlan *plan)
{
    return plan->slot_count++;
}

static Passes new_passes(TwinPlan *plan)
{
    plan->slot_count += 2;
    return (Passes){plan->slot_count - 2, plan->slot_count - 1};
}

static bool is_plain(const Request *request)
{
    return !request->source_size && !request->tile.lines && request->address->items[0].kind == PTX_OPERAND_REGISTER;
}

/* Moving all lanes by whole sectors changes no sector count, and moving them by whole words only renames banks. */
static bool costs_the_same(const Site *site, const PtxInsn *insn, const Request *request, PtxSpace space)
{
    const Request *first = &site->request;
    const uint64_t unit = space == PTX_GLOBAL ? SECTOR_BYTES : space == PTX_SHARED ? BANK_BYTES : 1;
    return site->space == space && first->space == request->space && first->size == request->size &&
           first->lane_limit == request->lane_limit && (space != PTX_SHARED || first->rule == request->rule) &&
           site->insn->guard == insn->guard && site->insn->guard_negated == insn->guard_negated &&
           first->address->items[0].reg == request->address->items[0].reg &&
           (request->address->value - first->address->value) % unit == 0;
}

static uint32_t site_for(Planner *planner, const PtxInsn *insn, const Request *request, PtxSpace space)
{
    TwinPlan *plan = planner->plan;
    VEC_EACH (open, planner->open_sites)
        if (is_plain(request) && costs_the_same(&plan->sites.items[*open], insn, request, space))
            return *open;
    const bool always =
        insn->guard == PTX_NONE && request->space == space && !request->source_size && !planner->after_call;
    Site site = {*request, insn,     space,   always, always ? planner->block->passes.warps : new_slot(plan),
                 PTX_NONE, PTX_NONE, PTX_NONE};
    if (space != PTX_LOCAL) {
        site.cost = new_slot(plan);
        site.waste = new_slot(plan);
    }
    const uint32_t number = (uint32_t)plan->sites.count;
    VEC_PUSH(plan->sites, site);
    if (is_plain(request))
        VEC_PUSH(planner->open_sites, number);
    return number;
}

static void add_use(Planner *planner, SiteUse use)
{
    enum { LOOKED_BACK = 32 };
    TwinPlan *plan = planner->plan;
    for (size_t i = plan->uses.count - MIN_OF(plan->uses.count, LOOKED_BACK); i < plan->uses.count; i++) {
        const SiteUse *earlier = &plan->uses.items[i];
        const bool is_same = earlier->site == use.site && earlier->displacement == use.displacement;
        use.marks_read &= !(is_same && earlier->marks_read);
        use.marks_written &= !(is_same && earlier->marks_written);
    }
    VEC_PUSH(plan->uses, use);
}

static void plan_request(Planner *planner, const PtxInsn *insn, const Request *request)
{
    static const PtxSpace spaces[] = {PTX_GLOBAL, PTX_SHARED, PTX_LOCAL};
    for (size_t i = 0; request->space != PTX_LOCAL && i < COUNT_OF(spaces); i++) {
        if (request->space != spaces[i] && request->space != PTX_GENERIC)
            continue;
        const uint32_t site = site_for(planner, insn, request, spaces[i]);
        const uint64_t measured = planner->plan->sites.items[site].request.address->value;
        const bool marks = spaces[i] == PTX_GLOBAL && planner->plan->options.sampling == SAMPLING_GRID;
        add_use(planner,
                (SiteUse){site, request->address->value - measured, marks && request->reads, marks && request->writes});
    }
}

static void close_sites(Planner *planner, const PtxInsn *insn)
{
    planner->after_call |= insn->op == PTX_OP_CALL;
    size_t kept = 0;
    VEC_EACH (open, planner->open_sites) {
        const Site *site = &planner->plan->sites.items[*open];
        if (insn->op != PTX_OP_CALL && !dataflow_defines_register(insn, site->request.address->items[0].reg) &&
            !dataflow_defines_register(insn, site->insn->guard))
            planner->open_sites.items[kept++] = *open;
    }
    planner->open_sites.count = kept;
}

static InsnPlan plan_insn(Planner *planner, const PtxInsn *insn)
{
    TwinPlan *plan = planner->plan;
    const bool guarded = insn->guard != PTX_NONE;
    const bool leaves = insn->op == PTX_OP_BRA || insn->op == PTX_OP_RET || insn->op == PTX_OP_EXIT;
    InsnPlan result = {PTX_NONE, PTX_NONE, (uint32_t)plan->uses.count, 0};
    if (guarded)
        result.enabled = new_slot(plan);
    if ((guarded && leaves) || insn->op == PTX_OP_BRX)
        result.divergent = new_slot(plan);
    Requests requests;
    requests_of(insn, &requests);
    for (uint32_t i = 0; i < requests.count; i++)
        plan_request(planner, insn, &requests.items[i]);
    result.use_count = (uint32_t)plan->uses.count - result.first_use;
    close_sites(planner, insn);
    return result;
}

static void plan_block(TwinPlan *plan, FunctionPlan *function, BlockPlan *block, const bool *read)
{
    Planner planner = {.plan = plan, .block = block};
    /* Once some threads may stop, all that could wait for them must be able to. */
    const bool may_stop = plan->options.mode == TWIN_REHEARSAL && (plan->traits.may_wait || plan->traits.may_fail);
    const bool repeats = block->loop_depth || !function->function->is_kernel;
    block->first_slot = plan->slot_count;
    if (!block->is_bare)
        block->passes = new_passes(plan);
    for (uint32_t at = block->begin; at < block->end; at++) {
        const PtxInsn *insn = &function->function->insns[at];
        function->insns[at] = plan_insn(&planner, insn);
        block->checks_stop |= may_stop && repeats && survey_polls(insn, read);
    }
    const PtxInsn *last = &function->function->insns[block->end - 1];
    for (BareEdge *edge = block->to_bare; edge < block->to_bare + EDGE_COUNT; edge++) {
        const bool has_own_counts = edge->block != PTX_NONE && last->op == PTX_OP_BRA && last->guard != PTX_NONE &&
                                    function->function->insns[function->blocks[edge->block].begin].op != PTX_OP_RET;
        edge->passes = has_own_counts ? new_passes(plan) : block->passes;
    }
    block->slot_end = plan->slot_count;
    VEC_FREE(planner.open_sites);
}

/* Registers pay only in loops, and most in the innermost. */
static void choose_registers(FunctionPlan *function, uint32_t counters)
{
    for (;;) {
        BlockPlan *best = NULL;
        for (BlockPlan *block = function->blocks; block < function->blocks + function->block_count; block++)
            if (!block->in_registers && block->slot_end - block->first_slot <= counters &&
                block->loop_depth > (best ? best->loop_depth : 0))
                best = block;
        if (!best)
            return;
        best->in_registers = function->uses_registers = true;
        counters -= best->slot_end - best->first_slot;
    }
}

/* A thread that exits within a call never adds up its callers' registers. */
static bool exits_in_a_call(const TwinPlan *plan)
{
    VEC_EACH (function, plan->functions)
        for (uint32_t at = 0; !function->function->is_kernel && at < function->function->insn_count; at++)
            if (function->function->insns[at].op == PTX_OP_EXIT)
                return true;
    return false;
}

static void plan_function(TwinPlan *plan, FunctionPlan *result)
{
    const PtxFunction *function = result->function;
    const PtxFlow flow = ptx_flow(function, &plan->arena);
    const uint32_t *depths = dataflow_loop_depths(function, &plan->arena);
    const bool *read = dataflow_read_registers(function, &plan->arena);
    result->kept = plan->options.mode == TWIN_DRY ? dataflow_dry_slice(function, &plan->arena) : NULL;
    result->unbroken = dataflow_unbroken(function, result->kept, &plan->arena);
    result->far_fusions = products_find_far(function, &flow, &plan->arena);
    result->insns = ARENA_NEW(&plan->arena, InsnPlan, function->insn_count);
    result->blocks = ARENA_NEW(&plan->arena, BlockPlan, flow.block_count);
    result->block_count = flow.block_count;
    for (uint32_t i = 0; i < flow.block_count; i++) {
        const PtxBlock *block = &flow.blocks[i];
        result->blocks[i] = (BlockPlan){.begin = block->begin,
                                        .end = block->end,
                                        .loop_depth = depths[block->begin],
                                        .to_bare = {{.block = PTX_NONE}, {.block = PTX_NONE}}};
    }
    if (function->is_kernel && !exits_in_a_call(plan))
        exits_find_bare(result, &flow);
    exits_find_bare_jumps(result, &flow);
    for (uint32_t i = 0; i < flow.block_count; i++)
        plan_block(plan, result, &result->blocks[i], read);
    exits_share_counters(result, &flow);
}

static bool measured_alike(const Site *a, const Site *b)
{
    return a->always == b->always && a->request.size == b->request.size && a->request.rule == b->request.rule &&
           a->request.lane_limit == b->request.lane_limit;
}

static void share_routine(TwinPlan *plan, uint32_t number)
{
    Site *site = &plan->sites.items[number];
    if (site->space != PTX_SHARED)
        return;
    for (site->routine = 0; site->routine < plan->routines.count; site->routine++)
        if (measured_alike(site, &plan->sites.items[plan->routines.items[site->routine]]))
            return;
    VEC_PUSH(plan->routines, number);
}

static void share_routines(TwinPlan *plan, const FunctionPlan *function)
{
    for (const BlockPlan *block = function->blocks; block < function->blocks + function->block_count; block++)
        for (uint32_t at = block->begin; !block->in_registers && at < block->end; at++)
            for (uint32_t i = 0; i < function->insns[at].use_count; i++)
                share_routine(plan, plan->uses.items[function->insns[at].first_use + i].site);
}

static int compare_places(const void *a, const void *b)
{
    const uint32_t first = ((const FunctionPlan *)a)->function->body_begin;
    const uint32_t second = ((const FunctionPlan *)b)->function->body_begin;
    return (first > second) - (first < second);
}

static Replicated replicate(size_t after_word, size_t words, uint32_t replicas)
{
    Replicated part = {ROUND_UP(after_word, LINE_WORDS), ROUND_UP(words, LINE_WORDS), replicas};
    while (part.replicas > 1 && part.replicas * part.words > MAX_PART_WORDS)
        part.replicas /= 2;
    return part;
}

static size_t end_of(const Replicated *part)
{
    return part->first_word + part->replicas * part->words;
}

void plan_counters(TwinPlan *plan, size_t header_words)
{
    for (uint32_t i = 0; i < plan->module->function_count; i++)
        if (plan->reach.functions[i] && plan->module->functions[i]->has_body)
            VEC_PUSH(plan->functions, (FunctionPlan){.function = plan->module->functions[i]});
    qsort(plan->functions.items, plan->functions.count, sizeof(FunctionPlan), compare_places);
    const uint32_t register_counters =
        plan->traits.recurses || exits_in_a_call(plan) ? 0 : plan->options.register_counters;
    VEC_EACH (function, plan->functions) {
        plan_function(plan, function);
        choose_registers(function, exits_leave_loops_early(function) ? 0 : register_counters);
    }
    size_t shared_sites = 0;
    VEC_EACH (site, plan->sites)
        shared_sites += site->space == PTX_SHARED;
    if (shared_sites > plan->options.inline_probes)
        VEC_EACH (function, plan->functions)
            share_routines(plan, function);

    const bool is_sampled = plan->options.sampling != SAMPLING_GRID;
    plan->sample_word = ROUND_UP((plan->sites.count + 1) / 2, LINE_WORDS);
    plan->worsts = replicate(header_words, plan->sample_word + plan->sites.count * SAMPLE_WORDS,
                             is_sampled ? 1 : MAX_WORST_REPLICAS);
    plan->counters = replicate(end_of(&plan->worsts), plan->slot_count, is_sampled ? 1 : MAX_REPLICAS);
    plan->footprint_word = end_of(&plan->counters);
    const size_t footprint_bytes = is_sampled ? 0 : 2 * FOOTPRINT_PLACES;
    plan->buffer_words = plan->footprint_word + footprint_bytes / sizeof(uint64_t);
}
