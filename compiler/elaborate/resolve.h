// The checks that need no evaluation: every name and type exists, in branches never taken too.
#pragma once

#include "elaborate/module.h"

// Both report all that they find, and add the definitions named to `uses`, unless that is NULL.
bool resolve_definition(Evaluator *ev, const Definition *definition, GPtrArray *uses);
bool resolve_expression(Evaluator *ev, const Node *node, const Scope *scope, GPtrArray *uses);

// Reports an unknown `word`, a `what`, with the best of the spellings offered. False.
bool fail_unknown(Evaluator *ev, Span span, const char *what, const Spelling *spelling);
