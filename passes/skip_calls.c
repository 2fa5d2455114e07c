// skip-calls: one branch goes round a guarded call and all else that hangs on its guard.
//
//     @p f = table[i];                     if (p) { f = table[i]; x = f(a); }
//     @p r = f(a);                 =>      else x = y;
//     x = p ? r : y;
//
// ptxas branches round the call anyway. It then issues the rest for every warp, and has to save the
// predicate across the call. Tracing compilers write calls like this; nvcc does not.
#include <string.h>

#include "ir/analysis/traits.h"
#include "passes/framework/pass.h"

enum { IF_TRUE = 1, IF_FALSE, CONDITION }; // the operands of a selp

typedef struct {
    Instr *first, *call, *last;
} Stretch;

static bool is_brace(const Instr *instr, const char *brace) {
    return instr && instr->opcode == OP_DIRECTIVE && !strcmp(instr->mnemonic->text, brace);
}

static bool selects_by(const Instr *instr, const Operand *guard) {
    return instr && instr->opcode == OP_SELP && !ir_is_guarded(instr) &&
           instr->operand_count == CONDITION + 1 &&
           instr->operands[CONDITION].kind == OPERAND_REGISTER &&
           instr->operands[CONDITION].reg == guard->reg;
}

// What a selp gives where the guard has that value.
static void build_selected(const Builder *builder, const Instr *select, const Operand *guard,
                           bool holds) {
    bool is_true = holds == (select->operands[CONDITION].negated == guard->negated);
    BUILD(builder, build_typed(builder, "mov", select->mnemonic->type), select->operands[0],
          select->operands[is_true ? IF_TRUE : IF_FALSE]);
}

static void resolve_guard(const Builder *skipping, Instr *instr, const Operand *guard) {
    if (selects_by(instr, guard)) {
        Builder in_place = build_before(skipping->function, instr);
        build_selected(&in_place, instr, guard, true);
        build_selected(skipping, instr, guard, false);
        ir_remove(instr);
    } else if (traits_passes_parameters(instr) && instr->mnemonic->opcode == OP_LD) {
        // The result of a call that is not made is undefined.
        FOR_EACH_WRITE (result, instr)
            build_clear(skipping, result->reg);
    }
    instr->guard = (Operand){.kind = OPERAND_NONE};
}

static void rewrite(Function *function, void *data) {
    const Stretch *stretch = data;
    Operand guard = stretch->call->guard;
    Block *join = ir_block_split(function, stretch->last->block, stretch->last->next);
    Block *head = stretch->first->block;
    Block *calling = ir_block_split(function, head, stretch->first);
    Builder skipping = {function, ir_block_new(function, head), NULL, stretch->call};
    build_jump(skipping.block, join);
    build_branch(&(Builder){function, head, NULL, stretch->call}, guard, false, calling,
                 skipping.block);
    for (Block *block = calling; block != join; block = block->fallthrough)
        FOR_EACH_INSTR_SAFE (instr, block)
            resolve_guard(&skipping, instr, &guard);
}

// A call has a block to itself, so these two step over a plain edge. They may give NULL.

static Instr *before(const Cfg *cfg, const Instr *instr) {
    const Node *node = cfg_node(cfg, instr->block);
    return instr->previous || node->predecessor_count != 1 ? instr->previous
                                                           : node->predecessors[0]->block->last;
}

static Instr *after(const Cfg *cfg, const Instr *instr) {
    const Block *next = instr->block->fallthrough;
    return instr->next || !next || cfg_node(cfg, next)->predecessor_count != 1 ? instr->next
                                                                               : next->first;
}

static bool is_inside_scope(const Instr *instr) {
    return instr && !is_brace(instr, "{") && !is_brace(instr, "}") &&
           (instr->opcode == OP_DIRECTIVE || traits_passes_parameters(instr));
}

