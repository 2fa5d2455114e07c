// Declarations of registers, variables and parameters, and a kernel's launch bounds.
#include "ir/arena.h"
#include "parser/state.h"

#include <string.h>

void declare_qualifier(Parser *parser, Qualifiers *qualifiers, Span word) {
    const char *name = parser_peek(parser, word) + 1;
    size_t length = strlen(name);
    if (!strcmp(name, "reg")) {
        qualifiers->is_register = true;
        return;
    }
    if (!qualifiers->type_words.end)
        qualifiers->type_words = word;
    qualifiers->type_words.end = word.end;
    qualifiers->is_extern |= !strcmp(name, "extern");
    // The first space is the variable's own; a later one says where a .ptr points.
    if (qualifiers->space == SPACE_GENERIC)
        qualifiers->space = space_named(name, length);
    if (qualifiers->type == TYPE_NONE)
        qualifiers->type = type_named(name, length);
    if (length == 2 && name[0] == 'v' && g_ascii_isdigit(name[1]))
        qualifiers->vector = (unsigned)(name[1] - '0');
}

static void declare_register(Parser *parser, const Qualifiers *qualifiers,
                             const Declarator *declarator, const char *name) {
    bool scalar = !qualifiers->vector && declarator->elements == 1;
    bool outermost = scopes_depth(parser->scopes) <= SCOPE_BODY;
    Register reg = {.name = outermost ? name : NULL,
                    .type = scalar ? qualifiers->type : TYPE_NONE,
                    .declared_as = parser_keep(parser, qualifiers->type_words)};
    parser->declares_registers = true;
    if (declarator->is_range)
        scopes_add_range(parser->scopes, name, declarator->count, reg);
    else
        scopes_add_register(parser->scopes, name, reg);
}

static void declare_variable(Parser *parser, const Qualifiers *qualifiers,
                             const Declarator *declarator, const char *name) {
    unsigned element_bytes = type_bits(qualifiers->type) / 8 * MAX(qualifiers->vector, 1);
    unsigned depth = parser->function ? scopes_depth(parser->scopes) : SCOPE_MODULE;
    Symbol *symbol = ARENA_NEW(&parser->module->arena, Symbol, 1);
    *symbol = (Symbol){
        .name = name,
        .space = qualifiers->space == SPACE_GENERIC ? SPACE_OTHER : qualifiers->space,
        .bytes = element_bytes * declarator->elements,
        .align = qualifiers->align ? qualifiers->align : element_bytes,
        .type = qualifiers->type,
        .is_extern = qualifiers->is_extern,
        .is_kernel_parameter = depth == SCOPE_HEADER && parser->function->is_kernel,
        .declaration = {qualifiers->span.begin, declarator->name.end},
        .initialiser = declarator->initialiser,
    };
    if (declarator->is_range)
        return; // its members stay unknown names, which nothing moves
    scopes_add_symbol(parser->scopes, symbol);
    if (depth != SCOPE_HEADER)
        g_ptr_array_add(parser->declared, symbol);
    if (depth == SCOPE_MODULE)
        g_ptr_array_add(parser->module->variables, symbol);
    else if (depth == SCOPE_BODY)
        g_ptr_array_add(parser->function->variables, symbol);
    else if (depth == SCOPE_HEADER && parser->function->name)
        g_ptr_array_add(parser->function->parameters, symbol);
}

void declare(Parser *parser, const Qualifiers *qualifiers, const Declarator *declarator) {
    const char *name = parser_keep(parser, declarator->name);
    if (parser->body && scopes_depth(parser->scopes) == SCOPE_BODY)
        parser->shadows_late |= body_has_code(parser->body) && scopes_know(parser->scopes, name);
    if (qualifiers->is_register && parser->function)
        declare_register(parser, qualifiers, declarator, name);
    else
        declare_variable(parser, qualifiers, declarator, name);
}

void declare_end(Parser *parser, Span declaration) {
    FOR_EACH_IN (Symbol, symbol, parser->declared)
        symbol->declaration = declaration;
    // The printer declares inner registers itself, under fresh names.
    if (parser->body && !(parser->declares_registers && scopes_depth(parser->scopes) > SCOPE_BODY))
        body_declaration(parser, declaration);
    g_ptr_array_set_size(parser->declared, 0);
    parser->declares_registers = parser->shadows_late = false;
}

void declare_bound(Parser *parser, Span directive, const Numbers *numbers) {
    LaunchBounds *bounds = &parser->function->bounds;
    const char *name = parser_peek(parser, directive);
    if (!strcmp(name, ".maxntid"))
        memcpy(bounds->max_threads, numbers->values, sizeof numbers->values);
    else if (!strcmp(name, ".reqntid"))
        memcpy(bounds->required_threads, numbers->values, sizeof numbers->values);
    else if (!strcmp(name, ".minnctapersm"))
        bounds->min_blocks = numbers->values[0];
    else if (!strcmp(name, ".maxnreg"))
        bounds->max_registers = numbers->values[0];
}
