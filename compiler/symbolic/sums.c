// Closed forms of sums. Summation is linear, so each monomial is taken alone, with the factors
// that don't hold the index outside. One of the form i^p * r^i has an antidifference Q(i) * r^i for
// a polynomial Q. A body that is piecewise in the index is first cut at its thresholds.
#include "symbolic/algebra.h"
#include "symbolic/prove.h"

enum { MAX_CUTS = 3 };

// The sum of i^degree * ratio^i. `steady` says that the ratio is 1, and else it must not be.
static const Formula *sum_power_series(Algebra *algebra, IndexRange range, slong degree,
                                       const Formula *ratio, bool steady) {
    // Q solves ratio * Q(i + 1) - Q(i) = i^degree, from its highest coefficient down.
    const Formula *coefficients[SUM_MAX_DEGREE + 2];
    slong top = degree + steady;
    g_auto(Rational) binomial = RATIONAL_ZERO;
    for (slong k = top; k >= steady; k--) {
        slong matched = k - steady;
        const Formula *rest = formula_integer(algebra, matched == degree);
        for (slong j = k + 1; j <= top; j++) {
            fmpz_bin_uiui(fmpq_numref(binomial), j, matched);
            const Formula *factors[] = {ratio, formula_number(algebra, binomial), coefficients[j]};
            rest = formula_subtract(algebra, rest,
                                    formula_apply(algebra, FORMULA_MULTIPLY, factors, 3));
        }
        coefficients[k] = formula_divide(algebra, rest,
                                         steady ? formula_integer(algebra, k)
                                                : formula_offset(algebra, ratio, -1));
    }
    const Formula *ends[] = {formula_add(algebra, range.low, range_count(algebra, range)),
                             range.low};
    for (size_t side = 0; side < 2; side++) {
        const Formula *value = algebra->zero;
        for (slong k = top; k >= 0; k--)
            value = formula_add(algebra, formula_multiply(algebra, value, ends[side]),
                                k >= steady ? coefficients[k] : algebra->zero);
        ends[side] = formula_multiply(algebra, value, formula_power(algebra, ratio, ends[side]));
    }
    return formula_subtract(algebra, ends[0], ends[1]);
}

// A term as outside * i^degree * ratio^i * rest, of which only `rest` holds the index otherwise.
typedef struct {
    const Formula *outside, *ratio, *rest;
    slong degree;
    const Formula
        *fragile; // a power in ratio^i that was split on the premise that its base isn't 0
} Summand;

static Summand read_summand(Algebra *algebra, const Formula *term, IndexRange range) {
    const Formula *index = range.index;
    Summand summand = {algebra->one, algebra->one, algebra->one, 0, NULL};
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i], *slope = NULL, *offset = NULL;
        const Formula *base = factor->kind == FORMULA_POWER ? factor->args[0] : factor;
        const Formula *exponent = factor->kind == FORMULA_POWER ? factor->args[1] : algebra->one;
        slong degree = 0;
        if (!formula_depends_on(factor, index)) {
            summand.outside = formula_multiply(algebra, summand.outside, factor);
        } else if (base == index && formula_get_integer(exponent, &degree) && degree > 0 &&
                   degree <= SUM_MAX_DEGREE) {
            summand.degree = degree;
        } else if (!formula_depends_on(base, index) &&
                   split_linear(algebra, exponent, index, &slope, &offset) &&
                   (formula_is_positive_number(base) ||
                    (formula_has_integer_sort(exponent) && base != algebra->zero &&
                     !summand.fragile))) {
            if (!formula_is_number(base) &&
                MAX(MAX(slope->sort, offset->sort), range.low->sort) != SORT_NAT)
                summand.fragile = factor;
            summand.ratio =
                formula_multiply(algebra, summand.ratio, formula_power(algebra, base, slope));
            summand.outside =
                formula_multiply(algebra, summand.outside, formula_power(algebra, base, offset));
        } else {
            summand.rest = formula_multiply(algebra, summand.rest, factor);
        }
    }
    return summand;
}

static const Formula *sum_term(Algebra *algebra, IndexRange range, const Formula *term) {
    Summand summand = read_summand(algebra, term, range);
    const Formula *sum = NULL, *ratio = summand.ratio;
    const Formula *steady = formula_equal(algebra, ratio, algebra->one);
    if (summand.rest != algebra->one) {
        if (summand.fragile)
            return unclosed_over(algebra, FORMULA_SUM_OVER, range, term);
        const Formula *factors[] = {
            formula_power(algebra, range.index, formula_integer(algebra, summand.degree)),
            formula_power(algebra, ratio, range.index), summand.rest};
        sum = unclosed_over(algebra, FORMULA_SUM_OVER, range,
                            formula_apply(algebra, FORMULA_MULTIPLY, factors, 3));
    } else {
        sum = sum_power_series(algebra, range, summand.degree, algebra->one, true);
        if (steady != algebra->truth)
            sum = formula_if(algebra, steady, sum,
                             sum_power_series(algebra, range, summand.degree, ratio, false));
    }
    sum = formula_multiply(algebra, summand.outside, sum);
    if (summand.fragile) {
        const Formula *const *power = summand.fragile->args;
        const Formula *at_zero =
            formula_multiply(algebra, formula_divide(algebra, term, summand.fragile),
                             formula_power(algebra, algebra->zero, power[1]));
        sum = formula_if(algebra, formula_equal(algebra, power[0], algebra->zero),
                         closed_sum(algebra, range, at_zero), sum);
    }
    bool hoisted_a_risk = summand.outside->partial || ratio->partial;
    return hoisted_a_risk ? unless_empty(algebra, FORMULA_SUM_OVER, range, sum) : sum;
}

