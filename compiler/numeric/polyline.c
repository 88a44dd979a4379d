#include "numeric/polyline.h"

Polyline *polyline_begin(Arena *arena, size_t capacity, const fmpq *slope) {
    Polyline *line = ARENA_NEW(arena, Polyline, 1);
    fmpq *numbers = arena_rationals(arena, 3 * capacity + 2);
    *line = (Polyline){.intercept = numbers,
                       .knots = numbers + 1,
                       .values = numbers + 1 + capacity,
                       .slopes = numbers + 1 + 2 * capacity};
    fmpq_set(line->slopes, slope);
    return line;
}

void polyline_turn(Polyline *line, const fmpq *x, const fmpq *slope) {
    if (line->count && fmpq_equal(line->knots + line->count - 1, x))
        line->count--;
    if (fmpq_equal(line->slopes + line->count, slope))
        return;
    fmpq_set(line->knots + line->count, x);
    fmpq_set(line->slopes + ++line->count, slope);
}

// Fills in the values, from the intercept.
static const Polyline *integrate(Polyline *line) {
    g_auto(Rational) step = RATIONAL_ZERO;
    for (size_t i = 0; i < line->count; i++) {
        fmpq_sub(step, line->knots + i, i ? line->knots + i - 1 : EXACT_ZERO);
        fmpq_set(line->values + i, i ? line->values + i - 1 : line->intercept);
        fmpq_addmul(line->values + i, line->slopes + i, step);
    }
    return line;
}

const Polyline *polyline_end(Arena *arena, Polyline *line, const fmpq *x, const fmpq *y) {
    fmpq_sub(line->intercept, y, polyline_value(arena, integrate(line), x));
    for (size_t i = 0; i < line->count; i++)
        fmpq_add(line->values + i, line->values + i, line->intercept);
    return line;
}

const Polyline *polyline_through(Arena *arena, size_t count, const fmpq *x, const fmpq *y,
                                 const fmpq *left, const fmpq *right) {
    Polyline *line = polyline_begin(arena, count, left);
    g_auto(Rational) run = RATIONAL_ZERO;
    line->count = count;
    for (size_t i = 0; i < count; i++) {
        fmpq_set(line->knots + i, x + i);
        fmpq_set(line->values + i, y + i);
    }
    for (size_t i = 1; i < count; i++) {
        fmpq_sub(run, x + i, x + i - 1);
        fmpq_sub(line->slopes + i, y + i, y + i - 1);
        fmpq_div(line->slopes + i, line->slopes + i, run);
    }
    fmpq_set(line->slopes + count, right);
    fmpq_set(line->intercept, y);
    fmpq_submul(line->intercept, left, x);
    return line;
}

const Polyline *polyline_affine(Arena *arena, const fmpq *slope, const fmpq *intercept) {
    Polyline *line = polyline_begin(arena, 0, slope);
    fmpq_set(line->intercept, intercept);
    return line;
}

const Polyline *polyline_clamp(Arena *arena, Interval extent) {
    Polyline *line = polyline_begin(arena, 2, extent.low ? EXACT_ZERO : EXACT_ONE);
    if (extent.low) {
        fmpq_set(line->intercept, extent.low);
        polyline_turn(line, extent.low, EXACT_ONE);
    }
    if (extent.high)
        polyline_turn(line, extent.high, EXACT_ZERO);
    return integrate(line);
}

const Polyline *polyline_scale(Arena *arena, const Polyline *line, const fmpq *factor,
                               const fmpq *offset) {
    Polyline *scaled = polyline_begin(arena, line->count, EXACT_ZERO);
    scaled->count = fmpq_is_zero(factor) ? 0 : line->count;
    fmpq_mul(scaled->slopes, factor, line->slopes);
    fmpq_set(scaled->intercept, offset);
    fmpq_addmul(scaled->intercept, factor, line->intercept);
    for (size_t i = 0; i < scaled->count; i++) {
        fmpq_set(scaled->knots + i, line->knots + i);
        fmpq_mul(scaled->slopes + i + 1, factor, line->slopes + i + 1);
        fmpq_set(scaled->values + i, offset);
        fmpq_addmul(scaled->values + i, factor, line->values + i);
    }
    return scaled;
}

size_t polyline_piece_after(const Polyline *line, const fmpq *x) {
    size_t piece = 0;
    for (size_t end = line->count; piece < end;) {
        size_t middle = (piece + end) / 2;
        if (fmpq_cmp(line->knots + middle, x) <= 0)
            piece = middle + 1;
        else
            end = middle;
    }
    return piece;
}

size_t polyline_piece_before(const Polyline *line, const fmpq *x) {
    size_t piece = polyline_piece_after(line, x);
    return piece - (piece && fmpq_equal(line->knots + piece - 1, x));
}

