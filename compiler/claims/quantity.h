// Real values that depend on a point, as polynomials in atoms. An atom is a variable, a number of
// which only a range is known, or a function of an earlier quantity. Equal atoms are one, so what a
// network shares with its target cancels exactly, and only the rest has to be bounded.
#pragma once

#include "numeric/linear_form.h"
#include "numeric/polyline.h"
#include "support/stop.h"

typedef struct {
    LinearForm terms; // over the monomials of a space; an identity, true at every point
    Interval range;   // holds the value, which the terms alone may not show
} QuantityForm;

// What an atom is, for an argument u.
typedef enum {
    ATOM_LEAF,     // a variable, or an unknown number
    ATOM_SUM,      // u itself, under a shorter name
    ATOM_RAMP,     // max(u, 0)
    ATOM_STEP,     // 1 if u > 0, and else 0
    ATOM_FRACTION, // u - floor(u)
    ATOM_CURVE,    // line(u)
    ATOM_WAVE,     // line(u - floor(u))
    ATOM_CHORD,    // IR_CHORD of u, with `grid` and the limit `number`, less u^2
    ATOM_SMOOTH,   // op(u); for SCALAR_POWER, u^number
} AtomKind;

typedef struct {
    AtomKind kind;
    ScalarOp op;
    slong grid;
    const fmpq *number;
    const Polyline *line;
} AtomRule;

// A product of atoms. One of degree 1 is the atom itself.
typedef struct {
    uint32_t id, degree;
    const uint32_t *factors; // ascending, with repeats; they and `argument` have smaller ids
    Interval range;
    bool plain; // all its factors are variables
    bool slack; // some factor is an error term, which is not expected to cancel
    AtomRule rule;
    QuantityForm argument;
} QuantityMonomial;

// Where an edge of a simplex crosses a kink: `share` of the way from one vertex to another.
typedef struct {
    size_t from, to;
    const fmpq *share; // NULL if there is no cut
} QuantityCut;

typedef struct {
    uint64_t spent, most; // in products of short numbers, roughly
} QuantityWork;

// Lowers the limit to one of so many shares of what is left, and gives the old one.
static inline uint64_t quantity_work_share(QuantityWork *work, uint64_t shares) {
    uint64_t most = work->most, used = MIN(most, work->spent);
    work->most = used + (most - used) / shares;
    return most;
}

typedef struct {
    Arena *arena;
    QuantityWork *work;
    slong bits; // of precision, for irrational values
    GPtrArray *monomials;
    GHashTable *products, *results;
    size_t variable_count; // they are the first monomials
    bool doubted;          // some function may have been applied where it has no value
    const Polyline *triangle;

    // A small cell, where functions are close to polynomials. Its variables lie in the simplex
    // whose vertices are 0 and the unit vectors, in that order.
    bool is_cell;
    const QuantityMonomial *turns; // an atom that takes only whole values, or NULL
    unsigned forks, sides;         // jumps met so far; the bits say which side of each is taken
    QuantityCut cut;               // the first kink that was met
} QuantitySpace;

QuantitySpace *quantity_space_new(Arena *arena, QuantityWork *work, slong bits);

static inline bool quantity_exhausted(const QuantitySpace *space) {
    return space->work->spent > space->work->most || stop_is_asked(space->arena);
}

static inline const QuantityMonomial *quantity_monomial(const QuantitySpace *space, uint32_t id) {
    return space->monomials->pdata[id];
}

static inline QuantityForm quantity_constant(const fmpq *value) {
    return (QuantityForm){linear_form_constant(value), interval_point(value)};
}

// All the variables come before any other atom.
QuantityForm quantity_variable(QuantitySpace *space, Interval range);
// A new atom at each call.
QuantityForm quantity_unknown(QuantitySpace *space, Interval range);
QuantityForm quantity_atom(QuantitySpace *space, AtomRule rule, QuantityForm argument,
                           Interval range, bool slack);
// The number in a ball: its middle, plus an unknown.
QuantityForm quantity_of_ball(QuantitySpace *space, const arb_t ball);

// The weights of `form` times the `operands` that its indices name, or the first ones if it has no
// indices.
QuantityForm quantity_combine(QuantitySpace *space, LinearForm form, const QuantityForm *operands);
// a + weight * b
QuantityForm quantity_add(QuantitySpace *space, QuantityForm a, const fmpq *weight, QuantityForm b);
// weight * a + bias
QuantityForm quantity_affine(QuantitySpace *space, const fmpq *weight, QuantityForm a,
                             const fmpq *bias);
QuantityForm quantity_multiply(QuantitySpace *space, QuantityForm a, QuantityForm b);
QuantityForm quantity_power(QuantitySpace *space, QuantityForm base, ulong exponent);
// Gathers error terms into one atom once they multiply, so that their number stays small.
QuantityForm quantity_tidy(QuantitySpace *space, QuantityForm q);
// The same quantity, also known to lie in `range`.
QuantityForm quantity_within(QuantityForm q, Interval range);

// The best range that is known.
Interval quantity_bounds(QuantitySpace *space, QuantityForm q);
// The value at a point of the variables, with every other monomial at the middle of its range.
const fmpq *quantity_estimate(QuantitySpace *space, QuantityForm q, const fmpq *point);
