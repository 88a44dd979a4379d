// Proofs of inequalities between rates of growth.
#pragma once

#include "symbolic/formula.h"

// Whether the goal is proved within the steps. If not, *reason says which step failed.
bool rates_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions, size_t steps,
                 const char **reason);
