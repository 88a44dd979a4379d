// Every operator in terms of a few kinds of atom, each with its argument in one standard form, so
// that two spellings of a function meet in the same atoms.
#include "claims/atoms.h"

enum { MOST_EXPANDED_POWER = 1 << 12, NEGLIGIBLE_BITS = 64 };

static const fmpq HALF = {1, 2}, MINUS_HALF = {-1, 2}, TWO = {2, 1};

typedef struct {
    AtomRule rule;
    LinearForm argument;
    QuantityForm result;
} AtomResult;

static guint hash_application(const void *item) {
    const AtomResult *known = item;
    guint hash = hash_combine(known->rule.kind, rational_hash(known->argument.bias));
    for (uint32_t i = 0; i < known->argument.count; i++)
        hash = hash_combine(hash + known->argument.indices[i],
                            rational_hash(known->argument.weights + i));
    return hash;
}

static gboolean same_application(const void *left, const void *right) {
    const AtomResult *a = left, *b = right;
    return a->rule.kind == b->rule.kind && a->rule.op == b->rule.op &&
           a->rule.grid == b->rule.grid &&
           (!a->rule.number || fmpq_equal(a->rule.number, b->rule.number)) &&
           linear_form_equal(a->argument, b->argument) &&
           (a->rule.line == b->rule.line || polyline_equal(a->rule.line, b->rule.line));
}

static Interval period_range(QuantitySpace *space, AtomRule rule, slong bits) {
    if (rule.kind == ATOM_WAVE || rule.kind == ATOM_FRACTION)
        return interval_point(EXACT_ONE);
    if (rule.kind != ATOM_SMOOTH || (rule.op != SCALAR_SIN && rule.op != SCALAR_COS))
        return (Interval){0};
    g_auto(Ball) turn = BALL_ZERO;
    arb_const_pi(turn, bits);
    arb_mul_2exp_si(turn, turn, 1);
    return interval_of_ball(space->arena, turn, bits);
}

const fmpq *atoms_period(QuantitySpace *space, AtomRule rule, slong bits) {
    return period_range(space, rule, bits).low;
}

// For whole k and n, f(v + w k) = f(v + (w - n period) k). What is left of w k becomes an unknown.
static QuantityForm unwind(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    const fmpq *weight = space->turns ? linear_form_weight(u.terms, space->turns->id) : NULL;
    if (!weight)
        return u;
    Arena *arena = space->arena;
    Interval turns = space->turns->range;
    slong bits = space->bits + (slong)(fmpq_height_bits(turns.low) + fmpq_height_bits(turns.high));
    Interval period = period_range(space, rule, bits);
    if (!period.low)
        return u;
    fmpq *count = arena_rationals(arena, 1);
    dyadic_round(count, exact_add(arena, exact_div(arena, weight, period.low), &HALF), 0, false);
    Interval drift =
        interval_add(arena, interval_point(weight),
                     interval_multiply(arena, interval_point(exact_neg(arena, count)), period));
    u.range = (Interval){0};
    u = quantity_add(space, u, exact_neg(arena, weight),
                     (QuantityForm){linear_form_unit(&space->turns->id), turns});
    return quantity_add(space, u, EXACT_ONE,
                        quantity_unknown(space, interval_multiply(arena, drift, turns)));
}

static QuantityForm remembered(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    static AtomMaker *const makers[] = {
        [ATOM_RAMP] = atoms_make_ramp,         [ATOM_STEP] = atoms_make_step,
        [ATOM_FRACTION] = atoms_make_fraction, [ATOM_CURVE] = atoms_make_curve,
        [ATOM_WAVE] = atoms_make_wave,         [ATOM_CHORD] = atoms_make_chord,
        [ATOM_SMOOTH] = atoms_make_smooth};
    if (!space->results)
        space->results = arena_hash_table(space->arena, hash_application, same_application);
    AtomResult application = {rule, u.terms, u};
    const AtomResult *known = g_hash_table_lookup(space->results, &application);
    if (known)
        return known->result;
    u.range = quantity_bounds(space, u);
    application.result = makers[rule.kind](
        space, rule, interval_is_point(u.range) ? quantity_constant(u.range.low) : u);
    g_hash_table_add(space->results, arena_copy(space->arena, &application, 1, sizeof application));
    space->work->spent += 8;
    return application.result;
}

static const fmpq *last_weight(QuantityForm u) {
    return u.terms.count ? u.terms.weights + u.terms.count - 1 : EXACT_ONE;
}

static QuantityForm negated(QuantitySpace *space, QuantityForm u) {
    return quantity_affine(space, EXACT_MINUS_ONE, u, EXACT_ZERO);
}

// For an even function.
static QuantityForm oriented(QuantitySpace *space, QuantityForm u) {
    return u.terms.count && fmpq_sgn(u.terms.weights) < 0 ? negated(space, u) : u;
}

