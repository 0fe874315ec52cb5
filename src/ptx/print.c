#include "ptx/print.h"

#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/vec.h"

#define INLINED_NAME "$L__inlined"

enum { MAX_INLINE_DEPTH = 64 };

typedef struct Printer {
    const PtxModule *module;
    Text *out;
    Map files; /* by name: a number from 1 */
    VEC(const char *) file_names;
    uint32_t *places; /* by variable index: 1 + its place among its body's variables */
    uint32_t at;      /* the position of the instruction being printed */
} Printer;

static const char *const linkages[] = {[PTX_INTERNAL] = "",
                                       [PTX_VISIBLE] = ".visible ",
                                       [PTX_WEAK] = ".weak ",
                                       [PTX_COMMON] = ".common ",
                                       [PTX_EXTERN] = ".extern "};
static const char *const spaces[] = {[PTX_GLOBAL] = "global",
                                     [PTX_SHARED] = "shared",
                                     [PTX_LOCAL] = "local",
                                     [PTX_CONST] = "const",
                                     [PTX_PARAM] = "param"};

static void print_name(const Printer *printer, const PtxVariable *variable)
{
    if (printer->places[variable->index])
        text_printf(printer->out, "$v%u", printer->places[variable->index]);
    else
        text_add(printer->out, variable->name);
}

static void print_offset(Text *out, uint64_t offset)
{
    if (offset)
        text_printf(out, "+%" PRId64, (int64_t)offset);
}

static void print_address_byte(const Printer *printer, const PtxRelocation *relocation, uint64_t byte)
{
    Text *out = printer->out;
    text_printf(out, "0x%" PRIX64 "(%s", UINT64_C(0xFF) << (relocation->shift + 8 * byte),
                relocation->generic ? "generic(" : "");
    if (relocation->variable)
        print_name(printer, relocation->variable);
    else
        text_add(out, relocation->function->name);
    text_add(out, relocation->generic ? ")" : "");
    print_offset(out, (uint64_t)relocation->addend);
    text_add(out, ")");
}

static void print_initialiser(const Printer *printer, const PtxVariable *variable)
{
    uint32_t next = 0;
    for (uint64_t at = 0; at < variable->initial_size; at++) {
        text_add(printer->out, at ? ", " : " = {");
        const PtxRelocation *relocation = next < variable->relocation_count ? &variable->relocations[next] : NULL;
        if (relocation && at >= relocation->offset) {
            print_address_byte(printer, relocation, at - relocation->offset);
            next += at + 1 == relocation->offset + relocation->size;
        } else {
            text_printf(printer->out, "%u", variable->initial[at]);
        }
    }
    text_add(printer->out, variable->initial_size ? "}" : "");
}

/* All but plain scalars become arrays of bytes. */
static void print_variable(const Printer *printer, const PtxVariable *variable)
{
    Text *out = printer->out;
    if (variable->space == PTX_REG) {
        text_printf(out, ".reg .%s %%v%u", ptx_type_name(variable->type), variable->reg);
        return;
    }
    const bool is_scalar = !variable->initial_size && variable->size == variable->align &&
                           8 * variable->size == ptx_type_bits(variable->type) && variable->size > 1;
    text_printf(out, "%s.%s %s", linkages[variable->linkage], spaces[variable->space],
                variable->managed ? ".attribute(.managed) " : "");
    if (is_scalar)
        text_printf(out, ".%s ", ptx_type_name(variable->type));
    else
        text_printf(out, ".align %u .u8 ", variable->align);
    print_name(printer, variable);
    if (!is_scalar)
        text_printf(out, "[%.0" PRIu64 "]", variable->size);
    print_initialiser(printer, variable);
}

static void print_operand(const Printer *printer, const PtxOperand *operand);

static void print_operands(const Printer *printer, const PtxOperand *operands, uint32_t count, const char *separator)
{
    for (uint32_t i = 0; i < count; i++) {
        text_add(printer->out, i ? separator : "");
        print_operand(printer, &operands[i]);
    }
}

static void print_group(const Printer *printer, const PtxOperand *group, const char *open, const char *close)
{
    text_add(printer->out, open);
    print_operands(printer, group->items, group->item_count, ", ");
    print_offset(printer->out, group->value);
    text_add(printer->out, close);
}

/* A prototype or a list of targets, which is declared before the instruction. */
static bool is_table(const PtxOperand *operand)
{
    return operand->name && (operand->kind == PTX_OPERAND_LIST || operand->kind == PTX_OPERAND_FUNCTION);
}

