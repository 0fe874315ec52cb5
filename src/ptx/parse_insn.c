/* Instructions, their operands, and labels. */
#include "ptx/parser.h"

enum { MAX_MODIFIERS = 32 };

static const char *const op_spellings[PTX_OP_COUNT] = {
#define OP(id, spelling, properties) [PTX_OP_##id] = (spelling),
#include "ptx/ops.def"
#undef OP
};

static PtxOperand operand_of(PtxOperandKind kind)
{
    return (PtxOperand){.kind = kind, .reg = PTX_NONE};
}

static PtxOperand register_operand(const Parser *parser, uint32_t reg)
{
    return (PtxOperand){.kind = PTX_OPERAND_REGISTER, .type = parser->registers.items[reg].type, .reg = reg};
}

/* Until its scope closes, a label operand holds where the text names it. */
static PtxOperand label_use(Parser *parser, const Token *name)
{
    PtxOperand label = operand_of(PTX_OPERAND_LABEL);
    label.name = name->text;
    label.value = (uint64_t)name->line << 32 | name->length;
    if (!parser->function)
        parser_fail(parser, name, "this name is not declared");
    return label;
}

static void push_operand(Parser *parser, PtxOperand operand)
{
    VEC_PUSH(parser->operands, operand);
}

/* Makes one operand of those on the stack from `first` on. */
static PtxOperand pop_operands(Parser *parser, PtxOperandKind kind, size_t first)
{
    PtxOperand group = operand_of(kind);
    group.item_count = (uint32_t)(parser->operands.count - first);
    PtxOperand *items = ARENA_NEW(parser->arena, PtxOperand, group.item_count);
    for (uint32_t i = 0; i < group.item_count; i++) {
        items[i] = parser->operands.items[first + i];
        if (items[i].kind == PTX_OPERAND_LABEL) {
            const Token name = {TOKEN_NAME, (uint32_t)items[i].value, (uint32_t)(items[i].value >> 32), items[i].name,
                                0};
            VEC_PUSH(parser->label_uses, (LabelUse){&items[i], name, false});
        }
    }
    group.items = items;
    parser->operands.count = first;
    return group;
}

/* The element that a suffix such as .y or .g names, or PTX_NONE. */
static uint32_t element_of(const Token *suffix)
{
    static const char letters[] = "xyzwrgba";
    const char *letter = suffix->kind == TOKEN_DOTTED && suffix->length == 2 ? strchr(letters, suffix->text[1]) : NULL;
    return letter ? (uint32_t)(letter - letters) % 4 : PTX_NONE;
}

/* register = name element? selector? */
static PtxOperand parse_register(Parser *parser, uint32_t reg, uint32_t vector)
{
    if (vector > 1 && parser->token.kind != TOKEN_DOTTED) {
        const size_t first = parser->operands.count;
        for (uint32_t i = 0; i < vector; i++)
            push_operand(parser, register_operand(parser, reg + i));
        return pop_operands(parser, PTX_OPERAND_VECTOR, first);
    }
    if (vector > 1) {
        if (element_of(&parser->token) >= vector)
            parser_expected(parser, "one of the vector's elements");
        reg += element_of(&parser->token);
        parser_next(parser);
    }
    PtxOperand operand = register_operand(parser, reg);
    if (parser->token.kind == TOKEN_DOTTED) {
        const Token selector = parser_next(parser);
        operand.name = parser_string(parser, &selector) + 1;
    }
    return operand;
}

/* special = name element? */
static PtxOperand parse_special(Parser *parser, const Token *name)
{
    PtxOperand operand = operand_of(PTX_OPERAND_SPECIAL);
    char *spelling = memcpy(arena_alloc(parser->arena, name->length + 3, 1), name->text, name->length);
    if (element_of(&parser->token) != PTX_NONE) {
        spelling[name->length] = '.';
        spelling[name->length + 1] = "xyzw"[element_of(&parser->token)];
        parser_next(parser);
    }
    operand.name = spelling;
    return operand;
}

/* offset = (("+" | "-") constant)? */
static uint64_t parse_offset(Parser *parser)
{
    return parser->token.kind == '+' || parser->token.kind == '-' ? parse_integer(parser) : 0;
}

static bool is_symbolic(const Token *token)
{
    return token->kind == TOKEN_NAME && !token_is(token, "WARP_SZ");
}

/* A form that no compiler writes and that the IR has no kind for is kept as its text, from `first` to here. */
static PtxOperand verbatim_operand(Parser *parser, const Token *first)
{
    PtxOperand operand = operand_of(PTX_OPERAND_SPECIAL);
    operand.name = arena_string(parser->arena, first->text, (size_t)(parser->previous_end - first->text));
    return operand;
}

