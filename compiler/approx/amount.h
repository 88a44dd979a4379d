// Errors, tolerances and slopes: nonnegative numbers of any size, passed by value. Arithmetic
// rounds upward, so a bound computed from bounds is a bound, and is the same on every machine.
#pragma once

#include <stdbool.h>

#include "support/flint.h"

// Its exponent always fits a word, so it owns no memory. {0} is zero.
typedef mag_struct Amount;

Amount amount_of(double value);
Amount amount_of_rational(const fmpq *value); // at least |value|
Amount amount_below(const fmpq *value);       // at most |value|
Amount amount_of_ball(const arb_t value);     // at least |value|; infinite if the ball is
Amount amount_infinite(void);

Amount amount_add(Amount a, Amount b);
Amount amount_left(Amount a, Amount b); // at most max(0, a - b)
Amount amount_times(Amount a, Amount b);
Amount amount_over(Amount a, Amount b);
Amount amount_shift(Amount a, slong exponent);
Amount amount_min(Amount a, Amount b);
Amount amount_max(Amount a, Amount b);

bool amount_at_most(Amount a, Amount b);
bool amount_is_zero(Amount a);
// The least n >= 0 with a <= b * 2^n, for a finite `a` and a positive `b`.
slong amount_bits_between(Amount a, Amount b);
double amount_to_double(Amount a);
void amount_to_rational(fmpq *result, Amount a);
