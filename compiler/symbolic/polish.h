// The last steps before a formula is shown.
#pragma once

#include "symbolic/formula.h"

// An equal formula, wherever the assumptions hold, that is as short to read as could be found.
const Formula *formula_polish(Algebra *algebra, const Formula *formula, const Formula *assumptions);

// A sum of the fastest growing terms: the formula is O of it as each variable leaves for infinity
// or zero, whichever the assumptions allow. NULL if none was found.
const Formula *formula_growth(Algebra *algebra, const Formula *formula, const Formula *assumptions);
