// Collects a function's instructions and labels, then cuts them into blocks.
//
// Inner scopes are flattened: their registers and labels get fresh names. Braces stay only round
// other declarations, such as a call's parameters.
#include "ir/arena.h"
#include "parser/state.h"

#include <inttypes.h>
#include <string.h>

typedef struct Scope {
    struct Scope *parent;
    GHashTable *labels; // name -> Label; may be NULL
    unsigned opening;   // index in Body.code of its "{"
    bool keeps_braces;
} Scope;

typedef struct {
    const char *name;
    uint32_t offset;
    unsigned position; // index in Body.code
    bool inner, targeted;
    GPtrArray *entries; // Reference; only of a .branchtargets list
    Block *block;
} Label;

typedef struct {
    const char *name;
    uint32_t offset;
    const Scope *scope;
    Instr *user; // NULL for an entry of a list
    Label *label;
} Reference;

struct Body {
    GPtrArray *code; // Instr; NULL where a brace was dropped
    GPtrArray *scopes, *labels, *references;
    GArray *rare; // indices in `code`
    Scope *scope;
    Label *table; // being read
    Instr *last;
    uint32_t instr_count;
    uint64_t listed_labels;
};

static void scope_free(void *data) {
    Scope *scope = data;
    if (scope->labels)
        g_hash_table_unref(scope->labels);
    g_free(scope);
}

static void label_free(void *data) {
    Label *label = data;
    if (label->entries)
        g_ptr_array_unref(label->entries);
    g_free(label);
}

void body_free(Body *body) {
    g_ptr_array_unref(body->code);
    g_ptr_array_unref(body->scopes);
    g_ptr_array_unref(body->labels);
    g_ptr_array_unref(body->references);
    g_array_unref(body->rare);
    g_free(body);
}

bool body_has_code(const Body *body) {
    return body->instr_count != 0;
}

void body_begin_function(Parser *parser, bool is_kernel) {
    parser->function = ir_function_new(parser->module);
    parser->function->is_kernel = is_kernel;
    parser->function->nounroll = parser->module_nounroll;
    scopes_push(parser->scopes);
}

void body_name_function(Parser *parser, Span name) {
    parser->function->name = parser_keep(parser, name);
}

static void leave_header(Parser *parser) {
    Symbol *symbol = ARENA_NEW(&parser->module->arena, Symbol, 1);
    *symbol = (Symbol){.name = parser->function->name, .space = SPACE_OTHER, .is_function = true};
    scopes_pop(parser->scopes);
    scopes_add_symbol(parser->scopes, symbol);
    parser->declares_registers = false;
}

void body_end_prototype(Parser *parser) {
    leave_header(parser);
    g_clear_pointer(&parser->function, ir_function_free);
}

static void enter_scope(Parser *parser) {
    Body *body = parser->body;
    Scope *scope = g_new0(Scope, 1);
    scope->parent = body->scope;
    scope->opening = body->code->len;
    g_ptr_array_add(body->scopes, scope);
    body->scope = scope;
    scopes_push(parser->scopes);
}

void body_begin(Parser *parser, Span header) {
    Body *body = parser->body = g_new0(Body, 1);
    body->code = g_ptr_array_new();
    body->scopes = g_ptr_array_new_with_free_func(scope_free);
    body->labels = g_ptr_array_new_with_free_func(label_free);
    body->references = g_ptr_array_new_with_free_func(g_free);
    body->rare = g_array_new(FALSE, FALSE, sizeof(unsigned));
    parser->function->header = header;
    parser->location = NULL;
    parser->declares_registers = false;
    parser->lexer.rare_hint = parser->lexer.uniform_hint = 0;
    enter_scope(parser);
}

// The scanner runs a token ahead, so a hint counts once the parser has reached its place.
static void take_hints(Parser *parser, uint32_t offset) {
    Body *body = parser->body;
    Lexer *lexer = &parser->lexer;
    if (lexer->rare_hint && lexer->rare_hint < offset) {
        g_array_append_val(body->rare, body->code->len);
        lexer->rare_hint = 0;
    }
    if (lexer->uniform_hint && lexer->uniform_hint < offset) {
        if (body->last)
            body->last->flags |= INSTR_UNIFORM;
        lexer->uniform_hint = 0;
    }
}

static Instr *new_directive(Parser *parser, const char *text, uint32_t offset) {
    Mnemonic *mnemonic = ARENA_NEW(parser->function->arena, Mnemonic, 1);
    *mnemonic =
        (Mnemonic){.text = text, .opcode = OP_DIRECTIVE, .effects = opcode_effects(OP_DIRECTIVE)};
    Instr *instr = ir_instr_new(parser->function, mnemonic, NULL, 0);
    instr->offset = offset;
    instr->ordinal = parser->body->instr_count;
    return instr;
}

static void add_directive(Parser *parser, Span text) {
    g_ptr_array_add(parser->body->code,
                    new_directive(parser, parser_keep(parser, text), text.begin));
}

