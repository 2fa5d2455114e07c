// IR to Program. Calls are inlined, so a lane's whole state of control is one index.
#include <string.h>

#include "ir/arena.h"
#include "tests/interpreter/machine.h"

enum { MAX_CALL_DEPTH = 8, VARIABLE_GAP = 4096, DYNAMIC_BYTES = 256 * 1024 };

typedef struct {
    Program *program;
    GHashTable *forms;     // Mnemonic -> Form
    GHashTable *constants; // value -> row
    GHashTable *specials;  // name -> row
    GHashTable *addresses; // Symbol -> its address
    uint64_t next_address, dynamic_address;
    unsigned depth;
} Decoder;

// One function, or one inlined copy of it.
typedef struct {
    const Function *function;
    const Symbol *result; // the caller's variable that receives it; may be NULL
    uint32_t first_row;
    uint32_t *entry, *latch; // by block id; where the code is, once it has been emitted
    GPtrArray *pending;      // cells that hold a block's id until that block has its place
    GPtrArray *returns;      // cells that await the end of the function
} Frame;

static const Form jump_form = {.semantics = &control_semantics[0]};

static void *allocate(Decoder *decoder, size_t bytes) {
    return arena_zeroed(&decoder->program->arena, bytes);
}

static uint32_t preset_row(Decoder *decoder, uint64_t value, const char *special) {
    GHashTable *known = special ? decoder->specials : decoder->constants;
    uint32_t row = GPOINTER_TO_UINT(g_hash_table_lookup(known, special ? (void *)special : &value));
    if (row)
        return row;
    Preset preset = {decoder->program->row_count++, value, special};
    g_array_append_val(decoder->program->presets, preset);
    void *key =
        special ? (void *)special : arena_copy(&decoder->program->arena, &value, sizeof value);
    g_hash_table_insert(known, key, GUINT_TO_POINTER(preset.row));
    return preset.row;
}

static bool is_result(const Function *function, const Symbol *symbol) {
    return symbol->space == SPACE_PARAM && symbol->declaration.begin < function->header.end &&
           !g_ptr_array_find(function->parameters, symbol, NULL);
}

static uint64_t address_of(Decoder *decoder, const Frame *frame, const Symbol *symbol) {
    if (frame->result && is_result(frame->function, symbol))
        symbol = frame->result;
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(decoder->addresses, symbol));
    if (address)
        return address;
    // All dynamic shared arrays start at the same place.
    if (!symbol->bytes && decoder->dynamic_address)
        return decoder->dynamic_address;
    if (!symbol->bytes)
        decoder->dynamic_address = decoder->next_address;
    Variable variable = {symbol, decoder->next_address};
    uint64_t bytes = symbol->bytes ? symbol->bytes : DYNAMIC_BYTES;
    decoder->next_address += (bytes / VARIABLE_GAP + 2) * VARIABLE_GAP;
    g_array_append_val(decoder->program->variables, variable);
    g_hash_table_insert(decoder->addresses, (void *)symbol, GSIZE_TO_POINTER(variable.address));
    return variable.address;
}

static uint64_t float_constant(const char *text, Scalar type) {
    bool is_negative = text[0] == '-';
    const char *digits = text + is_negative;
    int letter = digits[0] == '0' ? g_ascii_tolower(digits[1]) : 0;
    Scalar wanted = type.kind >= KIND_FLOAT ? type : (Scalar){type.bits, KIND_FLOAT};
    if (letter != 'f' && letter != 'd')
        return float_to_bits(wanted, g_ascii_strtod(text, NULL));
    Scalar written = {letter == 'f' ? 32 : 64, KIND_FLOAT};
    uint64_t bits = g_ascii_strtoull(digits + 2, NULL, 16);
    bits ^= (uint64_t)is_negative << (written.bits - 1);
    return written.bits == type.bits ? bits : float_to_bits(wanted, float_from_bits(written, bits));
}

static Scalar operand_type(const Form *form, char letter) {
    switch (letter) {
    case 't':
        return form->types[0];
    case 's':
        return form->types[MAX(form->type_count, 1) - 1];
    case 'w':
        return (Scalar){(uint8_t)(form->types[0].bits * 2), form->types[0].kind};
    default:
        return (Scalar){letter == 'p' ? 1 : letter == 'u' ? 32 : 64, KIND_UNSIGNED};
    }
}

