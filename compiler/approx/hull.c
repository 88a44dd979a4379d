#include "approx/hull.h"

Amount hull_magnitude(Interval hull) {
    if (!interval_is_bounded(hull))
        return amount_infinite();
    return amount_max(amount_of_rational(hull.low), amount_of_rational(hull.high));
}

Amount hull_width(Interval hull) {
    g_auto(Rational) width = RATIONAL_ZERO;
    fmpq_sub(width, hull.high, hull.low);
    return amount_of_rational(width);
}

Interval hull_widen(Arena *arena, Interval hull, Amount by) {
    g_auto(Rational) margin = RATIONAL_ZERO;
    amount_to_rational(margin, by);
    return interval_closed(exact_sub(arena, hull.low, margin), exact_add(arena, hull.high, margin));
}

const fmpq *hull_simplest(Arena *arena, Interval hull) {
    if (interval_is_point(hull))
        return exact_copy(arena, hull.low);
    fmpq *result = arena_rationals(arena, 1);
    fmpq_sub(result, hull.high, hull.low);
    // The hull holds a multiple of 2^exponent, and at most one multiple of twice that.
    slong exponent = rational_floor_log2(result);
    dyadic_round(result, hull.low, exponent + 1, true);
    if (fmpq_cmp(result, hull.high) > 0)
        dyadic_round(result, hull.low, exponent, true);
    return result;
}

// The simplest number in the middle 2^-exponent of a hull.
static const fmpq *near_middle(Arena *arena, Interval hull, slong exponent) {
    g_auto(Rational) low = RATIONAL_ZERO, high = RATIONAL_ZERO, margin = RATIONAL_ZERO;
    amount_to_rational(margin, amount_shift(hull_width(hull), -exponent - 1));
    fmpq_add(low, hull.low, hull.high);
    rational_shift(low, low, -1);
    fmpq_add(high, low, margin);
    fmpq_sub(low, low, margin);
    return hull_simplest(arena, interval_closed(low, high));
}

const fmpq *hull_split_point(Arena *arena, Interval hull) {
    return near_middle(arena, hull, 2);
}

HullFrame hull_frame(Arena *arena, Interval hull) {
    const fmpq *centre = near_middle(arena, hull, 9);
    fmpq *radius = arena_rationals(arena, 1);
    dyadic_shorten(
        radius, exact_max(exact_sub(arena, hull.high, centre), exact_sub(arena, centre, hull.low)),
        10, true);
    return (HullFrame){centre, radius};
}
