// fold-addresses: rewrites a shared-memory address in a loop as a sum of products.
//
//     base + 4 * (r / 2 * 16 + r % 2 * 8 + lane)     =>     (base + 4 * lane) + 32 * r
//
// Terms that cancel disappear, and all that is the same in every trip gathers in one term, which
// hoist-invariants or ptxas takes out of the loop. It is exact: all arithmetic is modulo 2^32.
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { MOST_EXPANDED = 48, WORD_BITS = 32 };
// ptxas folds a shift and an add into one instruction itself.
enum { LEAST_SAVING = 2 };

typedef struct {
    Instr *access;
    Affine sum;
    bool invariant[AFFINE_MOST_TERMS];
    unsigned replaced; // the cost of what runs in every trip and serves only this address
} Address;

typedef struct {
    GArray *addresses;
} Job;

typedef struct {
    const Invariance *invariance;
    const Loop *loop;
} Trip;

static const Instr *definition_in_trip(void *data, const Operand *operand) {
    const Trip *trip = data;
    const Instr *instr = operand->value->instr;
    bool widens = instr && (instr->opcode == OP_CVT || (instr->mnemonic->modifiers & MOD_WIDE));
    // Constants are looked up wherever they are set.
    int64_t number;
    return !widens && (!is_invariant(trip->invariance, operand, trip->loop) ||
                       value_constant(operand, &number))
               ? instr
               : NULL;
}

static bool expand(PassContext *context, const Loop *loop, Address *address) {
    Trip trip = {analyses_invariance(&context->analyses), loop};
    AffineScope scope = analyses_affine(&context->analyses);
    scope.definition = definition_in_trip;
    scope.data = &trip;
    Operand base = operand_plain(*ir_address(address->access));
    if (type_bits(ir_register(context->function, base.reg)->type) != WORD_BITS)
        return false;
    address->sum = affine_begin(&scope, &base, WORD_BITS);
    const Instr *opened;
    for (unsigned step = 0; step < MOST_EXPANDED && (opened = affine_open(&scope, &address->sum));
         step++) {
        const Use *uses = opened->operands[0].value->uses;
        address->replaced += uses && !uses->next ? cost_of_instr(opened) : 0;
    }
    for (unsigned i = 0; i < address->sum.count; i++) {
        const Operand *operand = &address->sum.terms[i].operand;
        address->invariant[i] = is_invariant(trip.invariance, operand, loop);
        // A copy cannot be placed right after an opaque instruction, which may be part of a call.
        if (operand->kind == OPERAND_REGISTER && operand->value->instr &&
            (operand->value->instr->effects & EFFECT_OPAQUE))
            return false;
    }
    return true;
}

static int saving(const Address *address) {
    int needed = 0;
    for (unsigned i = 0; i < address->sum.count; i++)
        needed += address->invariant[i] ? 0 : 1 + affine_is_masked(&address->sum.terms[i]);
    return needed ? (int)address->replaced - needed : 0;
}

// A register that holds the operand's value wherever that value dominates.
static Operand preserve(Function *function, GHashTable *copies, const Builder *at,
                        const Operand *operand) {
    if (operand->kind != OPERAND_REGISTER)
        return build_copy(at, TYPE_B32, *operand);
    const Value *value = operand->value;
    RegId copy = GPOINTER_TO_UINT(g_hash_table_lookup(copies, value));
    if (!copy) {
        Block *block = value->node->block;
        Builder builder = {function, block, value->instr ? value->instr->next : block->first,
                           value->instr ? value->instr : block->first};
        copy = build_copy(&builder, TYPE_B32, operand_register(value->reg)).reg;
        g_hash_table_insert(copies, (void *)value, GUINT_TO_POINTER(copy));
    }
    return operand_register(copy);
}

static Operand build_address(Function *function, GHashTable *copies, const Address *address) {
    Builder builder = build_before(function, address->access);
    Operand sum = {0};
    for (int invariant = 1; invariant >= 0; invariant--)
        for (unsigned i = 0; i < address->sum.count; i++) {
            const AffineTerm *term = &address->sum.terms[i];
            if (address->invariant[i] != invariant)
                continue;
            Operand value = preserve(function, copies, &builder, &term->operand),
                    factor = operand_integer((int32_t)term->coefficient);
            if (affine_is_masked(term))
                value = BUILD_RESULT(&builder, TYPE_B32, "and.b32", value,
                                     operand_integer((int32_t)term->mask));
            if (term->coefficient == 1)
                sum = sum.kind ? BUILD_RESULT(&builder, TYPE_B32, "add.s32", sum, value) : value;
            else
                sum = sum.kind ? BUILD_RESULT(&builder, TYPE_B32, "mad.lo.s32", value, factor, sum)
                               : BUILD_RESULT(&builder, TYPE_B32, "mul.lo.s32", value, factor);
        }
    return address->sum.constant ? BUILD_RESULT(&builder, TYPE_B32, "add.s32", sum,
                                                operand_integer(address->sum.constant))
                                 : sum;
}

static void rewrite(Function *function, void *data) {
    const GArray *addresses = ((Job *)data)->addresses;
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    for (const Address *address = (Address *)addresses->data;
         address < (Address *)addresses->data + addresses->len; address++)
        ((Operand *)ir_address(address->access))->reg =
            build_address(function, copies, address).reg;
}

static void try_loop(PassContext *context, const Region *region) {
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    int saved = 0;
    FOR_EACH_IN_REGION (instr, region) {
        const Operand *operand = ir_address(instr);
        Address address = {.access = instr};
        if (!operand || operand->kind != OPERAND_REGISTER || (instr->effects & EFFECT_OPAQUE) ||
            instr->mnemonic->space != SPACE_SHARED || !expand(context, region->loop, &address) ||
            saving(&address) < LEAST_SAVING)
            continue;
        saved += saving(&address);
        g_array_append_val(addresses, address);
    }
    if (!addresses->len)
        return;
    Candidate candidate = pass_candidate(context, region_first_instr(region), 0, 0);
    // In a straight loop ptxas does well alone.
    candidate.is_promising = region->count > 1;
    if (!pass_decide(context, &candidate,
                     "each trip spends %d instructions too many on shared-memory addresses", saved))
        return;
    Job job = {g_steal_pointer(&addresses)};
    pass_own(context, job.addresses, (GDestroyNotify)g_array_unref);
    pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
}

const Pass pass_fold_addresses = {
    .name = "fold-addresses",
    .summary = "shortens the shared-memory address arithmetic of loops",
    .run = run,
};
