// The chain rule is applied to intervals, and the domain is halved wherever they are too wide. At a
// kink the slope's interval holds the slopes of both sides.
#include "approx/slope.h"

#include "approx/hull.h"
#include "numeric/rational.h"
#include "symbolic/ball.h"

enum { BITS = 64, MOST_STEPS = 40000 };

// Unbounded where the formula may be undefined or may jump on the piece.
typedef struct {
    Interval value, slope;
} SlopeJet;

typedef struct {
    Arena *arena; // for one piece
    const Formula *x;
    Interval piece; // where x lies
    size_t steps;
} SlopeSweep;

static const SlopeJet UNKNOWN = {0};

static SlopeJet enclose(SlopeSweep *sweep, const Formula *f);

static bool is_known(SlopeJet jet) {
    return interval_is_bounded(jet.value) && interval_is_bounded(jet.slope);
}

static Interval product_slope(Arena *arena, SlopeJet a, SlopeJet b) {
    return interval_add(arena, interval_multiply(arena, a.slope, b.value),
                        interval_multiply(arena, a.value, b.slope));
}

static Interval extremum_slope(ScalarOp op, SlopeJet a, SlopeJet b) {
    if (fmpq_cmp(a.value.high, b.value.low) < 0)
        return op == SCALAR_MAX ? b.slope : a.slope;
    if (fmpq_cmp(b.value.high, a.value.low) < 0)
        return op == SCALAR_MAX ? a.slope : b.slope;
    return interval_join(a.slope, b.slope);
}

// Of abs, or of one of SCALAR_FUNCTIONS.
static Interval derivative(Arena *arena, ScalarOp op, Interval x) {
    if (op == SCALAR_ABS)
        return fmpq_sgn(x.low) >= 0    ? interval_point(EXACT_ONE)
               : fmpq_sgn(x.high) <= 0 ? interval_point(EXACT_MINUS_ONE)
                                       : HULL_UNIT;
    Interval series[2];
    interval_series(arena, op, NULL, x, BITS, series, 2);
    return scalar_row(op)->gentle ? interval_meet(series[1], HULL_UNIT) : series[1];
}

// For any operation but a power and `mod`.
static SlopeJet jet_apply(Arena *arena, ScalarOp op, SlopeJet a, SlopeJet b) {
    if (!is_known(a) || !is_known(b))
        return UNKNOWN;
    Interval slope = op == SCALAR_ADD        ? interval_add(arena, a.slope, b.slope)
                     : op == SCALAR_MULTIPLY ? product_slope(arena, a, b)
                     : op == SCALAR_MIN || op == SCALAR_MAX
                         ? extremum_slope(op, a, b)
                         : interval_multiply(arena, a.slope, derivative(arena, op, a.value));
    return (SlopeJet){interval_apply(arena, op, a.value, b.value, BITS), slope};
}

// Any power but a small whole one is exp(exponent * ln(base)).
static SlopeJet enclose_power(SlopeSweep *sweep, const Formula *f) {
    Arena *arena = sweep->arena;
    SlopeJet base = enclose(sweep, f->args[0]);
    if (!is_known(base))
        return UNKNOWN;
    SlopeJet exponent = enclose(sweep, f->args[1]);
    slong n = 0;
    if (!formula_get_integer(f->args[1], &n) || n < -BITS || n > BITS) {
        SlopeJet log =
            jet_apply(arena, SCALAR_MULTIPLY, jet_apply(arena, SCALAR_LN, base, base), exponent);
        return jet_apply(arena, SCALAR_EXP, log, log);
    }
    Interval lesser = interval_point(exact_integer(arena, n - 1));
    Interval outer = interval_multiply(
        arena, exponent.value, interval_apply(arena, SCALAR_POWER, base.value, lesser, BITS));
    return (SlopeJet){interval_apply(arena, SCALAR_POWER, base.value, exponent.value, BITS),
                      interval_multiply(arena, base.slope, outer)};
}

static SlopeJet enclose_mod(SlopeSweep *sweep, const Formula *f) {
    Arena *arena = sweep->arena;
    Interval divisor = formula_closed_interval(arena, f->args[1]);
    if (!formula_is_closed(f->args[1]) || !interval_is_positive(divisor))
        return UNKNOWN;
    SlopeJet jet = enclose(sweep, f->args[0]);
    Interval turns = interval_apply(arena, SCALAR_DIVIDE, jet.value, divisor, BITS);
    turns = interval_apply(arena, SCALAR_FLOOR, turns, turns, BITS);
    jet.value = interval_is_point(turns)
                    ? interval_add(arena, jet.value,
                                   interval_multiply(arena, interval_negate(arena, turns), divisor))
                    : interval_closed(EXACT_ZERO, divisor.high);
    return jet;
}

