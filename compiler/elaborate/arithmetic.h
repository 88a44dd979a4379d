// Operations on numbers, which are formulas, or else the expressions that `approx` is tracing.
#pragma once

#include "elaborate/coerce.h"

// The first four take any number of operands from one. `origin` is where it is written.
Value apply_scalar(Evaluator *ev, ScalarOp operation, const Operand *operands, size_t count,
                   const Node *origin);
// `op` is a comparison. Conditions and lists may be tested for equality too.
const Formula *compare_values(Evaluator *ev, Operator op, Operand left, Operand right);

// `formula` itself, unless it is undefined: that is an error if `operands` are all closed, and
// else calls for their values.
const Formula *require_defined(Evaluator *ev, const Formula *formula,
                               const Formula *const *operands, size_t count, Span span);
// A closed number as `approx` takes it.
const Expression *as_trace(Evaluator *ev, Operand operand);
