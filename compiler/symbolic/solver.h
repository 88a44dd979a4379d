// Decides statements about formulas, within a budget of steps. It reduces them to conditions on
// polynomials (solver.c), searches their cases (cases.c) with each monomial as an unknown of a
// linear problem (relaxation.c, simplex.c), and adds lemmas on products and whole numbers
// (refine.c).
#pragma once

#include "symbolic/formula.h"

// Whether the assumptions and `claim` can't hold together. Otherwise `values` gets, for each of
// `variables`, a value at which they might, or NULL: the functions other than polynomials are only
// described to it, so such a point must still be checked.
bool solver_excludes(Algebra *algebra, const Formula *claim, const Formula *assumptions,
                     const Variables *variables, const Formula **values);
