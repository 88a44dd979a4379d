// Proving the steps of inductions, which hold unknowns with bounds, cases and rounded logarithms.
#pragma once

#include "symbolic/formula.h"

// A formula that is at least `formula`, with unknowns that have bounds put at those.
const Formula *formula_majorant(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions);
// Likewise at most the formula.
const Formula *formula_minorant(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions);

// Whether the goal is proved wherever the assumptions hold. With `far`, each case gets
// formula_decide_briefly, and not only formula_prove.
bool formula_prove_stepwise(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                            bool far);
