// A loaded model is traced as it was written, so that it rounds no worse than in a runtime.
#pragma once

#include "graph/graph.h"
#include "optimize/flow.h"

// y = model(x), for a graph whose label is `loaded`. `activations` has each one's IrFunction.
void written_trace(Flow *flow, const Graph *model, GHashTable *activations, const Form *x, Form *y);

// Consecutive parts of a model, each an affine map or a layer of ReLUs.
typedef struct {
    const Graph *const *parts;
    size_t count;
} WrittenChain;

// With `rewrite`, ReLUs compose and merge into curves as those of a construction do.
void written_trace_chain(Flow *flow, WrittenChain chain, bool rewrite, const Form *x, Form *y);
// Whether the chain has anything to merge, and rounds about as well in `type` when it is merged.
bool written_may_rewrite(WrittenChain chain, FloatType type);
