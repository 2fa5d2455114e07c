// The parser's state and the grammar's actions. Private to lexer/ and parser/.
#pragma once

#include "lexer/lexer.h"
#include "parser/parse.h"
#include "parser/scope.h"

// Its leaves are Parser.leaves from `first` to the end.
typedef struct {
    Span span;
    unsigned first;
    OperandForm form;
} Expression;

typedef struct {
    Span span;
    Span type_words; // ".v4 .f32"
    bool is_register, is_extern;
    Space space;
    Type type;
    unsigned vector, align;
} Qualifiers;

typedef struct {
    Span name;
    bool is_range;
    uint64_t count;    // of a range
    uint64_t elements; // of an array; 0 if unknown
    Span initialiser;
} Declarator;

typedef struct {
    Span span;
    unsigned count, values[3];
} Numbers;

typedef struct {
    Operand operand;
    Span span;
} Leaf;

typedef struct Body Body;

typedef struct {
    Module *module;
    Lexer lexer;
    void *scanner;
    Span token; // the last one read
    char *problem;
    uint32_t problem_offset;

    Scopes *scopes;
    GString *scratch;
    bool module_nounroll, in_section;
    GHashTable *locations; // the latest Location of each place
    const Location *location;

    Function *function;  // whose header or body is being read
    Body *body;          // NULL in a header
    GPtrArray *declared; // Symbol; by the declaration being read
    bool declares_registers, shadows_late;

    // The instruction being read.
    GString *mnemonic;
    Operand guard;
    GArray *leaves;   // Leaf; of the current operand
    GArray *operands; // Operand
    unsigned slots;
} Parser;

// parse.c: errors, text and module directives. Only the first failure is kept.
void parser_fail(Parser *parser, uint32_t offset, const char *format, ...) G_GNUC_PRINTF(3, 4);
void parser_unexpected(Parser *parser, bool at_end, const char *expected);
void parser_append(const Parser *parser, GString *out, Span span);
const char *parser_peek(Parser *parser, Span span); // valid until the next call
const char *parser_keep(Parser *parser, Span span); // valid as long as the module
uint64_t parser_integer(Parser *parser, Span span);
bool parser_says_nounroll(Parser *parser, Span pragma);
void parser_statement(Parser *parser, Span span);
void parser_version(Parser *parser, Span number);
void parser_target(Parser *parser, Span name);
void parser_file(Parser *parser, Span index, Span name);
void parser_location(Parser *parser, Span text, const Span *place, const Span *inlined_at);
void parser_data_name(Parser *parser, Span name);

// declare.c
void declare_qualifier(Parser *parser, Qualifiers *qualifiers, Span word);
void declare(Parser *parser, const Qualifiers *qualifiers, const Declarator *declarator);
void declare_end(Parser *parser, Span declaration);
void declare_bound(Parser *parser, Span directive, const Numbers *numbers);

// operands.c
Expression operands_leaf(Parser *parser, OperandKind kind, Span span);
Expression operands_name(Parser *parser, Span name);
Expression operands_raw(Expression first, Span span);
Expression operands_unary(Parser *parser, char sign, Span at, Expression operand);
Expression operands_binary(Parser *parser, char sign, Expression left, Expression right);
Expression operands_member(const Expression *list, Expression member);
Expression operands_group(Parser *parser, OperandForm form, Expression members, Span span);
uint64_t operands_dimension(Parser *parser, Expression size);
void operands_finish(Parser *parser, Expression operand);
void operands_guard(Parser *parser, Span name, bool negated);

// body.c
void body_begin_function(Parser *parser, bool is_kernel);
void body_name_function(Parser *parser, Span name);
void body_end_prototype(Parser *parser);
void body_begin(Parser *parser, Span header);
void body_end(Parser *parser, Span text);
void body_free(Body *body);
bool body_has_code(const Body *body);
void body_open_scope(Parser *parser);
void body_close_scope(Parser *parser, Span brace);
void body_declaration(Parser *parser, Span text);
void body_pragma(Parser *parser, Span text);
void body_label(Parser *parser, Span name);
void body_begin_table(Parser *parser, Span name);
void body_table_entry(Parser *parser, Span name, const Span *count);
void body_instruction(Parser *parser, Span span);
