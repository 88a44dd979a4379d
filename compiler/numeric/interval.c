// Exact interval arithmetic, and the rounding of ends. numeric/interval_functions.c has the rest.
#include "numeric/interval.h"

enum { TINY_EXPONENT = -2 * INTERVAL_MAX_EXPONENT };

typedef struct {
    const fmpq *value;
    bool open;
} IntervalEnd;

static IntervalEnd low_of(Interval x) {
    return (IntervalEnd){x.low, x.low_open};
}

static IntervalEnd high_of(Interval x) {
    return (IntervalEnd){x.high, x.high_open};
}

static Interval between(IntervalEnd low, IntervalEnd high) {
    return (Interval){low.value, high.value, low.open, high.open};
}

static bool is_nonpositive(Interval x) {
    return x.high && fmpq_sgn(x.high) <= 0;
}

bool interval_is_point(Interval x) {
    return interval_is_bounded(x) && fmpq_equal(x.low, x.high);
}

bool interval_is_positive(Interval x) {
    return x.low && fmpq_sgn(x.low) + x.low_open > 0;
}

bool interval_is_nonnegative(Interval x) {
    return x.low && fmpq_sgn(x.low) >= 0;
}

Interval interval_copy(Arena *arena, Interval x) {
    return (Interval){exact_copy(arena, x.low), exact_copy(arena, x.high), x.low_open, x.high_open};
}

const fmpq *interval_clamp(Interval range, const fmpq *x) {
    x = range.low ? exact_max(x, range.low) : x;
    return range.high ? exact_min(x, range.high) : x;
}

Interval interval_confine(Interval x, Interval range) {
    return interval_closed(interval_clamp(range, x.low), interval_clamp(range, x.high));
}

// Of two ends on one `side` (-1 low, 1 high), the one that lies further out, or further in.
static IntervalEnd pick_end(IntervalEnd a, IntervalEnd b, int side, bool outer) {
    int order = a.value && b.value ? side * fmpq_cmp(a.value, b.value) : !a.value - !b.value;
    if (order == 0)
        order = b.open - a.open;
    return (order > 0) == outer ? a : b;
}

static Interval pick_ends(Interval a, Interval b, bool outer_low, bool outer_high) {
    return between(pick_end(low_of(a), low_of(b), -1, outer_low),
                   pick_end(high_of(a), high_of(b), 1, outer_high));
}

Interval interval_join(Interval a, Interval b) {
    return pick_ends(a, b, true, true);
}

Interval interval_meet(Interval a, Interval b) {
    return pick_ends(a, b, false, false);
}

Interval interval_extremum(ScalarOp op, Interval a, Interval b) {
    return pick_ends(a, b, op == SCALAR_MIN, op == SCALAR_MAX);
}

static const fmpq *whole_end(Arena *arena, IntervalEnd end, bool upward) {
    if (!end.value)
        return NULL;
    fmpq *whole = arena_rationals(arena, 1);
    dyadic_round(whole, end.value, 0, upward);
    if (end.open && exact_is_integer(end.value))
        fmpq_add_si(whole, whole, upward ? 1 : -1);
    return whole;
}

Interval interval_of_integers(Arena *arena, Interval x) {
    return interval_closed(whole_end(arena, low_of(x), true), whole_end(arena, high_of(x), false));
}

Interval interval_negate(Arena *arena, Interval x) {
    return (Interval){x.high ? exact_neg(arena, x.high) : NULL,
                      x.low ? exact_neg(arena, x.low) : NULL, x.high_open, x.low_open};
}

Interval interval_abs(Arena *arena, Interval x) {
    if (interval_is_nonnegative(x))
        return x;
    return interval_meet(interval_closed(EXACT_ZERO, NULL),
                         interval_extremum(SCALAR_MAX, x, interval_negate(arena, x)));
}

Interval interval_add(Arena *arena, Interval a, Interval b) {
    return interval_add_scaled(arena, a, EXACT_ONE, b);
}