static void print_operand(const Printer *printer, const PtxOperand *operand)
{
    Text *out = printer->out;
    if (is_table(operand)) {
        text_printf(out, "$T%u", printer->at);
        return;
    }
    text_add(out, !operand->negated ? "" : operand->type && operand->type != PTX_PRED ? "-" : "!");
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER:
        text_printf(out, "%%v%u%s%s", operand->reg, operand->name ? "." : "", operand->name ? operand->name : "");
        break;
    case PTX_OPERAND_SPECIAL: text_add(out, operand->name); break;
    case PTX_OPERAND_INTEGER: text_printf(out, "%" PRId64, (int64_t)operand->value); break;
    case PTX_OPERAND_FLOAT32: text_printf(out, "0f%08" PRIX64, operand->value); break;
    case PTX_OPERAND_FLOAT64: text_printf(out, "0d%016" PRIX64, operand->value); break;
    case PTX_OPERAND_VARIABLE:
        print_name(printer, operand->variable);
        print_offset(out, operand->value);
        break;
    case PTX_OPERAND_FUNCTION: text_add(out, operand->function->name); break;
    case PTX_OPERAND_LABEL: text_printf(out, "$L%" PRIu64, operand->value); break;
    case PTX_OPERAND_ADDRESS: print_group(printer, operand, "[", "]"); break;
    case PTX_OPERAND_VECTOR: print_group(printer, operand, "{", "}"); break;
    case PTX_OPERAND_LIST: print_group(printer, operand, "(", ")"); break;
    case PTX_OPERAND_PAIR: print_operands(printer, operand->items, operand->item_count, "|"); break;
    case PTX_OPERAND_SINK: text_add(out, "_"); break;
    }
}

static void print_position(Printer *printer, const PtxLocation *location)
{
    uint64_t *number = map_entry(&printer->files, location->file, strlen(location->file));
    if (!*number) {
        VEC_PUSH(printer->file_names, location->file);
        *number = printer->file_names.count;
    }
    text_printf(printer->out, "%" PRIu64 " %u %u", *number, location->line, location->column);
}

static void print_location(Printer *printer, uint32_t place, unsigned depth)
{
    const PtxLocation *locations = printer->module->locations;
    const uint32_t call = depth < MAX_INLINE_DEPTH ? locations[place].inlined_at : PTX_NONE;
    if (call != PTX_NONE)
        print_location(printer, call, depth + 1);
    text_add(printer->out, "\t.loc ");
    print_position(printer, &locations[place]);
    if (call != PTX_NONE) {
        text_add(printer->out, ", function_name " INLINED_NAME ", inlined_at ");
        print_position(printer, &locations[call]);
    }
    text_add(printer->out, "\n");
}

static void print_instruction(const Printer *printer, const PtxInsn *insn)
{
    Text *out = printer->out;
    const PtxOperand *last = insn->operand_count ? &insn->operands[insn->operand_count - 1] : NULL;
    if (last && is_table(last)) {
        text_printf(out, "$T%u: %s", printer->at, last->kind == PTX_OPERAND_LIST ? ".branchtargets " : last->name);
        print_operands(printer, last->items, last->item_count, ", ");
        text_add(out, ";\n");
    }
    text_add(out, "\t");
    if (insn->guard != PTX_NONE)
        text_printf(out, "@%s%%v%u ", insn->guard_negated ? "!" : "", insn->guard);
    text_printf(out, "%s%s", insn->mnemonic, insn->operand_count ? " " : "");
    const bool lacks_results = insn->op == PTX_OP_CALL && !insn->operands[0].item_count;
    print_operands(printer, insn->operands + lacks_results, insn->operand_count - lacks_results, ", ");
    text_add(out, ";\n");
}

static void print_parameters(const Printer *printer, const PtxVariable *const *parameters, uint32_t count)
{
    text_add(printer->out, "(");
    for (uint32_t i = 0; i < count; i++) {
        text_add(printer->out, i ? ", " : "");
        print_variable(printer, parameters[i]);
    }
    text_add(printer->out, ")");
}

static void print_heading(const Printer *printer, const PtxFunction *function)
{
    text_printf(printer->out, "%s%s ", linkages[function->linkage], function->is_kernel ? ".entry" : ".func");
    if (function->result_count)
        print_parameters(printer, function->results, function->result_count);
    text_add(printer->out, function->name);
    print_parameters(printer, function->parameters, function->parameter_count);
}

