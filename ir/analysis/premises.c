#include "ir/analysis/premises.h"

// Only the latest are consulted, which keeps the time linear.
enum { MOST_CONSULTED = 32 };

// The numbers from `low` to `low + span`, going round from the greatest to 0.
typedef struct {
    uint64_t low, span;
} Arc;

// That a sum lies on an arc.
typedef struct {
    Affine sum;
    Arc arc;
} Bound;

// A comparison with no > or >=.
typedef struct {
    Affine left, right;
    Compare compare;
    bool is_signed;
} Claim;

typedef struct {
    const Node *scope;
    Claim claim;
    Bound bound; // the claim in other words, if `has_bound`
    bool has_bound;
} Premise;

struct Premises {
    AffineScope scope;
    const Node *node;
    GArray *known; // Premise, from the outermost
};

Premises *premises_new(AffineScope scope) {
    Premises *premises = g_new(Premises, 1);
    *premises = (Premises){scope, NULL, g_array_new(FALSE, FALSE, sizeof(Premise))};
    return premises;
}

void premises_free(Premises *premises) {
    if (premises)
        g_array_unref(premises->known);
    g_free(premises);
}

// Counted from the latest; NULL past the last that is consulted.
static const Premise *premise_at(const Premises *premises, unsigned age) {
    const GArray *known = premises->known;
    return age < MIN(known->len, MOST_CONSULTED)
               ? &g_array_index(known, Premise, known->len - 1 - age)
               : NULL;
}

void premises_enter(Premises *premises, const Node *node) {
    premises->node = node;
    while (premises->known->len && !cfg_dominates(premise_at(premises, 0)->scope, node))
        g_array_set_size(premises->known, premises->known->len - 1);
}

static Claim claim_of(const Premises *premises, Comparison test) {
    if (test.compare == COMPARE_GT || test.compare == COMPARE_GE)
        test = condition_swapped(test);
    unsigned bits = type_bits(test.type);
    return (Claim){affine_of(&premises->scope, test.left, bits),
                   affine_of(&premises->scope, test.right, bits), test.compare,
                   type_is_signed(test.type)};
}

// False if the claim is not about a single sum, or can never hold.
static bool as_bound(const Claim *claim, Bound *bound) {
    const Affine *left = &claim->left, *right = &claim->right;
    uint64_t all = low_bits(left->bits), least = claim->is_signed ? all / 2 + 1 : 0;
    uint64_t strict = claim->compare == COMPARE_LT;
    if (claim->compare == COMPARE_EQ || claim->compare == COMPARE_NE) {
        *bound = (Bound){*left, claim->compare == COMPARE_EQ ? (Arc){0, 0} : (Arc){1, all - 1}};
        return affine_add(&bound->sum, right, -1);
    }
    if (!right->count) {
        uint64_t below = ((uint64_t)right->constant - least) & all;
        *bound = (Bound){*left, {least, below - strict}};
        return below >= strict;
    }
    if (!left->count) {
        uint64_t above = (least - 1 - (uint64_t)left->constant) & all;
        *bound = (Bound){*right, {(uint64_t)left->constant + strict, above - strict}};
        return above >= strict;
    }
    // x <= x + step says that the addition does not wrap round.
    int64_t step;
    if (!affine_is_offset(right, left, 1, &step))
        return false;
    *bound = (Bound){*left, {least, all - ((uint64_t)step & all)}};
    return step || !strict;
}

void premises_add(Premises *premises, Comparison comparison) {
    Premise premise = {.scope = premises->node, .claim = claim_of(premises, comparison)};
    premise.has_bound = as_bound(&premise.claim, &premise.bound);
    g_array_append_val(premises->known, premise);
}

static bool covers(const Bound *bound, Arc inner) {
    uint64_t all = low_bits(bound->sum.bits), span = bound->arc.span;
    uint64_t start = (inner.low - bound->arc.low) & all;
    return span == all || (start <= span && inner.span <= span - start);
}

static bool follows_from(const Bound *goal, const Bound *known) {
    Arc arc = known->arc;
    int64_t offset;
    if (affine_is_offset(&goal->sum, &known->sum, 1, &offset))
        return covers(goal, (Arc){(uint64_t)offset + arc.low, arc.span});
    return affine_is_offset(&goal->sum, &known->sum, -1, &offset) &&
           covers(goal, (Arc){(uint64_t)offset - arc.low - arc.span, arc.span});
}

static bool proves_by_bounds(const Premises *premises, const Claim *claim) {
    Bound goal;
    if (!as_bound(claim, &goal))
        return false;
    int64_t min, max;
    if (covers(&goal, affine_bounds(&premises->scope, &goal.sum, &min, &max)
                          ? (Arc){(uint64_t)min, (uint64_t)max - (uint64_t)min}
                          : (Arc){0, UINT64_MAX}))
        return true;
    const Premise *premise;
    for (unsigned age = 0; (premise = premise_at(premises, age)); age++)
        if (premise->has_bound && follows_from(&goal, &premise->bound))
            return true;
    return false;
}

static bool is_at_most(const Premises *premises, const Affine *a, const Affine *b, bool is_signed) {
    int64_t offset;
    return affine_is_offset(a, b, 1, &offset) &&
           proves_by_bounds(premises, &(Claim){*a, *b, COMPARE_LE, is_signed});
}

// Whether low <= order.left and order.right <= high.
static bool encloses(const Premises *premises, const Affine *low, const Affine *high,
                     const Claim *order) {
    return is_at_most(premises, low, &order->left, order->is_signed) &&
           is_at_most(premises, &order->right, high, order->is_signed);
}

static bool follows_from_order(const Premises *premises, const Claim *goal, const Claim *order) {
    if (goal->compare == COMPARE_NE)
        return order->compare == COMPARE_LT &&
               (encloses(premises, &goal->left, &goal->right, order) ||
                encloses(premises, &goal->right, &goal->left, order));
    return goal->compare != COMPARE_EQ && goal->is_signed == order->is_signed &&
           (order->compare == COMPARE_LT || order->compare == goal->compare) &&
           encloses(premises, &goal->left, &goal->right, order);
}

bool premises_imply(const Premises *premises, Comparison comparison) {
    Claim goal = claim_of(premises, comparison);
    const Premise *premise;
    for (unsigned age = 0; (premise = premise_at(premises, age)); age++)
        if (follows_from_order(premises, &goal, &premise->claim))
            return true;
    return proves_by_bounds(premises, &goal);
}