static bool is_argument_or_result(const Instr *access, const Instr *call, Opcode opcode) {
    const Operand *address = ir_address(access);
    bool is_named = false;
    for (unsigned i = 0; address && address->kind == OPERAND_SYMBOL && i < call->operand_count; i++)
        is_named |=
            call->operands[i].kind == OPERAND_SYMBOL && call->operands[i].symbol == address->symbol;
    return is_named && access->mnemonic->opcode == opcode && !ir_is_guarded(access);
}

// Whether the instruction does nothing that matters unless the call is made. `opcode` is that of
// the accesses on its side of the call.
static bool serves_call(const Function *function, const Stretch *scope, const Instr *instr,
                        Opcode opcode) {
    if (instr->opcode == OP_DIRECTIVE)
        return true;
    // No mov can clear a register of one byte.
    FOR_EACH_WRITE (result, instr)
        if (opcode == OP_LD && type_bits(ir_register(function, result->reg)->type) < 16)
            return false;
    return is_argument_or_result(instr, scope->call, opcode) &&
           ir_address(instr)->symbol->declaration.begin >= scope->first->offset;
}

// False unless the call has a scope to itself, and its arguments and results.
static bool find_scope(const Function *function, Stretch *stretch) {
    do
        stretch->first = stretch->first->previous;
    while (is_inside_scope(stretch->first));
    do
        stretch->last = stretch->last->next;
    while (is_inside_scope(stretch->last));
    if (!is_brace(stretch->first, "{") || !is_brace(stretch->last, "}"))
        return false;
    Opcode access = OP_ST;
    for (const Instr *instr = stretch->first; instr != stretch->last; instr = instr->next)
        if (instr == stretch->call)
            access = OP_LD;
        else if (!serves_call(function, stretch, instr, access))
            return false;
    return true;
}

static bool loads_under(const Instr *instr, const Operand *guard) {
    return instr && instr->opcode == OP_LD && operand_equal(&instr->guard, guard);
}

// Takes in the loads before the scope and the selections after it. Returns how many.
static unsigned widen(const Cfg *cfg, Stretch *stretch) {
    const Operand *guard = &stretch->call->guard;
    unsigned count = 0;
    for (; loads_under(before(cfg, stretch->first), guard); count++)
        stretch->first = before(cfg, stretch->first);
    for (; selects_by(after(cfg, stretch->last), guard); count++)
        stretch->last = after(cfg, stretch->last);
    return count;
}

static Reason check_stretch(const Cfg *cfg, const Stretch *stretch) {
    const Instr *instr = stretch->first;
    while (instr != stretch->last && !ir_is_fragile(instr))
        instr = after(cfg, instr);
    return ir_is_fragile(instr) ? REASON_CONTRACTION : LEGAL;
}

static void try_call(PassContext *context, Instr *call) {
    const Cfg *cfg = analyses_cfg(&context->analyses);
    Stretch stretch = {call, call, call};
    unsigned spared = find_scope(context->function, &stretch) ? widen(cfg, &stretch) : 0;
    if (!spared)
        return;
    Candidate candidate = pass_candidate(context, call, 0, 0);
    candidate.legality = check_stretch(cfg, &stretch);
    candidate.is_promising = true;
    if (pass_decide(context, &candidate, "warps that skip this call issue %u instruction%s for it",
                    spared, spared == 1 ? "" : "s"))
        pass_schedule(context, rewrite, &stretch, sizeof stretch);
}

static void run(PassContext *context) {
    if (!context->census.calls)
        return;
    FOR_EACH_BLOCK (block, context->function)
        FOR_EACH_INSTR (instr, block)
            if (instr->mnemonic->opcode == OP_CALL && instr->guard.kind == OPERAND_REGISTER &&
                !block->fallback)
                try_call(context, instr);
}

const Pass pass_skip_calls = {
    .name = "skip-calls",
    .summary = "one branch round a guarded call, its look-up and the selection of its result",
    .run = run,
    .follows = true,
    .is_light = true,
};
