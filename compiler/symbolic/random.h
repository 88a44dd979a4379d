// Pure randomness: each draw is a function of its arguments alone, the same on every machine.
#pragma once

#include "symbolic/formula.h"

// |W(t)| never exceeds this times sqrt(t).
enum { BROWNIAN_ENVELOPE = 48 };

// The value of a FORMULA_UNIFORM or FORMULA_BROWNIAN at these arguments. Gives NULL, or what is
// wrong with them.
const char *random_draw(fmpq *result, FormulaKind kind, const fmpq *const *args, size_t count);
