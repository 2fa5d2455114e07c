// selp-to-guard: the two ways in which compilers write "if (p) j += c" become a guarded add.
//
//     selp t, c, 0, p;  add j, j, t;       =>     @p add j, j, c;
//     add t, j, c;  selp j, t, j, p;       =>     @p add j, j, c;
#include "passes/cost/cost.h"
#include "passes/framework/pass.h"

enum { FARTHEST_APART = 64 };

// `last` becomes: mov result, `otherwise`; @`guard` `operation`.
typedef struct {
    Instr *last;
    Instr *first;
    Instr *operation;
    Operand otherwise, guard;
    bool saves_work;
} Match;

typedef struct {
    GArray *matches;
} Job;

static void rewrite(Function *function, void *data) {
    const GArray *matches = ((Job *)data)->matches;
    for (const Match *match = (Match *)matches->data; match < (Match *)matches->data + matches->len;
         match++) {
        Builder builder = build_before(function, match->last);
        Instr *operation = match->operation;
        RegId result = operation->operands[0].reg = match->last->operands[0].reg;
        operation->guard = operand_plain(match->guard);
        if (match->otherwise.kind != OPERAND_REGISTER || match->otherwise.reg != result) {
            // The mov overwrites the result's register, which the operation may still need.
            FOR_EACH_READ (operand, operation)
                if (operand->reg == result)
                    operand->reg =
                        build_copy(&builder, ir_register(function, result)->type, *operand).reg;
            build_move(&builder, result, match->otherwise);
        }
        build_insert(&builder, operation);
        ir_remove(match->last);
        // It may have written one of its own operands, which is now read again.
        ir_remove(match->first);
    }
}

static bool is_simple(const Instr *instr) {
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].form != FORM_PLAIN)
            return false;
    return !instr->effects && !ir_is_guarded(instr) && instr->operand_count > 1 &&
           instr->operands[0].kind == OPERAND_REGISTER && !ir_has_slow_path(instr);
}

// The instruction in the same block whose result only this operand reads.
static Instr *sole_source(const Instr *instr, const Operand *operand) {
    if (operand->kind != OPERAND_REGISTER)
        return NULL;
    const Value *value = operand->value;
    return value->instr && value->instr->block == instr->block && value->uses &&
                   value->uses->instr == instr && !value->uses->next && is_simple(value->instr)
               ? value->instr
               : NULL;
}

static bool is_identity(const Instr *instr, unsigned slot, const Operand *operand) {
    int64_t number;
    if (!value_constant(operand, &number))
        return false;
    switch (instr->opcode) {
    case OP_ADD:
    case OP_OR:
    case OP_XOR:
        return number == 0;
    case OP_SUB:
        return number == 0 && slot == 2;
    case OP_MUL:
        return number == 1 && instr->mnemonic->modifiers == MOD_LO;
    case OP_AND:
        return number == -1;
    default:
        return false;
    }
}

// Floats have no identity here: -0 + 0 is +0, and any arithmetic changes a NaN.
static bool match_selected_operand(Function *function, Instr *instr, Match *match) {
    if (instr->operand_count != 3 || !value_is_integer_op(function, instr))
        return false;
    for (unsigned slot = 1; slot <= 2; slot++) {
        Instr *select = sole_source(instr, &instr->operands[slot]);
        if (!select || select->opcode != OP_SELP || select->operand_count != 4 ||
            !value_is_integer_op(function, select))
            continue;
        for (unsigned arm = 1; arm <= 2; arm++) {
            if (!is_identity(instr, slot, &select->operands[3 - arm]))
                continue;
            *match = (Match){instr,
                             select,
                             ir_instr_copy(function, instr),
                             instr->operands[3 - slot],
                             arm == 1 ? select->operands[3] : operand_not(select->operands[3]),
                             true};
            match->operation->operands[slot] = select->operands[arm];
            match->operation->operands[slot].slot = (uint8_t)slot;
            return true;
        }
    }
    return false;
}

