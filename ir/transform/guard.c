#include "ir/transform/guard.h"

#include "ir/transform/conjunction.h"

Guard *guard_new(Analyses *analyses, const Region *region, Lifter *lifter) {
    Guard *guard = g_new(Guard, 1);
    *guard = (Guard){.analyses = analyses,
                     .region = *region,
                     .lifter = lifter,
                     .facts = g_array_new(false, false, sizeof(Fact)),
                     .predicates = g_array_new(false, false, sizeof(Operand)),
                     .origin = region_first_instr(region),
                     .agreement = ACROSS_BLOCK};
    return guard;
}

void guard_free(Guard *guard) {
    if (!guard)
        return;
    g_array_unref(guard->facts);
    g_array_unref(guard->predicates);
    g_free(guard);
}

static void add_predicate(Guard *guard, Operand predicate) {
    const GArray *known = guard->predicates;
    if (!known->len || !operand_equal(&g_array_index(known, Operand, known->len - 1), &predicate))
        g_array_append_val(guard->predicates, predicate);
}

// How many of the source's trips begin between the region's start and the end of `block`.
static unsigned trips_begun(const Region *region, unsigned block) {
    unsigned count = 0;
    for (unsigned i = !region->loop; i <= block; i++)
        count += ir_trips_begun(region->nodes[i]->block);
    return count;
}

// A branch round a collective promises that the warp agrees, but only where it is reached.
static bool is_agreed(const Guard *guard, unsigned block, unsigned trip) {
    const Uniformity *uniformity = analyses_uniformity(guard->analyses, guard->agreement);
    const Region *region = &guard->region;
    const Node *node = region->nodes[block];
    bool is_reached =
        !trip && !region->loop && !region->leaves && region_always_reaches(region, block);
    return is_reached && guard->agreement == ACROSS_WARP
               ? uniform_branch(uniformity, node)
               : uniform_operand(uniformity, &branch_of(node)->guard);
}

void guard_add_known_branch(Guard *guard, unsigned block, bool taken, unsigned trip,
                            Operand predicate) {
    const Region *region = &guard->region;
    const Instr *branch = branch_of(region->nodes[block]);
    while (guard->agreement < ACROSS_COUNT && !is_agreed(guard, block, trip))
        guard->agreement++;
    guard->origin = guard->facts->len ? guard->origin : branch;
    Fact fact = {.kind = FACT_BRANCH,
                 .taken = taken,
                 .block = block,
                 .trip = trip,
                 .site = branch->ordinal,
                 .trips_ahead =
                     trips_begun(region, block) + trip * trips_begun(region, region->count - 1)};
    g_array_append_val(guard->facts, fact);
    add_predicate(guard, predicate);
}

Reason guard_add_branch(Guard *guard, unsigned block, bool taken, unsigned trip) {
    Operand early;
    Reason reason =
        lift_operand(guard->lifter, &branch_of(guard->region.nodes[block])->guard, trip, &early);
    if (!reason)
        guard_add_known_branch(guard, block, taken, trip, taken ? early : operand_not(early));
    return reason;
}

Across guard_agreement_on_trips(Analyses *analyses, const Region *loop) {
    Guard guard = {.analyses = analyses, .region = *loop, .agreement = ACROSS_BLOCK};
    for (unsigned i = 0; i < loop->count; i++)
        while (region_tests_exit(loop, i) && guard.agreement < ACROSS_COUNT &&
               !is_agreed(&guard, i, 0))
            guard.agreement++;
    return guard.agreement;
}

void guard_add_launch(Guard *guard, const LaunchVersion *version) {
    FOR_EACH_LAUNCH_FACT (fact, version)
        g_array_append_vals(guard->facts, &(Fact){.kind = FACT_LAUNCH, .launch = fact}, 1);
}

// Sign-extended to 32 or 64 bits.
static Operand read_quantity(const Builder *builder, const Quantity *quantity) {
    const char *name = quantity_register(quantity);
    if (name)
        return build_special(builder, name);
    Operand symbol = {.kind = OPERAND_SYMBOL,
                      .symbol = quantity_symbol(quantity, builder->function)};
    const char *load =
        build_typed(builder, quantity->source == SOURCE_PARAMETER ? "ld.param" : "ld.const",
                    quantity->bytes == 1 ? TYPE_S8 : signed_type(8 * quantity->bytes));
    return BUILD_RESULT(builder, quantity->bytes == 8 ? TYPE_B64 : TYPE_B32, load,
                        operand_address(symbol, quantity->offset));
}

