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
static bool compose_on_hull(Arena *arena, const Polyline *outer, Curve inner, Interval range,
                            Curve *result) {
    Interval hull = curve_hull(inner);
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
    const Polyline *cycle = wave_unroll(
        arena, wave, interval_closed(hull.low, exact_add(arena, hull.low, wave->period)));
    cycle = compose_lines(arena, outer,
                          polyline_scale(arena, cycle, inner.waves[0].weight,
                                         polyline_value(arena, inner.base, hull.low)));
    if (!cycle)
        return false;
    *result = curve_with_wave(arena, polyline_affine(arena, EXACT_ZERO, cycle->intercept),
                              wave_from_line(arena, cycle, hull, wave->period));
    return true;
}

// One period, from `start`, of the term on the line through a sloping piece of `inner`.
static const Polyline *image_on_piece(Arena *arena, WaveTerm term, const Polyline *inner,
                                      size_t piece, const fmpq *start, const fmpq **period) {
    const fmpq *slope = inner->slopes + piece;
    const fmpq *intercept =
        exact_sub(arena, inner->values + piece, exact_mul(arena, slope, inner->knots + piece));
    WaveTerm image = wave_substitute(arena, term, polyline_affine(arena, slope, intercept));
    *period = image.wave->period;
    const Polyline *cycle =
        wave_unroll(arena, image.wave, interval_closed(start, exact_add(arena, start, *period)));
    return polyline_scale(arena, cycle, image.weight,
                          exact_neg(arena, exact_mul(arena, image.weight, cycle->intercept)));
}

// A single wave of a fold, such as |x| or a hat, is one wave again if its images fit together.
static bool compose_with_fold(Arena *arena, Curve outer, const Polyline *inner, Curve *result) {
    if (outer.wave_count != 1 || inner->count > FREE_KNOTS)
        return false;
    const Polyline *fold =
        polyline_compose(arena, polyline_clamp(arena, outer.waves[0].wave->window), inner);
    const Polyline *cycle = NULL;
    const fmpq *period = NULL;
    for (size_t piece = 1; piece < fold->count; piece++) {
        if (!fmpq_equal(exact_abs(arena, fold->slopes + piece), exact_abs(arena, fold->slopes + 1)))
            return false;
        const Polyline *image =
            image_on_piece(arena, outer.waves[0], fold, piece, fold->knots, &period);
        if (cycle && !polyline_equal(cycle, image))
            return false;
        cycle = image;
    }
    if (!cycle)
        return false;
    Interval window = interval_closed(fold->knots, fold->knots + fold->count - 1);
    const Polyline *base =
        polyline_scale(arena, polyline_compose(arena, outer.base, inner), EXACT_ONE,
                       curve_waves_value(arena, outer, fold->intercept));
    *result = curve_settle(
        arena, curve_with_wave(arena, base, wave_from_line(arena, cycle, window, period)));
    return true;
}

static bool compose_with_line(Arena *arena, const Polyline *outer, Curve inner,
                              Interval inner_hull_range, Curve *result) {
    if (inner.wave_count == 0) {
        const Polyline *line = compose_lines(arena, outer, inner.base);
        if (line)
            *result = curve_settle(arena, curve_from_line(line));
        return line != NULL;
    }
    if (!compose_on_hull(arena, outer, inner, inner_hull_range, result))
        return false;
    Interval hull = curve_hull(inner);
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

bool curve_compose(Arena *arena, Curve outer, Curve inner, Interval inner_hull_range,
                   Curve *result) {
    if (outer.wave_count == 0)
        return compose_with_line(arena, outer.base, inner, inner_hull_range, result);
    return inner.wave_count == 0 && compose_with_fold(arena, outer, inner.base, result);
}