static Source decode_source(Decoder *decoder, const Frame *frame, const Operand *operand,
                            Scalar type) {
    Source source = {.type = type, .negated = operand->negated};
    uint64_t number = (uint64_t)operand->number;
    switch (operand->kind) {
    case OPERAND_REGISTER:
        source.row = frame->first_row + operand->reg;
        if (operand->form == FORM_ADDRESS) {
            source.displacement = operand->number;
            source.type.bits = (uint8_t)type_bits(ir_register(frame->function, operand->reg)->type);
        }
        break;
    case OPERAND_INTEGER:
        source.row = preset_row(decoder, type.bits == 1 ? number != 0 : number, NULL);
        break;
    case OPERAND_FLOAT:
        source.row = preset_row(decoder, float_constant(operand->text, type), NULL);
        break;
    case OPERAND_SYMBOL:
        source.row =
            preset_row(decoder, address_of(decoder, frame, operand->symbol) + number, NULL);
        break;
    default:
        source.row = preset_row(decoder, 0, operand->kind == OPERAND_NAME ? operand->text : "_");
    }
    return source;
}

// A vector register does not.
static bool fits_a_row(Type type) {
    return type != TYPE_NONE && type_bits(type) <= 64;
}

static bool decode_operands(Decoder *decoder, const Frame *frame, Op *op) {
    const Instr *instr = op->instr;
    const char *letters = op->form->semantics->operands;
    size_t slots = strcspn(letters, "+");
    op->in = allocate(decoder, (instr->operand_count + 1U) * sizeof *op->in);
    op->out = allocate(decoder, (instr->operand_count + 1U) * sizeof *op->out);
    for (const Operand *operand = instr->operands; operand < instr->operands + instr->operand_count;
         operand++) {
        bool is_register = operand->kind == OPERAND_REGISTER;
        if (operand->slot >= slots || operand->form == FORM_RAW)
            return false;
        if (is_register && !fits_a_row(ir_register(frame->function, operand->reg)->type))
            return false;
        char letter = letters[operand->slot];
        if (letter == '=')
            op->out[op->out_count++] = is_register ? frame->first_row + operand->reg : ROW_SINK;
        else
            op->in[op->in_count++] =
                decode_source(decoder, frame, operand, operand_type(op->form, letter));
    }
    if (letters[slots] == '+')
        op->in[op->in_count++] = (Source){.row = ROW_CARRY, .type = {1, KIND_UNSIGNED}};
    if (op->form->flags & FLAG_CARRY_OUT)
        op->out[op->out_count++] = ROW_CARRY;
    return true;
}

static void unsupported(Warp *warp, const Op *op, G_GNUC_UNUSED LaneMask lanes) {
    warp_fail(warp, op, FAULT_UNSUPPORTED, "the interpreter does not know this instruction");
}

static uint32_t here(const Decoder *decoder) {
    return decoder->program->ops->len;
}

// Appends a branch, and returns its targets for filling in.
static uint32_t *emit_branch(Decoder *decoder, Op op, uint32_t target_count) {
    op.flow = op.flow == FLOW_TABLE ? FLOW_TABLE : FLOW_BRANCH;
    op.target_count = target_count;
    op.targets = allocate(decoder, target_count * sizeof *op.targets);
    g_array_append_val(decoder->program->ops, op);
    return op.targets;
}

static uint32_t *emit_jump(Decoder *decoder) {
    return emit_branch(decoder, (Op){.form = &jump_form}, 1);
}

// A block that already has its code heads a loop, whose lanes first gather at the latch.
static void aim(Frame *frame, uint32_t *cell, const Block *block) {
    *cell = block->id * 2 + (frame->entry[block->id] != UINT32_MAX);
    g_ptr_array_add(frame->pending, cell);
}

static void decode_function(Decoder *decoder, const Function *function, const Symbol *result);

static bool decode_call(Decoder *decoder, const Frame *frame, Op op) {
    const Instr *instr = op.instr;
    const Function *callee = NULL;
    const Symbol *result = NULL;
    unsigned argument = 0;
    for (const Operand *operand = instr->operands; operand < instr->operands + instr->operand_count;
         operand++) {
        if (operand->kind != OPERAND_SYMBOL || decoder->depth == MAX_CALL_DEPTH)
            return false;
        if (operand->symbol->is_function)
            callee = ir_find_function(frame->function->module, operand->symbol->name);
        else if (!callee)
            result = operand->symbol;
        else if (argument < callee->parameters->len)
            g_hash_table_insert(decoder->addresses, callee->parameters->pdata[argument++],
                                GSIZE_TO_POINTER(address_of(decoder, frame, operand->symbol)));
    }
    if (!callee)
        return false;
    op.guard.negated = !op.guard.negated;
    op.form = &jump_form;
    uint32_t *skip = op.guarded ? emit_branch(decoder, op, 1) : NULL;
    decoder->depth++;
    decode_function(decoder, callee, result);
    decoder->depth--;
    if (skip)
        *skip = here(decoder) - 1;
    return true;
}

static const Form *form_of(Decoder *decoder, const Mnemonic *mnemonic) {
    Form *form = g_hash_table_lookup(decoder->forms, mnemonic);
    if (!form) {
        form = allocate(decoder, sizeof *form);
        *form = form_decode(mnemonic->text);
        g_hash_table_insert(decoder->forms, (void *)mnemonic, form);
    }
    return form;
}

