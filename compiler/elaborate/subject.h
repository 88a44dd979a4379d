// What a target comes to: definitions with the values that -D gives their parameters, or networks.
#pragma once

#include "elaborate/module.h"

typedef struct {
    const char *name;
    const Node *node;             // to point at, or NULL for a model file
    const Definition *definition; // with an operand in `bound` for each parameter; or else:
    Operand *bound;
    const Term *network;
} Subject;

// At least one Subject, or NULL.
const GArray *subjects_of(Evaluator *ev, const Target *target);
// The module of a file or of source text, not yet checked.
Module *module_of_target(Evaluator *ev, const Target *target);
// `origin` names the text in messages. A NULL scope has just the library's names.
Operand evaluate_text(Evaluator *ev, const char *origin, const char *text, const Scope *scope);
// Each binding becomes a name of `*scope` for those after it. Gives them as named Operands, or
// NULL.
GArray *read_bindings(Evaluator *ev, const char *const *texts, NumberBinding number,
                      const Scope **scope);
