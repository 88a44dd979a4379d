// Limits on exact work with closed networks.
#pragma once

enum {
    GRAPH_MAX_NESTING = 8000,         // of operators inside operators
    GRAPH_MAX_NUMBER_BITS = 1 << 20,  // of a numerator or a denominator
    EVALUATE_MAX_STEPS = 1 << 30,     // for one point
    EVALUATE_MAX_PRECISION = 1 << 13, // bits, for smooth activations
    LAYERS_MAX_ENTRIES = 1 << 25,     // rows and nonzero weights written out
    MODEL_MAX_WEIGHTS = 1 << 26,      // of a model file, read or written, zeros included
};
