// Bounds on a formula of one variable and on its slope, all over an interval.
#pragma once

#include "symbolic/formula.h"

typedef enum { SLOPE_WITHIN, SLOPE_TOO_STEEP, SLOPE_TOO_LARGE, SLOPE_UNKNOWN } SlopeFinding;

// Whether |g| <= `height` and |g'| <= `steepness` on [0, `end`]. The slope ignores the jumps of
// `mod`; any other function that jumps gives SLOPE_UNKNOWN. A broken bound is broken at *where.
SlopeFinding slope_search(const Formula *g, const Formula *x, const fmpq *end, const fmpq *height,
                          const fmpq *steepness, double *where);
