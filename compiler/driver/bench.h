// `nnc bench`: the speed of loaded code on this machine, at seeded points of its domain.
#pragma once

#include "graph/box.h"
#include "nn_info.h"
#include "support/error.h"

typedef struct {
    size_t rows;        // of each call; 0 is the one-point entry
    double nanoseconds; // a point, in the fastest round
} BenchResult;

// Times the one-point entry, and then batches of `rows`. If that is 0 the batches grow, until one
// takes long or is large. Gives a BenchResult for each, or NULL.
GArray *bench_network(const struct nn_info *info, const Box *domain, size_t rows, int threads,
                      GError **error);
