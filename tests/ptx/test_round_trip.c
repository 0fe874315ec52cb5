/* Random modules mean the same after they are printed and parsed again. */
#include <inttypes.h>

#include "base/map.h"
#include "ptx/print.h"
#include "support.h"
#include "support/random.h"

enum { MODULES = 300, LABELS = 4 };

typedef struct Writer {
    Text text;
    uint64_t seed;
    uint32_t globals, functions; /* those declared so far */
} Writer;

static uint32_t pick(Writer *writer, uint32_t limit)
{
    return random_below(&writer->seed, limit);
}

#define ONE_OF(writer, ...) \
    ((const char *const[]){__VA_ARGS__})[pick(writer, COUNT_OF(((const char *const[]){__VA_ARGS__})))]

static void write_integer(Writer *writer)
{
    const uint64_t high = pick(writer, UINT32_MAX), value = (high << 32 | pick(writer, UINT32_MAX)) >> pick(writer, 64);
    switch (pick(writer, 5)) {
    case 0: text_printf(&writer->text, "0x%" PRIx64, value); break;
    case 1: text_printf(&writer->text, "-%" PRIu64, value >> 1); break;
    case 2:
        text_printf(&writer->text, "(%" PRIu64 " %s 3)", value >> 8, ONE_OF(writer, "+", "*", "<<", "^", "/"));
        break;
    case 3: text_add(&writer->text, ONE_OF(writer, "0x8000000000000000", "-1", "WARP_SZ", "017", "0b101", "~0")); break;
    default: text_printf(&writer->text, "%" PRIu64, value >> 1);
    }
}

/* Writes a statement, in which each of the marks below stands for something random. */
static void write_form(Writer *writer, const char *form)
{
    Text *text = &writer->text;
    for (const char *at = form; *at; at++) {
        switch (*at) {
        case 'R':
            text_printf(text, "%s", ONE_OF(writer, "%r0", "%r1", "%r2", "%r3", "word", "quad.x", "quad.w"));
            break;
        case 'D': text_printf(text, "%%rd%u", pick(writer, 3)); break;
        case 'P': text_add(text, ONE_OF(writer, "p", "q")); break;
        case 'I': write_integer(writer); break;
        case 'F':
            text_add(text, ONE_OF(writer, "0f7FC00001", "0f80000000", "-1.5e-3", "0d7FF0000000000000", "f"));
            break;
        case 'O': text_printf(text, "+%d", (int)pick(writer, 200) - 100); break;
        case 'G': text_printf(text, "g%u", pick(writer, writer->globals)); break;
        case 'C': text_printf(text, "f%u", pick(writer, writer->functions)); break;
        case 'T': text_printf(text, "L%u", pick(writer, LABELS)); break;
        case 'S': text_add(text, ONE_OF(writer, "%tid.x", "%ctaid.z", "%laneid", "%clock")); break;
        default: text_append(text, at, 1);
        }
    }
    text_add(text, ONE_OF(writer, "\n", " ", " // ret;\n", " /* } */ ", "\r\n\t"));
}

static void write_global(Writer *writer)
{
    const char *form =
        ONE_OF(writer, ".global .u32 g%u;", ".const .u64 g%u = I;", ".visible .global .s16 g%u[3] = {I, I};",
               ".global .align 16 .f64 g%u[] = {1.5, -0.0};", ".shared .align 8 .b8 g%u[24];",
               ".weak .global .attribute(.managed) .v2 .u32 g%u = {I, 0};", ".extern .shared .b32 g%u[];",
               ".global .u8 g%u[2][3] = {{I}, {0, I}};", ".global .u64 g%u[3] = {generic(g0)O, I, g0};");
    char *numbered = string_printf(writer->globals ? form : ".global .u32 g%u[4];", writer->globals);
    writer->globals++;
    write_form(writer, numbered);
    free(numbered);
}

