// The operations of model files that are not activations. A graph holds them as a layer of
// activations, which has the same exact value, under a label that tells the optimizer what was
// written: in floating point max(x, c) is exact, and c + relu(x - c) is not.
#pragma once

#include "graph/graph.h"

typedef enum {
    OPERATION_CLAMP, // to `low` and `high`, one of which may be NULL
    OPERATION_LEAKY, // x above 0, and `slope` times x below
    OPERATION_MAX,   // of two operands
    OPERATION_MIN,
    OPERATION_PRODUCT, // with squares for its activations
    OPERATION_GATE,  // a product with 1 or 0, which in code hides a first operand that is undefined
    OPERATION_ABOVE, // 1 if the first operand is above the second, and else 0; with a step
} OperationKind;

struct Operation {
    OperationKind kind;
    const fmpq *low, *high, *slope;
};

static inline size_t operation_arity(const Operation *operation) {
    return operation->kind == OPERATION_CLAMP || operation->kind == OPERATION_LEAKY ? 1 : 2;
}

// Of a product or a comparison, a formula of its two operands; otherwise NULL.
const Activation *operation_formula(const Operation *operation);
// Operations with the same operation_formula, side by side, each on the next inputs, with one
// hidden layer. They are copied.
const Graph *operation_layer(Graphs *graphs, const Operation *operations, size_t count);
