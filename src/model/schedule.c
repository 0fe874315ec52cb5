#include "model/schedule.h"

#include "base/vec.h"

/* The latencies that the order is planned for, in clocks. They need only be roughly right. */
enum { PLANNED_GLOBAL = 200, PLANNED_SHARED = 24, STORE_WINDOW = 24 };
static const float planned_steps[STEP_COUNT] = {4, 8, 18, 24, 0};

typedef struct Draft {
    Node node;
    uint32_t after;         /* a node that must issue before it, or PTX_NONE */
    uint32_t latency, rank; /* the rank is first the length of the chain behind it, and then its clock */
} Draft;

struct Scheduler {
    const FunctionCode *code;
    const Site *sites;
    uint32_t *slot_of;  /* by register */
    uint32_t *given_in; /* by register: the last of `runs` that read it on entry */
    uint32_t runs;
    bool unfenced, is_fenced;
    VEC(Draft) drafts;
    VEC(uint32_t) inputs, written, stores, next_free;
    VEC(uint64_t) order;
};

Scheduler *scheduler_open(const FunctionCode *code, const Site *sites)
{
    Scheduler *self = alloc_zeroed(1, sizeof *self);
    self->code = code;
    self->sites = sites;
    self->slot_of = alloc_zeroed(code->function->register_count + 1, sizeof *self->slot_of);
    self->given_in = alloc_zeroed(code->function->register_count + 1, sizeof *self->given_in);
    for (uint32_t reg = 0; reg < code->function->register_count; reg++)
        self->slot_of[reg] = reg;
    return self;
}

void scheduler_close(Scheduler *scheduler)
{
    free(scheduler->slot_of);
    free(scheduler->given_in);
    VEC_FREE(scheduler->drafts);
    VEC_FREE(scheduler->inputs);
    VEC_FREE(scheduler->written);
    VEC_FREE(scheduler->stores);
    VEC_FREE(scheduler->next_free);
    VEC_FREE(scheduler->order);
    free(scheduler);
}

static void add_input(void *context, uint32_t reg)
{
    Scheduler *self = context;
    VEC_PUSH(self->inputs, self->slot_of[reg]);
}

static void add_output(void *context, uint32_t reg)
{
    Scheduler *self = context;
    if (self->slot_of[reg] == reg)
        VEC_PUSH(self->written, reg);
    self->slot_of[reg] = self->code->function->register_count + (uint32_t)self->drafts.count;
}

static bool may_overlap(const Scheduler *self, const Site *store, const Site *load)
{
    const PtxSpace space = load->insn->spaces[0], store_space = store->insn->spaces[0];
    if (store->kind < SITE_LOAD)
        return true;
    if (space != store_space)
        return space == PTX_GENERIC || store_space == PTX_GENERIC;
    const PtxOperand *a = insn_address(store->insn, space), *b = insn_address(load->insn, space);
    if (!a || !b)
        return true;
    const PtxVariable *array = value_of(&self->code->values, a).variable;
    const PtxVariable *other = value_of(&self->code->values, b).variable;
    if (array && other && array != other)
        return false;
    return !is_same_base(a->items, b->items) || (int64_t)(a->value - b->value) / MAX_OF(store->bytes, load->bytes) == 0;
}

/* Stores keep their order, so a load need only follow the last one that it may overlap. */
static uint32_t last_obstacle(Scheduler *self, const Site *site)
{
    const bool is_global_load = site->kind == SITE_LOAD && site->insn->spaces[0] != PTX_SHARED;
    const bool passes_stores = site->read_only || (self->unfenced && is_global_load);
    for (size_t at = self->stores.count; at--;) {
        const Site *store = &self->sites[self->drafts.items[self->stores.items[at]].node.site];
        if (site->kind == SITE_LOAD && self->stores.count - at <= STORE_WINDOW &&
            (passes_stores ? store->kind >= SITE_LOAD : !may_overlap(self, store, site)))
            continue;
        self->is_fenced |= is_global_load && store->kind == SITE_STORE;
        return self->stores.items[at];
    }
    return PTX_NONE;
}

static uint32_t planned_latency(const Site *site)
{
    if (site->kind >= SITE_LOAD && site->insn->has_result)
        return site->insn->spaces[0] == PTX_SHARED || site->kind == SITE_CONSTANT ? PLANNED_SHARED : PLANNED_GLOBAL;
    float clocks = 0;
    for (Step step = 0; step < STEP_COUNT; step++)
        clocks += site->cost.steps[step] * planned_steps[step];
    return (uint32_t)clocks;
}

static bool keeps_order(const Site *site)
{
    return site->kind == SITE_STORE || site->kind == SITE_ATOMIC || site->kind == SITE_COPY ||
           (site->kind >= SITE_BARRIER && site->kind <= SITE_AWAIT);
}

/* `condition` is the slot of the branch that predicated instructions took the place of. */
static void add_draft(Scheduler *self, uint32_t position, uint32_t *condition)
{
    const Site *site = &self->sites[position];
    const uint32_t first = (uint32_t)self->inputs.count, index = (uint32_t)self->drafts.count;
    const uint32_t slot = self->code->function->register_count + index;
    insn_sources(site->insn, add_input, self);
    if (site->predicated && site->kind != SITE_ARITHMETIC && *condition != PTX_NONE)
        VEC_PUSH(self->inputs, *condition);
    if (site->insn->has_result && (site->predicated || site->insn->guard != PTX_NONE))
        operand_registers(&site->insn->operands[0], add_input, self); /* other lanes keep the old value */
    if (site->kind == SITE_BRANCH)
        *condition = slot;
    if (site->insn->has_result)
        operand_registers(&site->insn->operands[0], add_output, self);
    const uint32_t after = keeps_order(site) || site->kind == SITE_LOAD ? last_obstacle(self, site) : PTX_NONE;
    const Node node = {position, first, (uint32_t)self->inputs.count - first, slot};
    VEC_PUSH(self->drafts, (Draft){node, after, planned_latency(site), planned_latency(site)});
    if (keeps_order(site))
        VEC_PUSH(self->stores, index);
}

