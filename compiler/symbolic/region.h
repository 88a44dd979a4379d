// What the files on rates share: a set of values of the parameters, and bounds that hold all over
// it. A bound has a value wherever the formula that it bounds has one.
#pragma once

#include "symbolic/algebra.h"
#include "symbolic/envelope.h"
#include "symbolic/interval.h"

typedef struct {
    Algebra *algebra;
    const Formula *known;
    size_t deadline; // in steps, each of which is a new formula or interval
    int nesting;     // of calls of loosen_fully, since a stated bound may hold what it bounds
    const Formula *changes; // a list of each new variable, what it stands for, and the earlier ones
} Region;

Region region_new(Algebra *algebra, const Formula *assumptions, size_t steps);
// The part where a condition holds too.
Region region_where(Region region, const Formula *condition);
// With what each known `all(…)` says at that place, if it lies in its range. NULL is both its ends.
Region region_with_instances(Region region, const Formula *place);
bool region_is_spent(Region region);

const Formula *region_simplify(Region region, const Formula *x);
// 1 if `x` is never negative, else -1 if it is never positive, else 0.
int region_sign(Region region, const Formula *x);
bool region_is_positive(Region region, const Formula *x);
// An end of its interval, or NULL.
const Formula *region_end(Region region, const Formula *x, EnvelopeSide side);
// Adds what the known inequalities say that an atom is at most, or at least, other than numbers.
void region_known_bounds(Region region, const Formula *atom, EnvelopeSide side, GPtrArray *bounds);

static inline const Formula *base_part(const Formula *factor) {
    return factor->kind == FORMULA_POWER ? factor->args[0] : factor;
}

static inline const Formula *exponent_part(Algebra *algebra, const Formula *factor) {
    return factor->kind == FORMULA_POWER ? factor->args[1] : algebra->one;
}

// The product of the other factors of a term.
const Formula *cofactor_of(Algebra *algebra, const Formula *term, const Formula *factor);
// An equal formula in log2 or a power of 2 for one in ln or exp, and u^log2(c) for c^log2(u);
// else NULL.
const Formula *in_base_two(Algebra *algebra, const Formula *x);

// coordinates.c: the goal in new variables, which the region then speaks of.
const Formula *coordinates_change(Region *region, const Formula *goal);
// The formula in the user's variables.
const Formula *coordinates_restore(Region region, const Formula *x);

// peak.c: a term as abs(scale)^degree * growth^abs(scale) * rest.
typedef struct {
    const Formula *scale, *sign, *degree, *growth, *rest;
} ScaledTerm;

// A product in that form. It is all NULL if no factor is exponential in the scale.
ScaledTerm peak_split(Region region, const Formula *x, const Formula *scale);
// The most that all but its rest can be, for a number `growth` that bounds its own; or NULL.
const Formula *peak_height(Region region, const ScaledTerm *term, const Formula *growth);

// ratio.c: a number r with abs(part) <= r * abs(whole), for two terms; or NULL.
const Formula *ratio_most(Region region, const Formula *part, const Formula *whole);
// A positive multiple of one term of the sum that bounds it, or NULL.
const Formula *ratio_leading_bound(Region region, const Formula *sum, EnvelopeSide side);

// loosen.c: each gives a bound that is one step simpler, or else `x` or `term` itself.
const Formula *loosen_once(Region region, const Formula *x, EnvelopeSide side);
const Formula *loosen_factor(Region region, const Formula *term, const Formula *factor,
                             EnvelopeSide side);
// As many steps as there are, in the terms that hold `variable`; NULL is all terms.
const Formula *loosen_fully(Region region, const Formula *x, const Formula *variable,
                            EnvelopeSide side);
// A bound on all of several sums, term by term; or NULL.
const Formula *loosen_join(Region region, const Formula *const *sums, size_t count,
                           EnvelopeSide side);
// loosen_over.c: the step for a sum, product or maximum over a range; or NULL.
const Formula *loosen_over(Region region, const Formula *over, EnvelopeSide side);

// dominate.c: how the negative terms of a sum compare with its positive ones.
typedef struct {
    bool holds;             // the sum is proved not negative, or if `strict` positive
    const Formula *runaway; // the sum of the terms that no multiple of a positive one covers
    double load;            // a guess at how far it is from holding; less is nearer
} Domination;

Domination dominate_sum(Region region, const Formula *sum, bool strict);
double dominate_load(Region region, const Formula *sum);
