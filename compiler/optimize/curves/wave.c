#include "optimize/curves/wave.h"

// Iterated hats and their neurons repeat after a few pieces; longer cycles come from composing.
enum { LONGEST_CYCLE_SOUGHT = 16 };

// The kinks in (0, period] of a cycle that is repeated, each with the slope after it.
static const Polyline *cyclic_kinks(Arena *arena, const Polyline *cycle, const fmpq *period) {
    const fmpq *first_slope = cycle->slopes + polyline_piece_after(cycle, EXACT_ZERO);
    Polyline *kinks = polyline_begin(arena, cycle->count + 1, first_slope);
    for (size_t i = polyline_piece_after(cycle, EXACT_ZERO); i < cycle->count; i++)
        polyline_turn(kinks, cycle->knots + i, cycle->slopes + i + 1);
    polyline_turn(kinks, period, first_slope);
    return kinks;
}

static const fmpq *shortest_period(Arena *arena, const Polyline *cycle, const fmpq *period) {
    const Polyline *kinks = cyclic_kinks(arena, cycle, period);
    for (size_t shift = 2; 2 * shift <= kinks->count; shift++) {
        if (kinks->count % shift)
            continue;
        const fmpq *shorter = exact_div(arena, period, exact_integer(arena, kinks->count / shift));
        bool repeats = true;
        for (size_t i = 0; repeats && i + shift < kinks->count; i++)
            repeats =
                fmpq_equal(kinks->slopes + i + 1, kinks->slopes + i + shift + 1) &&
                fmpq_equal(exact_add(arena, kinks->knots + i, shorter), kinks->knots + i + shift);
        if (repeats)
            return shorter;
    }
    return period;
}

static const Wave *wave_new(Arena *arena, Interval window, const fmpq *period,
                            const Polyline *cycle) {
    Wave *wave = ARENA_NEW(arena, Wave, 1);
    *wave = (Wave){.window = window,
                   .period = period,
                   .cycle = cycle,
                   .range = polyline_range(arena, cycle, (Interval){0}),
                   .steepest = polyline_steepest(arena, cycle, 1, cycle->count),
                   .octave = rational_floor_log2(period)};
    wave->hash = hash_combine(hash_combine(polyline_hash(cycle), rational_hash(window.low)),
                              rational_hash(window.high));
    return wave;
}

WaveTerm wave_from_line(Arena *arena, const Polyline *line, Interval window, const fmpq *period) {
    const Polyline *first_period = polyline_scale(
        arena, polyline_clamp(arena, interval_closed(EXACT_ZERO, period)), EXACT_ONE, window.low);
    const Polyline *cycle = polyline_compose(arena, line, first_period);
    if (cycle->count == 0)
        return (WaveTerm){EXACT_ZERO, NULL};
    const fmpq *shortest = shortest_period(arena, cycle, period);
    if (shortest != period)
        cycle = polyline_hold(arena, cycle, interval_closed(EXACT_ZERO, shortest));

    const fmpq *height = EXACT_ZERO;
    for (size_t i = 0; i < cycle->count; i++) {
        const fmpq *rise = exact_sub(arena, cycle->values + i, cycle->intercept);
        if (fmpq_cmp(exact_abs(arena, rise), exact_abs(arena, height)) > 0)
            height = rise;
    }
    cycle = polyline_scale(arena, cycle, exact_div(arena, EXACT_ONE, height),
                           exact_neg(arena, exact_div(arena, cycle->intercept, height)));
    return (WaveTerm){height, wave_new(arena, window, shortest, cycle)};
}

// Whether the pieces that start at two knots are shifts of each other.
static bool same_piece(const Polyline *line, size_t a, size_t b) {
    return fmpq_equal(line->values + a, line->values + b) &&
           fmpq_equal(line->values + a + 1, line->values + b + 1) &&
           fmpq_equal(line->slopes + a + 1, line->slopes + b + 1);
}

