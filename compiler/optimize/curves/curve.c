#include "optimize/curves/curve.h"

enum {
    // Past this many knots, a composition must be about as small as its parts: evaluating a
    // chaotic map twice is cheaper than searching the table of its square.
    FREE_KNOTS = 16,
    // Waves of one period are added if their windows differ by at most this many cycles.
    WINDOW_SLACK = 4,
};

size_t curve_size(Curve curve) {
    size_t size = curve.base->count;
    for (size_t i = 0; i < curve.wave_count; i++)
        size += curve.waves[i].wave->cycle->count;
    return size;
}

Extent curve_hull(Curve curve) {
    Extent hull = curve.waves[0].wave->window;
    for (size_t i = 1; i < curve.wave_count; i++)
        hull = extent_join(hull, curve.waves[i].wave->window);
    return hull;
}

static const fmpq *waves_value(Arena *arena, Curve curve, const fmpq *x) {
    fmpq *sum = arena_rationals(arena, 1);
    for (size_t i = 0; i < curve.wave_count; i++)
        fmpq_addmul(sum, curve.waves[i].weight, wave_value(arena, curve.waves[i].wave, x));
    return sum;
}

const fmpq *curve_value(Arena *arena, Curve curve, const fmpq *x) {
    return exact_add(arena, polyline_value(arena, curve.base, x), waves_value(arena, curve, x));
}

Extent curve_hull_range(Arena *arena, Curve curve) {
    Extent hull = curve_hull(curve), ripple = {EXACT_ZERO, EXACT_ZERO};
    fmpq *steepest = arena_rationals(arena, 1);
    for (size_t i = 0; i < curve.wave_count; i++) {
        WaveTerm term = curve.waves[i];
        ripple = extent_add(arena, ripple, term.weight, term.wave->range);
        fmpq_addmul(steepest, exact_abs(arena, term.weight), term.wave->steepest);
    }
    const Polyline *base = curve.base;
    const fmpq *left = hull.low, *left_value = curve_value(arena, curve, left);
    Extent range = {left_value, left_value};
    for (size_t piece = polyline_piece_after(base, left); !fmpq_equal(left, hull.high); piece++) {
        const fmpq *right =
            piece < base->count ? exact_min(base->knots + piece, hull.high) : hull.high;
        Extent part = {0};
        if (fmpq_cmp(exact_abs(arena, base->slopes + piece), steepest) >= 0)
            part.low = part.high = curve_value(arena, curve, right);
        else
            part = extent_add(arena, polyline_range(arena, base, (Extent){left, right}), EXACT_ONE,
                              ripple);
        range = extent_join(range, part);
        left = right;
    }
    return range;
}

// The curve to one side of its hull, where the waves are constant; and constant elsewhere.
static const Polyline *flank(Arena *arena, Curve curve, Extent hull, bool right) {
    const Polyline *base = polyline_hold(
        arena, curve.base, right ? (Extent){hull.high, NULL} : (Extent){NULL, hull.low});
    return right ? polyline_scale(arena, base, EXACT_ONE, waves_value(arena, curve, hull.high))
                 : base;
}

Extent curve_range(Arena *arena, Curve curve, Extent hull_range, Extent extent) {
    if (curve.wave_count == 0)
        return polyline_range(arena, curve.base, extent);
    Extent hull = curve_hull(curve), range = hull_range;
    for (int right = 0; right < 2; right++)
        range = extent_join(range, polyline_range(arena, flank(arena, curve, hull, right), extent));
    return range;
}

static bool is_one_level_wave(Curve curve) {
    return curve.wave_count == 1 && polyline_is_flat(curve.base, curve.waves[0].wave->window);
}

static Curve with_wave(Arena *arena, const Polyline *base, WaveTerm term) {
    return (Curve){base, term.wave != NULL, arena_copy(arena, &term, 1, sizeof term)};
}

// Finds the wave in a plain polyline, and gives a lone wave all of the base that continues it.
static Curve settle(Arena *arena, Curve curve) {
    Extent window = {0};
    const fmpq *period = NULL;
    if (curve.wave_count == 0 && wave_find_in_line(arena, curve.base, &window, &period)) {
        const Polyline *run = polyline_hold(arena, curve.base, window);
        run = polyline_scale(arena, run, EXACT_ONE, exact_neg(arena, run->intercept));
        curve = with_wave(arena, polyline_add(arena, curve.base, EXACT_MINUS_ONE, run),
                          wave_from_line(arena, run, window, period));
    }
    if (!is_one_level_wave(curve))
        return curve;
    PolylineSum base = polyline_sum_begin(arena);
    polyline_sum_add(&base, EXACT_ONE, curve.base);
    window = wave_widest_window(arena, curve.waves[0], curve.base);
    WaveTerm widened = wave_move_window(arena, curve.waves[0], window, &base);
    return with_wave(arena, polyline_sum_end(&base), widened);
}

// Adds waves of one period into `*sum`, on the window they share, if that is nearly all of each.
static bool add_waves(Arena *arena, const WaveTerm *terms, size_t count, PolylineSum *base,
                      WaveTerm *sum) {
    Extent shared = terms[0].wave->window;
    for (size_t i = 1; i < count; i++)
        shared = (Extent){exact_max(shared.low, terms[i].wave->window.low),
                          exact_min(shared.high, terms[i].wave->window.high)};
    const fmpq *period = terms[0].wave->period;
    Extent first_period = {shared.low, exact_add(arena, shared.low, period)};
    bool close = fmpq_cmp(first_period.high, shared.high) <= 0;
    for (size_t i = 0; close && i < count; i++) {
        const Wave *wave = terms[i].wave;
        size_t limit = WINDOW_SLACK * wave->cycle->count;
        close = wave_fits(arena, wave, (Extent){wave->window.low, shared.low}, limit) &&
                wave_fits(arena, wave, (Extent){shared.high, wave->window.high}, limit);
    }
    if (!close)
        return false;
    PolylineSum cycle = polyline_sum_begin(arena);
    for (size_t i = 0; i < count; i++) {
        wave_move_window(arena, terms[i], shared, base);
        polyline_sum_add(&cycle, terms[i].weight, wave_unroll(arena, terms[i].wave, first_period));
    }
    *sum = wave_from_line(arena, polyline_sum_end(&cycle), shared, period);
    return true;
}

