// Statements that hold for some constant, as those with O(...) do.
#pragma once

#include "symbolic/prove.h"

typedef struct {
    Verdict verdict;
    const Formula *constant; // if proved: a whole number that serves
    // If refuted: a point at which no constant serves. With `ray`, its values are formulas in a
    // whole number t, and each constant fails for all large t.
    Counterexample counterexample;
    bool ray;
    const char *reason; // if unknown; may be NULL
} OrderVerdict;

// Whether one value of the variable `constant` makes the goal hold wherever the assumptions
// do. They may mention it too. `weaker` follows from it, and is the one to refute.
OrderVerdict order_decide(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                          const Formula *constant, ProofQuestion weaker);
// Whether a goal that holds for one constant holds for all larger ones, as such a claim must.
bool order_eases(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                 const Formula *constant);