/* variable = name offset | name "[" (constant | register offset) "]"
 * An element is a place in memory, unless its address is wanted. */
static PtxOperand parse_variable_use(Parser *parser, const Token *name, const PtxVariable *variable, PtxOp op)
{
    PtxOperand operand = operand_of(PTX_OPERAND_VARIABLE);
    operand.variable = variable;
    if (!parser_accept(parser, '[')) {
        operand.value = parse_offset(parser);
        return operand;
    }
    const bool by_register = is_symbolic(&parser->token) && parser_accept(parser, TOKEN_NAME);
    uint64_t offset = by_register ? parse_offset(parser) : parse_integer(parser);
    offset *= by_register ? 0 : ptx_type_bits(variable->type) / 8;
    parser_expect(parser, ']');
    if (by_register)
        operand = verbatim_operand(parser, name);
    if (op != PTX_OP_MOV && op != PTX_OP_CVTA) {
        push_operand(parser, operand);
        operand = pop_operands(parser, PTX_OPERAND_ADDRESS, parser->operands.count - 1);
    }
    operand.value = offset;
    return operand;
}

/* named = "_" | register | variable | function | special | label */
static PtxOperand parse_named(Parser *parser, PtxOp op)
{
    const Token name = parser_name(parser);
    if (token_is(&name, "_"))
        return operand_of(PTX_OPERAND_SINK);
    if (op == PTX_OP_BRA)
        return label_use(parser, &name);
    uint32_t reg = PTX_NONE;
    const Binding *binding = scope_use(parser, &name, &reg);
    if (reg != PTX_NONE)
        return parse_register(parser, reg, binding->vector);
    if (!binding && name.text[0] == '%')
        return parse_special(parser, &name);
    if (!binding || binding->kind == BINDS_LABEL)
        return label_use(parser, &name);
    if (binding->variable)
        return parse_variable_use(parser, &name, binding->variable, op);
    PtxOperand operand = operand_of(PTX_OPERAND_FUNCTION);
    operand.function = binding->function;
    return operand;
}

static PtxOperand parse_term(Parser *parser, PtxOp op);
static PtxOperand parse_operand(Parser *parser, PtxOp op);

/* group = (operand ("," operand)*)? close, after the opening bracket */
static PtxOperand parse_group(Parser *parser, PtxOp op, PtxOperandKind kind, char close)
{
    const size_t first = parser->operands.count;
    parser_descend(parser);
    if (parser->token.kind != close) {
        do
            push_operand(parser, parse_operand(parser, op));
        while (parser_accept(parser, ','));
    }
    parser_ascend(parser);
    parser_expect(parser, close);
    return pop_operands(parser, kind, first);
}

/* address = term offset ("," operand)* "]" ".unified"?, after the "[" */
static PtxOperand parse_address(Parser *parser, PtxOp op)
{
    const size_t first = parser->operands.count;
    parser_descend(parser);
    PtxOperand base = parse_term(parser, op);
    uint64_t offset = parse_offset(parser);
    if (base.kind == PTX_OPERAND_VARIABLE) {
        offset += base.value;
        base.value = 0;
    }
    push_operand(parser, base);
    while (parser_accept(parser, ','))
        push_operand(parser, parse_operand(parser, op));
    parser_ascend(parser);
    parser_expect(parser, ']');
    parser_accept_word(parser, ".unified");
    PtxOperand address = pop_operands(parser, PTX_OPERAND_ADDRESS, first);
    address.value = offset;
    return address;
}

/* term = named | "[" address | "{" group | "(" group | ("!" | "-") register | constant */
static PtxOperand parse_term(Parser *parser, PtxOp op)
{
    if (is_symbolic(&parser->token))
        return parse_named(parser, op);
    if (parser_accept(parser, '['))
        return parse_address(parser, op);
    if (parser_accept(parser, '{'))
        return parse_group(parser, op, PTX_OPERAND_VECTOR, '}');
    if (op == PTX_OP_CALL && parser_accept(parser, '('))
        return parse_group(parser, PTX_OP_UNKNOWN, PTX_OPERAND_LIST, ')');
    if (parser->token.kind == '!' || parser->token.kind == '-') {
        const Token next = token_after(&parser->token);
        if (is_symbolic(&next)) {
            parser_next(parser);
            PtxOperand operand = parse_named(parser, op);
            if (operand.kind != PTX_OPERAND_REGISTER && operand.kind != PTX_OPERAND_SPECIAL)
                parser_fail(parser, &next, "expected a register");
            operand.negated = true;
            return operand;
        }
    }
    const Token constant = parse_constant(parser);
    PtxOperand operand = operand_of(token_is_integer(&constant)      ? PTX_OPERAND_INTEGER
                                    : constant.kind == TOKEN_FLOAT32 ? PTX_OPERAND_FLOAT32
                                                                     : PTX_OPERAND_FLOAT64);
    operand.value = constant.value;
    return operand;
}

