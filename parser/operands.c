// Turns operand expressions into flat Operands. What fits no simple form is kept as raw text
// round its registers.
#include "parser/state.h"

#include <string.h>

static Leaf *leaf_at(const Parser *parser, unsigned index) {
    return &g_array_index(parser->leaves, Leaf, index);
}

static Expression push(Parser *parser, Operand operand, Span span) {
    Leaf leaf = {operand, span};
    g_array_append_val(parser->leaves, leaf);
    return (Expression){span, parser->leaves->len - 1, FORM_PLAIN};
}

Expression operands_leaf(Parser *parser, OperandKind kind, Span span) {
    Operand operand = {.kind = (uint8_t)kind};
    if (kind == OPERAND_INTEGER)
        operand.number = (int64_t)parser_integer(parser, span);
    else if (kind == OPERAND_FLOAT)
        operand.text = parser_keep(parser, span);
    return push(parser, operand, span);
}

static Operand resolve(Parser *parser, Span name) {
    char *text = (char *)parser_peek(parser, name);
    return scopes_resolve(parser->scopes, parser->function, text, name.end - name.begin);
}

static Operand resolve_or_keep(Parser *parser, Span name) {
    Operand operand = resolve(parser, name);
    if (operand.kind == OPERAND_NONE)
        return (Operand){.kind = OPERAND_NAME, .text = parser_keep(parser, name)};
    return operand;
}

Expression operands_name(Parser *parser, Span name) {
    // Labels have a name space of their own.
    if (g_str_has_prefix(parser->mnemonic->str, "bra") &&
        strchr(".", parser->mnemonic->str[strlen("bra")]))
        return push(parser, (Operand){.kind = OPERAND_NAME, .text = parser_keep(parser, name)},
                    name);
    const char *text = parser->module->text + name.begin;
    const char *selector = memchr(text, '.', name.end - name.begin);
    if (selector) {
        Span stem = {name.begin, name.begin + (uint32_t)(selector - text)};
        Operand operand = resolve(parser, stem);
        if (operand.kind != OPERAND_NONE)
            return operands_raw(push(parser, operand, stem), name);
    }
    return push(parser, resolve_or_keep(parser, name), name);
}

Expression operands_raw(Expression first, Span span) {
    return (Expression){span, first.first, FORM_RAW};
}

// The operand, if the expression is nothing more.
static Operand *simple(const Parser *parser, Expression expression) {
    return expression.form == FORM_PLAIN ? &leaf_at(parser, expression.first)->operand : NULL;
}

static Operand *constant(const Parser *parser, Expression expression) {
    Operand *operand = simple(parser, expression);
    return operand && operand->kind == OPERAND_INTEGER ? operand : NULL;
}

Expression operands_unary(Parser *parser, char sign, Span at, Expression operand) {
    Span span = {at.begin, operand.span.end};
    Operand *inner = simple(parser, operand);
    if (constant(parser, operand)) {
        uint64_t bits = (uint64_t)inner->number;
        inner->number = (int64_t)(sign == '-'   ? -bits
                                  : sign == '~' ? ~bits
                                  : sign == '!' ? !bits
                                                : bits);
    } else if (inner && inner->kind == OPERAND_FLOAT && sign == '-' && inner->text[0] != '-') {
        inner->text = parser_keep(parser, span);
    } else if (inner && inner->kind == OPERAND_REGISTER && sign == '!' && !inner->number) {
        inner->negated = !inner->negated;
    } else {
        return operands_raw(operand, span);
    }
    return (Expression){span, operand.first, FORM_PLAIN};
}

static bool is_result(const Operand *operand) {
    return operand && !operand->number && !operand->negated &&
           (operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_SINK);
}

