#include "twin/body.h"

#include <ctype.h>
#include <string.h>

#include "twin/probes.h"
#include "twin/products.h"
#include "twin/survey.h"
#include "twin/tally.h"

typedef struct Span {
    const char *begin, *end;
} Span;

static Span span_of(const Twin *twin, uint32_t begin, uint32_t end)
{
    return (Span){twin->plan->module->text + begin, twin->plan->module->text + end};
}

static void copy(Twin *twin, const char *begin, const char *end)
{
    text_append(&twin->ptx, begin, (size_t)(end - begin));
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' || character == '%';
}

/* Where a name first stands as a word of its own; the span's end if nowhere. */
static Span find_word(Span span, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = span.begin; (at = memmem(at, (size_t)(span.end - at), word, length)); at++)
        if ((at == span.begin || !(is_name_character(at[-1]) || at[-1] == '.')) && !is_name_character(at[length]))
            return (Span){at, at + length};
    return (Span){span.end, span.end};
}

static void copy_replacing(Twin *twin, Span span, Span part, const char *replacement)
{
    copy(twin, span.begin, part.begin);
    text_add(&twin->ptx, replacement);
    copy(twin, part.end, span.end);
}

/* Copies the labels, braces and declarations between two instructions. Line information stays behind, since it
 * refers to sections that the twin lacks. */
static void copy_gap(Twin *twin, Span gap)
{
    for (Span directive; (directive = find_word(gap, ".loc")).begin < gap.end;) {
        copy(twin, gap.begin, directive.begin);
        const char *line_end = memchr(directive.end, '\n', (size_t)(gap.end - directive.end));
        gap.begin = line_end ? line_end : gap.end;
    }
    copy(twin, gap.begin, gap.end);
}

void body_write_signature(Twin *twin, const PtxFunction *function)
{
    const Span span =
        span_of(twin, function->text_begin, function->has_body ? function->body_begin : function->text_end - 1);
    if (!function->is_kernel) {
        copy(twin, span.begin, span.end);
        return;
    }
    copy_replacing(twin, span, find_word(span, function->name), TWIN_KERNEL);
    const bool is_bounded = function->max_threads.x || function->required_threads.x || function->max_registers;
    if (twin->plan->options.max_registers && !is_bounded)
        text_printf(&twin->ptx, "\n.maxnreg %u\n", twin->plan->options.max_registers);
}

/* Writes the instruction with a register in place of a bound variable, if it names one. */
static bool write_rebound(Twin *twin, const Emitter *emitter, const PtxInsn *insn, Span text)
{
    for (const PtxOperand *operand = insn->operands; operand && operand < insn->operands + insn->operand_count;
         operand++) {
        const bool is_address = operand->kind == PTX_OPERAND_ADDRESS;
        const PtxOperand *named = is_address ? &operand->items[0] : operand;
        if (!named->variable ||
            !probe_bound_variable(emitter, named->variable, named->value + (is_address ? operand->value : 0)))
            continue;
        Span name = find_word(text, named->variable->name);
        name.end += strcspn(name.end, is_address ? "];" : ",;");
        copy_replacing(twin, text, name, VARIABLE_REGISTER);
        return true;
    }
    return false;
}

static void write_insn(Twin *twin, const Emitter *emitter, const PtxInsn *insn, bool kept)
{
    const Span text = span_of(twin, insn->text_begin, insn->text_end);
    const bool rehearses = emitter->plan->options.mode != TWIN_STAND_IN;
    if (rehearses && survey_fails(insn)) {
        probe_failure(emitter, insn);
    } else if (!kept || insn->op == PTX_OP_SETMAXNREG) { /* its numbers were chosen for the original */
        return;
    } else if (rehearses && insn->op == PTX_OP_CALL && survey_callee(insn) == CALLEE_PRINTF) {
        copy_replacing(twin, text, find_word(text, "vprintf"), SILENT_PRINTF);
    } else if (emitter->function->function->debug && survey_may_fuse(insn)) {
        /* ptxas fuses nothing in a debug build, and the twin is not one. */
        copy_replacing(twin, text, find_word(text, "mul"), "mul.rn");
    } else if (!products_write(&twin->ptx, emitter->function, insn) && !write_rebound(twin, emitter, insn, text)) {
        copy(twin, text.begin, text.end);
    }
}

/* Probes may hold calls of their own, so they come before a call's arguments. */
static bool cannot_be_passed(const PtxInsn *insn)
{
    return insn->op == PTX_OP_CALL || (insn->op == PTX_OP_ST && insn->spaces[0] == PTX_PARAM) ||
           (ptx_op_properties(insn->op) & PTX_ENDS_BLOCK);
}

static bool may_gather_lanes(const PtxInsn *insn)
{
    return ptx_op_properties(insn->op) & (PTX_SYNCS | PTX_WARP_WIDE) && insn->op != PTX_OP_MMA &&
           insn->op != PTX_OP_WMMA && insn->op != PTX_OP_WGMMA; /* for these, all are together already */
}

/* ptxas branches around a guarded atomic, fuses no multiply with an add across a branch, and keeps no carry across a
 * call. So counting waits while a product or a carry is on its way. `copied` is where the text so far ends. */
static void write_block(Twin *twin, const Emitter *emitter, uint32_t *copied)
{
    const FunctionPlan *plan = emitter->function;
    for (uint32_t at = emitter->block->begin; at < emitter->block->end; at++) {
        const PtxInsn *insn = &plan->function->insns[at];
        copy_gap(twin, span_of(twin, *copied, insn->text_begin));
        *copied = insn->text_end;
        if (emitter->block->is_bare) {
            write_insn(twin, emitter, insn, true);
            continue;
        }
        if (at == emitter->block->begin)
            probe_block_entry(emitter);
        probe_insn(emitter, insn, &plan->insns[at]);
        if (insn->op == PTX_OP_BRA)
            probe_bare_edges(emitter);
        else if (cannot_be_passed(insn) ||
                 ((tally_is_full(emitter->tally) || may_gather_lanes(insn)) && !plan->unbroken[at]))
            tally_place(emitter);
        if (insn->op == PTX_OP_RET || insn->op == PTX_OP_EXIT)
            probe_function_exit(emitter, insn);
        write_insn(twin, emitter, insn, !plan->kept || plan->kept[at]);
    }
    if (!emitter->block->is_bare && plan->function->insns[emitter->block->end - 1].op != PTX_OP_BRA)
        probe_bare_edges(emitter);
    if (emitter->block->loop_depth && emitter->block->to_bare[EDGE_FALLS].exits)
        probe_function_exit(emitter, NULL);
}

void body_write(Twin *twin, const FunctionPlan *plan)
{
    const PtxFunction *function = plan->function;
    Tally tally = {0};
    Emitter emitter = {&twin->ptx, twin, twin->plan, plan, NULL, &tally};
    body_write_signature(twin, function);
    text_add(&twin->ptx, "{");
    probe_function_entry(&emitter);
    products_declare(&twin->ptx, plan);
    uint32_t copied = function->body_begin + 1;
    for (emitter.block = plan->blocks; emitter.block < plan->blocks + plan->block_count; emitter.block++)
        write_block(twin, &emitter, &copied);
    copy_gap(twin, span_of(twin, copied, function->text_end - 1));
    probe_function_exit(&emitter, NULL);
    text_add(&twin->ptx, "}\n\n");
    tally_free(&tally);
}
