/* The decoder's pipeline, and its last pass, which writes the ops. */
#include "exec/check/check.h"
#include "exec/decode/builder.h"
#include "exec/decode/operands.h"
#include "exec/run/paths.h"

static Op finish_op(Builder *builder, const Step *step)
{
    Op op = step->op;
    const uint32_t count = (uint32_t)step->inputs + step->outputs;
    Operand *operands = builder->program->kernel->check
                            ? check_new_operands(builder->kept, step->inputs, step->outputs, step->code)
                            : ARENA_NEW(builder->kept, Operand, count);
    for (uint32_t i = 0; i < count; i++)
        operands[i] = value_info(builder, step->values[i])->place;
    for (uint32_t i = 0; i < MIN_OF(count, (uint32_t)INLINE_OPERANDS); i++)
        op.operands[i] = operands[i];
    op.all_operands = operands;
    return op;
}

static const Op *write_hoisted(Builder *builder, StepPlace place, uint32_t *count)
{
    VEC(Op) ops = {0};
    VEC_EACH (at, builder->hoisted)
        if (builder->steps.items[*at].place == place)
            VEC_PUSH(ops, finish_op(builder, &builder->steps.items[*at]));
    const Op *kept = arena_copy(builder->kept, ops.items, ops.count, sizeof *ops.items);
    *count = (uint32_t)ops.count;
    VEC_FREE(ops);
    return kept;
}

static void link_successors(Builder *builder, const Segment *segment, Op *last, Op *const *starts)
{
    if (last->run == op_jump_table) {
        JumpTable *table = ARENA_NEW(builder->kept, JumpTable, 1);
        *table = (JumpTable){ARENA_NEW(builder->kept, const Op *, segment->successor_count), segment->successor_count};
        for (uint32_t i = 0; i < table->count; i++)
            table->targets[i] = starts[segment->successors[i]];
        last->detail = table;
    } else if (segment->successor_count) {
        last->branch.taken = starts[segment->successors[0]];
        last->branch.otherwise = starts[segment->successors[segment->successor_count - 1]];
    }
}

static void write_body(Builder *builder)
{
    size_t count = 0;
    VEC_EACH (step, builder->steps)
        count += step->place == IN_BODY;
    Op *ops = ARENA_NEW(builder->kept, Op, count), *next = ops;
    Op **starts = ARENA_NEW(&builder->scratch, Op *, builder->segments.count);
    Op **lasts = ARENA_NEW(&builder->scratch, Op *, builder->segments.count);
    VEC_EACH (at, builder->order) {
        const Segment *segment = &builder->segments.items[*at];
        starts[*at] = next;
        for (uint32_t i = segment->first; i < segment->end; i++)
            if (builder->steps.items[i].place == IN_BODY)
                *next++ = finish_op(builder, &builder->steps.items[i]);
        lasts[*at] = next - 1;
        starts[*at]->tally = segment->tally;
        starts[*at]->weight = (uint16_t)MIN_OF(segment->weight, (uint32_t)UINT16_MAX);
    }
    VEC_EACH (at, builder->order)
        link_successors(builder, &builder->segments.items[*at], lasts[*at], starts);
    const bool only_jumps = lasts[builder->entry] == ops;
    builder->routine->entry = only_jumps ? ops->branch.taken : ops;
    if (builder->program->kernel->check)
        check_instrument(builder->program->kernel, builder->function, ops, (size_t)(next - ops));
}

static void builder_free(Builder *builder)
{
    VEC_FREE(builder->values);
    VEC_FREE(builder->steps);
    VEC_FREE(builder->segments);
    VEC_FREE(builder->order);
    VEC_FREE(builder->hoisted);
    VEC_FREE(builder->conversions);
    VEC_FREE(builder->used_specials);
    map_free(&builder->constants);
    map_free(&builder->specials);
    map_free(&builder->local_offsets);
    arena_free(&builder->scratch);
}

static const Routine *decode(Program *program, const PtxFunction *function)
{
    ExecKernel *kernel = program->kernel;
    Routine *routine = ARENA_NEW(&kernel->arena, Routine, 1);
    routine->function = function;
    Depot *depot = kernel->check ? ARENA_NEW(&kernel->arena, Depot, 1) : NULL;
    routine->depot = depot;
    Builder builder = {.program = program,
                       .module = kernel->module,
                       .function = depot ? check_spread_locals(function, &kernel->arena, depot) : function,
                       .code = vector_code(),
                       .routine = routine,
                       .kept = &kernel->arena};
    lower_function(&builder);
    if (depot && depot->variable)
        depot->place = local_slot_of(&builder, depot->variable);
    lay_out_segments(&builder);
    find_idle_loops(&builder);
    hoist_invariants(&builder);
    simplify_steps(&builder);
    place_values(&builder);
    write_body(&builder);
    routine->launch_ops = write_hoisted(&builder, BEFORE_LAUNCH, &routine->launch_op_count);
    routine->block_ops = write_hoisted(&builder, BEFORE_BLOCK, &routine->block_op_count);
    builder_free(&builder);
    return routine;
}

const Routine *program_routine(Program *program, const PtxFunction *function)
{
    _Atomic(const Routine *) *known = &program->routines[function->index];
    if (!*known) {
        pthread_mutex_lock(&program->kernel->lock);
        if (!*known)
            *known = decode(program, function);
        pthread_mutex_unlock(&program->kernel->lock);
    }
    return *known;
}
