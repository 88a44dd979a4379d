/* The grammar of .nn. Its actions build the syntax tree and nothing else. It is a push parser:
   syntax/parse.c feeds it tokens, and starts it afresh at the next declaration after an error. */
%require "3.8"
%expect 0
%define api.pure full
%define api.push-pull push
%define api.prefix {nn_}
%define api.token.prefix {TOKEN_}
%define api.value.type {Node *}
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%parse-param {Parser *parser}

%code requires {
#include "syntax/parser_state.h"
}

%code provides {
// Reports the token at hand, given the names of those that the grammar would have taken.
void parser_report(Parser *parser, const char *const *expected, size_t count);
}

%code {
#include "syntax/limits.h"

// No way of nesting takes more than ten entries of the stack a level.
#define YYMAXDEPTH (10 * LIMIT_NESTING)
#define YYLLOC_DEFAULT(result, parts, count)                                                       \
    ((result) = (count) ? span_join(YYRHSLOC(parts, 1), YYRHSLOC(parts, count))                    \
                        : YYRHSLOC(parts, 0))

#define NEW(kind, ...) node_new(parser->arena, NODE_##kind, __VA_ARGS__)
#define APPEND(node, child) node_append(parser->arena, node, child)
#define CHAIN(left, op, right) node_chain(parser->arena, left, OPERATOR_##op, right)
#define RETAG(node, kind, span) node_retag(node, NODE_##kind, span)

static void nn_error(const Span *span, Parser *parser, const char *message);
}

%token START_FILE START_EXPRESSION INVALID
%token NAME "a name" NUMBER "a number" STRING "a string"
%token NET "'net'" EXPORT "'export'" LET "'let'" ASSERT "'assert'" IMPORT "'import'"
%token REQUIRES "'requires'" ENSURES "'ensures'" ON "'on'" APPROXIMATES "'approximates'"
%token WITHIN "'within'" KEEPS "'keeps'" SATISFIES "'satisfies'"
%token IN "'in'" IF "'if'" THEN "'then'" ELSE "'else'" FOR "'for'"
%token OR AND NOT EQUAL UNEQUAL AT_MOST AT_LEAST RANGE JOIN TO "'->'" MAPS_TO

%precedence IN ELSE MAPS_TO
%left OR
%left AND
%precedence NOT
%left EQUAL UNEQUAL '<' AT_MOST '>' AT_LEAST
%nonassoc RANGE
%left JOIN
%left '+' '-'
%left '*' '/'
%precedence NEGATE
%left '@'
%right '^'

%%

input
  : START_FILE declarations
  | START_EXPRESSION expression      { if (!parser_accepts_height(parser, $2)) YYABORT;
                                       APPEND(parser->result, $2); }
  ;

declarations
  : %empty
  | declarations declaration         { if (!parser_accepts_height(parser, $2)) YYABORT;
                                       APPEND(parser->result, $2); }
  ;

declaration
  : NET definition                   { $$ = $2; }
  | EXPORT NET definition            { $$ = $3; $$->exported = true; }
  | LET NAME signature clauses '=' expression
                                     { $$ = node_named(NEW(VALUE, @$, 4, $3, NULL, $4, $6), $2); }
  | ASSERT expression                { $$ = NEW(ASSERT, @$, 1, $2); }
  | IMPORT STRING                    { $$ = NEW(IMPORT, @$, 1, $2); }
  ;

definition
  : NAME signature declared_shape clauses '=' expression
                                     { $$ = node_named(NEW(NET, @$, 4, $2, $3, $4, $6), $1); }
  ;

signature
  : %empty                           { $$ = NULL; }
  | '(' ')'                          { $$ = NEW(GROUP, @$, 0); }
  | '(' parameters last_comma ')'    { $$ = RETAG($2, GROUP, @$); }
  ;

parameters
  : parameter                        { $$ = NEW(GROUP, @$, 1, $1); }
  | parameters ',' parameter         { $$ = APPEND($1, $3); }
  ;

parameter
  : NAME default                     { $$ = node_named(NEW(PARAMETER, @$, 2, NULL, $2), $1); }
  | typed_parameter
  ;

typed_parameter
  : NAME ':' type default            { $$ = node_named(NEW(PARAMETER, @$, 2, $3, $4), $1); }
  ;

default
  : %empty                           { $$ = NULL; }
  | '=' expression                   { $$ = $2; }
  ;

type
  : NAME
  | NET                              { $$ = NEW(NAME, @$, 0); $$->name = "net"; }
  | shape
  ;

declared_shape
  : %empty                           { $$ = NULL; }
  | ':' shape                        { $$ = $2; }
  ;

shape
  : expression TO expression         { $$ = NEW(SHAPE, @$, 2, $1, $3); }
  ;

clauses
  : %empty                           { $$ = NEW(GROUP, @$, 0); }
  | clauses clause                   { $$ = APPEND($1, $2); }
  ;

clause
  : REQUIRES expressions             { $$ = RETAG($2, REQUIRES, @$); }
  | ENSURES expressions              { $$ = RETAG($2, ENSURES, @$); }
  | ON expression                    { $$ = NEW(ON, @$, 1, $2); }
  | KEEPS expression                 { $$ = NEW(KEEPS, @$, 1, $2); }
  | SATISFIES expression             { $$ = NEW(SATISFIES, @$, 1, $2); }
  | APPROXIMATES expression WITHIN expression
                                     { $$ = NEW(CLAIM, @$, 3, $2, NULL, $4); }
  | APPROXIMATES expression ON expression WITHIN expression
                                     { $$ = NEW(CLAIM, @$, 3, $2, $4, $6); }
  ;

