// Where a formula can be nonzero, as a sparse matrix's entries `if j == i + 1 then w else 0` say.
#pragma once

#include "symbolic/formula.h"

// Formulas for the only values of `variable` at which `x` may not be zero; NULL if they can't be
// listed. The list lives in the algebra's arena.
const GPtrArray *formula_support(Algebra *algebra, const Formula *x, const Formula *variable);
