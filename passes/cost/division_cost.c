#include "passes/cost/division_cost.h"

enum { LONGEST_SIDE = 8, MOST_USES_SEEN = 64 };

// In sm_90's machine code, for unsigned and signed operands.
static const float reciprocal_slots[] = {9, 10}, quotient_slots[] = {9, 13},
                   subroutine_slots[] = {72, 88};
// The reciprocal has two conversions and an approximation.
enum { RECIPROCAL_SPECIALS = 3 };

// The width of the division that a short block holds; 0 if there is none.
static unsigned width_divided(const Block *block) {
    unsigned length = 0, bits = 0;
    FOR_EACH_INSTR (instr, block) {
        if (++length > LONGEST_SIDE)
            return 0;
        bits = division_is_of_integers(instr) ? type_bits(instr->mnemonic->type) : bits;
    }
    return bits;
}

static bool is_side(const Node *node, unsigned own_bits, unsigned other_bits) {
    const Block *head = node->predecessor_count == 1 ? node->dominator->block : NULL;
    return head && head->taken && head->fallthrough && width_divided(node->block) == own_bits &&
           width_divided(head->taken == node->block ? head->fallthrough : head->taken) ==
               other_bits;
}

bool division_is_bypass(const Node *node) {
    return is_side(node, 32, 64);
}

bool division_is_bypassed(const Node *node) {
    return is_side(node, 64, 32);
}

// ptxas takes the reciprocal out of a loop in which it is always needed, and shares it with an
// earlier division.
static bool finds_reciprocal_made(const Instr *division, Analyses *analyses) {
    const Operand *divisor = &division->operands[2];
    const Value *result = division->operands[0].value;
    const Node *node = result->node;
    if (node->loop && cfg_runs_in_every_trip(node) &&
        is_invariant(analyses_invariance(analyses), divisor, node->loop))
        return true;
    unsigned seen = 0;
    for (const Use *use = divisor->value->uses; use && seen++ < MOST_USES_SEEN; use = use->next) {
        const Instr *other = use->instr;
        if (other && division_is_of_integers(other) && use->operand == &other->operands[2] &&
            other->mnemonic->type == division->mnemonic->type &&
            other->operands[0].kind == OPERAND_REGISTER &&
            other->operands[0].value->id < result->id &&
            cfg_dominates(other->operands[0].value->node, node))
            return true;
    }
    return false;
}

Effort division_effort(const Instr *division, Analyses *analyses) {
    Type type = division->mnemonic->type;
    bool is_signed = type_is_signed(type), is_wide = type_bits(type) == 64;
    if (division->operands[2].kind != OPERAND_REGISTER)
        return (Effort){is_wide ? 10 : 4, 2, 3, PIPE_INTEGER};
    if (is_wide)
        return (Effort){subroutine_slots[is_signed], RECIPROCAL_SPECIALS, 12, PIPE_SPECIAL};
    float slots = quotient_slots[is_signed];
    if (analyses && division->operands[0].kind == OPERAND_REGISTER &&
        finds_reciprocal_made(division, analyses))
        return (Effort){slots, slots * 2 / 3, slots * 2 / 3, PIPE_INTEGER};
    return (Effort){slots + reciprocal_slots[is_signed], RECIPROCAL_SPECIALS, 6, PIPE_SPECIAL};
}
