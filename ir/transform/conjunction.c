#include "ir/transform/conjunction.h"

#include "ir/analysis/condition.h"
#include "ir/analysis/floats.h"

enum { MOST_GROUPS = 64, MOST_PARTS = 64, WIDEST_SPAN = 1 << 30 };

// One test: `left`, which is the left of its group's first test plus `offset`, compared with the
// group's `right`.
typedef struct {
    Operand predicate, left;
    int64_t offset;
} Member;

typedef struct {
    Comparison first;
    Member lowest, highest;
    GArray *predicates;
} Group;

struct Conjunction {
    Slice *slice;
    GArray *groups;
    GArray *zeros;  // Member: 32-bit registers that must be zero
    GArray *others; // Operand
};

Conjunction *conjunction_new(Slice *slice) {
    Conjunction *conjunction = g_new(Conjunction, 1);
    *conjunction = (Conjunction){slice, g_array_new(FALSE, FALSE, sizeof(Group)),
                                 g_array_new(FALSE, FALSE, sizeof(Member)),
                                 g_array_new(FALSE, FALSE, sizeof(Operand))};
    return conjunction;
}

void conjunction_free(Conjunction *conjunction) {
    for (unsigned i = 0; i < conjunction->groups->len; i++)
        g_array_unref(g_array_index(conjunction->groups, Group, i).predicates);
    g_array_unref(conjunction->groups);
    g_array_unref(conjunction->zeros);
    g_array_unref(conjunction->others);
    g_free(conjunction);
}

static void add_once(GArray *predicates, Operand predicate) {
    for (unsigned i = predicates->len; i-- && predicates->len - i <= MOST_PARTS;)
        if (operand_equal(&g_array_index(predicates, Operand, i), &predicate))
            return;
    g_array_append_val(predicates, predicate);
}

static bool join_as_written(const AffineScope *scope, Group *group, Comparison test,
                            Operand predicate) {
    const Comparison *first = &group->first;
    unsigned bits = type_bits(test.type);
    Member member = {predicate, *test.left, 0};
    int64_t between_limits;
    if (first->compare != test.compare || first->type != test.type ||
        !affine_distance(scope, test.right, first->right, bits, &between_limits) ||
        between_limits || !affine_distance(scope, test.left, first->left, bits, &member.offset))
        return false;
    if (member.offset <= -WIDEST_SPAN || member.offset >= WIDEST_SPAN)
        return false;
    if (member.offset < group->lowest.offset)
        group->lowest = member;
    if (member.offset > group->highest.offset)
        group->highest = member;
    add_once(group->predicates, predicate);
    return true;
}

// Which side of a group's tests varies is open until two of them differ.
static bool join_group(const AffineScope *scope, Group *group, Comparison test, Operand predicate) {
    for (int turn = 0; turn < 2; turn++) {
        if (join_as_written(scope, group, test, predicate) ||
            join_as_written(scope, group, condition_swapped(test), predicate))
            return true;
        if (group->lowest.offset != group->highest.offset ||
            group->first.right->kind != OPERAND_REGISTER)
            return false;
        group->first = condition_swapped(group->first);
        group->lowest.left = group->highest.left = *group->first.left;
    }
    return false;
}

static bool add_comparison(Conjunction *conjunction, Comparison test, Operand predicate) {
    if (test.left->kind != OPERAND_REGISTER)
        test = condition_swapped(test);
    if (test.left->kind != OPERAND_REGISTER || type_bits(test.type) < 32)
        return false;
    Member member = {predicate, *test.left, 0};
    if (test.compare == COMPARE_EQ) {
        bool is_zero = test.right->kind == OPERAND_INTEGER && !test.right->number &&
                       type_bits(test.type) == 32;
        if (is_zero)
            g_array_append_val(conjunction->zeros, member);
        return is_zero;
    }
    AffineScope scope = slice_affine(conjunction->slice);
    for (unsigned i = 0; i < conjunction->groups->len; i++)
        if (join_group(&scope, &g_array_index(conjunction->groups, Group, i), test, predicate))
            return true;
    if (conjunction->groups->len == MOST_GROUPS)
        return false;
    Group group = {test, member, member, g_array_new(FALSE, FALSE, sizeof(Operand))};
    g_array_append_val(group.predicates, predicate);
    g_array_append_val(conjunction->groups, group);
    return true;
}

