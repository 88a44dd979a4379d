// What the lexer, the grammar and the loop that feeds one to the other share.
#pragma once

#include "support/diagnostics.h"
#include "syntax/tree.h"

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Span token, previous; // the last two tokens
    const char *advice;   // for a token that is no part of the language, or NULL
    GArray *brackets;     // the Span of each open one
    bool after_operand;   // the last token could end one
    Node *result;
} Parser;

// Checks that `( … )` before `=>` holds parameters. NULL after an error.
Node *parser_parameters(Parser *parser, Node *parens);
// Whether `node` is within the limit on nesting; reports it if not.
bool parser_accepts_height(Parser *parser, const Node *node);
void parser_refuse_nesting(Parser *parser, Span span);