static void decode_instr(Decoder *decoder, Frame *frame, const Instr *instr) {
    if (!g_ascii_isalpha(instr->mnemonic->text[0]))
        return; // a brace, a declaration or a pragma
    Op op = {form_of(decoder, instr->mnemonic), .instr = instr, .function = frame->function};
    op.guarded = instr->guard.kind != OPERAND_NONE;
    if (op.guarded)
        op.guard = decode_source(decoder, frame, &instr->guard, (Scalar){1, KIND_UNSIGNED});
    const Semantics *semantics = op.form->semantics;
    if (semantics && semantics->flow == FLOW_CALL && decode_call(decoder, frame, op))
        return;
    bool is_known =
        semantics && semantics->flow != FLOW_CALL && decode_operands(decoder, frame, &op);
    op.flow = is_known ? (uint8_t)semantics->flow : FLOW_EFFECT;
    op.execute = is_known ? semantics->execute : unsupported;

    const Block *block = instr->block;
    if (op.flow == FLOW_BRANCH) {
        aim(frame, emit_branch(decoder, op, 1), block->taken);
    } else if (op.flow == FLOW_TABLE) {
        uint32_t *targets = emit_branch(decoder, op, block->table_size);
        for (uint32_t i = 0; i < block->table_size; i++)
            aim(frame, &targets[i], block->table[i]);
    } else if (op.flow == FLOW_RETURN && decoder->depth) {
        g_ptr_array_add(frame->returns, emit_branch(decoder, op, 1));
    } else {
        g_array_append_val(decoder->program->ops, op);
    }
}

static void decode_block(Decoder *decoder, Frame *frame, const Block *block) {
    frame->entry[block->id] = here(decoder);
    FOR_EACH_INSTR (instr, block)
        decode_instr(decoder, frame, instr);
    if (block->fallthrough)
        aim(frame, emit_jump(decoder), block->fallthrough);
    else
        g_ptr_array_add(frame->returns, emit_jump(decoder));
}

// Its last operation is the jump at which returning lanes gather.
static void decode_function(Decoder *decoder, const Function *function, const Symbol *result) {
    g_autofree uint32_t *entry = g_new(uint32_t, function->block_limit);
    g_autofree uint32_t *latch = g_new(uint32_t, function->block_limit);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autoptr(GPtrArray) returns = g_ptr_array_new();
    memset(entry, 0xff, function->block_limit * sizeof *entry);
    Frame frame = {function, result, decoder->program->row_count, entry, latch, pending, returns};
    decoder->program->row_count += function->registers->len;

    g_autoptr(GArray) places = convergence_order(function);
    for (unsigned i = 0; i < places->len; i++) {
        Place place = g_array_index(places, Place, i);
        if (place.is_latch) {
            latch[place.block->id] = here(decoder);
            *emit_jump(decoder) = entry[place.block->id];
        } else {
            decode_block(decoder, &frame, place.block);
        }
    }
    FOR_EACH_IN (uint32_t, cell, pending)
        *cell = (*cell % 2 ? latch : entry)[*cell / 2];
    FOR_EACH_IN (uint32_t, cell, returns)
        *cell = here(decoder);
    uint32_t *onward = emit_jump(decoder);
    *onward = here(decoder);
}

Program *program_decode(const Function *kernel) {
    Program *program = g_new0(Program, 1);
    arena_init(&program->arena);
    program->ops = g_array_new(false, false, sizeof(Op));
    program->presets = g_array_new(false, false, sizeof(Preset));
    program->variables = g_array_new(false, false, sizeof(Variable));
    program->row_count = ROW_FIRST_FREE;

    g_autoptr(GHashTable) forms = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) constants = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) specials = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    Decoder decoder = {program,  forms,     constants,
                       specials, addresses, .next_address = VARIABLE_GAP};
    // Addresses follow the declarations, so that moving code does not change them.
    FOR_EACH_IN (Symbol, variable, kernel->variables)
        address_of(&decoder, &(Frame){0}, variable);
    decode_function(&decoder, kernel, NULL);
    Op end = {&jump_form, .flow = FLOW_EXIT};
    g_array_append_val(program->ops, end);

    for (unsigned i = 0; i < program->ops->len; i++) {
        const Op *op = &g_array_index(program->ops, Op, i);
        for (uint32_t t = 0; t < op->target_count; t++)
            g_array_index(program->ops, Op, op->targets[t]).starts_block = true;
    }
    return program;
}

void program_free(Program *program) {
    arena_free(&program->arena);
    g_array_unref(program->ops);
    g_array_unref(program->presets);
    g_array_unref(program->variables);
    g_free(program);
}
