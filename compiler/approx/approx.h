// From formulas to a small ReLU network whose distance from them is proved.
#pragma once

#include "graph/graph.h"
#include "numeric/expression.h"

typedef struct {
    const Expression *const *outputs;
    size_t output_count; // at least one
    const Box *domain;   // one interval for each input, and at least one; low <= high
    const fmpq *eps;     // at least 0, which only piecewise-linear formulas can meet
} ApproxRequest;

typedef struct {
    const Graph *graph; // without a label
    // The claim: at most 0.99 eps, so that a hundredth of it for rounding still fits within eps.
    const fmpq *within;
    const void *blame; // on failure, the `origin` of the subexpression at fault, or NULL
} ApproxResult;

// The graph and its claim live in the arena of `graphs`. Equal requests give equal graphs.
bool approx_build(Graphs *graphs, const ApproxRequest *request, ApproxResult *result,
                  GError **error);