static SlopeJet enclose_operation(SlopeSweep *sweep, const Formula *f) {
    ScalarOp op = formula_operation(f->kind);
    if (op == SCALAR_INPUT || op == SCALAR_FLOOR || op == SCALAR_CEIL) {
        sweep->steps = MOST_STEPS; // no smaller piece would help
        return UNKNOWN;
    }
    if (op == SCALAR_POWER || op == SCALAR_MOD)
        return (op == SCALAR_POWER ? enclose_power : enclose_mod)(sweep, f);
    SlopeJet jet = enclose(sweep, f->args[0]);
    for (size_t i = 1; i < f->count && is_known(jet); i++)
        jet = jet_apply(sweep->arena, op, jet, enclose(sweep, f->args[i]));
    return f->count == 1 ? jet_apply(sweep->arena, op, jet, jet) : jet;
}

static SlopeJet enclose(SlopeSweep *sweep, const Formula *f) {
    if (++sweep->steps > MOST_STEPS)
        return UNKNOWN;
    if (f == sweep->x)
        return (SlopeJet){sweep->piece, interval_point(EXACT_ONE)};
    SlopeJet jet = formula_is_closed(f) ? (SlopeJet){formula_closed_interval(sweep->arena, f),
                                                     interval_point(EXACT_ZERO)}
                                        : enclose_operation(sweep, f);
    Amount size = amount_max(hull_magnitude(jet.value), hull_magnitude(jet.slope));
    if (!amount_at_most(size, amount_shift(amount_of(1), 1024)))
        return UNKNOWN;
    return (SlopeJet){interval_shorten(sweep->arena, jet.value, BITS),
                      interval_shorten(sweep->arena, jet.slope, BITS)};
}

static SlopeFinding judge_piece(SlopeSweep *sweep, const Formula *g, const fmpq *height,
                                const fmpq *steepness) {
    arena_reset(sweep->arena);
    SlopeJet jet = enclose(sweep, g);
    if (!is_known(jet))
        return SLOPE_UNKNOWN;
    Interval value = interval_abs(sweep->arena, jet.value),
             slope = interval_abs(sweep->arena, jet.slope);
    if (fmpq_cmp(slope.low, steepness) > 0)
        return SLOPE_TOO_STEEP;
    if (fmpq_cmp(value.low, height) > 0)
        return SLOPE_TOO_LARGE;
    bool within = fmpq_cmp(value.high, height) <= 0 && fmpq_cmp(slope.high, steepness) <= 0;
    return within ? SLOPE_WITHIN : SLOPE_UNKNOWN;
}

// Widest first, so that one piece that never settles can't hide a fault elsewhere.
SlopeFinding slope_search(const Formula *g, const Formula *x, const fmpq *end, const fmpq *height,
                          const fmpq *steepness, double *where) {
    enum { NARROWEST_BITS = 40 };
    g_autoptr(Arena) arena = arena_new(), scratch = arena_new();
    SlopeSweep sweep = {scratch, x, .piece = interval_closed(EXACT_ZERO, end)};
    GArray *pieces = arena_array(arena, sizeof(Interval));
    g_array_append_val(pieces, sweep.piece);
    for (guint next = 0; next < pieces->len; next++) {
        Interval piece = sweep.piece = g_array_index(pieces, Interval, next);
        SlopeFinding finding = judge_piece(&sweep, g, height, steepness);
        if (finding == SLOPE_WITHIN)
            continue;
        const fmpq *middle = hull_split_point(arena, piece);
        *where = rational_to_float(middle, FLOAT_F64, MPFR_RNDN);
        if (finding != SLOPE_UNKNOWN || sweep.steps >= MOST_STEPS ||
            amount_at_most(hull_width(piece), amount_shift(amount_of(1), -NARROWEST_BITS)))
            return finding;
        Interval halves[] = {interval_closed(piece.low, middle),
                             interval_closed(middle, piece.high)};
        g_array_append_vals(pieces, halves, 2);
    }
    return SLOPE_WITHIN;
}
