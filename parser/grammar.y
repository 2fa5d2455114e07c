/* PTX's grammar. One rule covers every instruction, so new ones need no change here.
   Every symbol's value starts with the Span of its text. */
%require "3.6"
%define api.pure full
%define api.prefix {ptx_}
%define api.token.prefix {TOKEN_}
%define parse.error custom
%param {Parser *parser}
%expect 0

%code requires {
#include "parser/state.h"
}

%code provides {
int ptx_lex(PTX_STYPE *value, void *scanner);
}

%code {
#undef yylex
#define yylex next_token
#define YYMAXDEPTH (8 * PARSE_MAX_NESTING)
#define JOIN(first, last) ((Span){(first).begin, (last).end})
#define SPAN_OR(first, last) ((first).end ? (first) : (last))
#define NOTHING ((Span){0, 0})

static int next_token(PTX_STYPE *value, Parser *parser) {
    if (parser->problem)
        return TOKEN_PTX_error;
    int token = ptx_lex(value, parser->scanner);
    if (token != TOKEN_YYEOF)
        parser->token = value->span;
    if (token != TOKEN_INVALID)
        return token;
    parser_fail(parser, value->span.begin, "%s", parser->lexer.problem);
    return TOKEN_PTX_error;
}

static void ptx_error(Parser *parser, const char *message G_GNUC_UNUSED) {
    parser_fail(parser, parser->token.begin, "this expression is nested too deeply");
}
}

%union {
    Span span;
    Expression expression;
    Qualifiers qualifiers;
    Declarator declarator;
    Numbers numbers;
}

%token INVALID
%token <span> NAME "a name" WORD "a directive" INTEGER "an integer" FLOAT "a number"
%token <span> STRING "a string" OPERATOR "an operator" SHIFT_LEFT "'<<'"
%token <span> VERSION ".version" TARGET ".target" ADDRESS_SIZE ".address_size" FILE ".file"
%token <span> LOC ".loc" SECTION ".section" PRAGMA ".pragma" ALIAS ".alias" ENTRY ".entry"
%token <span> FUNC ".func" ALIGN ".align" ATTRIBUTE ".attribute"
%token <span> STORAGE "a state space" BRANCHTARGETS ".branchtargets" CALL_INFO ".callprototype"
%token <span> '(' ')' '[' ']' '{' '}' '<' '>' ';' ',' ':' '=' '@' '_' '?' '|' '+' '-' '*' '!' '~'

%type <span> statement targets file pragma location section_name function header kind
%type <span> parameter_list tuning soup_item initialiser mnemonic attribute word
%type <expression> expression primary expressions
%type <qualifiers> qualifiers linkage declaration
%type <declarator> declarator shape
%type <numbers> numbers

/* OPERATOR lumps together operators that are never folded, so its precedence does not matter. */
%precedence BARE_PROTOTYPE
%precedence WORD PRAGMA
%right '?' ':'
%left '|'
%left OPERATOR '<' '>'
%left SHIFT_LEFT
%left '+' '-'
%left '*'
%precedence UNARY

%%

module: version | module statement { parser_statement(parser, $2); };

version: VERSION FLOAT { parser_version(parser, $2); parser_statement(parser, JOIN($1, $2)); };

statement:
    TARGET targets               { $$ = JOIN($1, $2); }
  | ADDRESS_SIZE INTEGER         { parser->module->address_bits = (unsigned)parser_integer(parser, $2);
                                   $$ = JOIN($1, $2); }
  | VERSION FLOAT                { $$ = JOIN($1, $2); }
  | SECTION section_name '{'     { parser->in_section = true; }
    soups '}'                    { parser->in_section = false; $$ = JOIN($1, $6); }
  | ALIAS NAME ',' NAME ';'      { $$ = JOIN($1, $5); }
  | declaration ';'              { $$ = JOIN($1.span, $2); declare_end(parser, $$); }
  | pragma                       { parser->module_nounroll |= parser_says_nounroll(parser, $1); }
  | file | location | function;

targets:
    NAME                         { parser_target(parser, $1); }
  | targets ',' NAME             { parser_target(parser, $3); $$ = JOIN($1, $3); };

file:
    FILE INTEGER STRING          { parser_file(parser, $2, $3); $$ = JOIN($1, $3); }
  | file ',' INTEGER             { $$ = JOIN($1, $3); };

