// Intervals with rational ends. Unlike a ball, an interval keeps an end of exactly 0 or 1/10, which
// decides whether a square root is defined. Each result's ends are its operands', or in an arena.
#pragma once

#include "numeric/exact.h"
#include "numeric/scalar.h"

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

static inline bool interval_is_bounded(Interval x) {
    return x.low && x.high;
}

bool interval_is_point(Interval x);
bool interval_is_positive(Interval x);
bool interval_is_nonnegative(Interval x);

Interval interval_copy(Arena *arena, Interval x);
// The number nearest to `x` between the ends.
const fmpq *interval_clamp(Interval range, const fmpq *x);
// The smallest interval that holds both.
Interval interval_join(Interval a, Interval b);
// Their common part, whose ends are crossed if there is none.
Interval interval_meet(Interval a, Interval b);
// A bounded interval with both ends moved into `range`, so never empty.
Interval interval_confine(Interval x, Interval range);
// Shrunk to whole ends.
Interval interval_of_integers(Arena *arena, Interval x);

Interval interval_negate(Arena *arena, Interval x);
Interval interval_abs(Arena *arena, Interval x);
Interval interval_add(Arena *arena, Interval a, Interval b);
// a + factor * b, for a factor that is not zero
Interval interval_add_scaled(Arena *arena, Interval a, const fmpq *factor, Interval b);
Interval interval_multiply(Arena *arena, Interval a, Interval b);
Interval interval_extremum(ScalarOp op, Interval a, Interval b); // min or max

// Holds the operation's value wherever it has one. `b` is unused by an operation of one operand.
// An end that is irrational, or a very long power, is rounded outward to `bits` bits.
Interval interval_apply(Arena *arena, ScalarOp op, Interval a, Interval b, slong bits);
// The first `count` Taylor coefficients of one of SCALAR_FUNCTIONS, or of a power with this
// `exponent`. Each holds for all points of the bounded `x`.
void interval_series(Arena *arena, ScalarOp op, const fmpq *exponent, Interval x, slong bits,
                     Interval *coefficients, slong count);

// Rounding goes outward: to infinity past 2 to this power, and to 0 below 2 to minus twice it.
enum { INTERVAL_MAX_EXPONENT = 4096 };

Interval interval_of_ball(Arena *arena, const arb_t ball, slong bits);
// These take bounded intervals. The second rounds the ends that are much longer than `bits`.
void interval_to_ball(arb_t ball, Interval x, slong bits);
Interval interval_shorten(Arena *arena, Interval x, slong bits);