expression
  : operand
  | LET NAME '=' expression IN expression
                                     { $$ = NEW(LET, @$, 2, $4, $6); $$->name = $2->name; }
  | LET NAME '(' parameters ')' '=' expression IN expression
                                     { RETAG($4, GROUP, span_join(@3, @5));
                                       Node *function = NEW(LAMBDA, span_join(@2, @7), 2, $4, $7);
                                       $$ = NEW(LET, @$, 2, function, $9); $$->name = $2->name; }
  | IF expression THEN expression ELSE expression
                                     { $$ = NEW(IF, @$, 3, $2, $4, $6); }
  | NAME MAPS_TO expression          { Node *only = node_named(NEW(PARAMETER, @1, 2, NULL, NULL), $1);
                                       $$ = NEW(LAMBDA, @$, 2, NEW(GROUP, @1, 1, only), $3); }
  | parens MAPS_TO expression        { if (!parser_parameters(parser, $1)) YYABORT;
                                       $$ = NEW(LAMBDA, @$, 2, $1, $3); }
  | NOT expression                   { $$ = NEW(NOT, @$, 1, $2); }
  | '-' expression %prec NEGATE      { $$ = NEW(NEGATE, @$, 1, $2); }
  | expression OR expression         { $$ = CHAIN($1, OR, $3); }
  | expression AND expression        { $$ = CHAIN($1, AND, $3); }
  | expression EQUAL expression      { $$ = CHAIN($1, EQUAL, $3); }
  | expression UNEQUAL expression    { $$ = CHAIN($1, UNEQUAL, $3); }
  | expression '<' expression        { $$ = CHAIN($1, LESS, $3); }
  | expression AT_MOST expression    { $$ = CHAIN($1, AT_MOST, $3); }
  | expression '>' expression        { $$ = CHAIN($1, GREATER, $3); }
  | expression AT_LEAST expression   { $$ = CHAIN($1, AT_LEAST, $3); }
  | expression RANGE expression      { $$ = CHAIN($1, RANGE, $3); }
  | expression JOIN expression       { $$ = CHAIN($1, JOIN, $3); }
  | expression '+' expression        { $$ = CHAIN($1, ADD, $3); }
  | expression '-' expression        { $$ = CHAIN($1, SUBTRACT, $3); }
  | expression '*' expression        { $$ = CHAIN($1, MULTIPLY, $3); }
  | expression '/' expression        { $$ = CHAIN($1, DIVIDE, $3); }
  | expression '@' expression        { $$ = CHAIN($1, COMPOSE, $3); }
  | expression '^' expression        { $$ = CHAIN($1, POWER, $3); }
  ;

operand
  : NUMBER
  | STRING
  | NAME
  | parens
  | '[' ']'                          { $$ = NEW(LIST, @$, 0); }
  | '[' expressions last_comma ']'   { $$ = RETAG($2, LIST, @$); }
  | '[' generator ']'                { $$ = RETAG($2, GENERATOR, @$); }
  | operand '[' expression ']'       { $$ = NEW(INDEX, @$, 2, $1, $3); }
  | operand '(' ')'                  { $$ = NEW(CALL, @$, 1, $1); }
  | operand '(' generator ')'        { $$ = NEW(CALL, @$, 2, $1, $3); }
  | open_call last_comma ')'         { $$ = RETAG($1, CALL, @$); }
  ;

open_call
  : operand '(' argument             { $$ = NEW(CALL, @$, 2, $1, $3); }
  | open_call ',' argument           { $$ = APPEND($1, $3); }
  ;

argument
  : expression
  | NAME '=' expression              { $$ = node_named(NEW(NAMED, @$, 1, $3), $1); }
  ;

parens
  : '(' items ')'                    { $$ = RETAG($2, PARENS, @$); }
  ;

items
  : item                             { $$ = NEW(GROUP, @$, 1, $1); }
  | items ',' item                   { $$ = APPEND($1, $3); }
  ;

item
  : expression
  | typed_parameter
  ;

expressions
  : expression                       { $$ = NEW(GROUP, @$, 1, $1); }
  | expressions ',' expression       { $$ = APPEND($1, $3); }
  ;

generator
  : expression loop                  { $$ = NEW(GENERATOR, @$, 2, $1, $2); }
  | generator loop                   { $$ = RETAG(APPEND($1, $2), GENERATOR, @$); }
  | generator IF expression          { $$ = RETAG(APPEND($1, NEW(FILTER, @3, 1, $3)), GENERATOR, @$); }
  ;

loop
  : FOR NAME IN expression           { $$ = node_named(NEW(FOR, @$, 1, $4), $2); }
  ;

last_comma
  : %empty
  | ','
  ;

%%

// With a custom report of syntax errors, this is called only when the stack is full.
static void nn_error(const Span *span, Parser *parser, const char *message) {
    (void)message;
    parser_refuse_nesting(parser, *span);
}

static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser) {
    yysymbol_kind_t kinds[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    for (int i = 0; i < count; i++)
        names[i] = yysymbol_name(kinds[i]);
    parser_report(parser, names, MAX(count, 0));
    return 0;
}
