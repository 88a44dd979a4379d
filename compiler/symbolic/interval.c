// Ends arithmetic over the rationals, with open ends, since R > 1 must give log2(R) > 0.
#include "symbolic/interval.h"

#include "symbolic/algebra.h"
#include "symbolic/ball.h"

enum { END_BITS = 64, END_MAX_EXPONENT = 4096 };

static const Ends EVERYTHING = {{NULL, true}, {NULL, true}};

static End make_end(const Formula *value, bool open) {
    return value && formula_is_number(value) ? (End){value, open} : EVERYTHING.low;
}

static int end_sign(End end, int if_infinite) {
    return end.value ? fmpq_sgn(end.value->number) : if_infinite;
}

Ends ends_point(const Formula *number) {
    return (Ends){make_end(number, false), make_end(number, false)};
}

bool ends_is_positive(Ends x) {
    return end_sign(x.low, -1) > 0 || (end_sign(x.low, -1) == 0 && x.low.open);
}

bool ends_is_nonnegative(Ends x) {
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

Ends ends_hull(Ends a, Ends b) {
    return (Ends){pick_end(a.low, b.low, -1, true), pick_end(a.high, b.high, 1, true)};
}

Ends ends_meet(Ends a, Ends b) {
    return (Ends){pick_end(a.low, b.low, -1, false), pick_end(a.high, b.high, 1, false)};
}

Ends ends_extremum(FormulaKind kind, Ends a, Ends b) {
    return (Ends){pick_end(a.low, b.low, -1, kind == FORMULA_MIN),
                  pick_end(a.high, b.high, 1, kind == FORMULA_MAX)};
}

static End add_ends(Algebra *algebra, End a, End b) {
    return make_end(a.value && b.value ? formula_add(algebra, a.value, b.value) : NULL,
                    a.open || b.open);
}

Ends ends_add(Algebra *algebra, Ends a, Ends b) {
    return (Ends){add_ends(algebra, a.low, b.low), add_ends(algebra, a.high, b.high)};
}

static Ends negate(Algebra *algebra, Ends x) {
    return (Ends){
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

Ends ends_multiply(Algebra *algebra, Ends a, Ends b) {
    if (!ends_is_nonnegative(a)) {
        if (end_sign(a.high, 1) <= 0)
            return negate(algebra, ends_multiply(algebra, negate(algebra, a), b));
        End zero = {algebra->zero, false};
        return ends_hull(ends_multiply(algebra, (Ends){a.low, zero}, b),
                         ends_multiply(algebra, (Ends){zero, a.high}, b));
    }
    return (Ends){multiply_ends(algebra, end_sign(b.low, -1) >= 0 ? a.low : a.high, b.low),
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

Ends ends_of_closed(Algebra *algebra, const Formula *closed) {
    if (formula_is_number(closed))
        return ends_point(closed);
    arb_t ball;
    arf_t low, high;
    arb_init(ball);
    arf_init(low);
    arf_init(high);
    formula_ball(ball, closed, END_BITS, NULL, NULL);
    arb_get_interval_arf(low, high, ball, END_BITS);
    Ends result = {end_of_float(algebra, low), end_of_float(algebra, high)};
    arb_clear(ball);
    arf_clear(low);
    arf_clear(high);
    return result;
}

Ends ends_of_integers(Algebra *algebra, Ends x) {
    if (x.low.value && x.low.open)
        x.low.value =
            formula_offset(algebra, formula_unary(algebra, FORMULA_FLOOR, x.low.value), 1);
    if (x.high.value && x.high.open)
        x.high.value =
            formula_offset(algebra, formula_unary(algebra, FORMULA_CEIL, x.high.value), -1);
    return (Ends){
        make_end(x.low.value ? formula_unary(algebra, FORMULA_CEIL, x.low.value) : NULL, false),
        make_end(x.high.value ? formula_unary(algebra, FORMULA_FLOOR, x.high.value) : NULL, false)};
}

// The image of an end under a strictly monotone function whose value there is `image`.
static End image_end(Algebra *algebra, End end, const Formula *image, int side) {
    Ends around = image ? ends_of_closed(algebra, image) : EVERYTHING;
    return make_end((side < 0 ? around.low : around.high).value, end.open);
}

static Ends increasing(Algebra *algebra, FormulaKind kind, Ends x) {
    return (Ends){image_end(algebra, x.low,
                            x.low.value ? formula_unary(algebra, kind, x.low.value) : NULL, -1),
                  image_end(algebra, x.high,
                            x.high.value ? formula_unary(algebra, kind, x.high.value) : NULL, 1)};
}

Ends ends_apply(Algebra *algebra, FormulaKind kind, Ends x) {
    Ends positive = {{algebra->zero, true}, EVERYTHING.high};
    Ends unit = {{algebra->minus_one, false}, {algebra->one, false}};
    switch (kind) {
    case FORMULA_ABS:
        positive.low.open = false;
        return ends_meet(positive, ends_extremum(FORMULA_MAX, x, negate(algebra, x)));
    case FORMULA_FLOOR:
        return ends_of_integers(
            algebra,
            ends_add(algebra, x, (Ends){{algebra->minus_one, true}, {algebra->zero, false}}));
    case FORMULA_CEIL:
        return negate(algebra, ends_apply(algebra, FORMULA_FLOOR, negate(algebra, x)));
    case FORMULA_EXP:
        return ends_meet(positive, increasing(algebra, kind, x));
    case FORMULA_LN:
    case FORMULA_LOG2:
        return increasing(algebra, kind, x);
    case FORMULA_TANH:
        return ends_meet(unit, increasing(algebra, kind, x));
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
static Ends growing_power(Algebra *algebra, Ends base, Ends exponent) {
    bool low_open = (base.low.open && ends_is_positive(exponent)) ||
                    (exponent.low.open && base.low.value != algebra->one);
    Ends result = {
        image_end(algebra, (End){NULL, low_open}, power_at(algebra, base.low, exponent.low), -1),
        image_end(algebra, (End){NULL, false}, power_at(algebra, base.high, exponent.high), 1)};
    return ends_meet(result, (Ends){{algebra->one, false}, EVERYTHING.high});
}

// For x that is nonnegative, and is not zero where it matters.
static Ends reciprocal(Algebra *algebra, Ends x) {
    End low = x.high.value
                  ? make_end(formula_divide(algebra, algebra->one, x.high.value), x.high.open)
                  : (End){algebra->zero, true};
    return (Ends){low.value ? low : (End){algebra->zero, true},
                  make_end(formula_divide(algebra, algebra->one, x.low.value), x.low.open)};
}

static Ends nonnegative_power(Algebra *algebra, Ends base, Ends exponent) {
    End zero = {algebra->zero, false}, one = {algebra->one, false};
    if (!ends_is_nonnegative(exponent)) {
        if (end_sign(exponent.high, 1) <= 0)
            return reciprocal(algebra, nonnegative_power(algebra, base, negate(algebra, exponent)));
        return ends_hull(nonnegative_power(algebra, base, (Ends){exponent.low, zero}),
                         nonnegative_power(algebra, base, (Ends){zero, exponent.high}));
    }
    if (fmpq_cmp_ui(base.low.value->number, 1) >= 0)
        return growing_power(algebra, base, exponent);
    if (!base.high.value || fmpq_cmp_ui(base.high.value->number, 1) > 0)
        return ends_hull(nonnegative_power(algebra, (Ends){base.low, one}, exponent),
                         growing_power(algebra, (Ends){one, base.high}, exponent));
    if (base.high.value == algebra->zero)
        return (Ends){zero, one};
    Ends result = reciprocal(algebra, growing_power(algebra, reciprocal(algebra, base), exponent));
    return ends_is_positive(base) ? result : ends_hull(result, ends_point(algebra->zero));
}

Ends ends_power(Algebra *algebra, Ends base, Ends exponent) {
    if (ends_is_nonnegative(base))
        return nonnegative_power(algebra, base, exponent);
    Ends size = nonnegative_power(algebra, ends_apply(algebra, FORMULA_ABS, base), exponent);
    const Formula *fixed = exponent.low.value == exponent.high.value ? exponent.low.value : NULL;
    if (fixed && (!formula_is_whole_number(fixed) || fmpz_is_even(fmpq_numref(fixed->number))))
        return size;
    if (fixed && end_sign(base.high, 1) <= 0)
        return negate(algebra, size);
    return ends_hull(size, negate(algebra, size));
}
