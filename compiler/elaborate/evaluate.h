// Expressions to values.
#pragma once

#include "elaborate/evaluator.h"

// In a scope with this name, a measure's bare name means the measure of its value.
#define THIS_NETWORK "this network"

typedef Value Rule(Evaluator *ev, const Node *node, const Scope *scope);

Value evaluate_node(Evaluator *ev, const Node *node, const Scope *scope);
Operand evaluate_operand(Evaluator *ev, const Node *node, const Scope *scope);

// Side 0 is the value where a condition holds, and side 1 the value where it doesn't.
typedef Value Branch(Evaluator *ev, const void *data, size_t side);
// One side if the condition is settled; else both, each under its guard, joined in one value.
Value choose_branch(Evaluator *ev, const Formula *condition, Branch *branch, const void *data,
                    Span span);