static bool same_length(Arena *arena, const Polyline *line, size_t a, size_t b) {
    return fmpq_equal(exact_sub(arena, line->knots + a + 1, line->knots + a),
                      exact_sub(arena, line->knots + b + 1, line->knots + b));
}

bool wave_find_in_line(Arena *arena, const Polyline *line, Interval *window, const fmpq **period) {
    size_t pieces = line->count ? line->count - 1 : 0;
    for (size_t shift = 2; shift <= LONGEST_CYCLE_SOUGHT && 2 * shift <= pieces; shift++) {
        // Pieces first .. end - 1, about the middle, each come again `shift` later.
        size_t first = (pieces - shift) / 2, end = first;
        while (end + shift < pieces && same_piece(line, end, end + shift) &&
               same_length(arena, line, end, end + shift))
            end++;
        while (first > 0 && same_piece(line, first - 1, first - 1 + shift) &&
               same_length(arena, line, first - 1, first - 1 + shift))
            first--;
        if (end - first >= shift && 2 * (end + shift - first) >= pieces) {
            *window = interval_closed(line->knots + first, line->knots + end + shift);
            *period = exact_sub(arena, line->knots + first + shift, line->knots + first);
            return true;
        }
    }
    return false;
}

const Wave *wave_keep(Arena *arena, const Wave *wave) {
    if (wave->kept)
        return wave;
    Wave *copy = arena_copy(arena, wave, 1, sizeof(Wave));
    copy->window = interval_copy(arena, wave->window);
    copy->period = exact_copy(arena, wave->period);
    copy->cycle = polyline_scale(arena, wave->cycle, EXACT_ONE, EXACT_ZERO);
    copy->range = interval_copy(arena, wave->range);
    copy->steepest = exact_copy(arena, wave->steepest);
    copy->kept = true;
    return copy;
}

// How far x is into its period.
static const fmpq *phase(Arena *arena, const Wave *wave, const fmpq *x) {
    const fmpq *turns = exact_div(arena, exact_sub(arena, x, wave->window.low), wave->period);
    return exact_is_integer(turns) ? EXACT_ZERO
                                   : exact_mul(arena, exact_fraction(arena, turns), wave->period);
}

static const fmpq *periodic_value(Arena *arena, const Wave *wave, const fmpq *x) {
    const fmpq *along = phase(arena, wave, x);
    return fmpq_is_zero(along) ? along : polyline_value(arena, wave->cycle, along);
}

bool wave_starts_cycle(Arena *arena, const Wave *wave, const fmpq *x) {
    return fmpq_is_zero(phase(arena, wave, interval_clamp(wave->window, x)));
}

const fmpq *wave_value(Arena *arena, const Wave *wave, const fmpq *x) {
    return periodic_value(arena, wave, interval_clamp(wave->window, x));
}

static double periods_in(Arena *arena, const Wave *wave, Interval extent) {
    const fmpq *length = exact_abs(arena, exact_sub(arena, extent.high, extent.low));
    return rational_to_float(exact_div(arena, length, wave->period), FLOAT_F64, MPFR_RNDU);
}

bool wave_fits(Arena *arena, const Wave *wave, Interval extent, size_t limit) {
    return periods_in(arena, wave, extent) * (double)(wave->cycle->count - 1) <= (double)limit;
}

const Polyline *wave_unroll(Arena *arena, const Wave *wave, Interval extent) {
    const Polyline *cycle = wave->cycle;
    size_t capacity = ((size_t)periods_in(arena, wave, extent) + 2) * cycle->count + 2;
    Polyline *line = polyline_begin(arena, capacity, EXACT_ZERO);
    const fmpq *along = phase(arena, wave, extent.low);
    size_t piece = polyline_piece_after(cycle, along);
    polyline_turn(line, extent.low, cycle->slopes + piece);
    for (const fmpq *start = exact_sub(arena, extent.low, along);; piece++) {
        if (piece == cycle->count) {
            piece = 0;
            start = exact_add(arena, start, wave->period);
        }
        const fmpq *x = exact_add(arena, start, cycle->knots + piece);
        if (fmpq_cmp(x, extent.high) >= 0)
            break;
        polyline_turn(line, x, cycle->slopes + piece + 1);
    }
    polyline_turn(line, extent.high, EXACT_ZERO);
    return polyline_end(arena, line, extent.low, polyline_value(arena, cycle, along));
}