void body_open_scope(Parser *parser) {
    enter_scope(parser);
    g_ptr_array_add(parser->body->code, NULL);
}

void body_close_scope(Parser *parser, Span brace) {
    Body *body = parser->body;
    if (body->scope->keeps_braces)
        add_directive(parser, brace);
    body->scope = body->scope->parent;
    scopes_pop(parser->scopes);
}

void body_declaration(Parser *parser, Span text) {
    Body *body = parser->body;
    Scope *scope = body->scope;
    if (!scope->parent && !parser->shadows_late) {
        g_array_append_val(parser->function->declarations, text);
        return;
    }
    if (!scope->parent)
        parser->function->frozen = true;
    else if (!scope->keeps_braces)
        body->code->pdata[scope->opening] = new_directive(parser, "{", text.begin);
    scope->keeps_braces = true;
    add_directive(parser, text);
}

void body_pragma(Parser *parser, Span text) {
    add_directive(parser, text);
}

static Label *add_label(Parser *parser, Span name) {
    Body *body = parser->body;
    Label *label = g_new0(Label, 1);
    *label = (Label){.name = parser_keep(parser, name),
                     .offset = name.begin,
                     .position = body->code->len,
                     .inner = body->scope->parent != NULL};
    g_ptr_array_add(body->labels, label);
    if (!body->scope->labels)
        body->scope->labels = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_insert(body->scope->labels, (char *)label->name, label))
        parser_fail(parser, name.begin, "label '%.80s' is defined twice", label->name);
    return label;
}

void body_label(Parser *parser, Span name) {
    Body *body = parser->body;
    // A hint just before a label belongs to an otherwise empty block, which needs a place.
    unsigned hints = body->rare->len;
    take_hints(parser, name.begin);
    if (body->rare->len > hints)
        g_ptr_array_add(body->code, NULL);
    Mark mark = {add_label(parser, name)->name, name.begin};
    g_array_append_val(parser->function->marks, mark);
}

void body_begin_table(Parser *parser, Span name) {
    parser->body->table = add_label(parser, name);
    parser->body->table->entries = g_ptr_array_new();
}

static Reference *add_reference(Body *body, const char *name, uint32_t offset, Instr *user) {
    Reference *reference = g_new(Reference, 1);
    *reference = (Reference){name, offset, body->scope, user, NULL};
    g_ptr_array_add(body->references, reference);
    return reference;
}

void body_table_entry(Parser *parser, Span name, const Span *count) {
    Body *body = parser->body;
    const char *stem = parser_keep(parser, name);
    uint64_t entries = count ? parser_integer(parser, *count) : 1;
    if (entries > parser->module->length ||
        (body->listed_labels += entries) > parser->module->length) {
        parser_fail(parser, name.begin, "this list names more labels than the file can hold");
        return;
    }
    for (uint64_t i = 0; i < entries; i++) {
        g_string_printf(parser->scratch, "%s%" PRIu64, stem, i);
        const char *member = count ? arena_string(parser->function->arena, parser->scratch->str,
                                                  parser->scratch->len)
                                   : stem;
        g_ptr_array_add(body->table->entries, add_reference(body, member, name.begin, NULL));
    }
}

// Takes the label off the end of a bra or brx.idx.
static const char *take_target(Parser *parser, Opcode opcode, uint32_t offset) {
    GArray *operands = parser->operands;
    unsigned wanted = opcode == OP_BRA ? 1 : 2;
    if (parser->slots != wanted ||
        g_array_index(operands, Operand, operands->len - 1).kind != OPERAND_NAME) {
        parser_fail(parser, offset, "this branch needs a label as its last operand");
        return "";
    }
    const char *name = g_array_index(operands, Operand, operands->len - 1).text;
    g_array_set_size(operands, operands->len - 1);
    return name;
}

void body_instruction(Parser *parser, Span span) {
    Body *body = parser->body;
    take_hints(parser, span.begin);
    const Mnemonic *mnemonic = ir_mnemonic(parser->module, parser->mnemonic->str);
    bool branches = mnemonic->opcode == OP_BRA || mnemonic->opcode == OP_BRX;
    const char *target = branches ? take_target(parser, mnemonic->opcode, span.begin) : NULL;
    Instr *instr = ir_instr_new(parser->function, mnemonic, (Operand *)parser->operands->data,
                                MIN(parser->operands->len, UINT16_MAX));
    instr->guard = parser->guard;
    instr->location = parser->location;
    instr->offset = span.begin;
    instr->ordinal = body->instr_count++;
    parser->function->frozen |= ir_is_guarded(instr) && instr->guard.kind != OPERAND_REGISTER;
    if (target)
        add_reference(body, target, span.begin, instr);
    else if (instr->opcode == OP_OPAQUE) // it may be a branch that we have not heard of
        for (unsigned i = 0; i < instr->operand_count; i++)
            if (instr->operands[i].kind == OPERAND_NAME)
                add_reference(body, instr->operands[i].text, span.begin, instr);
    g_ptr_array_add(body->code, instr);
    body->last = instr;
    g_array_set_size(parser->operands, 0);
    g_string_truncate(parser->mnemonic, 0);
    parser->guard = (Operand){.kind = OPERAND_NONE};
    parser->slots = 0;
}

