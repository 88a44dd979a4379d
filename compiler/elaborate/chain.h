// The operators.
#pragma once

#include "elaborate/arithmetic.h"

Value evaluate_chain(Evaluator *ev, const Node *chain, const Scope *scope);
// Of a number or a network.
Value negate_value(Evaluator *ev, Operand operand, const Node *origin);
