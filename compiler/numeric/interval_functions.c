// The range of any operation. A function is evaluated, in balls, at the ends of its operands and at
// the extrema between them, so the result is as tight as rounding allows.
#include "numeric/interval.h"

static const Interval POSITIVE = {.low = EXACT_ZERO, .low_open = true};
static const Interval FRACTION = {EXACT_ZERO, EXACT_ONE, false, true};

// With more bits for a long number, whose fraction may be all that matters.
static void set_operand(arb_t ball, const fmpq *x, slong bits) {
    arb_set_fmpq(ball, x, bits + MIN((slong)fmpz_bits(fmpq_numref(x)), 4 * INTERVAL_MAX_EXPONENT));
}

static Interval function_at(Arena *arena, ScalarOp op, const fmpq *x, slong bits) {
    if (!x)
        return (Interval){0};
    g_auto(Ball) ball = BALL_ZERO;
    set_operand(ball, x, bits);
    scalar_enclose(op, ball, ball, NULL, bits);
    return interval_of_ball(arena, ball, bits);
}

// A wave is (-1)^k where x / pi, less its phase, is an integer k.
static Interval with_extrema(Arena *arena, Interval values, Interval x, const fmpq *phase,
                             slong bits) {
    g_auto(Ball) inverse_pi = BALL_ZERO;
    arb_const_pi(inverse_pi, bits);
    arb_inv(inverse_pi, inverse_pi, bits);
    Interval turns = interval_multiply(arena, x, interval_of_ball(arena, inverse_pi, bits));
    turns = interval_add_scaled(arena, turns, EXACT_MINUS_ONE, interval_point(phase));
    turns = interval_of_integers(arena, turns);
    int order = fmpq_cmp(turns.low, turns.high);
    bool even = fmpz_is_even(fmpq_numref(turns.low));
    return interval_closed(order < 0 || (order == 0 && !even) ? NULL : values.low,
                           order < 0 || (order == 0 && even) ? NULL : values.high);
}

static Interval function_range(Arena *arena, ScalarOp op, Interval x, slong bits) {
    const ScalarRow *row = scalar_row(op);
    if (op == SCALAR_ASIN || op == SCALAR_ACOS)
        x = interval_meet(x, interval_closed(EXACT_MINUS_ONE, EXACT_ONE));
    Interval values = function_at(arena, op, x.low, bits);
    Interval at_high = interval_is_point(x) ? values : function_at(arena, op, x.high, bits);
    if (row->shape == SHAPE_RISING)
        values = (Interval){values.low, at_high.high, x.low_open, x.high_open};
    else if (row->shape == SHAPE_FALLING)
        values = (Interval){at_high.low, values.high, x.high_open, x.low_open};
    else if (row->shape == SHAPE_ANY || !interval_is_bounded(x))
        values = (Interval){0};
    else if (!interval_is_point(x))
        values = with_extrema(arena, interval_join(values, at_high), x,
                              row->shape == SHAPE_SINE ? &(fmpq){1, 2} : EXACT_ZERO, bits);
    if (row->within_one)
        values = interval_meet(values, interval_closed(EXACT_MINUS_ONE, EXACT_ONE));
    return row->positive ? interval_meet(values, POSITIVE) : values;
}

// NULL unless the power of the positive base is rational, and short.
static const fmpq *exact_power(Arena *arena, const fmpq *base, const fmpq *exponent) {
    fmpq *power = arena_copy_rationals(arena, base, 1);
    if (fmpq_height_bits(exponent) > 30)
        return NULL;
    slong times = fmpz_get_si(fmpq_numref(exponent)), root = fmpz_get_si(fmpq_denref(exponent));
    if (labs(times) > 1 &&
        labs(times) * (slong)fmpq_height_bits(base) > root * INTERVAL_MAX_EXPONENT)
        return NULL;
    if (root > 1 && !(fmpz_root(fmpq_denref(power), fmpq_denref(power), root) &&
                      fmpz_root(fmpq_numref(power), fmpq_numref(power), root)))
        return NULL;
    fmpq_pow_si(power, power, times);
    return power;
}

static Interval power_at(Arena *arena, const fmpq *base, const fmpq *exponent, slong bits) {
    const fmpq *exact = exact_power(arena, base, exponent);
    if (exact)
        return interval_point(exact);
    // No ball has the digits for a huge exponent, but the power lies beyond that of a smaller one.
    if (!fmpq_is_zero(exponent) && rational_floor_log2(exact_abs(arena, exponent)) > bits) {
        const fmpq *smaller = exact_shift(arena, &(fmpq){fmpq_sgn(exponent), 1}, bits / 2);
        Interval nearer = power_at(arena, base, smaller, bits);
        return (fmpq_cmp_ui(base, 1) > 0) == (fmpq_sgn(exponent) > 0)
                   ? interval_closed(nearer.low, NULL)
                   : interval_closed(EXACT_ZERO, nearer.high);
    }
    g_auto(Ball) ball = BALL_ZERO, power = BALL_ZERO;
    set_operand(ball, base, bits);
    set_operand(power, exponent, bits);
    if (fmpq_height_bits(exponent) < FLINT_BITS)
        arb_pow_fmpq(ball, ball, exponent, bits);
    else
        arb_pow(ball, ball, power, bits);
    return interval_of_ball(arena, ball, bits);
}

