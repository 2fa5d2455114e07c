#include "ir/transform/strands.h"

#include <string.h>

#include "ir/special.h"
#include "ir/transform/cloner.h"

static bool names_block(const Operand *operand) {
    return operand->kind == OPERAND_NAME && !strcmp(operand->text, "%ctaid.x");
}

// Every other special register that is known is the same in all blocks of a row.
static bool can_be_renumbered(const Function *function, const Instr *instr) {
    for (const Operand *operand = instr->operands; operand < instr->operands + instr->operand_count;
         operand++) {
        if (operand->kind == OPERAND_NAME &&
            (!special_register(operand->text) || g_str_has_prefix(operand->text, "%cluster")))
            return false;
        if (names_block(operand) &&
            (instr->opcode != OP_MOV || instr->operand_count != 2 || ir_is_guarded(instr) ||
             type_bits(ir_register(function, instr->operands[0].reg)->type) != 32))
            return false;
    }
    return true;
}

static bool may_reach_shared_memory(const Instr *instr) {
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_SYMBOL &&
            instr->operands[i].symbol->space == SPACE_SHARED)
            return true;
    return instr->mnemonic->space == SPACE_SHARED || instr->mnemonic->space == SPACE_OTHER;
}

Reason strands_legality(Analyses *analyses, const Region *kernel) {
    for (unsigned i = 0; i < kernel->count; i++) {
        if (waits_reach(analyses_waits(analyses), kernel->nodes[i]))
            return REASON_MAY_WAIT;
        FOR_EACH_INSTR (instr, kernel->nodes[i]->block) {
            if ((instr->effects & EFFECT_OPAQUE) || !can_be_renumbered(analyses->function, instr))
                return REASON_OPAQUE;
            if ((instr->effects & (EFFECT_WARP | EFFECT_BARRIER)) || may_reach_shared_memory(instr))
                return REASON_COLLECTIVE;
            if ((instr->effects & EFFECT_ORDERS) || instr->opcode == OP_ATOM ||
                instr->opcode == OP_RED)
                return REASON_ORDERED;
        }
    }
    return LEGAL;
}

static void renumber(Function *function, Version copy, unsigned strand) {
    for (unsigned i = 0; i < copy.count; i++)
        FOR_EACH_INSTR (instr, copy.blocks[i]) {
            instr->strand = (uint8_t)(strand + 1);
            if (!strand || instr->operand_count != 2 || !names_block(&instr->operands[1]))
                continue;
            Operand number = operand_register(instr->operands[0].reg);
            BUILD((&(Builder){function, instr->block, instr->next, instr}), "add.s32", number,
                  number, operand_integer(strand));
        }
}

// Where a thread would end, it goes on to `next`.
static void continue_with(Function *function, Version copy, Block *next) {
    for (unsigned i = 0; i < copy.count; i++) {
        Block *block = copy.blocks[i];
        Instr *last = ir_terminator(block);
        bool returns = last && (last->opcode == OP_RET || last->opcode == OP_EXIT);
        if (!block->fallthrough && (!last || ir_is_guarded(last)))
            block->fallthrough = next;
        if (!returns)
            continue;
        ir_remove(last);
        build_branch(&(Builder){function, block, NULL, last},
                     ir_is_guarded(last) ? last->guard : operand_integer(1), false, next,
                     block->fallthrough);
    }
}

static Operand build_is_grouped(const Builder *builder, unsigned count, unsigned least_blocks) {
    Operand row = build_special(builder, "%nctaid.x");
    Operand last = BUILD_RESULT(builder, TYPE_B32, "or.b32", build_special(builder, "%ctaid.x"),
                                operand_integer(count - 1));
    Operand is_whole = BUILD_RESULT(builder, TYPE_PRED, "setp.lt.u32", last, row);
    // Modulo 2^32, which costs at most the gain.
    Operand rows =
        BUILD_RESULT(builder, TYPE_B32, "mul.lo.s32", build_special(builder, "%nctaid.y"),
                     build_special(builder, "%nctaid.z"));
    Operand blocks = BUILD_RESULT(builder, TYPE_B32, "mul.lo.s32", row, rows);
    return build_and(
        builder, is_whole,
        BUILD_RESULT(builder, TYPE_PRED, "setp.ge.u32", blocks, operand_integer(least_blocks)));
}

// ptxas must not learn the low bits of the block's number, or it might fold floats with them.
static Operand build_leads(Veil *veil, const Builder *builder, unsigned count) {
    Operand place = BUILD_RESULT(builder, TYPE_B32, "and.b32", build_special(builder, "%ctaid.x"),
                                 operand_integer(count - 1));
    return BUILD_RESULT(builder, TYPE_PRED, "setp.le.u32", place, veil_zero(veil));
}

void strands_make(Function *function, const Region *kernel, unsigned count, unsigned least_blocks) {
    const Instr *origin = region_first_instr(kernel);
    Block *head = kernel->nodes[0]->block;
    Version original = cloner_detach(function, kernel);
    Block *choice = ir_block_new(function, head), *end = ir_block_new(function, choice);
    build_instr(&(Builder){function, end, NULL, origin}, "ret", NULL, 0);
    Block *next = end;
    for (unsigned strand = count; strand--;) {
        Version copy = cloner_copy(function, original, choice);
        renumber(function, copy, strand);
        continue_with(function, copy, next);
        next = copy.blocks[0];
    }
    cloner_mark_fallback(original);
    Builder builder = {function, head, NULL, origin};
    cloner_dispatch_likely(&builder, build_is_grouped(&builder, count, least_blocks), true, choice,
                           original.blocks[0]);
    builder.block = choice;
    cloner_dispatch_likely(&builder, build_leads(&(Veil){.function = function}, &builder, count),
                           true, next, end);
}