// The first index at which a piecewise part of `x` may take another piece, or NULL. *point says
// that the piece holds at that index alone.
static const Formula *find_threshold(Algebra *algebra, const Formula *x, const Formula *index,
                                     bool *point, int depth) {
    if (depth == 0 || !formula_depends_on(x, index) || formula_binds(x))
        return NULL;
    const Formula *test = x, *slope = NULL, *rest = NULL;
    if (x->kind == FORMULA_MAX || x->kind == FORMULA_MIN)
        test = formula_at_most(algebra, x->args[0], x->args[1]);
    if (x->kind == FORMULA_ABS)
        test = formula_at_most(algebra, algebra->zero, x->args[0]);
    if ((test->kind == FORMULA_IS_ZERO || test->kind == FORMULA_IS_NONNEGATIVE) &&
        split_linear(algebra, test->args[0], index, &slope, &rest) && formula_is_number(slope) &&
        fmpq_is_pm1(slope->number) && formula_has_integer_sort(rest)) {
        *point = test->kind == FORMULA_IS_ZERO;
        return slope == algebra->one ? formula_negate(algebra, rest)
                                     : formula_offset(algebra, rest, !*point);
    }
    const Formula *threshold = NULL;
    for (size_t i = 0; i < x->count && !threshold; i++)
        threshold = find_threshold(algebra, x->args[i], index, point, depth - 1);
    return threshold;
}

static const Formula *sum_pieces(Algebra *algebra, IndexRange range, const Formula *body, int cuts);

// The sum over the part of the range from `low` to `high`; NULL for either is no limit.
static const Formula *sum_part(Algebra *algebra, IndexRange range, const Formula *body,
                               const Formula *low, const Formula *high, int cuts) {
    const Formula *inside =
        formula_between(algebra, low ? low : range.index, range.index, high ? high : range.index);
    body = formula_simplify(algebra, body, inside);
    if (low == high)
        return formula_if(algebra, formula_between(algebra, range.low, low, range.high),
                          formula_replace(algebra, body, range.index, low), algebra->zero);
    if (low)
        range.low = formula_binary(algebra, FORMULA_MAX, range.low, low);
    if (high)
        range.high = formula_binary(algebra, FORMULA_MIN, range.high, high);
    if (formula_less(algebra, range.high, range.low) == algebra->truth)
        return algebra->zero;
    return sum_pieces(algebra, range, body, cuts);
}

static const Formula *sum_pieces(Algebra *algebra, IndexRange range, const Formula *body,
                                 int cuts) {
    if (!formula_depends_on(body, range.index))
        return formula_over(algebra, FORMULA_SUM_OVER, range, body);
    bool point = false;
    const Formula *threshold = cuts ? find_threshold(algebra, body, range.index, &point, 6) : NULL;
    g_autoptr(GPtrArray) sums = g_ptr_array_new();
    if (threshold) {
        const Formula *before = formula_offset(algebra, threshold, -1);
        const Formula *after = formula_offset(algebra, threshold, point);
        formulas_add(sums, sum_part(algebra, range, body, NULL, before, cuts - 1));
        formulas_add(sums, sum_part(algebra, range, body, after, NULL, cuts - 1));
        if (point)
            formulas_add(sums, sum_part(algebra, range, body, threshold, threshold, 0));
    } else {
        Operands terms = operands_of(FORMULA_ADD, &body);
        for (size_t i = 0; i < terms.count; i++)
            formulas_add(sums, sum_term(algebra, range, terms.items[i]));
    }
    return formula_apply_list(algebra, FORMULA_ADD, sums);
}

// How many thresholds the body has, counting no further than one past MAX_CUTS.
static int count_cuts(Algebra *algebra, const Formula *body, const Formula *index, int found) {
    bool point = false;
    const Formula *threshold = find_threshold(algebra, body, index, &point, 6);
    if (!threshold || found > MAX_CUTS)
        return found;
    const Formula *sides[] = {
        formula_less(algebra, index, threshold),
        formula_at_most(algebra, formula_offset(algebra, threshold, point), index)};
    int most = 0;
    for (size_t i = 0; i < 2; i++) {
        int cuts = count_cuts(algebra, formula_simplify(algebra, body, sides[i]), index, found + 1);
        most = MAX(most, cuts);
    }
    return most;
}

const Formula *closed_sum(Algebra *algebra, IndexRange range, const Formula *body) {
    // Cutting only part of the way would cut again each time the result is rebuilt.
    int cuts = count_cuts(algebra, body, range.index, 0);
    return sum_pieces(algebra, range, body, cuts <= MAX_CUTS ? cuts : 0);
}
