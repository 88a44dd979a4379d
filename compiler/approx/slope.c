// The chain rule is applied to hulls, and the domain is halved wherever they are too wide. At a
// kink the slope's hull holds the slopes of both sides.
#include "approx/slope.h"

#include "approx/hull.h"
#include "numeric/rational.h"
#include "symbolic/ball.h"

enum { BITS = 64, MOST_STEPS = 40000 };

typedef struct {
    Hull value, slope;
} SlopeJet;

#define JET_ZERO {HULL_ZERO, HULL_ZERO}

static void jet_clear(SlopeJet *jet) {
    hull_clear(&jet->value);
    hull_clear(&jet->slope);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlopeJet, jet_clear)

typedef struct {
    const Formula *x;
    const Hull *piece; // where x lies
    size_t steps;
} SlopeSweep;

typedef void BallFunction(arb_ptr, arb_srcptr, slong);

static const fmpq ONE = {1, 1}, MINUS_ONE = {-1, 1};
static const Hull UNIT = {{-1, 1}, {1, 1}};

// `result` starts at zero. False if the formula may be undefined or may jump on the piece.
static bool enclose(SlopeSweep *sweep, const Formula *f, SlopeJet *result);

static void multiply_by(Hull *hull, const Hull *factor) {
    g_auto(Hull) product = HULL_ZERO;
    hull_multiply(&product, hull, factor);
    hull_copy(hull, &product);
}

static void negate(Hull *hull) {
    multiply_by(hull, &(Hull){MINUS_ONE, MINUS_ONE});
}

// `result` may be `x`.
static bool map_hull(Hull *result, BallFunction *function, const Hull *x) {
    arb_t ball;
    arb_init(ball);
    hull_to_ball(ball, x, BITS);
    function(ball, ball, BITS);
    bool finite = hull_set_ball(result, ball, BITS);
    arb_clear(ball);
    if (function == arb_sin || function == arb_cos || function == arb_tanh)
        hull_clamp(result, &UNIT);
    return finite;
}

static bool enclose_constant(const Formula *f, Hull *result) {
    if (f->kind == FORMULA_NUMBER) {
        hull_set(result, f->number, f->number);
        return true;
    }
    arb_t ball;
    arb_init(ball);
    formula_ball(ball, f, BITS, NULL, NULL);
    bool finite = hull_set_ball(result, ball, BITS);
    arb_clear(ball);
    return finite;
}

static void jet_multiply(SlopeJet *jet, const SlopeJet *factor) {
    g_auto(Hull) term = HULL_ZERO;
    hull_multiply(&term, &jet->value, &factor->slope);
    multiply_by(&jet->slope, &factor->value);
    hull_add_scaled(&jet->slope, &ONE, &term);
    multiply_by(&jet->value, &factor->value);
}

static void jet_negate(SlopeJet *jet) {
    negate(&jet->value);
    negate(&jet->slope);
}

static void jet_max(SlopeJet *jet, const SlopeJet *other) {
    if (fmpq_cmp(&jet->value.high, &other->value.low) < 0)
        hull_copy(&jet->slope, &other->slope);
    else if (fmpq_cmp(&jet->value.low, &other->value.high) <= 0)
        hull_include(&jet->slope, &other->slope);
    hull_max(&jet->value, &other->value);
}

static void jet_abs(SlopeJet *jet) {
    if (fmpq_sgn(&jet->value.low) < 0 && fmpq_sgn(&jet->value.high) > 0)
        multiply_by(&jet->slope, &UNIT);
    else if (fmpq_sgn(&jet->value.low) < 0)
        negate(&jet->slope);
    hull_abs(&jet->value);
}

