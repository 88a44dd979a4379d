#include "optimize/curves/curve.h"

enum {
    // Waves of one period are added if their windows differ by at most this many cycles.
    WINDOW_SLACK = 4,
    SHORT_WAVE_KNOTS = 32,
};

size_t curve_size(Curve curve) {
    size_t size = curve.base->count;
    for (size_t i = 0; i < curve.wave_count; i++)
        size += curve.waves[i].wave->cycle->count;
    return size;
}

Interval curve_hull(Curve curve) {
    if (curve.totals)
        return curve.totals->hull;
    Interval hull = curve.waves[0].wave->window;
    for (size_t i = 1; i < curve.wave_count; i++)
        hull = interval_join(hull, curve.waves[i].wave->window);
    return hull;
}

const fmpq *curve_waves_value(Arena *arena, Curve curve, const fmpq *x) {
    if (curve.totals && curve.totals->nested && wave_starts_cycle(arena, curve.waves[0].wave, x))
        return EXACT_ZERO;
    fmpq *sum = arena_rationals(arena, 1);
    for (size_t i = 0; i < curve.wave_count; i++)
        fmpq_addmul(sum, curve.waves[i].weight, wave_value(arena, curve.waves[i].wave, x));
    return sum;
}

const fmpq *curve_value(Arena *arena, Curve curve, const fmpq *x) {
    return exact_add(arena, polyline_value(arena, curve.base, x),
                     curve_waves_value(arena, curve, x));
}

Interval curve_hull_range(Arena *arena, Curve curve) {
    Interval hull = curve.totals->hull, ripple = curve.totals->range;
    const fmpq *steepest = curve.totals->steepest;
    const Polyline *base = curve.base;
    const fmpq *left = hull.low, *left_value = curve_value(arena, curve, left);
    Interval range = interval_closed(left_value, left_value);
    for (size_t piece = polyline_piece_after(base, left); !fmpq_equal(left, hull.high); piece++) {
        const fmpq *right =
            piece < base->count ? exact_min(base->knots + piece, hull.high) : hull.high;
        Interval part = {0};
        if (fmpq_cmp(exact_abs(arena, base->slopes + piece), steepest) >= 0)
            part.low = part.high = curve_value(arena, curve, right);
        else
            part = interval_add_scaled(arena,
                                       polyline_range(arena, base, interval_closed(left, right)),
                                       EXACT_ONE, ripple);
        range = interval_join(range, part);
        left = right;
    }
    return range;
}

const Polyline *curve_flank(Arena *arena, Curve curve, Interval hull, bool right) {
    const Polyline *base =
        polyline_hold(arena, curve.base,
                      right ? interval_closed(hull.high, NULL) : interval_closed(NULL, hull.low));
    return right
               ? polyline_scale(arena, base, EXACT_ONE, curve_waves_value(arena, curve, hull.high))
               : base;
}

Interval curve_range(Arena *arena, Curve curve, Interval hull_range, Interval extent) {
    if (curve.wave_count == 0)
        return polyline_range(arena, curve.base, extent);
    Interval hull = curve_hull(curve), range = hull_range;
    for (int right = 0; right < 2; right++)
        range = interval_join(
            range, polyline_range(arena, curve_flank(arena, curve, hull, right), extent));
    return range;
}

bool curve_is_level_wave(Curve curve) {
    return curve.wave_count == 1 && polyline_is_flat(curve.base, curve.waves[0].wave->window);
}

Curve curve_with_wave(Arena *arena, const Polyline *base, WaveTerm term) {
    return (Curve){base, term.wave != NULL, arena_copy(arena, &term, 1, sizeof term), NULL};
}

Curve curve_settle(Arena *arena, Curve curve) {
    Interval window = {0};
    const fmpq *period = NULL;
    if (curve.wave_count == 0 && wave_find_in_line(arena, curve.base, &window, &period)) {
        const Polyline *run = polyline_hold(arena, curve.base, window);
        run = polyline_scale(arena, run, EXACT_ONE, exact_neg(arena, run->intercept));
        curve = curve_with_wave(arena, polyline_add(arena, curve.base, EXACT_MINUS_ONE, run),
                                wave_from_line(arena, run, window, period));
    }
    if (!curve_is_level_wave(curve))
        return curve;
    PolylineSum base = polyline_sum_begin(arena);
    polyline_sum_add(&base, EXACT_ONE, curve.base);
    window = wave_widest_window(arena, curve.waves[0], curve.base);
    WaveTerm widened = wave_move_window(arena, curve.waves[0], window, &base);
    return curve_with_wave(arena, polyline_sum_end(&base), widened);
}

