#include "model/outline.h"

#include "base/vec.h"
#include "model/loops.h"

/* The largest loops that ptxas was seen to unroll, in machine instructions. */
enum { UNROLLED_ARITHMETIC = 23, UNROLLED_LENGTH = 46 };

typedef struct Builder {
    const PtxModule *module;
    FunctionCode code;
    Site *sites;
    bool *joins;          /* by block: it runs on from the block before it with no branch */
    uint32_t *stretch_at; /* by position */
    VEC(Stretch) stretches;
    bool calls;
    Arena scratch;
} Builder;

static bool entered_only_from(const PtxBlock *block, uint32_t first, uint32_t end)
{
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        if (block->predecessors[i] < first || block->predecessors[i] >= end)
            return false;
    return true;
}

/* Whether ptxas replaces a block's branch, and everything up to where its ways meet, by predicates. */
static bool is_flattened(const FunctionCode *code, uint32_t index)
{
    const PtxBlock *blocks = code->flow.blocks, *block = &blocks[index];
    const uint32_t meeting = block->post_dominator;
    if (code->function->debug || block->successor_count != 2 || meeting == PTX_NONE || meeting <= index + 1 ||
        code->function->insns[blocks[meeting].begin].op == PTX_OP_RET)
        return false;
    for (uint32_t i = 0; i < 2; i++)
        if (block->successors[i] <= index || block->successors[i] > meeting ||
            !machine_predicates(code, block->successors[i], meeting))
            return false;
    for (uint32_t inner = index + 1; inner < meeting; inner++) {
        if (!entered_only_from(&blocks[inner], index, inner))
            return false;
        for (uint32_t i = 0; i < blocks[inner].successor_count; i++)
            if (blocks[inner].successors[i] > meeting)
                return false;
    }
    return true;
}

static void flatten_branches(Builder *self)
{
    const PtxFlow *flow = &self->code.flow;
    for (uint32_t index = 0; index < flow->block_count; index++) {
        if (!is_flattened(&self->code, index))
            continue;
        const uint32_t meeting = flow->blocks[index].post_dominator, branch = flow->blocks[index].end - 1;
        for (uint32_t at = branch; at < flow->blocks[meeting].begin; at++) {
            self->sites[at].predicated = at != branch;
            self->sites[at].condition = self->sites[branch].varies;
            if (self->sites[at].kind == SITE_BRANCH)
                self->sites[at].cost = (Cost){0};
        }
        for (uint32_t inner = index + 1; inner <= meeting; inner++)
            self->joins[inner] = inner < meeting || entered_only_from(&flow->blocks[meeting], index, meeting);
        index = meeting - 1;
    }
}

static bool starts_stretch(const Builder *self, uint32_t position)
{
    if (!position)
        return true;
    const uint32_t block = self->code.flow.block_of[position];
    if (self->code.flow.blocks[block].begin == position && !self->joins[block])
        return true;
    const Site *before = &self->sites[position - 1];
    const uint32_t length = position - self->stretches.items[self->stretches.count - 1].begin;
    return !self->sites[position].predicated &&
           (before->cost.branches || before->kind == SITE_BARRIER || length >= LONGEST_STRETCH);
}

static void link_stretch(Builder *self, Stretch *stretch, Arena *arena)
{
    const PtxFlow *flow = &self->code.flow;
    const Site *last = &self->sites[stretch->end - 1];
    const PtxBlock *block = &flow->blocks[flow->block_of[stretch->end - 1]];
    const bool runs_on =
        block->end != stretch->end || last->predicated || (last->kind == SITE_BRANCH && !last->cost.issues);
    stretch->successor_count = runs_on ? 1 : block->successor_count;
    uint32_t *successors = ARENA_NEW(arena, uint32_t, stretch->successor_count);
    for (uint32_t i = 0; i < stretch->successor_count; i++)
        successors[i] = self->stretch_at[runs_on ? stretch->end : flow->blocks[block->successors[i]].begin];
    stretch->successors = successors;
}

static void cut_stretches(Builder *self, Arena *arena)
{
    for (uint32_t position = 0; position < self->code.function->insn_count; position++) {
        if (starts_stretch(self, position))
            VEC_PUSH(self->stretches, (Stretch){.begin = position});
        Stretch *stretch = &self->stretches.items[self->stretches.count - 1];
        stretch->end = position + 1;
        stretch->issues += self->sites[position].cost.issues;
        self->calls |= self->sites[position].insn->op == PTX_OP_CALL;
        self->stretch_at[position] = (uint32_t)self->stretches.count - 1;
    }
    VEC_EACH (stretch, self->stretches)
        link_stretch(self, stretch, arena);
}

