// A continuous piecewise-linear function on the whole line, with each of its kinks listed.
#pragma once

#include "numeric/interval.h"

typedef struct {
    size_t count;    // of knots; the slope changes at each, unless polyline_through placed it
    fmpq *knots;     // ascending
    fmpq *values;    // at the knots
    fmpq *slopes;    // count + 1: slopes[i] holds before knots[i]
    fmpq *intercept; // of the leftmost piece's line, at 0
} Polyline;

// Drawing one from left to right: begin, turn at most `capacity` times, then fix one value.
Polyline *polyline_begin(Arena *arena, size_t capacity, const fmpq *slope);
void polyline_turn(Polyline *line, const fmpq *x, const fmpq *slope);
const Polyline *polyline_end(Arena *arena, Polyline *line, const fmpq *x, const fmpq *y);

// Through `count` points, at least one, and on with the slopes `left` and `right`. Each is a knot.
const Polyline *polyline_through(Arena *arena, size_t count, const fmpq *x, const fmpq *y,
                                 const fmpq *left, const fmpq *right);
const Polyline *polyline_affine(Arena *arena, const fmpq *slope, const fmpq *intercept);
// x -> x, held within `extent`.
const Polyline *polyline_clamp(Arena *arena, Interval extent);
// x -> factor * line(x) + offset
const Polyline *polyline_scale(Arena *arena, const Polyline *line, const fmpq *factor,
                               const fmpq *offset);
// x -> outer(inner(x))
const Polyline *polyline_compose(Arena *arena, const Polyline *outer, const Polyline *inner);
// No fewer than the knots of the composition.
size_t polyline_compose_size(const Polyline *outer, const Polyline *inner);
// Equal to `line` within `extent`, and constant beyond it.
const Polyline *polyline_hold(Arena *arena, const Polyline *line, Interval extent);
// Equal to `line` within `extent`, with no kink at its ends or beyond.
const Polyline *polyline_trim(Arena *arena, const Polyline *line, Interval extent);

// A weighted sum, gathered term by term.
typedef struct {
    Arena *arena;
    GArray *kinks;
    fmpq *slope, *intercept;
} PolylineSum;

PolylineSum polyline_sum_begin(Arena *arena);
void polyline_sum_add(PolylineSum *sum, const fmpq *weight, const Polyline *line);
const Polyline *polyline_sum_end(PolylineSum *sum);
// a + weight * b
const Polyline *polyline_add(Arena *arena, const Polyline *a, const fmpq *weight,
                             const Polyline *b);

// The piece just to the right of x, and just to its left, as an index into `slopes`.
size_t polyline_piece_after(const Polyline *line, const fmpq *x);
size_t polyline_piece_before(const Polyline *line, const fmpq *x);
// The line that a piece lies on, at x; `y` may be `x`.
void polyline_piece_value(fmpq *y, const Polyline *line, size_t piece, const fmpq *x);
const fmpq *polyline_value(Arena *arena, const Polyline *line, const fmpq *x);
// The change of slope at a knot.
void polyline_bend(fmpq *bend, const Polyline *line, size_t knot);
// The greatest magnitude of a slope, over the pieces first .. end - 1.
const fmpq *polyline_steepest(Arena *arena, const Polyline *line, size_t first, size_t end);
Interval polyline_range(Arena *arena, const Polyline *line, Interval extent);
// The point about which a line with knots is even, or NULL.
const fmpq *polyline_axis(Arena *arena, const Polyline *line);
// Whether it is constant between two finite ends.
bool polyline_is_flat(const Polyline *line, Interval extent);

guint polyline_hash(const void *polyline);
gboolean polyline_equal(const void *left, const void *right);
