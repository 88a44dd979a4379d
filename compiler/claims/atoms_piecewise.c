// The atoms that have pieces. Within one piece each is written out exactly. In a cell it otherwise
// asks for a cut at a kink, so that the cells end up as the pieces and a tie can be proved.
#include "claims/atoms.h"

enum { MOST_RAMPS = 3, MOST_FORKS = 3, SLOPE_BITS = 48 };

static const fmpq *middle_of(Arena *arena, Interval range) {
    return exact_shift(arena, exact_add(arena, range.low, range.high), -1);
}

static const fmpq *round_down(Arena *arena, const fmpq *x, slong grid) {
    fmpq *rounded = arena_rationals(arena, 1);
    dyadic_round(rounded, x, grid, false);
    return rounded;
}

// Only where u is linear in the variables: the edge from its least vertex to its greatest.
static void note_kink(QuantitySpace *space, QuantityForm u, const fmpq *knot) {
    if (!space->is_cell || space->cut.share || u.terms.count == 0 ||
        u.terms.indices[u.terms.count - 1] >= space->variable_count)
        return;
    QuantityCut cut = {0};
    const fmpq *least = EXACT_ZERO, *most = EXACT_ZERO;
    for (uint32_t i = 0; i < u.terms.count; i++) {
        const fmpq *weight = u.terms.weights + i;
        cut.from = fmpq_cmp(weight, least) < 0 ? u.terms.indices[i] + 1 : cut.from;
        cut.to = fmpq_cmp(weight, most) > 0 ? u.terms.indices[i] + 1 : cut.to;
        least = exact_min(least, weight);
        most = exact_max(most, weight);
    }
    Arena *arena = space->arena;
    cut.share = exact_div(arena, exact_sub(arena, exact_sub(arena, knot, u.terms.bias), least),
                          exact_sub(arena, most, least));
    if (fmpq_sgn(cut.share) > 0 && fmpq_cmp(cut.share, EXACT_ONE) < 0)
        space->cut = cut;
}

// At a jump a cell is worked out once for each side. Every point is on one of them.
static bool take_side(QuantitySpace *space, bool *upper) {
    if (!space->is_cell || space->forks == MOST_FORKS)
        return false;
    *upper = space->sides >> space->forks++ & 1;
    return true;
}

// max(u, 0) = u + max(-u, 0), and the smaller of the two ramps is the atom.
QuantityForm atoms_make_ramp(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    if (interval_is_nonnegative(u.range))
        return u;
    if (u.range.high && fmpq_sgn(u.range.high) <= 0)
        return quantity_constant(EXACT_ZERO);
    note_kink(space, u, EXACT_ZERO);
    if (!u.range.low || (u.range.high && fmpq_sgn(middle_of(space->arena, u.range)) <= 0))
        return quantity_atom(space, rule, u, interval_closed(EXACT_ZERO, u.range.high), false);
    QuantityForm mirrored = quantity_affine(space, EXACT_MINUS_ONE, u, EXACT_ZERO);
    Interval range = interval_closed(EXACT_ZERO, exact_neg(space->arena, u.range.low));
    return quantity_add(space, u, EXACT_ONE, quantity_atom(space, rule, mirrored, range, false));
}

QuantityForm atoms_make_step(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    bool upper = u.range.low && fmpq_sgn(u.range.low) > 0;
    if (upper || (u.range.high && fmpq_sgn(u.range.high) <= 0))
        return quantity_constant(upper ? EXACT_ONE : EXACT_ZERO);
    note_kink(space, u, EXACT_ZERO);
    return take_side(space, &upper)
               ? quantity_constant(upper ? EXACT_ONE : EXACT_ZERO)
               : quantity_atom(space, rule, u, interval_closed(EXACT_ZERO, EXACT_ONE), false);
}

QuantityForm atoms_make_fraction(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    Arena *arena = space->arena;
    Interval unit = interval_closed(EXACT_ZERO, EXACT_ONE);
    if (!interval_is_bounded(u.range))
        return quantity_atom(space, rule, u, unit, false);
    const fmpq *first = round_down(arena, u.range.low, 0),
               *last = round_down(arena, u.range.high, 0);
    const fmpq *jumps = exact_sub(arena, last, first);
    note_kink(space, u, round_down(arena, middle_of(arena, u.range), 0));
    note_kink(space, u, exact_add(arena, first, EXACT_ONE));
    bool upper = false;
    if (!fmpq_is_zero(jumps) && !(fmpq_is_one(jumps) && take_side(space, &upper)))
        return quantity_atom(space, rule, u, unit, false);
    return quantity_within(
        quantity_affine(space, EXACT_ONE, u, exact_neg(arena, upper ? last : first)), unit);
}

// The line of the piece `first`, plus a ramp at each knot from there to `end`.
static QuantityForm as_ramps(QuantitySpace *space, const Polyline *line, size_t first, size_t end,
                             QuantityForm u) {
    fmpq *numbers = arena_rationals(space->arena, 2), *intercept = numbers, *bend = numbers + 1;
    polyline_piece_value(intercept, line, first, EXACT_ZERO);
    QuantityForm sum = quantity_affine(space, line->slopes + first, u, intercept);
    for (size_t i = first; i < end; i++) {
        polyline_bend(bend, line, i);
        QuantityForm past =
            quantity_affine(space, EXACT_ONE, u, exact_neg(space->arena, line->knots + i));
        sum = quantity_add(space, sum, bend, atoms_ramp(space, past));
    }
    return sum;
}

