// Whether conditions on polynomials can hold together.
#pragma once

#include "symbolic/relaxation.h"

// `conditions` join comparisons of polynomials, in whole and real variables, with `and` and `or`.
// True if they can't all hold. Otherwise the relaxation is left at the last point that was tried,
// which is a solution unless its steps ran out.
bool cases_exclude(Relaxation *relaxation, const GPtrArray *conditions);