// The power at the corner of two ends, or its limit there; false if that is infinite.
static bool power_at_corner(Arena *arena, Interval base, bool high_base, Interval exponent,
                            bool high_exponent, slong bits, Interval *value) {
    const fmpq *b = high_base ? base.high : base.low,
               *e = high_exponent ? exponent.high : exponent.low;
    bool b_reached = b && !(high_base ? base.high_open : base.low_open);
    bool e_reached = e && !(high_exponent ? exponent.high_open : exponent.low_open);
    int b_side = b ? fmpq_cmp_ui(b, 1) : 1, e_side = e ? fmpq_sgn(e) : high_exponent ? 1 : -1;
    bool reached = b_reached && e_reached;
    if (b_side == 0 || e_side == 0) {
        *value = interval_point(EXACT_ONE);
        reached = (b_side == 0 && b_reached) || (e_side == 0 && e_reached);
    } else if (b && e && fmpq_sgn(b) > 0) {
        Interval side = (b_side > 0) == (e_side > 0) ? interval_closed(EXACT_ONE, NULL)
                                                     : interval_closed(EXACT_ZERO, EXACT_ONE);
        *value = interval_meet(power_at(arena, b, e, bits), side);
    } else if ((b_side > 0) == (e_side > 0)) {
        return false;
    } else {
        *value = interval_point(EXACT_ZERO);
        reached = b_reached && fmpq_sgn(b) <= 0;
    }
    value->low_open = value->high_open = !reached;
    return true;
}

// It is monotone in each operand while the other is fixed, so its extremes are at corners.
static Interval nonnegative_power(Arena *arena, Interval base, Interval exponent, slong bits) {
    Interval values = {0}, corner;
    bool bounded = true, first = true;
    for (int b = 0; b < (interval_is_point(base) ? 1 : 2); b++)
        for (int e = 0; e < (interval_is_point(exponent) ? 1 : 2); e++) {
            bool finite = power_at_corner(arena, base, b, exponent, e, bits, &corner);
            if (finite)
                values = first ? corner : interval_join(values, corner);
            first &= !finite;
            bounded &= finite;
        }
    values.high = bounded ? values.high : NULL;
    return interval_meet(values,
                         interval_is_positive(base) ? POSITIVE : interval_closed(EXACT_ZERO, NULL));
}

static Interval power_range(Arena *arena, Interval base, Interval exponent, slong bits) {
    bool fixed = interval_is_point(exponent);
    bool odd = fixed && exact_is_integer(exponent.low) && fmpz_is_odd(fmpq_numref(exponent.low));
    if (interval_is_nonnegative(base) || (fixed && !odd))
        return nonnegative_power(arena, interval_abs(arena, base), exponent, bits);
    Interval nonnegative = interval_closed(EXACT_ZERO, NULL),
             mirrored = interval_negate(arena, base);
    Interval left = nonnegative_power(arena, interval_meet(mirrored, nonnegative), exponent, bits);
    Interval values = interval_negate(arena, left);
    if (!odd)
        values = interval_join(values, left);
    if (interval_is_nonnegative(mirrored))
        return values;
    return interval_join(
        values, nonnegative_power(arena, interval_meet(base, nonnegative), exponent, bits));
}

Interval interval_apply(Arena *arena, ScalarOp op, Interval a, Interval b, slong bits) {
    switch (op) {
    case SCALAR_INPUT:
    case SCALAR_CONSTANT:
        return a;
    case SCALAR_ADD:
        return interval_add(arena, a, b);
    case SCALAR_SUBTRACT:
        return interval_add_scaled(arena, a, EXACT_MINUS_ONE, b);
    case SCALAR_NEGATE:
        return interval_negate(arena, a);
    case SCALAR_MULTIPLY:
        return interval_multiply(arena, a, b);
    case SCALAR_DIVIDE:
        return interval_multiply(arena, a,
                                 power_range(arena, b, interval_point(EXACT_MINUS_ONE), bits));
    case SCALAR_POWER:
        return power_range(arena, a, b, bits);
    case SCALAR_SQRT:
        return power_range(arena, a, interval_point(&(fmpq){1, 2}), bits);
    case SCALAR_MIN:
    case SCALAR_MAX:
        return interval_extremum(op, a, b);
    case SCALAR_ABS:
        return interval_abs(arena, a);
    case SCALAR_EQUAL:
        return interval_closed(EXACT_ZERO, EXACT_ONE);
    case SCALAR_MOD:
        return interval_multiply(arena, b, FRACTION);
    case SCALAR_FLOOR:
    case SCALAR_CEIL:
        return interval_of_integers(
            arena, interval_add_scaled(arena, a, op == SCALAR_CEIL ? EXACT_ONE : EXACT_MINUS_ONE,
                                       FRACTION));
    case SCALAR_SELECT:
        break;
    case SCALAR_EXPM1:
    case SCALAR_LOG1P:
    case SCALAR_SIGMOID:
        SCALAR_FUNCTIONS(SCALAR_CASE)
        return function_range(arena, op, a, bits);
    }
    g_assert_not_reached();
}

void interval_series(Arena *arena, ScalarOp op, const fmpq *exponent, Interval x, slong bits,
                     Interval *coefficients, slong count) {
    g_auto(Ball) ball = BALL_ZERO;
    arb_poly_t argument, series;
    arb_poly_init(argument);
    arb_poly_init(series);
    interval_to_ball(ball, x, bits);
    arb_poly_set_coeff_arb(argument, 0, ball);
    arb_poly_set_coeff_si(argument, 1, 1);
    if (op == SCALAR_POWER) {
        arb_set_fmpq(ball, exponent, bits);
        arb_poly_pow_arb_series(series, argument, ball, count, bits);
    } else {
        scalar_row(op)->series(series, argument, count, bits);
    }
    for (slong k = 0; k < count; k++) {
        arb_poly_get_coeff_arb(ball, series, k);
        coefficients[k] = interval_of_ball(arena, ball, bits);
    }
    arb_poly_clear(argument);
    arb_poly_clear(series);
}
