// Goals that compare rounded logarithms, such as ceil(log2(n)) and ceil(log2(ceil(n/2))).
#pragma once

#include "symbolic/formula.h"

// Whether the goal is proved wherever `known` holds. False at once unless it has two of them.
bool octaves_prove(Algebra *algebra, const Formula *goal, const Formula *known);