// Applies one of the smooth functions of one operand.
static bool jet_apply(SlopeJet *jet, FormulaKind kind) {
    g_auto(Hull) outer = HULL_ZERO;
    Hull *value = &jet->value;
    bool defined = false;
    if (kind == FORMULA_SIN) {
        defined = map_hull(&outer, arb_cos, value) && map_hull(value, arb_sin, value);
    } else if (kind == FORMULA_COS) {
        defined = map_hull(&outer, arb_sin, value) && map_hull(value, arb_cos, value);
        negate(&outer);
    } else if (kind == FORMULA_EXP) {
        defined = map_hull(&outer, arb_exp, value) && map_hull(value, arb_exp, value);
    } else if (kind == FORMULA_LN) {
        defined = map_hull(&outer, arb_inv, value) && map_hull(value, arb_log, value);
    } else if (kind == FORMULA_TANH) {
        defined = map_hull(&outer, arb_sech, value) && map_hull(value, arb_tanh, value);
        multiply_by(&outer, &outer);
    }
    multiply_by(&jet->slope, &outer);
    return defined;
}

static bool power_hull(Hull *hull, slong exponent) {
    if (exponent < 0 && !map_hull(hull, arb_inv, hull))
        return false;
    if (exponent % 2 == 0)
        hull_abs(hull);
    fmpq_pow_si(&hull->low, &hull->low, labs(exponent));
    fmpq_pow_si(&hull->high, &hull->high, labs(exponent));
    return true;
}

// Any power but a small whole one is exp(exponent * ln(base)).
static bool enclose_power(SlopeSweep *sweep, const Formula *f, SlopeJet *result) {
    g_auto(SlopeJet) other = JET_ZERO;
    slong n = 0;
    if (!enclose(sweep, f->args[0], result) || !enclose(sweep, f->args[1], &other))
        return false;
    if (!formula_get_integer(f->args[1], &n) || n < -BITS || n > BITS) {
        if (!jet_apply(result, FORMULA_LN))
            return false;
        jet_multiply(result, &other);
        return jet_apply(result, FORMULA_EXP);
    }
    multiply_by(&result->slope, &other.value);
    hull_copy(&other.value, &result->value);
    if (!power_hull(&other.value, n - 1))
        return false;
    multiply_by(&result->slope, &other.value);
    return power_hull(&result->value, n);
}

static bool enclose_mod(SlopeSweep *sweep, const Formula *f, SlopeJet *result) {
    g_auto(Hull) divisor = HULL_ZERO, turns = HULL_ZERO;
    if (!formula_is_closed(f->args[1]) || !enclose_constant(f->args[1], &divisor) ||
        fmpq_sgn(&divisor.low) <= 0 || !map_hull(&turns, arb_inv, &divisor) ||
        !enclose(sweep, f->args[0], result))
        return false;
    multiply_by(&turns, &result->value);
    dyadic_round(&turns.low, &turns.low, 0, false);
    dyadic_round(&turns.high, &turns.high, 0, false);
    if (hull_is_point(&turns)) {
        fmpq_neg(&turns.low, &turns.low);
        hull_add_scaled(&result->value, &turns.low, &divisor);
    } else {
        hull_set(&result->value, &(fmpq){0, 1}, &divisor.high);
    }
    return true;
}

// A minimum is the negated maximum of the negatives.
static bool enclose_chain(SlopeSweep *sweep, const Formula *f, SlopeJet *result) {
    if (!enclose(sweep, f->args[0], result))
        return false;
    for (size_t i = 1; i < f->count; i++) {
        g_auto(SlopeJet) next = JET_ZERO;
        if (!enclose(sweep, f->args[i], &next))
            return false;
        if (f->kind == FORMULA_ADD) {
            hull_add_scaled(&result->value, &ONE, &next.value);
            hull_add_scaled(&result->slope, &ONE, &next.slope);
        } else if (f->kind == FORMULA_MULTIPLY) {
            jet_multiply(result, &next);
        } else if (f->kind == FORMULA_MAX) {
            jet_max(result, &next);
        } else {
            jet_negate(result);
            jet_negate(&next);
            jet_max(result, &next);
            jet_negate(result);
        }
    }
    return true;
}

