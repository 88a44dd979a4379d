// Cheap reasoning about the sign and size of a formula under assumptions.
#pragma once

#include "symbolic/formula.h"

// One end of an interval: a number, or NULL for infinity.
typedef struct {
    const Formula *value;
    bool open;
} End;

typedef struct {
    End low, high;
} Interval;

// Holds the formula's value wherever it has one and the assumptions hold.
Interval formula_interval(Algebra *algebra, const Formula *x, const Formula *assumptions);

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

// Interval arithmetic, with rational ends rounded outward.
Interval interval_point(const Formula *number);
Interval interval_add(Algebra *algebra, Interval a, Interval b);
Interval interval_multiply(Algebra *algebra, Interval a, Interval b);
Interval interval_power(Algebra *algebra, Interval base, Interval exponent);
// `kind` is a function of one argument.
Interval interval_apply(Algebra *algebra, FormulaKind kind, Interval x);
Interval interval_extremum(FormulaKind kind, Interval a, Interval b); // min or max
Interval interval_hull(Interval a, Interval b);
Interval interval_meet(Interval a, Interval b);
Interval interval_of_closed(Algebra *algebra, const Formula *closed);
Interval interval_of_integers(Algebra *algebra, Interval x); // shrunk to whole ends
bool interval_is_positive(Interval x);
bool interval_is_nonnegative(Interval x);
