// Evaluating a definition with some of its parameters free.
#pragma once

#include "elaborate/call.h"

typedef struct {
    const Definition *definition;
    const Scope *scope; // NULL if not even the parameters have a form
    Value value;        // none after an error, or if it has no form
    Context outer;
    Attempt attempt;
} OpenFamily;

// `bound` has an operand for each parameter, without a value for a free one; NULL frees them all.
// Until `family_close`, the evaluator's context is the family's.
OpenFamily family_open(Evaluator *ev, const Definition *definition, const Operand *bound);
void family_close(Evaluator *ev, const OpenFamily *family);

// The definition's value at `bound`, with defaults for the parameters that have no value there.
Value family_member(Evaluator *ev, const Definition *definition, const Operand *bound);
// The first parameter with neither a value nor a default, or NULL.
const Node *first_unbound(const Definition *definition, const Operand *bound);