/* NULL for a value from before the run. */
static Draft *producer(const Scheduler *self, const Draft *draft, uint32_t input)
{
    const uint32_t slot = self->inputs.items[draft->node.first_input + input];
    const uint32_t registers = self->code->function->register_count;
    return slot >= registers ? &self->drafts.items[slot - registers] : NULL;
}

static void rank_by_chain(Scheduler *self)
{
    for (size_t at = self->drafts.count; at--;) {
        const Draft *draft = &self->drafts.items[at];
        for (uint32_t i = 0; i < draft->node.input_count; i++) {
            Draft *source = producer(self, draft, i);
            if (source)
                source->rank = MAX_OF(source->rank, draft->rank + source->latency);
        }
        if (draft->after != PTX_NONE)
            self->drafts.items[draft->after].rank = MAX_OF(self->drafts.items[draft->after].rank, draft->rank);
    }
}

static int ascending(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Equal ranks keep the order of the text, so a node always follows those that it needs. */
static void sort_by_rank(Scheduler *self, bool highest_first)
{
    self->order.count = 0;
    for (uint32_t at = 0; at < self->drafts.count; at++) {
        const uint32_t rank = self->drafts.items[at].rank;
        VEC_PUSH(self->order, (uint64_t)(highest_first ? ~rank : rank) << 32 | at);
    }
    qsort(self->order.items, self->order.count, sizeof *self->order.items, ascending);
}

/* Takes the first free clock from this one on. */
static uint32_t take_clock(Scheduler *self, uint32_t clock)
{
    for (;;) {
        while (self->next_free.count <= clock + 1) {
            const uint32_t itself = (uint32_t)self->next_free.count;
            VEC_PUSH(self->next_free, itself);
        }
        uint32_t *next = self->next_free.items;
        if (next[clock] == clock)
            return next[clock]++;
        clock = next[clock] = next[next[clock]];
    }
}

static void rank_by_clock(Scheduler *self)
{
    self->next_free.count = 0;
    VEC_EACH (key, self->order) {
        Draft *draft = &self->drafts.items[(uint32_t)*key];
        uint32_t clock = draft->after != PTX_NONE ? self->drafts.items[draft->after].rank : 0;
        for (uint32_t i = 0; i < draft->node.input_count; i++) {
            const Draft *source = producer(self, draft, i);
            clock = source ? MAX_OF(clock, source->rank + source->latency) : clock;
        }
        draft->rank = self->sites[draft->node.site].cost.issues > 0 ? take_clock(self, clock) : clock;
    }
}

static void plan(Scheduler *self)
{
    Draft *last = &self->drafts.items[self->drafts.count - 1];
    const Site *site = &self->sites[last->node.site];
    if (self->code->function->debug) {
        VEC_EACH (draft, self->drafts)
            draft->rank = 0;
    } else {
        rank_by_chain(self);
        sort_by_rank(self, true);
        rank_by_clock(self);
    }
    if (site->kind == SITE_BRANCH || site->kind == SITE_BARRIER)
        last->rank = UINT32_MAX;
    sort_by_rank(self, false);
}

static uint32_t given_words(Scheduler *self)
{
    const PtxFunction *function = self->code->function;
    uint32_t words = 0;
    self->runs++;
    VEC_EACH (slot, self->inputs)
        if (*slot < function->register_count && self->given_in[*slot] != self->runs) {
            self->given_in[*slot] = self->runs;
            words += ptx_type_bits(function->registers[*slot].type) / 32;
        }
    return words;
}

Schedule scheduler_run(Scheduler *scheduler, Run run, Arena *arena)
{
    Scheduler *self = scheduler;
    self->drafts.count = self->inputs.count = self->written.count = self->stores.count = 0;
    self->unfenced = run.unfenced;
    self->is_fenced = false;
    uint32_t condition = PTX_NONE;
    for (uint32_t turn = 1; turn <= run.turns; turn++)
        for (uint32_t position = run.begin; position < run.end; position++)
            if (turn == run.turns || !self->sites[position].counts_loop)
                add_draft(self, position, &condition);
    plan(self);

    Node *nodes = ARENA_NEW(arena, Node, self->drafts.count);
    for (size_t at = 0; at < self->drafts.count; at++)
        nodes[at] = self->drafts.items[(uint32_t)self->order.items[at]].node;
    Handover *handovers = ARENA_NEW(arena, Handover, self->written.count);
    for (size_t at = 0; at < self->written.count; at++) {
        const uint32_t reg = self->written.items[at];
        handovers[at] = (Handover){reg, self->slot_of[reg]};
        self->slot_of[reg] = reg;
    }
    const uint32_t *inputs = arena_copy(arena, self->inputs.items, self->inputs.count, sizeof *inputs);
    return (Schedule){nodes,
                      inputs,
                      handovers,
                      (uint32_t)self->drafts.count,
                      (uint32_t)self->written.count,
                      given_words(self),
                      run.turns,
                      self->is_fenced};
}
