// Intervals with rational ends. Unlike a ball, an interval keeps an end of exactly 0 or 1/10, which
// decides whether a square root is defined. Each result's ends are its operands', or in an arena.
#pragma once

#include "numeric/exact.h"

typedef struct {
    const fmpq *low, *high;   // NULL is infinite, so `(Interval){0}` holds every number
    bool low_open, high_open; // the end is never reached: R > 1 gives log2(R) > 0
} Interval;

static inline Interval interval_closed(const fmpq *low, const fmpq *high) {
    return (Interval){.low = low, .high = high};
}

static inline Interval interval_point(const fmpq *x) {
    return interval_closed(x, x);
}

Interval interval_copy(Arena *arena, Interval x);
// The number nearest to `x` between the ends.
const fmpq *interval_clamp(Interval range, const fmpq *x);
// The smallest interval that holds both.
Interval interval_join(Interval a, Interval b);
// a + factor * b, for a factor that is not zero
Interval interval_add_scaled(Arena *arena, Interval a, const fmpq *factor, Interval b);
