// Formulas as people write them. The strings live in the algebra's arena.
#pragma once

#include "symbolic/formula.h"

// A .nn expression with the same value. One of more than PRINT_MAX_BYTES is cut short with "...".
const char *formula_text(Algebra *algebra, const Formula *formula);
// The same for messages: a very long formula or number is cut short.
const char *formula_brief(Algebra *algebra, const Formula *formula);
const char *formula_latex(Algebra *algebra, const Formula *formula);
// As formula_text, but a long part that repeats is named first: `let k = ceil(log2(d)) in ...`.
// Only parts that have a value wherever the assumptions hold are named.
const char *formula_text_with_lets(Algebra *algebra, const Formula *formula,
                                   const Formula *assumptions);
// The length of formula_text, or `limit` if it is at least that.
size_t formula_text_length(Algebra *algebra, const Formula *formula, size_t limit);

enum { PRINT_MAX_BYTES = 1 << 25 };