const fmpq *wave_axis(Arena *arena, const Wave *wave) {
    const Polyline *kinks = cyclic_kinks(arena, wave->cycle, wave->period);
    const fmpq *origin = exact_add(arena, wave->window.low, kinks->knots + kinks->count - 1);
    // The mirror takes the last kink to some kink, and then each to one of the same value.
    for (size_t image = kinks->count; image-- > 0;) {
        const fmpq *sum = exact_add(arena, origin, kinks->knots + image);
        bool even = true;
        for (size_t i = 0; even && i < kinks->count; i++)
            even = fmpq_equal(polyline_value(arena, wave->cycle, kinks->knots + i),
                              periodic_value(arena, wave, exact_sub(arena, sum, kinks->knots + i)));
        if (even)
            return exact_shift(arena, exact_add(arena, sum, wave->window.low), -1);
    }
    return NULL;
}

bool wave_is_tents(Arena *arena, const Wave *wave) {
    const Polyline *cycle = wave->cycle;
    return cycle->count == 3 && fmpq_is_zero(cycle->knots) &&
           fmpq_equal(cycle->knots + 2, wave->period) &&
           fmpq_equal(exact_shift(arena, cycle->knots + 1, 1), wave->period) &&
           wave_starts_cycle(arena, wave, wave->window.high);
}

WaveTerm wave_substitute(Arena *arena, WaveTerm term, const Polyline *inner) {
    const Wave *wave = term.wave;
    const fmpq *scale = exact_div(arena, EXACT_ONE, inner->slopes);
    const fmpq *origin = exact_neg(arena, exact_mul(arena, inner->intercept, scale));
    Interval window =
        interval_add_scaled(arena, interval_closed(origin, origin), scale, wave->window);
    const fmpq *period = exact_mul(arena, wave->period, exact_abs(arena, scale));
    if (fmpq_sgn(scale) > 0 || wave_is_tents(arena, wave)) { // tents are their own mirror image
        const fmpq *stretch = exact_abs(arena, scale), *gain = exact_abs(arena, inner->slopes);
        Polyline *cycle = arena_copy(arena, wave->cycle, 1, sizeof *cycle);
        cycle->knots = arena_rationals(arena, cycle->count);
        cycle->slopes = arena_rationals(arena, cycle->count + 1);
        for (size_t i = 0; i < cycle->count; i++) {
            fmpq_mul(cycle->knots + i, wave->cycle->knots + i, stretch);
            fmpq_mul(cycle->slopes + i + 1, wave->cycle->slopes + i + 1, gain);
        }
        return (WaveTerm){term.weight, wave_new(arena, window, period, cycle)};
    }
    Interval last_period =
        interval_closed(exact_sub(arena, wave->window.high, wave->period), wave->window.high);
    const Polyline *line = polyline_compose(arena, wave_unroll(arena, wave, last_period), inner);
    WaveTerm mirrored = wave_from_line(arena, line, window, period);
    return (WaveTerm){exact_mul(arena, term.weight, mirrored.weight), mirrored.wave};
}

