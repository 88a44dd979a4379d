// A piecewise-linear function that is periodic within a window and constant beyond it. Only one
// cycle is stored, so a hat iterated 500 times is as small as a hat.
#pragma once

#include "numeric/polyline.h"

typedef struct {
    Interval window;    // finite
    const fmpq *period; // the shortest
    // The wave at window.low + u, for u in [0, period], and 0 for other u. Its value of greatest
    // magnitude, the first if there are several, is 1.
    const Polyline *cycle;
    Interval range;
    const fmpq *steepest; // the greatest magnitude of a slope
    slong octave;         // floor(log2(period)), which makes sorting cheap
    guint hash;
    bool kept; // it belongs to a table of curves, and outlives the operation that made it
} Wave;

typedef struct {
    const fmpq *weight;
    const Wave *wave; // NULL where the function turned out constant
} WaveTerm;

// The term that repeats line(x) - line(window.low) from the window's first period on. The line
// must have the same value at both ends of that period.
WaveTerm wave_from_line(Arena *arena, const Polyline *line, Interval window, const fmpq *period);
// Finds a run of at least two equal cycles that makes up much of the line, if there is one.
bool wave_find_in_line(Arena *arena, const Polyline *line, Interval *window, const fmpq **period);
const Wave *wave_keep(Arena *arena, const Wave *wave);

// Whether x, held within the window, is a whole number of periods into it.
bool wave_starts_cycle(Arena *arena, const Wave *wave, const fmpq *x);
const fmpq *wave_value(Arena *arena, const Wave *wave, const fmpq *x);
// The periodic function on `extent`, within the window or not, and constant beyond `extent`.
const Polyline *wave_unroll(Arena *arena, const Wave *wave, Interval extent);
// Whether the wave has at most about `limit` knots in `extent`.
bool wave_fits(Arena *arena, const Wave *wave, Interval extent, size_t limit);
// A point about which the periodic function is even, or NULL.
const fmpq *wave_axis(Arena *arena, const Wave *wave);
// Whether it rises from 0 to 1 and falls back, a whole number of times.
bool wave_is_tents(Arena *arena, const Wave *wave);

// The term of x -> term(inner(x)) less its value far to the left, for an affine `inner`.
WaveTerm wave_substitute(Arena *arena, WaveTerm term, const Polyline *inner);
// Whether the term is tents plus a wave of a shorter period; if so, gives both.
bool wave_split_tents(Arena *arena, WaveTerm term, WaveTerm *tents, WaveTerm *rest);
// Moves the window. Adds to `rest` what the new term lacks of the old one.
WaveTerm wave_move_window(Arena *arena, WaveTerm term, Interval window, PolylineSum *rest);
// The widest window on which `base`, which is flat on the present one, carries the term on.
Interval wave_widest_window(Arena *arena, WaveTerm term, const Polyline *base);

int wave_compare_periods(const Wave *a, const Wave *b);
bool wave_equal(const Wave *a, const Wave *b);
