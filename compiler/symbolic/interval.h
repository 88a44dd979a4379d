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
} Ends;

// Holds the formula's value wherever it has one and the assumptions hold.
Ends formula_interval(Algebra *algebra, const Formula *x, const Formula *assumptions);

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

// Ends arithmetic, with rational ends rounded outward.
Ends ends_point(const Formula *number);
Ends ends_add(Algebra *algebra, Ends a, Ends b);
Ends ends_multiply(Algebra *algebra, Ends a, Ends b);
Ends ends_power(Algebra *algebra, Ends base, Ends exponent);
// `kind` is a function of one argument.
Ends ends_apply(Algebra *algebra, FormulaKind kind, Ends x);
Ends ends_extremum(FormulaKind kind, Ends a, Ends b); // min or max
Ends ends_hull(Ends a, Ends b);
Ends ends_meet(Ends a, Ends b);
Ends ends_of_closed(Algebra *algebra, const Formula *closed);
Ends ends_of_integers(Algebra *algebra, Ends x); // shrunk to whole ends
bool ends_is_positive(Ends x);
bool ends_is_nonnegative(Ends x);
