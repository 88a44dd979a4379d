// The exact evaluator: the meaning of a graph, taken from its structure alone. It shares nothing
// with the optimizer, which it judges.
#pragma once

#include "graph/graph.h"

// Shown the input of a GRAPH_LABEL node. Repeats that have reached a fixed point are not shown.
typedef void LabelVisitor(void *data, const Graph *labelled, const fmpq *input);

// Zeroed fields, or no options at all, ask for the defaults.
typedef struct {
    slong bits;         // of relative accuracy for smooth networks; by default enough for 40 digits
    uint64_t max_steps; // word operations, roughly; by default EVALUATE_MAX_STEPS
    LabelVisitor *visit;
    void *data;
} EvaluateOptions;

// y = graph(x); the two must not overlap. Exact where the activations need only rational
// arithmetic. Any other output has a relative error below 2^-bits, or is given as 0 when it can't
// be told from 0 at EVALUATE_MAX_PRECISION bits. Fails, with ERROR_LIMIT, past the limits in
// graph/limits.h.
bool graph_evaluate(const Graph *graph, fmpq *y, const fmpq *x, const EvaluateOptions *options,
                    GError **error);

// Whether two values differ by no more than irrational weights and smooth activations explain.
bool graph_values_agree(const fmpq *value, const fmpq *reference);
