// The bridge to Z3.
#pragma once

#include "symbolic/formula.h"

// Whether the assumptions and `claim` can't hold together. Otherwise `values` gets, for each of
// `variables`, a value at which they might, or NULL: the functions that Z3 doesn't know are only
// described to it, so such a point must still be checked.
bool solver_excludes(Algebra *algebra, const Formula *claim, const Formula *assumptions,
                     const Variables *variables, const Formula **values);
