// Interval arithmetic over the rationals, with open ends, since R > 1 must give log2(R) > 0.
#include "symbolic/interval.h"

#include "symbolic/algebra.h"
#include "symbolic/ball.h"

enum { END_BITS = 64, END_MAX_EXPONENT = 4096 };

static const Interval EVERYTHING = {{NULL, true}, {NULL, true}};

static End make_end(const Formula *value, bool open) {
    return value && formula_is_number(value) ? (End){value, open} : EVERYTHING.low;
}

static int end_sign(End end, int if_infinite) {
    return end.value ? fmpq_sgn(end.value->number) : if_infinite;
}

Interval interval_point(const Formula *number) {
    return (Interval){make_end(number, false), make_end(number, false)};
}

bool interval_is_positive(Interval x) {
    return end_sign(x.low, -1) > 0 || (end_sign(x.low, -1) == 0 && x.low.open);
}

bool interval_is_nonnegative(Interval x) {
    return end_sign(x.low, -1) >= 0;
}

// Of two ends on one `side` (-1 low, 1 high), the one that lies further out, or further in.
static End pick_end(End a, End b, int side, bool outer) {
    int order = !a.value || !b.value ? (b.value != NULL) - (a.value != NULL)
                                     : side * fmpq_cmp(a.value->number, b.value->number);
    if (order == 0)
        order = b.open - a.open;
    return (order > 0) == outer ? a : b;
}

Interval interval_hull(Interval a, Interval b) {
    return (Interval){pick_end(a.low, b.low, -1, true), pick_end(a.high, b.high, 1, true)};
}

Interval interval_meet(Interval a, Interval b) {
    return (Interval){pick_end(a.low, b.low, -1, false), pick_end(a.high, b.high, 1, false)};
}

Interval interval_extremum(FormulaKind kind, Interval a, Interval b) {
    return (Interval){pick_end(a.low, b.low, -1, kind == FORMULA_MIN),
                      pick_end(a.high, b.high, 1, kind == FORMULA_MAX)};
}

static End add_ends(Algebra *algebra, End a, End b) {
    return make_end(a.value && b.value ? formula_add(algebra, a.value, b.value) : NULL,
                    a.open || b.open);
}

Interval interval_add(Algebra *algebra, Interval a, Interval b) {
    return (Interval){add_ends(algebra, a.low, b.low), add_ends(algebra, a.high, b.high)};
}

static Interval negate(Algebra *algebra, Interval x) {
    return (Interval){
        make_end(x.high.value ? formula_negate(algebra, x.high.value) : NULL, x.high.open),
        make_end(x.low.value ? formula_negate(algebra, x.low.value) : NULL, x.low.open)};
}

static End multiply_ends(Algebra *algebra, End a, End b) {
    if (end_sign(a, 1) == 0 || end_sign(b, 1) == 0) {
        bool reached = (end_sign(a, 1) == 0 && !a.open) || (end_sign(b, 1) == 0 && !b.open);
        return (End){algebra->zero, !reached};
    }
    return make_end(a.value && b.value ? formula_multiply(algebra, a.value, b.value) : NULL,
                    a.open || b.open);
}

Interval interval_multiply(Algebra *algebra, Interval a, Interval b) {
    if (!interval_is_nonnegative(a)) {
        if (end_sign(a.high, 1) <= 0)
            return negate(algebra, interval_multiply(algebra, negate(algebra, a), b));
        End zero = {algebra->zero, false};
        return interval_hull(interval_multiply(algebra, (Interval){a.low, zero}, b),
                             interval_multiply(algebra, (Interval){zero, a.high}, b));
    }
    return (Interval){multiply_ends(algebra, end_sign(b.low, -1) >= 0 ? a.low : a.high, b.low),
                      multiply_ends(algebra, end_sign(b.high, 1) <= 0 ? a.low : a.high, b.high)};
}

static End end_of_float(Algebra *algebra, const arf_t value) {
    if (!arf_is_finite(value) || arf_cmpabs_2exp_si(value, END_MAX_EXPONENT) > 0 ||
        (!arf_is_zero(value) && arf_cmpabs_2exp_si(value, -END_MAX_EXPONENT) < 0))
        return EVERYTHING.low;
    g_auto(Rational) number = RATIONAL_ZERO;
    arf_get_fmpq(number, value);
    return make_end(formula_number(algebra, number), false);
}

Interval interval_of_closed(Algebra *algebra, const Formula *closed) {
    if (formula_is_number(closed))
        return interval_point(closed);
    arb_t ball;
    arf_t low, high;
    arb_init(ball);
    arf_init(low);
    arf_init(high);
    formula_ball(ball, closed, END_BITS, NULL, NULL);
    arb_get_interval_arf(low, high, ball, END_BITS);
    Interval result = {end_of_float(algebra, low), end_of_float(algebra, high)};
    arb_clear(ball);
    arf_clear(low);
    arf_clear(high);
    return result;
}

Interval interval_of_integers(Algebra *algebra, Interval x) {
    if (x.low.value && x.low.open)
        x.low.value =
            formula_offset(algebra, formula_unary(algebra, FORMULA_FLOOR, x.low.value), 1);
    if (x.high.value && x.high.open)
        x.high.value =
            formula_offset(algebra, formula_unary(algebra, FORMULA_CEIL, x.high.value), -1);
    return (Interval){
        make_end(x.low.value ? formula_unary(algebra, FORMULA_CEIL, x.low.value) : NULL, false),
        make_end(x.high.value ? formula_unary(algebra, FORMULA_FLOOR, x.high.value) : NULL, false)};
}

