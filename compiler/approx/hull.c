// Interval arithmetic on rationals, and the choice of short dyadic numbers inside intervals.
#include "approx/hull.h"

#include "approx/limits.h"
#include "numeric/rational.h"

// Smaller numbers than 2^-TINY_EXPONENT are rounded outward, to 0 or to that.
enum { TINY_EXPONENT = 2 * APPROX_MAX_EXPONENT };

void hull_clear(Hull *hull) {
    fmpq_clear(&hull->low);
    fmpq_clear(&hull->high);
}

Hull *hull_new(Arena *arena) {
    return (Hull *)arena_rationals(arena, 2);
}

void hull_set(Hull *hull, const fmpq *low, const fmpq *high) {
    fmpq_set(&hull->low, low);
    fmpq_set(&hull->high, high);
}

void hull_copy(Hull *hull, const Hull *from) {
    hull_set(hull, &from->low, &from->high);
}

void hull_set_integers(Hull *hull, slong low, slong high) {
    fmpq_set_si(&hull->low, low, 1);
    fmpq_set_si(&hull->high, high, 1);
}

static void set_end(fmpq *end, const arb_t ball, slong bits, bool upward) {
    arf_t bound;
    arf_init(bound);
    (upward ? arb_get_ubound_arf : arb_get_lbound_arf)(bound, ball, bits);
    if (arf_cmpabs_2exp_si(bound, -TINY_EXPONENT) < 0) {
        int sign = arf_sgn(bound);
        arf_set_si_2exp_si(bound, (sign > 0) == upward ? sign : 0, -TINY_EXPONENT);
    }
    arf_get_fmpq(end, bound);
    arf_clear(bound);
}

bool hull_set_ball(Hull *hull, const arb_t ball, slong bits) {
    if (!amount_at_most(amount_of_ball(ball), amount_shift(amount_of(1), APPROX_MAX_EXPONENT)))
        return false;
    set_end(&hull->low, ball, bits, false);
    set_end(&hull->high, ball, bits, true);
    return true;
}

void hull_to_ball(arb_t ball, const Hull *hull, slong bits) {
    arb_t high;
    arb_init(high);
    arb_set_fmpq(ball, &hull->low, bits);
    arb_set_fmpq(high, &hull->high, bits);
    arb_union(ball, ball, high, bits);
    arb_clear(high);
}

bool hull_is_point(const Hull *hull) {
    return fmpq_equal(&hull->low, &hull->high);
}

Amount hull_magnitude(const Hull *hull) {
    return amount_max(amount_of_rational(&hull->low), amount_of_rational(&hull->high));
}

Amount hull_width(const Hull *hull) {
    g_auto(Rational) width = RATIONAL_ZERO;
    fmpq_sub(width, &hull->high, &hull->low);
    return amount_of_rational(width);
}

static void lower_to(fmpq *value, const fmpq *limit) {
    if (fmpq_cmp(value, limit) > 0)
        fmpq_set(value, limit);
}

static void raise_to(fmpq *value, const fmpq *limit) {
    if (fmpq_cmp(value, limit) < 0)
        fmpq_set(value, limit);
}

void hull_include(Hull *hull, const Hull *other) {
    lower_to(&hull->low, &other->low);
    raise_to(&hull->high, &other->high);
}

void hull_clamp(Hull *hull, const Hull *range) {
    raise_to(&hull->low, &range->low);
    lower_to(&hull->low, &range->high);
    raise_to(&hull->high, &range->low);
    lower_to(&hull->high, &range->high);
}

void hull_widen(Hull *hull, Amount by) {
    g_auto(Rational) margin = RATIONAL_ZERO;
    amount_to_rational(margin, by);
    fmpq_sub(&hull->low, &hull->low, margin);
    fmpq_add(&hull->high, &hull->high, margin);
}

static void shorten_end(fmpq *end, slong bits, bool upward) {
    if ((slong)fmpq_height_bits(end) <= 4 * bits)
        return;
    if (rational_floor_log2(end) < -TINY_EXPONENT)
        dyadic_round(end, end, -TINY_EXPONENT, upward);
    else
        dyadic_shorten(end, end, bits, upward);
}

void hull_shorten(Hull *hull, slong bits) {
    shorten_end(&hull->low, bits, false);
    shorten_end(&hull->high, bits, true);
}

void hull_add_scaled(Hull *hull, const fmpq *weight, const Hull *term) {
    bool flips = fmpq_sgn(weight) < 0;
    fmpq_addmul(&hull->low, weight, flips ? &term->high : &term->low);
    fmpq_addmul(&hull->high, weight, flips ? &term->low : &term->high);
}

void hull_multiply(Hull *result, const Hull *a, const Hull *b) {
    g_auto(Hull) other = HULL_ZERO;
    hull_set_integers(result, 0, 0);
    hull_add_scaled(result, &a->low, b);
    hull_add_scaled(&other, &a->high, b);
    hull_include(result, &other);
}

void hull_abs(Hull *hull) {
    g_auto(Hull) mirrored = HULL_ZERO;
    g_auto(Rational) zero = RATIONAL_ZERO;
    fmpq_neg(&mirrored.low, &hull->high);
    fmpq_neg(&mirrored.high, &hull->low);
    hull_max(hull, &mirrored);
    raise_to(&hull->low, zero);
}

void hull_max(Hull *hull, const Hull *other) {
    raise_to(&hull->low, &other->low);
    raise_to(&hull->high, &other->high);
}

void dyadic_round(fmpq *result, const fmpq *value, slong exponent, bool upward) {
    rational_shift(result, value, -exponent);
    (upward ? fmpz_cdiv_q : fmpz_fdiv_q)(fmpq_numref(result), fmpq_numref(result),
                                         fmpq_denref(result));
    fmpz_one(fmpq_denref(result));
    rational_shift(result, result, exponent);
}

void dyadic_shorten(fmpq *result, const fmpq *value, slong bits, bool upward) {
    dyadic_round(result, value, fmpq_is_zero(value) ? 0 : rational_floor_log2(value) + 1 - bits,
                 upward);
}

void hull_simplest(fmpq *result, const Hull *hull) {
    fmpq_sub(result, &hull->high, &hull->low);
    if (fmpq_is_zero(result)) {
        fmpq_set(result, &hull->low);
        return;
    }
    // The hull holds a multiple of 2^exponent, and at most one multiple of twice that.
    slong exponent = rational_floor_log2(result);
    dyadic_round(result, &hull->low, exponent + 1, true);
    if (fmpq_cmp(result, &hull->high) > 0)
        dyadic_round(result, &hull->low, exponent, true);
}

// The simplest number in the middle 2^-exponent of a hull.
static void near_middle(fmpq *result, const Hull *hull, slong exponent) {
    g_auto(Hull) middle = HULL_ZERO;
    fmpq_add(result, &hull->low, &hull->high);
    rational_shift(result, result, -1);
    hull_set(&middle, result, result);
    hull_widen(&middle, amount_shift(hull_width(hull), -exponent - 1));
    hull_simplest(result, &middle);
}

void hull_split_point(fmpq *result, const Hull *hull) {
    near_middle(result, hull, 2);
}

HullFrame hull_frame(Arena *arena, const Hull *hull) {
    fmpq *centre = arena_rationals(arena, 2), *radius = centre + 1;
    g_auto(Rational) other_side = RATIONAL_ZERO;
    near_middle(centre, hull, 9);
    fmpq_sub(radius, &hull->high, centre);
    fmpq_sub(other_side, centre, &hull->low);
    raise_to(radius, other_side);
    dyadic_shorten(radius, radius, 10, true);
    return (HullFrame){centre, radius};
}