void polyline_piece_value(fmpq *y, const Polyline *line, size_t piece, const fmpq *x) {
    fmpq_sub(y, x, piece ? line->knots + piece - 1 : EXACT_ZERO);
    fmpq_mul(y, y, line->slopes + piece);
    fmpq_add(y, y, piece ? line->values + piece - 1 : line->intercept);
}

const fmpq *polyline_value(Arena *arena, const Polyline *line, const fmpq *x) {
    fmpq *y = arena_rationals(arena, 1);
    polyline_piece_value(y, line, polyline_piece_after(line, x), x);
    return y;
}

void polyline_bend(fmpq *bend, const Polyline *line, size_t knot) {
    fmpq_sub(bend, line->slopes + knot + 1, line->slopes + knot);
}

const fmpq *polyline_steepest(Arena *arena, const Polyline *line, size_t first, size_t end) {
    const fmpq *least = EXACT_ZERO, *most = EXACT_ZERO;
    for (size_t piece = first; piece < end; piece++) {
        least = exact_min(least, line->slopes + piece);
        most = exact_max(most, line->slopes + piece);
    }
    return exact_max(exact_neg(arena, least), most);
}

// The pieces of `outer` in which a sloping piece of `inner` starts and ends.
static void crossing(const Polyline *outer, const Polyline *inner, size_t piece, size_t *from,
                     size_t *to) {
    const fmpq *left = piece ? inner->values + piece - 1 : NULL;
    const fmpq *right = piece < inner->count ? inner->values + piece : NULL;
    bool rising = fmpq_sgn(inner->slopes + piece) > 0;
    const fmpq *low = rising ? left : right, *high = rising ? right : left;
    size_t lowest = low ? polyline_piece_after(outer, low) : 0;
    size_t highest = high ? polyline_piece_before(outer, high) : outer->count;
    *from = rising ? lowest : highest;
    *to = rising ? highest : lowest;
}

size_t polyline_compose_size(const Polyline *outer, const Polyline *inner) {
    size_t size = inner->count;
    for (size_t piece = 0; piece <= inner->count; piece++) {
        size_t from = 0, to = 0;
        if (!fmpq_is_zero(inner->slopes + piece))
            crossing(outer, inner, piece, &from, &to);
        size += MAX(from, to) - MIN(from, to);
    }
    return size;
}

const Polyline *polyline_compose(Arena *arena, const Polyline *outer, const Polyline *inner) {
    Polyline *line = polyline_begin(arena, polyline_compose_size(outer, inner), EXACT_ZERO);
    g_auto(Rational) slope = RATIONAL_ZERO;
    g_auto(Rational) x = RATIONAL_ZERO;
    for (size_t piece = 0; piece <= inner->count; piece++) {
        const fmpq *inner_slope = inner->slopes + piece;
        const fmpq *start = piece ? inner->knots + piece - 1 : EXACT_ZERO;
        const fmpq *start_value = piece ? inner->values + piece - 1 : inner->intercept;
        size_t at = 0, to = 0;
        if (!fmpq_is_zero(inner_slope))
            crossing(outer, inner, piece, &at, &to);
        fmpq_mul(slope, outer->slopes + at, inner_slope);
        if (piece)
            polyline_turn(line, start, slope);
        else
            fmpq_set(line->slopes, slope);
        while (at != to) {
            size_t knot = at < to ? at++ : --at;
            fmpq_sub(x, outer->knots + knot, start_value);
            fmpq_div(x, x, inner_slope);
            fmpq_add(x, x, start);
            fmpq_mul(slope, outer->slopes + at, inner_slope);
            polyline_turn(line, x, slope);
        }
    }
    const fmpq *middle = polyline_value(arena, inner, EXACT_ZERO);
    return polyline_end(arena, line, EXACT_ZERO, polyline_value(arena, outer, middle));
}

const Polyline *polyline_hold(Arena *arena, const Polyline *line, Interval extent) {
    return polyline_compose(arena, line, polyline_clamp(arena, extent));
}

// The knots strictly inside `extent` are first .. *end - 1.
static size_t knots_inside(const Polyline *line, Interval extent, size_t *end) {
    size_t first = extent.low ? polyline_piece_after(line, extent.low) : 0;
    *end = extent.high ? polyline_piece_before(line, extent.high) : line->count;
    *end = MAX(*end, first);
    return first;
}

const Polyline *polyline_trim(Arena *arena, const Polyline *line, Interval extent) {
    size_t end = 0, first = knots_inside(line, extent, &end);
    if (end - first == line->count)
        return line;
    Polyline *trimmed = polyline_begin(arena, end - first, line->slopes + first);
    for (size_t i = first; i < end; i++)
        polyline_turn(trimmed, line->knots + i, line->slopes + i + 1);
    const fmpq *inside = interval_clamp(extent, EXACT_ZERO);
    return polyline_end(arena, trimmed, inside, polyline_value(arena, line, inside));
}