#define APPLY(stem, type, ...)                                                                     \
    BUILD_RESULT(builder, type_of_bits(type_bits(type)), build_typed(builder, stem, type),         \
                 __VA_ARGS__)

static Operand low_word(const Builder *builder, Type bits, Operand x) {
    return bits == TYPE_B64 ? BUILD_RESULT(builder, TYPE_B32, "cvt.u32.u64", x) : x;
}

// A word that is 0 only if all of x is.
static Operand any_bit(const Builder *builder, Type bits, Operand x) {
    Operand low = low_word(builder, bits, x);
    if (bits == TYPE_B32)
        return low;
    Operand high = low_word(builder, bits, APPLY("shr", bits, x, operand_integer(32)));
    return APPLY("or", TYPE_B32, low, high);
}

// A word that is 0 only if low <= x <= low + span, going round from the greatest to 0.
static Operand outside(const Builder *builder, Type bits, Operand x, int64_t low, uint64_t span) {
    unsigned width = type_bits(bits);
    Operand distance = APPLY("sub", signed_type(width), x, operand_integer(low));
    Operand beyond = BUILD_RESULT(builder, TYPE_PRED, width == 64 ? "setp.gt.u64" : "setp.gt.u32",
                                  distance, operand_integer(sign_extend((int64_t)span, width)));
    return build_select(builder, TYPE_B32, beyond, operand_integer(1), operand_integer(0));
}

// A word that is 0 exactly if the fact holds.
static Operand mismatch(const Builder *builder, const LaunchFact *fact) {
    Operand x = read_quantity(builder, &fact->quantity);
    Type bits = ir_register(builder->function, x.reg)->type;
    switch (fact->relation) {
    case RELATION_EQUALS:
        return any_bit(builder, bits, APPLY("xor", bits, x, operand_integer(fact->low)));
    case RELATION_NONZERO:
        return outside(builder, bits, x, 1, UINT64_MAX - 1);
    case RELATION_MULTIPLE:
        return APPLY("and", TYPE_B32, low_word(builder, bits, x), operand_integer(fact->low - 1));
    case RELATION_POWER_OF_TWO: {
        Operand low = low_word(builder, bits, x);
        Operand below = APPLY("add", TYPE_S32, low, operand_integer(-1));
        Operand other_bits = APPLY("and", TYPE_B32, low, below);
        return APPLY("or", TYPE_B32, other_bits, outside(builder, bits, x, 1, GREATEST_POWER - 1));
    }
    default:
        return outside(builder, bits, x, fact->low, (uint64_t)fact->high - (uint64_t)fact->low);
    }
}

void guard_build_launch(Guard *guard, Block *block, Operand zero, bool fails) {
    const Builder *builder = &(Builder){guard->analyses->function, block, NULL, guard->origin};
    Operand wrong = operand_integer(0);
    for (unsigned i = 0; i < guard->facts->len; i++) {
        Operand word = mismatch(builder, guard_fact(guard, i)->launch);
        wrong = i ? APPLY("or", TYPE_B32, wrong, word) : word;
    }
    guard->holds =
        guard->facts->len
            ? BUILD_RESULT(builder, TYPE_PRED, fails ? "setp.lt.u32" : "setp.le.u32", wrong, zero)
            : operand_integer(1);
    guard->is_uniform = true;
}

void guard_build(Guard *guard) {
    guard->is_uniform = guard->agreement <= ACROSS_WARP;
    if (guard->predicates->len == 1) {
        guard->holds = g_array_index(guard->predicates, Operand, 0);
    } else {
        g_autoptr(Conjunction) all = conjunction_new(lifter_slice(guard->lifter));
        for (unsigned i = 0; i < guard->predicates->len; i++)
            conjunction_add(all, g_array_index(guard->predicates, Operand, i));
        guard->holds = conjunction_build(all);
    }
    if (guard->lifter)
        slice_keep_operand(lifter_slice(guard->lifter), guard->holds);
}
