// Cheap reasoning about the sign and size of a formula under assumptions.
#pragma once

#include "numeric/interval.h"
#include "symbolic/formula.h"

// Holds the formula's value wherever it has one and the assumptions hold.
Interval formula_interval(Algebra *algebra, const Formula *x, const Formula *assumptions);
// Its high end, or NULL.
const Formula *formula_most(Algebra *algebra, const Formula *x, const Formula *assumptions);

// These are true only where that is certain.
bool surely_positive(Algebra *algebra, const Formula *x, const Formula *assumptions);
bool surely_nonnegative(Algebra *algebra, const Formula *x, const Formula *assumptions);
bool surely_defined(Algebra *algebra, const Formula *x, const Formula *assumptions);
bool surely_whole(Algebra *algebra, const Formula *x, const Formula *assumptions);

// The largest value of a body that is monotone over a nonempty range; NULL if it may not be.
const Formula *maximum_at_an_end(Algebra *algebra, IndexRange range, const Formula *body,
                                 const Formula *assumptions);
// A formula without the index that is at least the body all over a nonempty range.
const Formula *bound_over_range(Algebra *algebra, IndexRange range, const Formula *body,
                                const Formula *assumptions);
