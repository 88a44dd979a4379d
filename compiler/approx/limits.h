// What `approx` refuses, so that no formula takes unbounded time or memory.
#pragma once

#include "numeric/interval.h"

enum {
    APPROX_MAX_STEPS = 1 << 18,                  // operations in the formulas
    APPROX_MAX_SENSITIVITIES = 1 << 24,          // operations times outputs
    APPROX_MAX_EXPONENT = INTERVAL_MAX_EXPONENT, // values stay below 2 to this power
    APPROX_MAX_EPS_BITS = 400,                   // a positive eps is at least 2 to minus this power
    APPROX_MAX_KNOTS = 1 << 15,                  // of one table
    APPROX_MAX_PIECES = 512,                     // of one piecewise polynomial
    APPROX_MAX_NEURONS = 1 << 20,                // hidden, in the whole network
    APPROX_MAX_WORK = 1 << 24,                   // evaluations of one operation over an interval
};