// With u = c w: max(u, 0) = |c| max(w, 0) for c > 0, and that plus u for c < 0.
QuantityForm atoms_ramp(QuantitySpace *space, QuantityForm u) {
    Arena *arena = space->arena;
    u = quantity_tidy(space, u);
    u.range = quantity_bounds(space, u);
    if (interval_is_nonnegative(u.range))
        return u;
    if (u.range.high && fmpq_sgn(u.range.high) <= 0)
        return quantity_constant(EXACT_ZERO);
    const fmpq *factor = last_weight(u);
    QuantityForm w = quantity_affine(space, exact_div(arena, EXACT_ONE, factor), u, EXACT_ZERO);
    QuantityForm ramp =
        quantity_add(space, fmpq_sgn(factor) < 0 ? u : quantity_constant(EXACT_ZERO),
                     exact_abs(arena, factor), remembered(space, (AtomRule){.kind = ATOM_RAMP}, w));
    return quantity_within(ramp, interval_closed(EXACT_ZERO, u.range.high));
}

QuantityForm atoms_apply(QuantitySpace *space, AtomRule rule, QuantityForm u) {
    if (rule.kind == ATOM_RAMP)
        return atoms_ramp(space, u);
    u = unwind(space, rule, quantity_tidy(space, u));
    if (rule.kind == ATOM_SUM)
        return u;
    return remembered(space, rule, rule.kind == ATOM_CHORD ? oriented(space, u) : u);
}

QuantityForm atoms_step(QuantitySpace *space, QuantityForm u) {
    return atoms_apply(space, (AtomRule){.kind = ATOM_STEP}, u);
}

QuantityForm atoms_select(QuantitySpace *space, QuantityForm c, QuantityForm a, QuantityForm b) {
    QuantityForm gain =
        quantity_multiply(space, atoms_step(space, c), quantity_add(space, a, EXACT_MINUS_ONE, b));
    return quantity_within(quantity_add(space, b, EXACT_ONE, gain),
                           interval_join(a.range, b.range));
}

// It is even, has period 1, and T(u + 1/2) = 1/2 - T(u).
QuantityForm atoms_triangle(QuantitySpace *space, QuantityForm u) {
    static const fmpq knots[] = {{0, 1}, {1, 2}, {1, 1}}, values[] = {{0, 1}, {1, 2}, {0, 1}};
    Arena *arena = space->arena;
    if (!space->triangle)
        space->triangle = polyline_through(arena, 3, knots, values, EXACT_ZERO, EXACT_ZERO);
    u = oriented(space, u);
    fmpq *shift = arena_rationals(arena, 1);
    dyadic_round(shift, u.terms.bias, -1, false);
    QuantityForm wave = atoms_apply(space, (AtomRule){.kind = ATOM_WAVE, .line = space->triangle},
                                    quantity_affine(space, EXACT_ONE, u, exact_neg(arena, shift)));
    return exact_is_integer(shift) ? wave : quantity_affine(space, EXACT_MINUS_ONE, wave, &HALF);
}

// The chord lies between 0 and limit * |u|.
QuantityForm atoms_chord(QuantitySpace *space, QuantityForm u, slong grid, const fmpq *limit) {
    u = quantity_tidy(space, u);
    u.range = quantity_bounds(space, u);
    QuantityForm excess =
        atoms_apply(space, (AtomRule){.kind = ATOM_CHORD, .grid = grid, .number = limit}, u);
    return quantity_within(quantity_add(space, quantity_multiply(space, u, u), EXACT_ONE, excess),
                           interval_multiply(space->arena, interval_closed(EXACT_ZERO, limit),
                                             interval_abs(space->arena, u.range)));
}

// |a (fraction(v) - 1/2)| = |a| (1/2 - T(v)), which has no jump. A further term r in u moves |u| by
// at most |r|.
static bool fold_sawtooth(QuantitySpace *space, QuantityForm u, QuantityForm *result) {
    Arena *arena = space->arena;
    for (uint32_t i = 0; i < u.terms.count; i++) {
        const QuantityMonomial *atom = quantity_monomial(space, u.terms.indices[i]);
        if (atom->rule.kind != ATOM_FRACTION)
            continue;
        const fmpq *weight = u.terms.weights + i, *size = exact_abs(arena, weight);
        QuantityForm centred = {{1, &atom->id, EXACT_ONE, &MINUS_HALF}, {0}};
        QuantityForm rest = quantity_add(space, u, exact_neg(arena, weight), centred);
        const fmpq *error = interval_abs(arena, quantity_bounds(space, rest)).high;
        if (!error || fmpq_cmp(error, exact_shift(arena, size, -NEGLIGIBLE_BITS)) > 0)
            return false;
        QuantityForm tooth =
            quantity_affine(space, EXACT_MINUS_ONE, atoms_triangle(space, atom->argument), &HALF);
        *result = quantity_add(
            space, quantity_unknown(space, interval_closed(exact_neg(arena, error), error)), size,
            tooth);
        return true;
    }
    return false;
}