location:
    LOC INTEGER INTEGER INTEGER  { $$ = JOIN($1, $4);
                                   parser_location(parser, $$, (Span[]){$2, $3, $4}, NULL); }
  | LOC INTEGER INTEGER INTEGER ',' NAME section_name displacement ',' NAME INTEGER INTEGER INTEGER
                                 { $$ = JOIN($1, $13);
                                   parser_location(parser, $$, (Span[]){$2, $3, $4},
                                                   (Span[]){$11, $12, $13}); };
displacement: %empty | '+' INTEGER;
section_name: WORD | NAME;

pragma: PRAGMA strings ';'       { $$ = JOIN($1, $3); };
strings: STRING | strings ',' STRING;

/* Balanced tokens that are kept as text. */
soups: %empty | soups soup_item | soups ',';
soup_item:
    NAME                         { parser_data_name(parser, $1); }
  | word | INTEGER | FLOAT | STRING | OPERATOR | SHIFT_LEFT | ALIGN
  | '+' | '-' | '*' | '~' | '!' | '|' | '<' | '>' | '=' | '?' | ':' | '_'
  | '(' soups ')'                { $$ = JOIN($1, $3); }
  | '[' soups ']'                { $$ = JOIN($1, $3); }
  | '{' soups '}'                { $$ = JOIN($1, $3); };

/* Declarations */

word: WORD | STORAGE;

attribute: ATTRIBUTE '(' soups ')' { $$ = JOIN($1, $4); };

qualifiers:
    word                         { $$ = (Qualifiers){.span = $1}; declare_qualifier(parser, &$$, $1); }
  | qualifiers word              { $$ = $1; declare_qualifier(parser, &$$, $2); }
  | qualifiers ALIGN INTEGER     { $$ = $1; $$.align = (unsigned)parser_integer(parser, $3); }
  | qualifiers attribute;

shape:
    NAME                         { $$ = (Declarator){.name = $1, .elements = 1}; }
  | '_'                          { $$ = (Declarator){.name = $1, .elements = 1}; }
  | NAME '<' INTEGER '>'         { $$ = (Declarator){.name = $1, .elements = 1, .is_range = true,
                                                     .count = parser_integer(parser, $3)}; }
  | shape '[' ']'                { $$ = $1; $$.elements = 0; }
  | shape '[' expression ']'     { $$ = $1; $$.elements *= operands_dimension(parser, $3); };

declarator: shape | shape '=' initialiser { $$ = $1; $$.initialiser = $3; };
initialiser: soup_item | initialiser soup_item { $$ = JOIN($1, $2); };

declaration:
    qualifiers declarator        { declare(parser, &$1, &$2); $$ = $1; }
  | declaration ',' declarator   { declare(parser, &$1, &$3); $$ = $1; };

/* Functions */

linkage: %empty { $$ = (Qualifiers){.span = NOTHING}; } | qualifiers;

kind:
    linkage ENTRY                { $$ = SPAN_OR($1.span, $2); body_begin_function(parser, true); }
  | linkage FUNC                 { body_begin_function(parser, false); }
    attributes parameter_list    { $$ = SPAN_OR($1.span, $2); };
attributes: %empty | attributes attribute;

parameter_list: %empty { $$ = NOTHING; } | '(' ')' { $$ = $2; } | '(' parameters ')' { $$ = $3; };
parameters: parameter | parameters ',' parameter;
parameter: qualifiers shape      { declare(parser, &$1, &$2); };

header:
    kind NAME                    { body_name_function(parser, $2); }
    parameter_list               { $$ = JOIN($1, SPAN_OR($4, $2)); }
  | header tuning                { $$ = JOIN($1, $2); };

tuning:
    WORD
  | WORD numbers                 { declare_bound(parser, $1, &$2); $$ = JOIN($1, $2.span); }
  | pragma                       { parser->function->nounroll |= parser_says_nounroll(parser, $1); };
numbers:
    INTEGER                      { $$ = (Numbers){$1, 1, {(unsigned)parser_integer(parser, $1)}}; }
  | numbers ',' INTEGER          { $$ = $1; $$.span = $3;
                                   if ($$.count < 3)
                                       $$.values[$$.count++] = (unsigned)parser_integer(parser, $3); };

function:
    header ';'                   { $$ = JOIN($1, $2); body_end_prototype(parser); }
  | header %prec BARE_PROTOTYPE  { body_end_prototype(parser); }
  | header '{'                   { body_begin(parser, $1); }
    body '}'                     { $$ = JOIN($1, $5); body_end(parser, $$); };

body: %empty | body line;

