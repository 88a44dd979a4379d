// Short proved bounds on formulas.
#pragma once

#include "symbolic/formula.h"

typedef enum { SIDE_LOWER = -1, SIDE_UPPER = 1 } EnvelopeSide;

// A few terms in powers, logarithms and exponentials that are at least (SIDE_UPPER) or at most
// (SIDE_LOWER) the formula, wherever it has a value and the assumptions hold. NULL if none is
// found.
const Formula *formula_envelope(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions, EnvelopeSide side);