/* operand = term ("|" term)? | register offset */
static PtxOperand parse_operand(Parser *parser, PtxOp op)
{
    const Token start = parser->token;
    const PtxOperand term = parse_term(parser, op);
    if (term.kind == PTX_OPERAND_REGISTER && parse_offset(parser))
        return verbatim_operand(parser, &start);
    if (!parser_accept(parser, '|'))
        return term;
    const size_t first = parser->operands.count;
    push_operand(parser, term);
    push_operand(parser, parse_term(parser, op));
    return pop_operands(parser, PTX_OPERAND_PAIR, first);
}

/* Sorts the words of a mnemonic into the opcode, types, spaces and modifiers. */
static PtxInsn decode_mnemonic(Parser *parser, const Token *at, const char *mnemonic)
{
    PtxInsn insn = {.mnemonic = mnemonic, .vector = 1};
    Token word = token_first(mnemonic);
    for (PtxOp op = PTX_OP_UNKNOWN + 1; op < PTX_OP_COUNT && !insn.op; op++)
        if (token_is(&word, op_spellings[op]))
            insn.op = op;
    const char *modifiers[MAX_MODIFIERS];
    size_t types = 0, spaces = 0;
    for (word = token_after(&word); word.kind != TOKEN_END; word = token_after(&word)) {
        if (parser_type_of(parser, &word) && types < PTX_MAX_TYPES) {
            insn.types[types++] = parser_type_of(parser, &word);
            continue;
        }
        if (parser_vector_of(&word)) {
            insn.vector = (uint8_t)parser_vector_of(&word);
            continue;
        }
        if (parser_space_of(&word) && spaces < COUNT_OF(insn.spaces)) {
            insn.spaces[spaces++] = parser_space_of(&word);
            if (!token_is(&word, ".shared::cluster"))
                continue;
        }
        if (insn.modifier_count == MAX_MODIFIERS)
            parser_fail(parser, at, "more than %d modifiers", MAX_MODIFIERS);
        modifiers[insn.modifier_count++] = parser_string(parser, &word) + 1;
    }
    insn.modifiers = arena_copy(parser->arena, modifiers, insn.modifier_count, sizeof *modifiers);
    return insn;
}

/* mnemonic = name dotted*. Each spelling is decoded once. */
static PtxInsn parse_mnemonic(Parser *parser)
{
    if (parser->token.kind != TOKEN_NAME)
        parser_expected(parser, "an instruction");
    const Token first = parser->token;
    Text *spelling = &parser->spelling;
    text_clear(spelling);
    do {
        const Token word = parser_next(parser);
        text_append(spelling, word.text, word.length);
    } while (parser->token.kind == TOKEN_DOTTED);
    uint64_t *known = map_entry(&parser->mnemonics, spelling->bytes, spelling->length);
    if (!*known) {
        const PtxInsn insn =
            decode_mnemonic(parser, &first, arena_string(parser->arena, spelling->bytes, spelling->length));
        VEC_PUSH(parser->mnemonic_insns, insn);
        *known = parser->mnemonic_insns.count;
    }
    return parser->mnemonic_insns.items[*known - 1];
}

/* call = (list ",")? callee ("," list)? ("," prototype)? ";" */
static PtxOperand parse_call_operands(Parser *parser)
{
    const size_t first = parser->operands.count;
    const bool has_results = parser->token.kind == '(';
    push_operand(parser, has_results ? parse_term(parser, PTX_OP_CALL) : operand_of(PTX_OPERAND_LIST));
    if (has_results)
        parser_expect(parser, ',');
    push_operand(parser, parse_named(parser, PTX_OP_CALL));
    bool more = parser_accept(parser, ',');
    const bool has_arguments = more && parser->token.kind == '(';
    push_operand(parser, has_arguments ? parse_term(parser, PTX_OP_CALL) : operand_of(PTX_OPERAND_LIST));
    if (has_arguments)
        more = parser_accept(parser, ',');
    if (more)
        push_operand(parser, parse_named(parser, PTX_OP_CALL));
    parser_expect(parser, ';');
    return pop_operands(parser, PTX_OPERAND_LIST, first);
}

