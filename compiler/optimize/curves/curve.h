// A piecewise-linear function of one value: a polyline plus waves. The form is closed under sums,
// and under enough compositions to follow iterated hats, their series and sums of periodic bumps
// through a network, however many pieces they have.
#pragma once

#include "optimize/curves/wave.h"

// What the first waves of a curve come to. A series shares these with the one it grew from, so
// that a further term costs no arithmetic on the earlier ones.
typedef struct WaveTotals {
    const struct WaveTotals *previous;
    WaveTerm last;
    Interval hull, range;
    const fmpq *steepest;
    bool nested; // one window, and each period a multiple of the next
    guint hash;
} WaveTotals;

typedef struct {
    const Polyline *base;
    size_t wave_count;
    const WaveTerm *waves;    // longest period first
    const WaveTotals *totals; // of all the waves, for a kept curve; else NULL
} Curve;

// The operations below put their results in `arena`, and may point into their arguments.

static inline Curve curve_from_line(const Polyline *line) {
    return (Curve){.base = line};
}

static inline bool curve_is_affine(Curve curve) {
    return curve.base->count == 0 && curve.wave_count == 0;
}

// The term's wave may be NULL.
Curve curve_with_wave(Arena *arena, const Polyline *base, WaveTerm term);
// Whether it has a single wave, under which the base is flat.
bool curve_is_level_wave(Curve curve);
// Finds the wave in a plain polyline, and gives a level wave all of the base that continues it.
Curve curve_settle(Arena *arena, Curve curve);
// Appends its wave terms, times `weight`.
void curve_append_waves(Arena *arena, GArray *list, Curve curve, const fmpq *weight);
// The curve to one side of its hull, where the waves are constant; and constant elsewhere.
const Polyline *curve_flank(Arena *arena, Curve curve, Interval hull, bool right);

// The knots that are stored.
size_t curve_size(Curve curve);
// The smallest interval that holds every wave's window.
Interval curve_hull(Curve curve);
const fmpq *curve_waves_value(Arena *arena, Curve curve, const fmpq *x);
const fmpq *curve_value(Arena *arena, Curve curve, const fmpq *x);
// Contains a kept curve's values on its hull; exact where the base is steeper than all the waves
// together.
Interval curve_hull_range(Arena *arena, Curve curve);
// Contains the values on `extent`, given the result of curve_hull_range.
Interval curve_range(Arena *arena, Curve curve, Interval hull_range, Interval extent);

Curve curve_sum(Arena *arena, const Curve *parts, const fmpq *weights, size_t count);
// x -> curve(slope * x + intercept), for a slope that is not zero.
Curve curve_substitute(Arena *arena, Curve curve, const fmpq *slope, const fmpq *intercept);
// x -> outer(inner(x)). False where the result has no form here, or only a dearer one.
bool curve_compose(Arena *arena, Curve outer, Curve inner, Interval inner_hull_range,
                   Curve *result);
