// Simplifies sums of neurons.
#pragma once

#include "optimize/flow.h"

// Rewrites the forms in place. They are judged together, since they share their neurons.
void merge_neurons(Flow *flow, Form *forms, size_t count);
