// Polynomial inequalities in counts, as sums of multiples of known ones.
#pragma once

#include "symbolic/formula.h"

// Whether the inequality `goal` follows from the inequalities and equations among the assumptions,
// each multiplied by monomials. It takes many more assumptions than the solver does, and no cases.
bool multiples_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions);
