// Programs and formulas as quantities. Both are false if the work runs out, or something in them
// has no such form.
#pragma once

#include "claims/quantity.h"
#include "graph/graph.h"
#include "ir/ir.h"

bool translate_function(QuantitySpace *space, const IrFunction *function,
                        const QuantityForm *inputs, QuantityForm *outputs);

// The target of a claim about a network of the shape of `graph`.
bool translate_statement(QuantitySpace *space, ClaimStatement statement, const Graph *graph,
                         const QuantityForm *inputs, QuantityForm *outputs);