Interval polyline_range(Arena *arena, const Polyline *line, Interval extent) {
    size_t end = 0, first = knots_inside(line, extent, &end);
    const fmpq *inside = interval_clamp(extent, EXACT_ZERO);
    const fmpq *left = polyline_value(arena, line, extent.low ? extent.low : inside);
    const fmpq *right = polyline_value(arena, line, extent.high ? extent.high : inside);
    Interval range = interval_closed(exact_min(left, right), exact_max(left, right));
    for (size_t i = first; i < end; i++)
        range = interval_join(range, interval_closed(line->values + i, line->values + i));
    int leftward = extent.low ? 0 : -fmpq_sgn(line->slopes);
    int rightward = extent.high ? 0 : fmpq_sgn(line->slopes + line->count);
    return interval_closed(leftward < 0 || rightward < 0 ? NULL : range.low,
                           leftward > 0 || rightward > 0 ? NULL : range.high);
}

const fmpq *polyline_axis(Arena *arena, const Polyline *line) {
    size_t last = line->count - 1;
    const fmpq *twice = exact_add(arena, line->knots, line->knots + last);
    for (size_t i = 0; i <= last; i++)
        if (!fmpq_equal(exact_add(arena, line->knots + i, line->knots + last - i), twice) ||
            !fmpq_is_zero(exact_add(arena, line->slopes + i, line->slopes + last + 1 - i)))
            return NULL;
    return exact_shift(arena, twice, -1);
}

bool polyline_is_flat(const Polyline *line, Interval extent) {
    size_t end = 0, first = knots_inside(line, extent, &end);
    return first == end && fmpq_is_zero(line->slopes + first);
}

typedef struct {
    const fmpq *x, *bend;
} Kink;

PolylineSum polyline_sum_begin(Arena *arena) {
    return (PolylineSum){arena, arena_array(arena, sizeof(Kink)), arena_rationals(arena, 1),
                         arena_rationals(arena, 1)};
}

void polyline_sum_add(PolylineSum *sum, const fmpq *weight, const Polyline *line) {
    fmpq_addmul(sum->slope, weight, line->slopes);
    fmpq_addmul(sum->intercept, weight, line->intercept);
    fmpq *bends = arena_rationals(sum->arena, line->count);
    for (size_t i = 0; i < line->count; i++) {
        polyline_bend(bends + i, line, i);
        fmpq_mul(bends + i, bends + i, weight);
        Kink kink = {line->knots + i, bends + i};
        g_array_append_val(sum->kinks, kink);
    }
}

static int compare_kinks(const void *a, const void *b) {
    return fmpq_cmp(((const Kink *)a)->x, ((const Kink *)b)->x);
}

const Polyline *polyline_sum_end(PolylineSum *sum) {
    g_array_sort(sum->kinks, compare_kinks);
    Polyline *line = polyline_begin(sum->arena, sum->kinks->len, sum->slope);
    fmpq_set(line->intercept, sum->intercept);
    for (guint i = 0; i < sum->kinks->len; i++) {
        Kink kink = g_array_index(sum->kinks, Kink, i);
        fmpq_add(sum->slope, sum->slope, kink.bend);
        polyline_turn(line, kink.x, sum->slope);
    }
    return integrate(line);
}

const Polyline *polyline_add(Arena *arena, const Polyline *a, const fmpq *weight,
                             const Polyline *b) {
    PolylineSum sum = polyline_sum_begin(arena);
    polyline_sum_add(&sum, EXACT_ONE, a);
    polyline_sum_add(&sum, weight, b);
    return polyline_sum_end(&sum);
}

guint polyline_hash(const void *polyline) {
    const Polyline *line = polyline;
    guint hash = hash_combine(rational_hash(line->slopes), rational_hash(line->intercept));
    for (size_t i = 0; i < line->count; i++)
        hash = hash_combine(hash_combine(hash, rational_hash(line->knots + i)),
                            rational_hash(line->slopes + i + 1));
    return hash;
}

gboolean polyline_equal(const void *left, const void *right) {
    const Polyline *a = left, *b = right;
    bool equal = a->count == b->count && fmpq_equal(a->slopes, b->slopes) &&
                 fmpq_equal(a->intercept, b->intercept);
    for (size_t i = 0; equal && i < a->count; i++)
        equal = fmpq_equal(a->knots + i, b->knots + i) &&
                fmpq_equal(a->slopes + i + 1, b->slopes + i + 1);
    return equal;
}
