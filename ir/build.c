#include "ir/build.h"

#include <string.h>

enum { MAX_BUILT_OPERANDS = 8 };

Operand operand_not(Operand predicate) {
    if (predicate.kind == OPERAND_INTEGER)
        return operand_integer(!predicate.number);
    predicate.negated = !predicate.negated;
    return predicate;
}

Operand operand_plain(Operand operand) {
    operand.form = FORM_PLAIN;
    operand.slot = 0;
    operand.written = false;
    return operand;
}

bool operand_equal(const Operand *a, const Operand *b) {
    if (a->kind != b->kind || a->negated != b->negated || a->number != b->number)
        return false;
    switch (a->kind) {
    case OPERAND_REGISTER:
        return a->reg == b->reg;
    case OPERAND_SYMBOL:
        return a->symbol == b->symbol;
    case OPERAND_FLOAT:
    case OPERAND_NAME:
    case OPERAND_TEXT:
        return !strcmp(a->text, b->text);
    default:
        return true;
    }
}

Instr *build_insert(const Builder *builder, Instr *instr) {
    // What is built inside a fragile stretch is part of it.
    if (builder->before)
        instr->flags |= builder->before->flags & INSTR_FRAGILE;
    ir_insert(builder->block, builder->before, instr);
    return instr;
}

Instr *build_instr(const Builder *builder, const char *mnemonic, const Operand *operands,
                   unsigned count) {
    Operand placed[MAX_BUILT_OPERANDS];
    g_assert(count <= MAX_BUILT_OPERANDS);
    for (unsigned i = 0; i < count; i++) {
        placed[i] = operands[i];
        placed[i].slot = (uint8_t)i;
        if (placed[i].form != FORM_ADDRESS)
            placed[i].form = FORM_PLAIN;
    }
    Function *function = builder->function;
    Instr *instr = ir_instr_new(function, ir_mnemonic(function->module, mnemonic), placed, count);
    instr->flags = INSTR_ADDED;
    if (builder->origin)
        ir_take_origin(instr, builder->origin);
    return build_insert(builder, instr);
}

Operand build_result(const Builder *builder, Type type, const char *mnemonic,
                     const Operand *sources, unsigned count) {
    Operand operands[MAX_BUILT_OPERANDS] = {
        operand_register(ir_register_new(builder->function, type))};
    g_assert(count < MAX_BUILT_OPERANDS);
    for (unsigned i = 0; i < count; i++)
        operands[i + 1] = sources[i];
    build_instr(builder, mnemonic, operands, count + 1);
    return operands[0];
}

const char *build_typed(const Builder *builder, const char *stem, Type type) {
    g_autofree char *text = g_strconcat(stem, ".", type_name(type), NULL);
    return ir_mnemonic(builder->function->module, text)->text;
}

Type build_moved_as(Type type) {
    return type == TYPE_F32 || type == TYPE_F64 ? type : type_of_bits(type_bits(type));
}

Operand build_zero(Type type) {
    if (type == TYPE_F32)
        return operand_float("0f00000000");
    return type == TYPE_F64 ? operand_float("0d0000000000000000") : operand_integer(0);
}

// Float instructions refuse integer literals and registers; bit-typed ones take anything.
static Type type_for(const Builder *builder, Type type, Operand source) {
    bool is_float =
        source.kind == OPERAND_FLOAT || (source.kind == OPERAND_REGISTER &&
                                         ir_register(builder->function, source.reg)->type == type);
    return is_float ? build_moved_as(type) : type_of_bits(type_bits(type));
}

Instr *build_move(const Builder *builder, RegId target, Operand source) {
    Type type = type_for(builder, ir_register(builder->function, target)->type, source);
    const char *stem = source.negated ? "not" : "mov";
    source.negated = false;
    return BUILD(builder, build_typed(builder, stem, type), operand_register(target),
                 operand_plain(source));
}

void build_clear(const Builder *builder, RegId target) {
    build_move(builder, target, build_zero(ir_register(builder->function, target)->type));
}

Operand build_copy(const Builder *builder, Type type, Operand source) {
    RegId target = ir_register_new(builder->function, type);
    build_move(builder, target, source);
    return operand_register(target);
}

Operand build_special(const Builder *builder, const char *name) {
    return build_copy(builder, TYPE_B32, (Operand){.kind = OPERAND_NAME, .text = name});
}

Operand build_pair(const Builder *builder, Type type, Operand low, Operand high) {
    Operand pair = BUILD_RESULT(builder, type, "mov.b64", low, high);
    Instr *move = builder->before ? builder->before->previous : builder->block->last;
    for (int i = 1; i <= 2; i++) {
        move->operands[i].form = FORM_VECTOR;
        move->operands[i].slot = 1;
    }
    return pair;
}

// `absorbing` is the constant that decides the result alone.
static Operand build_logic(const Builder *builder, const char *mnemonic, bool absorbing, Operand a,
                           Operand b) {
    if (a.kind == OPERAND_INTEGER)
        return (a.number != 0) == absorbing ? a : b;
    if (b.kind == OPERAND_INTEGER)
        return (b.number != 0) == absorbing ? b : a;
    if (a.reg == b.reg)
        return a.negated == b.negated ? a : operand_integer(absorbing);
    return BUILD_RESULT(builder, TYPE_PRED, mnemonic, a, b);
}

Operand build_and(const Builder *builder, Operand a, Operand b) {
    return build_logic(builder, "and.pred", false, a, b);
}

Operand build_or(const Builder *builder, Operand a, Operand b) {
    return build_logic(builder, "or.pred", true, a, b);
}

Operand build_select(const Builder *builder, Type type, Operand predicate, Operand a, Operand b) {
    if (predicate.kind == OPERAND_INTEGER)
        return predicate.number ? a : b;
    if (operand_equal(&a, &b))
        return a;
    if (type == TYPE_PRED) {
        Operand first = build_and(builder, predicate, a);
        return build_or(builder, first, build_and(builder, operand_not(predicate), b));
    }
    Type selected = type_for(builder, type, a);
    if (selected != type_for(builder, type, b))
        selected = type_of_bits(type_bits(type));
    return BUILD_RESULT(builder, type, build_typed(builder, "selp", selected), a, b, predicate);
}

void build_branch(const Builder *builder, Operand predicate, bool uniform, Block *taken,
                  Block *otherwise) {
    Block *block = builder->block;
    if (predicate.kind == OPERAND_INTEGER) {
        block->taken = NULL;
        block->fallthrough = predicate.number ? taken : otherwise;
        return;
    }
    build_instr(builder, uniform ? "bra.uni" : "bra", NULL, 0)->guard = operand_plain(predicate);
    block->taken = taken;
    block->fallthrough = otherwise;
}

void build_jump(Block *block, Block *target) {
    if (block->taken)
        ir_remove(block->last);
    block->taken = NULL;
    block->facts = NULL;
    block->fallthrough = target;
}