static bool writes_first_operand(const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: return insn->operand_count && ptx_has_modifier(insn, "red");
    case PTX_OP_BRA:
    case PTX_OP_BRX:
    case PTX_OP_CP:
    case PTX_OP_NANOSLEEP:
    case PTX_OP_STACKRESTORE: return false;
    default:
        return insn->operand_count && insn->operands[0].kind != PTX_OPERAND_ADDRESS &&
               insn->operands[0].kind != PTX_OPERAND_INTEGER;
    }
}

/* guard = "@" "!"? register */
static PtxOperand parse_guard(Parser *parser)
{
    const Token at = parser->token;
    const PtxOperand guard = parse_term(parser, PTX_OP_UNKNOWN);
    if (guard.kind != PTX_OPERAND_REGISTER || guard.type != PTX_PRED)
        parser_fail(parser, &at, "expected a predicate register");
    return guard;
}

/* instruction = guard? mnemonic (operand ("," operand)*)? ";" */
void parse_instruction(Parser *parser)
{
    const Token first = parser->token;
    const PtxOperand guard = parser_accept(parser, '@') ? parse_guard(parser) : operand_of(PTX_OPERAND_SINK);
    PtxInsn insn = parse_mnemonic(parser);
    const PtxOperand operands =
        insn.op == PTX_OP_CALL ? parse_call_operands(parser) : parse_group(parser, insn.op, PTX_OPERAND_LIST, ';');
    insn.guard = guard.reg;
    insn.guard_negated = guard.negated;
    insn.operands = operands.items;
    insn.operand_count = operands.item_count;
    insn.has_result = writes_first_operand(&insn);
    if (insn.has_result && insn.operands[0].kind == PTX_OPERAND_SPECIAL)
        parser_fail(parser, &first, "%s is not a declared register", insn.operands[0].name);
    insn.index = (uint32_t)parser->insns.count;
    insn.location = locate_instruction(parser);
    insn.merged = parser->no_line;
    insn.ptx_line = first.line;
    insn.text_begin = parser_offset(parser, first.text);
    insn.text_end = parser_offset(parser, parser->previous_end);
    VEC_PUSH(parser->insns, insn);
    if (ptx_op_properties(insn.op) & PTX_ENDS_BLOCK)
        parser->block_begin = parser->insns.count;
}

/* target = name ("<" number ">")? */
static void parse_branch_target(Parser *parser)
{
    const Token stem = parser_name(parser);
    if (!parser_accept(parser, '<')) {
        push_operand(parser, label_use(parser, &stem));
        return;
    }
    for (uint32_t i = 0, count = parser_number(parser); i < count; i++) {
        parser_spend(parser, stem.length + 3 * sizeof(PtxOperand));
        text_clear(&parser->spelling);
        text_printf(&parser->spelling, "%.*s%u", (int)stem.length, stem.text, i);
        const Token name = {TOKEN_NAME, (uint32_t)parser->spelling.length, stem.line,
                            arena_string(parser->arena, parser->spelling.bytes, parser->spelling.length), 0};
        push_operand(parser, label_use(parser, &name));
    }
    parser_expect(parser, '>');
}

/* label = name ":" (".branchtargets" target ("," target)* ";" | (".calltargets" | ".callprototype") ... ";")? */
void parse_label(Parser *parser)
{
    const Token name = parser_name(parser);
    parser_expect(parser, ':');
    Token spelling = name;
    const Token directive = parser->token;
    PtxOperand label = operand_of(PTX_OPERAND_LABEL);
    if (parser_accept_word(parser, ".branchtargets")) {
        const size_t first = parser->operands.count;
        do
            parse_branch_target(parser);
        while (parser_accept(parser, ','));
        parser_expect(parser, ';');
        label = pop_operands(parser, PTX_OPERAND_LIST, first);
        for (size_t i = parser->label_uses.count - label.item_count; i < parser->label_uses.count; i++)
            parser->label_uses.items[i].needs_place = true;
    } else if (parser_accept_word(parser, ".calltargets") || parser_accept_word(parser, ".callprototype")) {
        while (parser->token.kind != ';' && parser->token.kind != TOKEN_END)
            parser_next(parser);
        spelling = (Token){.text = directive.text, .length = (uint32_t)(parser->previous_end - directive.text)};
        parser_expect(parser, ';');
        label.kind = PTX_OPERAND_FUNCTION;
    } else {
        label.value = parser->insns.count - parser->first_insn;
        parser->block_begin = parser->insns.count;
    }
    label.name = parser_string(parser, &spelling);
    scope_bind(parser, (Binding){.kind = BINDS_LABEL, .name = name, .label = label});
}
