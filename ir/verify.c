#include "ir/verify.h"

#include "ir/print.h"

typedef struct {
    const Function *function;
    const Block **placed; // by id
    bool *written;        // by register
} Verifier;

static const char *check_exits(const Verifier *verifier, const Block *block) {
    const Instr *terminator = ir_terminator(block);
    FOR_EACH_SUCCESSOR (edge, block) {
        if ((*edge)->id >= verifier->function->block_limit ||
            verifier->placed[(*edge)->id] != *edge)
            return "an edge leaves the function";
        if (*edge == verifier->function->first)
            return "an edge enters the entry block";
    }
    if ((block->taken != NULL) != (terminator && terminator->opcode == OP_BRA))
        return "a bra and its target do not go together";
    if ((block->table_size != 0) != (terminator && terminator->opcode == OP_BRX))
        return "a brx.idx and its table do not go together";
    if (terminator && !ir_is_guarded(terminator) && block->fallthrough)
        return "control falls through an unguarded terminator";
    return NULL;
}

bool ir_has_legal_operand_count(const Instr *instr) {
    unsigned slots = 0;
    for (unsigned i = 0; i < instr->operand_count; i++)
        slots += i == 0 || instr->operands[i].slot != instr->operands[i - 1].slot;
    return mnemonic_takes(instr->mnemonic, slots);
}

static const char *check_instr(const Verifier *verifier, const Block *block, const Instr *instr) {
    const Function *function = verifier->function;
    if (instr->block != block || (instr->next ? instr->next->previous : block->last) != instr)
        return "the instruction list is broken";
    if ((instr->effects & EFFECT_TERMINATES) && instr->next)
        return "a terminator is in the middle of a block";
    if (instr->opcode != OP_OPAQUE && !ir_has_legal_operand_count(instr))
        return "the number of operands is wrong";
    if (instr->guard.kind == OPERAND_INTEGER)
        return "a guard is a constant";
    FOR_EACH_READ (operand, instr) {
        if (operand->reg == NO_REGISTER || operand->reg >= function->registers->len)
            return "a register does not exist";
        const Register *reg = ir_register(function, operand->reg);
        // Only passes make registers with no declaration.
        if (!reg->declared_as && !verifier->written[operand->reg])
            return "a new register is read but never written";
        if (!reg->declared_as && (operand->negated || operand == &instr->guard) &&
            reg->type != TYPE_PRED)
            return "a guard or a negated operand is not a predicate";
    }
    return NULL;
}

static char *describe(const Function *function, const Block *block, const Instr *instr,
                      const char *problem) {
    GString *out = g_string_new(problem);
    g_string_append(out, ", in block ");
    ir_print_label(out, function, block);
    if (instr && instr->block == block && !(instr->effects & EFFECT_TERMINATES))
        g_string_append_printf(out, " at %s", instr->mnemonic->text);
    return g_string_free(out, FALSE);
}

char *ir_verify(const Function *function) {
    g_autofree const Block **placed = g_new0(const Block *, function->block_limit);
    g_autofree bool *written = g_new0(bool, function->registers->len);
    FOR_EACH_BLOCK (block, function) {
        placed[block->id] = block;
        FOR_EACH_INSTR (instr, block)
            FOR_EACH_WRITE (operand, instr) {
                if (operand->reg == NO_REGISTER || operand->reg >= function->registers->len)
                    return describe(function, block, instr, "a register does not exist");
                written[operand->reg] = true;
            }
    }
    Verifier verifier = {function, placed, written};
    FOR_EACH_BLOCK (block, function) {
        const char *problem = check_exits(&verifier, block);
        if (problem)
            return describe(function, block, NULL, problem);
        FOR_EACH_INSTR (instr, block) {
            problem = check_instr(&verifier, block, instr);
            if (problem)
                return describe(function, block, instr, problem);
        }
    }
    return NULL;
}
