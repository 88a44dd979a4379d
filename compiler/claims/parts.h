// A network as quantities, with each part whose own claim is proved replaced by that claim.
#pragma once

#include "claims/quantity.h"
#include "graph/graph.h"

// A proved range of each output of a labelled part less its target, on its domain; or NULL.
typedef const Interval *PartProver(void *data, const Graph *labelled);

// Whether some part below the root has a claim.
bool parts_have_claims(const Graph *graph);
// The root's own claim is not used. False if the work runs out, or a neuron is not a ReLU.
bool parts_translate(QuantitySpace *space, const Graph *root, PartProver *prover, void *data,
                     const QuantityForm *inputs, QuantityForm *outputs);