static void write_statement(Writer *writer, unsigned depth)
{
    if (pick(writer, 4) == 0)
        text_printf(&writer->text, ".loc %u %u 1\n", 1 + depth % 2, pick(writer, 99));
    if (depth < 3 && pick(writer, 6) == 0) {
        write_form(writer, ONE_OF(writer, "{", "{ .reg .b32 %r<2>;", "{ .reg .pred p; .local .b8 own[9];", "{ T:"));
        for (uint32_t left = pick(writer, 4); left; left--)
            write_statement(writer, depth + 1);
        text_add(&writer->text, "}");
        return;
    }
    if (pick(writer, 8) == 0) {
        write_form(writer, ONE_OF(writer, "{ .param .b32 x; .param .b32 y; st.param.b32 [x], R; call (y), C, (x); }",
                                  "{ table: .branchtargets T, T, T; brx.idx R, table; }",
                                  "{ .param .b32 x; shape: .callprototype _ (.param .b32 _); call D, (x), shape; }"));
        return;
    }
    write_form(writer, ONE_OF(writer, "", "", "@P", "@!P"));
    write_form(writer,
               ONE_OF(writer, "add.s32 R, R, I;", "mad.wide.u32 D, R, I, D;", "fma.rn.ftz.f32 f, F, F, F;",
                      "mov.u32 R, S;", "mov.u64 D, G;", "mov.u64 D, GO;", "mov.u64 D, C;", "mov.b64 {R, _}, D;",
                      "ld.global.nc.v4.b32 quad, [DO];", "ld.u32 R, [GO];", "st.local.v2.b32 [ownO], {R, I};",
                      "ld.shared::cluster.u32 R, [R];", "ld.param.b32 R, [a];", "setp.lt.and.s32 P|P, R, I, !P;",
                      "tex.2d.v4.s32.f32 quad, [D, {F, F}];", "vmad.s32.s32.s32 R, -%r1.h0, %r2.b3, R;", "bra T;",
                      "bar.sync 0;", "not.yet.invented.b32 R, [D], I;", "ret;"));
}

static void write_function(Writer *writer, bool is_kernel)
{
    if (is_kernel)
        write_form(writer,
                   ONE_OF(writer, ".entry k(.param .b32 a)",
                          ".visible .entry k(.param .u8 flag, .param .align 8 .b8 a[12]) .maxntid 64, 2 .maxnreg 40",
                          ".entry k(.param .b32 a) .reqntid 32 .minnctapersm 2"));
    else
        text_printf(&writer->text, "%s .func (.param .b32 r) f%u(.param .b32 a)",
                    ONE_OF(writer, "", ".visible", ".weak"), writer->functions++);
    text_add(&writer->text,
             "{ .reg .b32 %r<4>, word; .reg .b64 %rd<3>; .reg .pred p, q; .reg .f32 f; .reg .v4 .b32 quad;"
             " .local .align 4 .b8 own[16];\n");
    for (uint32_t label = 0; label < LABELS; label++) {
        for (uint32_t left = pick(writer, 6); left; left--)
            write_statement(writer, 0);
        text_printf(&writer->text, "L%u:\n", label);
    }
    text_add(&writer->text, "}\n");
}

static Text random_module(uint64_t seed)
{
    Writer writer = {.seed = seed};
    text_add(&writer.text, HEADER);
    for (uint32_t left = 1 + pick(&writer, 6); left; left--)
        write_global(&writer);
    for (uint32_t left = 1 + pick(&writer, 3); left; left--)
        write_function(&writer, false);
    write_function(&writer, true);
    text_add(&writer.text, ".file 1 \"a.cu\"\n.file 2 \"/some where/b.h\"\n");
    return writer.text;
}

