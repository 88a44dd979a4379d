// Smooth functions. In a cell each is its Taylor polynomial at the middle of its argument's range,
// plus Lagrange's remainder, whose derivative is enclosed over that whole range.
#include "claims/atoms.h"

enum { ORDER = 3, MIDDLE_BITS = 16, MOST_OCTAVES = 1 << 14 };

static Interval image(QuantitySpace *space, AtomRule rule, Interval x, slong bits) {
    return interval_apply(space->arena, rule.op, x, rule.number ? interval_point(rule.number) : x,
                          bits);
}

static bool is_defined(QuantitySpace *space, AtomRule rule, Interval x, slong bits) {
    if (rule.op == SCALAR_POWER) {
        Interval base = exact_is_integer(rule.number) ? interval_abs(space->arena, x) : x;
        return base.low && fmpq_sgn(base.low) >= (fmpq_sgn(rule.number) > 0 ? 0 : 1);
    }
    const ScalarRow *row = scalar_row(rule.op);
    if (row->gentle || row->within_one || row->positive)
        return true;
    // The others are defined on an interval.
    bool defined = interval_is_bounded(x);
    g_auto(Ball) value = BALL_ZERO;
    for (int end = 0; defined && end < 2; end++) {
        arb_set_fmpq(value, end ? x.high : x.low, bits);
        scalar_enclose(rule.op, value, value, NULL, bits);
        defined = arb_is_finite(value);
    }
    return defined;
}

static const fmpq *width_of(Arena *arena, Interval x) {
    return interval_is_bounded(x) ? exact_sub(arena, x.high, x.low) : NULL;
}

// False if the remainder would be no narrower than `range`, the function's own.
static bool expand(QuantitySpace *space, AtomRule rule, QuantityForm u, Interval range, slong bits,
                   QuantityForm *result) {
    Arena *arena = space->arena;
    fmpq *middle = arena_rationals(arena, 1);
    dyadic_round(middle, exact_shift(arena, exact_add(arena, u.range.low, u.range.high), -1),
                 rational_floor_log2(width_of(arena, u.range)) - MIDDLE_BITS, false);
    Interval near[ORDER + 1], anywhere[ORDER + 1];
    interval_series(arena, rule.op, rule.number, interval_point(middle), bits, near, ORDER + 1);
    interval_series(arena, rule.op, rule.number, u.range, bits, anywhere, ORDER + 1);
    QuantityForm step = quantity_affine(space, EXACT_ONE, u, exact_neg(arena, middle));
    QuantityForm sum = quantity_constant(EXACT_ZERO);
    Interval rest = anywhere[ORDER];
    for (int k = ORDER; k-- > 0;) {
        if (!interval_is_bounded(near[k]))
            return false;
        sum = quantity_affine(space, EXACT_ONE, quantity_multiply(space, sum, step), near[k].low);
        rest = interval_add(arena, interval_multiply(arena, rest, step.range),
                            interval_closed(EXACT_ZERO, width_of(arena, near[k])));
    }
    const fmpq *doubt = width_of(arena, rest), *spread = width_of(arena, range);
    if (!doubt || (spread && fmpq_cmp(doubt, spread) >= 0))
        return false;
    rest = interval_shorten(arena, rest, MIDDLE_BITS);
    *result =
        quantity_within(quantity_add(space, sum, EXACT_ONE, quantity_unknown(space, rest)), range);
    return true;
}

QuantityForm atoms_make_smooth(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    const fmpq *size = interval_abs(space->arena, u.range).high;
    slong octaves = size && !fmpq_is_zero(size) ? rational_floor_log2(size) : 0;
    slong bits = space->bits + CLAMP(octaves, 0, MOST_OCTAVES);
    space->work->spent += (uint64_t)bits;
    if (!is_defined(space, rule, u.range, bits)) {
        space->doubted = true;
        return quantity_atom(space, rule, u, (Interval){0}, false);
    }
    Interval range = image(space, rule, u.range, bits);
    if (u.terms.count == 0)
        return quantity_unknown(space, range);
    QuantityForm expanded;
    if (space->is_cell && interval_is_bounded(u.range) &&
        expand(space, rule, u, range, bits, &expanded))
        return expanded;
    return quantity_atom(space, rule, u, range, false);
}