// line(u) - slope * u is piecewise linear too, so its extremes are at the ends and the knots.
static QuantityForm as_secant(QuantitySpace *space, const Polyline *line, size_t first, size_t end,
                              QuantityForm u) {
    Arena *arena = space->arena;
    const fmpq *left = polyline_value(arena, line, u.range.low);
    const fmpq *right = polyline_value(arena, line, u.range.high);
    fmpq *slope = arena_rationals(arena, 1);
    fmpq_div(slope, exact_sub(arena, right, left), exact_sub(arena, u.range.high, u.range.low));
    if (!fmpq_is_zero(slope))
        dyadic_shorten(slope, slope, SLOPE_BITS, false);
    const fmpq *down = exact_neg(arena, slope);
    Interval rest = interval_join(interval_point(exact_mul_add(arena, down, u.range.low, left)),
                                  interval_point(exact_mul_add(arena, down, u.range.high, right)));
    for (size_t i = first; i < end; i++)
        rest = interval_join(
            rest, interval_point(exact_mul_add(arena, down, line->knots + i, line->values + i)));
    return quantity_add(space, quantity_unknown(space, rest), slope, u);
}

QuantityForm atoms_make_curve(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    const Polyline *line = rule.line;
    size_t first = u.range.low ? polyline_piece_after(line, u.range.low) : 0;
    size_t end = u.range.high ? MAX(first, polyline_piece_before(line, u.range.high)) : line->count;
    space->work->spent += 16 + 2 * (end - first);
    Interval range = polyline_range(space->arena, line, u.range);
    if (end - first <= MOST_RAMPS)
        return quantity_within(as_ramps(space, line, first, end, u), range);
    note_kink(space, u, line->knots + (first + end) / 2);
    return space->is_cell && interval_is_bounded(u.range)
               ? quantity_within(as_secant(space, line, first, end, u), range)
               : quantity_atom(space, rule, u, range, false);
}

// The line is flat outside [0, 1], at one height c. So on [0, 2] the wave is line(u) + line(u - 1)
// - c.
QuantityForm atoms_make_wave(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    Arena *arena = space->arena;
    const Polyline *line = rule.line;
    if (!interval_is_bounded(u.range) ||
        fmpq_cmp(exact_sub(arena, u.range.high, u.range.low), EXACT_ONE) > 0) {
        if (interval_is_bounded(u.range)) {
            note_kink(space, u, round_down(arena, middle_of(arena, u.range), 0));
            note_kink(space, u, round_down(arena, u.range.high, 0));
        }
        space->work->spent += line->count;
        return quantity_atom(space, rule, u,
                             polyline_range(arena, line, interval_closed(EXACT_ZERO, EXACT_ONE)),
                             false);
    }
    AtomRule once = {.kind = ATOM_CURVE, .line = line};
    u = quantity_affine(space, EXACT_ONE, u, exact_neg(arena, round_down(arena, u.range.low, 0)));
    QuantityForm early = atoms_apply(space, once, u);
    QuantityForm late =
        atoms_apply(space, once, quantity_affine(space, EXACT_ONE, u, EXACT_MINUS_ONE));
    return quantity_add(space, early, EXACT_ONE,
                        quantity_affine(space, EXACT_ONE, late, exact_neg(arena, line->values)));
}

// (u - a) (b - u)
static QuantityForm arch(QuantitySpace *space, QuantityForm u, const fmpq *a, const fmpq *b) {
    return quantity_multiply(space,
                             quantity_affine(space, EXACT_ONE, u, exact_neg(space->arena, a)),
                             quantity_affine(space, EXACT_MINUS_ONE, u, b));
}

// Between two knots a and b = a + h, the chord less u^2 is (u - a) (b - u). That is in [0, h^2/4],
// and at most h times the distance to any knot. Past the limit L it is |u| (L - |u|), which falls.
QuantityForm atoms_make_chord(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    Arena *arena = space->arena;
    const fmpq *limit = rule.number, *h = exact_shift(arena, EXACT_ONE, rule.grid);
    Interval size = interval_abs(arena, u.range);
    if (fmpq_cmp(size.low, limit) >= 0)
        return arch(space, u, EXACT_ZERO,
                    interval_is_nonnegative(u.range) ? limit : exact_neg(arena, limit));
    Interval range = interval_closed(NULL, exact_shift(arena, EXACT_ONE, 2 * rule.grid - 2));
    if (!size.high)
        return quantity_atom(space, rule, u, range, true);
    const fmpq *a = round_down(arena, u.range.low, rule.grid), *b = exact_add(arena, a, h);
    if (fmpq_cmp(u.range.high, b) <= 0)
        return quantity_within(arch(space, u, a, b), interval_closed(EXACT_ZERO, range.high));
    const fmpq *knot = exact_max(b, round_down(arena, middle_of(arena, u.range), rule.grid));
    note_kink(space, u, interval_clamp(interval_closed(exact_neg(arena, limit), limit), knot));
    range.low =
        exact_min(EXACT_ZERO, exact_mul(arena, size.high, exact_sub(arena, limit, size.high)));
    range.high =
        exact_min(range.high, exact_mul(arena, h, exact_sub(arena, u.range.high, u.range.low)));
    return quantity_atom(space, rule, u, range, true);
}