line:
    instruction
  | NAME ':'                     { body_label(parser, $1); }
  | NAME ':' BRANCHTARGETS       { body_begin_table(parser, $1); }
    branch_targets ';'
  | NAME ':' CALL_INFO soups ';' { body_declaration(parser, JOIN($1, $5)); }
  | declaration ';'              { declare_end(parser, JOIN($1.span, $2)); }
  | '{'                          { body_open_scope(parser); }
    body '}'                     { body_close_scope(parser, $4); }
  | pragma                       { body_pragma(parser, $1); }
  | file                         { parser_statement(parser, $1); }
  | location;

branch_targets: branch_target | branch_targets ',' branch_target;
branch_target:
    NAME                         { body_table_entry(parser, $1, NULL); }
  | NAME '<' INTEGER '>'         { body_table_entry(parser, $1, &$3); };

/* Instructions */

instruction: guard mnemonic operands ';' { body_instruction(parser, $2); }
  | mnemonic operands ';'        { body_instruction(parser, $1); };

guard:
    '@' NAME                     { operands_guard(parser, $2, false); }
  | '@' '!' NAME                 { operands_guard(parser, $3, true); };

mnemonic:
    NAME                         { g_string_truncate(parser->mnemonic, 0);
                                   parser_append(parser, parser->mnemonic, $1); }
  | mnemonic word                { parser_append(parser, parser->mnemonic, $2); $$ = JOIN($1, $2); };

operands: %empty | operand_list;
operand_list:
    expression                   { operands_finish(parser, $1); }
  | operand_list ',' expression  { operands_finish(parser, $3); };

expressions:
    expression                   { $$ = operands_member(NULL, $1); }
  | expressions ',' expression   { $$ = operands_member(&$1, $3); };

primary:
    NAME                         { $$ = operands_name(parser, $1); }
  | INTEGER                      { $$ = operands_leaf(parser, OPERAND_INTEGER, $1); }
  | FLOAT                        { $$ = operands_leaf(parser, OPERAND_FLOAT, $1); }
  | '_'                          { $$ = operands_leaf(parser, OPERAND_SINK, $1); }
  | '(' ')'                      { $$ = operands_group(parser, FORM_LIST,
                                        operands_leaf(parser, OPERAND_NONE, $1), JOIN($1, $2)); }
  | '(' expressions ')'          { $$ = operands_group(parser, FORM_LIST, $2, JOIN($1, $3)); }
  | '{' expressions '}'          { $$ = operands_group(parser, FORM_VECTOR, $2, JOIN($1, $3)); }
  | '[' expressions ']'          { $$ = operands_group(parser, FORM_ADDRESS, $2, JOIN($1, $3)); }
  | primary '[' expression ']'   { $$ = operands_raw($1, JOIN($1.span, $4)); }
  | primary '(' expressions ')'  { $$ = operands_raw($1, JOIN($1.span, $4)); }
  | primary WORD                 { $$ = operands_raw($1, JOIN($1.span, $2)); };

expression:
    primary
  | '-' expression %prec UNARY   { $$ = operands_unary(parser, '-', $1, $2); }
  | '+' expression %prec UNARY   { $$ = operands_unary(parser, '+', $1, $2); }
  | '!' expression %prec UNARY   { $$ = operands_unary(parser, '!', $1, $2); }
  | '~' expression %prec UNARY   { $$ = operands_unary(parser, '~', $1, $2); }
  | '(' WORD ')' expression %prec UNARY { $$ = operands_raw($4, JOIN($1, $4.span)); }
  | expression '+' expression    { $$ = operands_binary(parser, '+', $1, $3); }
  | expression '-' expression    { $$ = operands_binary(parser, '-', $1, $3); }
  | expression '*' expression    { $$ = operands_binary(parser, '*', $1, $3); }
  | expression '|' expression    { $$ = operands_binary(parser, '|', $1, $3); }
  | expression SHIFT_LEFT expression { $$ = operands_raw($1, JOIN($1.span, $3.span)); }
  | expression OPERATOR expression { $$ = operands_raw($1, JOIN($1.span, $3.span)); }
  | expression '<' expression    { $$ = operands_raw($1, JOIN($1.span, $3.span)); }
  | expression '>' expression    { $$ = operands_raw($1, JOIN($1.span, $3.span)); }
  | expression '?' expression ':' expression { $$ = operands_raw($1, JOIN($1.span, $5.span)); };

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser) {
    enum { MOST_LISTED = 3 };
    yysymbol_kind_t expected[MOST_LISTED];
    int count = yypcontext_expected_tokens(context, expected, MOST_LISTED);
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i ? " or " : "", yysymbol_name(expected[i]));
    parser_unexpected(parser, yypcontext_token(context) == YYSYMBOL_YYEOF, list->str);
    return 0;
}