static bool enclose_operation(SlopeSweep *sweep, const Formula *f, SlopeJet *result) {
    switch (f->kind) {
    case FORMULA_ADD:
    case FORMULA_MULTIPLY:
    case FORMULA_MIN:
    case FORMULA_MAX:
        return enclose_chain(sweep, f, result);
    case FORMULA_POWER:
        return enclose_power(sweep, f, result);
    case FORMULA_MOD:
        return enclose_mod(sweep, f, result);
    case FORMULA_ABS:
        if (!enclose(sweep, f->args[0], result))
            return false;
        jet_abs(result);
        return true;
    case FORMULA_SIN:
    case FORMULA_COS:
    case FORMULA_EXP:
    case FORMULA_LN:
    case FORMULA_TANH:
        return enclose(sweep, f->args[0], result) && jet_apply(result, f->kind);
    default:
        sweep->steps = MOST_STEPS; // no smaller piece would help
        return false;
    }
}

static bool is_modest(Hull *hull) {
    hull_shorten(hull, BITS);
    return amount_at_most(hull_magnitude(hull), amount_shift(amount_of(1), 1024));
}

static bool enclose(SlopeSweep *sweep, const Formula *f, SlopeJet *result) {
    if (++sweep->steps > MOST_STEPS)
        return false;
    if (f == sweep->x) {
        hull_copy(&result->value, sweep->piece);
        hull_set_integers(&result->slope, 1, 1);
        return true;
    }
    bool enclosed = formula_is_closed(f) ? enclose_constant(f, &result->value)
                                         : enclose_operation(sweep, f, result);
    return enclosed && is_modest(&result->value) && is_modest(&result->slope);
}

static SlopeFinding judge_piece(SlopeSweep *sweep, const Formula *g, const fmpq *height,
                                const fmpq *steepness) {
    g_auto(SlopeJet) jet = JET_ZERO;
    if (!enclose(sweep, g, &jet))
        return SLOPE_UNKNOWN;
    hull_abs(&jet.value);
    hull_abs(&jet.slope);
    if (fmpq_cmp(&jet.slope.low, steepness) > 0)
        return SLOPE_TOO_STEEP;
    if (fmpq_cmp(&jet.value.low, height) > 0)
        return SLOPE_TOO_LARGE;
    bool within =
        fmpq_cmp(&jet.value.high, height) <= 0 && fmpq_cmp(&jet.slope.high, steepness) <= 0;
    return within ? SLOPE_WITHIN : SLOPE_UNKNOWN;
}

// Widest first, so that one piece that never settles can't hide a fault elsewhere.
SlopeFinding slope_search(const Formula *g, const Formula *x, const fmpq *end, const fmpq *height,
                          const fmpq *steepness, double *where) {
    enum { NARROWEST_BITS = 40 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_auto(Rational) middle = RATIONAL_ZERO;
    SlopeSweep sweep = {.x = x};
    Hull *whole = hull_new(arena);
    fmpq_set(&whole->high, end);
    g_ptr_array_add(pieces, whole);
    for (guint next = 0; next < pieces->len; next++) {
        const Hull *piece = sweep.piece = pieces->pdata[next];
        SlopeFinding finding = judge_piece(&sweep, g, height, steepness);
        if (finding == SLOPE_WITHIN)
            continue;
        hull_split_point(middle, piece);
        *where = rational_to_float(middle, FLOAT_F64, MPFR_RNDN);
        if (finding != SLOPE_UNKNOWN || sweep.steps >= MOST_STEPS ||
            amount_at_most(hull_width(piece), amount_shift(amount_of(1), -NARROWEST_BITS)))
            return finding;
        Hull *left = hull_new(arena), *right = hull_new(arena);
        hull_set(left, &piece->low, middle);
        hull_set(right, middle, &piece->high);
        g_ptr_array_add(pieces, left);
        g_ptr_array_add(pieces, right);
    }
    return SLOPE_WITHIN;
}
