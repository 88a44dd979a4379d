// Limits on model files.
#pragma once

#include "graph/limits.h"

enum {
    MODEL_MAX_BYTES = 0x7FFFFFFF,  // of a file read or written, which is protobuf's own limit
    MODEL_MAX_VALUES = 1 << 23,    // elements of the tensors that depend on the input
    MODEL_MAX_CONSTANTS = 1 << 28, // elements of the constant tensors, stored or derived
    // Constants, and weights, number at most this many plus so many for each one stored.
    MODEL_FREE_ELEMENTS = 1 << 23,
    MODEL_MAX_GROWTH = 64,
    MODEL_MAX_PRODUCTS = 1 << 17, // and comparisons, of two values that depend on the input
    MODEL_MAX_RANK = 12,
};