Interval interval_add_scaled(Arena *arena, Interval a, const fmpq *factor, Interval b) {
    if (fmpq_sgn(factor) < 0)
        b = between(high_of(b), low_of(b));
    return (Interval){a.low && b.low ? exact_mul_add(arena, factor, b.low, a.low) : NULL,
                      a.high && b.high ? exact_mul_add(arena, factor, b.high, a.high) : NULL,
                      a.low_open || b.low_open, a.high_open || b.high_open};
}

static IntervalEnd multiply_ends(Arena *arena, IntervalEnd a, IntervalEnd b) {
    bool a_is_zero = a.value && fmpq_is_zero(a.value), b_is_zero = b.value && fmpq_is_zero(b.value);
    if (a_is_zero || b_is_zero)
        return (IntervalEnd){EXACT_ZERO, (!a_is_zero || a.open) && (!b_is_zero || b.open)};
    return (IntervalEnd){a.value && b.value ? exact_mul(arena, a.value, b.value) : NULL,
                         a.open || b.open};
}

Interval interval_multiply(Arena *arena, Interval a, Interval b) {
    IntervalEnd low = low_of(a), high = high_of(a), zero = {EXACT_ZERO, false};
    if (interval_is_nonnegative(a))
        return between(multiply_ends(arena, interval_is_nonnegative(b) ? low : high, low_of(b)),
                       multiply_ends(arena, is_nonpositive(b) ? low : high, high_of(b)));
    if (is_nonpositive(a))
        return between(multiply_ends(arena, is_nonpositive(b) ? high : low, high_of(b)),
                       multiply_ends(arena, interval_is_nonnegative(b) ? high : low, low_of(b)));
    return interval_join(interval_multiply(arena, between(low, zero), b),
                         interval_multiply(arena, between(zero, high), b));
}

static const fmpq *end_of_ball(Arena *arena, const arb_t ball, slong bits, bool upward) {
    g_auto(Ball) storage = BALL_ZERO;
    arf_ptr bound = arb_midref(storage);
    (upward ? arb_get_ubound_arf : arb_get_lbound_arf)(bound, ball, bits);
    int sign = arf_sgn(bound);
    bool outward = (sign > 0) == upward;
    if (arf_cmpabs_2exp_si(bound, INTERVAL_MAX_EXPONENT) > 0)
        return outward ? NULL : exact_shift(arena, &(fmpq){sign, 1}, INTERVAL_MAX_EXPONENT);
    if (arf_cmpabs_2exp_si(bound, TINY_EXPONENT) < 0)
        arf_set_si_2exp_si(bound, outward ? sign : 0, TINY_EXPONENT);
    fmpq *end = arena_rationals(arena, 1);
    arf_get_fmpq(end, bound);
    return end;
}

Interval interval_of_ball(Arena *arena, const arb_t ball, slong bits) {
    if (!arb_is_finite(ball))
        return (Interval){0};
    return interval_closed(end_of_ball(arena, ball, bits, false),
                           end_of_ball(arena, ball, bits, true));
}

void interval_to_ball(arb_t ball, Interval x, slong bits) {
    g_auto(Ball) high = BALL_ZERO;
    arb_set_fmpq(ball, x.low, bits);
    arb_set_fmpq(high, x.high, bits);
    arb_union(ball, ball, high, bits);
}

static const fmpq *shorten_end(Arena *arena, const fmpq *end, slong bits, bool upward) {
    if ((slong)fmpq_height_bits(end) <= 4 * bits)
        return end;
    fmpq *shorter = arena_rationals(arena, 1);
    if (rational_floor_log2(end) < TINY_EXPONENT)
        dyadic_round(shorter, end, TINY_EXPONENT, upward);
    else
        dyadic_shorten(shorter, end, bits, upward);
    return shorter;
}

Interval interval_shorten(Arena *arena, Interval x, slong bits) {
    return (Interval){shorten_end(arena, x.low, bits, false),
                      shorten_end(arena, x.high, bits, true), x.low_open, x.high_open};
}