/* The meaning of a module, told apart from the printer, and without the names that it changes. */
static void describe_variable(Text *out, const PtxVariable *variable)
{
    text_printf(out, "<%s %d %d %d %u %" PRIu64, variable->owner ? "" : variable->name, variable->space,
                variable->linkage, variable->managed, variable->align, variable->size);
    for (uint32_t i = 0; variable->owner && i < variable->owner->variable_count; i++)
        text_printf(out, "%d", variable->owner->variables[i] == variable);
    for (uint64_t at = 0; at < variable->initial_size; at++)
        if (variable->initial[at])
            text_printf(out, " %" PRIu64 "=%u", at, variable->initial[at]);
    for (const PtxRelocation *r = variable->relocations; r && r < variable->relocations + variable->relocation_count;
         r++)
        for (uint64_t byte = 0; byte < r->size; byte++)
            text_printf(out, " %" PRIu64 "=%s%+" PRId64 ">>%" PRIu64 " %d", r->offset + byte, r->variable->name,
                        r->addend, r->shift + 8 * byte, r->generic);
    text_add(out, ">");
}

/* By the order of first use. */
static void describe_register(Text *out, Map *registers, uint32_t reg)
{
    uint64_t *number = map_entry(registers, &reg, sizeof reg);
    *number = *number ? *number : registers->count;
    text_printf(out, " r%" PRIu64, reg == PTX_NONE ? 0 : *number);
}

static void describe_operands(Text *out, Map *registers, const PtxOperand *operands, uint32_t count)
{
    for (const PtxOperand *operand = operands; count && operand < operands + count; operand++) {
        text_printf(out, "(%d %d %d %" PRIx64, operand->kind, operand->type, operand->negated, operand->value);
        if (operand->kind == PTX_OPERAND_REGISTER)
            describe_register(out, registers, operand->reg);
        if (operand->name && operand->kind != PTX_OPERAND_LABEL && operand->kind != PTX_OPERAND_LIST)
            text_add(out, operand->name);
        if (operand->variable)
            describe_variable(out, operand->variable);
        if (operand->function)
            text_add(out, operand->function->name);
        describe_operands(out, registers, operand->items, operand->item_count);
        text_add(out, ")");
    }
}

static void describe_function(Text *out, const PtxModule *module, const PtxFunction *function)
{
    text_printf(out, "%s %d %d %u %u %u %u %u\n", function->name, function->is_kernel, function->linkage,
                function->max_threads.x, function->max_threads.y, function->required_threads.x, function->min_blocks,
                function->max_registers);
    for (uint32_t i = 0; i < function->parameter_count; i++)
        describe_variable(out, function->parameters[i]);
    Map registers = {0};
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const PtxInsn *insn = &function->insns[i];
        text_printf(out, "\n%s %d", insn->mnemonic, insn->guard_negated);
        describe_register(out, &registers, insn->guard);
        describe_operands(out, &registers, insn->operands, insn->operand_count);
        if (insn->location != PTX_NONE)
            text_printf(out, " %s:%u", module->locations[insn->location].file, module->locations[insn->location].line);
    }
    map_free(&registers);
}

static Text describe(const PtxModule *module)
{
    Text out = {0};
    for (uint32_t i = 0; i < module->variable_count; i++)
        if (!module->variables[i]->owner)
            describe_variable(&out, module->variables[i]);
    for (uint32_t i = 0; i < module->function_count; i++)
        describe_function(&out, module, module->functions[i]);
    return out;
}

static void assert_same_text(Text expected, Text got, uint64_t seed)
{
    size_t at = 0;
    while (at < expected.length && expected.bytes[at] == got.bytes[at])
        at++;
    if (at < expected.length || at < got.length)
        fail_msg("module %d:\n%.200s\nbecame\n%.200s", (int)seed, expected.bytes + at - MIN_OF(at, 100),
                 got.bytes + at - MIN_OF(at, 100));
    text_free(&expected);
    text_free(&got);
}

static void printing_and_parsing_keep_the_meaning(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < MODULES; seed++) {
        Text source = random_module(seed), printed = {0};
        const PtxModule *first = parse_ok(source.bytes);
        ptx_print(first, &printed);
        assert_same_text(describe(first), describe(parse_ok(printed.bytes)), seed);
        text_free(&printed);
        text_free(&source);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(printing_and_parsing_keep_the_meaning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
