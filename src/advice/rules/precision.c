/* fp64-use: a kernel does its arithmetic in double precision, by accident or on a GPU that is slow at it. */
#include <math.h>

#include "advice/hints.h"
#include "advice/rule.h"
#include "advice/words.h"

enum { SLOW_RATIO = 16 }; /* of FP32 to FP64 lanes, from which even meant doubles are worth a second thought */

static const double LEAST_SHARE = 0.02;   /* of the kernel's instructions, that compute in or convert FP64 */
static const double LIBRARY_SHRINK = 0.4; /* the length of a float math function, over that of its double */
static const double LEAST_SPEEDUP_IF_MEANT = 1.25;

static const char *const functions[] = {"exp",  "exp2", "log",   "log2", "log10", "pow", "sin",  "cos",   "tan",
                                        "tanh", "atan", "atan2", "asin", "acos",  "erf", "cbrt", "sincos"};

static bool uses_fp64(const Step *step)
{
    const PtxInsn *insn = step->insn;
    return ptx_op_properties(insn->op) & PTX_PURE && insn->op != PTX_OP_MOV &&
           (insn->types[0] == PTX_F64 || insn->types[1] == PTX_F64);
}

/* The math library's own tables do not count. */
static bool moves_doubles(const Step *step)
{
    if (step->insn->types[0] != PTX_F64 || !(step->counts->global_requests || step->counts->shared_requests))
        return false;
    const PtxVariable *table = step_address(step, PTX_GLOBAL).origin.variable;
    return !table || !strstr(table->name, "__cudart_");
}

typedef struct Line {
    Place place;
    double instructions; /* that use FP64 */
    bool widens, narrows, moves_doubles;
} Line;

typedef VEC(Line) Lines;

static Line *line_at(Lines *lines, Place place)
{
    VEC_EACH (line, *lines)
        if (place_compare(line->place, place) == 0)
            return line;
    VEC_PUSH(*lines, (Line){.place = place});
    return &lines->items[lines->count - 1];
}

static Lines lines_of(const Subject *subject)
{
    Lines lines = {0};
    VEC_EACH (step, subject->steps) {
        if (!uses_fp64(step) && !moves_doubles(step))
            continue;
        Line *line = line_at(&lines, step->place);
        const bool converts = step->insn->op == PTX_OP_CVT;
        line->moves_doubles |= moves_doubles(step);
        line->instructions += uses_fp64(step) ? step->work->warps : 0;
        line->widens |= converts && step->insn->types[1] == PTX_F32;
        line->narrows |= converts && step->insn->types[0] == PTX_F32;
    }
    return lines;
}

/* What the text of the lines shows to be double. */
typedef struct Causes {
    Names literals, functions;
    bool declares;
} Causes;

static bool calls_function(Place place)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (line_has_word(place, functions[i]))
            return true;
    return false;
}

static void add_causes(Causes *causes, Place place)
{
    char *code = place.source->path ? place_text(place) : NULL;
    size_t length = 0;
    for (const char *at = code; at && (at = find_double_literal(at, &length)); at += length)
        names_add(&causes->literals, string_printf("%.*sf", (int)length, at));
    free(code);
    if (line_has_word(place, "M_PI"))
        names_add(&causes->literals, alloc_string("(float)M_PI"));
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (line_has_word(place, functions[i]))
            names_add(&causes->functions, string_printf("%sf", functions[i]));
    causes->declares |= line_has_word(place, "double");
}

static void word_fix(Causes *causes, Text *fix)
{
    const bool has_literals = causes->literals.count;
    if (has_literals) {
        text_add(fix, "A constant without its f is a double, and makes the whole expression one. Write ");
        add_names(fix, &causes->literals, "");
        text_add(fix, " instead");
    } else {
        text_add(fix, "If single precision is enough, make the double variables, parameters and constants (also "
                      "those in macros) that this uses float");
    }
    if (causes->functions.count) {
        text_add(fix, ", and call ");
        add_names(fix, &causes->functions, "");
    }
    text_add(fix, has_literals && causes->declares
                      ? ". If single precision is enough, make the double variables float too."
                      : ".");
}

static void make_single(const Subject *subject, Remedy *remedy, const Line *line)
{
    const bool shrinks = calls_function(line->place);
    VEC_EACH (step, subject->steps) {
        if (place_compare(step->place, line->place) != 0)
            continue;
        WorkRow *row = remedy_row(remedy, step);
        row->as_fp32 = uses_fp64(step);
        if (moves_doubles(step)) {
            work_row_coalesce(row, row->sectors / 2);
            row->l2_sectors = step->work->l2_sectors / 2;
            row->dram_sectors = step->work->dram_sectors / 2;
            row->wavefronts = fmax(row->shared_requests, row->wavefronts / 2);
        } else if (shrinks && ptx_op_properties(step->insn->op) & PTX_PURE) {
            work_row_scale(row, LIBRARY_SHRINK);
        }
    }
}

static void blame(const Subject *subject, Remedy *remedy, const Line *line)
{
    Site *site = NULL;
    VEC_EACH (step, subject->steps)
        if (uses_fp64(step) && place_compare(step->place, line->place) == 0)
            site = remedy_blame(remedy, step, step->work->warps);
    if (!site)
        return;
    add_amount(&site->evidence, fmax(1, line->instructions / subject->warps));
    text_printf(&site->evidence, " FP64 instruction%s a thread", line->instructions < 1.5 * subject->warps ? "" : "s");
    if (line->widens || line->narrows)
        text_add(&site->evidence, ", with conversions from or to float, which are slower still");
    text_printf(&site->evidence, "; this GPU has 1 FP64 lane for every %u of FP32",
                subject->device->fp32_lanes / MAX_OF(subject->device->fp64_lanes, 1));
}

void find_fp64(const Subject *subject, Remedies *remedies)
{
    Lines lines = lines_of(subject);
    bool is_meant = false, declares = false, touches_floats = false;
    double all = 0, stray = 0;
    VEC_EACH (line, lines) {
        is_meant |= line->moves_doubles;
        declares |= line_has_word(line->place, "double");
        touches_floats |= line->widens || line->narrows;
        all += line->instructions;
        stray += line->widens && line->narrows && !line->moves_doubles ? line->instructions : 0;
    }
    is_meant |= declares && !touches_floats;
    /* In a kernel on doubles, only the lines that go from float to float are accidents. */
    const bool only_stray = is_meant && stray >= LEAST_SHARE * subject->instructions;
    const bool is_slow = subject->device->fp32_lanes >= SLOW_RATIO * subject->device->fp64_lanes;
    if (all < LEAST_SHARE * subject->instructions / (is_slow ? SLOW_RATIO : 1) ||
        (is_meant && !only_stray && !is_slow)) {
        VEC_FREE(lines);
        return;
    }
    Remedy *remedy = remedy_start(remedies, subject);
    Causes causes = {0};
    VEC_EACH (line, lines) {
        if (only_stray && !(line->widens && line->narrows && !line->moves_doubles))
            continue;
        make_single(subject, remedy, line);
        blame(subject, remedy, line);
        if (!is_meant || only_stray)
            add_causes(&causes, line->place);
    }
    remedy_prune(remedy, 0);
    if (is_meant && !only_stray) {
        remedy->least_speedup = LEAST_SPEEDUP_IF_MEANT;
        text_add(&remedy->fix, "This GPU is slow at FP64. If single precision is enough, store and compute in float.");
    } else {
        word_fix(&causes, &remedy->fix);
    }
    VEC_FREE(lines);
}
