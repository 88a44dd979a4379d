// Bounds on binomial(n + k, k). Taken factor by factor, its two products lose too much.
#pragma once

#include "symbolic/formula.h"

enum { BINOMIAL_BOUNDS = 4 };

// A condition that implies the goal, with each binomial at that one of its bounds; or NULL if the
// goal has none.
const Formula *binomials_bound(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                               int which);
