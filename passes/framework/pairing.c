#include "passes/framework/pairing.h"

#include "ir/arena.h"
#include "ir/build.h"
#include "passes/cost/cost.h"

// In issue slots: an access that two halves of a warp make apart is also waited for twice.
enum { WORTH_OF_ACCESS = 4 };

typedef struct {
    Instr *instrs[PAIRING_LONGEST_ARM];
    unsigned count;
} Arm;

bool pairing_can_select(Type type) {
    unsigned bits = type_bits(type);
    return type == TYPE_PRED || bits == 16 || bits == 32 || bits == 64;
}

// Whether a register of this type could hold the operand in its place.
static bool fits(const Function *function, const Operand *operand, Type type) {
    if (operand->kind == OPERAND_REGISTER)
        return ir_register(function, operand->reg)->type == type;
    if (operand->kind == OPERAND_FLOAT)
        return !g_ascii_strncasecmp(operand->text, type_bits(type) == 64 ? "0d" : "0f", 2) &&
               type_bits(type) >= 32;
    return operand->kind == OPERAND_INTEGER && operand->form != FORM_ADDRESS &&
           type_is_integer(type);
}

static const Instr *maker_within(const Instr *user, const Operand *operand) {
    const Instr *maker = operand->kind == OPERAND_REGISTER ? operand->value->instr : NULL;
    return maker && maker->block == user->block ? maker : NULL;
}

// The instructions that it takes to give both their operand `index`; negative if none could.
static int selection_cost(const Function *function, const Instr *a, const Instr *b,
                          unsigned index) {
    const Operand *left = &a->operands[index], *right = &b->operands[index];
    const Instr *left_maker = maker_within(a, left), *right_maker = maker_within(b, right);
    if (!left_maker && !right_maker && operand_equal(left, right))
        return 0;
    const Operand *held = left->kind == OPERAND_REGISTER ? left : right;
    Type type = held->kind == OPERAND_REGISTER ? ir_register(function, held->reg)->type : TYPE_NONE;
    if (!pairing_can_select(type) || !fits(function, left, type) || !fits(function, right, type))
        return -1;
    bool may_pair_too = left_maker && right_maker && left_maker->mnemonic == right_maker->mnemonic;
    bool shifts = left->form == FORM_ADDRESS && left->number != right->number;
    return may_pair_too && !shifts ? 0 : type_bits(type) == 64 ? 2 : 1;
}

// What ptxas computes in advance has other bits than what the hardware does.
static bool would_lose_folding(Analyses *analyses, const Instr *instr) {
    const Operand *result = ir_next_register(instr, NULL, true);
    return result && foldable_operand(analyses_foldable(analyses), result) == FOLDS_ALWAYS;
}

static bool can_share_result(const Function *function, const Operand *left, const Operand *right) {
    return left->kind == right->kind &&
           (left->kind != OPERAND_REGISTER ||
            fits(function, right, ir_register(function, left->reg)->type));
}

// The issue slots that pairing saves; 0 if it saves none, or cannot be done.
static float worth_of(Analyses *analyses, const Instr *a, const Instr *b) {
    if (a->mnemonic != b->mnemonic || a->operand_count != b->operand_count ||
        a->mnemonic->space == SPACE_PARAM)
        return 0;
    bool selects_nothing = !ir_next_register(a, NULL, false) && !ir_next_register(b, NULL, false);
    if (!selects_nothing && (would_lose_folding(analyses, a) || would_lose_folding(analyses, b)))
        return 0;
    // Even what ptxas makes nothing of carries a match on to the next instruction.
    double worth = MAX(cost_of_instr(a), 0.5) + (a->effects ? WORTH_OF_ACCESS : 0);
    for (unsigned i = 0; i < a->operand_count; i++) {
        const Operand *left = &a->operands[i], *right = &b->operands[i];
        if (left->form != right->form || left->slot != right->slot)
            return 0;
        int cost = left->written ? can_share_result(analyses->function, left, right) - 1
                                 : selection_cost(analyses->function, a, b, i);
        if (cost < 0)
            return 0;
        worth -= cost;
    }
    return (float)MAX(worth, 0);
}

static void list_arm(const Block *block, Arm *arm) {
    arm->count = 0;
    for (Instr *instr = block ? block->first : NULL; instr; instr = instr->next)
        arm->instrs[arm->count++] = instr;
}

// A weighted longest common subsequence.
Pairing pairing_find(Analyses *analyses, Block *const arms[2], struct obstack *arena) {
    Arm left, right;
    list_arm(arms[0], &left);
    list_arm(arms[1], &right);
    size_t row = right.count + 1;
    g_autofree float *best = g_new0(float, (left.count + 1) * row); // from i and j to the ends
    for (size_t i = left.count; i--;)
        for (size_t j = right.count; j--;) {
            float *here = &best[i * row + j];
            float paired = here[row + 1] + worth_of(analyses, left.instrs[i], right.instrs[j]);
            *here = MAX(paired, MAX(here[1], here[row]));
        }

    Pairing pairing = {.pairs = ARENA_NEW(arena, Pair, left.count + right.count)};
    for (size_t i = 0, j = 0; i < left.count || j < right.count;) {
        const float *here = &best[i * row + j];
        bool only_left = j == right.count || (i < left.count && *here == here[row]);
        bool only_right = !only_left && (i == left.count || *here == here[1]);
        Pair pair = {{only_right ? NULL : left.instrs[i++], only_left ? NULL : right.instrs[j++]}};
        pairing.pairs[pairing.count++] = pair;
        if (pair.sides[0] && pair.sides[1]) {
            pairing.matched++;
            pairing.matched_loads += cost_is_slow_load(pair.sides[0]);
        }
    }
    return pairing;
}
