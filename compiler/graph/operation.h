// The piecewise-linear operations of model files. A graph holds them as a layer of ReLUs, which has
// the same exact value, under a label that tells the optimizer what was written: in floating point
// max(x, c) is exact, and c + relu(x - c) is not.
#pragma once

#include "graph/graph.h"

typedef enum {
    OPERATION_CLAMP, // to `low` and `high`, one of which may be NULL
    OPERATION_LEAKY, // x above 0, and `slope` times x below
    OPERATION_MAX,   // of two operands
    OPERATION_MIN,
} OperationKind;

struct Operation {
    OperationKind kind;
    const fmpq *low, *high, *slope;
};

static inline size_t operation_arity(const Operation *operation) {
    return operation->kind == OPERATION_MAX || operation->kind == OPERATION_MIN ? 2 : 1;
}

// The operations side by side, each on the next inputs, with one hidden layer. They are copied.
const Graph *operation_layer(Graphs *graphs, const Operation *operations, size_t count);
