// Formulas as people write them. The strings live in the algebra's arena.
#pragma once

#include "symbolic/formula.h"

// A .nn expression with the same value.
const char *formula_text(Algebra *algebra, const Formula *formula);
// The same for messages: a very long formula or number is cut short.
const char *formula_brief(Algebra *algebra, const Formula *formula);
const char *formula_latex(Algebra *algebra, const Formula *formula);
