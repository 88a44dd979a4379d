// The last steps before a formula is shown.
#pragma once

#include "symbolic/formula.h"

enum { FORMULA_LONG_BYTES = 80 }; // of a formula that is hard to take in

// An equal formula, wherever the assumptions hold, that is as short to read as could be found.
const Formula *formula_polish(Algebra *algebra, const Formula *formula, const Formula *assumptions);

// The same for an upper bound, which may grow a little if that makes it much easier to read.
const Formula *formula_polish_bound(Algebra *algebra, const Formula *bound,
                                    const Formula *assumptions);

// A sum of the fastest growing terms: the formula is O of it as each variable leaves for infinity
// or zero, whichever the assumptions allow. NULL if none was found.
const Formula *formula_growth(Algebra *algebra, const Formula *formula, const Formula *assumptions);