static bool match_selected_result(Function *function, Instr *select, Match *match) {
    for (unsigned arm = 1; select->opcode == OP_SELP && select->operand_count == 4 && arm <= 2;
         arm++) {
        Instr *operation = sole_source(select, &select->operands[arm]);
        const Operand *other = &select->operands[3 - arm];
        if (!operation || operation->opcode == OP_SELP || other->kind != OPERAND_REGISTER ||
            ir_register(function, operation->operands[0].reg)->type !=
                ir_register(function, select->operands[0].reg)->type)
            continue;
        FOR_EACH_READ (operand, operation)
            if (operand->value == other->value) {
                *match = (Match){select,
                                 operation,
                                 ir_instr_copy(function, operation),
                                 *other,
                                 arm == 1 ? select->operands[3] : operand_not(select->operands[3]),
                                 false};
                return true;
            }
    }
    return false;
}

// The first instruction's operands are read later than before, so they must still be there.
static Reason check_match(const Match *match) {
    unsigned distance = 0;
    for (const Instr *between = match->first; between != match->last->next;
         between = between->next) {
        if (ir_is_fragile(between))
            return REASON_CONTRACTION;
        if (++distance > FARTHEST_APART)
            return REASON_TOO_LONG;
        bool overwrites = false;
        FOR_EACH_WRITE (written, between)
            FOR_EACH_READ (read, match->first)
                overwrites |=
                    between != match->last && written->reg == read->reg && between != match->first;
        if (overwrites)
            return REASON_OPERAND_CHANGES;
    }
    return LEGAL;
}

static bool is_increment(const Match *match) {
    const Instr *operation = match->operation;
    return (operation->opcode == OP_ADD || operation->opcode == OP_SUB) &&
           type_is_integer(operation->mnemonic->type) &&
           type_bits(operation->mnemonic->type) == 32 && operation->operand_count == 3 &&
           (operation->operands[1].kind == OPERAND_INTEGER ||
            operation->operands[2].kind == OPERAND_INTEGER);
}

// All the matches of a block are one site.
static void try_block(PassContext *context, const Node *node) {
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(Match));
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    Match refused = {0};
    Reason obstacle = LEGAL;
    bool has_increment = false;
    FOR_EACH_INSTR (instr, node->block) {
        Match match;
        if (!is_simple(instr) ||
            !(match_selected_operand(context->function, instr, &match) ||
              match_selected_result(context->function, instr, &match)) ||
            match.guard.kind != OPERAND_REGISTER || g_hash_table_contains(replaced, match.first))
            continue;
        Reason reason = check_match(&match);
        if (reason) {
            refused = match;
            obstacle = reason;
            continue;
        }
        g_array_append_val(matches, match);
        g_hash_table_add(replaced, instr);
        has_increment |= is_increment(&match);
    }
    if (!matches->len && !obstacle)
        return;
    Candidate candidate = pass_candidate(
        context, matches->len ? g_array_index(matches, Match, 0).last : refused.last, 0, 0);
    candidate.legality = matches->len ? LEGAL : obstacle;
    candidate.is_promising = has_increment;
    if (!pass_decide(context, &candidate, "%u conditional update%s through selp",
                     MAX(matches->len, 1), matches->len > 1 ? "s go" : " goes"))
        return;
    Job job = {g_steal_pointer(&matches)};
    pass_own(context, job.matches, (GDestroyNotify)g_array_unref);
    pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    analyses_values(&context->analyses);
    const Cfg *cfg = analyses_cfg(&context->analyses);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        const Instr *instr = node->block->fallback ? NULL : node->block->first;
        while (instr && instr->opcode != OP_SELP)
            instr = instr->next;
        if (instr)
            try_block(context, node);
    }
}

const Pass pass_selp_to_guard = {
    .name = "selp-to-guard",
    .summary = "\"op; selp\" and \"selp x, identity; op\" to @p op",
    .run = run,
};
