// Limits of the commands. docs/limits.md lists every stage's.
#pragma once

#include <stdint.h>

enum {
    LIMIT_BENCH_BYTES = 1 << 30,            // of the inputs and outputs of one batch
    LIMIT_ARCHITECTURE_LAYERS = 20000,      // for `nnc limits`; for `nnc plot`, runs of equal width
    LIMIT_CAPACITY_BUILT_NEURONS = 1000000, // `nnc limits` doesn't build a larger ReLU network
    LIMIT_PLOT_POINTS = 1 << 20,            // of one picture
    LIMIT_SWEEP_VALUES = 1000,              // of `nnc plot --sweep`
};

// Operations of code that is compiled in memory, which take some seconds.
#define LIMIT_POINT_EFFORT ((uint64_t)1 << 33)
#define LIMIT_PLOT_EFFORT ((uint64_t)1 << 36)
