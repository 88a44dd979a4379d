// FLINT and Arb. The one place that knows where versions 2 and 3 differ.
#pragma once

#include <stdio.h>

#include <gmp.h>
#include <mpfr.h>

#include <flint/flint.h>
#include <flint/fmpq.h>
#include <flint/fmpq_vec.h>
#include <flint/fmpz.h>
#include <flint/fmpz_vec.h>
#include <flint/ulong_extras.h>

#if __FLINT_RELEASE >= 30000
#include <flint/arb.h>
#include <flint/arb_hypgeom.h>
#include <flint/arb_poly.h>
#else
#include <arb.h>
#include <arb_hypgeom.h>
#include <arb_poly.h>
#endif

#include <glib.h>

// `g_auto(Rational) x = RATIONAL_ZERO;` is an fmpq_t that clears itself at the end of its scope.
typedef fmpq_t Rational;
typedef fmpz_t Integer;
typedef arb_t Ball;
#define RATIONAL_ZERO {{0, 1}}
#define INTEGER_ZERO {0}
#define BALL_ZERO {0}

static inline void rational_cleanup(Rational *value) {
    fmpq_clear(*value);
}

static inline void integer_cleanup(Integer *value) {
    fmpz_clear(*value);
}

static inline void ball_cleanup(Ball *value) {
    arb_clear(*value);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ball, ball_cleanup)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rational, rational_cleanup)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Integer, integer_cleanup)
