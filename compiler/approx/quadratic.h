// Squares and products, from the series u(1 - u) = sum of hat^k(u) / 4^k. Each level of the series
// is one layer, and gains two bits.
#pragma once

#include "approx/circuit.h"

typedef struct {
    Frame x, y; // the factors' ranges; the same one twice for a square
    slong levels;
    Amount error; // for factors in their frames
    size_t cost;
} Quadratic;

// A layer costs this much beside its neurons, since other values must be carried past it.
enum { LAYER_COST = 2 };

// The fewest levels that meet a positive tolerance.
Quadratic quadratic_square(Frame x, Amount tolerance);
Quadratic quadratic_product(Frame x, Frame y, Amount tolerance);

// These add to an open sum. If x is off by e and y by f, a product is off by at most
// error + slope(y) e + slope(x) f + ef, and a square by error + 2 slope(x) e.
void quadratic_add_square(Circuit *circuit, Signal *sum, const Quadratic *square, const Signal *x);
void quadratic_add_product(Circuit *circuit, Signal *sum, const Quadratic *product, const Signal *x,
                           const Signal *y);
Amount quadratic_slope(const Quadratic *quadratic, Frame factor);
