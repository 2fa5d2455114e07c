#include "ir/arena.h"
#include "ir/ir.h"
#include "ir/special.h"
#include "ir/verify.h"

// Whether mov, selp and the analyses can handle the operand.
static bool is_ordinary(const Function *function, const Operand *operand) {
    if (operand->form == FORM_RAW)
        return false;
    if (operand->kind != OPERAND_REGISTER)
        return true;
    unsigned bits = type_bits(ir_register(function, operand->reg)->type);
    return bits == 1 || bits == 16 || bits == 32 || bits == 64;
}

// Passes work on copies, which have arenas of their own.
static bool is_being_read(const Function *function) {
    return function->arena == &function->module->arena;
}

static bool is_opaque(const Function *function, const Instr *instr) {
    if (instr->effects & EFFECT_TERMINATES)
        return false;
    // What a pass gets wrong must stay visible to the verifier.
    if (!ir_has_legal_operand_count(instr))
        return is_being_read(function);
    bool has_address = false;
    for (unsigned i = 0; i < instr->operand_count; i++) {
        if (!is_ordinary(function, &instr->operands[i]))
            return true;
        has_address |= instr->operands[i].form == FORM_ADDRESS;
    }
    if (has_address != ((instr->effects & (EFFECT_READS | EFFECT_WRITES)) != 0))
        return true;
    // A call's arguments and results are tied to its place.
    if (instr->mnemonic->space == SPACE_PARAM && has_address) {
        const Operand *address = ir_address(instr);
        return instr->opcode != OP_LD || !function->is_kernel ||
               (address->kind == OPERAND_SYMBOL && !address->symbol->is_kernel_parameter);
    }
    return opcode_result(instr->opcode) != RESULT_NONE && instr->operands[0].form == FORM_ADDRESS;
}

Instr *ir_instr_new(Function *function, const Mnemonic *mnemonic, const Operand *operands,
                    unsigned count) {
    Instr *instr = ARENA_NEW(function->arena, Instr, 1);
    instr->mnemonic = mnemonic;
    instr->opcode = (uint8_t)mnemonic->opcode;
    instr->effects = (uint16_t)mnemonic->effects;
    instr->operands = arena_copy(function->arena, operands, count * sizeof *operands);
    instr->operand_count = (uint16_t)count;
    if (!(instr->effects & EFFECT_OPAQUE) && is_opaque(function, instr)) {
        instr->opcode = OP_OPAQUE;
        instr->effects |= (uint16_t)opcode_effects(OP_OPAQUE);
    }
    // An opaque instruction cannot end a block.
    if ((instr->effects & EFFECT_TERMINATES) && !ir_has_legal_operand_count(instr))
        function->frozen |= is_being_read(function);
    bool has_result = opcode_result(instr->opcode) != RESULT_NONE;
    for (unsigned i = 0; i < count; i++) {
        Operand *operand = &instr->operands[i];
        if (operand->kind == OPERAND_NAME && !special_register(operand->text))
            instr->effects |= EFFECT_STAYS;
        operand->written = operand->kind == OPERAND_REGISTER && operand->form != FORM_ADDRESS &&
                           ((instr->effects & EFFECT_OPAQUE) || (has_result && operand->slot == 0));
    }
    return instr;
}

Instr *ir_instr_copy(Function *function, const Instr *instr) {
    Instr *copy = arena_copy(function->arena, instr, sizeof *instr);
    copy->operands =
        arena_copy(function->arena, instr->operands, instr->operand_count * sizeof(Operand));
    copy->previous = copy->next = NULL;
    copy->block = NULL;
    return copy;
}

void ir_take_origin(Instr *instr, const Instr *origin) {
    instr->location = origin->location;
    instr->offset = origin->offset;
    instr->ordinal = origin->ordinal;
    instr->version = origin->version;
    instr->strand = origin->strand;
}

void ir_insert(Block *block, Instr *before, Instr *instr) {
    instr->block = block;
    instr->next = before;
    instr->previous = before ? before->previous : block->last;
    *(instr->previous ? &instr->previous->next : &block->first) = instr;
    *(before ? &before->previous : &block->last) = instr;
}

void ir_remove(Instr *instr) {
    *(instr->previous ? &instr->previous->next : &instr->block->first) = instr->next;
    *(instr->next ? &instr->next->previous : &instr->block->last) = instr->previous;
    instr->block = NULL;
}

const Operand *ir_address(const Instr *instr) {
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].form == FORM_ADDRESS)
            return &instr->operands[i];
    return NULL;
}

bool ir_reads_name(const Instr *instr, const char *prefix) {
    for (unsigned i = 0; !instr->effects && i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_NAME &&
            g_str_has_prefix(instr->operands[i].text, prefix))
            return true;
    return false;
}
