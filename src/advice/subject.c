#include "advice/subject.h"

#include <math.h>

static Place heading_of(const Subject *subject)
{
    const ProfileModule *module = subject->entry->kernel->module;
    const uint32_t location = subject->kernel->location;
    if (location != PTX_NONE && module->file_of[location] && module->ptx->locations[location].line)
        return (Place){module->file_of[location], module->ptx->locations[location].line};
    const Step *first = subject->kernel->insn_count ? subject_step(subject, subject->kernel->insns) : NULL;
    return (first ? first : subject->steps.items)->place;
}

static unsigned inputs_read_by(const Step *step)
{
    unsigned inputs = 0;
    for (uint32_t i = 0; i < step->insn->operand_count; i++)
        if (step->insn->operands[i].kind == PTX_OPERAND_SPECIAL)
            inputs |= value_of(&step->code->values, &step->insn->operands[i]).inputs;
    return inputs;
}

Subject subject_of(const EntryModel *model, Code *code)
{
    const ProfileEntry *entry = model->entry;
    const PtxModule *ptx = entry->kernel->module->ptx;
    Subject self = {.entry = entry,
                    .model = model,
                    .device = &model->target->device,
                    .kernel = ptx_find_function(ptx, entry->kernel->symbol),
                    .shape = model->work.shape,
                    .warps = (double)dim3_volume(entry->grid) * entry_block_warps(entry)};
    for (size_t row = 0; row < entry->sum.counts.rows.count; row++) {
        const CountRow *counted = &entry->sum.counts.rows.items[row];
        Step step = {.row = row,
                     .insn = &ptx->insns[counted->insn],
                     .counts = &counted->counts,
                     .work = &model->work.rows.items[row],
                     .place = entry->places[row]};
        step.code = code_around(code, step.insn);
        step.loop = loop_around(code, step.insn);
        self.instructions += step.work->warps;
        self.requests += step.work->requests + step.work->shared_requests;
        self.inputs |= inputs_read_by(&step);
        self.cooperates |= step_is_barrier(&step) || step.counts->shared_requests;
        VEC_PUSH(self.steps, step);
    }
    self.heading = heading_of(&self);
    return self;
}

void subject_free(Subject *subject)
{
    VEC_FREE(subject->steps);
}

const Step *subject_step(const Subject *subject, const PtxInsn *insn)
{
    const CountRow *row = entry_row(subject->entry, insn->index);
    return row ? &subject->steps.items[row - subject->entry->sum.counts.rows.items] : NULL;
}

double subject_time_ns(const Subject *subject, const Work *work)
{
    return model_estimate(work, subject->model->target).time_ns;
}

uint32_t subject_repeats(const Subject *subject)
{
    const Dim3 block = subject->entry->block;
    const uint32_t repeats =
        (subject->inputs & INPUT_THREAD_Y ? 1 : block.y) * (subject->inputs & INPUT_THREAD_Z ? 1 : block.z);
    /* An atomic may hand each its own work. */
    return subject->entry->totals.atomics || subject->cooperates ? 1 : MAX_OF(repeats, 1);
}

Value step_address(const Step *step, PtxSpace space)
{
    const PtxOperand *address = insn_address(step->insn, space);
    return address ? value_of(&step->code->values, address) : (Value){0};
}

double step_stride(const Step *step, const Loop *loop, PtxSpace space)
{
    const PtxOperand *address = insn_address(step->insn, space);
    return address ? loop_stride(loop, address) : NAN;
}

uint32_t step_bytes(const Step *step)
{
    return MAX_OF(ptx_type_bits(step->insn->types[0]) / 8 * step->insn->vector, 1u);
}

bool step_is_barrier(const Step *step)
{
    const PtxInsn *insn = step->insn;
    return (insn->op == PTX_OP_BAR || insn->op == PTX_OP_BARRIER) && !ptx_has_modifier(insn, "warp");
}

bool step_is_atomic(const Step *step)
{
    return step->insn->op == PTX_OP_ATOM || step->insn->op == PTX_OP_RED;
}

bool step_is_plain_global(const Step *step, PtxOp op)
{
    static const char *const ordered[] = {"volatile", "relaxed", "acquire", "release", "cv", "mmio"};
    if (step->insn->op != op || !step->counts->global_requests || !insn_address(step->insn, PTX_GLOBAL))
        return false;
    for (size_t i = 0; i < COUNT_OF(ordered); i++)
        if (ptx_has_modifier(step->insn, ordered[i]))
            return false;
    return true;
}

