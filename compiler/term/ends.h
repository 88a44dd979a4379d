// Only a network's first and last maps merge with others, so a recursion's size and nonzeros rest
// on what is known of those two maps of its calls.
#pragma once

#include "term/measure.h"

// The fields of a MapBound, and then those of a MapCount, whose weights count the biases too.
enum { END_COUNTS = 4, END_FIELDS = 8, END_TRAITS = 2 * END_FIELDS };

static inline int end_trait(bool last, int field) {
    return last * END_FIELDS + field;
}

// The head of the unknown that stands for a trait of a named network.
const Formula *end_symbol(Algebra *algebra, int trait);
// The TERM_OPAQUE with bounds on each trait. A NULL `high` says nothing.
const Term *term_with_ends(Terms *terms, const Term *network, const Bracket *traits);
// What a TERM_OPAQUE has been given of a trait, or else `otherwise`.
Bracket end_given(const Term *network, int trait, Bracket otherwise);
// A trait of any term; without a value if none is found.
Estimate end_estimate(Terms *terms, const Term *term, int trait, const Formula *assumptions);
