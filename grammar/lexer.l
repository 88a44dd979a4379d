/* The tokens of .nn. A token's text is its span of the source, so only names and strings are
   copied. What other languages would accept becomes TOKEN_INVALID, with advice. */
%option reentrant noyywrap nodefault noinput nounput never-interactive 8bit warn
%option prefix="nn_" extra-type="Parser *"

%top{
#include "parser.h"
}

%{
#define YY_USER_ACTION                                                                             \
    yyextra->token.start = yyextra->token.end;                                                     \
    yyextra->token.end += yyleng;
#define INVALID(text) return yyextra->advice = (text), TOKEN_INVALID
%}

digits  [0-9]+
number  {digits}(\.{digits})?([eE][-+]?{digits})?
name    [A-Za-z_][A-Za-z0-9_]*

%%

[ \t\r\n\f]+        ;
#[^\r\n\0]*         ;

and                 return TOKEN_AND;
approximates        return TOKEN_APPROXIMATES;
assert              return TOKEN_ASSERT;
else                return TOKEN_ELSE;
ensures             return TOKEN_ENSURES;
export              return TOKEN_EXPORT;
for                 return TOKEN_FOR;
if                  return TOKEN_IF;
import              return TOKEN_IMPORT;
in                  return TOKEN_IN;
keeps               return TOKEN_KEEPS;
let                 return TOKEN_LET;
net                 return TOKEN_NET;
not                 return TOKEN_NOT;
on                  return TOKEN_ON;
or                  return TOKEN_OR;
requires            return TOKEN_REQUIRES;
then                return TOKEN_THEN;
within              return TOKEN_WITHIN;

{name}              return TOKEN_NAME;
{number}            return TOKEN_NUMBER;
{digits}/".."       return TOKEN_NUMBER;
\"[^"\r\n\0]*\"     return TOKEN_STRING;

"=="                return TOKEN_EQUAL;
"!="                return TOKEN_UNEQUAL;
"<="                return TOKEN_AT_MOST;
">="                return TOKEN_AT_LEAST;
".."                return TOKEN_RANGE;
"++"                return TOKEN_JOIN;
"->"                return TOKEN_TO;
"=>"                return TOKEN_MAPS_TO;
"\xE2\x80\xA2"      return '@';
[-+*/@^<>=:,()\[\]] return yytext[0];

\"[^"\r\n\0]*       INVALID("this string has no closing quote");
{digits}\.          INVALID("a decimal point needs a digit after it");
\.{digits}          INVALID("a decimal point needs a digit before it");
"**"                INVALID("a power is written with '^'");
"&&"|"&"            INVALID("write 'and'");
"||"                INVALID("write 'or'");
"!"                 INVALID("write 'not'");
"%"                 INVALID("a remainder is written 'mod(a, b)'");
"//"|"/*"           INVALID("a comment starts with '#'");
";"                 INVALID("remove this ';': declarations need no terminator");
"'"                 INVALID("a string is written between double quotes");
"{"|"}"             INVALID("there are no braces: group with '( )', and write lists with '[ ]'");
[\xC2-\xF4][\x80-\xBF]{1,3}|. INVALID(NULL);

<<EOF>>             { yyextra->token.start = yyextra->token.end; return TOKEN_YYEOF; }
