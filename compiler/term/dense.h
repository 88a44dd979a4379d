// What holds of all networks holds of the dense ones, whose measures are formulas. A clause that
// fails for them is false.
#pragma once

#include "term/term.h"

// The formula where the TERM_OPAQUE `network` has `hidden` neurons in each hidden layer, and each
// of its weights and biases is the positive `weight`.
const Formula *dense_put_in(Terms *terms, const Formula *formula, const Term *network,
                            const Formula *hidden, const Formula *weight);
