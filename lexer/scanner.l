/* Splits PTX into tokens. A name takes the modifiers that are glued to it: "ld.global.u32". */
%option reentrant bison-bridge prefix="ptx_" outfile="lex.yy.c" extra-type="Lexer *"
%option full 8bit batch never-interactive nodefault noyywrap nounput noinput nounistd warn
%option noyyalloc noyyrealloc noyyfree

%top{
#include "lexer/lexer.h"
#include "parser/grammar.h"
#define YYSTYPE PTX_STYPE
}

%{
#define HERE ((uint32_t)(yytext - yyextra->text))
#define YY_USER_ACTION yylval->span = (Span){HERE, HERE + (uint32_t)yyleng};
#define FAIL(why) return (yyextra->problem = (why), TOKEN_INVALID)
%}

%x COMMENT

FOLLOW    [a-zA-Z0-9_$]
MODIFIER  \.{FOLLOW}+(::{FOLLOW}+)*
NAME      [a-zA-Z]{FOLLOW}*|[_$%]{FOLLOW}+
HEX       [0-9a-fA-F]
EXPONENT  [eE][-+]?[0-9]+
DECIMAL   ([0-9]+\.[0-9]*|\.[0-9]+){EXPONENT}?|[0-9]+{EXPONENT}

%%
    uint32_t comment_start = 0;

[ \t\r\n\f\v]+                    ;
"// ptxopt: rare"[ \t\r]*         yyextra->rare_hint = HERE;
"// ptxopt: uniform"[ \t\r]*      yyextra->uniform_hint = HERE;
"//"[^\n]*                        ;
"#"[ \t]*("line"[ \t]+)?[0-9][^\n]* ;
"@@DWARF"[^\n]*                   ;
"/*"                              { comment_start = HERE; BEGIN(COMMENT); }
<COMMENT>"*/"                     BEGIN(INITIAL);
<COMMENT>[^*]+|"*"                ;
<COMMENT><<EOF>>                  {
                                      yylval->span = (Span){comment_start, comment_start + 2};
                                      FAIL("this comment is never closed");
                                  }

".version"                        return TOKEN_VERSION;
".target"                         return TOKEN_TARGET;
".address_size"                   return TOKEN_ADDRESS_SIZE;
".file"                           return TOKEN_FILE;
".loc"                            return TOKEN_LOC;
".section"                        return TOKEN_SECTION;
".pragma"                         return TOKEN_PRAGMA;
".alias"                          return TOKEN_ALIAS;
"."("visible"|"extern"|"weak"|"common"|"global"|"const"|"shared"|"tex") return TOKEN_STORAGE;
".entry"                          return TOKEN_ENTRY;
".func"                           return TOKEN_FUNC;
".align"                          return TOKEN_ALIGN;
".attribute"                      return TOKEN_ATTRIBUTE;
".branchtargets"                  return TOKEN_BRANCHTARGETS;
".calltargets"|".callprototype"   return TOKEN_CALL_INFO;

0[fF]{HEX}{8}|0[dD]{HEX}{16}|{DECIMAL}  return TOKEN_FLOAT;
(0[xX]{HEX}+|0[bB][01]+|[0-9]+)U?       return TOKEN_INTEGER;
({NAME}){MODIFIER}*               return TOKEN_NAME;
{MODIFIER}                        return TOKEN_WORD;
\"[^"\n]*\"                       return TOKEN_STRING;
\"                                FAIL("this string is never closed");

"("|"{"|"["                          {
                                      if (++yyextra->depth > yyextra->max_depth)
                                          FAIL("brackets are nested more than 1000 deep");
                                      return yytext[0];
                                  }
")"|"}"|"]"                       { yyextra->depth -= yyextra->depth > 0; return yytext[0]; }
"<<"                              return TOKEN_SHIFT_LEFT;
">>"|"<="|">="|"=="|"!="|"&&"|"||"|[/%^&] return TOKEN_OPERATOR;
[-+*~!|<>=?:;,@_]                 return yytext[0];

"#"                               {
                                      FAIL("preprocessor directives are not PTX; if this is "
                                           "CUDA source, compile it with nvcc -ptx");
                                  }
.                                 FAIL("this character cannot appear in PTX");

%%

void *yyalloc(yy_size_t bytes, yyscan_t scanner G_GNUC_UNUSED) {
    return g_malloc(bytes);
}

void *yyrealloc(void *memory, yy_size_t bytes, yyscan_t scanner G_GNUC_UNUSED) {
    return g_realloc(memory, bytes);
}

void yyfree(void *memory, yyscan_t scanner G_GNUC_UNUSED) {
    g_free(memory);
}

void *lexer_open(Lexer *lexer, char *text, size_t length) {
    yyscan_t scanner = NULL;
    lexer->text = text;
    yylex_init_extra(lexer, &scanner);
    yy_scan_buffer(text, length + 2, scanner);
    return scanner;
}

void lexer_close(void *scanner) {
    // flex ends the current token with a NUL in place; put back what was there.
    struct yyguts_t *yyg = scanner;
    *yyg->yy_c_buf_p = yyg->yy_hold_char;
    yylex_destroy(scanner);
}
