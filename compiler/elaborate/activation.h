// `activation(FN, d)`, whose function is traced into a formula.
//
// While it is, a comparison of traced numbers is a condition on a variable that stands for their
// difference. So `and`, `or`, `not` and chains need no rules of their own, and an `if` on such a
// condition becomes selects.
#pragma once

#include "elaborate/builtins.h"

BuiltinRun run_activation;

// The variable for `right - left`; NULL on failure.
const Formula *activation_difference(Evaluator *ev, Operand left, Operand right);
// Whether the condition compares traced numbers.
bool activation_decides(const Evaluator *ev, const Formula *condition);
Value activation_choose(Evaluator *ev, const Formula *condition, const Value sides[2], Span span);