static void print_dimensions(Text *out, const char *directive, Dim3 size)
{
    if (size.x)
        text_printf(out, "\n%s %u, %u, %u", directive, size.x, size.y, size.z);
}

static void print_tuning(Text *out, const PtxFunction *function)
{
    print_dimensions(out, ".maxntid", function->max_threads);
    print_dimensions(out, ".reqntid", function->required_threads);
    print_dimensions(out, ".reqnctapercluster", function->required_cluster);
    if (function->min_blocks)
        text_printf(out, "\n.minnctapersm %u", function->min_blocks);
    if (function->max_registers)
        text_printf(out, "\n.maxnreg %u", function->max_registers);
}

/* The registers of parameters come first, and the heading has declared them. */
static void print_declarations(const Printer *printer, const PtxFunction *function)
{
    uint32_t declared = 0;
    for (uint32_t i = 0; i < function->result_count; i++)
        declared += function->results[i]->space == PTX_REG;
    for (uint32_t i = 0; i < function->parameter_count; i++)
        declared += function->parameters[i]->space == PTX_REG;
    for (uint32_t reg = declared; reg < function->register_count; reg++)
        text_printf(printer->out, "\t.reg .%s %%v%u;\n", ptx_type_name(function->registers[reg].type), reg);
    for (uint32_t i = 0; i < function->variable_count; i++) {
        printer->places[function->variables[i]->index] = i + 1;
        text_add(printer->out, "\t");
        print_variable(printer, function->variables[i]);
        text_add(printer->out, ";\n");
    }
}

static void mark_targets(const PtxOperand *operands, uint32_t count, bool *is_target)
{
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i].kind == PTX_OPERAND_LABEL)
            is_target[operands[i].value] = true;
        for (uint32_t item = 0; item < operands[i].item_count; item++)
            if (operands[i].items[item].kind == PTX_OPERAND_LABEL)
                is_target[operands[i].items[item].value] = true;
    }
}

static void print_function(Printer *printer, const PtxFunction *function)
{
    print_heading(printer, function);
    print_tuning(printer->out, function);
    text_add(printer->out, "\n{\n");
    print_declarations(printer, function);
    bool *is_target = alloc_zeroed(function->insn_count + 1, sizeof *is_target);
    for (uint32_t at = 0; at < function->insn_count; at++)
        mark_targets(function->insns[at].operands, function->insns[at].operand_count, is_target);
    const bool starts_nowhere = function->insn_count && function->insns[0].location == PTX_NONE;
    uint32_t location = starts_nowhere ? PTX_NONE : function->location;
    if (location != PTX_NONE)
        print_location(printer, location, 0);
    for (uint32_t at = 0; at <= function->insn_count; at++) {
        if (is_target[at])
            text_printf(printer->out, "$L%u:\n", at);
        if (at == function->insn_count)
            break;
        const PtxInsn *insn = &function->insns[printer->at = at];
        if (insn->location != location && insn->location != PTX_NONE)
            print_location(printer, location = insn->location, 0);
        print_instruction(printer, insn);
    }
    free(is_target);
    text_add(printer->out, "}\n");
}

void ptx_print(const PtxModule *module, Text *out)
{
    Printer printer = {
        .module = module, .out = out, .places = alloc_zeroed(module->variable_count + 1, sizeof(uint32_t))};
    text_printf(out, ".version %u.%u\n.target %s%s\n.address_size 64\n", module->version / 10, module->version % 10,
                module->target, module->debug ? ", debug" : "");
    for (uint32_t i = 0; i < module->function_count; i++) {
        /* An alias has no body, and no uses are left. */
        if (module->functions[i]->has_body || module->functions[i]->linkage == PTX_EXTERN) {
            print_heading(&printer, module->functions[i]);
            text_add(out, ";\n");
        }
    }
    for (uint32_t i = 0; i < module->variable_count; i++)
        if (!module->variables[i]->owner) {
            print_variable(&printer, module->variables[i]);
            text_add(out, ";\n");
        }
    for (uint32_t i = 0; i < module->function_count; i++)
        if (module->functions[i]->has_body)
            print_function(&printer, module->functions[i]);
    for (size_t i = 0; i < printer.file_names.count; i++)
        text_printf(out, ".file %zu \"%s\"\n", i + 1, printer.file_names.items[i]);
    if (printer.file_names.count)
        text_add(out, ".section .debug_str { " INLINED_NAME ": .b8 0 }\n");
    if (module->debug)
        text_add(out, ".section .debug_info { }\n");
    VEC_FREE(printer.file_names);
    map_free(&printer.files);
    free(printer.places);
}
