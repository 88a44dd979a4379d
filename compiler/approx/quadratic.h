// Squares and products, from the series u(1 - u) = sum of hat^k(u) / 4^k. Each level of the series
// is one layer, and gains two bits.
#pragma once

#include "approx/circuit.h"

typedef struct {
    HullFrame x, y; // the factors' ranges; the same one twice for a square
    slong levels;
    Amount error; // for factors in their frames
    size_t cost;
} QuadraticFit;

// A layer costs this much beside its neurons, since other values must be carried past it.
enum { LAYER_COST = 2 };

// The fewest levels that meet a positive tolerance.
QuadraticFit quadratic_square(HullFrame x, Amount tolerance);
QuadraticFit quadratic_product(HullFrame x, HullFrame y, Amount tolerance);

// These add to an open sum. If x is off by e and y by f, a product is off by at most
// error + slope(y) e + slope(x) f + ef, and a square by error + 2 slope(x) e.
void quadratic_add_square(Circuit *circuit, Signal *sum, const QuadraticFit *square,
                          const Signal *x);
void quadratic_add_product(Circuit *circuit, Signal *sum, const QuadraticFit *product,
                           const Signal *x, const Signal *y);
Amount quadratic_slope(const QuadraticFit *quadratic, HullFrame factor);
