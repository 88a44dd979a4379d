// What the analysis knows about a value, in numbers whose range is far beyond a double's.
//
// The analysis computes in round-to-nearest and then steps outward: REAL_SLACK covers the relative
// error of converting a few constants and of a few hundred operations, REAL_TINY any underflow.
#pragma once

#include <float.h>
#include <math.h>

#include "numeric/rational.h"

typedef long double Real;
_Static_assert(LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP >= 16384, "long double is too narrow");

#define REAL_SLACK 0x1p-48L
#define REAL_TINY 0x1p-16000L
#define REAL_HUGE 0x1p16000L

typedef struct {
    Real low, high; // hold the exact value, the computed value, and so all between
    Real error;     // at least the distance between the two
} Bounds;

// Within a relative 2^-50, but no smaller in magnitude than REAL_TINY unless it is zero.
Real real_from_rational(const fmpq *value);

// The least e with value < 2^e, for a positive, finite value.
static inline int real_exponent(Real value) {
    return ilogbl(value) + 1;
}

static inline Real real_above(Real value) {
    return value + fabsl(value) * REAL_SLACK + REAL_TINY;
}

static inline Real real_below(Real value) {
    return -real_above(-value);
}

static inline Real bounds_magnitude(Bounds value) {
    return MAX(-value.low, value.high);
}

// The least absolute value.
static inline Real bounds_gap(Bounds value) {
    return value.low > 0 ? value.low : MAX(-value.high, 0);
}

static inline Bounds bounds_join(Bounds a, Bounds b) {
    return (Bounds){MIN(a.low, b.low), MAX(a.high, b.high), MAX(a.error, b.error)};
}

// Of a value whose operation may be undefined, such as a logarithm of a range that holds zero.
#define BOUNDS_UNDEFINED ((Bounds){-INFINITY, INFINITY, INFINITY})

static inline bool bounds_are_undefined(Bounds value) {
    return isinf(value.low) && isinf(value.high);
}