static void resolve_reference(Parser *parser, Reference *reference) {
    for (const Scope *scope = reference->scope; scope && !reference->label; scope = scope->parent)
        if (scope->labels)
            reference->label = g_hash_table_lookup(scope->labels, reference->name);
    Label *label = reference->label;
    Opcode user = reference->user ? reference->user->opcode : OP_BRA;
    if (user == OP_OPAQUE)
        parser->function->frozen |= label != NULL;
    else if (!label)
        parser_fail(parser, reference->offset, "label '%.80s' is not defined", reference->name);
    else if ((user == OP_BRX) != (label->entries && label->entries->len))
        parser_fail(parser, reference->offset, "'%.80s' is not %s", reference->name,
                    user == OP_BRX ? "a .branchtargets list" : "a code label");
    if (label && !label->entries)
        label->targeted = true;
}

// A pragma that speaks of a whole block.
static bool absorb_pragma(Function *function, Block *block, const Instr *instr) {
    const char *text = instr->mnemonic->text;
    if (instr->opcode != OP_DIRECTIVE || block->first || !g_str_has_prefix(text, ".pragma") ||
        strstr(text, "used_bytes_mask") || (block->pragmas && strlen(block->pragmas) > 1000))
        return false;
    g_autofree char *lines =
        g_strconcat(block->pragmas ? block->pragmas : "", "\t", text, "\n", NULL);
    block->pragmas = arena_string(function->arena, lines, strlen(lines));
    block->nounroll |= strstr(text, "\"nounroll\"") != NULL;
    return true;
}

static Block *start_block(Function *function) {
    Block *previous = function->last, *block = ir_block_new(function, NULL);
    if (!ir_terminator(previous) || ir_is_guarded(previous->last))
        previous->fallthrough = block;
    return block;
}

static void cut_blocks(Function *function, const Body *body) {
    Block *block = ir_block_new(function, NULL);
    unsigned next_label = 0, next_hint = 0, open_braces = 0;
    for (unsigned i = 0; i <= body->code->len; i++) {
        for (; next_label < body->labels->len; next_label++) {
            Label *label = body->labels->pdata[next_label];
            if (label->position > i)
                break;
            if (!label->targeted)
                continue;
            block = label->block = start_block(function);
            block->label = label->inner ? NULL : label->name;
            function->frozen |= open_braces != 0;
        }
        Instr *instr = i < body->code->len ? body->code->pdata[i] : NULL;
        bool hinted = false;
        for (; next_hint < body->rare->len && g_array_index(body->rare, unsigned, next_hint) == i;
             next_hint++)
            hinted = true;
        if ((instr || hinted) && ir_terminator(block)) {
            block = start_block(function);
            function->frozen |= open_braces != 0;
        }
        block->rare |= hinted;
        if (!instr || absorb_pragma(function, block, instr))
            continue;
        if (instr->opcode == OP_DIRECTIVE)
            open_braces += (instr->mnemonic->text[0] == '{') - (instr->mnemonic->text[0] == '}');
        ir_insert(block, NULL, instr);
    }
    if (ir_terminator(block) && ir_is_guarded(block->last))
        start_block(function);
}

static void connect_branch(Parser *parser, const Reference *reference) {
    Block *block = reference->user->block;
    const GPtrArray *entries = reference->label->entries;
    if (!entries) {
        block->taken = reference->label->block;
        return;
    }
    if ((parser->body->listed_labels += entries->len) > 2 * parser->module->length) {
        parser_fail(parser, reference->offset, "the branch tables of this function are too large");
        return;
    }
    block->table_size = entries->len;
    block->table = ARENA_NEW(parser->function->arena, Block *, entries->len);
    for (unsigned i = 0; i < entries->len; i++)
        block->table[i] = ((Reference *)entries->pdata[i])->label->block;
}

void body_end(Parser *parser, Span text) {
    Body *body = parser->body;
    take_hints(parser, text.end);
    FOR_EACH_IN (Reference, reference, body->references)
        resolve_reference(parser, reference);
    if (parser->problem)
        return;
    cut_blocks(parser->function, body);
    FOR_EACH_IN (Reference, reference, body->references)
        if (reference->user && reference->user->opcode != OP_OPAQUE && !parser->problem)
            connect_branch(parser, reference);
    parser->function->text = text;
    scopes_pop(parser->scopes);
    leave_header(parser);
    g_ptr_array_add(parser->module->functions, g_steal_pointer(&parser->function));
    g_clear_pointer(&parser->body, body_free);
}
