// From text to the syntax tree. Both functions return NULL after a syntax error.
#pragma once

#include "support/diagnostics.h"
#include "syntax/tree.h"

// A NODE_GROUP of declarations. After an error it resumes at the next declaration.
const Node *parse_file(Arena *arena, const Source *source, Diagnostics *diagnostics);
// The expression that starts at the byte `start` and runs to the end of the source.
const Node *parse_expression(Arena *arena, const Source *source, size_t start,
                             Diagnostics *diagnostics);