static QuantityForm absolute(QuantitySpace *space, QuantityForm u) {
    QuantityForm folded;
    if (fold_sawtooth(space, u, &folded))
        return folded;
    u.range = quantity_bounds(space, u);
    return quantity_within(quantity_add(space, negated(space, u), &TWO, atoms_ramp(space, u)),
                           interval_abs(space->arena, u.range));
}

static QuantityForm extremum(QuantitySpace *space, ScalarOp op, QuantityForm a, QuantityForm b) {
    const fmpq weights[] = {HALF, HALF, op == SCALAR_MAX ? HALF : MINUS_HALF};
    QuantityForm parts[] = {a, b, absolute(space, quantity_add(space, a, EXACT_MINUS_ONE, b))};
    return quantity_within(
        quantity_combine(space, (LinearForm){3, NULL, weights, EXACT_ZERO}, parts),
        interval_extremum(op, quantity_bounds(space, a), quantity_bounds(space, b)));
}

static QuantityForm smooth(QuantitySpace *space, ScalarOp op, QuantityForm u) {
    return atoms_apply(space, (AtomRule){.kind = ATOM_SMOOTH, .op = op}, u);
}

static QuantityForm fixed_power(QuantitySpace *space, QuantityForm base, const fmpq *exponent) {
    if (exact_is_integer(exponent) && fmpq_sgn(exponent) >= 0 &&
        fmpq_cmp_ui(exponent, MOST_EXPANDED_POWER) <= 0)
        return quantity_power(space, base, fmpz_get_ui(fmpq_numref(exponent)));
    if (base.terms.count == 0 && !fmpq_is_zero(base.terms.bias) &&
        fmpq_equal(exponent, EXACT_MINUS_ONE))
        return quantity_constant(exact_div(space->arena, EXACT_ONE, base.terms.bias));
    return atoms_apply(
        space, (AtomRule){.kind = ATOM_SMOOTH, .op = SCALAR_POWER, .number = exponent}, base);
}

static QuantityForm fraction(QuantitySpace *space, QuantityForm u) {
    return atoms_apply(space, (AtomRule){.kind = ATOM_FRACTION}, u);
}

static QuantityForm equality(QuantitySpace *space, QuantityForm gap) {
    QuantityForm differs = quantity_add(space, atoms_step(space, gap), EXACT_ONE,
                                        atoms_step(space, negated(space, gap)));
    return quantity_affine(space, EXACT_MINUS_ONE, differs, EXACT_ONE);
}

QuantityForm atoms_scalar(QuantitySpace *space, ScalarOp op, QuantityForm a, QuantityForm b) {
    switch (op) {
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
        return quantity_add(space, a, op == SCALAR_ADD ? EXACT_ONE : EXACT_MINUS_ONE, b);
    case SCALAR_NEGATE:
        return negated(space, a);
    case SCALAR_MULTIPLY:
        return quantity_multiply(space, quantity_tidy(space, a), quantity_tidy(space, b));
    case SCALAR_DIVIDE:
        return quantity_multiply(space, a, fixed_power(space, b, EXACT_MINUS_ONE));
    case SCALAR_POWER:
        return b.terms.count == 0
                   ? fixed_power(space, a, b.terms.bias)
                   : smooth(space, SCALAR_EXP,
                            quantity_multiply(space, b, smooth(space, SCALAR_LN, a)));
    case SCALAR_SQRT:
        return fixed_power(space, a, &HALF);
    case SCALAR_MIN:
    case SCALAR_MAX:
        return extremum(space, op, a, b);
    case SCALAR_ABS:
        return absolute(space, a);
    case SCALAR_MOD:
        return quantity_multiply(space, b,
                                 fraction(space, atoms_scalar(space, SCALAR_DIVIDE, a, b)));
    case SCALAR_FLOOR:
        return quantity_add(space, a, EXACT_MINUS_ONE, fraction(space, a));
    case SCALAR_CEIL:
        return quantity_add(space, a, EXACT_ONE, fraction(space, negated(space, a)));
    case SCALAR_EQUAL:
        return equality(space, quantity_add(space, a, EXACT_MINUS_ONE, b));
    case SCALAR_SIGMOID:
        a = smooth(space, SCALAR_TANH, quantity_affine(space, &HALF, a, EXACT_ZERO));
        return quantity_affine(space, &HALF, a, &HALF);
    case SCALAR_EXPM1:
        return quantity_affine(space, EXACT_ONE, smooth(space, SCALAR_EXP, a), EXACT_MINUS_ONE);
    case SCALAR_LOG1P:
        return smooth(space, SCALAR_LN, quantity_affine(space, EXACT_ONE, a, EXACT_ONE));
    default:
        if (scalar_row(op)->series)
            return smooth(space, op, a);
        space->doubted = true;
        return quantity_unknown(space, (Interval){0});
    }
}