// A float whose bits are all zero equals zero.
static bool add_float_zero(Conjunction *conjunction, const Instr *setp, Operand predicate) {
    // These begin the unordered forms too.
    bool asks_equal =
        g_str_has_prefix(setp->mnemonic->text, predicate.negated ? "setp.ne" : "setp.eq");
    if (setp->mnemonic->type != TYPE_F32 || !asks_equal || setp->operand_count != 3 ||
        setp->operands[1].kind != OPERAND_REGISTER || setp->operands[2].kind != OPERAND_FLOAT ||
        float_constant(&setp->operands[2]) != 0)
        return false;
    Member member = {predicate, setp->operands[1], 0};
    g_array_append_val(conjunction->zeros, member);
    return true;
}

static bool add_test(Conjunction *conjunction, const Instr *setp, Operand predicate) {
    Comparison test;
    return condition_of_setp(setp, !predicate.negated, &test)
               ? add_comparison(conjunction, test, predicate)
               : add_float_zero(conjunction, setp, predicate);
}

void conjunction_add(Conjunction *conjunction, Operand predicate) {
    Operand parts[MOST_PARTS] = {predicate};
    for (unsigned next = 0, count = 1; next < count; next++) {
        Operand part = operand_plain(parts[next]);
        const Instr *instr = slice_definition(conjunction->slice, part);
        Opcode opcode = instr && instr->operands[0].form == FORM_PLAIN ? instr->opcode : OP_OPAQUE;
        bool splits =
            opcode == (part.negated ? OP_OR : OP_AND) || opcode == OP_NOT || opcode == OP_MOV;
        if (splits && count + instr->operand_count <= MOST_PARTS)
            for (unsigned i = 1; i < instr->operand_count; i++)
                parts[count++] = part.negated != (opcode == OP_NOT)
                                     ? operand_not(instr->operands[i])
                                     : instr->operands[i];
        else if (opcode != OP_SETP || !add_test(conjunction, instr, part))
            add_once(conjunction->others, part);
    }
}

static Operand build_each(const Builder *builder, const GArray *predicates) {
    Operand all = operand_integer(1);
    for (unsigned i = 0; i < predicates->len; i++)
        all = build_and(builder, all, g_array_index(predicates, Operand, i));
    return all;
}

static Operand build_group(const Builder *builder, const Group *group) {
    if (group->predicates->len <= 2)
        return build_each(builder, group->predicates);
    if (group->first.compare == COMPARE_NE) {
        Type type = type_bits(group->first.type) == 64 ? TYPE_U64 : TYPE_U32;
        Operand distance = BUILD_RESULT(builder, type, build_typed(builder, "sub", type),
                                        *group->first.right, group->lowest.left);
        return BUILD_RESULT(builder, TYPE_PRED, build_typed(builder, "setp.gt", type), distance,
                            operand_integer(group->highest.offset - group->lowest.offset));
    }
    bool is_upper_bound = group->first.compare == COMPARE_LT || group->first.compare == COMPARE_LE;
    Operand in_order =
        BUILD_RESULT(builder, TYPE_PRED, build_typed(builder, "setp.le", group->first.type),
                     group->lowest.left, group->highest.left);
    return build_and(builder, in_order,
                     is_upper_bound ? group->highest.predicate : group->lowest.predicate);
}

Operand conjunction_build(Conjunction *conjunction) {
    const Builder *builder = slice_builder(conjunction->slice);
    Operand all = build_each(builder, conjunction->others);
    for (unsigned i = 0; i < conjunction->groups->len; i++)
        all = build_and(builder, all,
                        build_group(builder, &g_array_index(conjunction->groups, Group, i)));
    if (!conjunction->zeros->len)
        return all;
    Operand bits = g_array_index(conjunction->zeros, Member, 0).left;
    for (unsigned i = 1; i < conjunction->zeros->len; i++)
        bits = BUILD_RESULT(builder, TYPE_B32, "or.b32", bits,
                            g_array_index(conjunction->zeros, Member, i).left);
    return build_and(builder, all,
                     BUILD_RESULT(builder, TYPE_PRED, "setp.eq.b32", bits, operand_integer(0)));
}
