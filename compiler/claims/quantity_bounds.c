// The range of a polynomial. Each monomial is bounded by itself, except that in a cell those of the
// variables alone are bounded together: on a simplex a polynomial is a weighted mean of its
// Bernstein coefficients. That is exact for a linear one, and wherever a vertex is the extreme.
#include "claims/quantity.h"

enum { MOST_COEFFICIENTS = 400 };

typedef struct {
    QuantitySpace *space;
    LinearForm terms;
    uint32_t degree;
    uint32_t *counts; // the coefficient's multi-index: one count for each variable
    Interval range;
} BernsteinWalk;

// Of the monomial t^b it is the product of (counts[i] falling b[i]), over (degree falling |b|).
static void add_share(const BernsteinWalk *walk, fmpq *sum, const QuantityMonomial *monomial,
                      const fmpq *weight) {
    g_auto(Rational) share = RATIONAL_ZERO;
    fmpq_one(share);
    for (uint32_t i = 0, repeats = 0; i < monomial->degree; i++) {
        repeats = i && monomial->factors[i] == monomial->factors[i - 1] ? repeats + 1 : 0;
        uint32_t left = walk->counts[monomial->factors[i]] - repeats;
        if (left == 0)
            return;
        fmpz_mul_ui(fmpq_numref(share), fmpq_numref(share), left);
        fmpz_mul_ui(fmpq_denref(share), fmpq_denref(share), walk->degree - i);
    }
    fmpq_canonicalise(share);
    fmpq_addmul(sum, share, weight);
    walk->space->work->spent += 1 + monomial->degree / 4 + fmpq_height_bits(weight) / 128;
}

static void visit_coefficients(BernsteinWalk *walk, size_t variable, uint32_t left) {
    if (variable < walk->space->variable_count) {
        for (uint32_t count = 0; count <= left; count++) {
            walk->counts[variable] = count;
            visit_coefficients(walk, variable + 1, left - count);
        }
        return;
    }
    fmpq *sum = arena_copy_rationals(walk->space->arena, walk->terms.bias, 1);
    for (uint32_t i = 0; i < walk->terms.count; i++) {
        const QuantityMonomial *monomial = quantity_monomial(walk->space, walk->terms.indices[i]);
        if (monomial->plain)
            add_share(walk, sum, monomial, walk->terms.weights + i);
    }
    walk->range = interval_join(walk->range, interval_point(sum));
}

// False if there would be too many coefficients.
static bool bound_plain_terms(QuantitySpace *space, LinearForm terms, Interval *range) {
    BernsteinWalk walk = {space, terms, .range = interval_point(terms.bias)};
    for (uint32_t i = 0; i < terms.count; i++) {
        const QuantityMonomial *monomial = quantity_monomial(space, terms.indices[i]);
        walk.degree = MAX(walk.degree, monomial->plain ? monomial->degree : 0);
    }
    double coefficients = 1;
    for (size_t i = 1; i <= space->variable_count; i++)
        coefficients *= (double)(walk.degree + i) / (double)i;
    if (coefficients > MOST_COEFFICIENTS)
        return false;
    walk.counts = ARENA_NEW(space->arena, uint32_t, space->variable_count);
    visit_coefficients(&walk, 0, walk.degree);
    *range = walk.range;
    return true;
}

Interval quantity_bounds(QuantitySpace *space, QuantityForm q) {
    Interval range = interval_point(q.terms.bias);
    bool together = space->is_cell && q.terms.count && bound_plain_terms(space, q.terms, &range);
    for (uint32_t i = 0; i < q.terms.count; i++) {
        const QuantityMonomial *monomial = quantity_monomial(space, q.terms.indices[i]);
        if (together && monomial->plain)
            continue;
        range = interval_add_scaled(space->arena, range, q.terms.weights + i, monomial->range);
        const fmpq *end = range.high ? range.high : range.low ? range.low : EXACT_ZERO;
        space->work->spent +=
            2 + MAX(fmpq_height_bits(q.terms.weights + i), fmpq_height_bits(end)) / 128;
    }
    return quantity_within((QuantityForm){q.terms, range}, q.range).range;
}

const fmpq *quantity_estimate(QuantitySpace *space, QuantityForm q, const fmpq *point) {
    Arena *arena = space->arena;
    fmpq *sum = arena_copy_rationals(arena, q.terms.bias, 1);
    for (uint32_t i = 0; i < q.terms.count; i++) {
        const QuantityMonomial *monomial = quantity_monomial(space, q.terms.indices[i]);
        Interval range = monomial->range;
        const fmpq *value = monomial->plain ? EXACT_ONE
                            : interval_is_bounded(range)
                                ? exact_shift(arena, exact_add(arena, range.low, range.high), -1)
                                : EXACT_ZERO;
        for (uint32_t k = 0; monomial->plain && k < monomial->degree; k++)
            value = exact_mul(arena, value, point + monomial->factors[k]);
        fmpq_addmul(sum, value, q.terms.weights + i);
        space->work->spent += monomial->degree;
    }
    return sum;
}