bool wave_split_tents(Arena *arena, WaveTerm term, WaveTerm *tents, WaveTerm *rest) {
    const Wave *wave = term.wave;
    if (wave->cycle->count <= 3 || !wave_starts_cycle(arena, wave, wave->window.high))
        return false;
    const fmpq *middle = exact_shift(arena, wave->period, -1);
    const fmpq *slope = exact_div(arena, polyline_value(arena, wave->cycle, middle), middle);
    Polyline *drawn = polyline_begin(arena, 3, EXACT_ZERO);
    polyline_turn(drawn, EXACT_ZERO, slope);
    polyline_turn(drawn, middle, exact_neg(arena, slope));
    polyline_turn(drawn, wave->period, EXACT_ZERO);
    const Polyline *tent = polyline_end(arena, drawn, EXACT_ZERO, EXACT_ZERO);
    const Polyline *shift = polyline_affine(arena, EXACT_ONE, exact_neg(arena, wave->window.low));
    const Polyline *parts[] = {tent, polyline_add(arena, wave->cycle, EXACT_MINUS_ONE, tent)};
    WaveTerm *terms[] = {tents, rest};
    for (int i = 0; i < 2; i++) {
        *terms[i] = wave_from_line(arena, polyline_compose(arena, parts[i], shift), wave->window,
                                   wave->period);
        terms[i]->weight = exact_mul(arena, terms[i]->weight, term.weight);
    }
    return tents->wave && rest->wave && wave_compare_periods(rest->wave, wave) < 0;
}

// Adds weight * (the periodic function's change over the part of `from` .. `to` left of x).
static void add_stretch(Arena *arena, WaveTerm term, const fmpq *from, const fmpq *to,
                        PolylineSum *sum) {
    if (fmpq_equal(from, to))
        return;
    const Polyline *stretch =
        wave_unroll(arena, term.wave, interval_closed(exact_min(from, to), exact_max(from, to)));
    const fmpq *weight = fmpq_cmp(from, to) < 0 ? term.weight : exact_neg(arena, term.weight);
    polyline_sum_add(sum, weight, stretch);
    fmpq_submul(sum->intercept, weight, stretch->intercept);
}

WaveTerm wave_move_window(Arena *arena, WaveTerm term, Interval window, PolylineSum *rest) {
    const Wave *wave = term.wave;
    add_stretch(arena, term, wave->window.low, window.low, rest);
    add_stretch(arena, term, window.high, wave->window.high, rest);
    if (fmpq_is_zero(phase(arena, wave, window.low)))
        return (WaveTerm){term.weight, wave_new(arena, window, wave->period, wave->cycle)};
    Interval first_period = interval_closed(window.low, exact_add(arena, window.low, wave->period));
    WaveTerm moved =
        wave_from_line(arena, wave_unroll(arena, wave, first_period), window, wave->period);
    return (WaveTerm){exact_mul(arena, term.weight, moved.weight), moved.wave};
}

// How far from `edge`, to the right or the left, the base's slopes are those of the term.
static const fmpq *carry_on(Arena *arena, WaveTerm term, const Polyline *base, const fmpq *edge,
                            bool right) {
    // Each whole period uses up knots of the base, so this ends.
    for (;;) {
        const fmpq *next = (right ? exact_add : exact_sub)(arena, edge, term.wave->period);
        Interval stretch = interval_closed(right ? edge : next, right ? next : edge);
        const Polyline *gap =
            polyline_add(arena, polyline_hold(arena, base, stretch), exact_neg(arena, term.weight),
                         wave_unroll(arena, term.wave, stretch));
        if (gap->count)
            return gap->knots + (right ? 0 : gap->count - 1);
        edge = next;
    }
}

Interval wave_widest_window(Arena *arena, WaveTerm term, const Polyline *base) {
    return interval_closed(carry_on(arena, term, base, term.wave->window.low, false),
                           carry_on(arena, term, base, term.wave->window.high, true));
}

int wave_compare_periods(const Wave *a, const Wave *b) {
    if (a->octave != b->octave)
        return a->octave < b->octave ? -1 : 1;
    return fmpq_cmp(a->period, b->period);
}

bool wave_equal(const Wave *a, const Wave *b) {
    return a == b ||
           (a->hash == b->hash && fmpq_equal(a->period, b->period) &&
            fmpq_equal(a->window.low, b->window.low) &&
            fmpq_equal(a->window.high, b->window.high) && polyline_equal(a->cycle, b->cycle));
}
