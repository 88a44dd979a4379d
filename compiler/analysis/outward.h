// Intervals of doubles, and arithmetic that rounds one way and leaves an exact result alone.
#pragma once

#include <math.h>

#include "numeric/rational.h"

// Past OUTWARD_HUGE a value counts as unknown. OUTWARD_TINY then covers every underflow: 2^40
// errors of 2^-1022, each multiplied by a value.
#define OUTWARD_HUGE 0x1p400
#define OUTWARD_TINY 0x1p-500

typedef struct {
    double low, high;
} Ends;

// Of a value that may be anything, or undefined.
#define ENDS_UNKNOWN ((Ends){-INFINITY, INFINITY})

static inline bool ends_known(Ends x) {
    return x.low >= -OUTWARD_HUGE && x.high <= OUTWARD_HUGE;
}

static inline bool ends_are_zero(Ends x) {
    return x.low == 0 && x.high == 0;
}

static inline double ends_magnitude(Ends x) {
    return MAX(-x.low, x.high);
}

static inline double ends_middle(Ends x) {
    return x.low / 2 + x.high / 2;
}

static inline double ends_radius(Ends x) {
    return (x.high - x.low) / 2;
}

// An end of `b` that is not a number is ignored.
static inline Ends ends_meet(Ends a, Ends b) {
    return (Ends){b.low > a.low ? b.low : a.low, b.high < a.high ? b.high : a.high};
}

static inline Ends ends_join(Ends a, Ends b) {
    return (Ends){MIN(a.low, b.low), MAX(a.high, b.high)};
}

static inline Ends ends_between(double a, double b) {
    return a < b ? (Ends){a, b} : (Ends){b, a};
}

static inline Ends ends_of_rationals(const fmpq *low, const fmpq *high) {
    return (Ends){rational_to_float(low, FLOAT_F64, MPFR_RNDD),
                  rational_to_float(high, FLOAT_F64, MPFR_RNDU)};
}

// At least the next double.
static inline double outward_next(double x) {
    return x + (fabs(x) * 0x1p-52 + 0x1p-1000);
}

// At least a + b.
static inline double outward_sum(double a, double b) {
    double sum = a + b, part = sum - a;
    return (a - (sum - part)) + (b - part) > 0 ? outward_next(sum) : sum;
}

// At least a * b.
static inline double outward_product(double a, double b) {
    double product = a * b;
    if (fabs(product) < 0x1p-900)
        return a == 0 || b == 0 || (a < 0) != (b < 0) ? 0 : 0x1p-899;
    return fma(a, b, -product) > 0 ? outward_next(product) : product;
}

static inline Ends ends_add(Ends a, Ends b) {
    return (Ends){-outward_sum(-a.low, -b.low), outward_sum(a.high, b.high)};
}

static inline Ends ends_scale(double factor, Ends x) {
    return factor < 0 ? (Ends){-outward_product(-factor, x.high), outward_product(factor, x.low)}
                      : (Ends){-outward_product(-factor, x.low), outward_product(factor, x.high)};
}

// Both must be finite.
static inline Ends ends_multiply(Ends a, Ends b) {
    Ends first = ends_scale(a.low, b);
    return a.low == a.high ? first : ends_join(first, ends_scale(a.high, b));
}

// Holds every number that rounds to `x`, if only zero rounds to zero.
static inline Ends ends_around(double x) {
    return x == 0 ? (Ends){0, 0} : (Ends){-outward_next(-x), outward_next(x)};
}