static int longer_period_first(const void *a, const void *b) {
    return wave_compare_periods(((const WaveTerm *)b)->wave, ((const WaveTerm *)a)->wave);
}

static void add_equal_periods(Arena *arena, GArray *list, PolylineSum *base) {
    g_array_sort(list, longer_period_first);
    WaveTerm *terms = (WaveTerm *)list->data;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len &&
               (end == first || !longer_period_first(terms + first, terms + end)))
            end++;
        WaveTerm sum = {0};
        if (end - first > 1 && add_waves(arena, terms + first, end - first, base, &sum)) {
            if (sum.wave)
                terms[kept++] = sum;
        } else {
            for (size_t i = first; i < end; i++)
                terms[kept++] = terms[i];
        }
    }
    if (kept < list->len) {
        g_array_set_size(list, kept);
        g_array_sort(list, longer_period_first);
    }
}

static void append_waves(Arena *arena, GArray *list, Curve curve, const fmpq *weight) {
    for (size_t i = 0; i < curve.wave_count; i++) {
        WaveTerm term = curve.waves[i];
        if (!fmpq_is_one(weight))
            term.weight = exact_mul(arena, term.weight, weight);
        g_array_append_val(list, term);
    }
}

Curve curve_sum(Arena *arena, const Curve *parts, const fmpq *weights, size_t count) {
    PolylineSum base = polyline_sum_begin(arena);
    GArray *waves = arena_array(arena, sizeof(WaveTerm));
    // Lone waves go first: the neurons of a hat then add up to one wave of half their period,
    // instead of blending into the last term of a series that has their period.
    for (int lone = 1; lone >= 0; lone--) {
        for (size_t i = 0; i < count; i++) {
            if (is_one_level_wave(parts[i]) != lone)
                continue;
            polyline_sum_add(&base, weights + i, parts[i].base);
            append_waves(arena, waves, parts[i], weights + i);
        }
        add_equal_periods(arena, waves, &base);
    }
    return settle(arena, (Curve){polyline_sum_end(&base), waves->len, (WaveTerm *)waves->data});
}

Curve curve_substitute(Arena *arena, Curve curve, const fmpq *slope, const fmpq *intercept) {
    if (fmpq_is_one(slope) && fmpq_is_zero(intercept))
        return curve;
    const Polyline *inner = polyline_affine(arena, slope, intercept);
    WaveTerm *waves = ARENA_NEW(arena, WaveTerm, curve.wave_count);
    for (size_t i = 0; i < curve.wave_count; i++)
        waves[i] = wave_substitute(arena, curve.waves[i], inner);
    // A mirrored wave starts from what was its far end.
    const fmpq *level = fmpq_sgn(slope) < 0 && curve.wave_count
                            ? waves_value(arena, curve, curve_hull(curve).high)
                            : EXACT_ZERO;
    const Polyline *base = polyline_compose(arena, curve.base, inner);
    return (Curve){polyline_scale(arena, base, EXACT_ONE, level), curve.wave_count, waves};
}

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
            append_waves(arena, waves, inner, reached->slopes);
        const Polyline *base = polyline_hold(arena, inner.base, hull);
        *result =
            (Curve){polyline_compose(arena, reached, base), waves->len, (WaveTerm *)waves->data};
        return true;
    }
    if (!is_one_level_wave(inner))
        return false;
    const Wave *wave = inner.waves[0].wave;
    const Polyline *cycle =
        wave_unroll(arena, wave, (Extent){hull.low, exact_add(arena, hull.low, wave->period)});
    cycle = compose_lines(arena, outer,
                          polyline_scale(arena, cycle, inner.waves[0].weight,
                                         polyline_value(arena, inner.base, hull.low)));
    if (!cycle)
        return false;
    *result = with_wave(arena, polyline_affine(arena, EXACT_ZERO, cycle->intercept),
                        wave_from_line(arena, cycle, hull, wave->period));
    return true;
}

bool curve_compose(Arena *arena, const Polyline *outer, Curve inner, Extent inner_hull_range,
                   Curve *result) {
    if (inner.wave_count == 0) {
        const Polyline *line = compose_lines(arena, outer, inner.base);
        if (line)
            *result = settle(arena, curve_from_line(line));
        return line != NULL;
    }
    if (!compose_on_hull(arena, outer, inner, inner_hull_range, result))
        return false;
    Extent hull = curve_hull(inner);
    PolylineSum base = polyline_sum_begin(arena);
    polyline_sum_add(&base, EXACT_ONE, result->base);
    for (int right = 0; right < 2; right++) {
        const Polyline *side = compose_lines(arena, outer, flank(arena, inner, hull, right));
        if (!side)
            return false;
        polyline_sum_add(&base, EXACT_ONE, side);
        fmpq_sub(base.intercept, base.intercept, polyline_value(arena, side, hull.low));
    }
    result->base = polyline_sum_end(&base);
    *result = settle(arena, *result);
    return true;
}
