// What the shape of a formula shows about it as a function of one variable. These are true only
// where that is certain.
#pragma once

#include "symbolic/formula.h"

// Whether g(x + 2 pi) = g(x) wherever g is defined.
bool period_is_two_pi(Algebra *algebra, const Formula *g, const Formula *x);

// Whether g takes the same value on both sides of each jump of a `mod` in it.
bool period_wraps_continuously(Algebra *algebra, const Formula *g, const Formula *x);