static void want_registers(const PtxOperand *operand, bool *wanted)
{
    for (uint32_t i = 0; i < operand->item_count; i++)
        want_registers(&operand->items[i], wanted);
    if (operand->kind == PTX_OPERAND_REGISTER)
        wanted[operand->reg] = true;
}

void mark_address_steps(const Subject *subject, const Step *access, PtxSpace space, bool *marks)
{
    const PtxOperand *address = insn_address(access->insn, space);
    if (!address)
        return;
    bool *wanted = alloc_zeroed(access->code->function->register_count + 1, sizeof *wanted);
    want_registers(address, wanted);
    /* The second pass finds what a loop works out for its next iteration. */
    for (size_t at = 2 * subject->steps.count; at--;) {
        const Step *step = &subject->steps.items[at % subject->steps.count];
        const PtxInsn *insn = step->insn;
        if (step->code != access->code || !insn->has_result || insn->operands[0].kind != PTX_OPERAND_REGISTER ||
            !wanted[insn->operands[0].reg] || !(ptx_op_properties(insn->op) & PTX_PURE || insn->spaces[0] == PTX_PARAM))
            continue;
        marks[step->row] = true;
        for (uint32_t i = 1; i < insn->operand_count; i++)
            want_registers(&insn->operands[i], wanted);
    }
    free(wanted);
}

static const Step *step_at(const Subject *subject, const FunctionCode *code, uint32_t position)
{
    return position < code->function->insn_count ? subject_step(subject, &code->function->insns[position]) : NULL;
}

static bool same_column(const PtxModule *ptx, const PtxInsn *a, const PtxInsn *b)
{
    if (a->location == PTX_NONE || b->location == PTX_NONE)
        return false;
    const PtxLocation *first = &ptx->locations[a->location], *second = &ptx->locations[b->location];
    return first->line == second->line && first->column == second->column;
}

static bool counts_in_steps_of(const FunctionCode *code, const Loop *loop, double step)
{
    for (uint32_t reg = 0; reg < code->function->register_count; reg++)
        if (fabs(loop->strides[reg]) == step)
            return true;
    return false;
}

/* The fewest copies that the loop has of any of its first accesses. Unless a counter agrees, many copies are those of
 * an inner loop that is gone. */
static double unrolling_of(const Subject *subject, const FunctionCode *code, const Loop *loop)
{
    enum { MOST_TRIED = 4, USUAL_UNROLLING = 4 };
    double fewest = INFINITY;
    unsigned tried = 0;
    VEC_EACH (step, subject->steps) {
        if (step->loop != loop || !step->counts->global_requests || ++tried > MOST_TRIED)
            continue;
        const Origin origin = step_address(step, PTX_GLOBAL).origin;
        double copies = 0;
        VEC_EACH (other, subject->steps)
            copies += other->loop == loop && other->insn->op == step->insn->op && other->counts->global_requests &&
                      same_column(subject->entry->kernel->module->ptx, step->insn, other->insn) &&
                      origin_equals(origin, step_address(other, PTX_GLOBAL).origin);
        fewest = fmin(fewest, copies);
    }
    return fewest > 1 && (fewest <= USUAL_UNROLLING || counts_in_steps_of(code, loop, fewest)) ? fewest : 1;
}

LoopRun loop_run(const Subject *subject, const FunctionCode *code, const Loop *loop)
{
    LoopRun run = {0};
    const PtxBlock *head = &code->flow.blocks[loop->head];
    const Step *first = step_at(subject, code, head->begin);
    if (!first)
        return run;
    for (uint32_t i = 0; i < head->predecessor_count; i++) {
        const PtxBlock *before = &code->flow.blocks[head->predecessors[i]];
        const Step *last = step_at(subject, code, before->end - 1);
        if (last && loop->has_block[head->predecessors[i]]) {
            run.end = !run.end || last->work->warps > run.end->work->warps ? last : run.end;
        } else if (last) {
            run.entries += last->work->warps;
            run.entry_lanes += entry_per_launch(subject->entry, last->counts->lanes);
        }
    }
    if (!(run.entries > 0)) {
        run.entries = subject->warps;
        run.entry_lanes = (double)subject->shape.blocks * subject->shape.threads;
    }
    run.trips = first->work->warps / run.entries;
    run.iterations = run.trips * unrolling_of(subject, code, loop);
    VEC_EACH (step, subject->steps)
        if (loop_is_within(step->loop, loop))
            run.instructions += step->work->warps;
    return run;
}