// The image of an end under a strictly monotone function whose value there is `image`.
static End image_end(Algebra *algebra, End end, const Formula *image, int side) {
    Interval around = image ? interval_of_closed(algebra, image) : EVERYTHING;
    return make_end((side < 0 ? around.low : around.high).value, end.open);
}

static Interval increasing(Algebra *algebra, FormulaKind kind, Interval x) {
    return (Interval){image_end(algebra, x.low,
                                x.low.value ? formula_unary(algebra, kind, x.low.value) : NULL, -1),
                      image_end(algebra, x.high,
                                x.high.value ? formula_unary(algebra, kind, x.high.value) : NULL,
                                1)};
}

Interval interval_apply(Algebra *algebra, FormulaKind kind, Interval x) {
    Interval positive = {{algebra->zero, true}, EVERYTHING.high};
    Interval unit = {{algebra->minus_one, false}, {algebra->one, false}};
    switch (kind) {
    case FORMULA_ABS:
        positive.low.open = false;
        return interval_meet(positive, interval_extremum(FORMULA_MAX, x, negate(algebra, x)));
    case FORMULA_FLOOR:
        return interval_of_integers(
            algebra, interval_add(algebra, x,
                                  (Interval){{algebra->minus_one, true}, {algebra->zero, false}}));
    case FORMULA_CEIL:
        return negate(algebra, interval_apply(algebra, FORMULA_FLOOR, negate(algebra, x)));
    case FORMULA_EXP:
        return interval_meet(positive, increasing(algebra, kind, x));
    case FORMULA_LN:
    case FORMULA_LOG2:
        return increasing(algebra, kind, x);
    case FORMULA_TANH:
        return interval_meet(unit, increasing(algebra, kind, x));
    default:
        return unit;
    }
}

// base^exponent at two ends, or NULL where that is infinite or too long to be of use.
static const Formula *power_at(Algebra *algebra, End base, End exponent) {
    if (base.value == algebra->one || exponent.value == algebra->zero)
        return algebra->one;
    if (!base.value || !exponent.value ||
        (double)rational_bits(base.value->number) * ABS(fmpq_get_d(exponent.value->number)) >
            END_MAX_EXPONENT)
        return NULL;
    return formula_power(algebra, base.value, exponent.value);
}

// For a base of at least 1 and an exponent of at least 0.
static Interval growing_power(Algebra *algebra, Interval base, Interval exponent) {
    bool low_open = (base.low.open && interval_is_positive(exponent)) ||
                    (exponent.low.open && base.low.value != algebra->one);
    Interval result = {
        image_end(algebra, (End){NULL, low_open}, power_at(algebra, base.low, exponent.low), -1),
        image_end(algebra, (End){NULL, false}, power_at(algebra, base.high, exponent.high), 1)};
    return interval_meet(result, (Interval){{algebra->one, false}, EVERYTHING.high});
}

// For x that is nonnegative, and is not zero where it matters.
static Interval reciprocal(Algebra *algebra, Interval x) {
    End low = x.high.value
                  ? make_end(formula_divide(algebra, algebra->one, x.high.value), x.high.open)
                  : (End){algebra->zero, true};
    return (Interval){low.value ? low : (End){algebra->zero, true},
                      make_end(formula_divide(algebra, algebra->one, x.low.value), x.low.open)};
}

static Interval nonnegative_power(Algebra *algebra, Interval base, Interval exponent) {
    End zero = {algebra->zero, false}, one = {algebra->one, false};
    if (!interval_is_nonnegative(exponent)) {
        if (end_sign(exponent.high, 1) <= 0)
            return reciprocal(algebra, nonnegative_power(algebra, base, negate(algebra, exponent)));
        return interval_hull(nonnegative_power(algebra, base, (Interval){exponent.low, zero}),
                             nonnegative_power(algebra, base, (Interval){zero, exponent.high}));
    }
    if (fmpq_cmp_ui(base.low.value->number, 1) >= 0)
        return growing_power(algebra, base, exponent);
    if (!base.high.value || fmpq_cmp_ui(base.high.value->number, 1) > 0)
        return interval_hull(nonnegative_power(algebra, (Interval){base.low, one}, exponent),
                             growing_power(algebra, (Interval){one, base.high}, exponent));
    if (base.high.value == algebra->zero)
        return (Interval){zero, one};
    Interval result =
        reciprocal(algebra, growing_power(algebra, reciprocal(algebra, base), exponent));
    return interval_is_positive(base) ? result
                                      : interval_hull(result, interval_point(algebra->zero));
}

Interval interval_power(Algebra *algebra, Interval base, Interval exponent) {
    if (interval_is_nonnegative(base))
        return nonnegative_power(algebra, base, exponent);
    Interval size =
        nonnegative_power(algebra, interval_apply(algebra, FORMULA_ABS, base), exponent);
    const Formula *fixed = exponent.low.value == exponent.high.value ? exponent.low.value : NULL;
    if (fixed && (!formula_is_whole_number(fixed) || fmpz_is_even(fmpq_numref(fixed->number))))
        return size;
    if (fixed && end_sign(base.high, 1) <= 0)
        return negate(algebra, size);
    return interval_hull(size, negate(algebra, size));
}
