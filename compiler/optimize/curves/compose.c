// Compositions of curves that are curves again.
#include "optimize/curves/curve.h"

// Past this many knots, a composition must be about as small as its parts: evaluating a chaotic
// map twice is cheaper than searching the table of its square.
enum { FREE_KNOTS = 16 };

static const Polyline *compose_lines(Arena *arena, const Polyline *outer, const Polyline *inner) {
    size_t limit = MAX(FREE_KNOTS, 2 * outer->count + inner->count + FREE_KNOTS / 2);
    return polyline_compose_size(outer, inner) <= limit ? polyline_compose(arena, outer, inner)
                                                        : NULL;
}

// outer(inner(x)) for x held within the hull.
static bool compose_on_hull(Arena *arena, const Polyline *outer, Curve inner, Extent range,
                            Curve *result) {
    Extent hull = curve_hull(inner);
    const Polyline *reached = polyline_trim(arena, outer, range);
    if (reached->count == 0) {
        GArray *waves = arena_array(arena, sizeof(WaveTerm));
        if (!fmpq_is_zero(reached->slopes))
            curve_append_waves(arena, waves, inner, reached->slopes);
        const Polyline *base = polyline_hold(arena, inner.base, hull);
        *result = (Curve){polyline_compose(arena, reached, base), waves->len,
                          (WaveTerm *)waves->data, NULL};
        return true;
    }
    if (!curve_is_level_wave(inner))
        return false;
    const Wave *wave = inner.waves[0].wave;
    const Polyline *cycle =
        wave_unroll(arena, wave, (Extent){hull.low, exact_add(arena, hull.low, wave->period)});
    cycle = compose_lines(arena, outer,
                          polyline_scale(arena, cycle, inner.waves[0].weight,
                                         polyline_value(arena, inner.base, hull.low)));
    if (!cycle)
        return false;
    *result = curve_with_wave(arena, polyline_affine(arena, EXACT_ZERO, cycle->intercept),
                              wave_from_line(arena, cycle, hull, wave->period));
    return true;
}

// A single wave of |x| or the like is one wave again, if its two mirror images fit together.
static bool compose_across_kink(Arena *arena, Curve outer, const Polyline *inner, Curve *result) {
    if (outer.wave_count != 1 || inner->count != 1 ||
        fmpq_sgn(inner->slopes) * fmpq_sgn(inner->slopes + 1) >= 0)
        return false;
    const fmpq *kink = inner->knots;
    WaveTerm halves[2];
    for (int right = 0; right < 2; right++) {
        const fmpq *slope = inner->slopes + right;
        const fmpq *intercept = exact_sub(arena, inner->values, exact_mul(arena, slope, kink));
        halves[right] =
            wave_substitute(arena, outer.waves[0], polyline_affine(arena, slope, intercept));
    }
    Extent window = {halves[0].wave->window.low, halves[1].wave->window.high};
    if (fmpq_cmp(halves[0].wave->window.high, kink) < 0 || fmpq_cmp(window.low, kink) >= 0)
        return false;
    const fmpq *period = halves[0].wave->period;
    Extent cycle = {kink, exact_add(arena, kink, period)};
    const Polyline *gap =
        polyline_add(arena, wave_unroll(arena, halves[0].wave, cycle),
                     exact_neg(arena, exact_div(arena, halves[1].weight, halves[0].weight)),
                     wave_unroll(arena, halves[1].wave, cycle));
    if (gap->count || !fmpq_equal(period, halves[1].wave->period))
        return false;
    Extent first = {window.low, exact_add(arena, window.low, period)};
    WaveTerm joined =
        wave_from_line(arena, wave_unroll(arena, halves[0].wave, first), window, period);
    joined.weight = exact_mul(arena, joined.weight, halves[0].weight);
    const fmpq *level = curve_waves_value(arena, outer, polyline_value(arena, inner, window.low));
    const Polyline *base = polyline_compose(arena, outer.base, inner);
    *result = curve_settle(
        arena, curve_with_wave(arena, polyline_scale(arena, base, EXACT_ONE, level), joined));
    return true;
}

static bool compose_with_line(Arena *arena, const Polyline *outer, Curve inner,
                              Extent inner_hull_range, Curve *result) {
    if (inner.wave_count == 0) {
        const Polyline *line = compose_lines(arena, outer, inner.base);
        if (line)
            *result = curve_settle(arena, curve_from_line(line));
        return line != NULL;
    }
    if (!compose_on_hull(arena, outer, inner, inner_hull_range, result))
        return false;
    Extent hull = curve_hull(inner);
    PolylineSum base = polyline_sum_begin(arena);
    polyline_sum_add(&base, EXACT_ONE, result->base);
    for (int right = 0; right < 2; right++) {
        const Polyline *side = compose_lines(arena, outer, curve_flank(arena, inner, hull, right));
        if (!side)
            return false;
        polyline_sum_add(&base, EXACT_ONE, side);
        fmpq_sub(base.intercept, base.intercept, polyline_value(arena, side, hull.low));
    }
    result->base = polyline_sum_end(&base);
    *result = curve_settle(arena, *result);
    return true;
}

bool curve_compose(Arena *arena, Curve outer, Curve inner, Extent inner_hull_range, Curve *result) {
    if (outer.wave_count == 0)
        return compose_with_line(arena, outer.base, inner, inner_hull_range, result);
    return inner.wave_count == 0 && compose_across_kink(arena, outer, inner.base, result);
}
