// Sums that read about the same nodes, as all the filters at one position of a convolution do.
#pragma once

#include "optimize/flow.h"

typedef struct {
    GPtrArray *rows; // the sums, oldest first
    GArray *columns; // the ids of the nodes that they read, ascending
} SumWindow;

// Puts each sum in one SumWindow.
GPtrArray *windows_of_sums(Arena *arena, const GPtrArray *sums);

// Whether the columns of one map are all among those of `host`, and for each its place there. Both
// maps are given transposed.
bool window_fits(const Affine *columns, const Affine *host, uint32_t *places);
