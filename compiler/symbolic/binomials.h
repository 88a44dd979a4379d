// Bounds on binomial(n + k, k). Taken factor by factor, its two products lose too much.
#pragma once

#include "symbolic/formula.h"

enum { BINOMIAL_BOUNDS = 10 }; // upper ones, then lower ones

// A condition that implies the goal, with each binomial at that one of its bounds. It is NULL if
// the goal has none, and false if that bound is on the wrong side.
const Formula *binomials_bound(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                               int which);
