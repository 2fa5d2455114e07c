// fold-addresses: rewrites a shared-memory address in a loop as a sum of products.
//
//     base + 4 * (r / 2 * 16 + r % 2 * 8 + lane)     =>     (base + 4 * lane) + 32 * r
//
// Terms that cancel disappear, and all that is the same in every trip gathers in one term, which
// hoist-invariants or ptxas takes out of the loop. It is exact: all arithmetic is modulo 2^32.
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { MOST_TERMS = 12, MOST_EXPANDED = 48, WORD_BITS = 32 };
// ptxas folds a shift and an add into one instruction itself.
enum { LEAST_SAVING = 2 };

// coefficient * (operand & mask)
typedef struct {
    const Operand *operand;
    uint32_t mask, coefficient;
    bool invariant;
} Term;

typedef struct {
    Instr *access;
    Term terms[MOST_TERMS];
    unsigned count;
    uint32_t constant;
    unsigned expanded; // instructions looked through
    unsigned replaced; // of those, the ones that run in every trip and serve only this address
} Address;

typedef struct {
    GArray *addresses;
} Job;

static bool same_operand(const Operand *a, const Operand *b) {
    return a->kind == OPERAND_REGISTER && b->kind == OPERAND_REGISTER ? a->value == b->value
                                                                      : operand_equal(a, b);
}

static bool add_term(Address *address, Term term) {
    // Bits that the coefficient shifts out do not matter.
    uint32_t shifted_out =
        term.coefficient ? ~(UINT32_MAX >> __builtin_ctz(term.coefficient)) : UINT32_MAX;
    term.mask |= shifted_out;
    Term *slot = address->terms;
    while (slot < address->terms + address->count &&
           !(slot->mask == term.mask && same_operand(slot->operand, term.operand)))
        slot++;
    if (slot == address->terms + MOST_TERMS)
        return false;
    if (slot == address->terms + address->count)
        address->terms[address->count++] = term;
    else
        slot->coefficient += term.coefficient;
    return true;
}

static const Instr *linear_source(const Function *function, const Operand *operand) {
    const Instr *instr = operand->kind == OPERAND_REGISTER ? operand->value->instr : NULL;
    return instr && !ir_is_guarded(instr) && value_is_integer_op(function, instr) &&
                   type_bits(instr->mnemonic->type) == WORD_BITS &&
                   !(instr->mnemonic->modifiers & MOD_WIDE)
               ? instr
               : NULL;
}

static bool constant_at(const Instr *instr, unsigned slot, uint32_t *number) {
    int64_t wide;
    if (slot >= instr->operand_count || !value_constant(&instr->operands[slot], &wide))
        return false;
    *number = (uint32_t)wide;
    return true;
}

// Splits a term into at most two; returns how many, or 0 if it is to stay whole.
static unsigned split(const Instr *instr, Term term, Term parts[2]) {
    uint32_t number, length;
    uint32_t relevant = term.coefficient ? UINT32_MAX >> __builtin_ctz(term.coefficient) : 0;
    bool masked = (term.mask & relevant) != relevant;
    parts[0] = parts[1] = term;
    parts[0].operand = &instr->operands[1];
    parts[1].operand = &instr->operands[instr->opcode == OP_MAD ? 3 : 2];
    if (instr->opcode == OP_MOV)
        return 1;
    if (instr->opcode == OP_AND && constant_at(instr, 2, &number)) {
        parts[0].mask &= number;
        return 1;
    }
    if (instr->opcode == OP_SHL && constant_at(instr, 2, &number) && number < WORD_BITS) {
        parts[0].coefficient <<= number;
        parts[0].mask >>= number;
        return 1;
    }
    if (masked)
        return 0;
    parts[0].mask = parts[1].mask = UINT32_MAX;
    if ((instr->opcode == OP_ADD || instr->opcode == OP_SUB) && instr->operand_count == 3) {
        parts[1].coefficient *= instr->opcode == OP_SUB ? UINT32_MAX : 1;
        return 2;
    }
    if ((instr->opcode == OP_MUL || (instr->opcode == OP_MAD && instr->operand_count == 4)) &&
        constant_at(instr, 2, &number)) {
        parts[0].coefficient *= number;
        return instr->opcode == OP_MAD ? 2 : 1;
    }
    if (instr->opcode == OP_BFI && constant_at(instr, 3, &number) &&
        constant_at(instr, 4, &length) && number < WORD_BITS && length <= WORD_BITS &&
        number + length >= WORD_BITS) {
        parts[0].coefficient <<= number;
        parts[1].mask = (1U << number) - 1;
        return 2;
    }
    return 0;
}

static bool expand(PassContext *context, const Loop *loop, Address *address) {
    Term pending[MOST_EXPANDED + 2] = {{ir_address(address->access), UINT32_MAX, 1, false}};
    for (unsigned count = 1; count;) {
        Term term = pending[--count], parts[2];
        if (term.operand->kind == OPERAND_INTEGER) {
            address->constant += term.coefficient * ((uint32_t)term.operand->number & term.mask);
            continue;
        }
        term.invariant = is_invariant(analyses_invariance(&context->analyses), term.operand, loop);
        const Instr *instr = linear_source(context->function, term.operand);
        unsigned made = instr && !term.invariant && address->expanded < MOST_EXPANDED
                            ? split(instr, term, parts)
                            : 0;
        // A copy cannot be placed right after an opaque instruction, which may be part of a call.
        bool follows_opaque = term.operand->kind == OPERAND_REGISTER &&
                              term.operand->value->instr &&
                              (term.operand->value->instr->effects & EFFECT_OPAQUE);
        if (!made && (follows_opaque || !add_term(address, term)))
            return false;
        if (!made)
            continue;
        address->expanded++;
        address->replaced += term.operand->value->uses && !term.operand->value->uses->next
                                 ? cost_of_instr(instr)
                                 : 0;
        for (unsigned i = 0; i < made; i++)
            pending[count++] = parts[i];
    }
    return true;
}

static bool is_masked(const Term *term) {
    return term->mask != UINT32_MAX;
}

static int saving(const Address *address) {
    int needed = 0;
    for (const Term *term = address->terms; term < address->terms + address->count; term++)
        needed += term->invariant || !term->coefficient ? 0 : 1 + is_masked(term);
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
        for (const Term *term = address->terms; term < address->terms + address->count; term++) {
            if (term->invariant != invariant || !term->coefficient)
                continue;
            Operand value = preserve(function, copies, &builder, term->operand),
                    factor = operand_integer((int32_t)term->coefficient);
            if (is_masked(term))
                value = BUILD_RESULT(&builder, TYPE_B32, "and.b32", value,
                                     operand_integer((int32_t)term->mask));
            if (term->coefficient == 1)
                sum = sum.kind ? BUILD_RESULT(&builder, TYPE_B32, "add.s32", sum, value) : value;
            else
                sum = sum.kind ? BUILD_RESULT(&builder, TYPE_B32, "mad.lo.s32", value, factor, sum)
                               : BUILD_RESULT(&builder, TYPE_B32, "mul.lo.s32", value, factor);
        }
    return address->constant ? BUILD_RESULT(&builder, TYPE_B32, "add.s32", sum,
                                            operand_integer((int32_t)address->constant))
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
    candidate.gain = region->count > 1 ? saved - 2.0 * addresses->len : 0;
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