static bool steps_itself(const PtxInsn *insn)
{
    return insn->op == PTX_OP_ADD && insn->operand_count == 3 && insn->operands[2].kind == PTX_OPERAND_INTEGER &&
           insn->operands[1].kind == PTX_OPERAND_REGISTER && insn->operands[0].reg == insn->operands[1].reg;
}

/* The last instruction of the stretch that writes a register, or NULL. */
static Site *writer_of(const Builder *self, const Stretch *stretch, uint32_t reg)
{
    for (uint32_t at = stretch->end; at-- > stretch->begin;) {
        const PtxInsn *insn = self->sites[at].insn;
        if (insn->has_result && insn->operands[0].kind == PTX_OPERAND_REGISTER && insn->operands[0].reg == reg)
            return &self->sites[at];
    }
    return NULL;
}

/* The comparison that ends a loop after a number of turns which is known on entry; or NULL. */
static Site *counter_test(const Builder *self, const Stretch *stretch)
{
    Site *test = writer_of(self, stretch, self->sites[stretch->end - 1].insn->guard);
    if (!test || test->insn->op != PTX_OP_SETP || test->insn->operand_count != 3)
        return NULL;
    for (uint32_t i = 1; i < 3; i++) {
        const PtxOperand *operand = &test->insn->operands[i];
        const Site *writer = operand->kind == PTX_OPERAND_REGISTER ? writer_of(self, stretch, operand->reg) : NULL;
        if (writer && !steps_itself(writer->insn))
            return NULL;
    }
    return test;
}

static bool forbids_unrolling(const Builder *self, const Stretch *stretch)
{
    const PtxInsn *first = self->sites[stretch->begin].insn;
    const uint32_t from = stretch->begin ? first[-1].text_end : self->code.function->body_begin;
    static const char pragma[] = "\"nounroll\"";
    return from < first->text_begin &&
           memmem(self->module->text + from, first->text_begin - from, pragma, sizeof pragma - 1);
}

/* For a loop of one stretch. Marks what the unrolled loop does only once. */
static bool unroll(Builder *self, const Stretch *stretch)
{
    float arithmetic = 0;
    for (uint32_t at = stretch->begin; at < stretch->end; at++)
        arithmetic += self->sites[at].kind < SITE_LOAD ? self->sites[at].cost.issues : 0;
    if (self->code.function->debug || stretch->issues > UNROLLED_LENGTH || arithmetic > UNROLLED_ARITHMETIC ||
        stretch->end - stretch->begin > LONGEST_STRETCH / UNROLLED_TURNS || forbids_unrolling(self, stretch))
        return false;
    Site *test = counter_test(self, stretch);
    if (!test)
        return false;
    test->counts_loop = self->sites[stretch->end - 1].counts_loop = true;
    for (uint32_t at = stretch->begin; at < stretch->end; at++)
        self->sites[at].counts_loop |= steps_itself(self->sites[at].insn);
    return true;
}

static bool follows_itself(const Stretch *stretch, uint32_t index)
{
    return stretch->successor_count == 2 && (stretch->successors[0] == index || stretch->successors[1] == index);
}

Outline outline_of(const PtxModule *module, const PtxFunction *function, const uint32_t *shared_offsets, Arena *arena)
{
    Builder self = {.module = module, .sites = ARENA_NEW(arena, Site, function->insn_count)};
    self.code =
        (FunctionCode){function, ptx_flow(function, &self.scratch), values_of(function, shared_offsets, &self.scratch)};
    self.joins = ARENA_NEW(&self.scratch, bool, self.code.flow.block_count);
    self.stretch_at = ARENA_NEW(&self.scratch, uint32_t, function->insn_count);
    sites_fill(self.sites, &self.code, &self.scratch);
    flatten_branches(&self);
    cut_stretches(&self, &self.scratch);

    uint32_t count = (uint32_t)self.stretches.count;
    Stretch *stretches = loops_find(self.stretches.items, &count, self.sites, arena);
    Scheduler *scheduler = scheduler_open(&self.code, self.sites);
    for (uint32_t index = 0; index < count; index++) {
        Stretch *stretch = &stretches[index];
        Run run = {stretch->begin, stretch->end, 1, false};
        stretch->once = scheduler_run(scheduler, run, arena);
        if (follows_itself(stretch, index) && unroll(&self, stretch)) {
            run.turns = UNROLLED_TURNS;
            stretch->unrolled = scheduler_run(scheduler, run, arena);
        }
        run.unfenced = stretch->once.is_fenced || stretch->unrolled.is_fenced;
        if (run.unfenced)
            stretch->unfenced = scheduler_run(scheduler, run, arena);
    }
    scheduler_close(scheduler);
    VEC_FREE(self.stretches);
    arena_free(&self.scratch);
    return (Outline){function, self.sites, stretches, count, self.calls};
}
