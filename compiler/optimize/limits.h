// Limits of the optimizer.
#pragma once

enum {
    OPTIMIZE_MAX_WIDTH = 1 << 22,     // inputs or outputs of any part
    OPTIMIZE_MAX_NODES = 1 << 23,     // values in one function, before dead ones are dropped
    OPTIMIZE_MAX_TERMS = 25000000,    // weights in one function
    OPTIMIZE_MAX_SERIES_TERMS = 5000, // of iterated hats of one value; the work is quadratic
    OPTIMIZE_MAX_DAMPED_DEPTH = 1 << 24,
};
