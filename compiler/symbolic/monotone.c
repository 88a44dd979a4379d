// Maxima over a range, by the direction in which a formula moves with the index.
#include "symbolic/algebra.h"
#include "symbolic/interval.h"

typedef enum { STEADY = 0, RISING = 1, FALLING = 2, UNSURE = RISING | FALLING } Trend;

enum { TREND_MAX_HEIGHT = 16 };

typedef struct {
    Algebra *algebra;
    const Formula *index, *assumptions;
} MonotoneSweep;

static Trend trend_of(const MonotoneSweep *sweep, const Formula *x);

// The trend of something that moves as `trend` times the sign of `factor`.
static Trend signed_trend(const MonotoneSweep *sweep, Trend trend, const Formula *factor) {
    Algebra *algebra = sweep->algebra;
    if (trend == STEADY || trend == UNSURE ||
        surely_nonnegative(algebra, factor, sweep->assumptions))
        return trend;
    return surely_nonnegative(algebra, formula_negate(algebra, factor), sweep->assumptions)
               ? trend ^ UNSURE
               : UNSURE;
}

// The product rule holds for differences too, since each factor keeps its sign.
static Trend trend_of_product(const MonotoneSweep *sweep, const Formula *x) {
    Trend total = STEADY;
    for (size_t i = 0; i < x->count && total != UNSURE; i++) {
        Trend trend = trend_of(sweep, x->args[i]);
        for (size_t j = 0; j < x->count; j++)
            if (j != i)
                trend = signed_trend(sweep, trend, x->args[j]);
        total |= trend;
    }
    return total;
}

static Trend trend_of_power(const MonotoneSweep *sweep, const Formula *base,
                            const Formula *exponent) {
    Algebra *algebra = sweep->algebra;
    if (!surely_positive(algebra, base, sweep->assumptions) &&
        !(formula_is_positive_number(exponent) &&
          surely_nonnegative(algebra, base, sweep->assumptions)))
        return UNSURE;
    return signed_trend(sweep, trend_of(sweep, base), exponent) |
           signed_trend(sweep, trend_of(sweep, exponent), formula_offset(algebra, base, -1));
}

static Trend trend_of(const MonotoneSweep *sweep, const Formula *x) {
    if (!formula_depends_on(x, sweep->index))
        return STEADY;
    if (x->height > TREND_MAX_HEIGHT)
        return UNSURE;
    Trend total = STEADY;
    switch (x->kind) {
    case FORMULA_VARIABLE:
        return RISING;
    case FORMULA_MULTIPLY:
        return trend_of_product(sweep, x);
    case FORMULA_POWER:
        return trend_of_power(sweep, x->args[0], x->args[1]);
    case FORMULA_ABS:
        return signed_trend(sweep, trend_of(sweep, x->args[0]), x->args[0]);
    case FORMULA_ADD:
    case FORMULA_MIN:
    case FORMULA_MAX:
    case FORMULA_FLOOR:
    case FORMULA_CEIL:
        for (size_t i = 0; i < x->count && total != UNSURE; i++)
            total |= trend_of(sweep, x->args[i]);
        return total;
    default:
        return scalar_row(formula_operation(x->kind))->shape == SHAPE_RISING
                   ? trend_of(sweep, x->args[0])
                   : UNSURE;
    }
}

const Formula *maximum_at_an_end(Algebra *algebra, IndexRange range, const Formula *body,
                                 const Formula *assumptions) {
    MonotoneSweep sweep = {algebra, range.index,
                           formula_and(algebra, assumptions, formula_in_range(algebra, range))};
    Trend trend = trend_of(&sweep, body);
    if (trend == UNSURE)
        return NULL;
    return formula_replace(algebra, body, range.index, trend == RISING ? range.high : range.low);
}

static bool all_nonnegative(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    for (size_t i = 0; i < x->count; i++)
        if (!surely_nonnegative(algebra, x->args[i], assumptions))
            return false;
    return true;
}

const Formula *bound_over_range(Algebra *algebra, IndexRange range, const Formula *body,
                                const Formula *assumptions) {
    const Formula *inside = formula_and(algebra, assumptions, formula_in_range(algebra, range));
    const Formula *bound = maximum_at_an_end(algebra, range, body, assumptions);
    if (bound)
        return bound;
    if (body->kind == FORMULA_ADD || body->kind == FORMULA_MAX || body->kind == FORMULA_MIN ||
        (body->kind == FORMULA_MULTIPLY && all_nonnegative(algebra, body, inside))) {
        g_autoptr(GPtrArray) bounds = g_ptr_array_new();
        for (size_t i = 0; i < body->count && body->height <= TREND_MAX_HEIGHT; i++)
            formulas_add(bounds, bound_over_range(algebra, range, body->args[i], assumptions));
        if (bounds->len)
            return formula_apply_list(algebra, body->kind, bounds);
    }
    if (body->kind == FORMULA_IF && body->height <= TREND_MAX_HEIGHT &&
        surely_defined(algebra, body, inside))
        return formula_binary(algebra, FORMULA_MAX,
                              bound_over_range(algebra, range, body->args[1], assumptions),
                              bound_over_range(algebra, range, body->args[2], assumptions));
    bound = formula_most(algebra, body, inside);
    return bound ? bound : formula_over(algebra, FORMULA_MAX_OVER, range, body);
}