// Adds waves of one period into `*sum`, on the window they share, if that is nearly all of each.
static bool add_waves(Arena *arena, const WaveTerm *terms, size_t count, PolylineSum *base,
                      WaveTerm *sum) {
    Interval shared = terms[0].wave->window;
    for (size_t i = 1; i < count; i++)
        shared = interval_closed(exact_max(shared.low, terms[i].wave->window.low),
                                 exact_min(shared.high, terms[i].wave->window.high));
    const fmpq *period = terms[0].wave->period;
    Interval first_period = interval_closed(shared.low, exact_add(arena, shared.low, period));
    bool close = fmpq_cmp(first_period.high, shared.high) <= 0;
    for (size_t i = 0; close && i < count; i++) {
        const Wave *wave = terms[i].wave;
        size_t limit = WINDOW_SLACK * wave->cycle->count;
        close = wave_fits(arena, wave, interval_closed(wave->window.low, shared.low), limit) &&
                wave_fits(arena, wave, interval_closed(shared.high, wave->window.high), limit);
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

static int by_period_and_window(const void *left, const void *right) {
    const Wave *a = ((const WaveTerm *)left)->wave, *b = ((const WaveTerm *)right)->wave;
    int order = wave_compare_periods(b, a);
    return order ? order : fmpq_cmp(a->window.low, b->window.low);
}

static bool within_period(Arena *arena, const Wave *wave, const fmpq *a, const fmpq *b) {
    return fmpq_cmp(exact_abs(arena, exact_sub(arena, a, b)), wave->period) < 0;
}

// Bumps of one period add up wherever they lie. Among several periods, shifted series stay apart,
// and only the neurons of one hat, whose windows nearly agree, are added.
static bool belong_together(Arena *arena, const Wave *a, const Wave *b, bool one_period) {
    return wave_compare_periods(a, b) == 0 &&
           (one_period || (within_period(arena, a, a->window.low, b->window.low) &&
                           within_period(arena, a, a->window.high, b->window.high)));
}

static void add_equal_periods(Arena *arena, GArray *list, PolylineSum *base) {
    g_array_sort(list, by_period_and_window);
    WaveTerm *terms = (WaveTerm *)list->data;
    size_t kept = 0, count = list->len;
    bool one_period = count && wave_compare_periods(terms[0].wave, terms[count - 1].wave) == 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count &&
               belong_together(arena, terms[first].wave, terms[end].wave, one_period))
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
    if (kept < count) {
        g_array_set_size(list, kept);
        g_array_sort(list, by_period_and_window);
    }
}

void curve_append_waves(Arena *arena, GArray *list, Curve curve, const fmpq *weight) {
    for (size_t i = 0; i < curve.wave_count; i++) {
        WaveTerm term = curve.waves[i];
        if (!fmpq_is_one(weight))
            term.weight = exact_mul(arena, term.weight, weight);
        g_array_append_val(list, term);
    }
}

static bool split_tents(Arena *arena, GArray *list) {
    size_t before = list->len;
    for (size_t i = 0; i < list->len; i++) {
        WaveTerm tents, rest;
        if (wave_split_tents(arena, g_array_index(list, WaveTerm, i), &tents, &rest)) {
            g_array_index(list, WaveTerm, i) = tents;
            g_array_append_val(list, rest);
        }
    }
    return list->len > before;
}

// Of the neurons of an early hat, some are waves already and some are not. Their sum is one wave.
static Curve settle_sum(Arena *arena, Curve sum) {
    if (sum.wave_count != 1 || curve_is_level_wave(sum))
        return curve_settle(arena, sum);
    const Wave *wave = sum.waves[0].wave;
    if (!wave_fits(arena, wave, wave->window, SHORT_WAVE_KNOTS))
        return sum;
    const Polyline *whole =
        polyline_add(arena, sum.base, sum.waves[0].weight, wave_unroll(arena, wave, wave->window));
    Curve again = curve_settle(arena, curve_from_line(whole));
    return again.wave_count || whole->count < sum.base->count ? again : sum;
}

Curve curve_sum(Arena *arena, const Curve *parts, const fmpq *weights, size_t count) {
    PolylineSum base = polyline_sum_begin(arena);
    GArray *waves = arena_array(arena, sizeof(WaveTerm));
    for (size_t i = 0; i < count; i++) {
        polyline_sum_add(&base, weights + i, parts[i].base);
        curve_append_waves(arena, waves, parts[i], weights + i);
    }
    add_equal_periods(arena, waves, &base);
    // The neurons of a hat blend with the last term of a series, which has their period. A single
    // wave stays whole, since only then does it compose.
    if (waves->len > 1 && split_tents(arena, waves))
        add_equal_periods(arena, waves, &base);
    return settle_sum(arena,
                      (Curve){polyline_sum_end(&base), waves->len, (WaveTerm *)waves->data, NULL});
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
                            ? curve_waves_value(arena, curve, curve_hull(curve).high)
                            : EXACT_ZERO;
    const Polyline *base = polyline_compose(arena, curve.base, inner);
    return (Curve){polyline_scale(arena, base, EXACT_ONE, level), curve.wave_count, waves, NULL};
}