Expression operands_binary(Parser *parser, char sign, Expression left, Expression right) {
    Span span = {left.span.begin, right.span.end};
    Operand *a = simple(parser, left), *b = constant(parser, right);
    if (sign == '|' && is_result(a) && is_result(simple(parser, right)))
        return (Expression){span, left.first, FORM_PAIR};
    bool displaces = a && sign == '+' && !a->negated &&
                     (a->kind == OPERAND_REGISTER || a->kind == OPERAND_SYMBOL);
    if (!a || !b || !(displaces || a->kind == OPERAND_INTEGER))
        return operands_raw(left, span);
    uint64_t x = (uint64_t)a->number, y = (uint64_t)b->number;
    a->number = (int64_t)(sign == '+' ? x + y : sign == '-' ? x - y : sign == '*' ? x * y : x | y);
    g_array_set_size(parser->leaves, right.first);
    return (Expression){span, left.first, FORM_PLAIN};
}

Expression operands_member(const Expression *list, Expression member) {
    bool plain = member.form == FORM_PLAIN && (!list || list->form == FORM_PLAIN);
    return (Expression){member.span, list ? list->first : member.first,
                        plain ? FORM_PLAIN : FORM_RAW};
}

Expression operands_group(Parser *parser, OperandForm form, Expression members, Span span) {
    bool single = members.first + 1 == parser->leaves->len;
    if (members.form != FORM_PLAIN || (form == FORM_ADDRESS && !single))
        return operands_raw(members, span);
    if (form != FORM_LIST)
        return (Expression){span, members.first, form};
    if (g_str_has_prefix(parser->mnemonic->str, "call"))
        return (Expression){span, members.first, FORM_LIST};
    return single && constant(parser, members) ? (Expression){span, members.first, FORM_PLAIN}
                                               : operands_raw(members, span);
}

uint64_t operands_dimension(Parser *parser, Expression size) {
    const Operand *operand = constant(parser, size);
    uint64_t elements = operand ? (uint64_t)operand->number : 0;
    g_array_set_size(parser->leaves, 0);
    return elements;
}

static void add_operand(Parser *parser, Operand operand, OperandForm form) {
    operand.form = (uint8_t)form;
    operand.slot = (uint8_t)parser->slots;
    g_array_append_val(parser->operands, operand);
}

static void add_text(Parser *parser, Span span) {
    if (span.begin < span.end)
        add_operand(parser, (Operand){.kind = OPERAND_TEXT, .text = parser_keep(parser, span)},
                    FORM_RAW);
}

static void add_raw(Parser *parser, Span span) {
    for (unsigned i = 0; i < parser->leaves->len; i++) {
        const Leaf *leaf = leaf_at(parser, i);
        if (leaf->operand.kind != OPERAND_REGISTER)
            continue;
        add_text(parser, (Span){span.begin, leaf->span.begin});
        add_operand(parser, (Operand){.kind = OPERAND_REGISTER, .reg = leaf->operand.reg},
                    FORM_RAW);
        span.begin = leaf->span.end;
    }
    add_text(parser, span);
}

void operands_finish(Parser *parser, Expression operand) {
    // Only an address may add to a register.
    for (unsigned i = 0; i < parser->leaves->len && operand.form != FORM_ADDRESS; i++)
        if (leaf_at(parser, i)->operand.kind == OPERAND_REGISTER &&
            leaf_at(parser, i)->operand.number)
            operand.form = FORM_RAW;
    if (operand.form == FORM_RAW)
        add_raw(parser, operand.span);
    else
        for (unsigned i = 0; i < parser->leaves->len; i++)
            add_operand(parser, leaf_at(parser, i)->operand, operand.form);
    g_array_set_size(parser->leaves, 0);
    if (++parser->slots > UINT8_MAX || parser->operands->len > UINT16_MAX)
        parser_fail(parser, operand.span.begin, "this instruction has too many operands");
}

void operands_guard(Parser *parser, Span name, bool negated) {
    parser->guard = resolve_or_keep(parser, name);
    parser->guard.negated = negated;
}
