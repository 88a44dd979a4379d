// How a normal form is laid out for reading: which terms come first and what is factored out.
#pragma once

#include "symbolic/formula.h"

// Terms of a sum that share a factor: `common` times the sum of `terms`.
typedef struct {
    const Formula *common, *terms;
} Group;

// The sum with its multiples of sums over one range made one. That is no normal form: only print
// it.
const Formula *join_sums(Algebra *algebra, const Formula *sum);

// The terms of a sum (Group), the fastest growing first. A lone term has 1 in common.
GArray *arrange_sum(Algebra *algebra, const Formula *sum);

// A base to a power that doesn't look negative.
typedef struct {
    const Formula *base, *exponent;
} Factor;

// A term as a fraction of products (Factor), with no factor 1.
typedef struct {
    bool negative;
    GArray *above, *below;
} Fraction;

Fraction arrange_product(Algebra *algebra, const Formula *term);
void fraction_clear(Fraction *fraction);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fraction, fraction_clear)

// Whether every term of it has a minus sign.
bool looks_negative(Algebra *algebra, const Formula *x);
